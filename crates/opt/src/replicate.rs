//! Copies of whole loops, for peeling and unrolling.

use sheerleg_flow::{Id, Loop};
use sheerleg_ir::{Edge, Plan, Replica};

use crate::optimizer::Edit;

impl Edit<'_> {
    /// Adds one more trip of a reducible loop, whose back edges lead to the original header. Returns its header.
    pub fn replicate_trip(&mut self, id: Loop) -> Replica {
        let (function, loops, plan) = (self.function, self.loops, self.plan());
        let (members, info) = (loops.members(id), loops[id]);
        let first = plan.replicate(function, info.header);
        members[1..].iter().for_each(|&block| _ = plan.replicate(function, block));
        for (index, &block) in members.iter().enumerate() {
            for edge in function.outgoing(block).filter(|&edge| loops.contains(id, function.target(edge))) {
                let offset = loops.position(function.target(edge)).map_or(0, |position| position - info.start as usize);
                if offset > 0 {
                    plan.redirect(Id::new(first.index() + index), edge, Id::new(first.index() + offset));
                }
            }
        }
        first
    }

    /// Points the original header's back edges, or else its entries, at a replica of it.
    pub fn divert(&mut self, id: Loop, back_edges: bool, to: Replica) {
        let (function, loops, plan) = (self.function, self.loops, self.plan());
        let is_chosen = |&edge: &Edge| loops.contains(id, function.source(edge)) == back_edges;
        for edge in function.incoming(loops[id].header).filter(is_chosen) {
            plan.redirect(Plan::first(function.source(edge)), edge, to);
        }
    }

    /// Whether a loop has one entry and no loop inside.
    pub fn is_simple_loop(&self, id: Loop) -> bool {
        let next = Loop::new(id.index() + 1);
        !self.loops[id].irreducible && (next.index() == self.loops.len() || self.loops[next].parent != Some(id))
    }
}
