//! The syntax tree.

use crate::operations::{Arithmetic, Comparison};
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
