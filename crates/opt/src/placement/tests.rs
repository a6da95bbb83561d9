//! Moving only the floating nodes gives what code motion of all nodes does.

use sheerleg_ir::Effect;
use sheerleg_testing::{Settings, for_each_seed, random_module};

use super::*;
use crate::Optimizer;

/// The same policy, with every pure node free to move.
struct Everything<'a>(Policy<'a>);

impl Program for Everything<'_> {
    type Node = Value;
    type Block = Block;

    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    fn pinned(&self, node: Value) -> Option<Block> {
        self.0.function.home(node).filter(|_| self.0.function[node].op.effect() != Effect::Pure)
    }

    fn inputs(&self, node: Value) -> impl Iterator<Item = Value> {
        self.0.inputs(node)
    }

    fn phi_inputs(&self, node: Value) -> impl Iterator<Item = (Value, Block)> {
        let function = self.0.function;
        let block = (function[node].op == Op::Param).then(|| function[node].block());
        let edges = block.into_iter().flat_map(|block| function.incoming(block));
        edges.map(move |edge| (function.argument(edge, node), function.source(edge)))
    }

    fn choose(&mut self, node: Value, earliest: Block, latest: Block) -> Block {
        self.0.choose(node, earliest, latest)
    }
}

fn check(function: &Function, goal: Goal) {
    let mut optimizer = Optimizer::new(goal);
    let (function, schedule) = optimizer.run(function, &mut ()).unwrap();
    let (loops, dominators) = (schedule.loops(), schedule.dominators());
    let (mut listing, mut frequencies, mut plain) = (Listing::default(), Frequencies::default(), Placement::default());
    listing.list(function);
    frequencies.estimate(function, loops, &listing);
    plain.allow_hoists(goal, loops, &frequencies, &listing);

    let mut order: Vec<_> =
        function.blocks().flat_map(|block| function.params(block).chain(function.body(block))).collect();
    order.sort_by_key(|&node| (function[node].op != Op::Param, function[node].op.effect() == Effect::Ends));
    let Placement { floating, hoists, motion } = &mut plain;
    let policy = Policy { function, goal, dominators, loops, frequencies: &frequencies, floating, hoists };
    motion.place(&mut Everything(policy), dominators, Function::ENTRY, &order).unwrap();
    for block in function.blocks() {
        // Only the steps of counters are out of order, as they have been delayed.
        let is_step = |node: &Value| function[*node].op == Op::Add && function[function[*node].x()].op == Op::Param;
        let parts = |nodes: &[Value]| nodes.iter().copied().partition::<Vec<_>, _>(is_step);
        let ((mut steps, others), (plain_steps, plain_others)) =
            (parts(schedule.nodes(block)), parts(motion.nodes(block)));
        steps.sort();
        assert_eq!((steps, others), (plain_steps, plain_others));
        assert!(schedule.params(block).iter().copied().eq(function.params(block)));
        assert!(schedule.nodes(block).iter().all(|&node| schedule.block(function, node) == Some(block)));
    }
}

#[test]
fn the_nodes_left_out_would_not_have_moved() {
    for_each_seed(100, |seed| {
        for body in random_module(seed, &Settings::varied(seed)).0.iter().filter_map(|(_, declared)| declared.body()) {
            [Goal::Machine, Goal::Structured].into_iter().for_each(|goal| check(body, goal));
        }
    });
}
