//! What the optimizer makes of code that no other optimizer has seen.

use sheerleg::Op::*;
use sheerleg::{Compiler, Function, Observer, Op, Target};
use sheerleg_flow::Loops;

use crate::binary;

/// What must hold of an optimized function.
enum Wish {
    /// It has just these operations, besides its constants, phis, jumps and returns.
    Only(&'static [Op]),
    /// It has this operation so many times.
    Count(Op, usize),
    /// No loop has this operation.
    Hoisted(Op),
    /// Its longest loop, which runs all but the last few trips, lacks these.
    FastLoopLacks(&'static [Op]),
    /// Its x86-64 code takes at most so many bytes.
    Bytes(usize),
}
use Wish::*;

const IR: &[(&str, &[Wish])] = &[
    ("shape_across_call", &[Count(Guard, 1), Count(Load, 2), Count(Call, 1)]),
    ("shape_across_alloc", &[Count(Guard, 1), Count(Load, 3)]),
    ("narrow_tag", &[Only(&[Store, Store])]),
    ("two_boxes", &[Count(Load, 0)]),
    ("nanbox", &[Only(&[])]),
    ("smi", &[Only(&[Shl, Or])]),
    ("bounds", &[FastLoopLacks(&[TrapIf, CheckedAdd])]),
    ("retest", &[Only(&[Eq, Branch])]),
    ("local_struct", &[Count(Load, 0), Count(Store, 0)]),
    ("dead_struct", &[Only(&[Store])]),
    ("invariant_load", &[]),
    ("invariant_guard", &[Hoisted(Guard), Hoisted(Load)]),
    ("neg_offset", &[Bytes(5)]),
    ("be16", &[Bytes(8)]),
    ("int_float_int", &[Only(&[])]),
    ("sat", &[Only(&[TruncSatS])]),
    ("two_fields", &[Only(&[Store, Store])]),
    ("two_slots", &[Only(&[])]),
    ("add_or_offset", &[Only(&[Store])]),
    ("is_true", &[Count(LtU, 1), Count(Eq, 0)]),
    ("masks", &[Only(&[Mul, Add, And])]),
    ("add_traps", &[Only(&[Add])]),
    ("late_constants", &[Count(DivU, 0)]),
    ("sibling", &[Count(MemoryLoad, 1)]),
    ("sibling2", &[Count(MemoryLoad, 1)]),
    ("alone", &[Hoisted(TrapIf)]),
    ("beside_a_state_machine", &[Hoisted(TrapIf), Count(Switch, 0)]),
];

const WASM: &[(&str, &[Wish])] = &[
    ("invariant_load", &[Hoisted(MemoryLoad)]),
    ("same_test", &[Only(&[LtU, Branch])]),
    ("sub_undoes_add", &[Only(&[])]),
    ("dead_store", &[Only(&[MemoryStore])]),
    ("disjoint", &[Only(&[MemoryStore, MemoryStore])]),
    ("commuted", &[Only(&[])]),
];

struct Latest(Function);

impl Observer for Latest {
    fn phase_done(&mut self, _: &'static str, function: &Function) {
        self.0 = function.clone();
    }
}

/// The optimized function, and the size of its code.
fn optimized(module: &sheerleg::Module, name: &str) -> (Function, usize) {
    let function = module[module.find(name).unwrap()].body().unwrap();
    let mut latest = Latest(function.clone());
    let mut compiler = Compiler::default();
    compiler.target = Target::X86_64;
    let bytes = compiler.compile(function, &mut latest).unwrap().bytes.len();
    (latest.0, bytes)
}

/// The nodes of each loop.
fn loops(f: &Function) -> Vec<Vec<sheerleg::Node>> {
    let loops = Loops::of(f, &[Function::ENTRY]);
    let nodes = |id| loops.members(id).iter().flat_map(|&block| f.body(block)).map(|value| f[value]).collect();
    loops.iter().map(|(id, _)| nodes(id)).collect()
}

fn check(module: &sheerleg::Module, rows: &[(&str, &[Wish])]) {
    for (name, wishes) in rows {
        let (f, bytes) = optimized(module, name);
        let all = f.blocks().flat_map(|block| f.body(block)).map(|value| f[value].op);
        let ops: Vec<_> = all.filter(|op| !matches!(op, Jump | Return)).collect();
        for (index, wish) in wishes.iter().enumerate() {
            let holds = match *wish {
                Only(wanted) => ops == wanted,
                Count(op, times) => ops.iter().filter(|&&other| other == op).count() == times,
                Hoisted(op) => ops.contains(&op) && loops(&f).concat().iter().all(|node| node.op != op),
                FastLoopLacks(checks) => loops(&f)
                    .iter()
                    .max_by_key(|nodes| nodes.len())
                    .unwrap()
                    .iter()
                    .all(|node| !checks.contains(&node.op)),
                Bytes(most) => bytes <= most,
            };
            assert!(holds, "wish {index} of `{name}` fails on these {bytes} bytes:\n{f}");
        }
    }
}

#[test]
fn plain_ir_loses_what_it_repeats() {
    let module: sheerleg::Module = include_str!("plain_code.sir").parse().unwrap();
    check(&module, IR);
    let (f, _) = optimized(&module, "invariant_load");
    let classes: Vec<_> =
        loops(&f).concat().iter().filter(|node| node.is_load()).map(|node| node.access().class.0).collect();
    assert!(classes.contains(&2) && !classes.contains(&1), "{f}");
}

#[test]
fn plain_webassembly_loses_what_it_repeats() {
    check(&sheerleg_wasm::Module::translate(&binary(include_str!("plain_code.wat"))).unwrap(), WASM);
}
