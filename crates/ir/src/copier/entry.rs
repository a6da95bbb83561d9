//! Replays a record from a block other than its entry.
//!
//! Entering an inner loop directly would turn the nest inside out. So the rest of the current trip of each enclosing
//! loop is copied, and its back edge leads into a nest that has one entry again.

use sheerleg_flow::{Graph, IdMap, Loop, Loops};

use super::{Copier, Dominance, Plan, Replica};
use crate::error::Place;
use crate::{Block, Builder, Function, Value};

/// The copies may have this many times the record's blocks. Past that, the entry joins the loops as they are.
const GROWTH: usize = 4;

impl Copier {
    pub(crate) fn replay_from(
        &mut self,
        start: Block,
        record: &Function,
        places: &IdMap<Value, Place>,
        builder: &mut Builder,
    ) {
        let mut plan = Plan::default();
        plan.reset(record);
        self.find_loops(&plan, Plan::first(Function::ENTRY));
        self.search.compute(&plan, &[Plan::first(start)]);
        self.dominators.compute(&self.search);
        self.dominance = Dominance::Computed;

        let root = plan.replicate(record, start);
        let is_prologue = |&replica: &Replica| {
            self.loops.position(replica).is_none()
                && self.dominators.is_reachable(replica)
                && replica != Plan::first(start)
        };
        let prologue: Vec<_> = [root].into_iter().chain(record.blocks().map(Plan::first).filter(is_prologue)).collect();
        peel_enclosing_loops(record, &self.loops, &prologue, &mut plan);
        self.find_loops(&plan, root);
        self.run_whole(record, &plan, Some(places), None, builder);
    }
}

fn peel_enclosing_loops(record: &Function, loops: &Loops<Replica>, prologue: &[Replica], plan: &mut Plan) {
    let targets = prologue.iter().flat_map(|&replica| plan.successors(replica));
    let Some(target) = targets.max_by_key(|&target| loops.depth(target)) else { return };
    let enclosing = std::iter::successors(loops.innermost(target), |&id| loops[id].parent);
    let nest: Vec<Loop> = enclosing.filter(|&id| loops[id].header != target).collect();
    let size: usize = nest.iter().map(|&id| loops.members(id).len()).sum();
    if size > GROWTH * record.block_count() || nest.iter().any(|&id| loops[id].irreducible) {
        return;
    }
    // Each loop that has been copied, outermost first, with the replica of its header.
    let mut trips: Vec<(Loop, usize)> = Vec::new();
    for &id in nest.iter().rev() {
        let first = plan.node_count();
        trips.push((id, first));
        loops.members(id).iter().for_each(|&member| _ = plan.replicate(record, plan.source(member)));
        (first..plan.node_count()).for_each(|index| stay_in_trips(Replica::new(index), &trips, loops, plan));
    }
    prologue.iter().for_each(|&replica| stay_in_trips(replica, &trips, loops, plan));
}

/// Points each of a replica's edges into the innermost trip that it does not end.
fn stay_in_trips(from: Replica, trips: &[(Loop, usize)], loops: &Loops<Replica>, plan: &mut Plan) {
    for (edge, to) in plan.exits(from).to_vec() {
        let trip = trips.iter().rfind(|&&(id, _)| loops.contains(id, to) && loops[id].header != to);
        if let Some((&(id, first), position)) = trip.zip(loops.position(to)) {
            plan.redirect(from, edge, Replica::new(first + position - loops[id].start as usize));
        }
    }
}
