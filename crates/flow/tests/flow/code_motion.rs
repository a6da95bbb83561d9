use fastrand::Rng;
use sheerleg_flow::Role::{self, Exit, Phi, Region};
use sheerleg_flow::{CheapestBlocks, Dominators, Misplaced, Schedule, ScheduleError, SeaNode};

use crate::graphs::{Plain, Set, for_seeds, last_shared};
use crate::workloads::Sea;

/// A valid sea over a graph whose node 0 has no predecessor. Block k begins at node k.
fn random_sea(rng: &mut Rng, graph: &Plain, paths: &[Vec<usize>]) -> (Sea, Vec<Option<usize>>) {
    let (mut sea, count) = (Sea::default(), graph.0.len());
    let mut homes: Vec<Option<usize>> = graph.nodes().map(Some).collect();
    graph.nodes().for_each(|_| _ = sea.add(Region, &[], &[]));
    let mut values: Vec<Vec<u32>> = vec![Vec::new(); count];
    let pick = |rng: &mut Rng, values: &[Vec<u32>], block: usize| {
        let available = paths[block].iter().flat_map(|&above| &values[above]).copied().collect::<Vec<_>>();
        rng.choice(available).unwrap_or(0)
    };
    let mut blocks: Vec<usize> = graph.nodes().collect();
    blocks.sort_by_key(|&block| paths[block].len());
    let mut phis = Vec::new();
    for &block in &blocks {
        let mut controls = vec![block as u32];
        for _ in 0..rng.usize(..8) {
            let inputs: Vec<u32> = (0..rng.usize(..3)).map(|_| pick(rng, &values, block)).collect();
            let node = match rng.u8(..5) {
                0 if block != 0 => sea.add(Phi, &[block as u32], &[]),
                1 => sea.add(Role::Plain, &[controls[rng.usize(..controls.len())]], &inputs),
                _ => sea.add(Role::Plain, &[], &inputs),
            };
            let (role, own_controls, _) = &sea.0[node as usize];
            phis.extend((*role == Phi).then_some((node, block)));
            controls.extend(own_controls.first().map(|_| node));
            homes.push(own_controls.first().map(|_| block));
            values[block].push(node);
        }
        let role = if graph.0[block].is_empty() { Exit } else { Role::Plain };
        let end = sea.add(role, &[controls[rng.usize(..controls.len())]], &[pick(rng, &values, block)]);
        homes.push(Some(block));
        graph.0[block].iter().for_each(|&to| sea.0[to].1.push(end));
    }
    for (phi, block) in phis {
        let input = |&end: &u32| pick(rng, &values, homes[end as usize].unwrap());
        sea.0[phi as usize].2 = sea.0[block].1.iter().map(input).collect();
    }
    (sea, homes)
}

/// Places each node by the definition. Floating nodes come after their floating inputs and before their floating users.
fn expected_blocks(
    sea: &[SeaNode],
    homes: &[Option<usize>],
    graph: &Plain,
    paths: &[Vec<usize>],
) -> Vec<Option<usize>> {
    let loops = graph.natural_loops(&[0]);
    let mut earliest = homes.to_vec();
    for (node, SeaNode { inputs, .. }) in sea.iter().enumerate().filter(|&(node, _)| homes[node].is_none()) {
        let blocks = inputs.iter().filter_map(|&input| earliest[input as usize]);
        earliest[node] = Some(blocks.max_by_key(|&block| paths[block].len()).unwrap_or(0));
    }
    let mut placed: Vec<_> = homes.iter().map(|home| home.filter(|&block| !paths[block].is_empty())).collect();
    for node in (0..sea.len()).rev().filter(|&node| homes[node].is_none()) {
        let mut uses = Set::new();
        for (user, block) in sea.iter().zip(&placed).filter_map(|(user, block)| Some((user, (*block)?))) {
            for index in (0..user.inputs.len()).filter(|&index| user.inputs[index] as usize == node) {
                uses.extend(if user.role == Phi { placed[sea[block].controls[index] as usize] } else { Some(block) });
            }
        }
        let Some(latest) = uses.into_iter().reduce(|a, b| last_shared(&paths[a], &paths[b]).unwrap()) else { continue };
        let candidates = paths[latest].iter().copied().skip_while(|&block| Some(block) != earliest[node]);
        let depth = |block: &usize| loops.iter().filter(|body| body.contains(block)).count();
        placed[node] = candidates.collect::<Vec<_>>().into_iter().rev().min_by_key(depth);
    }
    placed
}

#[test]
fn schedules_match_the_definition() {
    let mut schedule = Schedule::default();
    for_seeds(500, |rng| {
        let mut graph = Plain::random(rng, 14);
        graph.0.iter_mut().for_each(|targets| targets.retain(|&to| to != 0));
        let paths = graph.dominator_paths(&[0]);
        let (sea, homes) = random_sea(rng, &graph, &paths);
        let sea = sea.nodes();
        assert_eq!(schedule.compute(&sea[..]), Ok(()));
        let region = |node: usize| schedule.block(node as u32).map(|block| schedule.blocks().region(block) as usize);
        assert_eq!((0..sea.len()).map(region).collect::<Vec<_>>(), expected_blocks(&sea, &homes, &graph, &paths));

        for &block in schedule.dominators().preorder() {
            let nodes = schedule.nodes(block);
            let members = (graph.0.len() as u32..sea.len() as u32).filter(|&node| schedule.block(node) == Some(block));
            assert!(members.clone().count() == nodes.len() && members.into_iter().all(|node| nodes.contains(&node)));
            assert!(nodes.is_sorted_by_key(|&node| sea[node as usize].role != Phi));
            assert_eq!(nodes.last().copied(), schedule.blocks().terminator(block));
            for (index, node) in nodes.iter().map(|&node| sea[node as usize]).enumerate() {
                let mut needs = node.controls.iter().chain(node.inputs.iter().filter(|_| node.role != Phi));
                assert!(needs.all(|earlier| !nodes[index..].contains(earlier)));
            }
        }
    });
}

#[test]
fn cheapest_blocks_match_a_walk_of_the_path() {
    let mut cheapest = CheapestBlocks::default();
    for_seeds(200, |rng| {
        let graph = Plain::random(rng, 30);
        let costs: Vec<u8> = graph.nodes().map(|_| rng.u8(..5)).collect();
        cheapest.compute(&Dominators::of(&graph, &[0]), |block| costs[block]);
        for path in graph.dominator_paths(&[0]) {
            for (start, &earliest) in path.iter().enumerate() {
                let expected = path[start..].iter().rev().min_by_key(|&&block| costs[block]);
                assert_eq!(Some(&cheapest.between(earliest, path[path.len() - 1])), expected);
            }
        }
    });
}

type Row<'a> = (Role, &'a [u32], &'a [u32]);

/// Schedules these nodes, numbered from 1 after a start.
fn schedule(rows: &[Row]) -> Result<Schedule<u32>, ScheduleError<u32>> {
    let start: Row = (Region, &[], &[]);
    let sea: Vec<_> =
        [start].iter().chain(rows).map(|&(role, controls, inputs)| SeaNode { role, controls, inputs }).collect();
    let mut schedule = Schedule::default();
    schedule.compute(&sea[..]).map(|()| schedule)
}

#[test]
fn faults_name_their_nodes() {
    use Role::Plain;
    use ScheduleError as E;
    let misplaced = |value, user| E::Misplaced(Misplaced { value, user });
    let cases: [(&[Row], _); 8] = [
        (&[(Exit, &[0], &[7])], E::Dangling { node: 1, reference: 7 }),
        (&[(Exit, &[0], &[2]), (Plain, &[], &[3]), (Plain, &[], &[2])], E::Cycle(3)),
        (&[(Exit, &[0], &[2]), (Phi, &[], &[])], E::FloatingPhi(2)),
        (&[(Region, &[0], &[]), (Phi, &[1], &[0, 0])], E::PhiArity { phi: 2, wanted: 1, found: 2 }),
        (&[(Exit, &[0], &[]), (Exit, &[0], &[])], E::TwoTerminators(2, 1)),
        (&[(Exit, &[0], &[]), (Plain, &[1], &[])], E::AfterTerminator { node: 2, terminator: 1 }),
        (&[(Region, &[0], &[]), (Region, &[0], &[]), (Plain, &[1], &[]), (Exit, &[2], &[3])], misplaced(3, 4)),
        (&[(Region, &[], &[]), (Plain, &[1], &[]), (Exit, &[0], &[2])], misplaced(2, 3)),
    ];
    for (rows, error) in cases {
        assert_eq!(schedule(rows).err(), Some(error));
    }
}

#[test]
fn a_user_of_a_terminator_is_not_hoisted_into_its_block() {
    use Role::Plain;
    let rows: [Row; 4] = [(Plain, &[0], &[]), (Region, &[1, 4], &[]), (Plain, &[], &[1]), (Plain, &[2], &[3])];
    let schedule = schedule(&rows).unwrap();
    assert_eq!(schedule.block(3), schedule.block(2));
}
