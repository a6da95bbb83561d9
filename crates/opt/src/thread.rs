//! Jump threading: an edge that brings a constant to a loop's dispatching switch goes straight to its case.
//!
//! State machines look like this, as does every function that Go compiles to Wasm. The constant may pass through a
//! few small blocks on its way. The result is often irreducible, unless only forward jumps are threaded.

use sheerleg_flow::Loops;
use sheerleg_ir::{Block, Edge, Function, Op, Plan, Value};

use crate::optimizer::Edit;

/// The most nodes, besides phis, in a block that is copied for each edge.
const MAX_NODES: usize = 3;
/// The most blocks before the switch that a constant is followed through.
const MAX_DETOUR: usize = 2;

pub(crate) fn all(edit: &mut Edit) {
    run(edit, |_, _, _| true);
}

pub(crate) fn forward(edit: &mut Edit) {
    run(edit, keeps_loops);
}

/// Whether a new edge from one block to another is wanted.
type Filter = fn(&Loops<Block>, Block, Block) -> bool;

/// Whether the edge would go forward, and into no loop but by its header.
fn keeps_loops(loops: &Loops<Block>, from: Block, to: Block) -> bool {
    let around = loops.innermost(to).and_then(|id| if loops[id].header == to { loops[id].parent } else { Some(id) });
    loops.position(from) < loops.position(to) && around.is_none_or(|id| loops.contains(id, from))
}

fn run(edit: &mut Edit, filter: Filter) {
    let (function, loops) = (edit.function, edit.loops);
    // Each copy passes on all of its block's phis.
    let mut budget = 16 * function.nodes().len();
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        let switch = function.terminator(block);
        if function[switch].op == Op::Switch && is_threadable(function, block, function[switch].x()) {
            follow(edit, filter, function[switch].x(), &mut Vec::new(), &mut budget);
        }
    }
}

fn is_threadable(function: &Function, block: Block, value: Value) -> bool {
    function[value].op == Op::Param && function[value].block() == block && function.body(block).nth(MAX_NODES).is_none()
}

/// Threads the constant inputs of a phi, which reaches the switch along `path`, last edge first.
fn follow(edit: &mut Edit, filter: Filter, phi: Value, path: &mut Vec<Edge>, budget: &mut usize) {
    let (function, block) = (edit.function, edit.function[phi].block());
    let cost = function.params(block).count() * (path.len() + 1);
    for edge in function.incoming(block) {
        let (input, source) = (function.argument(edge, phi), function.source(edge));
        path.push(edge);
        if let Some(constant) = function[input].constant() {
            let taken = edge_for(function, function.target(path[0]), constant.bits() as usize);
            // A switch's cases would all need their own copy of the edge.
            if function[function.terminator(source)].op != Op::Switch
                && *budget >= cost
                && filter(edit.loops, source, function.target(taken))
            {
                *budget -= cost;
                reroute(edit, path, taken);
            }
        } else if path.len() <= MAX_DETOUR
            && function.outgoing(source).len() == 1
            && is_threadable(function, source, input)
            && !path[..path.len() - 1].iter().any(|&later| function.source(later) == source)
        {
            follow(edit, filter, input, path, budget);
        }
        path.pop();
    }
}

/// The edge that a block's switch takes for an index.
fn edge_for(function: &Function, block: Block, index: usize) -> Edge {
    let (cases, first) = (function.cases(function.terminator(block)), function.outgoing(block).next());
    Edge::new(first.expect("a switch has edges").index() + cases[index.min(cases.len() - 1)] as usize)
}

fn reroute(edit: &mut Edit, path: &[Edge], taken: Edge) {
    let (function, plan) = (edit.function, edit.plan());
    let (&first, rest) = path.split_last().expect("a path has an edge");
    let mut next = plan.decide(function, taken);
    for &edge in rest {
        let replica = plan.decide(function, edge);
        plan.redirect(replica, edge, next);
        next = replica;
    }
    plan.redirect(Plan::first(function.source(first)), first, next);
}
