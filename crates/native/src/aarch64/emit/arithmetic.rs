//! Scalar operations that take several instructions. Division and truncation never fault, so their traps are tested for.

use sheerleg_ir::{Datum, Op, Trap, Type, Value};

use super::Emitter;
use crate::aarch64::abi::{SCRATCH, V30, ZERO};
use crate::aarch64::neon;
use crate::aarch64::word::{
    ADD, CBZ, CCMP_ONE, CMP, Cond, Extend, FCMP, FCVTZS, FCVTZU, MOV, MSUB, MUL, NEG, SBFM, SDIV, SMULH, SMULL, SUB,
    Shift, UDIV, UMULH, UMULL, is_wide, shift_by,
};
use crate::division::{self, Reciprocal};
use crate::registers::Reg;

impl Emitter<'_> {
    /// Compares the whole product with what its lower half alone stands for.
    pub(super) fn product(&mut self, is_signed: bool, ty: Type) {
        let (result, x, y, compare) = (self.reg(), self.reg(), self.reg(), CMP.wide(true).n(SCRATCH));
        let (whole, high, extend, upper_half) = match is_signed {
            true => (SMULL, SMULH, Extend::Sxtw, compare.m(result).shifted(Shift::Signed, 63)),
            false => (UMULL, UMULH, Extend::Uxtw, compare.m(ZERO)),
        };
        self.put_all(match ty {
            Type::I32 => [whole.d(SCRATCH).n(x).m(y), MOV.d(result).m(SCRATCH), compare.m(SCRATCH).extended(extend, 0)],
            _ => [high.d(SCRATCH).n(x).m(y), MUL.wide(true).d(result).n(x).m(y), upper_half],
        });
    }

    pub(super) fn divide(&mut self, op: Op, ty: Type) {
        let (result, x, y, wide) = (self.reg(), self.reg(), self.reg(), is_wide(ty));
        self.trap_if(CBZ.wide(wide).d(y), Trap::DivisionByZero);
        if op == Op::DivS {
            // Only the least integer overflows when one is subtracted.
            self.with_constant(CMP.wide(wide).n(y), -1);
            self.put(CCMP_ONE.wide(wide).n(x).when(Cond::EQ));
            self.trap_if(Cond::VS, Trap::IntegerOverflow);
        }
        let divide = if matches!(op, Op::DivS | Op::RemS) { SDIV } else { UDIV }.wide(wide).n(x).m(y);
        match op {
            Op::DivS | Op::DivU => self.put(divide.d(result)),
            _ => self.put_all([divide.d(SCRATCH), MSUB.wide(wide).d(result).n(SCRATCH).m(y).a(x)]),
        }
    }

    pub(super) fn divide_by_constant(&mut self, op: Op, divisor: Value) {
        let divisor = self.p.function[divisor].constant().expect("the divisor is a constant");
        let (ty, is_signed) = (divisor.ty(), matches!(op, Op::DivS | Op::RemS));
        let (magnitude, Reciprocal { multiplier, shift, adds }) = division::reciprocal(divisor, is_signed);
        let (quotient, x, wide, mut shift) = (self.reg(), self.reg(), is_wide(ty), u32::from(shift));
        let add = ADD.wide(true).d(quotient);
        if is_signed && magnitude.is_power_of_two() {
            return self.divide_by_shifting(op, divisor, quotient, x);
        }

        self.integer(SCRATCH, multiplier);
        if wide {
            self.put(if is_signed { SMULH } else { UMULH }.d(quotient).n(x).m(SCRATCH));
            if is_signed && adds {
                self.put(add.n(quotient).m(x));
            } else if adds {
                // Halves the sum before it can overflow.
                let difference = SUB.wide(true).d(SCRATCH).n(x).m(quotient);
                self.put_all([difference, add.n(quotient).m(SCRATCH).shifted(Shift::Right, 1)]);
                shift -= 1;
            }
        } else {
            // The whole product fits in one register.
            if is_signed {
                self.put(SBFM.bit_field(true, 0, 31).d(quotient).n(x));
            }
            self.put(MUL.wide(true).d(quotient).n(if is_signed { quotient } else { x }).m(SCRATCH));
            if adds && !is_signed {
                self.put(add.n(x).m(quotient).shifted(Shift::Right, 32));
            } else {
                shift += 32;
            }
        }
        self.put(shift_by(if is_signed { Shift::Signed } else { Shift::Right }, true, shift).d(quotient).n(quotient));
        if is_signed {
            self.put(ADD.wide(wide).d(quotient).n(quotient).m(x).shifted(Shift::Right, ty.bits() - 1));
        }

        match op {
            Op::DivS if ty.signed(divisor.bits()) < 0 => self.put(NEG.wide(wide).d(quotient).m(quotient)),
            Op::DivS | Op::DivU => {}
            _ => {
                self.integer(SCRATCH, magnitude);
                self.put(MSUB.wide(wide).d(quotient).n(quotient).m(SCRATCH).a(x));
            }
        }
    }

    /// Adds one less than a power of two to a negative number, so that shifting rounds it toward zero.
    fn divide_by_shifting(&mut self, op: Op, divisor: Datum, result: Reg, x: Reg) {
        let (ty, count) = (divisor.ty(), divisor.bits().trailing_zeros());
        let (wide, width) = (is_wide(ty), ty.bits());
        self.put_all([
            shift_by(Shift::Signed, wide, width - 1).d(result).n(x),
            ADD.wide(wide).d(result).n(x).m(result).shifted(Shift::Right, width - count),
            shift_by(Shift::Signed, wide, count).d(result).n(result),
        ]);
        if op == Op::RemS {
            self.put(SUB.wide(wide).d(result).n(x).m(result).shifted(Shift::Left, count));
        } else if ty.signed(divisor.bits()) < 0 {
            self.put(NEG.wide(wide).d(result).m(result));
        }
    }

    pub(super) fn count_ones(&mut self, ty: Type) {
        let (result, x) = (self.reg(), self.reg());
        self.copy(ty, V30, x);
        self.put_all([neon::CNT, neon::ADDV].map(|word| word.half().d(V30).n(V30)));
        self.copy(Type::I32, result, V30);
    }

    pub(super) fn copy_sign(&mut self, ty: Type) {
        let (result, x, y) = (self.reg(), self.reg(), self.reg());
        let (size, sign) = (2 + u32::from(is_wide(ty)), ty.bits() - 1);
        self.put(neon::sshr(size, sign).d(V30).n(y));
        self.copy(ty, result, x);
        self.put(neon::sli(size, sign).d(result).n(V30));
    }

    pub(super) fn truncate(&mut self, op: Op, from: Type, to: Type) {
        let (result, x, double, is_signed) = (self.reg(), self.reg(), is_wide(from), op == Op::TruncS);
        let compare = FCMP.double(double).n(x);
        self.put(compare.m(x));
        self.trap_if(Cond::VS, Trap::InvalidConversion);
        if to == Type::I32 {
            // Whatever is out of range stays so as a clamped `i64`.
            let fits = CMP.wide(true).extended(if is_signed { Extend::Sxtw } else { Extend::Uxtw }, 0);
            self.put_all([FCVTZS.wide(true).double(double).d(SCRATCH).n(x), fits.n(SCRATCH).m(SCRATCH)]);
            self.trap_if(Cond::NE, Trap::IntegerOverflow);
            return self.put(MOV.d(result).m(SCRATCH));
        }
        let half = (1u64 << 63) as f64;
        let bounds =
            if is_signed { [(-half, Cond::MI), (half, Cond::GE)] } else { [(-1.0, Cond::LS), (2.0 * half, Cond::GE)] };
        for (bound, is_beyond) in bounds {
            self.float(V30, from, if double { bound.to_bits() } else { (bound as f32).to_bits().into() });
            self.put(compare.m(V30));
            self.trap_if(is_beyond, Trap::IntegerOverflow);
        }
        self.put(if is_signed { FCVTZS } else { FCVTZU }.wide(true).double(double).d(result).n(x));
    }
}
