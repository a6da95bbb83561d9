//! The syntax tree.

use crate::operations::{Arithmetic, Comparison, arithmetic};
use crate::value::Value;

/// A node, and the line that Lua blames if it fails.
pub struct Located<T> {
    pub line: u32,
    pub node: T,
}

pub type Block<'a> = Vec<Located<Statement<'a>>>;
pub type Expr<'a> = Located<Expression<'a>>;

#[rustfmt::skip]
pub enum Statement<'a> {
    Local(Vec<&'a str>, Vec<Expr<'a>>),
    Assign(Vec<Expr<'a>>, Vec<Expr<'a>>),
    Call(Expr<'a>),
    Do(Block<'a>),
    If(Vec<(Expr<'a>, Block<'a>)>, Block<'a>),
    While(Expr<'a>, Block<'a>),
    /// The range has two or three parts.
    For { name: &'a str, range: Vec<Expr<'a>>, body: Block<'a> },
    Function { name: &'a str, params: Vec<&'a str>, body: Block<'a> },
    Break,
    Return(Vec<Expr<'a>>),
}

#[rustfmt::skip]
pub enum Expression<'a> {
    Constant(Value),
    Name(&'a str),
    Table(Vec<Expr<'a>>),
    Index(Box<[Expr<'a>; 2]>),
    Call(&'a str, Vec<Expr<'a>>),
    /// Parentheses, which cut a call down to one value.
    Group(Box<Expr<'a>>),
    Negate(Box<Expr<'a>>),
    Not(Box<Expr<'a>>),
    Length(Box<Expr<'a>>),
    Binary(Operator, Box<[Expr<'a>; 2]>),
}

#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Operator {
    Arithmetic(Arithmetic),
    /// `a > b` is `b < a`, and `a ~= b` is `not (a == b)`.
    Compare { op: Comparison, swap: bool, negate: bool },
    /// `and` stops at a false operand and `or` at a true one.
    ShortCircuit { stops_at: bool },
}

impl<'a> Expression<'a> {
    /// Simplifies as Lua's compiler does, since that shows in the sign of a zero and in the names that errors give.
    pub fn binary(mut operator: Operator, x: Expr<'a>, y: Expr<'a>) -> Self {
        // Lua subtracts a small integer by adding its negation.
        if let (Operator::Arithmetic(op @ Arithmetic::Subtract), Expression::Constant(y)) = (&mut operator, &y.node)
            && y.as_int() == Some(0)
        {
            *op = Arithmetic::Add;
        }
        match (operator, &x.node, &y.node) {
            (Operator::Arithmetic(op), &Expression::Constant(x), &Expression::Constant(y)) => {
                if let Ok(value) = arithmetic(op, x, y) {
                    return Expression::Constant(value);
                }
            }
            (Operator::ShortCircuit { stops_at }, Expression::Constant(x), _) if x.is_true() != stops_at => {
                return Expression::group(y);
            }
            _ => {}
        }
        Expression::Binary(operator, Box::new([x, y]))
    }

    pub fn group(inner: Expr<'a>) -> Self {
        if let Expression::Constant(_) = inner.node { inner.node } else { Expression::Group(Box::new(inner)) }
    }
}
