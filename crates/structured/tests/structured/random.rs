//! Random IR, and every operation, against the interpreter.

use sheerleg_ir::{Builder, Datum, Function, Interpreter, Module, ShapedOp, Signature, Stop, Type, Value, VectorOp};
use sheerleg_testing::{
    Arithmetic, INVOCATION_BYTES, Input, Outcome, Settings, boundary_values, canonical, for_each_seed, interpret,
    interpret_kernel, random_kernel, random_module,
};

use crate::engine::{Running, shows_as};

#[test]
fn random_programs() {
    for_each_seed(150, |seed| {
        let (module, entry) = random_module(seed, &Settings { fma: false, ..Settings::varied(seed) });
        for input in [seed, seed + 1].map(Input::random) {
            let (mut running, wanted) = (Running::new(&module, 2), interpret(&module, entry, &input));
            running.memory().copy_from_slice(&input.memory);
            running.global("__context").set(&mut running.store, (input.context as i64).into()).unwrap();
            let result = running.call(module[entry].name(), &input.args);
            let result = result
                .map_err(|found| wanted.result.clone().err().filter(|&trap| shows_as(trap, found)).unwrap_or(found));
            let found = Outcome { result, memory: running.memory().to_vec(), host_calls: running.store.into_data() };
            assert_eq!(found.difference(&wanted), None, "seed {seed}\n{module}");
        }
    });
}

fn check_kernel(seed: u64, blocks: usize) {
    let ((module, kernel), mut memory) = (random_kernel(seed, blocks), vec![0; 8 * INVOCATION_BYTES]);
    fastrand::Rng::with_seed(seed).fill(&mut memory);
    let (mut running, (wanted, traps)) = (Running::new(&module, 1), interpret_kernel(&module, kernel, &memory, 8));
    running.memory()[..memory.len()].copy_from_slice(&memory);
    for (trap, id) in traps.into_iter().zip(0u32..) {
        let found = running.call("kernel", &[id.into()]).err();
        assert!(
            found == trap || trap.zip(found).is_some_and(|(trap, found)| shows_as(trap, found)),
            "{found:?}\n{module}"
        );
    }
    assert!(running.memory()[..memory.len()] == wanted, "seed {seed}\n{module}");
}

#[test]
fn random_graphs() {
    for_each_seed(500, |seed| check_kernel(seed, [1, 3, 5, 8, 14, 30][seed as usize % 6]));
}

/// The tests of kernels, here and on a device, are only as good as their kernels.
#[test]
fn kernels_are_often_irreducible_and_seldom_trap() {
    let (mut irreducible, mut traps) = (0, 0);
    for seed in 0..50 {
        let ((module, kernel), mut memory) = (random_kernel(seed, 12), vec![0; 2 * INVOCATION_BYTES]);
        fastrand::Rng::with_seed(seed).fill(&mut memory);
        let loops = sheerleg_flow::Loops::of(module[kernel].body().unwrap(), &[Function::ENTRY]);
        irreducible += usize::from(loops.iter().any(|(_, info)| info.irreducible));
        traps += interpret_kernel(&module, kernel, &memory, 2).1.iter().flatten().count();
    }
    assert!(irreducible >= 15 && (1..30).contains(&traps), "{irreducible} irreducible, {traps} traps");
}

#[test]
fn large_random_graphs() {
    for_each_seed(3, |seed| check_kernel(seed, 600));
}

/// Builds a function of one operation, and compares it on each list of arguments.
fn check_operation(
    params: &[Type],
    result: Type,
    cases: Vec<Vec<Datum>>,
    write: impl Fn(&mut Builder, &[Value]) -> Value,
) {
    let (signature, mut module) = (Signature::new(params, &[result]), Module::new());
    let mut b = Builder::new(&signature);
    let operands: Vec<_> = (0..params.len()).map(|index| b.param(index)).collect();
    let value = write(&mut b, &operands);
    b.ret(&[value]);
    let (id, body): (_, Function) = (module.declare("f", signature), b.finish().unwrap());
    module.define(id, body).unwrap();
    let mut running = Running::new(&module, 1);
    for args in cases {
        let found = running.call("f", &args).map(|results| canonical(results[0])).map_err(Stop::Trap);
        assert_eq!(
            found,
            Interpreter::new(&module).call(id, &args).map(|results| canonical(results[0])),
            "{args:?}\n{module}"
        );
    }
}

#[test]
fn every_arithmetic_operation() {
    let mut rng = fastrand::Rng::with_seed(0);
    for &Arithmetic { op, from, to } in Arithmetic::all().iter().filter(|arithmetic| !arithmetic.op.is_native()) {
        let (params, values) = (vec![from; op.arity().unwrap()], boundary_values(from));
        let cases = values.iter().flat_map(|&x| [[x, x], [x, *rng.choice(values).unwrap()]]);
        check_operation(&params, to, cases.map(|pair| pair[..params.len()].to_vec()).collect(), |b, operands| {
            match *operands {
                [x, y] => b.binary(op, x, y),
                _ => b.convert(op, to, operands[0]),
            }
        });
    }
}

#[test]
fn every_vector_operation() {
    let mut rng = fastrand::Rng::with_seed(0);
    for shaped in ShapedOp::all() {
        // No lane is a NaN, whose bits may vary, and no square root is of a negative number.
        let signs = if shaped.op == VectorOp::Sqrt { 0x3fff_ffff } else { 0xbfff_ffff };
        let mut operand = |&ty: &Type| match ty {
            Type::V128 if shaped.op == VectorOp::Swizzle => (rng.u128(..) & sheerleg_ir::Shape::I8x16.splat(31)).into(),
            Type::V128 => (rng.u128(..) & sheerleg_ir::Shape::I32x4.splat(signs)).into(),
            _ => Datum::new(ty, rng.u64(..) & 0xbfff_ffff_bfff_ffff),
        };
        let cases = (0..6).map(|_| shaped.operands().iter().map(&mut operand).collect()).collect();
        check_operation(shaped.operands(), shaped.result(), cases, |b, operands| match shaped.op {
            VectorOp::Shuffle => b.shuffle(operands[0], operands[1], std::array::from_fn(|i| i as u8 * 7 % 32)),
            _ => b.vector(shaped, operands),
        });
    }
}
