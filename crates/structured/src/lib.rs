//! Sheerleg's back ends for targets without goto: WebAssembly (feature `wasm`) and compute shaders (feature `wgsl`).
//!
//! Both take any control-flow graph, irreducible ones included.

#![forbid(unsafe_code)]

mod error;
#[cfg(any(feature = "wasm", feature = "wgsl"))]
mod expand;
#[cfg(any(feature = "wasm", feature = "wgsl"))]
mod prepare;
#[cfg(feature = "wasm")]
pub mod wasm;
#[cfg(feature = "wgsl")]
pub mod wgsl;

pub use error::{Error, Target};
