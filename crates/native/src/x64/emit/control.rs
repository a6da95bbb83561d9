//! Tests and what uses them: branches, switches, selects and traps.

use sheerleg_ir::{Type, Value};

use super::moves::scalar;
use super::{Emitter, is_wide};
use crate::registers::Reg;
use crate::stream::Label;
use crate::x64::abi::XMM15;
use crate::x64::assembler::{Memory, Rm, extension};
use crate::x64::rule::{Alu, Cond, Source, Test, TestKind};

impl Emitter<'_> {
    /// Sets the flags, and gives the condition to look for.
    #[inline]
    pub(super) fn test(&mut self, test: &Test) -> Cond {
        let (bits, left) = (test.bits, self.source(test.left));
        match (test.kind, left, test.right) {
            (TestKind::Compare, Rm::Reg(x), Source::Immediate(0)) => {
                if self.own.flags == Some((self.out.mark(), x, bits)) {
                    match test.cond {
                        Cond::EQUAL | Cond::NOT_EQUAL => return test.cond,
                        Cond::LESS => return Cond::SIGN,
                        Cond::GREATER_EQUAL => return Cond::SIGN.negated(),
                        _ => {}
                    }
                }
                self.out.sized(bits, 0x85, x, left);
            }
            (TestKind::AnyBit | TestKind::AnyZeroLane, Rm::Reg(x), _) => self.test_vector(test.kind, bits, x),
            (TestKind::Compare, _, Source::Immediate(value)) => self.out.alu_immediate(Alu::Cmp, bits, left, value),
            (TestKind::And, _, Source::Immediate(mask)) => {
                self.out.sized(bits, 0xf7, extension(0), left);
                self.out.immediate(bits, mask);
            }
            (TestKind::And, _, _) => {
                let right = self.reg();
                self.out.sized(bits, 0x85, right, left);
            }
            (kind, Rm::Reg(x), right) => match (kind, self.source(right)) {
                (TestKind::Float, right) => self.compare_floats(bits == 64, x, right),
                (_, right) => self.out.alu(Alu::Cmp, bits == 64, x, right),
            },
            (_, Rm::Memory(_), _) => unreachable!("memory is compared only with an immediate"),
        }
        test.cond
    }

    pub(super) fn set(&mut self, test: &Test) {
        let result = self.reg();
        if matches!(test.cond, Cond::FLOAT_EQUAL | Cond::FLOAT_NOT_EQUAL) {
            let ty = if test.bits == 64 { Type::F64 } else { Type::F32 };
            let (x, mut y) = (self.reg(), self.source(test.right));
            if matches!(test.right, Source::Pooled(_)) {
                // A reference to the data must end its instruction.
                self.copy(ty, XMM15, y);
                y = XMM15.into();
            }
            self.out.vex(scalar(ty), false, 0x1c2, XMM15, x, y);
            self.out.byte(if test.cond == Cond::FLOAT_EQUAL { 0 } else { 4 });
            self.copy(Type::I32, result, XMM15.into());
            return self.out.alu_immediate(Alu::And, 32, result, 1);
        }
        let clears_first = self.p.machine.operands[self.inst.uses()].iter().all(|operand| operand.at != result);
        if clears_first {
            self.out.alu(Alu::Xor, false, result, result);
        }
        let cond = self.test(test);
        self.out.op_on_byte(false, 0x0f90 | u16::from(cond.0), extension(0), result.into());
        if !clears_first {
            self.out.op_on_byte(false, 0x0fb6, result, result.into());
        }
    }

    pub(super) fn move_if(&mut self, cond: Cond, wide: bool, to: Reg, from: Rm) {
        self.out.op(wide, 0x0f40 | u16::from(cond.0), to, from);
    }

    pub(super) fn select(&mut self, ty: Type, test: &Test) {
        let (result, cond, if_true, if_false) = (self.reg(), self.test(test), self.rm(), self.rm());
        let (cond, chosen, default) =
            if if_true == Rm::Reg(result) { (cond.negated(), if_false, if_true) } else { (cond, if_true, if_false) };
        self.copy(ty, result, default);
        if !ty.is_float_or_vector() {
            return self.move_if(cond, is_wide(ty), result, chosen);
        }
        let done = self.out.skip_if(cond.negated());
        self.copy(ty, result, chosen);
        self.out.bind(done);
    }

    #[inline]
    pub(super) fn branch(&mut self, test: &Test) {
        let (cond, (is_negated, taken, other)) = (self.test(test), self.branch_targets());
        let mut cond = if is_negated { cond.negated() } else { cond };
        if cond == Cond::FLOAT_EQUAL {
            self.out.jump_if(Cond::PARITY, Label(other.0));
            cond = Cond::EQUAL;
        } else if cond == Cond::FLOAT_NOT_EQUAL {
            self.out.jump_if(Cond::PARITY, Label(taken.0));
            cond = Cond::NOT_EQUAL;
        }
        self.out.jump_if(cond, Label(taken.0));
        self.go_to(other);
    }

    pub(super) fn switch_by_comparing(&mut self, switch: Value) {
        let index = self.rm();
        self.compare_cases(switch, |emitter, bound| {
            emitter.out.alu_immediate(Alu::Cmp, 32, index, bound as i32);
            Some(Cond::BELOW)
        });
    }

    pub(super) fn switch_by_table(&mut self, switch: Value, padded: Option<u16>) {
        let (address, distance, index) = (self.reg(), self.reg(), self.reg());
        let table = self.case_table(switch, padded, |emitter, bound| {
            emitter.out.alu_immediate(Alu::Cmp, 32, index, bound as i32);
            Some(Cond::ABOVE_EQUAL)
        });
        self.out.op(true, 0x8d, address, Memory::data(table));
        self.out.op(true, 0x63, distance, Memory::indexed(address, index, 2));
        self.out.alu(Alu::Add, true, address, distance);
        self.out.op(false, 0xff, extension(4), address);
    }
}
