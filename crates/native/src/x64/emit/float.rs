//! Float arithmetic and conversions. xmm14 and xmm15 are free for use within an instruction.

use sheerleg_ir::{Op, Shape, Trap, Type, VectorOp};

use super::moves::scalar;
use super::{Emitter, is_wide};
use crate::registers::Reg;
use crate::x64::abi::{XMM14, XMM15};
use crate::x64::assembler::{Memory, Prefix, Rm, SHIFT_RIGHT, extension};
use crate::x64::packed;
use crate::x64::rule::{Alu, Cond, Source};

const SQRT: u16 = 0x151;
const AND: u16 = 0x154;
const OR: u16 = 0x156;
const XOR: u16 = 0x157;
const ADD: u16 = 0x158;
const MUL: u16 = 0x159;
const SUB: u16 = 0x15c;
const MIN: u16 = 0x15d;
const DIV: u16 = 0x15e;
const MAX: u16 = 0x15f;

impl Emitter<'_> {
    fn arithmetic(&mut self, opcode: u16, ty: Type, result: Reg, x: Reg, y: Rm) {
        self.out.vex(scalar(ty), false, opcode, result, x, y);
    }

    fn with_mask(&mut self, opcode: u16, result: Reg, x: Reg, mask: u64) {
        let mask = Memory::data(self.out.pool(mask, 16));
        self.out.vex(Prefix::None, false, opcode, result, x, mask.into());
    }

    pub(super) fn compare_floats(&mut self, wide: bool, x: Reg, y: Rm) {
        self.out.vex(if wide { Prefix::P66 } else { Prefix::None }, false, 0x12e, x, Reg::NONE, y);
    }

    fn pooled_float(&mut self, ty: Type, value: f64) -> Rm {
        self.pooled(ty, if is_wide(ty) { value.to_bits() } else { (value as f32).to_bits().into() })
    }

    pub(super) fn float_binary(&mut self, op: Op, ty: Type, source: Source) {
        let (result, x, y) = (self.reg(), self.reg(), self.source(source));
        match (op, y) {
            (Op::FAdd, _) => self.arithmetic(ADD, ty, result, x, y),
            (Op::FSub, _) => self.arithmetic(SUB, ty, result, x, y),
            (Op::FMul, _) => self.arithmetic(MUL, ty, result, x, y),
            (Op::FDiv, _) => self.arithmetic(DIV, ty, result, x, y),
            (Op::FCopysign, Rm::Reg(y)) => {
                self.with_mask(AND, XMM15, y, !(ty.mask() >> 1) & ty.mask());
                self.with_mask(AND, result, x, ty.mask() >> 1);
                self.out.vex(Prefix::None, false, OR, result, result, XMM15.into());
            }
            _ => self.min_or_max(op == Op::FMin, ty, result, x, y),
        }
    }

    pub(super) fn float_extreme(&mut self, is_min: bool, ty: Type, source: Source) {
        let (result, x, y) = (self.reg(), self.reg(), self.source(source));
        self.arithmetic(if is_min { MIN } else { MAX }, ty, result, x, y);
    }

    pub(super) fn multiply_add(&mut self, ty: Type, source: Source) {
        const FMADD231: u16 = 0x2b9;
        let (result, z, x, y) = (self.reg(), self.reg(), self.reg(), self.source(source));
        self.copy(ty, result, z.into());
        self.out.vex(Prefix::P66, is_wide(ty), FMADD231, result, x, y);
    }

    /// The processor's own give the second operand if the two are equal or either is NaN.
    fn min_or_max(&mut self, is_min: bool, ty: Type, result: Reg, x: Reg, y: Rm) {
        let done = self.out.label();
        self.compare_floats(is_wide(ty), x, y);
        let (differ, nan) = (self.out.skip_if(Cond::NOT_EQUAL), self.out.skip_if(Cond::PARITY));
        self.out.vex(Prefix::None, false, if is_min { OR } else { AND }, result, x, y);
        self.out.jump(done);
        self.out.bind(nan);
        self.arithmetic(ADD, ty, result, x, y);
        self.out.jump(done);
        self.out.bind(differ);
        self.arithmetic(if is_min { MIN } else { MAX }, ty, result, x, y);
        self.out.bind(done);
    }

    pub(super) fn float_unary(&mut self, op: Op, ty: Type) {
        let (result, x) = (self.reg(), self.reg());
        let rounding = match op {
            Op::FNeg => return self.with_mask(XOR, result, x, !(ty.mask() >> 1) & ty.mask()),
            Op::FAbs => return self.with_mask(AND, result, x, ty.mask() >> 1),
            Op::FSqrt => return self.arithmetic(SQRT, ty, result, x, x.into()),
            Op::Promote | Op::Demote => return self.arithmetic(0x15a, ty, result, x, x.into()),
            Op::FNearest => 0,
            Op::FFloor => 1,
            Op::FCeil => 2,
            Op::FTrunc => 3,
            _ => unreachable!("`{}` is not unary float arithmetic", op.name()),
        };
        self.out.vex(Prefix::P66, false, 0x30a + u16::from(is_wide(ty)), result, x, x.into());
        self.out.byte(rounding | 8);
    }

    /// The processor gives the least integer for NaN and whatever is out of range, so any other result stands.
    pub(super) fn truncate(&mut self, op: Op, from: Type, to: Type) {
        let (result, spare, x) = (self.reg(), self.reg(), self.reg());
        let is_signed = matches!(op, Op::TruncS | Op::TruncSatS);
        self.out.vex(scalar(from), is_wide(to) || !is_signed, 0x12c, result, Reg::NONE, x.into());
        let is_in_range = if is_signed {
            self.out.alu_immediate(Alu::Cmp, to.bits() as u8, result, 1);
            Cond::OVERFLOW.negated()
        } else if is_wide(to) {
            self.out.op(true, 0x85, result, result);
            Cond::SIGN.negated()
        } else {
            self.out.mov(false, spare, result);
            self.out.alu(Alu::Cmp, true, spare, result);
            Cond::EQUAL
        };
        let done = self.out.skip_if(is_in_range);
        self.truncate_extreme(op, (from, to), [result, spare, x]);
        self.out.bind(done);
    }

    /// Traps on, clamps or completes a conversion that the processor's own has failed at.
    fn truncate_extreme(&mut self, op: Op, (from, to): (Type, Type), [result, spare, x]: [Reg; 3]) {
        let (is_signed, wide) = (matches!(op, Op::TruncS | Op::TruncSatS), is_wide(to));
        let half = (1u64 << (to.bits() - 1)) as f64;
        let too_high = self.pooled_float(from, if is_signed { half } else { 2.0 * half });
        if matches!(op, Op::TruncS | Op::TruncU) {
            let too_low = match from {
                _ if !is_signed => -1.0,
                Type::F32 => (-half as f32).next_down().into(),
                _ => (-half).next_down().min(-half - 1.0),
            };
            let too_low = self.pooled_float(from, too_low);
            self.compare_floats(is_wide(from), x, too_low);
            self.trap_if(Cond::PARITY, Trap::InvalidConversion);
            self.trap_if(Cond::BELOW_EQUAL, Trap::IntegerOverflow);
            self.compare_floats(is_wide(from), x, too_high);
            self.trap_if(Cond::ABOVE_EQUAL, Trap::IntegerOverflow);
        }

        let mut input = x;
        if op == Op::TruncSatU {
            // Makes NaN and negative numbers zero.
            self.zero_float(XMM14);
            self.arithmetic(MAX, from, XMM14, x, XMM14.into());
            input = XMM14;
            self.out.vex(scalar(from), true, 0x12c, result, Reg::NONE, input.into());
        }
        if wide && !is_signed {
            let half = self.pooled_float(from, half);
            self.arithmetic(SUB, from, XMM15, input, half);
            self.out.vex(scalar(from), true, 0x12c, spare, Reg::NONE, XMM15.into());
            // bts spare, 63
            self.out.op(true, 0x0fba, extension(5), spare);
            self.out.byte(63);
            self.out.op(true, 0x85, result, result);
            self.out.move_if(Cond::SIGN, true, result, spare);
        }

        // A signed conversion has already given the least integer for whatever is too low.
        if matches!(op, Op::TruncSatS | Op::TruncSatU) {
            self.out.mov_immediate(spare, to.mask() >> u32::from(is_signed));
            self.compare_floats(is_wide(from), x, too_high);
            self.out.move_if(Cond::ABOVE_EQUAL, wide, result, spare);
        }
        if op == Op::TruncSatS {
            self.out.mov_immediate(spare, 0);
            self.out.move_if(Cond::PARITY, wide, result, spare);
        }
    }

    pub(super) fn convert_to_float(&mut self, op: Op, from: Type, to: Type) {
        let result = self.reg();
        match (op, from, to) {
            (Op::ConvertU, Type::I64, Type::F64) => self.unsigned_to_double(result),
            (Op::ConvertU, Type::I64, _) => self.unsigned_to_single(result),
            _ => {
                let x = self.rm();
                self.signed_to_float(is_wide(from) || op == Op::ConvertU, to, result, x);
            }
        }
    }

    fn signed_to_float(&mut self, wide: bool, to: Type, result: Reg, x: Rm) {
        // The conversion keeps the rest of a register, and would wait for whatever wrote it.
        self.zero_float(result);
        self.out.vex(scalar(to), wide, 0x12a, result, result, x);
    }

    /// Makes each half the fraction of a power of two. Those come off exactly, so the sum is rounded once.
    fn unsigned_to_double(&mut self, result: Reg) {
        let (x, powers) = (self.reg(), [52, 84].map(|exponent| (1023 + exponent) << 52));
        self.copy(Type::I64, result, x.into());
        let exponents = Shape::I32x4.collect(|lane| powers[usize::from(lane) % 2] >> 32);
        self.with_constant(packed::interleave(Shape::I32x4, false), result, result, exponents);
        let powers = self.pooled_vector(Shape::F64x2.collect(|lane| powers[usize::from(lane)]));
        self.lanewise(VectorOp::Sub, Shape::F64x2, result, result, powers);
        self.binary(packed::interleave(Shape::I64x2, true), XMM15, result, result);
        self.arithmetic(ADD, Type::F64, result, result, XMM15.into());
    }

    /// Halves a number that would look negative, with the lost bit kept so that it still rounds the same way.
    fn unsigned_to_single(&mut self, result: Reg) {
        let (half, x) = (self.reg(), self.reg());
        self.out.mov(false, half, x);
        self.out.alu_immediate(Alu::And, 32, half, 1);
        self.out.alu(Alu::Add, false, half, half);
        self.out.alu(Alu::Or, true, half, x);
        self.out.shift_immediate(SHIFT_RIGHT, true, half, 1);
        self.out.op(true, 0x85, x, x);
        self.out.move_if(Cond::SIGN.negated(), true, half, x);
        self.signed_to_float(true, Type::F32, result, half.into());
        self.arithmetic(ADD, Type::F32, XMM14, result, result.into());
        self.copy(Type::I64, XMM15, x.into());
        self.binary(packed::blend_by_sign(Shape::F64x2, XMM15), result, result, XMM14);
    }
}
