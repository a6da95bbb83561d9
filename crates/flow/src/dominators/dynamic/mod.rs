//! Dominators that follow edge insertions and deletions (Georgiadis, Italiano, Laura and Santaroni, "An experimental
//! study of dynamic dominators", 2012).
//!
//! The paper stores every depth and erases what becomes unreachable, so one edge of a long, thin graph costs as much
//! as starting again. Here depths belong to paths of the [`Forest`], and a subtree that is cut off lies dormant as a
//! tree of its own. Each tree is the dominator tree, from its root, of the subgraph that its vertices induce. An edit
//! inside a dormant tree is handled like any other, and an edge between trees counts only once its source is reachable.
//!
//! Node `i` is vertex `i + 1`, and the reachable ones are in the tree of [`ROOT`].

mod editable;
mod exits;
mod forest;
mod insert;
mod part;
mod region;
mod remove;
mod spine;

use core::marker::PhantomData;

use crate::id::NONE;
use crate::{DepthFirst, Dominators, EdgeList, Graph, Id};
use editable::EditableGraph;
use exits::Exits;
use forest::Forest;
use insert::Rising;
use part::Part;
use region::Region;
use spine::Spine;

/// The virtual root, with an edge to each of the caller's.
const ROOT: u32 = 0;

/// Up to this many children, it pays to look at each instead of searching a subtree for edges to them.
const SMALL_FAMILY: usize = 4;

/// Queries climb this many steps per vertex, about the cost of the index, before it is rebuilt.
const STEPS_PER_VERTEX: usize = 8;

/// A copy of a graph, with its dominator forest kept up to date as edges come and go.
///
/// The answers are those of [`Dominators`]. An update pays for the nodes whose immediate dominator it may change,
/// and far less for those that only change depth or reachability. At worst it costs a few fresh computations. Methods
/// panic on a node that the graph does not have.
///
/// ```
/// use sheerleg_flow::{DynamicDominators, EdgeList};
///
/// let mut dominators = DynamicDominators::of(&EdgeList::<u32>::new(&[(0, 1), (1, 2)]), &[0]);
/// dominators.insert_edge(0, 2);
/// assert_eq!(dominators.immediate(2), Some(0));
/// dominators.remove_edge(0, 2);
/// assert!(dominators.dominates(1, 2));
/// ```
#[derive(Clone, Debug)]
pub struct DynamicDominators<N> {
    inner: Updater,
    /// Answers queries when `climbed` is `None`.
    index: Dominators<u32>,
    walk: DepthFirst<u32>,
    /// The steps that queries have taken since the last update.
    climbed: Option<usize>,
    node: PhantomData<fn(N) -> N>,
}

impl<N: Id> Default for DynamicDominators<N> {
    fn default() -> Self {
        Self::of(&EdgeList::default(), &[])
    }
}

fn vertex(node: impl Id) -> u32 {
    node.index() as u32 + 1
}

fn node<N: Id>(vertex: u32) -> Option<N> {
    (vertex != ROOT && vertex != NONE).then(|| N::new(vertex as usize - 1))
}

impl<N: Id> DynamicDominators<N> {
    /// Copies a graph and finds its dominators from these roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut this = Self {
            inner: Updater::default(),
            index: Dominators::default(),
            walk: DepthFirst::default(),
            climbed: None,
            node: PhantomData,
        };
        this.compute(graph, roots);
        this
    }

    /// Starts again with another graph.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, roots: &[N]) {
        let inner = &mut self.inner;
        inner.graph.clear();
        inner.forest.clear();
        (0..=graph.node_count()).for_each(|_| _ = inner.add_vertex());
        roots.iter().for_each(|&root| inner.add_edge(ROOT, vertex(root)));
        for from in (0..graph.node_count()).map(N::new) {
            graph.successors(from).for_each(|to| inner.add_edge(vertex(from), vertex(to)));
        }
        inner.part.regrow(&inner.graph, &mut inner.forest, ROOT);
        self.climbed = Some(0);
    }

    /// Adds a node with no edges.
    pub fn add_node(&mut self) -> N {
        N::new(self.inner.add_vertex() as usize - 1)
    }

    /// Adds an edge, even if there is one like it.
    pub fn insert_edge(&mut self, from: N, to: N) {
        self.inner.add_edge(vertex(from), vertex(to));
        self.inner.inserted(vertex(from), vertex(to));
        self.climbed = Some(0);
    }

    /// Removes one edge between these nodes, and tells whether there was one.
    pub fn remove_edge(&mut self, from: N, to: N) -> bool {
        let (from, to, inner) = (vertex(from), vertex(to), &mut self.inner);
        if !inner.graph.remove(from, to) {
            return false;
        }
        inner.note_edge(from, to);
        inner.removed(from, to);
        self.climbed = Some(0);
        true
    }

    /// Whether a root reaches `node`.
    pub fn is_reachable(&self, node: N) -> bool {
        self.inner.forest.root(vertex(node)) == ROOT
    }

    /// The nearest strict dominator.
    pub fn immediate(&self, of: N) -> Option<N> {
        node(self.inner.forest.parent(vertex(of))).filter(|_| self.is_reachable(of))
    }

    /// The number of strict dominators.
    pub fn depth(&self, node: N) -> u32 {
        if self.is_reachable(node) { self.inner.forest.depth(vertex(node)) - 1 } else { 0 }
    }

    /// Whether every path from a root to `node` passes `dominator`. The first queries after an update climb the
    /// tree. Once that has cost as much as an index, one is built and they take constant time.
    pub fn dominates(&mut self, dominator: N, node: N) -> bool {
        match self.climbed {
            None => self.index.dominates(vertex(dominator), vertex(node)),
            Some(_) => self.common(dominator, node) == Some(dominator),
        }
    }

    /// The nearest node that dominates both, in logarithmic time once the index is built.
    pub fn common(&mut self, a: N, b: N) -> Option<N> {
        let Some(climbed) = self.climbed else { return node(self.index.common(vertex(a), vertex(b))?) };
        if !self.is_reachable(a) || !self.is_reachable(b) {
            return None;
        }
        let forest = &self.inner.forest;
        let (common, steps) = forest.common(vertex(a), vertex(b));
        self.climbed = Some(climbed + steps).filter(|&climbed| climbed <= STEPS_PER_VERTEX * forest.node_count());
        if self.climbed.is_none() {
            self.walk.compute(forest, &[ROOT]);
            self.index.compute(&self.walk);
        }
        node(common)
    }
}

/// The graph, its forest, and the buffers of an update.
#[derive(Clone, Debug, Default)]
struct Updater {
    graph: EditableGraph,
    forest: Forest,
    spine: Spine,
    exits: Exits,
    part: Part,
    region: Region,
    rising: Rising,
}

impl Updater {
    fn add_vertex(&mut self) -> u32 {
        self.graph.add_vertex();
        let vertex = self.forest.add_vertex();
        self.exits.fit(&self.forest);
        vertex
    }

    fn add_edge(&mut self, from: u32, to: u32) {
        self.graph.insert(from, to);
        self.note_edge(from, to);
    }

    fn note_edge(&mut self, from: u32, to: u32) {
        self.forest.note_edge(from, to, self.graph.sources(to).nth(1).is_some());
    }
}
