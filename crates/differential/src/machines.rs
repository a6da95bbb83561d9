//! Random state machines, spelled with a dispatching loop as Go spells `goto`.

use std::fmt::Write;

/// The module of a seed.
pub fn state_machine(seed: u64) -> Vec<u8> {
    wat::parse_str(machine(&mut fastrand::Rng::with_seed(seed))).unwrap()
}

/// Local 0 is the state, 1 and 2 are data, and 3 is fuel.
fn machine(random: &mut fastrand::Rng) -> String {
    let states = random.usize(1..8);
    let mut text = String::from(r#"(module (func (export "f") (param i32 i32) (result i32) (local i32 i32)"#);
    if random.u8(..4) == 0 {
        write!(text, " i32.const {} local.set 0", random.usize(..=states)).unwrap();
    }
    let leaves_operand = random.bool();
    text += if leaves_operand { " local.get 1" } else { "" };
    text += " block $done loop $outer loop $next";
    (0..states).rev().for_each(|state| write!(text, " block $s{state}").unwrap());
    text += " local.get 0 br_table";
    for _ in 0..=random.usize(..states + 2) {
        match random.usize(..states + 1) {
            state if state < states => write!(text, " $s{state}").unwrap(),
            _ => text += " $done",
        }
    }
    for _ in 0..states {
        text += " end";
        (0..random.usize(..4)).for_each(|_| step(random, states, &mut text));
    }
    text += " end end end local.get 0 local.get 1 i32.add local.get 2 i32.xor";
    text + if leaves_operand { " i32.sub))" } else { "))" }
}

fn step(random: &mut fastrand::Rng, states: usize, text: &mut String) {
    const SPEND: &str = "local.get 3 i32.const 1 i32.add local.tee 3 i32.const 60 i32.gt_u br_if $done";
    let (local, state) = (random.usize(1..3), random.usize(..states + 3));
    let work = format!("local.get 1 i32.const 31 i32.mul local.get 2 i32.add local.get 0 i32.add local.set {local}");
    let sometimes = format!("local.get {local} i32.const {} i32.and", 1 << random.u32(..4));
    let code = match random.u8(..8) {
        0 => work,
        1 => format!("{SPEND} i32.const {state} local.set 0 br $next"),
        2 | 3 => format!("{SPEND} {sometimes} if {work} i32.const {state} local.set 0 br $next end"),
        4 => format!("{SPEND} i32.const {state} local.set 0 {work} {sometimes} br_if $next"),
        5 => format!("{SPEND} {sometimes} if local.get {local} i32.const 7 i32.and local.set 0 br $next end"),
        6 => format!(
            "loop {SPEND} {work} {sometimes} br_if 0 local.get 2 if i32.const {state} local.set 0 br $next end end"
        ),
        _ => format!("{SPEND} i32.const {state} local.set 0 {sometimes} br_if $outer"),
    };
    write!(text, " {code}").unwrap();
}
