//! A condition that earlier checks settle has the value that it would have had.

use fastrand::Rng;
use sheerleg_ir::{Builder, Datum, Interpreter, Module, Order, Signature, Stop, Trap, Type};
use sheerleg_testing::for_each_seed;

use crate::terms::{PARAMS, Term};

/// Signed and unsigned order part between -1 and 0, and at the ends of an `i32`.
const NUMBERS: [i64; 7] = [-2, -1, 0, 1, 2, i32::MAX as i64, i32::MIN as i64];
const TESTS: [&str; 8] = [
    "(< x y)",
    "(< x y)",
    "(< y x)",
    "(< x|y -1|0|1|2|2147483647)",
    "(< (add x 1|-1) y|0|1)",
    "(< (or x 1|2) y|0|1|3)",
    "(and|or (< x y) (<2 x|y 0|1))",
    "(and|or p (< x y))",
];

#[test]
fn what_checks_imply_is_true() {
    for_each_seed(3000, |seed| {
        let (rng, b) = (&mut Rng::with_seed(seed), &mut Builder::default());
        let width = if rng.bool() { Type::I32 } else { Type::I64 };
        let test = |_| Term::random(rng.choice(TESTS).unwrap(), width, rng.u64(..)).unwrap();
        let tests: Vec<_> = (0..2 + seed % 3).map(test).collect();
        b.start(&Signature::new(&PARAMS, &[]), Order::Promised);
        for (number, test) in (0..).zip(&tests) {
            let condition = test.build(b);
            b.trap_if(condition, Trap::User(number));
        }
        b.ret(&[]);
        let mut module = Module::new();
        let id = module.add("f", b.finish().unwrap()).unwrap();

        let mut interpreter = Interpreter::new(&module);
        for _ in 0..40 {
            let args = PARAMS.map(|ty| Datum::new(ty, rng.choice(NUMBERS).unwrap() as u64));
            let failing = tests.iter().position(|test| test.evaluate(&args).unwrap().bits() != 0);
            let right = failing.map_or(Ok(Vec::new()), |number| Err(Stop::Trap(Trap::User(number as u8))));
            assert_eq!(interpreter.call(id, &args), right, "at {args:?}\n{module}");
        }
    });
}
