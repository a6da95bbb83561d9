//! The instructions of operations that need no rule of their own. Each has the form that
//! [`Rule::Sequence`](super::rule::Rule::Sequence) takes.

use super::assembler::{Memory, NEGATE, Rm, SHIFT_LEFT, SHIFT_RIGHT, extension};
use super::relax::Stream;
use super::rule::{Alu, Cond};
use crate::registers::Reg;

pub(super) fn absolute_value(out: &mut Stream, wide: bool, result: Reg, [x, ..]: [Rm; 3]) {
    out.mov(wide, result, x);
    out.op(wide, 0xf7, extension(NEGATE), result);
    out.move_if(Cond::SIGN, wide, result, x);
}

pub(super) fn swap_bytes(out: &mut Stream, wide: bool, result: Reg, [x, ..]: [Rm; 3]) {
    out.mov(wide, result, x);
    out.short_form(wide, 0xc8, result);
    // The escape goes between any prefix and the opcode.
    out.bytes.insert(out.bytes.len() - 1, 0x0f);
}

/// Reverses the bytes, and then within each exchanges groups of four bits, of two and of one.
pub(super) fn reverse_bits(out: &mut Stream, wide: bool, result: Reg, [spare, x, _]: [Rm; 3]) {
    let Rm::Reg(spare) = spare else { unreachable!("a temporary is a register") };
    swap_bytes(out, wide, result, [x; 3]);
    for width in [4, 2, 1] {
        let mask = Memory::data(out.pool(u64::MAX / ((1 << width) + 1), 8));
        out.mov(wide, spare, result);
        out.shift_immediate(SHIFT_RIGHT, wide, spare, width);
        out.alu(Alu::And, wide, spare, mask);
        out.alu(Alu::And, wide, result, mask);
        out.shift_immediate(SHIFT_LEFT, wide, result, width);
        out.alu(Alu::Or, wide, result, spare);
    }
}
