//! Solves a part of the graph afresh, with the static algorithm.

use alloc::vec::Vec;
use core::mem;

use super::ROOT;
use super::editable::{EditableGraph, Subset};
use super::forest::Forest;
use crate::{DepthFirst, Dominators, EdgeList};

#[derive(Clone, Debug, Default)]
pub(super) struct Part {
    /// The entry is number 0.
    vertices: Subset,
    /// Between numbers.
    edges: Vec<(u32, u32)>,
    /// For vertices inside a path: the number of its first one here, their offset, and their own number.
    stops: Vec<(u32, u32, u32)>,
    graph: EdgeList,
    walk: DepthFirst<u32>,
    dominators: Dominators<u32>,
}

impl Part {
    /// Makes one tree of `top`, a root, and all the dormant vertices that it reaches. No path to what is left of
    /// their trees passes through them, so that needs no repair.
    pub fn regrow(&mut self, graph: &EditableGraph, forest: &mut Forest, top: u32) {
        self.restart(forest, top);
        let mut number = 0;
        while let Some(&from) = self.vertices.members.get(number) {
            for to in graph.targets(from).filter(|&to| forest.root(to) != ROOT) {
                self.edges.push((number, self.vertices.insert(to).0));
            }
            number += 1;
        }
        for &vertex in self.vertices.members.values() {
            if self.vertices.number(forest.parent(vertex)).is_none() {
                forest.uproot(vertex);
            }
        }
        self.vertices.members.values().iter().for_each(|&vertex| forest.isolate(vertex));
        // Paths that follow the child with half of each subtree leave few to climb.
        self.solve(forest, number, |part, child, parent| {
            2 * part.dominators.dominated(child).len() >= part.dominators.dominated(parent).len()
        });
    }

    /// Finds the parents of `doubtful`, which can only be under their present ones. Every other vertex has its final
    /// parent, and an edge from there can stand in for all its edges. So the part needs only the sources of the
    /// doubtful ones, and the heads of the paths above those.
    pub fn lower(&mut self, graph: &EditableGraph, forest: &mut Forest, doubtful: &[u32]) {
        let parents = doubtful.iter().map(|&vertex| forest.parent(vertex));
        let Some(top) = parents.min_by_key(|&parent| forest.depth(parent)) else { return };
        self.restart(forest, top);
        let (Self { vertices, edges, stops, .. }, root) = (&mut *self, forest.root(top));
        for &vertex in doubtful {
            vertices.insert(vertex);
            forest.split(vertex);
        }
        let first_settled = vertices.members.next_id();
        for (number, &vertex) in (1..).zip(doubtful) {
            for source in graph.sources(vertex).filter(|&source| forest.root(source) == root) {
                edges.push((vertices.insert(source).0, number));
            }
        }
        let mut number = first_settled;
        while let Some(&vertex) = vertices.members.get(number) {
            let head = forest.head(vertex);
            if head == vertex {
                edges.push((vertices.insert(forest.parent(head)).0, number));
            } else {
                let first = if head == forest.head(top) { 0 } else { vertices.insert(head).0 };
                stops.push((first, forest.offset(vertex), number));
            }
            number += 1;
        }
        stops.sort_unstable();
        for on_path in stops.chunk_by(|a, b| a.0 == b.0) {
            let mut above = on_path[0].0;
            edges.extend(on_path.iter().map(|&(.., number)| (mem::replace(&mut above, number), number)));
        }
        self.solve(forest, first_settled, |_, _, _| true);
    }

    fn restart(&mut self, forest: &Forest, entry: u32) {
        self.vertices.restart(forest);
        self.vertices.insert(entry);
        self.edges.clear();
        self.stops.clear();
    }

    /// Hangs the numbers below `end` from their immediate dominators.
    fn solve(&mut self, forest: &mut Forest, end: u32, may_extend: impl Fn(&Self, u32, u32) -> bool) {
        let members = &self.vertices.members;
        self.graph.assign(members.len(), &self.edges);
        self.walk.compute(&self.graph, &[0]);
        self.dominators.compute(&self.walk);
        for child in self.walk.preorder().filter(|&child| child < end) {
            if let Some(parent) = self.dominators.immediate(child) {
                forest.hang(members[child], members[parent], may_extend(self, child, parent));
            }
        }
    }
}
