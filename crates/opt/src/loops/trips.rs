//! How many trips of a loop are sure to pass one of its checks.
//!
//! An induction variable passes a comparison until it reaches the bound, or the end of its type if it moves away from
//! the bound. The count is that distance divided by the stride. It may fall short by one, but is never too large.

use sheerleg_ir::{Builder, Copying, Datum, Op, Type, Value};

use super::{FirstTrip, InnerLoop, Strides};

/// Something that must stay true in a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// An invariant condition has this truth.
    Invariant(Value, bool),
    /// `x op bound` holds. Each trip adds the stride to `x - bound`.
    Compare { op: Op, x: Value, bound: Bound, stride: i64 },
    /// An `i32` does not wrap around, as a signed number or else as an unsigned one.
    NoWrap { x: Value, is_signed: bool, stride: i64 },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    Value(Value),
    Number(Datum),
}

impl Limit {
    /// The limit that keeps a condition at this truth, if its trips can be counted.
    pub fn of_condition(inner: &InnerLoop, strides: &Strides, condition: Value, truth: bool) -> Option<Limit> {
        let (f, test) = (inner.function, &inner.function[condition]);
        if let Some(stride) = strides.of(inner, condition) {
            let bound = Bound::Number(0.into());
            let nonzero = Limit::Compare { op: Op::Ne, x: condition, bound, stride };
            return if stride == 0 { Some(Limit::Invariant(condition, truth)) } else { truth.then_some(nonzero) };
        } else if let Some(op) = test.op.overflowing().filter(|_| !truth) {
            return Limit::without_overflow(inner, strides, op, test.x(), test.y());
        } else if !test.op.is_comparison() || !f[test.x()].ty.is_int() {
            return None;
        }
        let op = if truth { test.op } else { test.op.negated()? };
        let (left, right) = (strides.of(inner, test.x())?, strides.of(inner, test.y())?);
        let (op, x, bound, stride) = match (left, right) {
            (_, 0) => (op, test.x(), test.y(), left),
            (0, _) => (op.swapped()?, test.y(), test.x(), right),
            // Two that move toward each other meet before either can wrap around.
            _ if approaches(op, left) && approaches(op, right.checked_neg()?) => {
                (op, test.x(), test.y(), left.checked_sub(right).filter(|gap| i32::try_from(*gap).is_ok())?)
            }
            _ => return None,
        };
        (op != Op::Eq).then_some(Limit::Compare { op, x, bound: Bound::Value(bound), stride })
    }

    /// The limit that keeps the signed sum or difference of an induction variable and a constant from overflowing.
    pub fn without_overflow(inner: &InnerLoop, strides: &Strides, op: Op, x: Value, y: Value) -> Option<Limit> {
        let constant = inner.function[y].constant()?;
        let (ty, stride) = (constant.ty(), strides.of(inner, x).filter(|&stride| stride != 0)?);
        let added = match op {
            Op::Add => i128::from(ty.signed(constant.bits())),
            Op::Sub => -i128::from(ty.signed(constant.bits())),
            _ => return None,
        };
        let most = i128::from(ty.mask() >> 1);
        let (op, end) = if added > 0 { (Op::LeS, most) } else { (Op::GeS, -most - 1) };
        Some(Limit::Compare { op, x, bound: Bound::Number(Datum::new(ty, (end - added) as u64)), stride })
    }

    /// Builds the count, as an unsigned `i64`, in a gate of the header.
    pub fn trips(self, copy: &mut Copying, inner: &InnerLoop, first: &mut FirstTrip) -> Value {
        match self {
            Limit::Invariant(condition, truth) => {
                let condition = first.value(copy, inner, condition);
                let (if_true, if_false) = if truth { (u64::MAX, 0) } else { (0, u64::MAX) };
                copy.builder().select(condition, if_true, if_false)
            }
            Limit::NoWrap { x, is_signed, stride } => {
                let (x, b) = (first.value(copy, inner, x), copy.builder());
                let room = room_to_wrap(b, x, is_signed, stride);
                let further = divided(b, room, stride);
                b.add(further, 1)
            }
            Limit::Compare { op, x, bound, stride } => {
                let x = first.value(copy, inner, x);
                let bound = match bound {
                    Bound::Value(bound) => first.value(copy, inner, bound),
                    Bound::Number(bound) => copy.builder().constant(bound),
                };
                let b = copy.builder();
                let distance = match () {
                    _ if op != Op::Ne && !approaches(op, stride) => {
                        room_to_wrap(b, x, matches!(op, Op::LtS | Op::LeS | Op::GtS | Op::GeS), stride)
                    }
                    _ if stride > 0 => b.sub(bound, x),
                    _ => b.sub(x, bound),
                };
                let trips = divided(b, distance, stride);
                if op == Op::Ne {
                    return trips;
                }
                let passes = b.binary(op, x, bound);
                b.select(passes, trips, 0u64)
            }
        }
    }
}

/// Whether a left operand with this stride moves toward failing a comparison of order.
fn approaches(op: Op, stride: i64) -> bool {
    match op {
        Op::LtS | Op::LtU | Op::LeS | Op::LeU => stride > 0,
        Op::GtS | Op::GtU | Op::GeS | Op::GeU => stride < 0,
        _ => false,
    }
}

/// The distance from a value to the end of its type toward which it moves.
fn room_to_wrap(b: &mut Builder, x: Value, is_signed: bool, stride: i64) -> Value {
    let ty = b.type_of(x).unwrap_or_default();
    let least = if is_signed { 1 << (ty.bits() - 1) } else { 0 };
    let end = b.constant(Datum::new(ty, if stride > 0 { !least } else { least }));
    b.xor(x, end)
}

fn divided(b: &mut Builder, distance: Value, stride: i64) -> Value {
    let distance = if b.type_of(distance) == Some(Type::I32) { b.extend_u(distance) } else { distance };
    b.div_u(distance, stride.unsigned_abs())
}
