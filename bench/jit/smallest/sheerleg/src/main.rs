//! Compiles and calls a function that doubles a number.

use sheerleg::{Builder, Hosts, Module, Program, Signature, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut b = Builder::new(&Signature::new(&[Type::I32], &[Type::I32]));
    let sum = b.add(b.param(0), b.param(0));
    b.ret(&[sum]);

    let mut module = Module::new();
    let id = module.add("double", b.finish()?)?;
    assert_eq!(Program::new(&module, &Hosts::new())?.typed::<i32, i32>(id)?.call(21)?, 42);
    Ok(())
}
