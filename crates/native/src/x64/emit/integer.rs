//! Integer arithmetic. The allocator sees three operands, and the copy that two-address forms need is made here.

use sheerleg_ir::{Op, Type};

use super::{Emitter, is_wide};
use crate::registers::Reg;
use crate::x64::abi::{RAX, RDX};
use crate::x64::assembler::{Memory, Prefix, Rm, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, extension};
use crate::x64::rule::{Alu, Cond, Source};

impl Emitter<'_> {
    #[inline]
    pub(super) fn alu(&mut self, op: Alu, ty: Type, source: Source) {
        let (result, x, wide) = (self.reg(), self.rm(), is_wide(ty));
        let sum = |base: Reg| (op == Alu::Add && base != result).then_some(base);
        if let Source::Immediate(value) = source {
            if let Rm::Reg(x) = x
                && let Some(base) = sum(x)
            {
                return self.out.op(wide, 0x8d, result, Memory::at(base, value));
            }
            self.out.mov(wide, result, x);
            // A 32-bit `and` clears the upper half as well, in fewer bytes.
            let bits = if op == Alu::And && value >= 0 { 32 } else { ty.bits() as u8 };
            match (op, value) {
                (Alu::Add, 1 | -1) => self.out.op(wide, 0xff, extension(u8::from(value < 0)), result),
                _ => self.out.alu_immediate(op, bits, result, value),
            }
        } else {
            let y = self.source(source);
            if let (Rm::Reg(x), Rm::Reg(y)) = (x, y)
                && let (Some(base), Some(index)) = (sum(x), sum(y))
            {
                return self.out.op(wide, 0x8d, result, Memory::indexed(base, index, 0));
            }
            self.two_address(wide, (op as u16) << 3 | 3, result, x, y);
        }
        self.own.flags = Some((self.out.mark(), result, ty.bits() as u8));
    }

    /// The result is in `y`'s register only if the operation commutes.
    #[inline]
    pub(super) fn two_address(&mut self, wide: bool, opcode: u16, result: Reg, x: Rm, y: Rm) {
        let (x, y) = if y == Rm::Reg(result) { (y, x) } else { (x, y) };
        self.out.mov(wide, result, x);
        self.out.op(wide, opcode, result, y);
    }

    /// `neg` or `not`, by its opcode extension.
    pub(super) fn in_place(&mut self, ty: Type, kind: u8) {
        let (result, x) = (self.reg(), self.rm());
        self.out.mov(is_wide(ty), result, x);
        self.out.op(is_wide(ty), 0xf7, extension(kind), result);
    }

    pub(super) fn shift_immediate(&mut self, op: Op, ty: Type, count: u8) {
        let (result, x, wide) = (self.reg(), self.rm(), is_wide(ty));
        let kind = match (op, x) {
            (Op::Rotl | Op::Rotr, _) => {
                self.out.vex(Prefix::F2, wide, 0x3f0, result, Reg::NONE, x);
                return self.out.byte(if op == Op::Rotl { count.wrapping_neg() % ty.bits() as u8 } else { count });
            }
            // The operand may be the low half of a wider value.
            _ if count == 0 => return self.out.op(wide, 0x8b, result, x),
            (Op::Shl, Rm::Reg(x)) if count == 1 && x != result => {
                return self.out.op(wide, 0x8d, result, Memory::indexed(x, x, 0));
            }
            (Op::Shl, _) => SHIFT_LEFT,
            (Op::ShrU, _) => SHIFT_RIGHT,
            _ => SHIFT_SIGNED,
        };
        self.out.mov(wide, result, x);
        self.out.shift_immediate(kind, wide, result, count);
    }

    pub(super) fn shift(&mut self, op: Op, ty: Type, source: Source) {
        let (result, count, x) = (self.reg(), self.reg(), self.source(source));
        let prefix = match op {
            Op::Shl => Prefix::P66,
            Op::ShrS => Prefix::F3,
            _ => Prefix::F2,
        };
        self.out.vex(prefix, is_wide(ty), 0x2f7, result, count, x);
    }

    pub(super) fn rotate(&mut self, op: Op, ty: Type) {
        self.out.op(is_wide(ty), 0xd3, extension(u8::from(op == Op::Rotr)), RAX);
    }

    pub(super) fn multiply_wide(&mut self, is_signed: bool, ty: Type) {
        self.out.op(is_wide(ty), 0xf7, extension(4 + u8::from(is_signed)), RDX);
        self.keep_flags();
    }

    /// Arithmetic in the form that sets all the flags. Without an operation it is a signed product.
    pub(super) fn with_flags(&mut self, op: Option<Alu>, ty: Type, source: Source) {
        let (result, x, wide) = (self.reg(), self.rm(), is_wide(ty));
        match (op, source) {
            (None, Source::Immediate(factor)) => self.out.multiply_immediate(wide, result, x, factor),
            (Some(op), Source::Immediate(value)) => {
                self.out.mov(wide, result, x);
                self.out.alu_immediate(op, ty.bits() as u8, result, value);
            }
            _ => {
                let y = self.source(source);
                self.two_address(wide, op.map_or(0x0faf, |op| (op as u16) << 3 | 3), result, x, y);
            }
        }
    }

    pub(super) fn extreme(&mut self, keeps_first: Cond, ty: Type) {
        let (result, x, y, wide) = (self.reg(), self.rm(), self.rm(), is_wide(ty));
        let (x, y) = if y == Rm::Reg(result) { (y, x) } else { (x, y) };
        self.out.mov(wide, result, x);
        self.out.alu(Alu::Cmp, wide, result, y);
        self.out.move_if(keeps_first.negated(), wide, result, y);
    }

    pub(super) fn swap_two_bytes(&mut self, source: Source) {
        let (result, x) = (self.reg(), self.source(source));
        self.out.op(false, 0x0fb7, result, x);
        self.out.sized(16, 0xc1, extension(0), result.into());
        self.out.byte(8);
    }

    pub(super) fn count_bits(&mut self, op: Op, ty: Type, source: Source) {
        let (result, x) = (self.reg(), self.source(source));
        let opcode = match op {
            Op::Clz => 0x0fbd,
            Op::Ctz => 0x0fbc,
            _ => 0x0fb8,
        };
        self.out.prefixed(Prefix::F3, is_wide(ty), opcode, result, x);
    }
}
