//! Guards, checked arithmetic and the other operations of speculation.

use sheerleg_ir::{Op, Type, Value};

use super::Select;
use crate::machine::Rules;
use crate::x64::rule::{Alu, Rule, Source};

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
                let (op, alu) = match op {
                    Op::CheckedAdd => (Op::Add, Some(Alu::Add)),
                    Op::CheckedSub => (Op::Sub, Some(Alu::Sub)),
                    _ => (Op::Mul, None),
                };
                Rule::Checked(alu, node.ty, self.flag_operands(op, node.x(), Some(node.y())), self.exit(value))
            }
        }
    }
}
