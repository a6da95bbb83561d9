//! A WebAssembly engine with WASI, built on Sheerleg.

pub mod wasi;
