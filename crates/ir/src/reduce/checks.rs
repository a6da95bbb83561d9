//! Drops the checks that cannot fail, and learns from those that stay.

use super::Reducer;
use crate::{Node, Op, Value};

impl Reducer {
    /// Appends a guard or `trap_if`, which goes on only where its condition is `truth`, unless that is known.
    pub fn check(&mut self, check: Node, truth: bool) {
        if self.known_condition(check.x()) != Some(truth) {
            self.append(check);
            self.assume(check.x(), truth);
        }
    }

    /// Arithmetic that deoptimizes on overflow, unless its operands' ranges rule that out.
    pub fn checked(&mut self, mut node: Node) -> Value {
        let op = node.op.unchecked().expect("it is checked arithmetic");
        if op != Op::Sub && self.function[node.x()].op == Op::Const {
            node.args.swap(0, 1);
        }
        let [x, y] = [node.x(), node.y()].map(|operand| {
            let (low, high) = self.range_here(operand).signed();
            [i128::from(low), i128::from(high)]
        });
        let fits = |a: i128, b: i128| {
            let exact = match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                _ => a * b,
            };
            i128::from(node.ty.signed(exact as u64)) == exact
        };
        // Each of the three has its extremes at the ends of the ranges.
        if x.iter().all(|&a| y.iter().all(|&b| fits(a, b))) {
            return self.binary(op, node.ty, node.x(), node.y());
        }
        self.append_once(node)
    }
}
