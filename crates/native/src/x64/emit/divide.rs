//! Division. Its two traps are tested for, so the processor never faults.

use sheerleg_ir::{Datum, Op, Trap, Type, Value};

use super::{Emitter, is_wide};
use crate::division::{self, Reciprocal};
use crate::registers::Reg;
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

    /// Leaves in rdx the upper half of its product with a divisor's reciprocal.
    pub(super) fn multiply_by_reciprocal(&mut self, op: Op, divisor: Value) {
        let (_, Reciprocal { multiplier, .. }) = division::reciprocal(self.divisor(divisor), is_signed(op));
        self.out.mov_immediate(RAX, multiplier);
        self.multiply_wide(is_signed(op), Type::I64);
    }

    pub(super) fn divide_by_constant(&mut self, op: Op, divisor: Value) {
        let (divisor, is_signed) = (self.divisor(divisor), is_signed(op));
        let (ty, (magnitude, reciprocal)) = (divisor.ty(), division::reciprocal(divisor, is_signed));
        let (wide, registers @ [quotient, spare, x]) = (is_wide(ty), [(); 3].map(|()| self.reg()));
        if is_signed && magnitude.is_power_of_two() {
            self.divide_by_shifting(ty, magnitude.ilog2() as u8, registers);
        } else {
            if wide {
                self.shift_upper_half(is_signed, reciprocal, registers);
            } else {
                self.shift_whole_product(is_signed, reciprocal, registers);
            }
            if is_signed {
                self.out.mov(wide, spare, x);
                self.out.shift_immediate(SHIFT_RIGHT, wide, spare, ty.bits() as u8 - 1);
                self.out.alu(Alu::Add, wide, quotient, spare);
            }
        }
        match op {
            Op::DivS if ty.signed(divisor.bits()) < 0 => self.out.op(wide, 0xf7, extension(NEGATE), quotient),
            Op::DivS | Op::DivU => {}
            _ => {
                let factor = ty.signed(magnitude.wrapping_neg() & ty.mask());
                if let Ok(factor) = i32::try_from(factor) {
                    self.out.multiply_immediate(wide, quotient, quotient, factor);
                } else {
                    self.out.mov_immediate(spare, factor as u64);
                    self.out.op(true, 0x0faf, quotient, spare);
                }
                self.out.alu(Alu::Add, wide, quotient, x);
            }
        }
    }

    fn divisor(&self, divisor: Value) -> Datum {
        self.p.function[divisor].constant().expect("the divisor is a constant")
    }

    /// Adds one less than a power of two to a negative number, so that shifting rounds it toward zero.
    fn divide_by_shifting(&mut self, ty: Type, count: u8, [quotient, _, x]: [Reg; 3]) {
        let (wide, width) = (is_wide(ty), ty.bits() as u8);
        self.out.mov(wide, quotient, x);
        if count > 1 {
            self.out.shift_immediate(SHIFT_SIGNED, wide, quotient, width - 1);
        }
        self.out.shift_immediate(SHIFT_RIGHT, wide, quotient, width - count);
        self.out.alu(Alu::Add, wide, quotient, x);
        self.out.shift_immediate(SHIFT_SIGNED, wide, quotient, count);
    }

    /// Takes the operand that [`multiply_by_reciprocal`](Self::multiply_by_reciprocal) gave.
    fn shift_upper_half(
        &mut self,
        is_signed: bool,
        Reciprocal { shift, adds, .. }: Reciprocal,
        [quotient, spare, x]: [Reg; 3],
    ) {
        let (high, halves_first) = (self.reg(), adds && !is_signed);
        self.out.mov(true, quotient, high);
        if halves_first {
            // The whole sum might overflow.
            self.out.mov(true, spare, x);
            self.out.alu(Alu::Sub, true, spare, quotient);
            self.out.shift_immediate(SHIFT_RIGHT, true, spare, 1);
        }
        if adds {
            self.out.alu(Alu::Add, true, quotient, if is_signed { x } else { spare });
        }
        if let count @ 1.. = shift - u8::from(halves_first) {
            self.out.shift_immediate(if is_signed { SHIFT_SIGNED } else { SHIFT_RIGHT }, true, quotient, count);
        }
    }

    /// The product of an `i32` and its multiplier fits in one register.
    fn shift_whole_product(&mut self, is_signed: bool, reciprocal: Reciprocal, [quotient, spare, x]: [Reg; 3]) {
        let (Reciprocal { multiplier, shift, adds }, extended) = (reciprocal, if is_signed { spare } else { x });
        if is_signed {
            self.out.op(true, 0x63, spare, x);
        }
        if let Ok(multiplier) = i32::try_from(multiplier) {
            self.out.multiply_immediate(true, quotient, extended, multiplier);
        } else {
            self.out.mov_immediate(quotient, multiplier);
            self.out.op(true, 0x0faf, quotient, extended);
        }
        if adds && !is_signed {
            self.out.shift_immediate(SHIFT_RIGHT, true, quotient, 32);
            self.out.alu(Alu::Add, true, quotient, x);
            self.out.shift_immediate(SHIFT_RIGHT, true, quotient, shift);
        } else {
            self.out.shift_immediate(if is_signed { SHIFT_SIGNED } else { SHIFT_RIGHT }, true, quotient, 32 + shift);
        }
    }
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::DivS | Op::RemS)
}
