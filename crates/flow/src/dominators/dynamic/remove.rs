//! Deletion: finding the vertices that may move.
//!
//! By the paper's lemma only siblings of the edge's target can. One that does is reached from the target through the
//! subtrees of others that do, so a search that stops at each sibling which surely stays finds them all.
//!
//! Cutting a subtree off is like deleting an edge from its parent to each target of its exits.

use super::{SMALL_FAMILY, Updater};
use crate::Graph;

/// How many edges to try for a proof that a vertex stays.
const QUICK_EDGES: usize = 4;

/// Once this many vertices may move, only an edge from the parent is looked for, which is cheaper.
const MOST_DOUBTS: usize = 16;

impl Updater {
    /// Accounts for an edge that the graph has lost.
    pub(super) fn removed(&mut self, from: u32, to: u32) {
        let Self { graph, forest, spine, exits, region, .. } = self;
        let root = forest.root(from);
        if root != forest.root(to) {
            return;
        }
        spine.trace(forest, from);
        region.restart(forest);
        let is_entry = |source| forest.root(source) == root && spine.branch(forest, source) != Some(to);
        if from != forest.parent(to) || graph.sources(to).any(is_entry) {
            region.suspect(to);
        } else {
            forest.uproot(to);
            let is_wanted = |_, last| forest.root(last) == root && !spine.contains(forest, last);
            exits.search(graph, forest, to, is_wanted, |target| {
                if is_wanted(target, target) {
                    region.suspect(target);
                }
            });
        }
        self.grow_region();
        self.region.settle_in_order(&self.graph, &mut self.forest, &mut self.spine);
        self.part.lower(&self.graph, &mut self.forest, &self.region.doubtful);
    }

    /// Examines each suspect. One that may move casts suspicion on the siblings that its subtree has edges to.
    fn grow_region(&mut self) {
        while let Some(vertex) = self.region.next_suspect() {
            let stays = self.surely_stays(vertex);
            let Self { graph, forest, exits, region, .. } = self;
            region.judge(vertex, stays);
            if stays {
                continue;
            }
            let parent = forest.parent(vertex);
            if !forest.is_leaf(vertex) && forest.successors(parent).nth(SMALL_FAMILY).is_none() {
                forest.successors(parent).for_each(|sibling| region.suspect(sibling));
                continue;
            }
            let is_wanted = |first, last| (forest.depth(first)..=forest.depth(last)).contains(&forest.depth(vertex));
            exits.search(graph, forest, vertex, is_wanted, |target| {
                if forest.parent(target) == parent {
                    region.suspect(target);
                }
            });
        }
    }

    /// A new dominator would lie under a sibling off the spine, since it did not dominate the lost edge. These rule
    /// that out: an edge from the parent, one from under the sibling on the spine, or edges from under two siblings
    /// that have one from the parent.
    #[inline]
    fn surely_stays(&mut self, vertex: u32) -> bool {
        let parent = self.forest.parent(vertex);
        if self.spine.contains(&self.forest, vertex) {
            return true;
        }
        let mut count = 0;
        for source in self.graph.sources(vertex).take(QUICK_EDGES) {
            if source == parent {
                return true;
            }
            count += 1;
        }
        // A full search for the edge comes last, since both ends may have many.
        self.region.doubtful.len() <= MOST_DOUBTS && self.first_sources_hold(vertex)
            || count == QUICK_EDGES && self.graph.find(parent, vertex).is_some()
    }

    fn first_sources_hold(&mut self, vertex: u32) -> bool {
        let Self { graph, forest, spine, .. } = self;
        let (parent, root, mut first) = (forest.parent(vertex), forest.root(vertex), None);
        graph.sources(vertex).take(QUICK_EDGES).filter(|&source| forest.root(source) == root).any(|source| {
            spine.branch(forest, source).filter(|&branch| forest.parent(branch) == parent).is_none_or(|sibling| {
                sibling != vertex
                    && graph.sources(sibling).take(QUICK_EDGES).any(|source| source == parent)
                    && *first.get_or_insert(sibling) != sibling
            })
        })
    }
}
