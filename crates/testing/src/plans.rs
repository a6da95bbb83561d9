//! Random plans for the copier.

use fastrand::Rng;
use sheerleg_ir::{Block, Edge, Function, Op, Plan, Replica};

/// A plan that replicates random blocks and joins the replicas at random, which peels, unrolls and duplicates tails.
/// It also threads some edges that pass a constant to a branch or switch.
pub fn random_plan(seed: u64, function: &Function) -> Plan {
    let (mut rng, mut plan) = (Rng::with_seed(seed), Plan::default());
    plan.reset(function);
    let share = rng.f32();
    let mut replicas: Vec<Vec<Replica>> = function.blocks().map(|block| vec![Plan::first(block)]).collect();
    for block in function.blocks().skip(1) {
        for _ in 0..2 {
            if rng.f32() < share * share {
                replicas[block.index()].push(plan.replicate(function, block));
            }
        }
    }
    for &from in replicas.iter().flatten() {
        for edge in function.outgoing(plan.source(from)) {
            let to = match decided_exit(function, edge) {
                Some(exit) if rng.bool() => plan.decide(function, exit),
                _ => *rng.choice(&replicas[function.target(edge).index()]).expect("a block has a replica"),
            };
            plan.redirect(from, edge, to);
        }
    }
    plan
}

/// The edge by which a block is left when it is entered by this one, if a constant argument settles that.
fn decided_exit(function: &Function, entry: Edge) -> Option<Edge> {
    let block: Block = function.target(entry);
    let terminator = function.terminator(block);
    let tested = *function.operands(terminator).first()?;
    let (_, passed) = function.arguments(entry).find(|&(param, _)| param == tested)?;
    let known = function[passed].constant()?.bits() as usize;
    let index = match function[terminator].op {
        Op::Branch => usize::from(known == 0),
        Op::Switch => *function.cases(terminator).get(known).or(function.cases(terminator).last())? as usize,
        _ => return None,
    };
    function.outgoing(block).nth(index)
}
