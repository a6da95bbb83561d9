//! Dominance frontiers: where a node's dominance ends.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::mem;

use crate::groups::Groups;
use crate::{DepthFirst, Dominators, Graph, Id, IdMap};

/// Every node's dominance frontier: the nodes that it does not strictly dominate, but of which it dominates a
/// predecessor.
///
/// Takes time in proportion to the answer, which can be quadratic. [`IteratedFrontier`] does not need it.
///
/// ```
/// use sheerleg_flow::{DepthFirst, Dominators, EdgeList, Frontiers};
///
/// let diamond = EdgeList::<u32>::new(&[(0, 1), (0, 2), (1, 3), (2, 3)]);
/// let frontiers = Frontiers::of(&DepthFirst::of(&diamond, &[0]), &Dominators::of(&diamond, &[0]));
/// assert_eq!(frontiers.get(1), [3]);
/// ```
#[derive(Clone, Debug)]
pub struct Frontiers<N> {
    frontiers: Groups<N>,
    pairs: Vec<(N, N)>,
    /// The last node added to each frontier.
    last: IdMap<N, Option<N>>,
}

crate::default_fields!(Frontiers<N> { frontiers, pairs, last });

impl<N: Id> Frontiers<N> {
    /// The frontiers of a walked graph.
    pub fn of(walk: &DepthFirst<N>, dominators: &Dominators<N>) -> Self {
        let mut frontiers = Self::default();
        frontiers.compute(walk, dominators);
        frontiers
    }

    /// As [`of`](Self::of), but gives up once the frontiers have more than `most` entries in all.
    pub fn at_most(most: usize, walk: &DepthFirst<N>, dominators: &Dominators<N>) -> Option<Self> {
        let mut frontiers = Self::default();
        frontiers.try_compute(most, walk, dominators).then_some(frontiers)
    }

    /// Replaces the contents with the frontiers of a walked graph.
    pub fn compute(&mut self, walk: &DepthFirst<N>, dominators: &Dominators<N>) {
        self.try_compute(usize::MAX, walk, dominators);
    }

    fn try_compute(&mut self, most: usize, walk: &DepthFirst<N>, dominators: &Dominators<N>) -> bool {
        self.pairs.clear();
        self.last.reset(dominators.node_count(), None);
        for join in (0..dominators.node_count()).map(N::new) {
            let top = dominators.immediate(join);
            for predecessor in walk.predecessors(join) {
                let mut runner = Some(predecessor);
                while let Some(node) = runner
                    && runner != top
                    && self.last[node].replace(join) != Some(join)
                {
                    self.pairs.push((node, join));
                    runner = dominators.immediate(node);
                }
            }
            if self.pairs.len() > most {
                return false;
            }
        }
        self.frontiers.fill(dominators.node_count(), self.pairs.iter().map(|&(node, join)| (node.index(), join)));
        true
    }

    /// The frontier of a node, by ascending index.
    #[inline]
    pub fn get(&self, node: N) -> &[N] {
        self.frontiers.get(node.index())
    }
}

/// The iterated dominance frontier of a set of nodes: where a variable that they assign needs phis.
///
/// Follows Sreedhar and Gao ("A linear time algorithm for placing phi-nodes", 1995): each subtree is searched once,
/// deepest first, for edges that leave it.
///
/// ```
/// use sheerleg_flow::{Dominators, EdgeList, IteratedFrontier};
///
/// let graph = EdgeList::<u32>::new(&[(0, 1), (1, 2), (1, 3), (2, 3), (3, 1)]);
/// let dominators = Dominators::of(&graph, &[0]);
/// assert_eq!(IteratedFrontier::default().compute(&graph, &dominators, [2]), [1, 3]);
/// ```
#[derive(Clone, Debug)]
pub struct IteratedFrontier<N> {
    frontier: Vec<N>,
    /// All clear between calls.
    marks: IdMap<N, Marks>,
    searched: Vec<N>,
    /// Depth and index.
    queue: BinaryHeap<(u32, u32)>,
}

crate::default_fields!(IteratedFrontier<N> { frontier, marks, searched, queue });

#[derive(Clone, Copy, Debug, Default)]
struct Marks {
    searched: bool,
    in_frontier: bool,
}

impl<N: Id> IteratedFrontier<N> {
    /// The iterated frontier of `nodes`, by ascending index. Costs only the subtrees that it searches.
    pub fn compute(
        &mut self,
        graph: &impl Graph<Node = N>,
        dominators: &Dominators<N>,
        nodes: impl IntoIterator<Item = N>,
    ) -> &[N] {
        let Self { frontier, marks, searched, queue } = self;
        let by_depth = |node: N| (dominators.depth(node), node.index() as u32);
        marks.resize(dominators.node_count(), Marks::default());
        frontier.clear();
        queue.extend(nodes.into_iter().map(by_depth));
        while let Some((depth, top)) = queue.pop() {
            let mut rest = dominators.dominated(N::new(top as usize));
            while let Some(&node) = rest.first() {
                if mem::replace(&mut marks[node].searched, true) {
                    rest = &rest[dominators.dominated(node).len()..];
                    continue;
                }
                rest = &rest[1..];
                searched.push(node);
                for join in graph.successors(node) {
                    if dominators.depth(join) <= depth && !mem::replace(&mut marks[join].in_frontier, true) {
                        frontier.push(join);
                        queue.push(by_depth(join));
                    }
                }
            }
        }
        searched.drain(..).for_each(|node| marks[node] = Marks::default());
        frontier.sort_unstable_by_key(|node| node.index());
        frontier
    }
}
