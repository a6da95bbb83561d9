//! The IR's arithmetic in WGSL's terms. Where the two differ, as in shifts, division and conversions, this spells out
//! the IR's result. NaN is told by its bits, since a driver may assume that float operations never meet one.

use naga::BinaryOperator::*;
use naga::{BinaryOperator, Expression, Literal, MathFunction, Scalar};
use sheerleg_ir::{Op, Trap, Type};

use super::code::{Code, Expr};

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();

/// Whether every compiler reads naga's shortest decimal back as this number. Chrome's reads it as an `f64` first. That
/// puts the largest `f32` out of range, and rounds 7.038531e-26 to its neighbour.
fn has_literal(float: f32) -> bool {
    let survives = |wide: f64| wide.abs() <= f32::MAX.into() && wide as f32 == float;
    (float.is_normal() || float.to_bits() == 0) && float.to_string().parse().is_ok_and(survives)
}

impl Code {
    /// A constant. With `hide`, WGSL will not compute with it ahead of time.
    pub fn constant(&mut self, ty: Type, bits: u32, hide: bool) -> Expr {
        let float = f32::from_bits(bits);
        match ty {
            Type::F32 if !hide && has_literal(float) => self.add(Expression::Literal(Literal::F32(float))),
            Type::F32 => {
                let bits = self.hidden_number(bits);
                self.bitcast(self.globals.float, bits)
            }
            _ if hide => self.hidden_number(bits),
            _ => self.number(bits),
        }
    }

    /// A comparison, as a `bool`.
    pub fn test(&mut self, op: Op, x: Expr, y: Expr) -> Option<Expr> {
        let operator = match op {
            Op::Eq | Op::FEq | Op::FNe => Equal,
            Op::Ne => NotEqual,
            Op::LtS | Op::LtU | Op::FLt => Less,
            Op::LeS | Op::LeU | Op::FLe => LessEqual,
            Op::GtS | Op::GtU | Op::FGt => Greater,
            Op::GeS | Op::GeU | Op::FGe => GreaterEqual,
            _ => return None,
        };
        let is_signed = matches!(op, Op::LtS | Op::LeS | Op::GtS | Op::GeS);
        let [x, y] = [x, y].map(|operand| if is_signed { self.bitcast(self.globals.signed, operand) } else { operand });
        let expr = self.binary(operator, x, y);
        Some(if op == Op::FNe {
            self.add(Expression::Unary { op: naga::UnaryOperator::LogicalNot, expr })
        } else {
            expr
        })
    }

    /// `known` is the second operand, if that is a constant.
    pub fn two_operands(&mut self, op: Op, x: Expr, y: Expr, known: Option<u32>) -> Option<Expr> {
        let count = |code: &mut Self| match known {
            Some(count) => code.number(count % 32),
            None => code.with(And, y, 31),
        };
        Some(match op {
            Op::Add | Op::FAdd => self.binary(Add, x, y),
            Op::Sub | Op::FSub => self.binary(Subtract, x, y),
            Op::Mul | Op::FMul => self.binary(Multiply, x, y),
            Op::FDiv => self.binary(Divide, x, y),
            Op::And => self.binary(And, x, y),
            Op::Or => self.binary(InclusiveOr, x, y),
            Op::Xor => self.binary(ExclusiveOr, x, y),
            Op::Shl | Op::ShrU => {
                let count = count(self);
                self.binary(if op == Op::Shl { ShiftLeft } else { ShiftRight }, x, count)
            }
            Op::ShrS => {
                let count = count(self);
                self.shift_signed(x, count)
            }
            Op::Rotl | Op::Rotr => {
                let (count, width) = (count(self), self.number(32));
                let rest = self.binary(Subtract, width, count);
                let rest = self.with(And, rest, 31);
                let (left, right) = if op == Op::Rotl { (count, rest) } else { (rest, count) };
                let (high, low) = (self.binary(ShiftLeft, x, left), self.binary(ShiftRight, x, right));
                self.binary(InclusiveOr, high, low)
            }
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => self.divide(op, x, y, known),
            Op::FMin | Op::FMax => self.extreme(op, x, y),
            Op::FCopysign => {
                let (size, sign) = (self.float_bits(x, And, !SIGN), self.float_bits(y, And, SIGN));
                let bits = self.binary(InclusiveOr, size, sign);
                self.bitcast(self.globals.float, bits)
            }
            _ => return None,
        })
    }

    pub fn one_operand(&mut self, op: Op, to: Type, x: Expr) -> Option<Expr> {
        Some(match op {
            Op::Clz => self.math(MathFunction::CountLeadingZeros, x, None),
            Op::Ctz => self.math(MathFunction::CountTrailingZeros, x, None),
            Op::Popcnt => self.math(MathFunction::CountOneBits, x, None),
            Op::Sext8 => self.extend_sign(x, 8),
            Op::Sext16 => self.extend_sign(x, 16),
            Op::FSqrt => self.math(MathFunction::Sqrt, x, None),
            Op::FCeil => self.math(MathFunction::Ceil, x, None),
            Op::FFloor => self.math(MathFunction::Floor, x, None),
            Op::FTrunc => self.math(MathFunction::Trunc, x, None),
            Op::FNearest => self.math(MathFunction::Round, x, None),
            Op::FNeg | Op::FAbs => {
                let bits =
                    if op == Op::FNeg { self.float_bits(x, ExclusiveOr, SIGN) } else { self.float_bits(x, And, !SIGN) };
                self.bitcast(self.globals.float, bits)
            }
            Op::TruncS | Op::TruncU | Op::TruncSatS | Op::TruncSatU => self.truncate(op, x),
            Op::ConvertS | Op::ConvertU => {
                let expr = if op == Op::ConvertS { self.bitcast(self.globals.signed, x) } else { x };
                self.add(Expression::As { expr, target: Scalar::F32 })
            }
            Op::Bitcast => self.bitcast(self.globals.of(to), x),
            _ => return None,
        })
    }

    pub fn extend_sign(&mut self, x: Expr, bits: u32) -> Expr {
        let unused = self.number(32 - bits);
        let high = self.binary(ShiftLeft, x, unused);
        self.shift_signed(high, unused)
    }

    fn shift_signed(&mut self, x: Expr, count: Expr) -> Expr {
        let signed = self.bitcast(self.globals.signed, x);
        let shifted = self.binary(ShiftRight, signed, count);
        self.bitcast(self.globals.unsigned, shifted)
    }

    fn divide(&mut self, op: Op, x: Expr, mut y: Expr, known: Option<u32>) -> Expr {
        let is_signed = matches!(op, Op::DivS | Op::RemS);
        if known.is_none_or(|divisor| divisor == 0 || divisor == u32::MAX) {
            y = known.map_or(y, |divisor| self.hidden_number(divisor));
            let is_zero = self.with(Equal, y, 0);
            self.trap_if(is_zero, Trap::DivisionByZero);
            if op == Op::DivS {
                let (is_least, is_minus_one) = (self.with(Equal, x, SIGN), self.with(Equal, y, u32::MAX));
                let overflows = self.binary(And, is_least, is_minus_one);
                self.trap_if(overflows, Trap::IntegerOverflow);
            }
        }
        if !is_signed {
            return self.binary(if op == Op::DivU { Divide } else { Modulo }, x, y);
        }
        let [dividend, divisor] = [x, y].map(|operand| self.bitcast(self.globals.signed, operand));
        let quotient = self.binary(Divide, dividend, divisor);
        let quotient = self.bitcast(self.globals.unsigned, quotient);
        if op == Op::DivS {
            return quotient;
        }
        // Vulkan leaves `%` of a negative number undefined.
        let whole = self.binary(Multiply, quotient, y);
        self.binary(Subtract, x, whole)
    }

    fn extreme(&mut self, op: Op, x: Expr, y: Expr) -> Expr {
        let (function, signs) =
            if op == Op::FMin { (MathFunction::Min, InclusiveOr) } else { (MathFunction::Max, And) };
        let plain = self.math(function, x, Some(y));
        let [plain, x_bits, y_bits] = [plain, x, y].map(|float| self.bitcast(self.globals.unsigned, float));
        let (are_equal, signed_zero) = (self.binary(Equal, x, y), self.binary(signs, x_bits, y_bits));
        let number = self.select(are_equal, signed_zero, plain);
        let (x_is_nan, y_is_nan, nan) = (self.is_nan(x), self.is_nan(y), self.number(INFINITY | 1 << 22));
        let either = self.binary(InclusiveOr, x_is_nan, y_is_nan);
        let bits = self.select(either, nan, number);
        self.bitcast(self.globals.float, bits)
    }

    fn truncate(&mut self, op: Op, x: Expr) -> Expr {
        let is_signed = matches!(op, Op::TruncS | Op::TruncSatS);
        // The nearest floats that are out of range, and the integers that they are clamped to.
        let (above, most, below, least) = match is_signed {
            true => (2_147_483_648.0, !SIGN, (-2_147_483_648f32).next_down(), SIGN),
            false => (4_294_967_296.0, u32::MAX, -1.0, 0),
        };
        let [above, below] = [above, below].map(|bound| self.add(Expression::Literal(Literal::F32(bound))));
        let (is_nan, is_high, is_low) =
            (self.is_nan(x), self.binary(GreaterEqual, x, above), self.binary(LessEqual, x, below));
        let mut whole = self.add(Expression::As { expr: x, target: if is_signed { Scalar::I32 } else { Scalar::U32 } });
        if is_signed {
            whole = self.bitcast(self.globals.unsigned, whole);
        }
        if let Op::TruncS | Op::TruncU = op {
            self.trap_if(is_nan, Trap::InvalidConversion);
            let is_outside = self.binary(InclusiveOr, is_high, is_low);
            self.trap_if(is_outside, Trap::IntegerOverflow);
            return whole;
        }
        [(is_high, most), (is_low, least), (is_nan, 0)].into_iter().fold(whole, |otherwise, (condition, number)| {
            let number = self.number(number);
            self.select(condition, number, otherwise)
        })
    }

    fn is_nan(&mut self, float: Expr) -> Expr {
        let size = self.float_bits(float, And, !SIGN);
        self.with(Greater, size, INFINITY)
    }

    fn float_bits(&mut self, float: Expr, operator: BinaryOperator, mask: u32) -> Expr {
        let bits = self.bitcast(self.globals.unsigned, float);
        self.with(operator, bits, mask)
    }
}
