use sheerleg_flow::{DepthFirst, Dominators, Loops};

use crate::graphs::{Plain, Set, for_seeds};

fn visit(graph: &Plain, node: usize, preorder: &mut Vec<usize>, postorder: &mut Vec<usize>) {
    if !preorder.contains(&node) {
        preorder.push(node);
        graph.0[node].iter().for_each(|&next| visit(graph, next, preorder, postorder));
        postorder.push(node);
    }
}

/// Appends `nodes`, which are in reverse postorder, with each cycle gathered at its first node. Notes the cycles.
fn regroup(graph: &Plain, nodes: &[usize], order: &mut Vec<usize>, bodies: &mut [Set]) {
    for &node in nodes {
        if order.contains(&node) {
            continue;
        }
        order.push(node);
        let within = |other| nodes.contains(&other);
        let (onward, back) = (graph.reach(&graph.0[node], within), graph.reversed().reach(&[node], within));
        bodies[node] = &onward & &back;
        let inner: Vec<usize> =
            nodes.iter().copied().filter(|&other| other != node && bodies[node].contains(&other)).collect();
        regroup(graph, &inner, order, bodies);
    }
}

fn assert_forest(loops: &Loops<usize>, bodies: &[Set]) {
    assert_eq!(loops.len(), bodies.iter().filter(|body| !body.is_empty()).count());
    assert!(loops.iter().is_sorted_by_key(|(_, info)| info.start));
    let around = |node: usize| {
        let mut headers: Vec<usize> = (0..bodies.len()).filter(|&header| bodies[header].contains(&node)).collect();
        headers.sort_by_key(|&header| bodies[header].len());
        headers
    };
    for node in 0..bodies.len() {
        assert_eq!(loops.innermost(node).map(|id| loops[id].header), around(node).first().copied());
        assert_eq!(loops.depth(node) as usize, around(node).len());
        assert_eq!(loops.position(node), loops.order().iter().position(|&other| other == node));
    }
    for (id, info) in loops.iter() {
        assert_eq!(
            (loops.members(id)[0], &Set::from_iter(loops.members(id).to_vec())),
            (info.header, &bodies[info.header])
        );
        assert_eq!(info.parent.map(|parent| loops[parent].header), around(info.header).get(1).copied());
    }
}

#[test]
fn loops_match_nested_components() {
    let (mut walk, mut loops, mut irreducible) = (DepthFirst::default(), Loops::default(), 0);
    for_seeds(700, |rng| {
        let graph = Plain::random(rng, 22);
        let roots = graph.random_roots(rng);
        walk.compute(&graph, &roots);
        loops.compute(&walk);

        let (mut preorder, mut postorder) = (Vec::new(), Vec::new());
        roots.iter().for_each(|&root| visit(&graph, root, &mut preorder, &mut postorder));
        assert!(walk.preorder().eq(preorder) && walk.postorder().eq(postorder.clone()));
        postorder.reverse();
        let (mut order, mut bodies) = (Vec::new(), vec![Set::new(); graph.0.len()]);
        regroup(&graph, &postorder, &mut order, &mut bodies);
        assert_eq!(loops.order(), order);
        assert_forest(&loops, &bodies);

        let edges: Vec<_> = graph.edges().filter(|(from, _)| order.contains(from)).collect();
        for &(from, to) in &edges {
            assert!(loops.position(from) < loops.position(to) || bodies[to].contains(&from));
        }
        for (_, info) in loops.iter() {
            let body = &bodies[info.header];
            let mut entries = edges.iter().filter(|(from, _)| !body.contains(from)).map(|(_, to)| to).chain(&roots);
            assert_eq!(info.irreducible, entries.any(|&to| to != info.header && body.contains(&to)));
            irreducible += usize::from(info.irreducible);
        }

        loops.compute_natural(&walk, &Dominators::of(&graph, &roots));
        assert_forest(&loops, &graph.natural_loops(&roots));
    });
    assert!(irreducible > 200);
}
