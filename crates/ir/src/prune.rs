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
    /// The nodes that had no use when the sweep met them.
    unused: Vec<Value>,
}

impl Pruner {
    pub fn run(&mut self, function: &mut Function, looks_for_constants: bool) {
        let f = &*function;
        let phis = f.blocks.values()[1..].iter().flat_map(|block| span(block.start, block.start + block.param_count));
        self.redundant.compute(f.nodes.len(), phis, |phi| f.inputs(phi).map(|index| f.pool[index]));

        function.has_late_constants = looks_for_constants && self.has_late_constants(function);
        function.use_counts.reset(function.nodes.len(), 0);
        let mut counts = std::mem::take(&mut function.use_counts);
        Marker { redundant: &self.redundant, passed: &mut self.passed, counts: counts.values_mut() }
            .sweep(function, &mut self.unused);

        let params = function.signature.params.len();
        for value in self.unused.drain(..).filter(|&value| counts[value] == 0 && value.index() >= params) {
            let op = &mut function.nodes[value].op;
            *op = if *op == Op::Result { Op::Result } else { Op::Nop };
        }
        function.use_counts = counts;
    }

    /// Whether a node that could fold has a phi for an operand that has turned out to be a number.
    fn has_late_constants(&self, f: &Function) -> bool {
        let is_late = |&value: &Value| f[value].op == Op::Param && f[self.redundant.resolve(value)].op == Op::Const;
        let may_fold = |op: Op| op.is_arithmetic() || matches!(op, Op::Select | Op::Branch | Op::Switch | Op::Guard);
        self.redundant.any()
            && f.blocks().flat_map(|block| f.params(block)).any(|phi| is_late(&phi))
            && f.nodes.ids().any(|user| may_fold(f[user].op) && f.operands(user).iter().any(is_late))
    }
}

struct Marker<'a> {
    redundant: &'a RedundantPhis<Value>,
    passed: &'a mut Vec<Value>,
    counts: &'a mut [u8],
}

impl Marker<'_> {
    #[inline(never)]
    fn sweep(mut self, function: &mut Function, unused: &mut Vec<Value>) {
        for value in span(0, function.nodes.len() as u32).rev() {
            let op = function[value].op;
            if (self.counts[value.index()] == 0) & !op.is_required() {
                unused.push(value);
            } else if op != Op::Param {
                self.mark_operands(function, value, |_, _| ());
            } else {
                self.mark_from_phi(function, value);
            }
        }
    }

    /// Marks a phi's inputs, and whatever they need that the sweep has passed.
    fn mark_from_phi(&mut self, function: &mut Function, phi: Value) {
        let revisit = |marker: &mut Self, operand: Value| {
            if operand > phi && marker.counts[operand.index()] == 0 {
                marker.passed.push(operand);
            }
        };
        let mut next = Some(phi);
        while let Some(user) = next {
            if function[user].op == Op::Param {
                let mut pool = std::mem::take(&mut function.pool);
                function.inputs(user).for_each(|index| self.mark(&mut pool[index], revisit));
                function.pool = pool;
            } else if !function[user].op.is_required() {
                self.mark_operands(function, user, revisit);
            }
            next = self.passed.pop();
        }
    }

    #[inline(always)]
    fn mark_operands(&mut self, function: &mut Function, user: Value, note: impl Fn(&mut Self, Value) + Copy) {
        let node = &mut function.nodes[user];
        let operands = match node.op.arity() {
            Some(arity) => &mut node.args[..arity],
            None => &mut function.pool[node.x().index()..][..node.y().index()],
        };
        operands.iter_mut().for_each(|operand| self.mark(operand, note));
    }

    #[inline(always)]
    fn mark(&mut self, operand: &mut Value, note: impl Fn(&mut Self, Value)) {
        *operand = self.redundant.resolve(*operand);
        note(self, *operand);
        let count = &mut self.counts[operand.index()];
        *count = count.saturating_add(1);
    }
}
