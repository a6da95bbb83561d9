//! Each node's value has the bits, and lies in the range, that are known of it.

use fastrand::Rng;
use sheerleg_ir::{Access, Builder, Datum, Narrow, Op, Order, Signature, Type, Value};
use sheerleg_testing::{Arithmetic, boundary_values, for_each_seed};

use crate::terms::PARAMS;
use crate::{arguments, evaluate};

/// These say the most about their results, so they are chosen as often as all the rest.
const TELLING: [Op; 9] = [Op::And, Op::Or, Op::Xor, Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::ShrU, Op::ShrS];

/// Mostly one of the latest values of a type, so that chains form.
fn operand(rng: &mut Rng, values: &[(Type, Value)], ty: Type) -> Value {
    let latest: Vec<_> = values.iter().rev().filter(|value| value.0 == ty).take(rng.usize(1..5)).collect();
    rng.choice(latest).unwrap().1
}

fn random_node(rng: &mut Rng, b: &mut Builder, values: &[(Type, Value)]) -> (Type, Value) {
    let is_telling = rng.bool();
    let suits = |it: &&Arithmetic| it.from.is_int() && it.to.is_int() && (!is_telling || TELLING.contains(&it.op));
    let &Arithmetic { op, from, to } = rng.choice(Arithmetic::all().iter().filter(suits).collect::<Vec<_>>()).unwrap();
    let (x, mut y) = (operand(rng, values, from), operand(rng, values, from));
    if rng.u8(..3) > 0 {
        let small = Datum::new(from, rng.i64(-9..70) as u64);
        y = b.constant(if rng.bool() { small } else { *rng.choice(boundary_values(from)).unwrap() });
    }
    match rng.u8(..12) {
        0 => (from, b.select(operand(rng, values, Type::I32), x, y)),
        1 => {
            let narrow = Narrow::ALL[rng.usize(..if from == Type::I32 { 4 } else { 6 })];
            (from, b.load(from, operand(rng, values, Type::I64), Access::at(0).narrow(narrow)))
        }
        _ if op.arity() == Some(1) => (to, b.convert(op, to, x)),
        _ => (to, b.binary(op, x, y)),
    }
}

#[test]
fn known_bits_and_ranges_hold() {
    for_each_seed(2000, |seed| {
        let (rng, b) = (&mut Rng::with_seed(seed), &mut Builder::default());
        let count = rng.usize(2..12);
        // Every value is returned, so that none is dead.
        b.start(&Signature::new(&PARAMS, &vec![Type::I64; count]), Order::Promised);
        let mut values: Vec<_> = (0..9).map(|index| (PARAMS[index], b.param(index))).collect();
        (0..count).for_each(|_| values.push(random_node(rng, b, &values)));
        let widened = values[9..].iter().map(|&(ty, value)| if ty == Type::I32 { b.extend_u(value) } else { value });
        let results: Vec<_> = widened.collect();
        b.ret(&results);
        let function = b.finish().unwrap();

        let numbers: Vec<_> = function.nodes().iter().filter_map(|node| Some(node.constant()?.bits())).collect();
        for args in (0..16).map(|_| arguments(rng, &numbers)) {
            let Ok(found) = evaluate(&function, &args) else { continue };
            let body = function.body(sheerleg_ir::Function::ENTRY).filter(|&value| function[value].op != Op::Return);
            for value in body {
                let (number, bits, range) =
                    (found[value.index()].bits(), function.known_bits(value), function.range_of(value));
                let holds = number & !bits.possible == 0 && bits.ones & !number == 0 && range.contains(number);
                assert!(
                    holds,
                    "{:?} is {number:#x} at {args:?}, against {bits:x?} and {range:x?}\n{function}",
                    function[value]
                );
            }
        }
    });
}
