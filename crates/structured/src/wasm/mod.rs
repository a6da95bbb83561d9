//! WebAssembly output.
//!
//! [`write()`] makes a whole module. [`BodyWriter`] is for a client that writes the module around the bodies itself.
//!
//! ```
//! use sheerleg_structured::wasm::{self, Options};
//!
//! let module = "sir 1
//! function square(x: i32) -> i32 {
//!     y = mul x, x
//!     return y
//! }".parse()?;
//! assert!(wasm::write(&module, &Options::default())?.starts_with(b"\0asm"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arithmetic;
mod body;
mod coalesce;
mod control;
mod data;
mod gates;
mod lives;
mod locals;
mod module;
mod operations;
mod stack;
mod vectors;

pub use body::BodyWriter;
pub use module::{Options, write};
