//! WebAssembly output under wasmi, judged by the interpreter, and what each target refuses. Shaders run on a device
//! in `examples/gpu`.

#![cfg(feature = "wasm")]

mod engine;
mod modules;
mod native;
mod optimizing;
mod random;
#[cfg(feature = "wgsl")]
mod shaders;
mod shadow_stack;

fn parse(functions: &str) -> sheerleg_ir::Module {
    format!("sir 1\n{functions}").parse().unwrap_or_else(|error| panic!("{error}"))
}
