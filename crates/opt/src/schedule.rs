//! What a back end needs to know of a function: the order of blocks, their loops and frequencies, and the nodes of each.

use sheerleg_flow::{DepthFirst, Dominators, Graph, Loops};
use sheerleg_ir::{Block, Edge, Function, Op, Value};

use crate::frequency::Frequencies;
use crate::listing::Listing;
use crate::placement::Placement;
use crate::{Goal, Observer};

/// A loop with more back edges than this is an interpreter, whose handlers are too many to tidy.
const MAX_DELAYED_EDGES: usize = 4;

/// The schedule of one function. It keeps its buffers for the next.
#[derive(Default)]
pub struct Schedule {
    search: DepthFirst<Block>,
    dominators: Dominators<Block>,
    loops: Loops<Block>,
    frequencies: Frequencies,
    placement: Placement,
    listing: Listing,
}

impl Schedule {
    pub(crate) fn find_loops(&mut self, function: &Function) {
        self.search.compute(&SourceOrder(function), &[Function::ENTRY]);
        self.loops.compute(&self.search);
    }

    pub(crate) fn weigh_blocks(&mut self, function: &Function, observer: &mut dyn Observer) {
        self.dominators.compute(&self.search);
        self.listing.list(function);
        self.frequencies.estimate(function, &self.loops, &self.listing);
        observer.phase_done("dominators, frequencies", function);
    }

    pub(crate) fn place_nodes(&mut self, function: &Function, goal: Goal, observer: &mut dyn Observer) {
        self.placement.run(function, goal, &self.dominators, &self.loops, &self.frequencies, &mut self.listing);
        for (id, info) in self.loops.iter().filter(|_| goal == Goal::Machine) {
            let back_edges =
                function.incoming(info.header).filter(|&edge| self.loops.contains(id, function.source(edge)));
            back_edges.take(MAX_DELAYED_EDGES).for_each(|edge| self.listing.delay_steps(function, edge));
        }
        observer.phase_done("code motion", function);
    }

    /// The loops, and the order of blocks that keeps each together.
    #[inline]
    pub fn loops(&self) -> &Loops<Block> {
        &self.loops
    }

    /// Which blocks dominate which.
    #[inline]
    pub fn dominators(&self) -> &Dominators<Block> {
        &self.dominators
    }

    /// A block's nodes in order: parameters first, terminator last, and no constants.
    #[inline]
    pub fn nodes(&self, block: Block) -> &[Value] {
        self.listing.nodes(block)
    }

    /// The parameters with which a block's [nodes](Self::nodes) start.
    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.listing.params(block)
    }

    /// The block in which a node runs, unless it is a constant.
    #[inline]
    pub fn block(&self, function: &Function, value: Value) -> Option<Block> {
        self.placement.block(value).or(function.home(value))
    }

    /// An estimate of how often a block runs for each call of the function.
    #[inline]
    pub fn frequency(&self, block: Block) -> f32 {
        self.frequencies.block(block)
    }

    /// An estimate of how often an edge is taken for each call of the function.
    #[inline]
    pub fn edge_frequency(&self, edge: Edge) -> f32 {
        self.frequencies.edge(edge)
    }

    /// Whether a block was marked cold, must end in a trap, or follows only such blocks.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.frequencies.is_cold(block)
    }
}

/// Visits a branch's later block first, so that reverse postorder follows the order in which the client wrote them.
struct SourceOrder<'a>(&'a Function);

impl Graph for SourceOrder<'_> {
    type Node = Block;

    #[inline]
    fn node_count(&self) -> usize {
        self.0.block_count()
    }

    #[inline]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        let (function, edges) = (self.0, self.0.outgoing(block));
        let (count, first) = (edges.len(), edges.clone().next().map_or(0, Edge::index));
        let target = move |index: usize| function.target(Edge::new(first + index));
        let swap = count == 2 && target(0) < target(1) && function[function.terminator(block)].op == Op::Branch;
        (0..count).map(move |index| target(index ^ usize::from(swap)))
    }
}
