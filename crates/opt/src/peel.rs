//! Peels the first trip off a loop that repeats a check on values from outside it. The peeled check then dominates
//! the loop's, which the builder drops.

use sheerleg_flow::Loop;
use sheerleg_ir::{AliasClass, Effect, Op, Value};

use crate::optimizer::Edit;

const MAX_NODES: usize = 400;
/// How many nodes deep a condition is searched for invariance.
const DEPTH: usize = 3;

pub(crate) fn run(edit: &mut Edit) {
    let (function, loops) = (edit.function, edit.loops);
    for (id, _) in loops.iter() {
        let nodes = || loops.members(id).iter().flat_map(|&block| function.body(block));
        let is_check = |&value: &Value| function[value].op == Op::TrapIf || function[value].op.exits();
        let mut checks = nodes().take(MAX_NODES).filter(is_check).peekable();
        if !edit.is_simple_loop(id) || checks.peek().is_none() || nodes().nth(MAX_NODES).is_some() {
            continue;
        }
        let changed = function.classes_changed_by_guarded_loop(loops.members(id).iter().copied());
        let is_repeated = |check: Value| {
            let mut tested = function.operands(check).iter().filter(|&&operand| function[operand].op != Op::FrameState);
            tested.all(|&operand| is_invariant(edit, id, changed.as_deref(), operand, DEPTH))
        };
        if checks.any(is_repeated) {
            let first_trip = edit.replicate_trip(id);
            edit.divert(id, false, first_trip);
        }
    }
}

fn is_invariant(edit: &Edit, id: Loop, changed: Option<&[AliasClass]>, value: Value, depth: usize) -> bool {
    let (function, node) = (edit.function, &edit.function[value]);
    let is_kept = |class| class != AliasClass::ANY && changed.is_some_and(|changed| !changed.contains(&class));
    let is_steady = node.op.effect() == Effect::Pure
        || matches!(node.op, Op::Load | Op::MemoryLoad) && is_kept(node.access().class);
    function.home(value).is_none_or(|home| !edit.loops.contains(id, home))
        || depth > 0
            && is_steady
            && function.operands(value).iter().all(|&operand| is_invariant(edit, id, changed, operand, depth - 1))
}
