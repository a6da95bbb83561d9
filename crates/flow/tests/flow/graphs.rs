//! Random graphs, and definitions written with no thought for speed.

use std::collections::BTreeSet;

use fastrand::Rng;
use sheerleg_flow::Graph;

pub type Set = BTreeSet<usize>;

#[derive(Clone, Debug)]
pub struct Plain(pub Vec<Vec<usize>>);

impl Graph for Plain {
    type Node = usize;

    fn node_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0[node].iter().copied()
    }
}

impl Plain {
    /// Ranges from nearly structured to tangled, with self-loops, parallel edges and unreachable nodes.
    pub fn random(rng: &mut Rng, most_nodes: usize) -> Self {
        let count = rng.usize(1..=most_nodes);
        let (wild, most_edges) = (rng.f32().powi(2), rng.usize(1..=4));
        let target = |rng: &mut Rng, from: usize| match rng.f32() < wild {
            true => rng.usize(..count),
            false if rng.u8(..6) == 0 => from.saturating_sub(rng.usize(..4)),
            false => (from + rng.usize(1..4)).min(count - 1),
        };
        let successors = |from| {
            let degree = if rng.u8(..10) == 0 { 0 } else { rng.usize(1..=most_edges) };
            (0..degree).map(|_| target(rng, from)).collect()
        };
        Self((0..count).map(successors).collect())
    }

    /// Node 0, and sometimes others.
    pub fn random_roots(&self, rng: &mut Rng) -> Vec<usize> {
        let others = rng.usize(..6).saturating_sub(3);
        [0].into_iter().chain((0..others).map(|_| rng.usize(self.nodes()))).collect()
    }

    pub fn nodes(&self) -> std::ops::Range<usize> {
        0..self.0.len()
    }

    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.nodes().flat_map(|from| self.successors(from).map(move |to| (from, to)))
    }

    pub fn reversed(&self) -> Self {
        Self(self.nodes().map(|to| self.nodes().filter(|&from| self.0[from].contains(&to)).collect()).collect())
    }

    /// What `starts` reach, themselves included, through allowed nodes only.
    pub fn reach(&self, starts: &[usize], allowed: impl Fn(usize) -> bool) -> Set {
        let (mut seen, mut stack) = (Set::new(), starts.to_vec());
        while let Some(node) = stack.pop() {
            if allowed(node) && seen.insert(node) {
                stack.extend(&self.0[node]);
            }
        }
        seen
    }

    /// Each node's dominators from the root down to itself, found by deleting nodes.
    pub fn dominator_paths(&self, roots: &[usize]) -> Vec<Vec<usize>> {
        let reachable = self.reach(roots, |_| true);
        let without: Vec<Set> = self.nodes().map(|gone| self.reach(roots, |node| node != gone)).collect();
        let mut by_size: Vec<usize> = self.nodes().collect();
        by_size.sort_by_key(|&node| without[node].len());
        let is_lost = |above: usize, node| reachable.contains(&node) && !without[above].contains(&node);
        self.nodes().map(|node| by_size.iter().copied().filter(|&above| is_lost(above, node)).collect()).collect()
    }

    /// The body of each node's natural loop; empty if it heads none.
    pub fn natural_loops(&self, roots: &[usize]) -> Vec<Set> {
        let (paths, reversed) = (self.dominator_paths(roots), self.reversed());
        let body = |header| {
            let latches: Vec<usize> =
                reversed.successors(header).filter(|&from| paths[from].contains(&header)).collect();
            let mut body = reversed.reach(&latches, |node| node != header && !paths[node].is_empty());
            body.extend(latches.first().map(|_| header));
            body
        };
        self.nodes().map(body).collect()
    }
}

/// The last node that two paths from a root share.
pub fn last_shared(a: &[usize], b: &[usize]) -> Option<usize> {
    a.iter().zip(b).take_while(|(a, b)| a == b).last().map(|(&node, _)| node)
}

/// Runs a check for each seed, and names the one that fails.
pub fn for_seeds(count: u64, mut check: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "seed {seed}");
    }
}
