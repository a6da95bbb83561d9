use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use sheerleg_flow::{Ancestry, Cancelled, DepthFirst, Dominators, Frontiers, Graph, IteratedFrontier, PostDominators};

use crate::graphs::{Plain, Set, for_seeds, last_shared};

fn assert_matches(dominators: &Dominators<usize>, paths: &[Vec<usize>]) {
    let parent = |node: usize| paths[node].iter().rev().nth(1).copied();
    let nodes = || 0..paths.len();
    for node in nodes() {
        assert_eq!(dominators.immediate(node), parent(node));
        assert_eq!(dominators.depth(node) as usize, paths[node].len().saturating_sub(1));
        assert_eq!(dominators.is_reachable(node), !paths[node].is_empty());
        let children: Set = nodes().filter(|&child| parent(child) == Some(node)).collect();
        assert_eq!(dominators.children(node).collect::<Set>(), children);
        let mut dominated = dominators.dominated(node).to_vec();
        assert_eq!(
            dominators.preorder_index(node).map(|index| dominators.preorder()[index]),
            dominated.first().copied()
        );
        dominated.sort();
        assert!(dominated.into_iter().eq(nodes().filter(|&below| paths[below].contains(&node))));
        for other in nodes() {
            assert_eq!(dominators.dominates(other, node), paths[node].contains(&other));
            assert_eq!(dominators.common(other, node), last_shared(&paths[node], &paths[other]));
        }
    }
    assert_eq!(dominators.roots().collect::<Set>(), nodes().filter(|&node| paths[node].len() == 1).collect());
}

#[test]
fn dominators_match_deleting_nodes() {
    let (mut walk, mut dominators) = (DepthFirst::default(), Dominators::default());
    for_seeds(600, |rng| {
        let graph = Plain::random(rng, 30);
        let roots = graph.random_roots(rng);
        walk.compute(&graph, &roots);
        dominators.compute(&walk);
        assert_matches(&dominators, &graph.dominator_paths(&roots));
    });
}

#[test]
fn post_dominators_match_deleting_nodes() {
    let mut post = PostDominators::default();
    for_seeds(300, |rng| {
        let graph = Plain::random(rng, 20);
        let reach: Vec<Set> = graph.nodes().map(|node| graph.reach(&[node], |_| true)).collect();
        let is_exit = |&node: &usize| reach[node].iter().all(|&other| other <= node && reach[other].contains(&node));
        let exits: Vec<usize> = graph.nodes().filter(is_exit).collect();
        post.compute(&graph);
        assert_eq!(Set::from_iter(post.exits().to_vec()), Set::from_iter(exits.clone()));
        assert_matches(post.tree(), &graph.reversed().dominator_paths(&exits));
    });
}

#[test]
fn frontiers_match_their_definition() {
    let (mut frontiers, mut iterated) = (Frontiers::default(), IteratedFrontier::default());
    for_seeds(400, |rng| {
        let graph = Plain::random(rng, 25);
        let roots = graph.random_roots(rng);
        let (paths, dominators) = (graph.dominator_paths(&roots), Dominators::of(&graph, &roots));
        frontiers.compute(&DepthFirst::of(&graph, &roots), &dominators);
        for node in graph.nodes() {
            let leaves = |&(from, to): &(usize, usize)| {
                paths[from].contains(&node) && (to == node || !paths[to].contains(&node))
            };
            let expected: Set = graph.edges().filter(leaves).map(|(_, to)| to).collect();
            assert_eq!(frontiers.get(node), Vec::from_iter(expected));
        }
        let steps = Plain(graph.nodes().map(|node| frontiers.get(node).to_vec()).collect());
        let assigned: Vec<usize> = (0..rng.usize(..4)).map(|_| rng.usize(graph.nodes())).collect();
        let first: Vec<usize> = assigned.iter().flat_map(|&node| steps.successors(node)).collect();
        assert_eq!(iterated.compute(&graph, &dominators, assigned), Vec::from_iter(steps.reach(&first, |_| true)));
    });
}

#[test]
fn ancestry_matches_paths() {
    let mut forest = Ancestry::<usize>::default();
    for_seeds(40, |rng| {
        forest.clear();
        let mut paths: Vec<Vec<usize>> = Vec::new();
        for node in 0..200usize {
            let parent = node.checked_sub(1 + rng.usize(..12).saturating_sub(9)).filter(|_| rng.u8(..100) != 0);
            assert_eq!(forest.push(parent), node);
            paths.push([parent.map_or(&[][..], |parent| &paths[parent]), &[node]].concat());
            let (path, other) = (&paths[node], rng.usize(..=node));
            assert_eq!((forest.parent(node), forest.depth(node) as usize), (parent, path.len() - 1));
            assert_eq!(forest.is_ancestor(other, node), path.contains(&other));
            assert_eq!(forest.common(other, node), last_shared(path, &paths[other]));
            assert_eq!(
                forest.nearest(node, |above| above <= other),
                path.iter().copied().rfind(|&above| above <= other)
            );
            assert_eq!(forest.farthest(node, |above| above > other), path.iter().copied().find(|&above| above > other));
        }
    });
}

/// A chain that sets a flag when the walk is well under way.
#[derive(Default)]
struct Tripwire {
    flag: AtomicBool,
    visited: AtomicUsize,
}

impl Graph for Tripwire {
    type Node = usize;

    fn node_count(&self) -> usize {
        50_000
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.visited.fetch_add(1, Relaxed);
        self.flag.fetch_or(node == 5_000, Relaxed);
        (node + 1..self.node_count()).take(1)
    }
}

#[test]
fn cancelled_runs_stop_early_and_leave_nothing_reachable() {
    let (graph, mut walk, mut dominators) = (Tripwire::default(), DepthFirst::default(), Dominators::default());
    assert_eq!(walk.compute_cancellable(&graph, &[0], &graph.flag), Err(Cancelled));
    assert!((5_000..7_000).contains(&graph.visited.load(Relaxed)) && !walk.is_reachable(0));

    let unset = AtomicBool::new(false);
    assert_eq!(walk.compute_cancellable(&graph, &[0], &unset), Ok(()));
    assert_eq!(dominators.compute_cancellable(&walk, &graph.flag), Err(Cancelled));
    assert!(!dominators.dominates(0, 1) && dominators.immediate(1).is_none());
    assert_eq!(dominators.compute_cancellable(&walk, &unset), Ok(()));
    assert_eq!(dominators.depth(49_999), 49_999);
}
