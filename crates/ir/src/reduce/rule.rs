//! What an algebraic rule gives, and how that is built.

use super::Reducer;
use crate::{Datum, Function, Op, Type, Value};

/// A rule that matched.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    name: &'static str,
    result: Shape,
}

#[derive(Clone, Copy)]
enum Shape {
    Term(Term),
    Unary(Op, Value),
    Binary(Op, Term, Term),
}

/// A part of a rule's result. A number takes the type that its place needs.
#[derive(Clone, Copy)]
pub(super) enum Term {
    Value(Value),
    Number(u64),
    Unary(Op, Value),
    Binary(Op, Value, Value),
    WithConstant(Op, Value, u64),
    /// The value where the condition has this truth, and zero elsewhere.
    OrZero(Value, bool, Value),
}

impl From<Value> for Term {
    #[inline]
    fn from(value: Value) -> Self {
        Term::Value(value)
    }
}

impl From<u64> for Term {
    #[inline]
    fn from(bits: u64) -> Self {
        Term::Number(bits)
    }
}

#[inline]
pub(super) fn to(name: &'static str, term: impl Into<Term>) -> Option<Rule> {
    Some(Rule { name, result: Shape::Term(term.into()) })
}

#[inline]
pub(super) fn unary(name: &'static str, op: Op, x: Value) -> Option<Rule> {
    Some(Rule { name, result: Shape::Unary(op, x) })
}

#[inline]
pub(super) fn binary(name: &'static str, op: Op, x: impl Into<Term>, y: impl Into<Term>) -> Option<Rule> {
    Some(Rule { name, result: Shape::Binary(op, x.into(), y.into()) })
}

/// The bits of a value that is a number.
#[inline]
pub(super) fn constant(f: &Function, value: Value) -> Option<u64> {
    f[value].constant().map(Datum::bits)
}

/// What a rule builds may match another rule. This bounds that chain, and so the stack, whatever the input.
const MAX_CHAIN: u8 = 12;

/// Keeps track of the rules that fire.
#[derive(Default)]
pub(crate) struct Firing {
    chain: u8,
    /// If present, gets the name of each.
    pub names: Option<Vec<&'static str>>,
}

impl Firing {
    #[inline]
    pub(super) fn may_go_on(&self) -> bool {
        self.chain < MAX_CHAIN
    }
}

impl Reducer {
    /// Builds a rule's result, which has the type `ty`.
    pub(super) fn apply(&mut self, rule: Rule, ty: Type) -> Value {
        self.firing.names.iter_mut().for_each(|names| names.push(rule.name));
        self.firing.chain += 1;
        let value = match rule.result {
            Shape::Term(term) => self.term(term, ty),
            Shape::Unary(op, x) => self.unary(op, ty, x),
            Shape::Binary(op, x @ Term::Number(_), y) => {
                let y = self.term(y, ty);
                let x = self.term(x, self.function[y].ty);
                self.binary(op, ty, x, y)
            }
            Shape::Binary(op, x, y) => {
                let x = self.term(x, ty);
                let y = self.term(y, self.function[x].ty);
                self.binary(op, ty, x, y)
            }
        };
        self.firing.chain -= 1;
        value
    }

    fn term(&mut self, term: Term, ty: Type) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Number(bits) => self.constant(ty, bits),
            Term::Unary(op, x) => self.unary(op, ty, x),
            Term::Binary(op, x, y) => self.binary(op, self.function[x].ty, x, y),
            Term::WithConstant(op, x, bits) => self.with_constant(op, x, bits),
            Term::OrZero(condition, truth, x) => {
                let zero = self.constant(ty, 0);
                if truth { self.select(condition, x, zero) } else { self.select(condition, zero, x) }
            }
        }
    }
}
