//! Finds the edges that leave a subtree, and passes over whole paths that have none of interest.

use alloc::vec::Vec;

use super::editable::EditableGraph;
use super::forest::Forest;
use crate::id::NONE;
use crate::{Graph, IdMap};

/// A shorter path is as quick to read as its summary.
const SHORTEST_SUMMARIZED: u32 = 4;

/// Where the edges of a path lead, but for its tail's.
#[derive(Clone, Copy, Debug)]
struct Summary {
    /// The forest's clock when this was made.
    time: u64,
    /// The deepest target on each other path, then `NONE`.
    deepest: [u32; 4],
}

#[derive(Clone, Debug, Default)]
pub(super) struct Exits {
    /// By head.
    summaries: IdMap<u32, Summary>,
    stack: Vec<u32>,
}

impl Exits {
    /// Visits the target of each edge from under `top`, but may leave out those inside the subtree and those that are
    /// not wanted. `is_wanted(first, last)` tells whether any vertex of that stretch of a path may be.
    #[inline]
    pub fn search(
        &mut self,
        graph: &EditableGraph,
        forest: &Forest,
        top: u32,
        is_wanted: impl Fn(u32, u32) -> bool,
        mut visit: impl FnMut(u32),
    ) {
        let mut vertex = top;
        loop {
            for target in graph.targets(vertex) {
                visit(target);
            }
            forest.branches(vertex).for_each(|branch| self.stack.push(branch));
            vertex = forest.next(vertex);
            if vertex != NONE {
                continue;
            }
            let Some(head) = self.stack.pop() else { return };
            let path = forest.path(head);
            let is_dull = forest.offset(path.tail) >= SHORTEST_SUMMARIZED
                && forest.is_bare(path)
                && self.summarize(graph, forest, head).is_some_and(|deepest| {
                    !deepest.into_iter().any(|last| last != NONE && is_wanted(forest.head(last), last))
                });
            vertex = if is_dull { path.tail } else { head };
        }
    }

    /// Fails on a path whose edges lead to too many others.
    fn summarize(&mut self, graph: &EditableGraph, forest: &Forest, head: u32) -> Option<[u32; 4]> {
        let Summary { time, deepest } = self.summaries[head];
        if deepest.into_iter().chain([head]).all(|vertex| vertex == NONE || forest.path(vertex).changed <= time) {
            return Some(deepest);
        }
        let mut deepest = [NONE; 4];
        let inner = forest.onward(head).take_while(|&vertex| forest.next(vertex) != NONE);
        for target in inner.flat_map(|vertex| graph.targets(vertex)).filter(|&target| forest.head(target) != head) {
            let last = deepest.iter_mut().find(|last| **last == NONE || forest.head(**last) == forest.head(target))?;
            if *last == NONE || forest.offset(*last) < forest.offset(target) {
                *last = target;
            }
        }
        self.summaries[head] = Summary { time: forest.clock, deepest };
        Some(deepest)
    }

    /// Makes room for every vertex of the forest.
    pub fn fit(&mut self, forest: &Forest) {
        self.summaries.resize(forest.node_count(), Summary { time: 0, deepest: [NONE; 4] });
    }
}
