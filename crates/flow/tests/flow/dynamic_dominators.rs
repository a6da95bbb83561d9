//! The judges are the definition, on small graphs, and `Dominators`, which its own test holds to that.

use fastrand::Rng;
use sheerleg_flow::{Dominators, DynamicDominators, EdgeList, Graph};

use crate::graphs::{Plain, for_seeds};
use crate::workloads::{SHAPES, Shape};

#[derive(Clone, Copy)]
enum Edit {
    Insert(usize, usize),
    Remove(usize, usize),
}

/// Makes random edits and checks every node after each. Many are undone, at once or after others, so that subtrees
/// are cut off, changed while they are unreachable, and reached again at their top or further down.
fn edit_and_check(dynamic: &mut DynamicDominators<usize>, mut graph: Plain, roots: &[usize], rng: &mut Rng) {
    let (mut undo, undo_rate) = (Vec::new(), rng.f32() * 0.7);
    dynamic.compute(&graph, roots);
    for _ in 0..60 {
        if rng.u8(..30) == 0 {
            assert_eq!(dynamic.add_node(), graph.0.len());
            graph.0.push(Vec::new());
        }
        let from = rng.usize(graph.nodes());
        let edit = if !undo.is_empty() && rng.f32() < undo_rate {
            undo.swap_remove(rng.usize(..undo.len()))
        } else if rng.bool()
            && let Some(&to) = rng.choice(&graph.0[from])
        {
            undo.push(Edit::Insert(from, to));
            Edit::Remove(from, to)
        } else {
            let to = if rng.bool() { rng.usize(graph.nodes()) } else { (from + rng.usize(..4)) % graph.0.len() };
            undo.push(Edit::Remove(from, to));
            Edit::Insert(from, to)
        };
        match edit {
            Edit::Insert(from, to) => {
                graph.0[from].push(to);
                dynamic.insert_edge(from, to);
            }
            Edit::Remove(from, to) => {
                let index = graph.successors(from).position(|other| other == to);
                assert_eq!(dynamic.remove_edge(from, to), index.map(|index| graph.0[from].remove(index)).is_some());
            }
        }
        if graph.0.len() <= 10 {
            let parents = graph.dominator_paths(roots).into_iter().map(|path| path.into_iter().nth_back(1));
            assert!(parents.eq(graph.nodes().map(|node| dynamic.immediate(node))));
        }
        let fresh = Dominators::of(&graph, roots);
        // Now and then, ask enough that the index is rebuilt.
        let rounds = if rng.u8(..30) == 0 { 10 } else { 1 };
        for node in graph.nodes().cycle().take(rounds * graph.0.len()) {
            let other = rng.usize(graph.nodes());
            assert_eq!((dynamic.immediate(node), dynamic.depth(node)), (fresh.immediate(node), fresh.depth(node)));
            assert_eq!(dynamic.is_reachable(node), fresh.is_reachable(node));
            assert_eq!(dynamic.dominates(other, node), fresh.dominates(other, node));
            assert_eq!(dynamic.common(other, node), fresh.common(other, node));
        }
    }
}

#[test]
fn random_graphs_are_right_after_every_change() {
    let mut dynamic = DynamicDominators::default();
    for_seeds(400, |rng| {
        let graph = Plain::random(rng, 40);
        let roots = graph.random_roots(rng);
        edit_and_check(&mut dynamic, graph, &roots, rng);
    });
}

#[test]
fn shapes_are_right_after_every_change() {
    let mut dynamic = DynamicDominators::default();
    for recipe in SHAPES {
        for_seeds(20, |rng| {
            let Shape { graph, .. } = Shape::new(recipe, rng.u32(10..120));
            let successors = |node| graph.successors(node as u32).map(|to| to as usize).collect();
            edit_and_check(&mut dynamic, Plain((0..graph.node_count()).map(successors).collect()), &[0], rng);
        });
    }
}

/// Long runs of the tree whose edges lead to a few places are the ones that updates pass over.
#[test]
fn chains_with_bundles_of_edges_are_right_after_every_change() {
    let mut dynamic = DynamicDominators::default();
    for_seeds(150, |rng| {
        let count = rng.usize(30..100);
        let mut graph = Plain((0..count).map(|node| (node + 1..count).take(1).collect()).collect());
        for _ in 0..rng.usize(..6) {
            let (from, to, stride) = (rng.usize(..count), rng.usize(..count), *rng.choice(&[0, 1, count - 1]).unwrap());
            (0..rng.usize(1..8)).for_each(|step| graph.0[(from + step) % count].push((to + step * stride) % count));
        }
        edit_and_check(&mut dynamic, graph, &[0], rng);
    });
}

/// Two back edges of a subtree lead to one run of ancestors. While it is cut off, a shortcut passes the upper target.
#[test]
fn a_revived_subtree_meets_the_tree_as_it_now_is() {
    for top in 10..20 {
        let chain = (0..100).map(|node| (node, node + 1));
        let edges: Vec<(u32, u32)> = chain.chain([(top + 60, top + 2), (top + 61, top + 3)]).collect();
        let mut dynamic = DynamicDominators::of(&EdgeList::new(&edges), &[0]);
        assert!(dynamic.remove_edge(40, 41));
        dynamic.insert_edge(top, top + 3);
        assert_eq!(dynamic.immediate(top + 2), Some(top + 1));
        dynamic.insert_edge(40, 41);
        assert_eq!(dynamic.immediate(top + 2), Some(top));
    }
}
