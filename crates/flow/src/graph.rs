//! What the algorithms ask of a graph, and a ready-made one.

use crate::Id;
use crate::groups::Groups;

/// A directed graph over dense ids. Self-loops and parallel edges are allowed.
pub trait Graph {
    /// A node, with an index below [`node_count`](Self::node_count).
    type Node: Id;

    /// One more than the largest index of a node.
    fn node_count(&self) -> usize;

    /// The targets of a node's edges, in the same order on every call.
    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;
}

/// A graph made from a list of edges. Each node's successors keep the order of the list.
#[derive(Clone, Debug)]
pub struct EdgeList<N = u32> {
    successors: Groups<N>,
}

crate::default_fields!(EdgeList<N> { successors });

impl<N: Id> EdgeList<N> {
    /// The graph of these edges, with nodes up to the largest that they name.
    pub fn new(edges: &[(N, N)]) -> Self {
        Self::with_nodes(0, edges)
    }

    /// The graph of these edges, with at least `node_count` nodes.
    pub fn with_nodes(node_count: usize, edges: &[(N, N)]) -> Self {
        let mut graph = Self::default();
        graph.assign(node_count, edges);
        graph
    }

    /// Replaces the graph as [`with_nodes`](Self::with_nodes) would, and keeps the memory.
    pub fn assign(&mut self, node_count: usize, edges: &[(N, N)]) {
        let node_count = edges.iter().map(|(from, to)| from.index().max(to.index()) + 1).fold(node_count, usize::max);
        self.successors.fill(node_count, edges.iter().map(|&(from, to)| (from.index(), to)));
    }
}

impl<N: Id> Graph for EdgeList<N> {
    type Node = N;

    #[inline]
    fn node_count(&self) -> usize {
        self.successors.len()
    }

    #[inline]
    fn successors(&self, node: N) -> impl Iterator<Item = N> {
        self.successors.get(node.index()).iter().copied()
    }
}
