//! A loop over the host's arrays. Raw addresses need an unchecked handle, and code that cannot trap is a plain call.

use sheerleg::{Builder, Hosts, Module, Program, Signature, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let signature = Signature::new(&[Type::I64; 3], &[Type::F64]);
    let mut b = Builder::new(&signature);
    let (start, zero, step) = (b.constant(0u64), b.constant(0.0), b.constant(8u64));
    let (offset, sum) = (b.variable_with(start), b.variable_with(zero));
    let end = b.mul(b.param(2), step);
    let (test, body, done) = (b.label(), b.label(), b.label());
    b.jump(test);

    b.bind(test);
    let (at, so_far) = (b.get(offset), b.get(sum));
    let more = b.lt_u(at, end);
    b.branch(more, body, done);

    b.bind(body);
    let [x, y] = [0, 1].map(|array| {
        let address = b.add(b.param(array), at);
        b.load(Type::F64, address, 0)
    });
    let product = b.fmul(x, y);
    let (next, total) = (b.add(at, step), b.fadd(so_far, product));
    b.set(offset, next);
    b.set(sum, total);
    b.jump(test);

    b.bind(done);
    b.ret(&[so_far]);

    let mut module = Module::new();
    let id = module.declare("dot_product", signature);
    module.define(id, b.finish()?)?;
    let program = Program::new(&module, &Hosts::new())?;

    let (xs, ys) = ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
    // SAFETY: the only call passes two arrays of the stated length.
    let dot_product = unsafe { program.typed_unchecked::<(*const f64, *const f64, u64), f64>(id) }?;
    assert!(dot_product.is_plain());
    let result = dot_product.call((xs.as_ptr(), ys.as_ptr(), xs.len() as u64))?;
    assert_eq!(result, 32.0);
    println!("{xs:?} . {ys:?} = {result}");
    Ok(())
}
