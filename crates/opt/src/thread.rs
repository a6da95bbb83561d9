//! Jump threading: an edge that brings a constant to a loop's dispatching switch goes straight to its case.
//!
//! State machines look like this, as does every function that Go compiles to Wasm. The constant may pass through a
//! few small blocks on its way. The result is often irreducible.

use sheerleg_ir::{Block, Edge, Function, Op, Plan, Value};

use crate::optimizer::Edit;

/// The most nodes, besides phis, in a block that is copied for each edge.
const MAX_NODES: usize = 3;
/// The most blocks before the switch that a constant is followed through.
const MAX_DETOUR: usize = 2;

pub(crate) fn run(edit: &mut Edit) {
    let (function, loops) = (edit.function, edit.loops);
    // Each copy passes on all of its block's phis.
    let mut budget = 16 * function.nodes().len();
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        let switch = function.terminator(block);
        if function[switch].op == Op::Switch && is_threadable(function, block, function[switch].x()) {
            follow(edit, switch, function[switch].x(), &mut Vec::new(), &mut budget);
        }
    }
}

fn is_threadable(function: &Function, block: Block, value: Value) -> bool {
    function[value].op == Op::Param && function[value].block() == block && function.body(block).nth(MAX_NODES).is_none()
}

/// Threads the constant inputs of a phi, which reaches the switch along `path`, last edge first.
fn follow(edit: &mut Edit, switch: Value, phi: Value, path: &mut Vec<Edge>, budget: &mut usize) {
    let (function, block) = (edit.function, edit.function[phi].block());
    let cost = function.params(block).count() * (path.len() + 1);
    for edge in function.incoming(block) {
        let (input, source) = (function.argument(edge, phi), function.source(edge));
        path.push(edge);
        if let Some(constant) = function[input].constant() {
            // A switch's cases would all need their own copy of the edge.
            if function[function.terminator(source)].op != Op::Switch && *budget >= cost {
                *budget -= cost;
                reroute(edit, switch, constant.bits() as usize, path);
            }
        } else if path.len() <= MAX_DETOUR
            && function.outgoing(source).len() == 1
            && is_threadable(function, source, input)
            && !path[..path.len() - 1].iter().any(|&later| function.source(later) == source)
        {
            follow(edit, switch, input, path, budget);
        }
        path.pop();
    }
}

fn reroute(edit: &mut Edit, switch: Value, index: usize, path: &[Edge]) {
    let (function, plan) = (edit.function, edit.plan());
    let (cases, (&first, rest)) = (function.cases(switch), path.split_last().expect("a path has an edge"));
    let case = cases[index.min(cases.len() - 1)] as usize;
    let taken = function.outgoing(function.target(path[0])).next().map(|edge| Edge::new(edge.index() + case));
    let mut next = plan.decide(function, taken.expect("a switch has edges"));
    for &edge in rest {
        let replica = plan.decide(function, edge);
        plan.redirect(replica, edge, next);
        next = replica;
    }
    plan.redirect(Plan::first(function.source(first)), first, next);
}
