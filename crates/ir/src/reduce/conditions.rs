//! Remembers what branches and checks have shown, and settles the later conditions that follow from it.
//!
//! A fact holds wherever its block dominates. So facts never merge, and need no snapshots: they lie in chains by the
//! value that they are about, and a lookup skips those of other paths.

use super::Reducer;
use crate::{Block, Node, Op, Range, Value};

const BUCKETS: usize = 512;
/// How many facts a lookup reads, newest first.
const MAX_CHAIN: usize = 16;
/// How many `and`s or `or`s of conditions are taken apart.
const MAX_CONJUNCTS: u32 = 3;
const NO_FACT: u32 = u32::MAX;
/// Stands for a second operand of zero.
const ZERO: Value = Value::NONE;

/// `x op y` is true, or it is an operation that might have left and has given `result`.
#[derive(Clone, Copy)]
struct Fact {
    op: Op,
    bucket: u16,
    x: Value,
    y: Value,
    result: Value,
    home: Block,
    previous: u32,
}

pub(super) struct Conditions {
    facts: Vec<Fact>,
    /// The newest fact of each bucket. An entry is stale unless that fact names the bucket, so none is ever cleared.
    newest: Box<[u32; BUCKETS]>,
}

impl Default for Conditions {
    fn default() -> Self {
        Conditions { facts: Vec::new(), newest: Box::new([NO_FACT; _]) }
    }
}

impl Conditions {
    pub fn clear(&mut self) {
        self.facts.clear();
    }

    #[inline]
    fn chain(&self, bucket: u16) -> impl Iterator<Item = (u32, &Fact)> {
        let at = |index: u32| Some((index, self.facts.get(index as usize)?));
        let newest = at(self.newest[usize::from(bucket)]).filter(|(_, fact)| fact.bucket == bucket);
        std::iter::successors(newest, move |(_, fact)| at(fact.previous)).take(MAX_CHAIN)
    }
}

/// The ways in which two integers can lie to each other, as a set. Signed and unsigned order may disagree.
mod order {
    pub const EQUAL: u8 = 1;
    pub const LESS: u8 = 2;
    pub const GREATER: u8 = 4;
    /// The first is negative and the second is not.
    pub const LESS_BY_SIGN: u8 = 8;
    pub const GREATER_BY_SIGN: u8 = 16;
    pub const ANY: u8 = 31;

    pub fn passing(op: crate::Op) -> u8 {
        use crate::Op::*;
        match op {
            Eq => EQUAL,
            Ne => ANY ^ EQUAL,
            LtS => LESS | LESS_BY_SIGN,
            LtU => LESS | GREATER_BY_SIGN,
            GtS => GREATER | GREATER_BY_SIGN,
            GtU => GREATER | LESS_BY_SIGN,
            LeS | LeU | GeS | GeU => op.negated().map_or(ANY, |strict| ANY ^ passing(strict)),
            _ => ANY,
        }
    }
}

impl Reducer {
    /// Notes that an `i32` condition has this truth from here on, in the open block and those that it dominates.
    #[inline]
    pub fn assume(&mut self, condition: Value, truth: bool) {
        self.assume_within(condition, truth, MAX_CONJUNCTS);
    }

    fn assume_within(&mut self, condition: Value, truth: bool, depth: u32) {
        let (op, x, y) = self.as_comparison(condition, truth);
        self.add_fact(op, x, y, Value::NONE);
        // A nonzero `and` has two nonzero operands, and a zero `or` two that are zero.
        let node = self.function[x];
        if y == ZERO && depth > 0 && (node.op, op) == if truth { (Op::And, Op::Ne) } else { (Op::Or, Op::Eq) } {
            for operand in [node.x(), node.y()] {
                if self.function[operand].op.is_test() || self.function[operand].op == node.op {
                    self.assume_within(operand, truth, depth - 1);
                }
            }
        }
    }

    /// Whether an `i32` condition is sure to be true here, or sure to be false.
    #[inline]
    pub fn known_condition(&self, condition: Value) -> Option<bool> {
        if let Some(constant) = self.function[condition].constant() {
            return Some(constant.bits() != 0);
        } else if self.skips_conditions {
            return None;
        }
        let (op, x, y) = self.as_comparison(condition, true);
        if !self.function[x].ty.is_int() {
            return self.known_by_order(op, x, y);
        }
        let by_range = |right: Range| known_by_ranges(op, self.range_here(x), right);
        match self.number_or_zero(y) {
            Some(number) => by_range(Range::between(self.function[x].ty, number, number))
                .or_else(|| self.known_by_bits(op, x, number)),
            None => self.known_by_order(op, x, y).or_else(|| by_range(self.range_here(y))),
        }
    }

    /// Where an integer lies here.
    #[inline]
    pub fn range_here(&self, value: Value) -> Range {
        self.function.range_given(value, &|value, range| {
            let bounds = self.facts_about(value).filter(|fact| fact.op.is_test());
            bounds.filter_map(|fact| self.second_range(value, fact.y).passing(fact.op)).fold(range, Range::and)
        })
    }

    /// Appends an operation that may trap or deoptimize, unless an equal one has passed on every path here.
    pub(super) fn append_once(&mut self, node: Node) -> Value {
        let y = if node.op.arity() == Some(1) { node.x() } else { node.y() };
        let is_equal = |fact: &&Fact| {
            fact.op == node.op && self.function[fact.result].ty == node.ty && self.function.same(fact.y, y)
        };
        if let Some(known) = self.facts_about(node.x()).find(is_equal) {
            return known.result;
        }
        let result = self.append(node);
        self.add_fact(node.op, node.x(), y, result);
        result
    }

    /// A comparison of integers or references that holds where the condition has this truth.
    #[inline]
    fn as_comparison(&self, condition: Value, truth: bool) -> (Op, Value, Value) {
        let node = &self.function[condition];
        match node.op.negated() {
            Some(negated) if node.op.is_comparison() => (if truth { node.op } else { negated }, node.x(), node.y()),
            _ => (if truth { Op::Ne } else { Op::Eq }, condition, ZERO),
        }
    }

    #[inline]
    fn known_by_bits(&self, op: Op, x: Value, number: u64) -> Option<bool> {
        // A range already shows what the other operations do to the bits.
        if !matches!(op, Op::Eq | Op::Ne) || !matches!(self.function[x].op, Op::And | Op::Or | Op::Shl) {
            return None;
        }
        let bits = self.function.known_bits(x);
        (number & !bits.possible != 0 || bits.ones & !number != 0).then_some(op == Op::Ne)
    }

    fn known_by_order(&self, op: Op, x: Value, y: Value) -> Option<bool> {
        let between = |x: Value, y: Value| {
            self.facts_about(x).filter(move |fact| fact.op.is_test() && fact.y != ZERO && self.function.same(fact.y, y))
        };
        let known = between(x, y).map(|fact| fact.op).chain(between(y, x).filter_map(|fact| fact.op.swapped()));
        let mut possible = known.fold(order::ANY, |possible, op| possible & order::passing(op));
        if possible == order::ANY {
            return None;
        }
        for (value, negative) in [(x, order::LESS_BY_SIGN), (y, order::GREATER_BY_SIGN)] {
            if self.function[value].ty.is_int() && self.range_here(value).is_non_negative() {
                possible &= !negative;
            }
        }
        let passing = possible & order::passing(op);
        (passing == 0 || passing == possible).then_some(passing != 0)
    }

    #[inline]
    fn second_range(&self, x: Value, y: Value) -> Range {
        let exactly = |number| Range::between(self.function[x].ty, number, number);
        self.number_or_zero(y).map_or_else(|| self.function.range_of(y), exactly)
    }

    #[inline]
    fn number_or_zero(&self, y: Value) -> Option<u64> {
        if y == ZERO { Some(0) } else { self.function[y].constant().map(|number| number.bits()) }
    }

    #[inline]
    fn bucket(&self, value: Value) -> u16 {
        (self.function.fingerprint(value) >> (32 - BUCKETS.ilog2())) as u16
    }

    #[inline]
    fn facts_about(&self, value: Value) -> impl Iterator<Item = &Fact> {
        let chain = self.conditions.chain(self.bucket(value)).map(|(_, fact)| fact);
        chain.filter(move |fact| self.dominance.is_marked(fact.home) && self.function.same(fact.x, value))
    }

    /// The facts of other paths are cut out of the chain, since the builder seldom returns to those.
    #[inline]
    fn add_fact(&mut self, op: Op, x: Value, y: Value, result: Value) {
        let bucket = self.bucket(x);
        let live = self.conditions.chain(bucket).find(|(_, fact)| self.dominance.is_marked(fact.home));
        let previous = live.map_or(NO_FACT, |(index, _)| index);
        self.conditions.newest[usize::from(bucket)] = self.conditions.facts.len() as u32;
        self.conditions.facts.push(Fact { op, bucket, x, y, result, home: self.block, previous });
    }
}

#[inline]
fn known_by_ranges(op: Op, left: Range, right: Range) -> Option<bool> {
    let may_pass = |op: Op| right.passing(op).is_some_and(|passing| passing.meets(left));
    let (may_be_true, may_be_false) = (may_pass(op), may_pass(op.negated()?));
    (may_be_true != may_be_false).then_some(may_be_true)
}
