//! Peels the first trip off a loop that repeats a check on values from outside it. The peeled check then dominates
//! the loop's, which the builder drops.

use sheerleg_flow::Loop;
use sheerleg_ir::{Effect, Op, Value};

use crate::optimizer::Edit;

const MAX_NODES: usize = 400;
/// How many pure nodes deep a condition is searched for invariance.
const DEPTH: usize = 3;

pub(crate) fn run(edit: &mut Edit) {
    let (function, loops) = (edit.function, edit.loops);
    for (id, _) in loops.iter() {
        if !edit.is_simple_loop(id) {
            continue;
        }
        let nodes = || loops.members(id).iter().flat_map(|&block| function.body(block));
        let is_repeated = |check: Value| {
            let node = &function[check];
            let tested = if matches!(node.op, Op::TrapIf | Op::Guard) { 1 } else { 2 };
            (node.op == Op::TrapIf || node.op.exits())
                && function.operands(check)[..tested].iter().all(|&operand| is_invariant(edit, id, operand, DEPTH))
        };
        if nodes().take(MAX_NODES).any(is_repeated) && nodes().nth(MAX_NODES).is_none() {
            let first_trip = edit.replicate_trip(id);
            edit.divert(id, false, first_trip);
        }
    }
}

fn is_invariant(edit: &Edit, id: Loop, value: Value, depth: usize) -> bool {
    let function = edit.function;
    function.home(value).is_none_or(|home| !edit.loops.contains(id, home))
        || depth > 0
            && function[value].op.effect() == Effect::Pure
            && function.operands(value).iter().all(|&operand| is_invariant(edit, id, operand, depth - 1))
}
