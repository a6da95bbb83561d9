//! Expressions that give or take vectors. A vector's bits are always defined, so any shape may read them.

use sheerleg_ir::{Narrow, Op, Shape, ShapedOp, Type, VectorOp};

use super::Generator;
use super::expressions::exact;
use crate::program::Expr;
use crate::values::{nan_bits_vary, shuffle_pattern};

impl Generator<'_> {
    /// Any vector operation whose result has this type.
    pub fn vector_operation(&mut self, ty: Type, depth: u32) -> Expr {
        let shaped = loop {
            let op = if ty == Type::V128 && self.one_in(5) { VectorOp::Shuffle } else { self.pick(VectorOp::ALL) };
            let shape = self.pick(&Shape::ALL);
            let shaped = op.on(shape).at(if op.has_lane() { self.rng.u8(..shape.lanes()) } else { 0 });
            if shaped.is_valid() && shaped.result() == ty {
                break shaped;
            }
        };
        let mut operands: Vec<_> = shaped.operands().iter().map(|&ty| self.lane_or_vector(ty, shaped, depth)).collect();
        if shaped.op == VectorOp::Shuffle {
            operands[2] = Expr::Const(u128::from_le_bytes(shuffle_pattern(&mut self.rng)).into());
        }
        if shaped.operands().starts_with(&[Type::V128; 2]) && self.one_in(6) {
            operands[1] = operands[0].clone();
        }
        let expr = Expr::Vector(shaped, operands);
        if !nan_bits_vary(shaped) {
            return expr;
        }
        let is_number = vector(VectorOp::Eq, shaped.shape, [expr.clone(), expr.clone()]);
        vector(VectorOp::Bitselect, shaped.shape, [expr, self.constant(Type::V128), is_number])
    }

    fn lane_or_vector(&mut self, ty: Type, user: ShapedOp, depth: u32) -> Expr {
        if ty == Type::V128 || self.rng.bool() {
            return exact(ty, self.expr(ty, depth));
        }
        let mut place = self.place(ty, 0);
        place.access.narrow =
            [Narrow::U8, Narrow::S16].into_iter().find(|narrow| narrow.bits() == user.shape.lane_bits());
        Expr::Load(ty, Box::new(place))
    }

    /// The forms that folding and selection look for.
    pub fn vector_idiom(&mut self, depth: u32) -> Expr {
        use VectorOp::*;
        let (x, y, shape) = (self.expr(Type::V128, depth), self.expr(Type::V128, depth), self.pick(&Shape::ALL[..4]));
        let count = |bits: u32| Expr::int(Type::I32, bits.into());
        match self.rng.u8(..8) {
            0 => {
                let bits = self.pick(&[4, 8, 16, 24, 32]) % shape.lane_bits();
                let up = if self.one_in(8) { self.unknown(Type::I32) } else { count(bits) };
                let up = vector(Shl, shape, [x.clone(), up]);
                vector(Or, shape, [up, vector(ShrU, shape, [x, count(shape.lane_bits() - bits)])])
            }
            1 => vector(Bitselect, shape, [x.clone(), y.clone(), vector(self.pick(&[GtS, Ne, LeS]), shape, [x, y])]),
            2 => vector(And, shape, [x, vector(Xor, shape, [y, Expr::Const(u128::MAX.into())])]),
            3 => {
                let lane = Extract.on(shape).at(self.rng.u8(..shape.lanes()));
                vector(Splat, shape, [Expr::Vector(lane, vec![x])])
            }
            4 => {
                let (lane, value) = (self.rng.u8(..shape.lanes()), self.unknown(shape.lane_type()));
                let replaced = Expr::Vector(Replace.on(shape).at(lane), vec![x, value]);
                vector(Replace, shape, [y, Expr::Vector(Extract.on(shape).at(lane), vec![replaced])])
            }
            _ => {
                let (lane, extend) =
                    (self.lane_or_vector(shape.lane_type(), Replace.on(shape), 0), [ExtendLowS, ExtendLowU]);
                let mut widened =
                    vector(Replace, shape, [if self.rng.bool() { x } else { Expr::Const(0u128.into()) }, lane]);
                for wider in &Shape::ALL[self.rng.usize(1..=3)..self.rng.usize(3..=4)] {
                    widened = vector(self.pick(&extend), *wider, [widened]);
                }
                widened
            }
        }
    }

    /// A product of 64-bit lanes that may be a widening one.
    pub fn lane_product(&mut self, depth: u32) -> Expr {
        use VectorOp::*;
        let is_signed = self.rng.bool();
        let factors = [(); 2].map(|()| {
            let factor = self.expr(Type::V128, depth);
            self.narrow_lanes(factor, is_signed)
        });
        vector(self.pick(&[Mul, Mul, Mul, MulLowU, MulHighS]), Shape::I64x2, factors)
    }

    /// A vector whose 64-bit lanes mostly fit in 32 bits.
    fn narrow_lanes(&mut self, mut x: Expr, is_signed: bool) -> Expr {
        use VectorOp::*;
        if self.rng.bool() {
            let pattern = Shape::I32x4.collect(|_| 0x0302_0100 + 0x0404_0404 * self.rng.u64(..8));
            x = vector(Shuffle, Shape::I8x16, [x, self.unknown(Type::V128), Expr::Const(pattern.into())]);
        }
        let ops =
            if is_signed != self.one_in(8) { [ShrS, ExtendLowS, ExtendHighS] } else { [ShrU, ExtendLowU, ExtendHighU] };
        let lane = self.pick(&[0xffff_ffff, 0xffff_ffff, 0x7fff_ffff, 0x1_0000_ffff, !0x7fff_ffff]);
        let constant = Expr::Const(Shape::I64x2.splat(lane).into());
        match self.rng.usize(..6) {
            0 => vector(ops[0], Shape::I64x2, [x, Expr::int(Type::I32, self.pick(&[31, 32, 32, 33, 96]))]),
            choice @ (1 | 2) => vector(ops[choice], Shape::I64x2, [x]),
            3 => vector(And, Shape::I64x2, [x, constant]),
            4 => constant,
            _ => x,
        }
    }

    /// An `i32` that is about as often zero as not.
    pub fn vector_condition(&mut self, x: Expr, y: Expr) -> Expr {
        let (shape, test) = (self.pick(&Shape::ALL[2..4]), self.pick(&[VectorOp::AnyTrue, VectorOp::AllTrue]));
        let holds = vector(test, shape, [vector(VectorOp::GtS, shape, [x, y])]);
        if self.one_in(3) { holds.with(Op::Eq, Type::I32, 0) } else { holds }
    }

    /// An operation that loses little of either operand.
    pub fn mix(&mut self, ty: Type, x: Expr, y: Expr) -> Expr {
        if ty != Type::V128 {
            return x.binary(self.mixer(ty), y);
        }
        vector(self.pick(&[VectorOp::Add, VectorOp::Sub, VectorOp::Xor]), self.pick(&Shape::ALL[..4]), [x, y])
    }
}

fn vector<const N: usize>(op: VectorOp, shape: Shape, operands: [Expr; N]) -> Expr {
    Expr::Vector(op.on(shape), operands.into())
}
