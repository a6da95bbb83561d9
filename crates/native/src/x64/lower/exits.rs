//! Guards, checked arithmetic and the other operations of speculation.

use sheerleg_ir::{Op, Type, Value};

use super::Select;
use crate::machine::Rules;
use crate::x64::rule::{Rule, Source};

impl Select<'_> {
    pub(super) fn lower_speculation(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        if node.op == Op::Guard {
            let exit = self.exit(value);
            let always_fails = self.immediate(node.x()) == Some(0);
            return if always_fails { Rule::Exit(exit) } else { Rule::Guard(self.branch_test(node.x()), exit) };
        }
        self.def(value);
        match node.op {
            Op::IsRetired => Rule::IsRetired,
            Op::AddressOf | Op::ReferenceAt => {
                self.read(node.x(), Rules::TIED.and(Rules::ANYWHERE));
                Rule::Extend(Type::I64, None, Source::Operand)
            }
            op => {
                let swap = op != Op::CheckedSub && self.prefers_right(node.x(), node.y());
                let (x, y) = if swap { (node.y(), node.x()) } else { (node.x(), node.y()) };
                self.read_int(x, Rules::TIED.and(Rules::ANYWHERE));
                let source = self.second_operand(if op == Op::CheckedSub { Op::Sub } else { Op::Add }, y);
                Rule::Checked(op, node.ty, source, self.exit(value))
            }
        }
    }
}
