//! Post-dominators: the dominators of the reversed graph, from its exits.

use alloc::vec::Vec;

use crate::{DepthFirst, Dominators, EdgeList, Graph, Id};

/// The post-dominator forest of a graph.
///
/// The exits are the nodes with no successor. A cycle that nothing leaves has its highest-numbered node as an exit,
/// so every node is in the forest.
///
/// ```
/// use sheerleg_flow::{EdgeList, Frontiers, PostDominators};
///
/// let post = PostDominators::of(&EdgeList::<u32>::new(&[(0, 1), (0, 2), (1, 2)]));
/// assert_eq!(post.tree().immediate(0), Some(2));
/// // The frontiers of the reversed graph are the control dependences.
/// assert_eq!(Frontiers::of(post.walk(), post.tree()).get(1), [0]);
/// ```
#[derive(Clone, Debug)]
pub struct PostDominators<N> {
    edges: Vec<(N, N)>,
    reversed: EdgeList<N>,
    exits: Vec<N>,
    walk: DepthFirst<N>,
    tree: Dominators<N>,
}

crate::default_fields!(PostDominators<N> { edges, reversed, exits, walk, tree });

impl<N: Id> PostDominators<N> {
    /// The post-dominators of a graph.
    pub fn of(graph: &impl Graph<Node = N>) -> Self {
        let mut post = Self::default();
        post.compute(graph);
        post
    }

    /// Replaces the contents with the post-dominators of a graph.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>) {
        let Self { edges, reversed, exits, walk, tree } = self;
        let nodes = (0..graph.node_count()).map(N::new);
        edges.clear();
        exits.clear();
        for node in nodes.clone() {
            let before = edges.len();
            edges.extend(graph.successors(node).map(|successor| (successor, node)));
            if edges.len() == before {
                exits.push(node);
            }
        }
        reversed.assign(graph.node_count(), edges);
        walk.compute(reversed, exits);

        if walk.preorder().len() < graph.node_count() {
            // As in Kosaraju's algorithm, whatever finishes last lies in a component that nothing leaves. A second
            // walk in that order starts a tree in each such component and nowhere else.
            exits.clear();
            exits.extend(nodes.rev());
            walk.compute(reversed, exits);
            exits.clear();
            exits.extend(walk.postorder().rev());
            walk.compute(reversed, exits);
            exits.retain(|&node| walk.parent(node).is_none());
            walk.compute(reversed, exits);
        }
        tree.compute(walk);
    }

    /// The forest, in which "dominates" means "post-dominates".
    pub fn tree(&self) -> &Dominators<N> {
        &self.tree
    }

    /// The walk of the reversed graph.
    pub fn walk(&self) -> &DepthFirst<N> {
        &self.walk
    }

    /// The nodes taken as exits.
    pub fn exits(&self) -> &[N] {
        &self.exits
    }
}
