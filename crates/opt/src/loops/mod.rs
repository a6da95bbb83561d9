//! What the loop passes share: the innermost loops, how values move in them, and copies of their trips.

mod induction;
mod replicate;
mod survey;
mod trips;

pub(crate) use induction::{FirstTrip, Strides};
use sheerleg_flow::{Loop, Loops};
use sheerleg_ir::{Block, Edge, Effect, Function, Op, Value};
pub(crate) use survey::Survey;
pub(crate) use trips::Limit;

/// No pass copies a loop with more instructions than this, nor with more nodes, counting those that cost none.
const MAX_SIZE: usize = 400;
const MAX_NODES: usize = 3 * MAX_SIZE;

/// A small loop that has one entry and no loop inside.
#[derive(Clone, Copy)]
pub(crate) struct InnerLoop<'a> {
    pub function: &'a Function,
    loops: &'a Loops<Block>,
    id: Loop,
    /// About how many instructions a trip takes if it runs every block.
    pub size: usize,
}

impl<'a> InnerLoop<'a> {
    /// The loop with this id, if it has one entry and no loop inside. Its size is yet to be [measured](Self::measured).
    pub fn of(function: &'a Function, loops: &'a Loops<Block>, id: Loop) -> Option<Self> {
        let next = Loop::new(id.index() + 1);
        let has_inner_loop = next.index() < loops.len() && loops[next].parent == Some(id);
        (!loops[id].irreducible && !has_inner_loop).then_some(InnerLoop { function, loops, id, size: 0 })
    }

    /// The same loop with its size, if that is small enough.
    pub fn measured(self) -> Option<Self> {
        if self.nodes().nth(MAX_NODES).is_some() {
            return None;
        }
        let size = self.nodes().filter(|&value| costs_an_instruction(self.function, value)).count();
        (size <= MAX_SIZE).then_some(InnerLoop { size, ..self })
    }

    pub fn header(&self) -> Block {
        self.loops[self.id].header
    }

    /// 1 for a loop that no other is around.
    pub fn depth(&self) -> u32 {
        self.loops[self.id].depth
    }

    /// The header, and then each block after those that lead to it.
    pub fn blocks(&self) -> &'a [Block] {
        self.loops.members(self.id)
    }

    /// Every node but the phis, each after its operands.
    pub fn nodes(&self) -> impl Iterator<Item = Value> + Clone + use<'a> {
        let function = self.function;
        self.blocks().iter().flat_map(move |&block| function.body(block))
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.loops.contains(self.id, block)
    }

    /// Whether the loop computes a value.
    #[inline]
    pub fn defines(&self, value: Value) -> bool {
        self.function.home(value).is_some_and(|home| self.contains(home))
    }

    /// The edges into the header from outside.
    pub fn entries(&self) -> impl Iterator<Item = Edge> + use<'a> {
        let this = *self;
        self.function.incoming(self.header()).filter(move |&edge| !this.contains(this.function.source(edge)))
    }

    pub fn back_edges(&self) -> impl Iterator<Item = Edge> + use<'a> {
        let this = *self;
        self.function.incoming(self.header()).filter(move |&edge| this.contains(this.function.source(edge)))
    }

    pub fn exits(&self) -> impl Iterator<Item = Edge> + use<'a> {
        let (this, function) = (*self, self.function);
        let edges = self.blocks().iter().flat_map(move |&block| function.outgoing(block));
        edges.filter(move |&edge| !this.contains(function.target(edge)))
    }

    /// Each block, and whether every trip that goes around runs it. That is so if no edge leaps over it.
    pub fn blocks_with_certainty(&self) -> impl Iterator<Item = (Block, bool)> + use<'a> {
        let (this, function, mut reach) = (*self, self.function, 0);
        self.blocks().iter().enumerate().map(move |(index, &block)| {
            let is_certain = reach <= index;
            for target in function.successors_of(block).filter(|&target| this.contains(target)) {
                reach = reach.max(if target == this.header() { usize::MAX } else { this.index_of(target) });
            }
            (block, is_certain)
        })
    }

    /// If a block ends in a branch with one edge out of the loop: the edge that stays, and the truth that takes it.
    pub fn staying_edge(&self, block: Block) -> Option<(Edge, bool)> {
        let [if_true, if_false] = self.function.branch_edges(block)?;
        match [if_true, if_false].map(|edge| self.contains(self.function.target(edge))) {
            [true, false] => Some((if_true, true)),
            [false, true] => Some((if_false, false)),
            _ => None,
        }
    }

    /// Whether a block that is not cold calls. Such a loop gains little from losing a few instructions.
    pub fn calls(&self) -> bool {
        let warm = self.blocks().iter().filter(|&&block| !self.function.is_cold(block));
        warm.flat_map(|&block| self.function.body(block)).any(|value| self.function[value].is_call())
    }

    /// Whether the header leaves the loop before the trip has done anything. Optimizing compilers rotate their loops,
    /// so this marks a front end's own work.
    pub fn is_tested_at_the_top(&self) -> bool {
        let staying = self.staying_edge(self.header());
        staying.is_some_and(|(edge, _)| self.function.target(edge) != self.header())
            && self.back_edges().any(|edge| {
                self.function.outgoing(self.function.source(edge)).len() == 1 && {
                    self.function.body(self.function.source(edge)).nth(1).is_some()
                }
            })
    }

    /// A member's place in [`blocks`](Self::blocks).
    fn index_of(&self, block: Block) -> usize {
        self.loops.position(block).map_or(0, |position| position - self.loops[self.id].start as usize)
    }
}

/// Tests, small shifts and changes of width mostly fuse into their users.
#[inline]
pub(crate) fn costs_an_instruction(function: &Function, value: Value) -> bool {
    let node = &function[value];
    match node.op {
        Op::Jump | Op::Return | Op::Result | Op::FrameState | Op::Wrap | Op::ExtendU | Op::GetPinned => false,
        Op::Shl => function[node.y()].constant().is_none_or(|count| count.bits() > 3),
        op => !op.is_test() && op.effect() != Effect::Constant,
    }
}
