//! Sheerleg's back ends for targets without goto: WebAssembly (feature `wasm`) and compute shaders (feature `wgsl`).
//!
//! Both take any control-flow graph, irreducible ones included. With neither feature, all that is here is the
//! tables of WebAssembly's instructions.

#![forbid(unsafe_code)]

#[cfg(any(feature = "wasm", feature = "wgsl"))]
mod error;
#[cfg(any(feature = "wasm", feature = "wgsl"))]
mod expand;
mod instructions;
#[cfg(any(feature = "wasm", feature = "wgsl"))]
mod prepare;
#[cfg(feature = "wasm")]
pub mod wasm;
#[cfg(feature = "wgsl")]
pub mod wgsl;

#[cfg(any(feature = "wasm", feature = "wgsl"))]
pub use error::{Error, Target};
