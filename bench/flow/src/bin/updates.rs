//! Times an update that changes the dominator tree, and a query after it, beside computing the tree again.
//!
//! Half the trials delete a random edge, and the others insert an edge between two random nodes. In the first table
//! each edit is undone at once, which is a second update. In the other, the edits pile up. Every result is checked
//! against the fresh tree. Each round of trials starts from the original graph; `ROUNDS` in the environment sets their
//! number. With few, the median of a shape whose updates are either quick or slow is a matter of luck.

use std::env;
use std::hint::black_box;

use anyhow::{Result, ensure};
use fastrand::Rng;
use sheerleg_flow::{DepthFirst, Dominators, DynamicDominators, EdgeList, Graph};
use sheerleg_flow_bench::{Edges, best_of, programs, shapes, time};

const TRIALS: usize = 100;

#[derive(Clone, Copy)]
struct Update {
    edge: (u32, u32),
    inserts: bool,
    /// Whether its trial began by inserting.
    is_new: bool,
    query: (u32, u32),
}

/// An update that changed the tree.
struct Sample {
    is_new: bool,
    updating: f64,
    recomputing: f64,
    /// The nodes whose immediate dominator changed, with those that gained or lost one.
    changed: usize,
    /// The nodes that had one immediate dominator and now have another.
    moved: usize,
}

fn main() -> Result<()> {
    let rounds = env::var("ROUNDS").map_or(Ok(20), |rounds| rounds.parse())?;
    let groups = [("all programs", programs()?), ("all shapes", shapes())];
    for (heading, undoes) in [("Edits undone", true), ("Edits kept", false)] {
        println!(
            "\n| {heading} | Updates | Median speed-up | Existing edges | New edges | At least 10 | Total time \
             | Parents changed | Parents replaced |\n|---|{}",
            "--:|".repeat(8)
        );
        for (title, suites) in &groups {
            let mut all = Vec::new();
            for (name, graphs) in suites {
                let (start, mut rng) = (all.len(), Rng::with_seed(1));
                for edges in graphs.iter().filter(|edges| EdgeList::new(edges).node_count() > 1000) {
                    for _ in 0..rounds {
                        all.extend(measure(edges.clone(), &draw(edges.clone(), undoes, &mut rng))?);
                    }
                }
                report(name, &all[start..]);
            }
            report(title, &all);
        }
    }
    Ok(())
}

fn report(name: &str, samples: &[Sample]) {
    if samples.is_empty() {
        return;
    }
    let median = |digits: usize, value: &dyn Fn(&Sample) -> Option<f64>| {
        let mut values: Vec<f64> = samples.iter().filter_map(value).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).map_or("-".into(), |median| format!("{median:.digits$}"))
    };
    let sum = |value: fn(&Sample) -> f64| samples.iter().map(value).sum::<f64>();
    let ratio = |sample: &Sample| sample.recomputing / sample.updating;
    let [existing, new] = [false, true].map(|is_new| median(1, &|s| (s.is_new == is_new).then(|| ratio(s))));
    println!(
        "| {name} | {} | {} | {existing} | {new} | {}% | {:.1} | {} | {} |",
        samples.len(),
        median(1, &|sample| Some(ratio(sample))),
        100 * samples.iter().filter(|sample| ratio(sample) >= 10.0).count() / samples.len(),
        sum(|sample| sample.recomputing) / sum(|sample| sample.updating),
        median(0, &|sample| Some(sample.changed as f64)),
        median(0, &|sample| Some(sample.moved as f64)),
    );
}

fn draw(mut edges: Edges, undoes: bool, rng: &mut Rng) -> Vec<Update> {
    let (count, mut updates) = (EdgeList::new(&edges).node_count() as u32, Vec::new());
    let pair = |rng: &mut Rng| (rng.u32(..count), rng.u32(..count));
    for trial in 0..TRIALS {
        let is_new = trial % 2 == 1;
        let edge = if is_new { pair(rng) } else { edges[rng.usize(..edges.len())] };
        let update = Update { edge, inserts: is_new, is_new, query: pair(rng) };
        updates.push(update);
        match undoes {
            true => updates.push(Update { inserts: !is_new, query: pair(rng), ..update }),
            false => update.edit(&mut edges),
        }
    }
    updates
}

impl Update {
    fn edit(self, edges: &mut Edges) {
        match edges.iter().position(|&other| !self.inserts && other == self.edge) {
            Some(index) => _ = edges.remove(index),
            None => edges.push(self.edge),
        }
    }

    fn apply(self, dynamic: &mut DynamicDominators<u32>) {
        match self.inserts {
            true => dynamic.insert_edge(self.edge.0, self.edge.1),
            false => _ = dynamic.remove_edge(self.edge.0, self.edge.1),
        }
        black_box(dynamic.dominates(self.query.0, self.query.1));
    }
}

fn measure(mut edges: Edges, updates: &[Update]) -> Result<Vec<Sample>> {
    let graph = EdgeList::new(&edges);
    let nodes = 0..graph.node_count() as u32;
    let mut dynamic = DynamicDominators::of(&graph, &[0]);
    let timings: Vec<f64> = updates.iter().map(|update| time(|| update.apply(&mut dynamic))).collect();

    dynamic.compute(&graph, &[0]);
    let (mut walk, mut fresh, mut samples) = (DepthFirst::default(), Dominators::default(), Vec::new());
    let mut parents: Vec<_> = nodes.clone().map(|node| dynamic.immediate(node)).collect();
    for (&update, updating) in updates.iter().zip(timings) {
        update.edit(&mut edges);
        let graph = EdgeList::with_nodes(nodes.len(), &edges);
        let recomputing = best_of(2, || {
            walk.compute(&graph, &[0]);
            fresh.compute(&walk);
            black_box(fresh.dominates(update.query.0, update.query.1));
        });
        update.apply(&mut dynamic);
        let before = std::mem::replace(&mut parents, nodes.clone().map(|node| fresh.immediate(node)).collect());
        let is_right = nodes.clone().map(|node| dynamic.immediate(node)).eq(parents.iter().copied());
        ensure!(is_right, "wrong tree after {:?}", update.edge);
        let changes = before.iter().zip(&parents).filter(|(old, new)| old != new);
        let (changed, moved) = (changes.clone().count(), changes.filter(|(old, new)| old.and(**new).is_some()).count());
        if changed > 0 {
            samples.push(Sample { is_new: update.is_new, updating, recomputing, changed, moved });
        }
    }
    Ok(samples)
}
