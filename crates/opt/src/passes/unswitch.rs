//! Takes a branch on an invariant condition out of its loop, by making a version of the loop for each outcome.

use sheerleg_ir::{Copying, Edge, Replica, Rewrite, Value};

use super::Edit;
use crate::loops::{FirstTrip, InnerLoop};

/// In a larger loop, one branch that is always predicted does not show.
const MAX_SIZE: usize = 40;

pub(super) fn run(edit: &mut Edit) {
    let mut gates = Gates(Vec::new());
    for inner in edit.inner_loops().filter(|inner| inner.size <= MAX_SIZE && inner.blocks().len() > 1) {
        if let Some((condition, [if_true, if_false])) = invariant_branch(edit, &inner)
            && let Some(plan) = edit.rewrite()
        {
            let (first, second) = (inner.add_trip(plan), inner.original_trip());
            first.continue_at(plan, first.header());
            first.decide(plan, if_true);
            second.decide(plan, if_false);
            let gate = plan.gate(&[first.header(), second.header()]);
            inner.enter_at(plan, gate);
            gates.0.push((gate, inner, condition));
        }
    }
    edit.copy(Some(&mut gates));
}

fn invariant_branch(edit: &mut Edit, inner: &InnerLoop) -> Option<(Value, [Edge; 2])> {
    let f = inner.function;
    let choices = inner.blocks().iter().filter(|&&block| inner.staying_edge(block).is_none());
    let mut branches =
        choices.filter_map(|&block| Some((f[f.terminator(block)].x(), f.branch_edges(block)?))).peekable();
    branches.peek().filter(|_| !inner.calls())?;
    edit.strides.find(inner, |_| false);
    branches.find(|&(condition, _)| edit.strides.is_invariant(inner, condition))
}

/// Each gate in order, with its loop and condition.
struct Gates<'a>(Vec<(Replica, InnerLoop<'a>, Value)>);

impl Rewrite for Gates<'_> {
    fn gate(&mut self, copy: &mut Copying) -> Option<Value> {
        let (_, inner, condition) = self.0[self.0.binary_search_by_key(&copy.replica(), |gate| gate.0).ok()?];
        Some(FirstTrip::default().value(copy, &inner, condition))
    }
}
