//! Where vertices stand beside the ancestors of one. Every edit asks that about the source of its edge.

use super::forest::Forest;
use crate::id::NONE;
use crate::{Graph, IdMap};

/// A vertex and its ancestors. It holds until one of them moves, and climbs no path more than twice.
#[derive(Clone, Debug, Default)]
pub(super) struct Spine {
    /// By head. With `stamp`, the path's last vertex on the spine. With one more, the path's [`branch`](Self::branch).
    notes: IdMap<u32, (u32, u32)>,
    stamp: u32,
}

impl Spine {
    /// Makes `vertex` the end of the spine. Returns the number of paths above it.
    pub fn trace(&mut self, forest: &Forest, mut vertex: u32) -> usize {
        self.stamp = self.stamp.checked_add(2).unwrap_or_else(|| {
            self.notes.clear();
            2
        });
        self.notes.resize(forest.node_count(), (0, NONE));
        let mut steps = 0;
        while vertex != NONE {
            self.notes[forest.head(vertex)] = (self.stamp, vertex);
            (vertex, steps) = (forest.parent(forest.head(vertex)), steps + 1);
        }
        steps
    }

    #[inline]
    pub fn contains(&self, forest: &Forest, vertex: u32) -> bool {
        let (stamp, last) = self.notes[forest.head(vertex)];
        stamp == self.stamp && forest.offset(vertex) <= forest.offset(last)
    }

    /// The highest ancestor that is off the spine, for a vertex of the same tree.
    #[inline(always)]
    pub fn branch(&mut self, forest: &Forest, vertex: u32) -> Option<u32> {
        let (mut above, mut below) = (vertex, None);
        let branch = loop {
            let head = forest.head(above);
            match self.notes[head] {
                (stamp, _) if stamp < self.stamp => (below, above) = (Some(head), forest.parent(head)),
                (stamp, branch) if stamp > self.stamp => break branch,
                (_, last) if forest.offset(above) <= forest.offset(last) => break below?,
                (_, last) => break forest.next(last),
            }
        };
        let mut climbed = vertex;
        while climbed != above {
            self.notes[forest.head(climbed)] = (self.stamp + 1, branch);
            climbed = forest.parent(forest.head(climbed));
        }
        Some(branch)
    }

    /// The nearest common ancestor of some vertices of the same tree, if it is on the spine.
    #[inline]
    pub fn common(&mut self, forest: &Forest, vertices: &[u32]) -> Option<u32> {
        let (mut highest, mut only, mut is_on_spine) = ((NONE, NONE), None, false);
        for &vertex in vertices {
            let branch = self.branch(forest, vertex);
            is_on_spine |= branch.is_none_or(|branch| *only.get_or_insert(branch) != branch);
            let fork = branch.map_or(vertex, |branch| forest.parent(branch));
            highest = highest.min((forest.depth(fork), fork));
        }
        is_on_spine.then_some(highest.1)
    }
}
