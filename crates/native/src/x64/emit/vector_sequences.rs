//! The vector operations that take several instructions. A result may share an operand's register, so each sequence
//! has read its operands by the time that it writes the result.

use sheerleg_ir::Shape::{F32x4, F64x2, I8x16, I16x8, I32x4, I64x2};
use sheerleg_ir::VectorOp::{self, *};
use sheerleg_ir::{Shape, ShapedOp, Type, Value};

use super::Emitter;
use crate::registers::Reg;
use crate::x64::abi::{XMM14, XMM15};
use crate::x64::assembler::Rm;
use crate::x64::packed::{self, halved};

/// Adding this to a double from 0 to 2^32 leaves the whole number in its lower half.
const TWO_TO_52: u64 = ((1u64 << 52) as f64).to_bits();

fn single(number: f32) -> u64 {
    number.to_bits().into()
}

impl Emitter<'_> {
    pub(super) fn unary_sequence(&mut self, ShapedOp { op, shape, lane }: ShapedOp, result: Reg, x: Reg) {
        let sign = 1 << (shape.lane_bits() - 1);
        match (op, shape) {
            (Extract, _) => self.unary(packed::extract(shape, lane), x, result),
            (ExtractS, _) => {
                self.unary(packed::extract(shape, lane), x, result);
                self.out.op_on_byte(false, if shape == I8x16 { 0x0fbe } else { 0x0fbf }, result, result.into());
            }
            (Bitmask, I16x8) => {
                self.zero_float(XMM15);
                self.lanewise(NarrowS, I8x16, XMM15, x, XMM15);
                self.unary(packed::signs(I8x16), result, XMM15);
            }
            (Bitmask, _) => self.unary(packed::signs(shape), result, x),
            (Not, _) => self.invert(result, x),
            (Neg, F32x4 | F64x2) => self.with_splat(Xor, shape, result, x, sign),
            (Abs, F32x4 | F64x2) => self.with_splat(And, shape, result, x, sign - 1),
            (Neg, _) => {
                self.zero_float(XMM15);
                self.lanewise(Sub, shape, result, XMM15, x);
            }
            (Abs, _) => {
                self.unary_sequence(Neg.on(shape), XMM15, x);
                self.binary(packed::blend_by_sign(shape, x), result, x, XMM15);
            }
            (Popcnt, _) => {
                self.shift_lanes_by(ShrU, I8x16, XMM15, x, 4);
                self.with_splat(And, I8x16, result, x, 15);
                self.load_vector(XMM14, I8x16.collect(|nibble| nibble.count_ones().into()));
                self.binary(packed::PSHUFB, XMM15, XMM14, XMM15);
                self.binary(packed::PSHUFB, result, XMM14, result);
                self.lanewise(Add, I8x16, result, result, XMM15);
            }
            (ExtendHighS | ExtendHighU, _) => self.extend_half(op == ExtendHighS, true, shape, result, x.into()),
            (AddPairsS, I16x8) => {
                self.load_vector(XMM15, I8x16.splat(1));
                self.binary(packed::PMADDUBSW, result, XMM15, x);
            }
            (AddPairsU, I16x8) => self.with_constant(packed::PMADDUBSW, result, x, I8x16.splat(1)),
            (AddPairsS, _) => self.with_splat(Dot, I32x4, result, x, 0x1_0001),
            (AddPairsU, _) => {
                self.split_words(result, x);
                self.lanewise(Add, I32x4, result, result, XMM15);
            }
            (ConvertU, F32x4) => {
                // Both halves convert exactly, so the sum is rounded once.
                self.split_words(result, x);
                self.lanewise(ConvertS, F32x4, XMM15, Reg::NONE, XMM15);
                self.lanewise(ConvertS, F32x4, result, Reg::NONE, result);
                self.with_splat(Mul, F32x4, XMM15, XMM15, single(65536.0));
                self.lanewise(Add, F32x4, result, result, XMM15);
            }
            (ConvertU, _) => {
                self.with_constant(packed::interleave(I32x4, false), result, x, I32x4.splat(TWO_TO_52 >> 32));
                self.with_splat(Sub, F64x2, result, result, TWO_TO_52);
            }
            _ => self.truncate_lanes(op, result, x),
        }
    }

    /// The processor gives the least integer for NaN and whatever is out of the signed range.
    fn truncate_lanes(&mut self, op: VectorOp, result: Reg, x: Reg) {
        let half = (1u32 << 31) as f32;
        match op {
            TruncSatS => {
                self.with_splat(Ge, F32x4, XMM14, x, single(half));
                self.clear_nans(F32x4, result, x);
                self.unary(packed::CVTTPS2DQ, result, result);
                self.binary(packed::XOR, result, result, XMM14);
            }
            TruncSatU => {
                self.zero_float(XMM15);
                self.binary(packed::float_extreme(F32x4, false), result, x, XMM15);
                self.with_splat(Ge, F32x4, XMM14, result, single(2.0 * half));
                self.with_splat(Sub, F32x4, XMM15, result, single(half));
                self.unary(packed::CVTTPS2DQ, XMM15, XMM15);
                self.unary(packed::CVTTPS2DQ, result, result);
                self.binary(packed::OR, XMM15, XMM15, result);
                self.binary(packed::blend_by_sign(I32x4, result), result, result, XMM15);
                self.binary(packed::OR, result, result, XMM14);
            }
            TruncSatF64S => {
                self.clear_nans(F64x2, result, x);
                self.at_most(result, i32::MAX.into());
                self.unary(packed::CVTTPD2DQ, result, result);
            }
            TruncSatF64U => {
                self.zero_float(XMM15);
                self.binary(packed::float_extreme(F64x2, false), result, x, XMM15);
                self.at_most(result, u32::MAX.into());
                self.lanewise(Trunc, F64x2, result, Reg::NONE, result);
                self.with_splat(Add, F64x2, result, result, TWO_TO_52);
                self.binary(packed::SHUFPS.with(0b1000), result, result, XMM15);
            }
            _ => unreachable!("`{}` has no sequence of one operand", op.name()),
        }
    }

    /// Emits a shorter sequence if a constant second operand allows one, and tells whether it did.
    pub(super) fn shortcut(&mut self, ShapedOp { op, shape, .. }: ShapedOp, result: Reg, x: Reg, y: Value) -> bool {
        let Some(constant) = self.p.function.vector_constant(y) else { return false };
        let lacks = |bits: u64| (0..shape.lanes()).all(|lane| shape.lane(constant, lane) != bits);
        let (op, constant) = match op {
            // Only the least number times itself overflows.
            MulQ15 if lacks(0x8000) => {
                self.with_constant(packed::PMULHRSW, result, x, constant);
                return true;
            }
            LtU if lacks(0) => (LeU, constant - shape.splat(1)),
            GtU if lacks(shape.lane_mask()) => (GeU, constant + shape.splat(1)),
            _ => return false,
        };
        let y = self.pooled_vector(constant);
        self.binary_sequence(op.on(shape), result, x, y);
        true
    }

    pub(super) fn binary_sequence(&mut self, ShapedOp { op, shape, .. }: ShapedOp, result: Reg, x: Reg, y: Rm) {
        match (op, shape) {
            (Shl | ShrS | ShrU, _) => self.shift_lanes(op, shape, result, x, y),
            (Swizzle, _) => {
                // `pshufb` gives zero only where an index has its sign set.
                let indices = self.register_for(y, XMM15);
                self.with_splat(AddSatU, I8x16, XMM15, indices, 0x70);
                self.binary(packed::PSHUFB, result, x, XMM15);
            }
            (Mul, _) => self.multiply_longs(result, x, y),
            (MulQ15, _) => {
                self.binary(packed::PMULHRSW, result, x, y);
                self.with_splat(Eq, shape, XMM15, result, 0x8000);
                self.binary(packed::XOR, result, result, XMM15);
            }
            (Min | Max, _) => {
                // Taken both ways round, the results differ only for NaN and for zeros of two signs.
                let (second, extreme) = (self.register_for(y, XMM15), packed::float_extreme(shape, op == Min));
                self.binary(extreme, XMM14, x, second);
                self.binary(extreme, XMM15, second, x);
                self.binary(if op == Min { packed::OR } else { packed::AND }, XMM14, XMM14, XMM15);
                self.binary(packed::unordered(shape), XMM15, x, y);
                let nan = self.pooled_vector(shape.splat(if shape == F32x4 { 0x7fc << 20 } else { 0x7ff8 << 48 }));
                self.binary(packed::blend_by_sign(shape, XMM15), result, XMM14, nan);
            }
            (Ne, _) => {
                self.lanewise(Eq, shape, result, x, y);
                self.invert(result, result);
            }
            (LeS | GeS, I64x2) => {
                let y = self.register_for(y, XMM15);
                let (greater, less) = if op == LeS { (x, y) } else { (y, x) };
                self.lanewise(GtS, shape, result, greater, less);
                self.invert(result, result);
            }
            (LeS | GeS | LeU | GeU | LtU | GtU, _) => {
                let extreme = match op {
                    LeS => MinS,
                    GeS => MaxS,
                    LeU | GtU => MinU,
                    _ => MaxU,
                };
                self.lanewise(extreme, shape, XMM15, x, y);
                self.lanewise(Eq, shape, result, x, XMM15);
                if matches!(op, LtU | GtU) {
                    self.invert(result, result);
                }
            }
            (MulLowS | MulLowU | MulHighS | MulHighU, _) => self.multiply_half(
                matches!(op, MulLowS | MulHighS),
                matches!(op, MulHighS | MulHighU),
                shape,
                result,
                x,
                y,
            ),
            _ => unreachable!("`{}` has no sequence of two operands", op.name()),
        }
    }

    fn multiply_half(&mut self, signed: bool, high: bool, shape: Shape, result: Reg, x: Reg, y: Rm) {
        match shape {
            I16x8 => {
                self.extend_half(signed, high, shape, XMM14, y);
                self.extend_half(signed, high, shape, result, x.into());
                self.lanewise(Mul, shape, result, result, XMM14);
            }
            _ => {
                self.binary(packed::multiply_upper(signed), XMM15, x, y);
                self.lanewise(Mul, I16x8, result, x, y);
                self.binary(packed::interleave(I16x8, high), result, result, XMM15);
            }
        }
    }

    /// The product of the low halves, plus the two cross products moved up.
    fn multiply_longs(&mut self, result: Reg, x: Reg, y: Rm) {
        let multiply = packed::multiply_even(false);
        self.shift_lanes_by(ShrU, I64x2, XMM15, x, 32);
        self.binary(multiply, XMM15, XMM15, y);
        self.unary(packed::PSHUFD.with(0b1111_0101), XMM14, y);
        self.binary(multiply, XMM14, XMM14, x);
        self.lanewise(Add, I64x2, XMM15, XMM15, XMM14);
        self.shift_lanes_by(Shl, I64x2, XMM15, XMM15, 32);
        self.binary(multiply, result, x, y);
        self.lanewise(Add, I64x2, result, result, XMM15);
    }

    /// Leaves xmm14 alone, unless that is the result.
    fn extend_half(&mut self, signed: bool, high: bool, to: Shape, result: Reg, mut x: Rm) {
        if let (Rm::Reg(x), false, true) = (x, signed, high) {
            self.zero_float(XMM15);
            return self.binary(packed::interleave(halved(to), true), result, x, XMM15);
        } else if high {
            self.unary(packed::PSHUFD.with(0b1110), result, x);
            x = result.into();
        }
        self.unary(packed::extend(signed, halved(to), to), result, x);
    }

    fn register_for(&mut self, operand: Rm, spare: Reg) -> Reg {
        if let Rm::Reg(reg) = operand {
            return reg;
        }
        self.copy(Type::V128, spare, operand);
        spare
    }

    fn invert(&mut self, result: Reg, x: Reg) {
        self.load_vector(XMM15, u128::MAX);
        self.binary(packed::XOR, result, x, XMM15);
    }

    /// Leaves the lower half of each 32-bit lane in the result, and the upper in xmm15.
    fn split_words(&mut self, result: Reg, x: Reg) {
        self.shift_lanes_by(ShrU, I32x4, XMM15, x, 16);
        self.with_splat(And, I32x4, result, x, 0xffff);
    }

    fn clear_nans(&mut self, shape: Shape, result: Reg, x: Reg) {
        self.lanewise(Eq, shape, XMM15, x, x);
        self.binary(packed::AND, result, x, XMM15);
    }

    fn at_most(&mut self, doubles: Reg, most: f64) {
        self.with_constant(packed::float_extreme(F64x2, true), doubles, doubles, F64x2.splat(most.to_bits()));
    }
}
