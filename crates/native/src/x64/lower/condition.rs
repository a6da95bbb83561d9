//! Fuses tests into the branches, selects and traps that use them. A test with several users is repeated for each.

use sheerleg_ir::{Node, Op, Type, Typing, Value, VectorOp};

use super::Select;
use crate::machine::Rules;
use crate::x64::rule::{Cond, Rule, Source, Test, TestKind};

impl Select<'_> {
    pub(super) fn lower_set(&mut self, value: Value) -> Rule {
        self.def(value);
        // Fused users repeat the test, so its operands' loads may move here only if there are none.
        let test = self.compare(value, self.function.use_count(value) == 1);
        // Then the result is cleared beforehand, and needs no extension afterward.
        self.read_all_late();
        Rule::Set(test)
    }

    /// A test with one condition code.
    pub(super) fn test(&mut self, condition: Value) -> Test {
        match self.function[condition].op {
            Op::FEq | Op::FNe => self.compare_with_zero(condition, Cond::NOT_EQUAL, false),
            _ => self.branch_test(condition),
        }
    }

    /// Adds the operands of a test for whether an `i32` is not zero.
    #[inline]
    pub(super) fn branch_test(&mut self, condition: Value) -> Test {
        let node = &self.function[condition];
        if node.op.is_test() && self.is_local(condition) {
            self.compare(condition, self.function.use_count(condition) == 1)
        } else {
            self.compare_with_zero(condition, Cond::NOT_EQUAL, true)
        }
    }

    /// `runs_once` says that no other instruction repeats this comparison, so it may absorb its operands.
    fn compare(&mut self, test: Value, runs_once: bool) -> Test {
        let node = &self.function[test];
        if node.op.typing() == Typing::FloatTest {
            return self.compare_floats(node, runs_once);
        } else if let Some(test) = self.kept_flags(test, runs_once) {
            return test;
        }
        let (mut op, mut x, mut y) = (node.op, node.x(), node.y());
        if self.prefers_right(x, y) {
            (op, x, y) = (op.swapped().unwrap_or(op), y, x);
        }
        let (cond, bits) = (condition_code(op), self.function[x].ty.bits() as u8);
        match self.immediate(y) {
            Some(0) if matches!(op, Op::Eq | Op::Ne) => self.compare_with_zero(x, cond, runs_once),
            Some(constant) => self.compare_with_immediate(x, constant, cond, runs_once),
            None => {
                self.read_int(x, Rules::REGISTER);
                Test {
                    kind: TestKind::Compare,
                    bits,
                    cond,
                    left: Source::Operand,
                    right: self.right_operand(y, runs_once),
                }
            }
        }
    }

    pub(super) fn right_operand(&mut self, value: Value, runs_once: bool) -> Source {
        if runs_once || self.function[value].op == Op::Const {
            return self.source(value, Rules::REGISTER);
        }
        self.read_int(value, Rules::ANYWHERE);
        Source::Operand
    }

    fn compare_with_zero(&mut self, x: Value, cond: Cond, runs_once: bool) -> Test {
        let node = &self.function[x];
        let absorbs = runs_once && self.can_absorb(x);
        match node.op {
            // These tests have no opposite.
            op if absorbs && op.is_test() && op.negated().is_none() => {
                let test = self.compare(x, true);
                Test { cond: if cond == Cond::EQUAL { test.cond.negated() } else { test.cond }, ..test }
            }
            Op::VectorUnary if absorbs && matches!(node.shaped().op, VectorOp::AnyTrue | VectorOp::AllTrue) => {
                self.vector_test(node, cond)
            }
            Op::And if absorbs => {
                if let Some(test) = self.test_bit(node, cond) {
                    return test;
                }
                let (kind, mut bits) = (TestKind::And, node.ty.bits() as u8);
                let Some(mask) = self.immediate(node.y()) else {
                    self.read_int(node.x(), Rules::ANYWHERE);
                    self.read_int(node.y(), Rules::REGISTER);
                    return Test { kind, bits, cond, left: Source::Operand, right: Source::Operand };
                };
                let (load, is_byte) = (&self.function[node.x()], u8::try_from(mask).is_ok());
                let width = self.is_fusable_load(node.x()).then(|| load.access().bits(load.ty) as u8);
                let left = if let Some(width) = width.filter(|&width| width == bits || width == 8 && is_byte) {
                    bits = width;
                    self.fuse_load(node.x(), Rules::REGISTER)
                } else {
                    bits = if is_byte { 8 } else { bits };
                    self.read_int(node.x(), Rules::ANYWHERE);
                    Source::Operand
                };
                Test { kind, bits, cond, left, right: Source::Immediate(mask) }
            }
            _ => self.compare_with_immediate(x, 0, cond, runs_once),
        }
    }

    /// `x & (1 << n)`, `(x >> n) & 1`, or a mask of one bit that no immediate holds.
    fn test_bit(&mut self, and: &Node, cond: Cond) -> Option<Test> {
        let shift = |value: Value, ops: &[Op]| {
            Some(&self.function[value]).filter(|node| ops.contains(&node.op) && self.can_absorb(value))
        };
        let (x, number) = match self.function[and.y()].constant().map(|mask| mask.bits()) {
            Some(1) => shift(and.x(), &[Op::ShrU, Op::ShrS]).map(|shift| (shift.x(), Some(shift.y())))?,
            Some(mask) if mask.is_power_of_two() && self.immediate(and.y()).is_none() => (and.x(), None),
            Some(_) => return None,
            None => [(and.x(), and.y()), (and.y(), and.x())].into_iter().find_map(|(x, mask)| {
                let shift = shift(mask, &[Op::Shl]).filter(|shift| self.immediate(shift.x()) == Some(1))?;
                Some((x, Some(shift.y())))
            })?,
        };
        // In memory, the number would not be taken modulo the width.
        self.read_int(x, Rules::REGISTER);
        let right = match number {
            Some(number) => self.immediate(number).map_or_else(|| self.in_register(number), Source::Immediate),
            None => Source::Immediate(self.function[and.y()].constant()?.bits().ilog2() as i32),
        };
        let (bits, left) = (and.ty.bits() as u8, Source::Operand);
        Some(match right {
            // Unlike `bt`, this fuses with a branch.
            Source::Immediate(number @ 0..31) => {
                Test { kind: TestKind::And, bits: 32, cond, left, right: Source::Immediate(1 << number) }
            }
            _ if cond == Cond::EQUAL => Test { kind: TestKind::Bit, bits, cond: Cond::ABOVE_EQUAL, left, right },
            _ => Test { kind: TestKind::Bit, bits, cond: Cond::BELOW, left, right },
        })
    }

    fn compare_with_immediate(&mut self, x: Value, constant: i32, mut cond: Cond, runs_once: bool) -> Test {
        let node = &self.function[x];
        let (kind, mut bits, right) = (TestKind::Compare, node.ty.bits() as u8, Source::Immediate(constant));
        let fits = runs_once
            && self.is_fusable_load(x)
            && node.access().narrow.is_none_or(|narrow| match (narrow.is_signed(), narrow.bits()) {
                (false, 8) => u8::try_from(constant).is_ok(),
                (true, 32) => true,
                (false, 32) => constant >= 0,
                // A 16-bit immediate would stall Intel's decoders.
                (signed, _) => i8::try_from(constant).is_ok() && (signed || constant >= 0),
            });
        if !fits {
            self.read_int(x, Rules::ANYWHERE);
            return Test { kind, bits, cond, left: Source::Operand, right };
        }
        if let Some(narrow) = node.access().narrow {
            bits = narrow.bits() as u8;
            cond = if narrow.is_signed() { cond } else { unsigned(cond) };
        }
        Test { kind, bits, cond, left: self.fuse_load(x, Rules::REGISTER), right }
    }

    /// Only "above" conditions are false of NaN, so a "less" exchanges its operands.
    fn compare_floats(&mut self, node: &Node, runs_once: bool) -> Test {
        let (x, y) = if matches!(node.op, Op::FLt | Op::FLe) { (node.y(), node.x()) } else { (node.x(), node.y()) };
        let bits = if self.function[x].ty == Type::F32 { 32 } else { 64 };
        self.read(x, Rules::REGISTER);
        let right = self.right_operand(y, runs_once);
        Test { kind: TestKind::Float, bits, cond: condition_code(node.op), left: Source::Operand, right }
    }
}

pub(in crate::x64) fn condition_code(op: Op) -> Cond {
    match op {
        Op::Eq => Cond::EQUAL,
        Op::Ne => Cond::NOT_EQUAL,
        Op::LtS => Cond::LESS,
        Op::LeS => Cond::LESS_EQUAL,
        Op::GtS => Cond::GREATER,
        Op::GeS => Cond::GREATER_EQUAL,
        Op::LtU => Cond::BELOW,
        Op::LeU => Cond::BELOW_EQUAL,
        Op::GtU | Op::FGt | Op::FLt => Cond::ABOVE,
        Op::GeU | Op::FGe | Op::FLe => Cond::ABOVE_EQUAL,
        Op::FEq => Cond::FLOAT_EQUAL,
        Op::FNe => Cond::FLOAT_NOT_EQUAL,
        _ => unreachable!("`{}` is not a test", op.name()),
    }
}

fn unsigned(cond: Cond) -> Cond {
    match cond {
        Cond::LESS => Cond::BELOW,
        Cond::LESS_EQUAL => Cond::BELOW_EQUAL,
        Cond::GREATER => Cond::ABOVE,
        Cond::GREATER_EQUAL => Cond::ABOVE_EQUAL,
        _ => cond,
    }
}
