use std::collections::BTreeSet;

use sheerleg_flow::{Edge, EdgeList, Loops, Region, RegionKind, Regions};

use crate::graphs::{Plain, Set, for_seeds};

/// Checks a region's kind against the graph that its members form. The members are numbered from 0, and everything
/// outside, or the region's own entry unless it is a loop, comes after them.
fn assert_shape(graph: &Plain, regions: &Regions<usize>, region: Region) {
    use RegionKind::*;
    let (kind, members) = (regions.kind(region), regions.members(region).collect::<Vec<_>>());
    let (count, is_loop) = (members.len(), matches!(kind, SelfLoop | WhileLoop | NaturalLoop));
    let number = |node: usize| {
        let member = members.iter().position(|&member| regions.nodes(member).contains(&node));
        member.filter(|&member| member != 0 || is_loop).unwrap_or(count + node)
    };
    let targets = |member: Region| {
        let leaving = regions.exits(member).map(|edge| edge.to);
        let entry = regions.entry(member);
        let repeats =
            member == members[0] && is_loop && regions.nodes(member).iter().any(|&node| graph.0[node].contains(&entry));
        leaving.chain(repeats.then_some(entry)).map(number).collect::<Set>()
    };
    let targets: Vec<Set> = members.iter().map(|&member| targets(member)).collect();
    let outside: Set = targets.iter().flatten().copied().filter(|&to| to >= count).collect();
    let forward = |from: usize| targets[from].iter().all(|&to| to > from || (is_loop && to == 0));
    assert_eq!((0..count).all(forward), kind != Improper);
    assert_eq!(is_loop, targets.iter().any(|targets| targets.contains(&0)));
    match kind {
        Block => assert_eq!((count, regions.block(regions.entry(region))), (0, Some(region))),
        Sequence => assert!(count > 1 && (1..count).all(|next| targets[next - 1] == Set::from([next]))),
        IfThen | IfThenElse | Switch => {
            assert!(regions.kind(members[0]) == Block && outside.len() <= 1);
            assert!((1..count).all(|arm| targets[0].contains(&arm) && targets[arm].is_subset(&outside)));
            let branches = Set::from_iter(graph.0[regions.entry(region)].clone()).len();
            assert!(matches!((kind, branches, count), (IfThen, 2, 2) | (IfThenElse, 2, 3) | (Switch, 3.., 3..)));
        }
        SelfLoop => assert_eq!(count, 1),
        WhileLoop => {
            assert!(count == 2 && outside.len() == 1 && targets[1] == Set::from([0]) && !targets[0].contains(&0))
        }
        NaturalLoop | Acyclic | Improper => assert!(count > 1),
    }
}

#[test]
fn regions_nest_have_one_entry_and_the_shape_of_their_kind() {
    let (mut regions, mut kinds) = (Regions::default(), BTreeSet::new());
    for_seeds(1500, |rng| {
        let graph = Plain::random(rng, 18);
        let roots = graph.random_roots(rng);
        regions.compute(&graph, &roots);
        let (root, reachable) = (regions.root().unwrap(), graph.reach(&roots, |_| true));
        assert_eq!((regions.nodes(root).len(), regions.container(root)), (reachable.len(), None));
        assert!(graph.nodes().all(|node| regions.block(node).is_some() == reachable.contains(&node)));
        let natural = graph.natural_loops(&roots);
        for region in regions.iter() {
            let (nodes, entry) = (regions.nodes(region), regions.entry(region));
            let all = nodes.iter().flat_map(|&from| {
                graph.0[from].iter().zip(0..).map(move |(&to, condition)| Edge { from, to, condition })
            });
            assert!(regions.exits(region).eq(all.filter(|edge| !nodes.contains(&edge.to))));
            assert!(regions.members(region).all(|member| regions.container(member) == Some(region)));
            if regions.kind(region) != RegionKind::Block {
                assert!(regions.members(region).flat_map(|member| regions.nodes(member)).eq(nodes));
            }
            if region != root || roots.len() == 1 {
                let enters = |&(from, to): &(usize, usize)| {
                    reachable.contains(&from) && !nodes.contains(&from) && nodes.contains(&to)
                };
                assert!(graph.edges().filter(enters).all(|(_, to)| to == entry));
                assert_shape(&graph, &regions, region);
            }
            if regions.kind(region).to_string().ends_with("loop") {
                assert_eq!(Set::from_iter(nodes.to_vec()), natural[entry]);
            }
            kinds.insert(regions.kind(region).to_string());
        }
        let is_improper = regions.iter().any(|region| regions.kind(region) == RegionKind::Improper);
        assert_eq!(is_improper, Loops::of(&graph, &roots).iter().any(|(_, info)| info.irreducible));
    });
    assert_eq!(kinds.len(), 10);
}

fn describe(regions: &Regions<u32>, region: Region) -> String {
    let members: Vec<String> = regions.members(region).map(|member| describe(regions, member)).collect();
    if members.is_empty() {
        regions.entry(region).to_string()
    } else {
        format!("{}({})", regions.kind(region), members.join(" "))
    }
}

#[test]
fn textbook_graphs_get_their_textbook_names() {
    let cases: [(&[(u32, u32)], &str); 9] = [
        (&[(0, 1), (0, 2), (1, 2), (2, 3)], "sequence(if-then(0 1) 2 3)"),
        (&[(0, 2), (0, 1)], "if-then-else(0 1 2)"),
        (&[(0, 3), (0, 2), (0, 1), (1, 3), (2, 3)], "sequence(switch(0 1 2) 3)"),
        (&[(0, 1), (1, 2), (2, 1), (2, 3)], "sequence(0 self-loop(sequence(1 2)) 3)"),
        (&[(0, 1), (1, 2), (2, 3), (3, 1), (1, 4)], "sequence(0 while-loop(1 sequence(2 3)) 4)"),
        (&[(0, 1), (0, 3), (1, 2), (1, 3), (2, 0)], "sequence(natural-loop(0 1 2) 3)"),
        (&[(0, 1), (0, 3), (1, 2), (1, 3), (2, 4), (3, 4)], "sequence(acyclic(0 1 2 3) 4)"),
        (&[(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3)], "sequence(improper(0 1 2) 3)"),
        (
            &[(0, 1), (0, 5), (1, 3), (1, 2), (2, 4), (3, 4), (4, 0)],
            "sequence(while-loop(0 sequence(if-then-else(1 2 3) 4)) 5)",
        ),
    ];
    for (edges, expected) in cases {
        let regions = Regions::of(&EdgeList::new(edges), &[0]);
        assert_eq!(describe(&regions, regions.root().unwrap()), expected);
    }
}
