//! Atomic accesses.

use sheerleg_ir::{Op, Value};

use super::Select;
use crate::aarch64::rule::Rule;
use crate::machine::Rules;

impl Select<'_> {
    pub(super) fn lower_atomic(&mut self, value: Value) -> Rule {
        let (function, node) = (self.function, self.function[value]);
        let is_loop = !matches!(node.op, Op::AtomicLoad | Op::AtomicStore);
        if node.op != Op::AtomicStore {
            self.def(value);
        }
        if is_loop {
            self.temp();
        }
        let rules = if is_loop { Rules::LATE } else { Rules::REGISTER };
        function.operands(value).iter().for_each(|&operand| self.read(operand, rules));
        Rule::Atomic(node.op, node.atomic_bits() as u8)
    }
}
