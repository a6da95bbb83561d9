//! Builds a function that calls the host, compiles it and calls it.

use sheerleg::{Builder, Hosts, Module, Program, Signature, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut module, mut hosts) = (Module::new(), Hosts::new());
    let show = hosts.declare(&mut module, "show", |n: i32| println!("dividing {n}"));
    let signature = Signature::new(&[Type::I32, Type::I32], &[Type::I32]);
    let divide = module.declare("divide", signature.clone());

    let mut b = Builder::new(&signature);
    b.call(show, module[show].signature(), &[b.param(0)]);
    let quotient = b.div_s(b.param(0), b.param(1));
    b.ret(&[quotient]);
    module.define(divide, b.finish()?)?;

    let divide = Program::new(&module, &hosts)?.typed::<(i32, i32), i32>(divide)?;
    assert_eq!(divide.call((84, 2))?, 42);
    assert_eq!(divide.call((1, 0)).unwrap_err().to_string(), "integer divide by zero");
    Ok(())
}
