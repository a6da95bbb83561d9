//! Algebraic rules. Each has a name and states its identity, and only moves toward a simpler form, with constants on
//! the right. A rule only looks; [`Reducer::apply`] builds what it gives.
//!
//! Float arithmetic folds only where every result stays the same: `x + 0` and `x * 1` change some floats. A NaN is
//! left for the processor to make, so that its sign is the same as in the client's interpreter.

use super::rule::{Rule, Term, binary, constant, to, unary};
use crate::Op::*;
use crate::{Datum, Function, Node, Op, Type, Value, eval};

/// A rule for `x op y`.
#[inline]
pub(super) fn of_binary(f: &Function, op: Op, x: Value, y: Value) -> Option<Rule> {
    match (f[x].constant(), f[y].constant()) {
        (Some(a), Some(b)) => folded(op, eval::binary(op, a, b).ok()?),
        (None, Some(number)) if number.ty().is_int() => match op {
            _ if op.is_comparison() => super::comparisons::with_constant(f, op, x, number),
            Add | Sub | Mul | DivS | DivU | RemS | RemU => arithmetic_with_constant(f, op, x, number),
            MinS | MinU | MaxS | MaxU => extreme(f, op, x, y),
            And | Or | Xor => super::bitwise::with_constant(f, op, x, number),
            Shl | ShrS | ShrU | Rotl | Rotr => super::bitwise::shift_by_constant(f, op, x, number),
            _ => None,
        },
        (None, Some(divisor)) if op == FDiv => binary("divide-by-power-of-two", FMul, x, exact_reciprocal(divisor)?),
        (Some(_), None) if op.swapped().is_some() => binary("constant-to-the-right", op.swapped()?, y, x),
        _ => match op {
            Add | Sub => sum_of_values(f, op, x, y),
            MinS | MinU | MaxS | MaxU => extreme(f, op, x, y),
            And | Or | Xor | Shl | ShrS | ShrU | Rotl | Rotr => super::bitwise::with_values(f, op, x, y),
            _ if op.is_comparison() => super::comparisons::with_values(f, op, x, y),
            _ => None,
        },
    }
}

#[inline]
fn arithmetic_with_constant(f: &Function, op: Op, x: Value, number: Datum) -> Option<Rule> {
    let (ty, c, inner) = (number.ty(), number.bits(), &f[x]);
    let shift = u64::from(c.trailing_zeros());
    match (op, inner.op) {
        (Add | Sub, _) if c == 0 => to("add-zero", x),
        // x - c => x + -c
        (Sub, _) => binary("subtract-constant", Add, x, c.wrapping_neg()),
        // (x + a) + c => x + (a + c)
        (Add, Add) => binary("add-twice", Add, inner.x(), constant(f, inner.y())?.wrapping_add(c)),
        // (a - x) + c => (a + c) - x
        (Add, Sub) => binary("add-to-difference", Sub, constant(f, inner.x())?.wrapping_add(c), inner.y()),
        (Mul, _) if c == 0 => to("multiply-by-zero", 0),
        (Mul, _) if c.is_power_of_two() => binary("multiply-by-power-of-two", Shl, x, shift),
        (Mul, _) if c == ty.mask() => binary("multiply-by-minus-one", Sub, 0, x),
        // (x * a) * c => x * (a * c)
        (Mul, Mul) => binary("multiply-twice", Mul, inner.x(), constant(f, inner.y())?.wrapping_mul(c)),
        (DivU, _) if c.is_power_of_two() => binary("quotient-by-power-of-two", ShrU, x, shift),
        (RemU, _) if c.is_power_of_two() => binary("remainder-by-power-of-two", And, x, c - 1),
        (DivS, _) if c == 1 => to("quotient-by-one", x),
        (RemS, _) if c == 1 || c == ty.mask() => to("remainder-by-one", 0),
        (DivS | RemS, _) if ty.signed(c) > 0 && f.range_of(x).is_non_negative() => {
            binary("divide-without-signs", if op == DivS { DivU } else { RemU }, x, c)
        }
        (RemU, _) if f.range_of(x).unsigned().1 < c => to("remainder-of-less", x),
        _ => None,
    }
}

#[inline]
fn sum_of_values(f: &Function, op: Op, x: Value, y: Value) -> Option<Rule> {
    let (left, right) = (&f[x], &f[y]);
    let is_negation = |node: &Node| node.op == Sub && constant(f, node.x()) == Some(0);
    match (op, left.op, right.op) {
        (Sub, _, _) if x == y => to("subtract-self", 0),
        // (x + y) - y => x, and (x + y) - x => y
        (Sub, Add, _) if f.same(left.y(), y) => to("sub-undoes-add", left.x()),
        (Sub, Add, _) if f.same(left.x(), y) => to("sub-undoes-add-of-first", left.y()),
        // (x + a) - (x + b) => a - b
        (Sub, Add, Add) if f.same(left.x(), right.x()) => binary("common-addend", Sub, left.y(), right.y()),
        // x - (x + y) => 0 - y
        (Sub, _, Add) if f.same(x, right.x()) => binary("subtract-sum-of-self", Sub, 0, right.y()),
        // x - (x - y) => y
        (Sub, _, Sub) if f.same(x, right.x()) => to("subtract-difference-of-self", right.y()),
        // (x - y) + y => x, either way round
        (Add, Sub, _) if f.same(left.y(), y) => to("add-undoes-sub", left.x()),
        (Add, _, Sub) if f.same(right.y(), x) => to("add-undoes-later-sub", right.x()),
        // x + (0 - y) => x - y, and x - (0 - y) => x + y
        _ if is_negation(right) => binary("add-negation", if op == Add { Sub } else { Add }, x, right.y()),
        _ => None,
    }
}

/// A minimum or maximum whose operands' ranges leave no choice.
fn extreme(f: &Function, op: Op, x: Value, y: Value) -> Option<Rule> {
    let beats = match op {
        MinS => LtS,
        MinU => LtU,
        MaxS => GtS,
        _ => GtU,
    };
    let may_beat = |a: Value, b: Value| f.range_of(b).passing(beats).is_some_and(|it| it.meets(f.range_of(a)));
    match () {
        _ if x == y || !may_beat(y, x) => to("first-is-the-extreme", x),
        _ if !may_beat(x, y) => to("second-is-the-extreme", y),
        _ => None,
    }
}

/// A rule for `op x`, whose result has the type `ty`.
#[inline]
pub(super) fn of_unary(f: &Function, op: Op, ty: Type, x: Value) -> Option<Rule> {
    let inner = &f[x];
    if let Some(number) = inner.constant() {
        return folded(op, eval::unary(op, ty, number).ok()?);
    }
    let fits = |value: Value, bits: u32| {
        let (low, high) = f.range_of(value).signed();
        low >= -1 << (bits - 1) && high < 1 << (bits - 1)
    };
    let low_half = || constant(f, inner.y()).map(|c| c as u32);
    match (op, inner.op) {
        (Wrap, ExtendS | ExtendU) => to("wrap-undoes-extend", inner.x()),
        (Bitcast, Bitcast) | (FNeg, FNeg) | (Bswap, Bswap) => to("self-inverse", inner.x()),
        // wrap(x | y) => wrap(x), where y changes only the upper half
        (Wrap, Or | Xor | Add) if f.possible_bits(inner.y()) as u32 == 0 => {
            unary("wrap-ignores-upper-half", Wrap, inner.x())
        }
        (Wrap, And) if low_half()? == u32::MAX => unary("wrap-ignores-mask", Wrap, inner.x()),
        // extend(wrap(x)) => x, where x fits
        (ExtendU, Wrap) if f.range_of(inner.x()).unsigned().1 <= Type::I32.mask() => {
            to("extend-undoes-wrap", inner.x())
        }
        (ExtendS, Wrap) if fits(inner.x(), 32) => to("signed-extend-undoes-wrap", inner.x()),
        (ExtendS, _) if f.range_of(x).is_non_negative() => unary("extend-without-sign", ExtendU, x),
        (Sext8 | Sext16, _) if fits(x, if op == Sext8 { 8 } else { 16 }) => to("sign-already-extended", x),
        // A double holds every i32 exactly.
        (TruncSatS | TruncS, ConvertS) | (TruncSatU | TruncU, ConvertU)
            if (f[inner.x()].ty, inner.ty, ty) == (Type::I32, Type::F64, Type::I32) =>
        {
            to("truncate-undoes-convert", inner.x())
        }
        _ => None,
    }
}

/// A rule for `select condition, x, y`.
#[inline]
pub(super) fn of_select(f: &Function, condition: Value, x: Value, y: Value) -> Option<Rule> {
    let (test, ty) = (&f[condition], f[x].ty);
    if x == y {
        return to("select-same", x);
    } else if !ty.is_int() {
        return None;
    }
    let flag = if ty == Type::I32 { Term::from(condition) } else { Term::Unary(ExtendU, condition) };
    let is_flag = |value: Value| f.possible_bits(value) == 1;
    let has_operands = |a: Value, b: Value| (test.x(), test.y()) == (a, b);
    match (constant(f, x), constant(f, y)) {
        (Some(1), Some(0)) if is_flag(condition) => to("select-one-or-zero", flag),
        (Some(0), Some(1)) if is_flag(condition) => binary("select-zero-or-one", Xor, flag, 1),
        // x == y ? x : y => y
        _ if test.op == Eq && (has_operands(x, y) || has_operands(y, x)) => to("select-equal", y),
        // s ? phi + a : phi => phi + (s ? a : 0), which keeps the choice out of the chain that a loop carries
        _ => [(x, y, true), (y, x, false)].into_iter().find_map(|(changed, phi, truth)| {
            let node = &f[changed];
            let is_update = f[phi].op == Param && matches!(node.op, Add | Sub | Or | Xor);
            let is_first = node.x() == phi;
            let other = (is_update && (is_first || node.y() == phi && node.op != Sub))
                .then(|| if is_first { node.y() } else { node.x() })?;
            binary("select-the-change", node.op, phi, Term::OrZero(condition, truth, other))
        }),
    }
}

fn folded(op: Op, result: Datum) -> Option<Rule> {
    let has_defined_bits =
        !result.ty().is_float() || !eval::float(result).is_nan() || matches!(op, FNeg | FAbs | FCopysign | Bitcast);
    to("constants", has_defined_bits.then_some(result.bits())?)
}

/// The bits of `1 / divisor`, if both are normal powers of two.
fn exact_reciprocal(divisor: Datum) -> Option<u64> {
    let (fraction_bits, bias) = if divisor.ty() == Type::F32 { (23, 127) } else { (52, 1023) };
    let sign = divisor.bits() & 1 << (divisor.ty().bits() - 1);
    let exponent = (divisor.bits() ^ sign) >> fraction_bits;
    let is_power_of_two = divisor.bits().trailing_zeros() >= fraction_bits && (1..2 * bias).contains(&exponent);
    is_power_of_two.then(|| sign | (2 * bias - exponent) << fraction_bits)
}
