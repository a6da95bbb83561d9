//! Finds the edges that leave a run of nodes. Listing them for every region would take quadratic room in a deep nest,
//! so a segment tree keeps the least and greatest target of each run of edges.

use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

#[derive(Clone, Debug, Default)]
pub(super) struct ExitFinder {
    /// A complete binary tree, with the root at 1 and a leaf for each edge.
    bounds: Vec<(u32, u32)>,
}

impl ExitFinder {
    pub fn fill(&mut self, targets: impl ExactSizeIterator<Item = u32>) {
        let leaves = targets.len().next_power_of_two();
        self.bounds.clear();
        self.bounds.resize(2 * leaves, (u32::MAX, 0));
        self.bounds[leaves..].iter_mut().zip(targets).for_each(|(bounds, target)| *bounds = (target, target));
        for parent in (1..leaves).rev() {
            let (left, right) = (self.bounds[2 * parent], self.bounds[2 * parent + 1]);
            self.bounds[parent] = (left.0.min(right.0), left.1.max(right.1));
        }
    }

    /// Those of `edges` whose targets are not `inside`, each in logarithmic time.
    pub fn leaving(&self, edges: Range<usize>, inside: Range<u32>) -> impl Iterator<Item = usize> {
        let (leaves, mut next) = (self.bounds.len() / 2, edges.start);
        let leaves_at = move |run: usize| self.bounds[run].0 < inside.start || self.bounds[run].1 >= inside.end;
        iter::from_fn(move || {
            while next < edges.end {
                let height = (leaves + next).trailing_zeros().min((edges.end - next).ilog2());
                let mut run = (leaves + next) >> height;
                if leaves_at(run) {
                    while run < leaves {
                        run = 2 * run + usize::from(!leaves_at(2 * run));
                    }
                    next = run - leaves + 1;
                    return Some(run - leaves);
                }
                next += 1 << height;
            }
            None
        })
    }
}
