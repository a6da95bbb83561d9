//! Functions with thousands of locals, whose phis would be quadratic.

use sheerleg_wasm::{Budget, Instance, Module, Options, Store};

use crate::{binary, call};

struct Compiled {
    module: Module,
    /// The bytes that it keeps locals in.
    slot_bytes: u32,
}

impl Compiled {
    fn new(locals: usize, body: &str) -> Self {
        Compiled::within(Budget::UNLIMITED, locals, body)
    }

    fn within(budget: Budget, locals: usize, body: &str) -> Self {
        let locals = "i32 ".repeat(locals);
        let bytes = binary(&format!(r#"(func $run (export "run") (param i32) (result i32) (local {locals}) {body})"#));
        let ir = Module::translate_within(&bytes, budget).unwrap();
        let options = Options { timings: true, budget: Some(budget), ..Options::default() };
        let slot_bytes = ir[ir.find("run").unwrap()].body().unwrap().stack_bytes();
        Compiled { module: Module::with_options(&bytes, options).unwrap(), slot_bytes }
    }

    fn run(&self, argument: i32) -> i32 {
        let mut store = Store::new(());
        let instance = Instance::new(&mut store, &self.module, &[]).unwrap();
        call(&mut store, instance, "run", argument).unwrap()
    }

    fn fallbacks(&self) -> Vec<&str> {
        self.module
            .timings()
            .unwrap()
            .counts()
            .iter()
            .filter_map(|(event, _)| event.strip_prefix("fallback: "))
            .collect()
    }
}

/// Sets local `i` to `i` and leaves if that is the argument, for each local in turn.
fn staircase(locals: usize) -> String {
    let step = |i| format!("(local.set {i} (i32.const {i})) (br_if 0 (i32.eq (local.get 0) (i32.const {i})))");
    format!("(block {})", (1..=locals).map(step).collect::<String>())
}

fn sum(locals: usize) -> String {
    (2..=locals).fold("local.get 1".into(), |text, i| text + &format!(" local.get {i} i32.add"))
}

#[test]
fn dead_locals_that_differ_among_many_exits_take_no_memory() {
    let compiled = Compiled::new(3000, &format!("{} (i32.add (local.get 70) (local.get 71))", staircase(3000)));
    assert_eq!((compiled.run(70), compiled.slot_bytes, compiled.fallbacks()), (70, 0, vec![]));
}

#[test]
fn dead_locals_within_many_loops_take_no_memory() {
    let sets: String = (1..=2500).map(|i| format!("local.get 0 local.set {i} ")).collect();
    let count_down = "(br_if 2499 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))";
    let body = format!("{} {sets} {count_down} {} local.get 2500", "loop ".repeat(2500), "end ".repeat(2500));
    let compiled = Compiled::new(2500, &body);
    assert_eq!((compiled.run(3), compiled.slot_bytes), (1, 0));
}

#[test]
fn recursion_through_a_switch_with_temporaries_goes_deep() {
    const CASES: usize = 4500;
    let case = |i: usize| {
        let (a, b) = (2 + 2 * i, 3 + 2 * i);
        format!(
            "end (local.set {a} (i32.add (local.get 1) (i32.const {i}))) (local.set {b} (i32.xor (local.get {a}) (i32.const 1)))
             (local.set 1 (local.get {b})) (br_if $next (i32.lt_s (local.get 1) (i32.const 0))) br $done "
        )
    };
    let body = format!(
        "(if (local.get 0) (then (local.set 1 (call $run (i32.sub (local.get 0) (i32.const 1))))))
         block $done loop $next {} (br_table {} (i32.and (local.get 1) (i32.const 1))) {} end end local.get 1",
        "block ".repeat(CASES),
        (0..CASES).map(|i| format!("{i} ")).collect::<String>(),
        (0..CASES).map(case).collect::<String>(),
    );
    let compiled = Compiled::new(1 + 2 * CASES, &body);
    let expected = (0..=20_000).fold(0, |sum, _| (sum + (sum & 1)) ^ 1);
    assert_eq!((compiled.run(20_000), compiled.fallbacks()), (expected, vec![]));
}

#[test]
fn past_the_budget_for_phis_only_cold_locals_go_to_memory() {
    let temporaries: String = (3001..=4000).map(|i| format!("local.set {i} local.get {i} ")).collect();
    let compiled = Compiled::new(4000, &format!("{} {} {temporaries}", staircase(3000), sum(3000)));
    assert_eq!([70, 3000].map(|exit| compiled.run(exit)), [70 * 71 / 2, 3000 * 3001 / 2]);
    assert_eq!((compiled.slot_bytes, compiled.fallbacks()), (4 * (3000 - 32), vec!["functions with locals in memory"]));
}

#[test]
fn all_locals_go_to_memory_if_even_the_hot_ones_are_too_many() {
    let exits: String = (0..20_000).map(|i| format!("(br_if 0 (i32.eq (local.get 0) (i32.const -{i})))")).collect();
    let body = format!("(block {exits} {} br 0) {}", staircase(99), sum(99));
    let compiled = Compiled::within(Budget { memory: 120 << 20, ..Budget::UNLIMITED }, 99, &body);
    assert_eq!(([0, 70].map(|exit| compiled.run(exit)), compiled.slot_bytes), ([0, 70 * 71 / 2], 4 * 100));
}

/// Each local lives around a loop and changes only in one round, so a copy of each on the back edge would be most of the work.
#[test]
fn thousands_of_live_locals_keep_their_slots_around_a_loop() {
    const LOCALS: usize = 3000;
    let update = |i| {
        format!(
            "(if (i32.eq (local.get 0) (i32.const {i})) (then (local.set {i} (i32.mul (local.get 0) (i32.const 3)))))"
        )
    };
    let updates: String = (1..=LOCALS).map(update).collect();
    let next = "(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))";
    let size = |body: &str| {
        let compiled = Compiled::new(LOCALS, &format!("{body} {}", sum(LOCALS)));
        assert_eq!(compiled.fallbacks(), [""; 0]);
        (compiled.run(70), compiled.module.image().size())
    };
    let ((_, straight), (result, looped)) = (size(&updates), size(&format!("(loop {updates} {next})")));
    assert_eq!(result, 3 * 70 * 71 / 2);
    assert!(looped < straight + 10 * LOCALS, "{looped} bytes with the loop, {straight} without");
}
