//! Algebraic simplification of one node. Rules only move toward simpler forms, with constants on the right.
//!
//! Float arithmetic folds only when every operand is constant: `x + 0` and `x * 1` change some floats. A NaN is left
//! for the processor to make, so that its sign is the same as in the client's interpreter.

use super::Builder;
use crate::{Datum, Node, Op, Type, Value, eval};

/// What a rule makes of `x op constant`.
enum Rewrite {
    Keep,
    To(Value),
    Constant(u64),
    /// Another operation, on this operand and this constant.
    With(Op, Value, u64),
    Binary(Op, Value, Value),
}

impl Builder {
    #[inline]
    pub(super) fn fold_binary(&mut self, mut op: Op, ty: Type, mut x: Value, mut y: Value) -> Value {
        loop {
            let rewrite = match (self.function[x].constant(), self.function[y].constant()) {
                (Some(a), Some(b)) => match eval::binary(op, a, b) {
                    Ok(result) if has_defined_bits(op, result) => Rewrite::Constant(result.bits()),
                    _ => Rewrite::Keep,
                },
                (None, Some(constant)) if constant.ty().is_int() => self.with_constant(op, x, constant),
                (Some(_), None) => op.swapped().map_or(Rewrite::Keep, |swapped| Rewrite::Binary(swapped, y, x)),
                _ => self.with_values(op, x, y),
            };
            (op, x, y) = match rewrite {
                Rewrite::Keep => {
                    let node = Node::new(op, ty, [x, y]);
                    return self.recognize_idiom(node).unwrap_or_else(|| self.compute(node));
                }
                Rewrite::To(value) => return value,
                Rewrite::Constant(bits) => return self.plain_constant(Datum::new(ty, bits)),
                Rewrite::With(op, x, bits) => (op, x, self.plain_constant(Datum::new(self.function[x].ty, bits))),
                Rewrite::Binary(op, x, y) => (op, x, y),
            };
        }
    }

    #[inline]
    fn with_constant(&self, op: Op, x: Value, constant: Datum) -> Rewrite {
        use Op::*;
        let (ty, c, inner) = (constant.ty(), constant.bits(), &self.function[x]);
        let inner_constant = || self.function[inner.y()].constant().map(Datum::bits);
        let shift = u64::from(c.trailing_zeros());
        match op {
            Add | Sub | Or | Xor if c == 0 => Rewrite::To(x),
            Sub => Rewrite::With(Add, x, c.wrapping_neg()),
            // (x + a) + c => x + (a + c)
            Add if inner.op == Add => {
                inner_constant().map_or(Rewrite::Keep, |a| Rewrite::With(Add, inner.x(), a.wrapping_add(c)))
            }
            Mul | And if c == 0 => Rewrite::Constant(0),
            Mul if c.is_power_of_two() => Rewrite::With(Shl, x, shift),
            DivU if c.is_power_of_two() => Rewrite::With(ShrU, x, shift),
            RemU if c.is_power_of_two() => Rewrite::With(And, x, c - 1),
            DivS if c == 1 => Rewrite::To(x),
            RemS if c == 1 || c == ty.mask() => Rewrite::Constant(0),
            And if self.function.possible_bits(x) & !c == 0 => Rewrite::To(x),
            Shl | ShrS | ShrU | Rotl | Rotr if c % u64::from(ty.bits()) == 0 => Rewrite::To(x),
            // A test is 0 or 1.
            Ne if c == 0 && ty == Type::I32 && self.function.possible_bits(x) == 1 => Rewrite::To(x),
            Eq if c == 0 && inner.op.is_test() => negation(inner),
            Xor if c == 1 && inner.op.is_test() => negation(inner),
            // Widening keeps equality with a constant that fits.
            Eq | Ne if inner.op == ExtendU && c <= Type::I32.mask() => Rewrite::With(op, inner.x(), c),
            _ => Rewrite::Keep,
        }
    }

    #[inline]
    fn with_values(&self, op: Op, x: Value, y: Value) -> Rewrite {
        use Op::*;
        match op {
            Sub | Xor | Ne | LtS | LtU | GtS | GtU if x == y => Rewrite::Constant(0),
            Eq | LeS | LeU | GeS | GeU if x == y => Rewrite::Constant(1),
            And | Or if x == y => Rewrite::To(x),
            // x << (y & 31) => x << y: the shift masks its count itself.
            Shl | ShrS | ShrU | Rotl | Rotr if self.function[y].op == And => {
                let (count, needed) = (&self.function[y], u64::from(self.function[y].ty.bits() - 1));
                match self.function[count.y()].constant() {
                    Some(mask) if mask.bits() & needed == needed => Rewrite::Binary(op, x, count.x()),
                    _ => Rewrite::Keep,
                }
            }
            _ => Rewrite::Keep,
        }
    }

    pub(super) fn fold_unary(&mut self, op: Op, to: Type, x: Value) -> Value {
        let inner = self.function[x];
        if let Some(Ok(result)) = inner.constant().map(|constant| eval::unary(op, to, constant))
            && has_defined_bits(op, result)
        {
            return self.plain_constant(result);
        }
        match (op, inner.op) {
            (Op::Wrap, Op::ExtendS | Op::ExtendU) | (Op::Bitcast, Op::Bitcast) | (Op::FNeg, Op::FNeg) => inner.x(),
            _ => self.compute(Node::new(op, to, [x])),
        }
    }
}

fn has_defined_bits(op: Op, result: Datum) -> bool {
    !result.ty().is_float()
        || !eval::float(result).is_nan()
        || matches!(op, Op::FNeg | Op::FAbs | Op::FCopysign | Op::Bitcast)
}

fn negation(test: &Node) -> Rewrite {
    test.op.negated().map_or(Rewrite::Keep, |negated| Rewrite::Binary(negated, test.x(), test.y()))
}
