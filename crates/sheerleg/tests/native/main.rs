//! What native clients need: C signatures, data, atomics, source positions and object files.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod atomics;
mod c_calls;
mod data;
mod indirect_calls;
#[cfg(feature = "object")]
mod objects;
mod positions;
mod prototypes;
#[cfg(feature = "object")]
mod toolchain;

use sheerleg::{Compiler, Datum, Hosts, Module, Program};

fn parse(text: &str) -> Module {
    format!("sir 1\n{text}").parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn compile(module: &Module, hosts: &Hosts) -> Program {
    let mut compiler = Compiler::default();
    compiler.check_allocation = true;
    Program::with_compiler(module, hosts, &mut compiler, &mut ()).unwrap()
}

fn call(program: &Program, module: &Module, name: &str, args: &[Datum]) -> Vec<Datum> {
    // SAFETY: each test's functions touch only their own slots and data, and what the test passes.
    unsafe { program.dynamic_unchecked(module.find(name).unwrap()) }.unwrap().call(args).unwrap()
}
