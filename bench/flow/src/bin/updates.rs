//! Times an update that changes the dominator tree, and a query after it, beside computing the tree again.
//!
//! Half the trials delete a random edge and put it back. The others insert an edge between two random nodes and take
//! it out. Every result is checked against the fresh tree.

use std::hint::black_box;

use anyhow::{Result, ensure};
use fastrand::Rng;
use sheerleg_flow::{DepthFirst, Dominators, DynamicDominators, EdgeList, Graph};
use sheerleg_flow_bench::{Edges, Suite, best_of, programs, shapes, time};

const TRIALS: usize = 100;

/// The speed-up of each update, from trials on existing edges and on new ones.
type Ratios = [Vec<f64>; 2];

fn main() -> Result<()> {
    println!("| Graphs | Updates | Median speed-up | Existing edges | New edges |\n|---|--:|--:|--:|--:|");
    for (title, suites) in [("all programs", programs()?), ("all shapes", shapes())] {
        let mut all = Ratios::default();
        for suite in &suites {
            let ratios = measure(suite)?;
            all.iter_mut().zip(&ratios).for_each(|(all, ratios)| all.extend(ratios));
            report(&suite.0, &ratios);
        }
        report(title, &all);
    }
    Ok(())
}

fn report(name: &str, ratios: &Ratios) {
    let median = |mut ratios: Vec<f64>| {
        ratios.sort_by(f64::total_cmp);
        ratios.get(ratios.len() / 2).map_or("-".into(), |median| format!("{median:.1}"))
    };
    let (all, [existing, new]) = (ratios.concat(), ratios.clone().map(median));
    if !all.is_empty() {
        println!("| {name} | {} | {} | {existing} | {new} |", all.len(), median(all.clone()));
    }
}

fn measure((_, graphs): &Suite) -> Result<Ratios> {
    let (mut ratios, mut rng) = (Ratios::default(), Rng::with_seed(1));
    for edges in graphs.iter().filter(|edges| EdgeList::new(edges).node_count() > 1000) {
        measure_graph(edges.clone(), &mut rng, &mut ratios)?;
    }
    Ok(ratios)
}

fn measure_graph(mut edges: Edges, rng: &mut Rng, ratios: &mut Ratios) -> Result<()> {
    let graph = EdgeList::new(&edges);
    let count = graph.node_count() as u32;
    let mut updates = Vec::new();
    for trial in 0..TRIALS {
        let is_new = trial % 2 == 1;
        let edge = if is_new { (rng.u32(..count), rng.u32(..count)) } else { edges[rng.usize(..edges.len())] };
        updates.extend([is_new, !is_new].map(|inserts| (edge, inserts, is_new, (rng.u32(..count), rng.u32(..count)))));
    }
    let apply = |dynamic: &mut DynamicDominators<u32>, (from, to), inserts| match inserts {
        true => dynamic.insert_edge(from, to),
        false => _ = dynamic.remove_edge(from, to),
    };

    let mut dynamic = DynamicDominators::of(&graph, &[0]);
    let timed = updates.iter().map(|&(edge, inserts, _, (a, b))| {
        time(|| {
            apply(&mut dynamic, edge, inserts);
            black_box(dynamic.dominates(a, b));
        })
    });
    let timings: Vec<f64> = timed.collect();

    let (mut walk, mut fresh) = (DepthFirst::default(), Dominators::default());
    let mut parents: Vec<_> = (0..count).map(|node| dynamic.immediate(node)).collect();
    for ((edge, inserts, is_new, (a, b)), updating) in updates.into_iter().zip(timings) {
        match edges.iter().position(|&other| !inserts && other == edge) {
            Some(index) => _ = edges.remove(index),
            None => edges.push(edge),
        }
        let graph = EdgeList::with_nodes(count as usize, &edges);
        let recomputing = best_of(2, || {
            walk.compute(&graph, &[0]);
            fresh.compute(&walk);
            black_box(fresh.dominates(a, b));
        });
        apply(&mut dynamic, edge, inserts);
        let before = std::mem::replace(&mut parents, (0..count).map(|node| fresh.immediate(node)).collect());
        ensure!(
            (0..count).map(|node| dynamic.immediate(node)).eq(parents.iter().copied()),
            "wrong tree after {edge:?}"
        );
        if parents != before {
            ratios[usize::from(is_new)].push(recomputing / updating);
        }
    }
    Ok(())
}
