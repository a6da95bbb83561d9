//! The compiler's policy for global code motion.
//!
//! A pure node stays where it was made, unless its uses are much colder, or it is invariant in a loop that can spare
//! a register. Nodes that fuse into their users are never hoisted for their own sake.
//!
//! Where another compiler allocates the registers, a loop that makes calls can spare none, since engines keep few or
//! none across a call. There a value with one use also joins its user, which saves a local, if no more stay live.

mod floating;
#[cfg(test)]
mod tests;

use floating::Floating;
use sheerleg_flow::{CodeMotion, Dominators, IdMap, Loop, Loops, Program};
use sheerleg_ir::{Block, Function, Op, Value};

use crate::Goal;
use crate::frequency::Frequencies;
use crate::listing::Listing;

/// How many values may be hoisted out of one loop, each taking a register all through it.
const HOISTS_PER_LOOP: u8 = 4;
/// A node sinks to a block that runs at most this share as often.
const COLDER: f32 = 0.3;

#[derive(Default)]
pub(crate) struct Placement {
    floating: Floating,
    hoists: IdMap<Loop, u8>,
    motion: CodeMotion<Value, Block>,
}

impl Placement {
    pub fn run(
        &mut self,
        function: &Function,
        goal: Goal,
        dominators: &Dominators<Block>,
        loops: &Loops<Block>,
        frequencies: &Frequencies,
        listing: &mut Listing,
    ) {
        self.floating.find(function, loops, listing);
        self.allow_hoists(goal, loops, frequencies, listing);
        let Placement { floating, hoists, motion } = self;
        let mut policy = Policy { function, goal, dominators, loops, frequencies, floating, hoists };
        motion.place(&mut policy, dominators, Function::ENTRY, &floating.nodes).expect("the builder checks dominance");
        listing.follow(function, &floating.nodes, motion);
    }

    /// The block of a node that was free to move.
    #[inline]
    pub fn block(&self, node: Value) -> Option<Block> {
        self.motion.block(node)
    }

    /// For a structured goal, a loop that has a call which is not cold starts with its hoists spent.
    fn allow_hoists(&mut self, goal: Goal, loops: &Loops<Block>, frequencies: &Frequencies, listing: &Listing) {
        self.hoists.reset(loops.len(), 0);
        if goal == Goal::Machine {
            return;
        }
        for &block in loops.order().iter().filter(|&&block| listing.calls(block) && !frequencies.is_cold(block)) {
            let mut inner = loops.innermost(block);
            while let Some(id) = inner.filter(|&id| self.hoists[id] < HOISTS_PER_LOOP) {
                (self.hoists[id], inner) = (HOISTS_PER_LOOP, loops[id].parent);
            }
        }
    }
}

struct Policy<'a> {
    function: &'a Function,
    goal: Goal,
    dominators: &'a Dominators<Block>,
    loops: &'a Loops<Block>,
    frequencies: &'a Frequencies,
    floating: &'a Floating,
    hoists: &'a mut IdMap<Loop, u8>,
}

impl Program for Policy<'_> {
    type Node = Value;
    type Block = Block;

    fn node_count(&self) -> usize {
        self.function.nodes().len()
    }

    #[inline]
    fn pinned(&self, node: Value) -> Option<Block> {
        self.function.home(node).filter(|_| !self.floating.contains(node))
    }

    #[inline]
    fn inputs(&self, node: Value) -> impl Iterator<Item = Value> {
        self.function.operands(node).iter().copied()
    }

    /// No phi floats.
    fn phi_inputs(&self, _: Value) -> impl Iterator<Item = (Value, Block)> {
        std::iter::empty()
    }

    fn other_uses(&self) -> impl Iterator<Item = (Value, Block, Value)> {
        self.floating.uses.iter().copied()
    }

    #[inline]
    fn choose(&mut self, node: Value, earliest: Block, latest: Block) -> Block {
        let home = self.function.home(node).unwrap_or(latest);
        let block = if latest == home || self.should_sink(node, home, latest) { latest } else { home };
        if block == earliest || self.loops.is_empty() { block } else { self.hoist(node, earliest, block) }
    }
}

impl Policy<'_> {
    fn should_sink(&self, node: Value, home: Block, latest: Block) -> bool {
        if !self.dominators.dominates(home, latest) {
            // A user was hoisted.
            return true;
        }
        let is_test = self.function[node].op.is_test();
        self.loops.innermost(latest).is_none_or(|id| self.loops.contains(id, home))
            && (is_test
                || self.frequencies.block(latest) <= COLDER * self.frequencies.block(home)
                || self.goal == Goal::Structured && self.saves_a_local(node))
    }

    fn saves_a_local(&self, node: Value) -> bool {
        let mut computed =
            self.function.operands(node).iter().filter(|&&operand| self.function.home(operand).is_some());
        self.function.use_count(node) == 1 && computed.nth(1).is_none()
    }

    fn hoist(&mut self, node: Value, earliest: Block, mut block: Block) -> Block {
        while let Some(id) = self.loops.innermost(block)
            && self.hoists[id] < HOISTS_PER_LOOP
            && !self.loops.contains(id, earliest)
            && !self.may_fuse(node)
            && let Some(before) = self.dominators.immediate(self.loops[id].header)
            && self.dominators.dominates(earliest, before)
            && 2.0 * self.frequencies.block(block) >= self.frequencies.block(self.loops[id].header)
        {
            self.hoists[id] += 1;
            block = before;
        }
        block
    }

    fn may_fuse(&self, value: Value) -> bool {
        let node = &self.function[value];
        match node.op {
            Op::Add | Op::Shl | Op::And => self.function[node.y()].op == Op::Const,
            Op::Wrap | Op::ExtendU => true,
            op => op.is_test(),
        }
    }
}
