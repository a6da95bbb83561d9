//! Arithmetic with an overflow flag, against Rust's.

use sheerleg::{Builder, Datum, Hosts, Module, Program, Signature, Type, Value};
use sheerleg_testing::boundary_values;

type Method = fn(&mut Builder, Value, Value) -> (Value, Value);

/// Tries all pairs of boundary values, with the second as a parameter and as a constant.
fn check(ty: Type, method: Method, judge: fn(u64, u64) -> (u64, bool)) {
    let (signature, values) = (Signature::new(&[ty; 2], &[ty, Type::I32]), boundary_values(ty));
    let mut module = Module::new();
    let mut define = |name: &str, constant: Option<Datum>| {
        let mut b = Builder::new(&signature);
        let (x, y) = (b.param(0), constant.map(|y| b.constant(y)).unwrap_or(b.param(1)));
        let (result, overflowed) = method(&mut b, x, y);
        b.ret(&[result, overflowed]);
        let id = module.declare(name, signature.clone());
        module.define(id, b.finish().unwrap()).unwrap();
        id
    };
    let general = define("general", None);
    let special: Vec<_> = (0..).zip(values).map(|(index, &y)| define(&format!("by{index}"), Some(y))).collect();
    let program = Program::new(&module, &Hosts::new()).unwrap();
    for (&y, special) in values.iter().zip(special) {
        for function in [general, special].map(|id| program.dynamic(id).unwrap()) {
            for &x in values {
                let (result, overflowed) = judge(x.bits(), y.bits());
                assert_eq!(function.call(&[x, y]).unwrap(), [Datum::new(ty, result), i32::from(overflowed).into()]);
            }
        }
    }
}

#[test]
fn results_and_flags_are_those_of_rust() {
    macro_rules! check {
        ($($method:ident: $judge:ident on $narrow:ty, $wide:ty;)*) => {$(
            check!($method, $judge, $narrow, Type::I32);
            check!($method, $judge, $wide, Type::I64);
        )*};
        ($method:ident, $judge:ident, $rust:ty, $ty:expr) => {
            check($ty, Builder::$method, |x, y| {
                let (result, overflowed) = (x as $rust).$judge(y as $rust);
                (i128::from(result) as u64, overflowed)
            })
        };
    }
    check! {
        overflowing_add_s: overflowing_add on i32, i64;
        overflowing_add_u: overflowing_add on u32, u64;
        overflowing_sub_s: overflowing_sub on i32, i64;
        overflowing_sub_u: overflowing_sub on u32, u64;
        overflowing_mul_s: overflowing_mul on i32, i64;
        overflowing_mul_u: overflowing_mul on u32, u64;
    }
}
