//! Finishes a function: forwards redundant phis, counts uses, and turns what is dead into `nop`.
//!
//! One backward sweep marks nearly everything, since operands precede users. Only a loop's phis reach forward, to
//! nodes that the sweep has passed, and those go through a worklist.

use sheerleg_flow::RedundantPhis;

use crate::function::span;
use crate::{Function, Op, Value};

#[derive(Default)]
pub(crate) struct Pruner {
    redundant: RedundantPhis<Value>,
    passed: Vec<Value>,
}

impl Pruner {
    pub fn run(&mut self, function: &mut Function) {
        let f = &*function;
        let phis = f.blocks.values()[1..].iter().flat_map(|block| span(block.start, block.start + block.param_count));
        self.redundant.compute(f.nodes.len(), phis, |phi| f.incoming(f[phi].block()).map(move |e| f.argument(e, phi)));

        let count = function.nodes.len();
        function.use_counts.reset(count, 0);
        for value in span(0, count as u32).rev() {
            if function.use_counts[value] > 0 || function[value].op.is_required() {
                self.mark_operands(function, value, value);
                while let Some(passed) = self.passed.pop() {
                    self.mark_operands(function, passed, value);
                }
            }
        }

        let params = function.signature.params.len();
        let counts = &function.use_counts.values()[params..];
        for (node, &uses) in function.nodes.values_mut()[params..].iter_mut().zip(counts) {
            let is_dead = (uses == 0) & !node.op.is_required() & (node.op != Op::Result);
            node.op = if is_dead { Op::Nop } else { node.op };
        }
    }

    #[inline(always)]
    fn mark_operands(&mut self, function: &mut Function, user: Value, sweep: Value) {
        let node = function[user];
        match node.op.arity() {
            Some(0) if node.op == Op::Param => {
                let mut edge = function.blocks[node.block()].first_incoming;
                while let Some(next) = function.edges.get(edge).map(|data| data.next_incoming) {
                    let index = function.argument_index(edge, user);
                    function.pool[index] = self.mark(function, function.pool[index], sweep);
                    edge = next;
                }
            }
            Some(arity) => {
                for index in 0..arity {
                    function.nodes[user].args[index] = self.mark(function, node.args[index], sweep);
                }
            }
            None => {
                for index in node.x().index()..node.x().index() + node.y().index() {
                    function.pool[index] = self.mark(function, function.pool[index], sweep);
                }
            }
        }
    }

    #[inline(always)]
    fn mark(&mut self, function: &mut Function, operand: Value, sweep: Value) -> Value {
        let operand = self.redundant.resolve(operand);
        let uses = function.use_counts[operand];
        function.use_counts[operand] = uses.saturating_add(1);
        if operand > sweep && uses == 0 && !function[operand].op.is_required() {
            self.passed.push(operand);
        }
        operand
    }
}
