//! Unrolls the tightest loops once, which halves their taken branches. Every trip keeps its exit tests.

use sheerleg_ir::Op;

use crate::optimizer::Edit;

/// Only a loop of at most this many nodes is bound by its branch.
const MAX_NODES: usize = 8;
/// The whole function is copied, which pays only if it is small.
const MAX_FUNCTION_NODES: usize = 120;

pub(crate) fn run(edit: &mut Edit) {
    let (function, loops) = (edit.function, edit.loops);
    if function.nodes().len() > MAX_FUNCTION_NODES {
        return;
    }
    for (id, _) in loops.iter() {
        let nodes = || loops.members(id).iter().flat_map(|&block| function.body(block));
        if edit.is_simple_loop(id)
            && nodes().nth(MAX_NODES).is_none()
            && !nodes().any(|value| matches!(function[value].op, Op::Call | Op::CallIndirect))
        {
            let second_trip = edit.replicate_trip(id);
            edit.divert(id, true, second_trip);
        }
    }
}
