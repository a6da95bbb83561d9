//! A loop over the host's arrays. Raw addresses need an unchecked handle, and code that cannot trap is a plain call.

use sheerleg::{Builder, Hosts, Module, Program, Signature, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut b = Builder::new(&Signature::new(&[Type::I64; 3], &[Type::F64]));
    let sum = b.variable_with(0.0);
    b.for_range(0, b.param(2), |b, index, _| {
        let offset = b.mul(index, 8);
        let [x, y] = [0, 1].map(|array| {
            let address = b.add(b.param(array), offset);
            b.load(Type::F64, address, 0)
        });
        let product = b.fmul(x, y);
        let total = b.fadd(sum, product);
        b.set(sum, total);
    });
    let total = b.get(sum);
    b.ret(&[total]);

    let mut module = Module::new();
    let id = module.add("dot_product", b.finish()?)?;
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
