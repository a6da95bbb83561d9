//! Dominators that follow edge insertions and deletions (Georgiadis, Italiano, Laura and Santaroni, "An experimental
//! study of dynamic dominators", 2012).
//!
//! Insertion is the paper's depth-based search. Deletion uses its lemma that only the siblings of the edge's target
//! can move, but does not solve their parent's whole subtree again. Each sibling's subtree is entered only at its
//! top, so its dominator tree can stand in for it, and only the paths that lead to an edge into a sibling are needed.
//!
//! Node `i` is vertex `i + 1`, under the virtual root 0.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::mem;

use super::editable::{EditableGraph, Lists, Subset};
use crate::id::NONE;
use crate::{DepthFirst, Dominators, EdgeList, Graph, Id, IdMap};

/// How many predecessors to try for a quick proof that a vertex stays where it is.
const QUICK_SOURCES: usize = 4;

/// Queries climb this many steps per vertex, about the cost of the index, before it is rebuilt.
const STEPS_PER_VERTEX: usize = 8;

/// A copy of a graph, with its dominator forest kept up to date as edges come and go.
///
/// The answers are those of [`Dominators`]. An update costs about as much as the part of the forest that it moves,
/// and never more than a few times a fresh computation. Methods panic on a node that the graph does not have.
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
    (vertex != 0 && vertex != NONE).then(|| N::new(vertex as usize - 1))
}

impl<N: Id> DynamicDominators<N> {
    /// Copies a graph and finds its dominators from these roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut this =
            Self { inner: Updater::default(), index: Dominators::default(), climbed: None, node: PhantomData };
        this.compute(graph, roots);
        this
    }

    /// Starts again with another graph.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, roots: &[N]) {
        let inner = &mut self.inner;
        inner.graph.clear();
        inner.tree.places.clear();
        inner.tree.children.clear();
        (0..=graph.node_count()).for_each(|_| inner.add_vertex());
        roots.iter().for_each(|&root| inner.graph.insert(0, vertex(root)));
        for from in (0..graph.node_count()).map(N::new) {
            graph.successors(from).for_each(|to| inner.graph.insert(vertex(from), vertex(to)));
        }
        inner.solve_all();
        self.climbed = Some(0);
    }

    /// Adds a node with no edges.
    pub fn add_node(&mut self) -> N {
        self.inner.add_vertex();
        N::new(self.inner.tree.places.len() - 2)
    }

    /// Adds an edge, even if there is one like it.
    pub fn insert_edge(&mut self, from: N, to: N) {
        self.inner.insert(vertex(from), vertex(to));
        self.climbed = Some(0);
    }

    /// Removes one edge between these nodes, and tells whether there was one.
    pub fn remove_edge(&mut self, from: N, to: N) -> bool {
        let Some(edge) = self.inner.graph.find(vertex(from), vertex(to)) else { return false };
        self.inner.remove(edge);
        self.climbed = Some(0);
        true
    }

    /// Whether a root reaches `node`.
    pub fn is_reachable(&self, node: N) -> bool {
        self.inner.tree.contains(vertex(node))
    }

    /// The nearest strict dominator.
    pub fn immediate(&self, of: N) -> Option<N> {
        node(self.inner.tree.places[vertex(of)].parent)
    }

    /// The number of strict dominators.
    pub fn depth(&self, node: N) -> u32 {
        if self.is_reachable(node) { self.inner.tree.depth(vertex(node)) - 1 } else { 0 }
    }

    /// Whether every path from a root to `node` passes `dominator`. The first queries after an update climb the
    /// tree. Once that has cost as much as an index, one is built and they take constant time.
    pub fn dominates(&mut self, dominator: N, node: N) -> bool {
        let (above, below, tree) = (vertex(dominator), vertex(node), &self.inner.tree);
        if self.climbed.is_none() {
            return self.index.dominates(above, below);
        }
        if !tree.contains(above) || !tree.contains(below) {
            return false;
        }
        let answer = tree.lift(below, tree.depth(above)) == above;
        self.charge(tree.depth(below).saturating_sub(tree.depth(above)));
        answer
    }

    /// The nearest node that dominates both, in logarithmic time once the index is built.
    pub fn common(&mut self, a: N, b: N) -> Option<N> {
        let (a, b, tree) = (vertex(a), vertex(b), &self.inner.tree);
        if self.climbed.is_none() {
            return node(self.index.common(a, b)?);
        }
        if !tree.contains(a) || !tree.contains(b) {
            return None;
        }
        let (common, steps) = tree.common(a, b);
        self.charge(steps);
        node(common)
    }

    fn charge(&mut self, steps: u32) {
        let Updater { tree, part, .. } = &mut self.inner;
        let limit = STEPS_PER_VERTEX * tree.places.len();
        self.climbed = self.climbed.map(|climbed| climbed + steps as usize).filter(|&climbed| climbed <= limit);
        if self.climbed.is_none() {
            part.walk.compute(&tree.children, &[0]);
            self.index.compute(&part.walk);
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Place {
    parent: u32,
    depth: u32,
}

const UNREACHABLE: Place = Place { parent: NONE, depth: NONE };

#[derive(Clone, Debug, Default)]
struct Tree {
    places: IdMap<u32, Place>,
    children: Lists,
}

impl Tree {
    #[inline]
    fn contains(&self, vertex: u32) -> bool {
        self.places[vertex].depth != NONE
    }

    #[inline]
    fn depth(&self, vertex: u32) -> u32 {
        self.places[vertex].depth
    }

    fn detach(&mut self, vertex: u32) {
        let Place { parent, .. } = mem::replace(&mut self.places[vertex], UNREACHABLE);
        if parent != NONE {
            self.children.remove(parent, vertex);
        }
    }

    /// Leaves the depths of the descendants to the caller.
    fn attach(&mut self, vertex: u32, parent: u32) {
        self.detach(vertex);
        self.places[vertex] = Place { parent, depth: self.depth(parent) + 1 };
        self.children.insert(parent, vertex);
    }

    /// The deepest ancestor that is no deeper than `depth`.
    fn lift(&self, vertex: u32, depth: u32) -> u32 {
        (depth..self.depth(vertex)).fold(vertex, |vertex, _| self.places[vertex].parent)
    }

    /// The nearest common ancestor, and the steps taken to find it.
    fn common(&self, a: u32, b: u32) -> (u32, u32) {
        let (mut left, mut right) = (self.lift(a, self.depth(b)), self.lift(b, self.depth(a)));
        while left != right {
            (left, right) = (self.places[left].parent, self.places[right].parent);
        }
        (left, self.depth(a).max(self.depth(b)) - self.depth(left))
    }
}

/// Solves a small graph over the numbers of a [`Subset`], from number 0.
#[derive(Clone, Debug, Default)]
struct Part {
    edges: Vec<(u32, u32)>,
    graph: EdgeList,
    walk: DepthFirst<u32>,
    dominators: Dominators<u32>,
}

impl Part {
    /// Each member but the first with its immediate dominator, dominators first.
    fn solve(&mut self, subset: &Subset) -> impl Iterator<Item = (u32, u32)> {
        self.graph.assign(subset.members.len(), &self.edges);
        self.edges.clear();
        self.walk.compute(&self.graph, &[0]);
        self.dominators.compute(&self.walk);
        let pair = |number| Some((subset.members[number], subset.members[self.dominators.immediate(number)?]));
        self.walk.preorder().filter_map(pair)
    }
}

#[derive(Clone, Debug, Default)]
struct Updater {
    graph: EditableGraph,
    tree: Tree,
    subset: Subset,
    part: Part,
    stack: Vec<u32>,
    /// Depth and vertex.
    deepest: BinaryHeap<(u32, u32)>,
    /// Edges from newly reachable vertices to those that already were.
    rejoining: Vec<u32>,
    held_back: Vec<(u32, u32)>,
    /// Steps in this update. One that changes many edges gives up at the size of the graph, and solves it afresh.
    work: usize,
}

impl Updater {
    fn add_vertex(&mut self) {
        self.graph.add_vertex();
        self.tree.places.push(UNREACHABLE);
        self.tree.children.add_list();
    }

    fn solve_all(&mut self) {
        self.tree.places.ids().for_each(|vertex| self.tree.detach(vertex));
        self.tree.places[0].depth = 0;
        self.discover(0);
    }

    fn insert(&mut self, from: u32, to: u32) {
        self.work = 0;
        self.graph.insert(from, to);
        if !self.tree.contains(from) {
            return;
        }
        if self.tree.contains(to) {
            return self.raise(from, to);
        }
        self.tree.attach(to, from);
        self.discover(to);
        self.held_back.extend(self.rejoining.drain(..).map(|edge| self.graph.remove(edge)));
        let limit = self.graph.size();
        while let Some((from, to)) = self.held_back.pop() {
            self.graph.insert(from, to);
            if self.work <= limit {
                self.raise(from, to);
            }
        }
        if self.work > limit {
            self.solve_all();
        }
    }

    /// Adds to the tree whatever only `top` reaches, and notes the edges that rejoin the rest.
    fn discover(&mut self, top: u32) {
        self.subset.restart(self.tree.places.len(), top);
        let mut number = 0;
        while let Some(&from) = self.subset.members.get(number) {
            for (edge, to) in self.graph.edges(from) {
                if !self.tree.contains(to) {
                    self.part.edges.push((number, self.subset.insert(to).0));
                } else if to != top {
                    self.rejoining.push(edge);
                }
            }
            number += 1;
        }
        if number > 1 {
            self.part.solve(&self.subset).for_each(|(vertex, parent)| self.tree.attach(vertex, parent));
        }
    }

    /// Accounts for a new edge between reachable vertices. A vertex moves up to their common dominator if `to`
    /// reaches it through nothing shallower than itself.
    fn raise(&mut self, from: u32, to: u32) {
        let Self { graph, tree, subset, stack, deepest, work, .. } = self;
        if tree.places[to].parent == from {
            return;
        }
        let (common, steps) = tree.common(from, to);
        *work += steps as usize;
        let floor = tree.depth(common) + 1;
        if tree.depth(to) <= floor {
            return;
        }
        subset.restart(tree.places.len(), to);
        deepest.push((tree.depth(to), to));
        while let Some((depth, moved)) = deepest.pop() {
            tree.attach(moved, common);
            stack.push(moved);
            while let Some(vertex) = stack.pop() {
                for (_, next) in graph.edges(vertex) {
                    *work += 1;
                    let next_depth = tree.depth(next);
                    if next_depth <= floor || !subset.insert(next).1 {
                        continue;
                    }
                    if next_depth > depth {
                        tree.places[next].depth -= depth - floor;
                        stack.push(next);
                    } else {
                        deepest.push((next_depth, next));
                    }
                }
            }
        }
    }

    fn remove(&mut self, edge: u32) {
        self.work = 0;
        let (from, to) = self.graph.remove(edge);
        if !self.tree.contains(from) {
            return;
        }
        let Place { parent, depth } = self.tree.places[to];
        if from == parent && !self.is_still_reachable(to) {
            self.prune(to);
        } else if self.tree.lift(from, depth) != to && !self.surely_stays(to) {
            self.lower_children(parent);
        }
    }

    /// Whether an edge enters `top` from outside its subtree.
    fn is_still_reachable(&mut self, top: u32) -> bool {
        let Self { graph, tree, subset, .. } = self;
        subset.restart(tree.places.len(), top);
        graph.sources(top).filter(|&source| tree.contains(source)).any(|mut above| {
            while subset.insert(above).1 {
                if tree.depth(above) <= tree.depth(top) {
                    return true;
                }
                above = tree.places[above].parent;
            }
            false
        })
    }

    /// Looks for an edge from the parent, or edges from under two siblings that have one.
    fn surely_stays(&mut self, vertex: u32) -> bool {
        let Self { graph, tree, work, .. } = self;
        let Place { parent, depth } = tree.places[vertex];
        let mut first = vertex;
        graph.find(parent, vertex).is_some()
            || graph.sources(vertex).filter(|&source| tree.contains(source)).take(QUICK_SOURCES).any(|source| {
                *work += tree.depth(source).saturating_sub(depth) as usize + 1;
                let sibling = tree.lift(source, depth);
                sibling != first && graph.find(parent, sibling).is_some() && mem::replace(&mut first, sibling) != vertex
            })
    }

    /// Removes an unreachable subtree, and with it the edges that leave it.
    fn prune(&mut self, top: u32) {
        self.stack.push(top);
        let mut done = 0;
        while let Some(&vertex) = self.stack.get(done) {
            self.stack.extend(self.tree.children.iter(vertex));
            self.tree.detach(vertex);
            done += 1;
        }
        self.subset.restart(self.tree.places.len(), top);
        for (_, to) in self.stack.drain(..).flat_map(|from| self.graph.edges(from)) {
            if self.tree.contains(to) && self.subset.insert(to).1 {
                self.deepest.push((self.tree.depth(to), to));
            }
        }
        // The parents of these lie on one path, so a depth names a family. Each relies on those below it.
        let mut solved = NONE;
        while let Some((depth, vertex)) = self.deepest.pop() {
            if self.work > self.graph.size() {
                self.deepest.clear();
                self.solve_all();
            } else if depth != solved && !self.surely_stays(vertex) {
                self.lower_children(self.tree.places[vertex].parent);
                solved = depth;
            }
        }
    }

    /// Finds the dominators of the children of `top` again, after edges into them were removed.
    fn lower_children(&mut self, top: u32) {
        let Self { graph, tree, subset, part, stack, work, .. } = self;
        subset.restart(tree.places.len(), top);
        tree.children.iter(top).for_each(|child| _ = subset.insert(child));
        for child in 1..subset.members.next_id() {
            for mut source in graph.sources(subset.members[child]).filter(|&source| tree.contains(source)) {
                let mut below = child;
                loop {
                    let (number, is_new) = subset.insert(source);
                    part.edges.push((number, below));
                    if !is_new {
                        break;
                    }
                    (below, source) = (number, tree.places[source].parent);
                }
            }
        }
        *work += part.edges.len();
        for (vertex, parent) in part.solve(subset) {
            if tree.places[vertex].parent != parent {
                tree.attach(vertex, parent);
                stack.push(vertex);
            }
            while let Some(above) = stack.pop() {
                for child in tree.children.iter(above) {
                    *work += 1;
                    tree.places[child].depth = tree.places[above].depth + 1;
                    stack.push(child);
                }
            }
        }
    }
}
