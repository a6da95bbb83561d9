//! Guards, checked arithmetic and the other operations of speculation.

use sheerleg_ir::{Op, Type, Value};

use super::Select;
use crate::aarch64::rule::Rule;
use crate::aarch64::word::{ADDS, SUBS, is_wide};
use crate::machine::Rules;

impl Select<'_> {
    pub(super) fn lower_speculation(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        let (x, y) = (node.x(), node.y());
        if node.op == Op::Guard {
            let exit = self.exit(value);
            return if self.is_zero(x) { Rule::Exit(exit) } else { Rule::Guard(self.test(x), exit) };
        }
        self.def(value);
        match node.op {
            Op::IsRetired => Rule::IsRetired,
            Op::AddressOf | Op::ReferenceAt => {
                self.read(x, Rules::TIED);
                Rule::Copy(Type::I64)
            }
            Op::CheckedMul => {
                self.read_int(x);
                self.read_int(y);
                Rule::CheckedProduct(node.ty, self.exit(value))
            }
            op => {
                let word = if op == Op::CheckedAdd { ADDS } else { SUBS };
                Rule::CheckedSum(self.arithmetic(word.wide(is_wide(node.ty)), x, y), self.exit(value))
            }
        }
    }
}
