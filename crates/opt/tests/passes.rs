//! The passes keep a function's meaning, and do what they are for.

use std::collections::BTreeSet;
use std::sync::Mutex;

use sheerleg_flow::Loops;
use sheerleg_ir::{Builder, FuncId, Function, Module, Op, Order};
use sheerleg_opt::{Goal, Observer, Optimizer};
use sheerleg_testing::{Input, Settings, for_each_seed, interpret, random_module};

struct Phases<'a>(&'a Mutex<BTreeSet<&'static str>>);

impl Observer for Phases<'_> {
    fn phase_done(&mut self, _: &'static str, _: &Function) {}

    fn count(&mut self, pass: &'static str, _: u64) {
        self.0.lock().unwrap().insert(pass);
    }
}

/// Checks that the program still does the same with each body rewritten.
fn check(seed: u64, settings: &Settings, mut rewrite: impl FnMut(&Function) -> Function) {
    let (module, entry) = random_module(seed, settings);
    let mut changed = Module::new();
    module.iter().for_each(|(_, declared)| _ = changed.declare(declared.name(), declared.signature().clone()));
    for (id, body) in module.iter().filter_map(|(id, declared)| Some((id, declared.body()?))) {
        let body = rewrite(body);
        body.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        changed.define(id, body).unwrap();
    }
    let input = Input::random(seed);
    assert_eq!(interpret(&changed, entry, &input).difference(&interpret(&module, entry, &input)), None, "seed {seed}");
}

/// Half of them have blocks small enough to thread.
fn settings(seed: u64) -> Settings {
    let varied = Settings::varied(seed);
    if seed.is_multiple_of(2) { Settings { variables: 2, statements: 3, ..varied } } else { varied }
}

#[test]
fn optimized_programs_do_the_same() {
    let phases = Mutex::default();
    for_each_seed(200, |seed| {
        let mut optimizer = Optimizer::default();
        check(seed, &settings(seed), |body| optimizer.run(body, &mut Phases(&phases)).unwrap().0.clone());
    });
    assert!(phases.lock().unwrap().contains("thread"));
}

fn is_reducible(function: &Function) -> bool {
    Loops::of(function, &[Function::ENTRY]).iter().all(|(_, info)| !info.irreducible)
}

#[test]
fn a_structured_target_gets_no_new_irreducible_loop() {
    let phases = Mutex::default();
    for_each_seed(200, |seed| {
        let mut optimizer = Optimizer::new(Goal::Structured);
        check(seed, &Settings { irreducible: false, ..settings(seed) }, |body| {
            let optimized = optimizer.run(body, &mut Phases(&phases)).unwrap().0;
            assert!(is_reducible(optimized) || !is_reducible(body), "seed {seed}");
            optimized.clone()
        });
    });
    assert!(phases.lock().unwrap().contains("thread"));
}

#[test]
fn inlined_programs_do_the_same() {
    for_each_seed(100, |seed| {
        check(seed, &Settings::varied(seed), |body| {
            let mut b = Builder::default();
            b.start(body.signature(), if seed % 4 < 2 { Order::Any } else { Order::Promised });
            let args: Vec<_> = (0..body.signature().params.len()).map(|index| b.param(index)).collect();
            let results = b.inline(body, &args).to_vec();
            b.ret(&results);
            b.finish().unwrap()
        });
    });
}

fn count_after_optimizing(text: &str, op: Op) -> usize {
    let module: Module = text.parse().unwrap();
    let mut optimizer = Optimizer::default();
    let (function, _) = optimizer.run(module[FuncId::new(0)].body().unwrap(), &mut ()).unwrap();
    function.nodes().iter().filter(|node| node.op == op).count()
}

#[test]
fn a_state_machine_loses_its_switch() {
    let text = "sir 1
    function f(n: i32) -> i32 {
        jump next(0, n)
    next(state: i32, left: i32):
        switch state, [even, odd], done
    even:
        less: i32 = sub left, 1
        branch less, next(1, less), stop
    odd:
        half: i32 = shr_u left, 1
        branch half, next(0, half), stop
    stop:
        jump next(2, left)
    done:
        return left
    }";
    assert_eq!(count_after_optimizing(text, Op::Switch), 0);
}

#[test]
fn a_tight_loop_is_unrolled_once() {
    let text = "sir 1
    function f(start: i32) -> i32 {
        jump again(start)
    again(at: i32):
        next: i32 = memory_load at
        branch next, again(next), done
    done:
        return at
    }";
    assert_eq!(count_after_optimizing(text, Op::MemoryLoad), 2);
}
