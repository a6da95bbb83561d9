//! Insertion, by the paper's depth-based search.
//!
//! Reviving a subtree is like inserting an edge from its new parent to each target of its exits. Each of those moves
//! only vertices in its own branch of the spine, so one search serves them all.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;

use super::editable::Subset;
use super::forest::Forest;
use super::{ROOT, SMALL_FAMILY, Updater};
use crate::Graph;

/// The vertices that an insertion moves up.
#[derive(Clone, Debug, Default)]
pub(super) struct Rising {
    /// Where the new edges lead.
    targets: Vec<u32>,
    seen: Subset,
    /// The deepest is last. Most rises arrive in that order, and need no heap.
    sorted: Vec<Rise>,
    others: BinaryHeap<Rise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rise {
    depth: u32,
    vertex: u32,
    new_parent: u32,
}

impl Updater {
    /// Accounts for an edge that the graph has gained.
    pub(super) fn inserted(&mut self, from: u32, to: u32) {
        let root = self.forest.root(from);
        if root == self.forest.root(to) {
            self.spine.trace(&self.forest, from);
            self.rising.targets.push(to);
            self.raise();
        } else if root == ROOT {
            self.revive(from, to);
        }
    }

    /// A subtree whose exits lead only to reachable vertices comes back as it is.
    fn revive(&mut self, from: u32, top: u32) {
        let Self { graph, forest, spine, exits, part, rising: Rising { targets, .. }, .. } = self;
        forest.uproot(top);
        spine.trace(forest, from);
        loop {
            let is_wanted = |_, last| forest.root(last) != top && !spine.contains(forest, last);
            let mut is_closed = true;
            exits.search(graph, forest, top, is_wanted, |target| match forest.root(target) {
                ROOT => targets.push(target),
                root => is_closed &= root == top,
            });
            if is_closed {
                break;
            }
            targets.clear();
            part.regrow(graph, forest, top);
        }
        self.raise();
        self.forest.hang(top, from, true);
    }

    /// Accounts for new edges from the end of the spine to the targets. A vertex moves up to the spine if a target
    /// reaches it through nothing shallower than itself.
    fn raise(&mut self) {
        let Self { graph, forest, spine, exits, rising: Rising { targets, seen, sorted, others }, .. } = self;
        seen.restart(forest);
        for vertex in targets.drain(..) {
            if let Some(branch) = spine.branch(forest, vertex)
                && branch != vertex
                && seen.insert(vertex).1
            {
                sorted.push(Rise { depth: forest.depth(vertex), vertex, new_parent: forest.parent(branch) });
            }
        }
        if let [rise @ Rise { vertex, new_parent, .. }] = sorted[..]
            && !forest.is_leaf(vertex)
            && rise.skips_no_join(forest)
        {
            sorted.clear();
            return forest.hang(vertex, new_parent, true);
        }

        // Moving the deepest first keeps any subtree from being searched twice.
        sorted.sort_unstable_by_key(|rise| rise.depth);
        loop {
            if others.peek().is_some_and(|other| sorted.last().is_none_or(|last| last.depth < other.depth)) {
                sorted.extend(others.pop());
            }
            let Some(Rise { depth, vertex, new_parent }) = sorted.pop() else { return };
            let (root, least) = (forest.root(new_parent), forest.depth(new_parent) + 2);
            let is_wanted =
                |first, last| forest.depth(first) <= depth && forest.depth(last) >= least && forest.root(last) == root;
            exits.search(graph, forest, vertex, is_wanted, |target| {
                let rise = Rise { depth: forest.depth(target), vertex: target, new_parent };
                if is_wanted(target, target) && seen.insert(target).1 {
                    if rise.depth == depth { sorted.push(rise) } else { others.push(rise) }
                }
            });
            forest.hang(vertex, new_parent, true);
        }
    }
}

impl Rise {
    /// Whether this surely takes no other vertex with it. One that it did would have several incoming edges, and a
    /// parent on the way up to the new parent.
    fn skips_no_join(self, forest: &Forest) -> bool {
        let mut skipped = forest.parent(self.vertex);
        while skipped != self.new_parent {
            let mut children = forest.successors(skipped).enumerate();
            if children.any(|(index, child)| index == SMALL_FAMILY || child != self.vertex && forest.is_join(child)) {
                return false;
            }
            let (head, path) = (forest.head(skipped), forest.path(skipped));
            if path.joins > 0 || !forest.is_bare(path) {
                skipped = forest.parent(skipped);
            } else if head == forest.head(self.new_parent) {
                break;
            } else {
                skipped = forest.parent(head);
            }
        }
        true
    }
}
