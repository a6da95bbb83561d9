//! Each named rule keeps the meaning of what it rewrites, and so does the builder where a rule just fails to match.

mod cases;
mod conditions;
mod facts;
mod solver;
mod terms;

use std::collections::BTreeSet;

use cases::CASES;
use fastrand::Rng;
use sheerleg_ir::{Builder, Datum, Function, Op, Trap, Type, eval};
use sheerleg_testing::{boundary_values, canonical, seeds};
use terms::{PARAMS, Term};

const SOURCES: [&str; 3] = [
    include_str!("../../src/reduce/algebra.rs"),
    include_str!("../../src/reduce/bitwise.rs"),
    include_str!("../../src/reduce/comparisons.rs"),
];

/// How many are made of each pattern.
const INSTANCES: u64 = 600;

/// A pattern with its blanks filled, and what the builder made of it.
struct Instance {
    term: Term,
    function: Function,
    /// Whether the rule that the pattern is for has fired.
    has_fired: bool,
}

fn instances(rule: &'static str, pattern: &'static str) -> impl Iterator<Item = Instance> {
    let mut builder = Builder::default();
    seeds(INSTANCES).filter_map(move |seed| {
        let term = Term::random(pattern, [Type::I32, Type::I64][seed as usize % 2], seed)?;
        builder.trace_rules(true);
        let function = term.function(&mut builder);
        Some(Instance { has_fired: builder.trace_rules(false).contains(&rule), term, function })
    })
}

/// The value of each node of a function with one block. A load gives the low bits of its address.
fn evaluate(function: &Function, args: &[Datum]) -> Result<Vec<Datum>, Trap> {
    let mut values: Vec<Datum> = Vec::new();
    for node in function.nodes() {
        let operand = |value: sheerleg_ir::Value| values[value.index()];
        values.push(match node.op {
            Op::Param => args[node.number() as usize],
            Op::Nop => 0.into(),
            Op::Return => operand(function.operands(function.terminator(Function::ENTRY))[0]),
            Op::Const => node.constant().unwrap(),
            Op::Select => operand(if operand(node.x()).bits() != 0 { node.y() } else { node.z() }),
            Op::Load => {
                let (narrow, address) = (node.access().narrow.unwrap(), operand(node.x()).bits());
                let (unused, is_signed) = (64 - narrow.bits(), narrow.is_signed());
                let high = address << unused;
                Datum::new(node.ty, if is_signed { (high as i64 >> unused) as u64 } else { high >> unused })
            }
            op if op.arity() == Some(1) => eval::unary(op, node.ty, operand(node.x()))?,
            op => eval::binary(op, operand(node.x()), operand(node.y()))?,
        });
    }
    Ok(values)
}

/// Arguments at the boundaries of their types, or next to one of these numbers.
fn arguments(rng: &mut Rng, numbers: &[u64]) -> [Datum; PARAMS.len()] {
    let shared =
        rng.choice([0, u64::MAX, 1 << 31, 1 << 63, u64::MAX >> 1, u64::MAX >> 33]).filter(|_| rng.u8(..4) == 0);
    PARAMS.map(|ty| {
        match shared.or(rng.choice(numbers).filter(|_| rng.bool()).map(|it| it.wrapping_add(rng.i64(-1..2) as u64))) {
            Some(bits) if ty.is_int() => Datum::new(ty, bits),
            _ => *rng.choice(boundary_values(ty)).unwrap(),
        }
    })
}

#[test]
fn every_rule_has_a_case() {
    let code = SOURCES.iter().flat_map(|source| source.lines()).filter(|line| !line.trim_start().starts_with("//"));
    let named: BTreeSet<_> = code.flat_map(|line| line.split('"').skip(1).step_by(2)).collect();
    let tested: BTreeSet<_> = CASES.iter().map(|&(rule, _)| rule).collect();
    let unmatched: Vec<_> = named.symmetric_difference(&tested).collect();
    assert!(unmatched.is_empty(), "these are not both a rule and a row of cases.rs: {unmatched:?}");
}

#[test]
fn every_rule_fires_and_keeps_the_value_at_the_boundaries() {
    let (mut rng, mut idle) = (Rng::with_seed(0), Vec::new());
    for &(rule, pattern) in CASES {
        let mut fired = 0;
        for Instance { term, function, has_fired } in instances(rule, pattern) {
            fired += usize::from(has_fired);
            let numbers = term.numbers();
            for args in (0..12).map(|_| arguments(&mut rng, &numbers)) {
                let found = evaluate(&function, &args).map(|values| canonical(values[values.len() - 1]));
                assert_eq!(found, term.evaluate(&args).map(canonical), "{rule}: {term} at {args:?}\n{function}");
            }
        }
        idle.extend((fired < 3).then_some((rule, pattern)));
    }
    assert!(
        idle.is_empty() || seeds(INSTANCES).count() < INSTANCES as usize,
        "these rules seldom fire on their patterns: {idle:#?}"
    );
}
