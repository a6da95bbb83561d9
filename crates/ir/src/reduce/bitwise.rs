//! Rules for masks and shifts. Many rest on [known bits](crate::KnownBits).

use super::rule::{Rule, Term, binary, constant, to, unary};
use crate::Op::*;
use crate::{Datum, Function, Node, Op, Value};

/// A rule for `x op c`, where the operation is `and`, `or` or `xor`.
#[inline]
pub(super) fn with_constant(f: &Function, op: Op, x: Value, number: Datum) -> Option<Rule> {
    let (c, inner) = (number.bits(), &f[x]);
    let a = matches!(inner.op, And | Or | Xor).then(|| constant(f, inner.y())).flatten();
    match (op, inner.op) {
        (Or | Xor, _) if c == 0 => to("or-zero", x),
        (Xor, _) if c == 1 && inner.op.is_test() => binary("flip-test", inner.op.negated()?, inner.x(), inner.y()),
        (Xor, Xor) => binary("xor-twice", Xor, inner.x(), a? ^ c),
        (Xor, _) => None,
        (Or, Or) if a.is_some() => binary("or-twice", Or, inner.x(), a? | c),
        (Or, _) => {
            let bits = f.known_bits(x);
            match () {
                _ if c & !bits.ones == 0 => to("bits-already-set", x),
                _ if bits.possible & !c == 0 => to("or-covers-all", c),
                // (x & a) | c => x | c, where c sets all that a clears
                _ if inner.op == And && a? | c == number.ty().mask() => binary("or-restores-mask", Or, inner.x(), c),
                _ => None,
            }
        }
        _ => mask(f, x, c, a),
    }
}

/// A rule for `x & c`. If `x` is a bitwise operation with a constant, that is `a`.
#[inline]
fn mask(f: &Function, x: Value, c: u64, a: Option<u64>) -> Option<Rule> {
    let (bits, inner) = (f.known_bits(x), &f[x]);
    match inner.op {
        _ if bits.possible & !c == 0 => to("bits-already-clear", x),
        _ if (bits.possible ^ bits.ones) & c == 0 => to("mask-of-known-bits", bits.ones & c),
        And => binary("mask-twice", And, inner.x(), a? & c),
        // (x | a) & c => x & c, where the mask clears all of a
        Or | Xor if a.is_some_and(|a| a & c == 0) => binary("mask-ignores-constant", And, inner.x(), c),
        Or if f.possible_bits(inner.y()) & c == 0 => binary("mask-ignores-high-part", And, inner.x(), c),
        // ((x & m) + y) & c => (x + y) & c, where m keeps every bit that can reach c
        Add | Sub | Mul | Or | Xor => {
            let needed = u64::MAX >> c.leading_zeros();
            let unmasked = |operand: Value| match f[operand] {
                node if node.op == And && constant(f, node.y()).is_some_and(|m| needed & !m == 0) => node.x(),
                _ => operand,
            };
            let (left, right) = (unmasked(inner.x()), unmasked(inner.y()));
            let is_simpler = (left, right) != (inner.x(), inner.y());
            binary("outer-mask-suffices", And, is_simpler.then_some(Term::Binary(inner.op, left, right))?, c)
        }
        _ => None,
    }
}

/// A rule for a shift or rotation of `x` by a constant.
#[inline]
pub(super) fn shift_by_constant(f: &Function, op: Op, x: Value, number: Datum) -> Option<Rule> {
    let (ty, inner) = (number.ty(), &f[x]);
    let width = u64::from(ty.bits());
    let c = number.bits() % width;
    if c == 0 {
        return to("shift-by-zero", x);
    } else if !matches!(inner.op, Shl | ShrS | ShrU | And | Or | Xor | Add | Mul | ExtendU) {
        return None;
    }
    let a = (inner.op != ExtendU).then(|| constant(f, inner.y())).flatten();
    let (count, below) = (a.map(|a| a % width), (1 << c) - 1);
    match (op, inner.op) {
        // (x << a) << c => x << (a + c)
        (Shl, Shl) | (ShrU, ShrU) if count? + c >= width => to("shift-everything-out", 0),
        (Shl, Shl) | (ShrU, ShrU) | (ShrS, ShrS) => binary("shift-twice", op, inner.x(), (count? + c).min(width - 1)),
        // (x * a) << c => x * (a << c)
        (Shl, Mul) => binary("shift-product", Mul, inner.x(), a? << c),
        // (x << c) >> c => x & mask, and (x >> c) << c likewise
        (ShrU, Shl) if count? == c => binary("shift-up-and-down", And, inner.x(), ty.mask() >> c),
        (Shl, ShrU | ShrS) if count? == c => binary("shift-down-and-up", And, inner.x(), !below),
        (ShrS, Shl) if count? == c => {
            let (low, high) = f.range_of(inner.x()).signed();
            match width - c {
                kept if low >= -1 << (kept - 1) && high < 1 << (kept - 1) => to("shifts-lose-nothing", inner.x()),
                8 => unary("shifts-extend-byte", Sext8, inner.x()),
                16 => unary("shifts-extend-half", Sext16, inner.x()),
                _ => None,
            }
        }
        // (x | a) >> c => x >> c, where all of a is shifted out. A sum must not carry.
        (ShrS | ShrU, Or | Xor | Add) if a.is_some_and(|a| a <= below) && !may_carry(f, inner, below) => {
            binary("shift-drops-tag", op, inner.x(), c)
        }
        // (x | y) >> c => y >> c, where all of x is shifted out
        (ShrU, Or) if f.possible_bits(inner.x()) <= below => binary("shift-drops-low-part", op, inner.y(), c),
        (ShrU, _) => {
            let bits = f.known_bits(x);
            to("shift-of-known-bits", (bits.possible >> c == bits.ones >> c).then_some(bits.ones >> c)?)
        }
        _ => None,
    }
}

fn may_carry(f: &Function, node: &Node, low_bits: u64) -> bool {
    node.op == Add && f.possible_bits(node.x()) & low_bits != 0
}

/// A rule for a bitwise operation or shift whose second operand is not constant.
#[inline]
pub(super) fn with_values(f: &Function, op: Op, x: Value, y: Value) -> Option<Rule> {
    let (left, right, width) = (&f[x], &f[y], u64::from(f[x].ty.bits()));
    let has = |node: &Node, value: Value| node.x() == value || node.y() == value;
    let other = |node: &Node, value: Value| if node.x() == value { node.y() } else { node.x() };
    match (op, left.op, right.op) {
        (Xor, _, _) if x == y => to("xor-self", 0),
        (And | Or, _, _) if x == y => to("and-self", x),
        // (x ^ y) ^ y => x
        (Xor, Xor, _) if has(left, y) => to("xor-undoes-xor", other(left, y)),
        (Xor, _, Xor) if has(right, x) => to("xor-undoes-later-xor", other(right, x)),
        // (x & y) & y => x & y, and (x | y) & y => y
        (And, And, _) | (Or, Or, _) if has(left, y) => to("operand-repeated", x),
        (And, Or, _) | (Or, And, _) if has(left, y) => to("absorption", y),
        // x << a | x >> (width - a) => rotl(x, a)
        (Or | Xor, Shl, ShrU) | (Or | Xor, ShrU, Shl) if left.x() == right.x() => {
            let (up, down) = if left.op == Shl { (left, right) } else { (right, left) };
            let (up, down) = (constant(f, up.y())? % width, constant(f, down.y())? % width);
            binary("shifts-rotate", Rotl, left.x(), (up + down == width).then_some(up)?)
        }
        // a <= x & x < b => (x - a) < (b - a), unsigned
        (And | Or, _, _) if left.op.is_test() && right.op.is_test() => {
            let (tested, first, span) = one_interval(f, op, x, y)?;
            let distance = Term::WithConstant(Add, tested, first.wrapping_neg());
            binary("two-bounds-in-one", if op == And { LeU } else { GtU }, distance, span)
        }
        // (z & s) & t => z & (s & t), where those tests become one
        (And | Or, _, _) if left.op == op && right.op.is_test() && one_interval(f, op, left.y(), y).is_some() => {
            binary("gather-two-bounds", op, left.x(), Term::Binary(op, left.y(), y))
        }
        // x << (y & 31) => x << y: the shift masks its count itself.
        (Shl | ShrS | ShrU | Rotl | Rotr, _, And) if !constant(f, right.y())? & (width - 1) == 0 => {
            binary("shift-masks-its-count", op, x, right.x())
        }
        _ => None,
    }
}

/// For two tests that are joined by `and` or `or`.
fn one_interval(f: &Function, op: Op, a: Value, b: Value) -> Option<(Value, u64, u64)> {
    let (first, span) = f.common_interval([(a, op == And), (b, op == And)])?.start_and_span();
    Some((f[a].x(), first, span))
}
