//! Constants, arithmetic and `select`.

use super::{Builder, Operand};
use crate::{BuildErrorKind, Datum, Node, Op, Type, Value, eval};

impl Builder {
    /// A number, such as `1`, `1i64` or `0.5`, or a vector as a `u128`. It may be used in any block.
    #[inline]
    pub fn constant(&mut self, value: impl Into<Datum>) -> Value {
        let value = self.plain_constant(value.into());
        self.issue(value)
    }

    #[inline]
    pub(super) fn plain_constant(&mut self, value: Datum) -> Value {
        if !self.recording {
            return self.out.datum(value);
        }
        let is_vector = value.ty() == Type::V128;
        let node = if is_vector { self.out.vector_constant_node(value.wide_bits()) } else { Node::number_of(value) };
        self.append(node)
    }

    /// Any two-operand arithmetic, for clients that hold the operation as data.
    #[track_caller]
    pub fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.enter();
        let (x, y) = (self.accept(x), self.accept(y));
        let (left, right) = (self.operand(x), self.operand(y));
        let Some(ty) = op.typing().result(left, left).filter(|_| left == right && op.arity() == Some(2)) else {
            self.fail(BuildErrorKind::Type, format!("`{}` does not apply to {left} and {right}", op.name()));
            return self.constant(Datum::new(left, 0));
        };
        let result = match self.is_open() {
            true if self.recording => self.append(Node::new(op, ty, [x, y])),
            true => self.out.binary(op, ty, x, y),
            false => self.placeholder(ty),
        };
        self.issue(result)
    }

    /// Any one-operand arithmetic whose result type follows from its operand.
    #[inline]
    #[track_caller]
    pub fn unary(&mut self, op: Op, x: Value) -> Value {
        let from = self.type_of(x).unwrap_or_default();
        self.convert(op, op.typing().result(from, from).unwrap_or(from), x)
    }

    /// Any one-operand arithmetic, with its result type stated.
    #[track_caller]
    pub fn convert(&mut self, op: Op, to: Type, x: Value) -> Value {
        self.enter();
        let x = self.accept(x);
        let from = self.operand(x);
        if op.typing().result(from, to) != Some(to) || op.arity() != Some(1) {
            let goal = if op.typing().is_stated() { format!(" to give {to}") } else { String::new() };
            self.fail(BuildErrorKind::Type, format!("`{}` does not apply to {from}{goal}", op.name()));
        }
        let result = match self.is_open() {
            true if self.recording => self.append(Node::new(op, to, [x])),
            true => self.out.unary(op, to, x),
            false => self.placeholder(to),
        };
        self.issue(result)
    }

    /// `x * y + z` on floats, rounded once. Nothing else is ever fused.
    #[track_caller]
    pub fn fma(&mut self, x: impl Operand, y: impl Operand, z: impl Operand) -> Value {
        let stated = x.fixed_type(self).or(y.fixed_type(self)).or(z.fixed_type(self));
        let ty = stated.filter(|ty| ty.is_float()).unwrap_or(Type::F64);
        let (x, y, z) = (x.to_value(self, Some(ty)), y.to_value(self, Some(ty)), z.to_value(self, Some(ty)));
        self.enter();
        self.expect_all(&[x, y, z], &[ty; 3], "the operands of `fma`");
        let operands = [x, y, z].map(|operand| self.accept(operand));
        let result = match operands.map(|operand| self.constant_of(operand)) {
            _ if !self.is_open() => self.placeholder(ty),
            [Some(x), Some(y), Some(z)] => self.plain_constant(eval::fma(x, y, z)),
            _ => self.number(Node::new(Op::Fma, ty, operands)),
        };
        self.issue(result)
    }

    /// `if_true` unless the `i32` condition is zero, else `if_false`.
    #[inline]
    #[track_caller]
    pub fn select(&mut self, condition: impl Operand, if_true: impl Operand, if_false: impl Operand) -> Value {
        let (condition, (if_true, if_false)) =
            (condition.to_value(self, Some(Type::I32)), self.pair(if_true, if_false));
        let chosen = self.choose(condition, if_true, if_false);
        self.issue(chosen)
    }

    #[track_caller]
    fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.enter();
        let (condition, if_true) = (self.expect(condition, Type::I32, "a condition"), self.accept(if_true));
        let ty = self.operand(if_true);
        let if_false = self.expect(if_false, ty, "the second choice of `select`");
        if !self.is_open() {
            return self.placeholder(ty);
        }
        let select = Node::new(Op::Select, ty, [condition, if_true, if_false]);
        self.reduce(select, |out, _| out.select(condition, if_true, if_false))
    }
}
