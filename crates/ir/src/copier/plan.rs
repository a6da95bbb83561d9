//! The control-flow graph that a copy will have.

use sheerleg_flow::{Graph, IdMap, define_id};

use crate::{Block, Edge, Function};

define_id! {
    /// One copy of a block.
    pub struct Replica;
}

#[derive(Clone, Copy)]
struct ReplicaData {
    source: Block,
    first_exit: u32,
    exit_count: u32,
}

/// Which blocks to copy, how often, and how the copies join. It starts as the function's own graph.
///
/// Any plan keeps the function's meaning, provided that [`decide`](Plan::decide) is told the truth.
#[derive(Default)]
pub struct Plan {
    replicas: IdMap<Replica, ReplicaData>,
    exits: Vec<(Edge, Replica)>,
}

impl Plan {
    /// Plans one replica of each block.
    pub fn reset(&mut self, function: &Function) {
        self.replicas.clear();
        self.exits.clear();
        for block in function.blocks() {
            self.replicate(function, block);
        }
    }

    /// The replica that [`reset`](Plan::reset) made of a block.
    #[inline]
    pub fn first(block: Block) -> Replica {
        Replica::new(block.index())
    }

    /// Adds a replica of a block, whose edges lead to the first replicas of its successors.
    pub fn replicate(&mut self, function: &Function, block: Block) -> Replica {
        self.push(function, block, function.outgoing(block))
    }

    /// Adds a replica of an edge's source, for paths on which its terminator is known to take that edge.
    pub fn decide(&mut self, function: &Function, edge: Edge) -> Replica {
        self.push(function, function.source(edge), std::iter::once(edge))
    }

    /// Points one of a replica's edges at another replica of the same target.
    ///
    /// # Panics
    /// If the replica lacks that edge, or `to` is a replica of another block.
    pub fn redirect(&mut self, from: Replica, edge: Edge, to: Replica) {
        let index = edge.index() - self.exits(from)[0].0.index();
        assert_eq!(self.source(self.exits(from)[index].1), self.source(to), "an edge must keep its target's block");
        self.exits[self.replicas[from].first_exit as usize + index].1 = to;
    }

    /// The block that a replica copies.
    #[inline]
    pub fn source(&self, replica: Replica) -> Block {
        self.replicas[replica].source
    }

    /// The edges that a replica keeps, and where each leads.
    #[inline]
    pub fn exits(&self, replica: Replica) -> &[(Edge, Replica)] {
        let data = &self.replicas[replica];
        &self.exits[data.first_exit as usize..][..data.exit_count as usize]
    }

    /// Whether it was made for this function's graph, so that each of its paths is one of the function's.
    pub(super) fn fits(&self, function: &Function) -> bool {
        let is_replica = |replica: Replica| {
            let (block, exits) = (self.source(replica), self.exits(replica));
            let is_own = |&(edge, to): &(Edge, Replica)| {
                edge.index() < function.edge_count()
                    && function.source(edge) == block
                    && self.replicas.get(to).is_some_and(|to| to.source == function.target(edge))
            };
            block.index() < function.block_count()
                && (exits.len() == 1 || exits.len() == function.outgoing(block).len())
                && exits.iter().all(is_own)
        };
        let firsts = self.replicas.values().iter().take(function.block_count()).map(|data| data.source);
        function.block_count() > 0 && firsts.eq(function.blocks()) && self.replicas.ids().all(is_replica)
    }

    fn push(&mut self, function: &Function, source: Block, edges: impl ExactSizeIterator<Item = Edge>) -> Replica {
        let data = ReplicaData { source, first_exit: self.exits.len() as u32, exit_count: edges.len() as u32 };
        self.exits.extend(edges.map(|edge| (edge, Plan::first(function.target(edge)))));
        self.replicas.push(data)
    }
}

impl Graph for Plan {
    type Node = Replica;

    #[inline]
    fn node_count(&self) -> usize {
        self.replicas.len()
    }

    #[inline]
    fn successors(&self, replica: Replica) -> impl Iterator<Item = Replica> {
        self.exits(replica).iter().map(|&(_, to)| to)
    }
}
