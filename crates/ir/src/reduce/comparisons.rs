//! Rules for tests of integers and references.

use super::rule::{Rule, binary, constant, to};
use crate::Op::*;
use crate::{Datum, Function, Op, Type, Value, eval};

/// A rule for `x op c`.
#[inline]
pub(super) fn with_constant(f: &Function, op: Op, x: Value, number: Datum) -> Option<Rule> {
    let (c, inner) = (number.bits(), &f[x]);
    // Whether the test passes for 1 and fails for 0, if `x` is one of those.
    let repeats_flag = (op == Eq) == (c == 1);
    match (op, inner.op) {
        (Eq | Ne, _) if c <= 1 && inner.op.is_test() && !repeats_flag => {
            binary("negate-test", inner.op.negated()?, inner.x(), inner.y())
        }
        (Eq | Ne, _) if c <= 1 && repeats_flag && inner.ty == Type::I32 && f.possible_bits(x) == 1 => {
            to("test-of-flag", x)
        }
        // Widening keeps the order, with a constant that fits.
        (_, ExtendU) if c <= Type::I32.mask() => binary("compare-before-extending", unsigned(op), inner.x(), c),
        (_, ExtendS) if i32::try_from(c as i64).is_ok() => binary("compare-before-sign-extending", op, inner.x(), c),
        // (s ? a : b) == c => s != 0, where only a passes
        (_, Select) => {
            let passes =
                |choice| Some(eval::binary(op, Datum::new(inner.ty, constant(f, choice)?), number).ok()?.bits());
            match (passes(inner.y())?, passes(inner.z())?) {
                (first, second) if first == second => to("both-choices-compare-alike", first),
                (first, _) => binary("compare-choice-of-constants", if first == 1 { Ne } else { Eq }, inner.x(), 0),
            }
        }
        _ => None,
    }
}

/// A rule for `x op y`.
#[inline]
pub(super) fn with_values(f: &Function, op: Op, x: Value, y: Value) -> Option<Rule> {
    match (f[x].op, f[y].op) {
        _ if x == y => to("compare-with-self", u64::from(matches!(op, Eq | LeS | LeU | GeS | GeU))),
        (ExtendU, ExtendU) => binary("compare-both-before-extending", unsigned(op), f[x].x(), f[y].x()),
        (ExtendS, ExtendS) => binary("compare-both-before-sign-extending", op, f[x].x(), f[y].x()),
        _ => None,
    }
}

fn unsigned(op: Op) -> Op {
    match op {
        LtS => LtU,
        LeS => LeU,
        GtS => GtU,
        GeS => GeU,
        _ => op,
    }
}
