//! Values reach functions and come back.

use sheerleg::{Builder, Convention, Datum, Hosts, Module, Program, Signature, Type};

use crate::{Compiled, DIVIDE};

#[test]
fn typed_handles_pass_each_type() {
    let compiled = Compiled::new(
        "function mix(a: i32, x: f64, b: i64, y: f32) -> f64 {
            fa: f64 = convert_s a
            fb: f64 = convert_s b
            fy = promote y
            p = fmul fa, x
            q = fmul fb, fy
            r = fsub p, q
            return r
        }
        function half(x: f32) -> f32 {
            y = fmul x, 0.5
            return y
        }
        function swap(a: i64, b: f32) -> (f32, i64) {
            return b, a
        }
        function nothing() {
            return
        }",
    );
    assert_eq!(
        compiled.typed::<(i32, f64, i64, f32), f64>("mix").call((-3, 0.5, 1 << 33, 0.25)).unwrap(),
        -2147483649.5
    );
    assert_eq!(compiled.typed::<f32, f32>("half").call(5.0).unwrap(), 2.5);
    assert_eq!(compiled.typed::<(f32,), (f32,)>("half").call((5.0,)).unwrap(), (2.5,));
    assert_eq!(compiled.typed::<(u64, f32), (f32, u64)>("swap").call((u64::MAX, 1.5)).unwrap(), (1.5, u64::MAX));
    compiled.typed::<(), ()>("nothing").call(()).unwrap();
}

#[test]
fn a_plain_call_passes_arguments_on_the_stack() {
    let compiled = Compiled::new(
        "function f(a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32, h: i64) -> i64 {
            x = sub g, a
            y = extend_s x
            z = mul y, h
            return z
        }",
    );
    let function = compiled.typed::<(i32, i32, i32, i32, i32, i32, i32, i64), i64>("f");
    assert!(function.is_plain());
    assert_eq!(function.call((10, 2, 3, 4, 5, 6, 7, 1 << 40)).unwrap(), -3 << 40);
}

/// Each function passes a random choice of its parameters through a closure, which reverses them.
#[test]
fn random_signatures_cross_in_both_directions() {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let args: Vec<_> =
            (0..random.usize(1..24)).map(|_| Datum::new(Type::ALL[random.usize(..4)], random.u64(..))).collect();
        let most = [2, 20][random.usize(..2)];
        let picks: Vec<_> = (0..random.usize(..most)).map(|_| random.usize(..args.len())).collect();
        let expected: Vec<_> = picks.iter().rev().map(|&pick| args[pick]).collect();
        let mut signature = |params: &mut dyn Iterator<Item = Datum>| Signature {
            params: params.map(Datum::ty).collect(),
            results: expected.iter().map(|result| result.ty()).collect(),
            convention: [Convention::C, Convention::Fast][random.usize(..2)],
        };
        let (outer, inner) = (signature(&mut args.iter().copied()), signature(&mut expected.iter().rev().copied()));

        let (mut module, mut hosts) = (Module::new(), Hosts::new());
        hosts.add_dynamic("reverse", inner.clone(), |args| Ok(args.iter().rev().copied().collect()));
        let (reverse, id) = (module.declare("reverse", inner.clone()), module.declare("f", outer.clone()));
        let mut b = Builder::new(&outer);
        let picked: Vec<_> = picks.iter().map(|&pick| b.param(pick)).collect();
        let results = b.call(reverse, &inner, &picked).to_vec();
        b.ret(&results);
        module.define(id, b.finish().unwrap()).unwrap();
        let function = Program::new(&module, &hosts).unwrap().dynamic(id).unwrap();
        assert_eq!(function.call(&args).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn wrong_types_are_errors_that_name_the_function() {
    let compiled = Compiled::new(DIVIDE);
    let id = compiled.id("divide");
    let error = compiled.program.typed::<(i32, i64), i32>(id).unwrap_err();
    assert_eq!(error.to_string(), "`divide` is (i32, i32) -> (i32), not (i32, i64) -> (i32)");
    assert!(compiled.program.typed::<(i32, i32), ()>(id).is_err());
    let error = compiled.program.dynamic(id).unwrap().call(&[1.into()]).unwrap_err();
    assert_eq!(error.to_string(), "`divide` is (i32, i32) -> (i32), not (i32) -> (i32)");
    assert!(compiled.program.dynamic(sheerleg::FuncId::new(7)).is_err());
}

#[test]
fn a_handle_outlives_its_program_and_its_thread() {
    let divide = std::thread::spawn(|| Compiled::new(DIVIDE).typed::<(i32, i32), i32>("divide")).join().unwrap();
    assert_eq!(divide.call((-84, 2)).unwrap(), -42);
}
