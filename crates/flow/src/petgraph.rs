//! Lets every algorithm read petgraph's directed graphs.

use petgraph::Directed;
use petgraph::graph::{IndexType, NodeIndex};
use petgraph::stable_graph::StableGraph;
use petgraph::visit::NodeIndexable;

use crate::{Graph, Id};

impl<Ix: IndexType> Id for NodeIndex<Ix> {
    #[inline]
    fn new(index: usize) -> Self {
        NodeIndex::new(index)
    }

    #[inline]
    fn index(self) -> usize {
        NodeIndex::index(self)
    }
}

/// Successors come in petgraph's order, newest edge first.
///
/// ```
/// let mut graph = petgraph::Graph::<&str, ()>::new();
/// let [entry, arm, exit] = ["entry", "arm", "exit"].map(|name| graph.add_node(name));
/// graph.extend_with_edges([(entry, arm), (arm, exit), (entry, exit)]);
/// assert_eq!(sheerleg_flow::Dominators::of(&graph, &[entry]).immediate(exit), Some(entry));
/// ```
impl<N, E, Ix: IndexType> Graph for petgraph::Graph<N, E, Directed, Ix> {
    type Node = NodeIndex<Ix>;

    fn node_count(&self) -> usize {
        self.node_bound()
    }

    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node> {
        self.neighbors(node)
    }
}

/// A removed node counts as one with no edges.
///
/// ```
/// let mut graph = petgraph::stable_graph::StableGraph::<(), ()>::from_edges([(0, 1), (0, 2), (1, 3), (2, 3)]);
/// graph.remove_node(1.into());
/// assert_eq!(sheerleg_flow::Dominators::of(&graph, &[0.into()]).immediate(3.into()), Some(2.into()));
/// ```
impl<N, E, Ix: IndexType> Graph for StableGraph<N, E, Directed, Ix> {
    type Node = NodeIndex<Ix>;

    fn node_count(&self) -> usize {
        self.node_bound()
    }

    fn successors(&self, node: Self::Node) -> impl Iterator<Item = Self::Node> {
        self.neighbors(node)
    }
}
