//! Dominators by Semi-NCA (Georgiadis, "Linear-time algorithms for dominators and related problems", 2005).
//!
//! A backward sweep finds semidominators. A forward sweep hangs each vertex under the nearest common ancestor of its
//! semidominator and its parent in the walk. That climb uses jump pointers, which removes the original's quadratic
//! case: a long chain that ends in many targets which the top also reaches.

mod dynamic;
mod frontiers;
mod post;

use alloc::vec::Vec;
use core::iter;
use core::sync::atomic::AtomicBool;

use crate::id::NONE;
use crate::{Ancestry, Cancelled, DepthFirst, Graph, Id, IdMap, cancel};
pub use dynamic::DynamicDominators;
pub use frontiers::{Frontiers, IteratedFrontier};
pub use post::PostDominators;

/// The dominator forest of a graph.
///
/// The roots hang under one virtual root, and a node that only the virtual root dominates is a root of the forest. An
/// unreachable node has no dominator and dominates nothing, not even itself.
///
/// ```
/// use sheerleg_flow::{Dominators, EdgeList};
///
/// let diamond = EdgeList::<u32>::new(&[(0, 1), (0, 2), (1, 3), (2, 3)]);
/// let dominators = Dominators::of(&diamond, &[0]);
/// assert_eq!(dominators.immediate(3), Some(0));
/// assert!(!dominators.dominates(1, 3));
/// assert_eq!(dominators.common(1, 2), Some(0));
/// ```
#[derive(Clone, Debug)]
pub struct Dominators<N> {
    /// Each node's vertex in the walk, or `NONE`.
    numbers: Vec<u32>,
    tree: Ancestry<u32>,
    subtrees: IdMap<u32, Subtree>,
    forest: IdMap<u32, Semi>,
    /// The nodes, at their subtrees' `start` less one.
    preorder: Vec<N>,
}

crate::default_fields!(Dominators<N> { numbers, tree, subtrees, forest, preorder });

/// What a vertex dominates: an interval in the preorder of the dominator tree.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    node: u32,
    start: u32,
    size: u32,
}

impl Subtree {
    #[inline]
    fn contains(&self, position: u32) -> bool {
        position.wrapping_sub(self.start) < self.size
    }
}

/// A vertex in the path-compressed forest of the backward sweep.
#[derive(Clone, Copy, Debug)]
struct Semi {
    semidominator: u32,
    ancestor: u32,
    /// The least semidominator from here up to `ancestor`, exclusive.
    least: u32,
}

impl<N: Id> Dominators<N> {
    /// The dominators of a graph from these roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut dominators = Self::default();
        dominators.compute(&DepthFirst::of(graph, roots));
        dominators
    }

    /// Replaces the contents with the dominators of a walked graph.
    pub fn compute(&mut self, walk: &DepthFirst<N>) {
        let Ok(()) = self.run(walk, cancel::never);
    }

    /// Like [`compute`](Self::compute), but stops soon after `flag` is set, and then nothing is reachable.
    pub fn compute_cancellable(&mut self, walk: &DepthFirst<N>, flag: &AtomicBool) -> Result<(), Cancelled> {
        self.run(walk, cancel::polling(flag)).inspect_err(|_| {
            self.numbers.fill(NONE);
            self.preorder.clear();
        })
    }

    #[inline]
    fn run<E>(&mut self, walk: &DepthFirst<N>, mut poll: impl FnMut() -> Result<(), E>) -> Result<(), E> {
        let count = walk.vertices.next_id();
        self.numbers.clone_from(&walk.numbers);
        self.forest.resize(count as usize, Semi { semidominator: 0, ancestor: 0, least: 0 });
        (0..).zip(self.forest.values_mut()).for_each(|(vertex, semi)| (semi.ancestor, semi.least) = (0, vertex));
        for vertex in (1..count).rev() {
            poll()?;
            let parent = walk.vertices[vertex].parent;
            let mut least = parent;
            for source in walk.other_sources(vertex) {
                least = least.min(self.least_above(source, vertex));
            }
            self.forest[vertex] = Semi { semidominator: least, ancestor: parent, least };
        }

        self.tree.clear();
        self.tree.push(None);
        self.subtrees.clear();
        self.subtrees.reserve(count as usize);
        self.subtrees.push(Subtree { node: NONE, start: 0, size: 1 });
        for (vertex, found) in walk.vertices.iter().skip(1) {
            poll()?;
            let semidominator = self.forest[vertex].semidominator;
            self.tree.push(self.tree.nearest(found.parent, |above| above <= semidominator));
            self.subtrees.push(Subtree { node: found.node, start: 0, size: 1 });
        }
        self.number_subtrees();
        Ok(())
    }

    /// The least semidominator on the tree path from `source` up through the vertices after `vertex`, or `source`
    /// if the sweep has not reached it. Splitting the path takes one loop where compressing it takes two.
    #[inline]
    fn least_above(&mut self, mut source: u32, vertex: u32) -> u32 {
        let mut here = self.forest[source];
        let mut least = here.least;
        while here.ancestor > vertex {
            let above = self.forest[here.ancestor];
            self.forest[source] = Semi { ancestor: above.ancestor, least: here.least.min(above.least), ..here };
            (source, here, least) = (here.ancestor, above, least.min(above.least));
        }
        least
    }

    fn number_subtrees(&mut self) {
        // Going backward, `start` is the distance to the end of the parent's interval.
        for vertex in self.subtrees.ids().rev() {
            let Some(parent) = self.tree.parent(vertex) else { break };
            self.subtrees[parent].size += self.subtrees[vertex].size;
            self.subtrees[vertex].start = self.subtrees[parent].size - 1;
        }
        self.preorder.resize(self.subtrees.len() - 1, N::new(0));
        for vertex in self.subtrees.ids() {
            let Some(parent) = self.tree.parent(vertex) else { continue };
            let end = self.subtrees[parent].start + self.subtrees[parent].size;
            let subtree = &mut self.subtrees[vertex];
            subtree.start = end - subtree.start;
            self.preorder[subtree.start as usize - 1] = N::new(subtree.node as usize);
        }
    }

    /// The graph's [`node_count`](Graph::node_count).
    #[inline]
    pub fn node_count(&self) -> usize {
        self.numbers.len()
    }

    /// Whether a root reaches `node`.
    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.vertex(node).is_some()
    }

    /// The nearest strict dominator. Roots of the forest and unreachable nodes have none.
    #[inline]
    pub fn immediate(&self, node: N) -> Option<N> {
        self.node(self.tree.parent(self.vertex(node)?)?)
    }

    /// The number of strict dominators: 0 for a root of the forest or an unreachable node.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.vertex(node).map_or(0, |vertex| self.tree.depth(vertex) - 1)
    }

    /// Whether every path from a root to `node` passes `dominator`, which may be `node` itself. Constant time.
    #[inline]
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        matches!((self.subtree(dominator), self.subtree(node)), (Some(above), Some(below)) if above.contains(below.start))
    }

    /// The nearest node that dominates both. Logarithmic time.
    #[inline]
    pub fn common(&self, a: N, b: N) -> Option<N> {
        let (a, b) = (self.vertex(a)?, self.vertex(b)?);
        let position = self.subtrees[a.max(b)].start;
        self.node(self.tree.nearest(a.min(b), |above| self.subtrees[above].contains(position))?)
    }

    /// The reachable nodes, each followed by the others that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[N] {
        &self.preorder
    }

    /// Where a reachable node stands in [`preorder`](Self::preorder).
    #[inline]
    pub fn preorder_index(&self, node: N) -> Option<usize> {
        Some(self.subtree(node)?.start as usize - 1)
    }

    /// The nodes that `node` dominates, itself first. Their count takes constant time.
    #[inline]
    pub fn dominated(&self, node: N) -> &[N] {
        self.subtree(node).map_or(&[], |subtree| &self.preorder[subtree.start as usize - 1..][..subtree.size as usize])
    }

    /// The nodes that `node` immediately dominates, in the order that the walk found them.
    pub fn children(&self, node: N) -> impl Iterator<Item = N> {
        self.tops(self.dominated(node).get(1..).unwrap_or_default())
    }

    /// The roots of the forest, in the order that the walk found them.
    pub fn roots(&self) -> impl Iterator<Item = N> {
        self.tops(&self.preorder)
    }

    /// The first node of each subtree in a run of them.
    fn tops(&self, mut subtrees: &[N]) -> impl Iterator<Item = N> {
        iter::from_fn(move || {
            let top = *subtrees.first()?;
            subtrees = &subtrees[self.dominated(top).len()..];
            Some(top)
        })
    }

    #[inline]
    fn vertex(&self, node: N) -> Option<u32> {
        self.numbers.get(node.index()).copied().filter(|&vertex| vertex != NONE)
    }

    #[inline]
    fn subtree(&self, node: N) -> Option<&Subtree> {
        self.subtrees.get(*self.numbers.get(node.index())?)
    }

    #[inline]
    fn node(&self, vertex: u32) -> Option<N> {
        (vertex != 0).then(|| N::new(self.subtrees[vertex].node as usize))
    }
}
