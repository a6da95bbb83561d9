//! Guards, deoptimization, invalidation, stack maps and the management of code, on the processor.
//! Random programs with guards are among the other random programs.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod exits;
mod frames;
mod heap;
mod limits;
mod overflow;
mod replacement;
mod shapes;
mod tiering;

use sheerleg::{Compiler, FuncId, Function, Image, Linker, Module};

fn parse(text: &str) -> Module {
    format!("sir 1\n{}", text.replace(';', "\n")).parse().unwrap_or_else(|error| panic!("{error}"))
}

fn define(linker: &mut Linker, id: FuncId, function: &Function) {
    let mut compiler = Compiler::default();
    compiler.check_allocation = true;
    linker.define(id, compiler.compile(function, &mut ()).unwrap()).unwrap();
}

/// Links a module whose imports, in order, are these hosts.
fn link(module: &Module, hosts: &[*const u8], mut linker: Linker) -> Image {
    for (id, declared) in module.iter() {
        match declared.body() {
            Some(body) => define(&mut linker, id, body),
            None => linker.define_host(id, hosts[id.index()], declared.signature()).unwrap(),
        }
    }
    linker.finish().unwrap()
}
