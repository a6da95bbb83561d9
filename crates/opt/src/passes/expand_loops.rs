//! Replaces a loop that makes a few trips, and always as many, by that many copies of its body.
//!
//! The trips are only peeled. The builder then finds each exit's test constant, and never reaches the loop itself.

use sheerleg_ir::{Datum, Op, Value, eval};

use super::Edit;
use crate::loops::InnerLoop;

const MAX_TRIPS: usize = 16;
/// The most instructions that all the trips may have together.
const MAX_SIZE: usize = 160;

pub(super) fn run(edit: &mut Edit) {
    for inner in edit.inner_loops() {
        if let Some(trips) = most_trips(&inner).filter(|_| !inner.calls())
            && let Some(plan) = edit.rewrite()
        {
            let first = inner.add_trips(plan, trips)[0];
            inner.enter_at(plan, first.header());
        }
    }
    edit.copy(None);
}

/// How often the header runs at most, if that is seldom enough.
fn most_trips(inner: &InnerLoop) -> Option<usize> {
    let allowed = MAX_TRIPS.min(MAX_SIZE / inner.size.max(1));
    let certain = inner.blocks_with_certainty().filter(|&(_, is_certain)| is_certain);
    certain.filter_map(|(block, _)| Some((block, inner.staying_edge(block)?.1))).find_map(|(block, stays)| {
        let condition = inner.function[inner.function.terminator(block)].x();
        let leaves = |trip| Some((on_trip(inner, condition, trip, 2)?.bits() != 0) != stays);
        let last = (0..=allowed).map_while(leaves).position(|leaves| leaves)?;
        // A loop that is tested at the top does no work on its last trip.
        (last < allowed || block == inner.header() && inner.blocks().len() > 1).then_some(last + 1)
    })
}

/// A value on some trip, if it follows from constants and counters within `depth` nodes.
fn on_trip(inner: &InnerLoop, value: Value, trip: usize, depth: u32) -> Option<Datum> {
    let (f, node) = (inner.function, &inner.function[value]);
    match node.op {
        Op::Const => node.constant(),
        Op::Param if node.block() == inner.header() => {
            let start = f[only(inner.entries().map(|edge| f.argument(edge, value)))?].constant()?;
            let next = &f[only(inner.back_edges().map(|edge| f.argument(edge, value)))?];
            let step = (next.op == Op::Add && next.x() == value).then(|| f[next.y()].constant())??;
            Some(Datum::new(node.ty, start.bits().wrapping_add(step.bits().wrapping_mul(trip as u64))))
        }
        op if depth > 0 && (op == Op::Add || op.is_comparison()) => {
            let operand = |value| on_trip(inner, value, trip, depth - 1);
            eval::binary(op, operand(node.x())?, operand(node.y())?).ok()
        }
        _ => None,
    }
}

/// The value that they all are.
fn only(mut values: impl Iterator<Item = Value>) -> Option<Value> {
    values.next().filter(|&first| values.all(|other| other == first))
}
