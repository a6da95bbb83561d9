//! The vertices that a deletion may move, and a single pass that places most of them.
//!
//! Every vertex outside the region is *settled*: it has its final parent. A vertex with sources under two settled
//! siblings stays, as neither dominates the other. One whose sources are all under one moves to their common ancestor.
//! What waits on a later vertex, as in a cycle with several entries, is left to [`Part`](super::part::Part).

use alloc::vec::Vec;

use super::editable::{EditableGraph, Subset};
use super::forest::Forest;
use super::spine::Spine;
use crate::IdMap;
use crate::id::NONE;

#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    /// The suspects that are not settled.
    pub doubtful: Vec<u32>,
    suspects: Subset,
    /// For each suspect judged so far: itself if it stays, the sibling that it has moved under, or `NONE`.
    hosts: IdMap<u32, u32>,
    sources: Vec<u32>,
    /// Above the last place that a vertex moved to. The next is likely to land on it too.
    landing: Spine,
}

/// What the sources of a vertex say.
enum Verdict {
    Stays,
    /// They are all under this sibling.
    Under(u32),
    Unknown,
}

impl Region {
    pub fn restart(&mut self, forest: &Forest) {
        self.doubtful.clear();
        self.suspects.restart(forest);
        self.hosts.clear();
    }

    #[inline]
    pub fn suspect(&mut self, vertex: u32) {
        self.suspects.insert(vertex);
    }

    /// The first suspect that has not been judged.
    #[inline]
    pub fn next_suspect(&self) -> Option<u32> {
        self.suspects.members.get(self.hosts.next_id()).copied()
    }

    #[inline]
    pub fn judge(&mut self, next_suspect: u32, surely_stays: bool) {
        self.hosts.push(if surely_stays { next_suspect } else { NONE });
        if !surely_stays {
            self.doubtful.push(next_suspect);
        }
    }

    /// Settles what it can, in the order of suspicion. `spine` ends at the source of the lost edge.
    pub fn settle_in_order(&mut self, graph: &EditableGraph, forest: &mut Forest, spine: &mut Spine) {
        // Tracing is not constant time, so it has a budget.
        let (mut is_traced, mut steps_left) = (false, self.doubtful.len());
        self.doubtful.clear();
        for number in self.hosts.ids() {
            if self.hosts[number] != NONE {
                continue;
            }
            let vertex = self.suspects.members[number];
            let host = match self.weigh_sources(graph, forest, spine, vertex) {
                Verdict::Stays => vertex,
                Verdict::Unknown => NONE,
                Verdict::Under(host) => {
                    let Self { sources, landing, .. } = self;
                    let mut parent = match sources[..] {
                        [only] => Some(only),
                        _ if is_traced => landing.common(forest, sources),
                        _ => None,
                    };
                    if parent.is_none() && steps_left > 0 {
                        (is_traced, steps_left) = (true, steps_left.saturating_sub(landing.trace(forest, sources[0])));
                        parent = landing.common(forest, sources);
                    }
                    parent.inspect(|&parent| forest.hang(vertex, parent, true)).map_or(NONE, |_| host)
                }
            };
            self.hosts[number] = host;
            if host == NONE {
                self.doubtful.push(vertex);
            }
        }
    }

    /// Lists in `sources` those that are outside the vertex's own subtree.
    #[inline]
    fn weigh_sources(&mut self, graph: &EditableGraph, forest: &Forest, spine: &mut Spine, vertex: u32) -> Verdict {
        let (parent, root, mut host, mut is_known) = (forest.parent(vertex), forest.root(vertex), NONE, true);
        self.sources.clear();
        for source in graph.sources(vertex) {
            let branch = match source {
                _ if forest.parent(source) == parent => source,
                _ if forest.root(source) != root => continue,
                _ => match spine.branch(forest, source) {
                    Some(branch) => branch,
                    None => return Verdict::Stays,
                },
            };
            // The spine may remember a branch that has since moved.
            match self.suspects.number(branch).map_or(branch, |number| self.hosts[number]) {
                NONE => is_known &= branch == vertex,
                sibling if sibling == host || host == NONE && forest.parent(sibling) == parent => {
                    host = sibling;
                    self.sources.push(source);
                }
                _ => return Verdict::Stays,
            }
        }
        if is_known { Verdict::Under(host) } else { Verdict::Unknown }
    }
}
