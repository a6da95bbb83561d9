//! Hoists loads and checks out of a loop, and keeps memory in registers across it.
//!
//! Each [cell](cells::Cell) of memory becomes a variable. If nothing in the loop can trap or leave early, the variables
//! are filled ahead of it, once its first test has passed. Otherwise the first trip is peeled and fills them. That trip
//! does everything in order, so every trap comes where it did, and the builder drops the checks that repeat its own.

mod cells;
mod rewrite;

use cells::Cells;
use rewrite::Hoisting;
use sheerleg_ir::{CallEffect, Effects, Op, Value};

use super::Edit;
use crate::loops::InnerLoop;

/// A loop is changed if it then loses one instruction in this many, or any check.
const LEAST_SHARE: usize = 16;

pub(super) fn run(edit: &mut Edit) {
    let mut hoisting = Hoisting::default();
    for inner in edit.inner_loops() {
        if let Some((cells, has_checks)) = analyze(edit, inner)
            && let Some(plan) = edit.rewrite()
        {
            let peels = has_checks || cells.cells.iter().any(|cell| cell.may_be_filled_late) || !may_load_ahead(&inner);
            hoisting.add(plan, inner, cells.cells, peels);
        }
    }
    edit.copy(Some(&mut hoisting));
}

/// The loop's cells and whether it has invariant checks, if it is worth changing.
fn analyze<'a>(edit: &mut Edit, inner: InnerLoop<'a>) -> Option<(Cells<'a>, bool)> {
    let f = inner.function;
    let certain: Vec<_> = inner.blocks_with_certainty().filter_map(|(block, is)| is.then_some(block)).collect();
    let is_certain = |value: Value| f.home(value).is_some_and(|home| certain.contains(&home));
    let (mut cells, mut checks) = (Cells::new(inner), 0);
    edit.strides.find(&inner, |value| {
        let node = &f[value];
        is_certain(value)
            && match node.op {
                Op::Load | Op::MemoryLoad => cells.consider(value),
                _ => node.op.is_arithmetic(),
            }
    });

    for value in certain.iter().flat_map(|&block| f.body(block)) {
        let node = &f[value];
        let mut operands = f.operands(value).iter().filter(|&&operand| f[operand].op != Op::FrameState);
        if node.op == Op::Store && edit.strides.is_invariant(&inner, node.x()) {
            cells.consider(value);
        }
        let is_check = match node.op {
            Op::Branch => f.home(value).and_then(|block| inner.staying_edge(block)).is_some(),
            Op::Call => node.call_effect() == CallEffect::Pure,
            _ => f.effects(value) == Effects::LEAVES,
        };
        checks += usize::from(is_check && operands.all(|&operand| edit.strides.is_invariant(&inner, operand)));
    }
    cells.finish(is_certain);
    let saved = |cell: &cells::Cell| cell.accesses.iter().filter(|&&it| cell.is_stored_late || f[it].is_load()).count();
    let saved: usize = cells.cells.iter().map(saved).sum();
    (checks > 0 || saved > 0 && saved * LEAST_SHARE >= inner.size).then_some((cells, checks > 0))
}

/// Whether a trip that passes the header's test is sure to reach the last block, having only computed, loaded and
/// stored. The header's test must not depend on the trip's stores.
fn may_load_ahead(inner: &InnerLoop) -> bool {
    let (f, last) = (inner.function, inner.blocks()[inner.blocks().len() - 1]);
    let is_quiet = |value: Value| match f[value].op {
        Op::Store => inner.header() == last || f.home(value) != Some(inner.header()),
        Op::Load | Op::Jump | Op::Branch | Op::GetPinned | Op::DataAddress => true,
        _ => f.effects(value).may_move(),
    };
    inner.exits().all(|exit| [inner.header(), last].contains(&f.source(exit))) && inner.nodes().all(is_quiet)
}
