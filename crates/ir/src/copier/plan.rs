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
    is_gate: bool,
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

    /// Says that a replica's terminator is known to take this edge.
    ///
    /// # Panics
    /// If the replica lacks that edge.
    pub fn keep_only(&mut self, replica: Replica, edge: Edge) {
        let first_exit = self.exit_index(replica, edge) as u32;
        self.replicas[replica] = ReplicaData { first_exit, exit_count: 1, ..self.replicas[replica] };
    }

    /// Adds a place on the way to a block, where a [`Rewrite`](super::Rewrite) may build code. It leads on to one
    /// replica of that block, or chooses between two. Edges into the block may be redirected to it.
    ///
    /// # Panics
    /// Unless the targets are one or two different replicas of one block.
    pub fn gate(&mut self, targets: &[Replica]) -> Replica {
        let is_valid = match *targets {
            [first, second] => first != second && self.source(first) == self.source(second),
            _ => targets.len() == 1,
        };
        assert!(is_valid, "a gate leads to one or two replicas of one block");
        let (first_exit, exit_count) = (self.exits.len() as u32, targets.len() as u32);
        self.exits.extend(targets.iter().map(|&target| (Edge::NONE, target)));
        self.replicas.push(ReplicaData { source: self.source(targets[0]), first_exit, exit_count, is_gate: true })
    }

    /// Whether [`gate`](Plan::gate) made it.
    #[inline]
    pub fn is_gate(&self, replica: Replica) -> bool {
        self.replicas[replica].is_gate
    }

    /// Where one of a replica's edges leads.
    ///
    /// # Panics
    /// If the replica lacks that edge.
    pub fn destination(&self, from: Replica, edge: Edge) -> Replica {
        self.exits[self.exit_index(from, edge)].1
    }

    fn exit_index(&self, from: Replica, edge: Edge) -> usize {
        let index = edge.index().wrapping_sub(self.exits(from)[0].0.index());
        assert!(index < self.exits(from).len(), "the replica must have the edge");
        self.replicas[from].first_exit as usize + index
    }

    /// Points one of a replica's edges at another replica of the same target.
    ///
    /// # Panics
    /// If the replica lacks that edge, or `to` is a replica of another block.
    pub fn redirect(&mut self, from: Replica, edge: Edge, to: Replica) {
        let index = self.exit_index(from, edge);
        assert_eq!(self.source(self.exits[index].1), self.source(to), "an edge must keep its target's block");
        self.exits[index].1 = to;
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
            let is_whole = || exits.len() == 1 || exits.len() == function.outgoing(block).len();
            block.index() < function.block_count() && (self.is_gate(replica) || is_whole() && exits.iter().all(is_own))
        };
        let firsts = self.replicas.values().iter().take(function.block_count()).map(|data| data.source);
        function.block_count() > 0 && firsts.eq(function.blocks()) && self.replicas.ids().all(is_replica)
    }

    fn push(&mut self, function: &Function, source: Block, edges: impl ExactSizeIterator<Item = Edge>) -> Replica {
        let (first_exit, exit_count) = (self.exits.len() as u32, edges.len() as u32);
        let data = ReplicaData { source, first_exit, exit_count, is_gate: false };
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
