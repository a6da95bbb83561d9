//! Division. Its two traps are tested for, so the processor never faults.

use sheerleg_ir::{Op, Trap, Type, Value};

use super::{Emitter, is_wide};
use crate::division::{self, Reciprocal};
use crate::x64::abi::{RAX, RCX, RDX};
use crate::x64::assembler::{NEGATE, SHIFT_RIGHT, SHIFT_SIGNED, extension};
use crate::x64::rule::{Alu, Cond};

impl Emitter<'_> {
    pub(super) fn divide(&mut self, op: Op, ty: Type) {
        let wide = is_wide(ty);
        self.out.op(wide, 0x85, RCX, RCX);
        self.trap_if(Cond::EQUAL, Trap::DivisionByZero);
        if matches!(op, Op::DivU | Op::RemU) {
            self.out.alu(Alu::Xor, false, RDX, RDX);
            return self.out.op(wide, 0xf7, extension(6), RCX);
        }
        self.out.alu_immediate(Alu::Cmp, ty.bits() as u8, RCX, -1);
        let safe = self.out.skip_if(Cond::NOT_EQUAL);
        if op == Op::DivS {
            // Only the least integer overflows when one is subtracted.
            self.out.alu_immediate(Alu::Cmp, ty.bits() as u8, RAX, 1);
            self.trap_if(Cond::OVERFLOW, Trap::IntegerOverflow);
        } else {
            self.out.alu(Alu::Xor, false, RAX, RAX);
        }
        self.out.bind(safe);
        // cdq or cqo
        self.out.bytes.extend_from_slice(if wide { &[0x48, 0x99] } else { &[0x99] });
        self.out.op(wide, 0xf7, extension(7), RCX);
    }

    pub(super) fn divide_by_constant(&mut self, op: Op, divisor: Value) {
        let divisor = self.p.function[divisor].constant().expect("the divisor is a constant");
        let (ty, is_signed) = (divisor.ty(), matches!(op, Op::DivS | Op::RemS));
        let signed = ty.signed(divisor.bits());
        let (magnitude, Reciprocal { multiplier, shift, adds }) = division::reciprocal(divisor, is_signed);
        let wide = is_wide(ty);
        let (quotient, spare, x) = if wide { (RDX, RAX, RCX) } else { (self.reg(), self.reg(), self.reg()) };

        if wide {
            self.out.mov_immediate(RAX, multiplier);
            self.out.op(true, 0xf7, extension(4 + u8::from(is_signed)), x);
            if adds && !is_signed {
                // Halves the sum before it can overflow.
                self.out.mov(true, spare, x);
                self.out.alu(Alu::Sub, true, spare, quotient);
                self.out.shift_immediate(SHIFT_RIGHT, true, spare, 1);
            }
            if adds {
                self.out.alu(Alu::Add, true, quotient, if is_signed { x } else { spare });
            }
            let kind = if is_signed { SHIFT_SIGNED } else { SHIFT_RIGHT };
            self.out.shift_immediate(kind, true, quotient, shift - u8::from(adds && !is_signed));
        } else {
            // The whole product fits in one register.
            self.out.mov_immediate(quotient, multiplier);
            if is_signed {
                self.out.op(true, 0x63, spare, x);
            }
            self.out.op(true, 0x0faf, quotient, if is_signed { spare } else { x });
            if adds && !is_signed {
                self.out.shift_immediate(SHIFT_RIGHT, true, quotient, 32);
                self.out.alu(Alu::Add, true, quotient, x);
                self.out.shift_immediate(SHIFT_RIGHT, true, quotient, shift);
            } else {
                self.out.shift_immediate(
                    if is_signed { SHIFT_SIGNED } else { SHIFT_RIGHT },
                    true,
                    quotient,
                    32 + shift,
                );
            }
        }
        if is_signed {
            self.out.mov(wide, spare, x);
            self.out.shift_immediate(SHIFT_RIGHT, wide, spare, ty.bits() as u8 - 1);
            self.out.alu(Alu::Add, wide, quotient, spare);
        }

        match op {
            Op::DivS if signed < 0 => self.out.op(wide, 0xf7, extension(NEGATE), quotient),
            Op::DivS | Op::DivU => {}
            _ if wide => {
                self.out.mov_immediate(spare, magnitude);
                self.out.op(true, 0x0faf, quotient, spare);
                self.out.alu(Alu::Sub, true, x, quotient);
            }
            _ => {
                self.out.multiply_immediate(false, quotient, quotient, (magnitude as i32).wrapping_neg());
                self.out.alu(Alu::Add, false, quotient, x);
            }
        }
    }
}
