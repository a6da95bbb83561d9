//! Arithmetic that sets the flags or takes a carry, and products of twice the width.

use sheerleg_ir::{Op, Value};

use super::Select;
use crate::flags::{Flag, FlagSource};
use crate::machine::Rules;
use crate::x64::abi::{RAX, RDX};
use crate::x64::rule::{Alu, Cond, Rule, Source, Test, TestKind};

impl Select<'_> {
    /// A test that the flags of the instruction before will answer, if there can be one.
    #[inline]
    pub(super) fn kept_flags(&mut self, test: Value, runs_once: bool) -> Option<Test> {
        let (flag, holds) = self.flag_for(test, runs_once)?;
        let cond = if matches!(flag, Flag::Carry | Flag::Borrow) { Cond::BELOW } else { Cond::OVERFLOW };
        Some(Test::without_operands(TestKind::Kept, if holds { cond } else { cond.negated() }))
    }

    pub(super) fn lower_flag_source(&mut self, source: FlagSource) -> Rule {
        let FlagSource { op, x, y, result, carry } = source;
        match (op, y, result) {
            (Op::MulOverflowsU, Some(y), _) => return self.multiply_wide(false, [x, y], result, None),
            // A test for signed overflow comes here too, and reads other flags of the same instruction.
            (Op::Sub, Some(y), None) => {
                self.read_int(x, Rules::REGISTER);
                let (bits, right) = (self.function[x].ty.bits() as u8, self.source_or_immediate(y, Rules::REGISTER));
                let test = Test { kind: TestKind::Compare, bits, cond: Cond::BELOW, left: Source::Operand, right };
                return Rule::Compare(test);
            }
            _ => {}
        }
        let alu = match (op, carry) {
            (Op::Add, None) => Some(Alu::Add),
            (Op::Add, Some(_)) => Some(Alu::Adc),
            (Op::Sub, None) => Some(Alu::Sub),
            (Op::Sub, Some(_)) => Some(Alu::Sbb),
            _ => None,
        };
        let rule = Rule::WithFlags(alu, self.def_result(&source), self.flag_operands(op, x, y));
        if let Some(carry) = carry {
            self.precede_with(self.carry_source(carry));
        }
        rule
    }

    /// Adds the operands of a two-address instruction. No `y` means zero.
    pub(super) fn flag_operands(&mut self, op: Op, x: Value, y: Option<Value>) -> Source {
        let (x, y) = match y {
            Some(y) if op != Op::Sub && self.prefers_right(x, y) => (y, Some(x)),
            _ => (x, y),
        };
        self.read_int(x, Rules::TIED.and(Rules::ANYWHERE));
        y.map_or(Source::Immediate(0), |y| self.second_operand(op, y))
    }

    /// Selects an upper half of a product, or a lower half that the upper one has joined.
    pub(super) fn lower_halves(&mut self, value: Value, other: Option<Value>) -> Rule {
        let node = self.function[value];
        let (low, high) = if node.op == Op::Mul { (Some(value), other) } else { (other, Some(value)) };
        let is_signed = high.is_some_and(|high| self.function[high].op == Op::MulHighS);
        self.multiply_wide(is_signed, [node.x(), node.y()], low, high)
    }

    fn multiply_wide(&mut self, is_signed: bool, [x, y]: [Value; 2], low: Option<Value>, high: Option<Value>) -> Rule {
        let ty = self.function[x].ty;
        for (half, reg) in [(low, RAX), (high, RDX)] {
            half.into_iter().for_each(|half| self.def_in(half, reg));
        }
        self.read_in(x, RAX);
        self.read_in(y, RDX);
        Rule::MultiplyWide(is_signed, ty)
    }
}
