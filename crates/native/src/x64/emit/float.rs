//! Float arithmetic and conversions. xmm14 and xmm15 are free for use within an instruction.

use sheerleg_ir::{Op, Trap, Type};

use super::integer::SHIFT_RIGHT;
use super::moves::scalar;
use super::{Emitter, is_wide};
use crate::registers::Reg;
use crate::x64::abi::{XMM14, XMM15};
use crate::x64::assembler::{Memory, Prefix, Rm, extension};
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

    pub(super) fn truncate(&mut self, op: Op, from: Type, to: Type) {
        let (result, spare, x) = (self.reg(), self.reg(), self.reg());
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
        }
        self.out.vex(scalar(from), wide || !is_signed, 0x12c, result, Reg::NONE, input.into());
        if wide && !is_signed {
            let half = self.pooled_float(from, half);
            self.arithmetic(SUB, from, XMM15, input, half);
            self.out.vex(scalar(from), true, 0x12c, spare, Reg::NONE, XMM15.into());
            // bts spare, 63
            self.out.op(true, 0x0fba, extension(5), spare);
            self.out.byte(63);
            self.out.op(true, 0x85, result, result);
            self.move_if(Cond::SIGN, true, result, spare.into());
        }

        // A signed conversion has already given the least integer for whatever is too low.
        if matches!(op, Op::TruncSatS | Op::TruncSatU) {
            self.out.mov_immediate(spare, to.mask() >> u32::from(is_signed));
            self.compare_floats(is_wide(from), x, too_high);
            self.move_if(Cond::ABOVE_EQUAL, wide, result, spare.into());
        }
        if op == Op::TruncSatS {
            self.out.mov_immediate(spare, 0);
            self.move_if(Cond::PARITY, wide, result, spare.into());
        }
    }

    pub(super) fn convert_to_float(&mut self, op: Op, from: Type, to: Type) {
        let result = self.reg();
        // The conversion keeps the rest of a register, and would wait for whatever wrote it.
        self.zero_float(result);
        let convert = |this: &mut Self, x: Rm| {
            this.out.vex(scalar(to), is_wide(from) || op == Op::ConvertU, 0x12a, result, result, x)
        };
        if self.inst.temps == 0 {
            let x = self.rm();
            return convert(self, x);
        }
        let (half, x) = (self.reg(), self.reg());
        convert(self, x.into());
        self.out.op(true, 0x85, x, x);
        let done = self.out.skip_if(Cond::SIGN.negated());
        // Halves it, with the lost bit kept so that it still rounds the same way.
        self.out.mov(true, half, x);
        self.out.shift_immediate(SHIFT_RIGHT, true, half, 1);
        let even = self.out.skip_if(Cond::ABOVE_EQUAL);
        self.out.alu_immediate(Alu::Or, 64, half, 1);
        self.out.bind(even);
        convert(self, half.into());
        self.arithmetic(ADD, to, result, result, result.into());
        self.out.bind(done);
    }
}
