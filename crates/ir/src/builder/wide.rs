//! 128-bit integers as pairs of `i64`. Each method spells its operation in the form that selection turns into a carry
//! chain or into one wide multiplication.

use super::{Builder, Operand};
use crate::{Op, Type, Value};

/// A 128-bit integer. Its halves go separately through variables, calls and memory.
///
/// ```
/// # use sheerleg_ir as sheerleg;
/// use sheerleg::{Builder, Signature, Trap, Type, Wide};
///
/// // total + x * y
/// let mut b = Builder::new(&Signature::new(&[Type::I64; 4], &[Type::I64; 2]));
/// let total = Wide { low: b.param(0), high: b.param(1) };
/// let product = b.widening_mul_s(b.param(2), b.param(3));
/// let (sum, overflowed) = b.wide_overflowing_add_s(total, product);
/// b.trap_if(overflowed, Trap::IntegerOverflow);
/// b.ret(&[sum.low, sum.high]);
/// assert!(b.finish().is_ok());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide {
    /// The lower 64 bits, as an `i64`.
    pub low: Value,
    /// The upper 64 bits, as an `i64`.
    pub high: Value,
}

/// 128-bit arithmetic.
impl Builder {
    /// A 128-bit number. Cast a `u128` to pass it.
    pub fn wide_constant(&mut self, value: i128) -> Wide {
        Wide { low: self.constant(value as i64), high: self.constant((value >> 64) as i64) }
    }

    /// A signed `i64` in 128 bits.
    #[track_caller]
    pub fn widen_s(&mut self, x: impl Operand) -> Wide {
        let low = self.half(x);
        Wide { low, high: self.shr_s(low, 63) }
    }

    /// An unsigned `i64` in 128 bits.
    #[track_caller]
    pub fn widen_u(&mut self, x: impl Operand) -> Wide {
        Wide { low: self.half(x), high: self.constant(0i64) }
    }

    /// The whole product of two signed `i64`.
    #[track_caller]
    pub fn widening_mul_s(&mut self, x: impl Operand, y: impl Operand) -> Wide {
        let (x, y) = (self.half(x), self.half(y));
        Wide { low: self.mul(x, y), high: self.mul_high_s(x, y) }
    }

    /// The whole product of two unsigned `i64`.
    #[track_caller]
    pub fn widening_mul_u(&mut self, x: impl Operand, y: impl Operand) -> Wide {
        let (x, y) = (self.half(x), self.half(y));
        Wide { low: self.mul(x, y), high: self.mul_high_u(x, y) }
    }

    /// The wrapping sum.
    #[track_caller]
    pub fn wide_add(&mut self, x: Wide, y: Wide) -> Wide {
        let (low, carry) = self.overflowing_add_u(x.low, y.low);
        let (high, carry) = (self.add(x.high, y.high), self.extend_u(carry));
        Wide { low: self.half(low), high: self.add(high, carry) }
    }

    /// The wrapping difference.
    #[track_caller]
    pub fn wide_sub(&mut self, x: Wide, y: Wide) -> Wide {
        let (low, borrow) = self.overflowing_sub_u(x.low, y.low);
        let (high, borrow) = (self.sub(x.high, y.high), self.extend_u(borrow));
        Wide { low: self.half(low), high: self.sub(high, borrow) }
    }

    /// The wrapping product.
    #[track_caller]
    pub fn wide_mul(&mut self, x: Wide, y: Wide) -> Wide {
        let (first, second) = (self.mul(x.low, y.high), self.mul(x.high, y.low));
        let (crossed, product) = (self.add(first, second), self.widening_mul_u(x.low, y.low));
        Wide { high: self.add(product.high, crossed), ..product }
    }

    /// The wrapping sum, and an `i32` that is 1 if the signed sum did not fit.
    #[track_caller]
    pub fn wide_overflowing_add_s(&mut self, x: Wide, y: Wide) -> (Wide, Value) {
        let sum = self.wide_add(x, y);
        (sum, self.differs_in_sign(sum.high, [x.high, y.high]))
    }

    /// The wrapping difference, and an `i32` that is 1 if the signed difference did not fit.
    #[track_caller]
    pub fn wide_overflowing_sub_s(&mut self, x: Wide, y: Wide) -> (Wide, Value) {
        let difference = self.wide_sub(x, y);
        (difference, self.differs_in_sign(x.high, [y.high, difference.high]))
    }

    /// Shifts left by an `i64` count, modulo 128.
    #[track_caller]
    pub fn wide_shl(&mut self, x: Wide, count: impl Operand) -> Wide {
        let (count, zero) = (self.half(count), self.constant(0i64));
        let [low, high] = self.shift_halves([x.low, x.high], count, [Op::Shl, Op::Shl, Op::ShrU], zero);
        Wide { low, high }
    }

    /// Shifts right by an `i64` count, modulo 128, and copies the sign.
    #[track_caller]
    pub fn wide_shr_s(&mut self, x: Wide, count: impl Operand) -> Wide {
        let (count, sign) = (self.half(count), self.shr_s(x.high, 63));
        let [high, low] = self.shift_halves([x.high, x.low], count, [Op::ShrS, Op::ShrU, Op::Shl], sign);
        Wide { low, high }
    }

    /// Shifts right by an `i64` count, modulo 128, and brings in zeros.
    #[track_caller]
    pub fn wide_shr_u(&mut self, x: Wide, count: impl Operand) -> Wide {
        let (count, zero) = (self.half(count), self.constant(0i64));
        let [high, low] = self.shift_halves([x.high, x.low], count, [Op::ShrU, Op::ShrU, Op::Shl], zero);
        Wide { low, high }
    }

    /// Whether two are equal.
    #[track_caller]
    pub fn wide_eq(&mut self, x: Wide, y: Wide) -> Value {
        let (low, high) = (self.xor(x.low, y.low), self.xor(x.high, y.high));
        let differences = self.or(low, high);
        self.eq(differences, 0i64)
    }

    /// Signed less. Exchange the operands or negate the answer for the other orders.
    #[track_caller]
    pub fn wide_lt_s(&mut self, x: Wide, y: Wide) -> Value {
        self.wide_less(Op::LtS, x, y)
    }

    /// Unsigned less.
    #[track_caller]
    pub fn wide_lt_u(&mut self, x: Wide, y: Wide) -> Value {
        self.wide_less(Op::LtU, x, y)
    }

    #[track_caller]
    fn wide_less(&mut self, less: Op, x: Wide, y: Wide) -> Value {
        let (by_low, by_high) = (self.lt_u(x.low, y.low), self.binary(less, x.high, y.high));
        let is_tie = self.eq(x.high, y.high);
        self.select(is_tie, by_low, by_high)
    }

    /// Bits leave the first half and enter the second. The shifts are the first's, the second's, and the opposite one.
    #[track_caller]
    fn shift_halves(&mut self, halves: [Value; 2], count: Value, shifts: [Op; 3], filler: Value) -> [Value; 2] {
        let (first, second) = (self.binary(shifts[0], halves[0], count), self.binary(shifts[1], halves[1], count));
        // In two steps, since one of 64 bits would be one of none.
        let (one, rest) = (self.constant(1i64), self.xor(count, 63));
        let crossing = self.binary(shifts[2], halves[0], one);
        let crossing = self.binary(shifts[2], crossing, rest);
        let (second, whole) = (self.or(second, crossing), self.and(count, 64));
        let is_far = self.ne(whole, 0);
        [self.select(is_far, filler, first), self.select(is_far, first, second)]
    }

    /// Whether the sign of one value differs from those of both the others.
    #[track_caller]
    fn differs_in_sign(&mut self, x: Value, others: [Value; 2]) -> Value {
        let (first, second) = (self.xor(x, others[0]), self.xor(x, others[1]));
        let both = self.and(first, second);
        self.lt_s(both, 0)
    }

    #[track_caller]
    fn half(&mut self, x: impl Operand) -> Value {
        let x = x.to_value(self, Some(Type::I64));
        self.enter();
        let x = self.expect(x, Type::I64, "half of a 128-bit integer");
        self.issue(x)
    }
}
