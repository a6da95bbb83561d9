//! Tests and what uses them: branches, switches, selects and traps.

use sheerleg_ir::{Op, Shape, Type, Value, VectorOp};

use super::moves::scalar;
use super::{Emitter, is_wide};
use crate::registers::Reg;
use crate::stream::Label;
use crate::x64::abi::XMM15;
use crate::x64::assembler::{Memory, Rm, extension};
use crate::x64::lower::condition_code;
use crate::x64::packed::{self, Packed};
use crate::x64::rule::{Alu, Cond, Source, Test, TestKind};

impl Emitter<'_> {
    /// Sets the flags, and gives the condition to look for.
    #[inline]
    pub(super) fn test(&mut self, test: &Test) -> Cond {
        match test.kind {
            TestKind::Kept => return test.cond,
            TestKind::Repeated => return self.own.selected_on.expect("a select came before"),
            _ => {}
        }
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
            (TestKind::Bit, _, Source::Immediate(number)) => {
                self.out.op(bits == 64, 0x0fba, extension(4), left);
                self.out.byte(number as u8);
            }
            (TestKind::Bit, _, _) => {
                let number = self.reg();
                self.out.op(bits == 64, 0x0fa3, number, left);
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
            self.float_mask(if test.cond == Cond::FLOAT_EQUAL { Op::FEq } else { Op::FNe }, ty, test.right);
            self.copy(Type::I32, result, XMM15.into());
            return self.out.alu_immediate(Alu::And, 32, result, 1);
        }
        let is_free = self.p.machine.operands[self.inst.uses()].iter().all(|operand| operand.at != result);
        let clears_first = is_free && test.kind != TestKind::Kept;
        if clears_first {
            self.out.alu(Alu::Xor, false, result, result);
        }
        let cond = self.test(test);
        self.out.op_on_byte(false, 0x0f90 | u16::from(cond.0), extension(0), result.into());
        if !clears_first {
            self.out.op_on_byte(false, 0x0fb6, result, result.into());
        }
    }

    pub(super) fn select(&mut self, ty: Type, test: &Test) {
        let (result, cond, if_true, if_false) = (self.reg(), self.test(test), self.rm(), self.rm());
        self.own.selected_on = Some(cond);
        self.keep_flags();
        let (cond, chosen, default) =
            if if_true == Rm::Reg(result) { (cond.negated(), if_false, if_true) } else { (cond, if_true, if_false) };
        self.out.mov(is_wide(ty), result, default);
        self.out.move_if(cond, is_wide(ty), result, chosen);
    }

    /// Turns a test's answer into the signs of a mask.
    pub(super) fn blend(&mut self, ty: Type, test: &Test) {
        let (result, answer) = (self.reg(), self.p.machine.operands[self.cursor].at);
        self.set(test);
        self.copy(Type::I32, XMM15, answer.into());
        let lanes = if ty == Type::F64 { Shape::I64x2 } else { Shape::I32x4 };
        self.shift_lanes_by(VectorOp::Shl, lanes, XMM15, XMM15, lanes.lane_bits() as u8 - 1);
        if ty == Type::V128 {
            self.unary(packed::broadcast(lanes), XMM15, XMM15);
        }
        self.blend_by_mask(ty, result);
    }

    pub(super) fn blend_by_comparing(&mut self, ty: Type, op: Op, compared: Type, right: Source) {
        let result = self.reg();
        self.float_mask(op, compared, right);
        self.blend_by_mask(ty, result);
    }

    fn blend_by_mask(&mut self, ty: Type, result: Reg) {
        let (if_true, if_false) = (self.reg(), self.reg());
        let lanes = if ty == Type::F64 { Shape::F64x2 } else { Shape::F32x4 };
        self.binary(packed::blend_by_sign(lanes, XMM15), result, if_false, if_true);
    }

    /// Takes the operands of a float test, and fills the low lane of xmm15 with its answer.
    fn float_mask(&mut self, op: Op, ty: Type, right: Source) {
        let predicate = match op {
            Op::FEq => 0,
            Op::FLt => 1,
            Op::FLe => 2,
            Op::FNe => 4,
            Op::FGe => 13,
            _ => 14,
        };
        let (x, y) = (self.reg(), self.source(right));
        self.binary(Packed { prefix: scalar(ty), wide: false, opcode: 0x1c2, immediate: Some(predicate) }, XMM15, x, y);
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
        self.compare_cases(switch, |emitter, op, bound| {
            emitter.out.alu_immediate(Alu::Cmp, 32, index, bound as i32);
            Some(condition_code(op))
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
        if self.p.frame.has_landing_pads {
            // `notrack`, since the table is read-only and its index was checked.
            self.out.byte(0x3e);
        }
        self.out.op(false, 0xff, extension(4), address);
    }
}
