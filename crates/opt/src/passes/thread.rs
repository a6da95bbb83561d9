//! Jump threading: an edge that brings a constant to a branch or switch goes straight to where that leads.
//!
//! A front end's `a && b` and the result of an inlined test look like this, as do state machines and every function
//! that Go compiles to Wasm. The constant may pass through a few small blocks on its way. A threaded switch often
//! leaves a loop with several entries, unless only forward jumps are threaded.

use sheerleg_flow::Loops;
use sheerleg_ir::{Block, Datum, Edge, Function, Op, Plan, Value, eval};

use super::Edit;
use crate::Goal;

/// The most nodes, besides phis, in a block that is copied for each edge.
const MAX_NODES: usize = 4;
/// The most blocks before the branch that a constant is followed through.
const MAX_DETOUR: usize = 2;
/// A function is copied if it has at most this many nodes for each threaded branch, or for each one in a loop. The
/// second pair is for a whole program.
const NODES_PER_BRANCH: [[usize; 2]; 2] = [[60, 2000], [0, 20]];

pub(super) fn run(edit: &mut Edit) {
    thread(edit, false);
    if edit.goal == Goal::Structured && !edit.copies.is_plan_reducible() {
        edit.copies.abandon();
        thread(edit, true);
    }
    edit.copy(None);
}

/// A block whose terminator depends on one of its phis and on constants alone.
#[derive(Clone, Copy)]
struct Decision {
    block: Block,
    phi: Value,
    /// Whether each loop must keep its one entry.
    keeps_loops: bool,
}

fn thread(edit: &mut Edit, keeps_loops: bool) {
    let (function, loops) = (edit.function, edit.loops);
    let (mut routes, mut path, mut worth) = (Vec::new(), Vec::new(), 0);
    // Each copy passes on all of its block's phis.
    let mut budget = 16 * function.nodes().len();
    let allowances = NODES_PER_BRANCH[usize::from(edit.is_mostly_cold())];
    if loops.is_empty() && allowances[0] == 0 {
        return;
    }
    for block in function.blocks().skip(1).filter(|&block| function.params(block).next().is_some()) {
        let Some(phi) = deciding_phi(function, block) else { continue };
        let (is_switch, in_loop) = (function[function.terminator(block)].op == Op::Switch, loops.depth(block) > 0);
        let (decision, before) = (Decision { block, phi, keeps_loops: keeps_loops || !is_switch }, routes.len());
        decision.follow(function, loops, phi, &mut path, &mut budget, &mut routes);
        worth += match routes.len() - before {
            0 => 0,
            _ if is_switch && in_loop => function.nodes().len(),
            _ => allowances[usize::from(in_loop)],
        };
    }
    if worth >= function.nodes().len() {
        for (path, taken) in routes {
            edit.rewrite().into_iter().for_each(|plan| reroute(plan, function, &path, taken));
        }
    }
}

#[inline]
fn deciding_phi(function: &Function, block: Block) -> Option<Value> {
    let terminator = &function[function.terminator(block)];
    let mut value = matches!(terminator.op, Op::Branch | Op::Switch).then(|| terminator.x())?;
    while function.home(value) == Some(block) && is_step(function, value) {
        value = function[value].x();
    }
    is_small_with_phi(function, block, value).then_some(value)
}

/// Whether a node computes from its first operand and a constant.
#[inline]
fn is_step(function: &Function, value: Value) -> bool {
    let node = &function[value];
    (node.op.is_comparison() || matches!(node.op, Op::And | Op::Add)) && function[node.y()].op == Op::Const
}

#[inline]
fn is_small_with_phi(function: &Function, block: Block, value: Value) -> bool {
    function[value].op == Op::Param && function[value].block() == block && function.body(block).nth(MAX_NODES).is_none()
}

/// The edges to a decision, last first, and the edge that it then takes.
type Route = (Vec<Edge>, Edge);

impl Decision {
    /// Finds the constant inputs of a phi, which reaches the decision along `path`.
    fn follow(
        &self,
        function: &Function,
        loops: &Loops<Block>,
        phi: Value,
        path: &mut Vec<Edge>,
        budget: &mut usize,
        routes: &mut Vec<Route>,
    ) {
        let block = function[phi].block();
        let cost = function.params(block).count() * (path.len() + 1);
        for edge in function.incoming(block) {
            let (input, source) = (function.argument(edge, phi), function.source(edge));
            path.push(edge);
            if let Some(taken) = function[input].constant().and_then(|input| self.edge_for(function, input)) {
                // A switch's cases would all need their own copy of the edge.
                if function[function.terminator(source)].op != Op::Switch
                    && *budget >= cost
                    && (!self.keeps_loops || self.enters_no_loop(loops, source, function.target(taken)))
                {
                    *budget -= cost;
                    routes.push((path.clone(), taken));
                }
            } else if path.len() <= MAX_DETOUR
                && function.outgoing(source).len() == 1
                && is_small_with_phi(function, source, input)
                && !path[..path.len() - 1].iter().any(|&later| function.source(later) == source)
            {
                self.follow(function, loops, input, path, budget, routes);
            }
            path.pop();
        }
    }

    /// The edge that the terminator takes if the phi has this value.
    fn edge_for(&self, function: &Function, input: Datum) -> Option<Edge> {
        let terminator = function.terminator(self.block);
        let tested = self.evaluate(function, function[terminator].x(), input)?.bits() as usize;
        let index = match function[terminator].op {
            Op::Branch => usize::from(tested == 0),
            _ => *function.cases(terminator).get(tested).or(function.cases(terminator).last())? as usize,
        };
        function.outgoing(self.block).nth(index)
    }

    fn evaluate(&self, function: &Function, value: Value, input: Datum) -> Option<Datum> {
        if value == self.phi {
            return Some(input);
        }
        let node = &function[value];
        eval::binary(node.op, self.evaluate(function, node.x(), input)?, function[node.y()].constant()?).ok()
    }

    /// Whether a new edge would go forward and into no loop but by its header, or back to a header as the block does.
    fn enters_no_loop(&self, loops: &Loops<Block>, from: Block, to: Block) -> bool {
        let headed = loops.innermost(to).filter(|&id| loops[id].header == to);
        let around = headed.map_or(loops.innermost(to), |id| loops[id].parent);
        let goes_back_too =
            headed.is_some_and(|id| loops.contains(id, from)) && loops.position(from) < loops.position(self.block);
        (loops.position(from) < loops.position(to) || goes_back_too) && around.is_none_or(|id| loops.contains(id, from))
    }
}

fn reroute(plan: &mut Plan, function: &Function, path: &[Edge], taken: Edge) {
    let (&first, rest) = path.split_last().expect("a path has an edge");
    let mut next = plan.decide(function, taken);
    for &edge in rest {
        let replica = plan.decide(function, edge);
        plan.redirect(replica, edge, next);
        next = replica;
    }
    plan.redirect(Plan::first(function.source(first)), first, next);
}
