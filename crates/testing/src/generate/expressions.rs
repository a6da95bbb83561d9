//! Expressions: any operation at all, and the shapes that folding and instruction selection look for.

use sheerleg_ir::{Datum, Op, Type, Typing};

use super::{Generator, Settings};
use crate::Arithmetic;
use crate::program::{Expr, Var};
use crate::values::random_datum;

const INT_TESTS: [Op; 10] = [Op::Eq, Op::Ne, Op::LtS, Op::LeS, Op::GtS, Op::GeS, Op::LtU, Op::LeU, Op::GtU, Op::GeU];
const FLOAT_TESTS: [Op; 6] = [Op::FEq, Op::FNe, Op::FLt, Op::FLe, Op::FGt, Op::FGe];
const SHIFTS: [Op; 5] = [Op::Shl, Op::ShrS, Op::ShrU, Op::Rotl, Op::Rotr];

impl Generator<'_> {
    pub fn expr(&mut self, ty: Type, depth: u32) -> Expr {
        if self.may_hide() && self.one_in(10) {
            return Expr::Late(Box::new(self.expr(ty, depth)));
        }
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let expr = match self.rng.u8(..20) {
            0..3 => return self.leaf(ty),
            3 | 4 => return self.repeat(ty),
            5 | 6 => Expr::Load(ty, Box::new(self.place(ty, depth))),
            7 => self.condition(depth).select(self.expr(ty, depth), self.expr(ty, depth)),
            8..13 if ty.is_int() => self.idiom(ty, depth),
            8 if ty.is_float() && self.settings.fma => Expr::Fma(Box::new([(); 3].map(|()| self.expr(ty, depth)))),
            8..11 if ty == Type::V128 => self.vector_idiom(depth),
            13..16 => {
                let (x, y) = (self.expr(ty, depth), self.expr(ty, depth));
                self.mix(ty, x, y)
            }
            choice if ty == Type::V128 || self.settings.vectors && choice == 16 => self.vector_operation(ty, depth),
            _ => self.arithmetic(ty, depth),
        };
        // Only shallow ones, or repeats of repeats would grow without bound.
        if depth == 0 {
            self.recent_exprs.push((ty, expr.clone()));
        }
        expr
    }

    /// Whether [`Expr::Late`] may occur. No number derived from a reference may go through a phi, and only the entry
    /// block's frame states outlive a loop with several entries.
    pub fn may_hide(&self) -> bool {
        let Settings { late_values, references, guards, irreducible, .. } = *self.settings;
        late_values && !references && !(guards && irreducible)
    }

    /// An operation that loses little of either operand.
    pub fn mixer(&mut self, ty: Type) -> Op {
        if ty.is_int() { self.pick(&[Op::Add, Op::Sub, Op::Xor]) } else { self.pick(&[Op::FAdd, Op::FSub, Op::FMul]) }
    }

    pub fn constant(&mut self, ty: Type) -> Expr {
        Expr::Const(random_datum(&mut self.rng, ty))
    }

    pub fn variable_of(&mut self, ty: Type) -> Option<Var> {
        let candidates: Vec<_> = self.scope.iter().copied().filter(|&v| self.routine.variables[v] == ty).collect();
        self.rng.choice(candidates)
    }

    fn leaf(&mut self, ty: Type) -> Expr {
        match self.rng.u8(..16) {
            0..4 => self.constant(ty),
            4 if ty == Type::I64 && self.settings.context => Expr::Context,
            4 if ty == Type::I32 && self.settings.data => Expr::DataByte(self.rng.u8(..)),
            5 if ty == Type::I32 && self.settings.guards && self.one_in(4) => Expr::IsRetired,
            _ => self.unknown(ty),
        }
    }

    /// A leaf that is seldom a constant.
    pub fn unknown(&mut self, ty: Type) -> Expr {
        self.variable_of(ty).map_or_else(|| self.initial_value(ty), Expr::Get)
    }

    fn repeat(&mut self, ty: Type) -> Expr {
        let recent: Vec<_> = self.recent_exprs.iter().rev().filter(|recent| recent.0 == ty).take(4).collect();
        self.rng.choice(recent).map(|recent| recent.1.clone()).unwrap_or_else(|| self.leaf(ty))
    }

    /// An `i32` that is about as often zero as not.
    pub fn condition(&mut self, depth: u32) -> Expr {
        let ty = self.ty();
        let (x, y) = (self.expr(ty, depth), if self.one_in(3) { self.constant(ty) } else { self.expr(ty, depth) });
        if ty == Type::V128 {
            return self.vector_condition(x, y);
        }
        let (equality, bit) = (self.pick(&[Op::Eq, Op::Ne]), 1 << self.rng.u32(..ty.bits()));
        match self.rng.u8(..12) {
            0 if self.may_hide() => Expr::Late(Box::new(Expr::int(Type::I32, 0))).binary(equality, self.condition(0)),
            0 => self.condition(0).with(equality, Type::I32, 0),
            1 => self.condition(0).binary(self.pick(&[Op::And, Op::Or, Op::Xor]), self.condition(0)),
            2 => self.condition(0).with(Op::Xor, Type::I32, 1),
            _ if ty.is_float() => x.binary(self.pick(&FLOAT_TESTS), y),
            3 => x.with(Op::And, ty, bit).with(equality, ty, 0),
            4 => x.binary(self.pick(&[Op::And, Op::Sub, Op::Add]), y).with(self.pick(&INT_TESTS), ty, 0),
            5 if ty == Type::I32 => x.with(Op::And, ty, bit),
            5 => x.unary(Op::Wrap, Type::I32),
            6 => x.with(Op::And, ty, 3).with(self.pick(&INT_TESTS), ty, self.rng.i64(0..4)),
            _ => x.binary(self.pick(&INT_TESTS), y),
        }
    }

    fn idiom(&mut self, ty: Type, depth: u32) -> Expr {
        let (x, y) = (self.expr(ty, depth), self.expr(ty, depth));
        let (width, count) = (i64::from(ty.bits()), self.rng.i64(0..ty.bits().into()));
        let extend = self.pick(&[Op::ExtendS, Op::ExtendU]);
        match self.rng.u8(..15) {
            0 => x.binary(Op::Add, y.with(Op::Shl, ty, count % 5)).binary(Op::Add, self.constant(ty)),
            1 => x.binary(self.mixer(ty), self.constant(ty)).binary(self.mixer(ty), self.constant(ty)),
            2 => x.with(Op::Mul, ty, self.pick(&[-1, 2, 3, 4, 5, 8, 9, 10, 1 << count])),
            3 => x.binary(self.pick(&SHIFTS), y.with(Op::And, ty, self.pick(&[15, 31, 63, 255]))),
            4 => x.with(self.pick(&SHIFTS), ty, count).with(Op::And, ty, (1 << self.rng.i64(1..width - 1)) - 1),
            5 => x.clone().with(Op::Shl, ty, count).binary(Op::Or, x.with(Op::ShrU, ty, width - count)),
            6 => x.binary(Op::And, y.with(Op::Xor, ty, -1)),
            7 => x.clone().binary(Op::And, x.with(Op::Add, ty, -1)),
            8 => Expr::int(ty, self.pick(&[0, 1, -1])).binary(self.pick(&[Op::Sub, Op::Shl]), x),
            9 => x.clone().binary(self.pick(&INT_TESTS), y.clone()).select(x, y),
            10 => {
                let divisor = self.pick(&[1 << count, (-1i64 << count.max(1)), 3, 7, 10, -5, 1_000_000_007]);
                x.with(self.pick(&[Op::DivS, Op::DivU, Op::RemS, Op::RemU]), ty, divisor)
            }
            11 if ty == Type::I32 => self.condition(depth),
            11 => self.condition(depth).unary(extend, ty),
            12 => {
                let count = width - self.pick(&[8, 16, 32, count]);
                x.with(Op::Shl, ty, count).with(self.pick(&[Op::ShrS, Op::ShrS, Op::ShrU]), ty, count)
            }
            _ if ty == Type::I32 => {
                x.unary(extend, Type::I64).binary(self.mixer(ty), self.expr(Type::I64, depth)).unary(Op::Wrap, ty)
            }
            _ => x.unary(Op::Wrap, Type::I32).unary(extend, ty),
        }
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> Expr {
        let Arithmetic { op, from, .. } = loop {
            let choice = self.pick(Arithmetic::all());
            if choice.to == ty && (self.settings.floats || ty.is_float() || choice.from.is_int()) {
                break choice;
            }
        };
        let x = self.expr(from, depth);
        match op {
            Op::Bitcast => exact(from, x).unary(op, ty),
            Op::FCopysign => x.binary(op, exact(from, self.expr(from, depth))),
            Op::TruncS | Op::TruncU if !self.takes_risk(3) => {
                let least = if op == Op::TruncS { -2e9 } else { -0.5 };
                let in_range = x.clone().binary(Op::FGt, float(from, least));
                in_range.select(x.binary(Op::FMin, float(from, 2e9)), float(from, 1.5)).unary(op, ty)
            }
            Op::DivS | Op::DivU | Op::RemS | Op::RemU if !self.takes_risk(3) => {
                // Neither 0 nor -1.
                x.binary(op, self.expr(from, depth).with(Op::Or, from, 2).with(Op::And, from, -2))
            }
            _ if op.arity() == Some(1) => x.unary(op, ty),
            _ if self.one_in(12) => x.clone().binary(op, x),
            _ => x.binary(op, self.expr(from, depth)),
        }
    }
}

fn float(ty: Type, value: f64) -> Expr {
    Expr::Const(if ty == Type::F32 { Datum::from(value as f32) } else { value.into() })
}

/// The same value, with any NaN whose bits may vary replaced, so that its bits can be observed.
pub(super) fn exact(ty: Type, expr: Expr) -> Expr {
    match &expr {
        Expr::Const(_) | Expr::Load(..) => expr,
        Expr::Unary(op, ..) if matches!(op.typing(), Typing::SameWidth | Typing::IntToFloat) => expr,
        _ if !ty.is_float() => expr,
        _ => expr.clone().binary(Op::FEq, expr.clone()).select(expr, float(ty, -7.25)),
    }
}
