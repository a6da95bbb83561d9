//! The builder, copier, interpreter and text form against the plain evaluator of random programs.

use std::collections::HashSet;

use sheerleg_flow::Loops;
use sheerleg_ir::{Builder, Copier, FuncId, Function, Module, Op, Order};
use sheerleg_testing::{Input, Program, Settings, for_each_seed, interpret, random_module, random_plan};

fn bodies(module: &Module) -> impl Iterator<Item = &Function> {
    module.iter().filter_map(|(_, declared)| declared.body())
}

fn assert_same_meaning(seed: u64, program: &Program, module: &Module, entry: FuncId) {
    for body in bodies(module) {
        body.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{body}"));
    }
    for input in [seed, seed + 1].map(Input::random) {
        if let Some(difference) = interpret(module, entry, &input).difference(&program.evaluate(&input)) {
            panic!("seed {seed}: {difference}\n{module}");
        }
    }
}

fn check_transformed(count: u64, order: Order, transform: fn(u64, Module) -> Module) {
    for_each_seed(count, |seed| {
        let program = Program::random(seed, &Settings::varied(seed));
        let (module, entry) = program.build(order).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_same_meaning(seed, &program, &transform(seed, module), entry);
    });
}

#[test]
fn building_in_any_order_keeps_the_meaning() {
    check_transformed(150, Order::Any, |_, module| module);
}

#[test]
fn building_in_promised_order_keeps_the_meaning() {
    check_transformed(150, Order::Promised, |_, module| module);
}

#[test]
fn idioms_and_their_near_misses_keep_their_meaning() {
    for_each_seed(400, |seed| {
        let program = Program::random(seed, &Settings::idioms(seed));
        let (module, entry) = program.build(Order::Promised).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_same_meaning(seed, &program, &module, entry);
    });
}

#[test]
fn copying_along_any_plan_keeps_the_meaning() {
    check_transformed(100, Order::Promised, |seed, module| {
        let (mut copies, mut copier, mut builder) = (Module::new(), Copier::default(), Builder::default());
        for (_, declared) in module.iter() {
            let id = copies.declare(declared.name(), declared.signature().clone());
            if let Some(body) = declared.body() {
                let copy = copier.copy(body, &random_plan(seed, body), u64::MAX, &mut builder);
                copies.define(id, copy.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{body}"))).unwrap();
            }
        }
        copies
    });
}

#[test]
fn printing_and_parsing_keeps_the_meaning() {
    check_transformed(60, Order::Any, |seed, module| {
        module.to_string().parse().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"))
    });
}

/// The other tests are only as good as their programs.
#[test]
fn programs_use_every_operation_and_mostly_run_to_the_end() {
    let (mut seen, mut traps, mut irreducible) = (HashSet::new(), 0, 0);
    for seed in 0..300 {
        let (module, entry) = random_module(seed, &Settings::varied(seed));
        traps += usize::from(interpret(&module, entry, &Input::random(seed)).result.is_err());
        for body in bodies(&module) {
            seen.extend(body.nodes().iter().map(|node| node.op));
            irreducible += Loops::of(body, &[Function::ENTRY]).iter().filter(|(_, info)| info.irreducible).count();
        }
    }
    let missing: Vec<_> = Op::ALL.iter().copied().filter(|op| !seen.contains(op) && !is_ungenerated(*op)).collect();
    assert_eq!(missing, [Op::GetVariable, Op::SetVariable]);
    assert!((9..90).contains(&traps) && irreducible >= 30, "{traps} traps, {irreducible} irreducible loops");
}

fn is_ungenerated(op: Op) -> bool {
    op.is_speculative() || matches!(op, Op::FrameToken | Op::DataAddress | Op::Intrinsic)
}
