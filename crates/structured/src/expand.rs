//! Spells out, in plainer operations, those that processors have and a target lacks.

use sheerleg_ir::{Access, Builder, Datum, Expansion, Node, Op, Type, Value};

use crate::Target;

/// What the copier calls for a target. An operation that it leaves alone becomes an error later.
pub(crate) fn expansion(target: Target) -> Expansion {
    match target {
        Target::Wasm => for_wasm,
        Target::Wgsl => |b, node, operands| for_any_target(b, node, operands, false),
    }
}

fn for_wasm(b: &mut Builder, node: &Node, operands: &[Value]) -> Option<Value> {
    match (node.op, operands) {
        // The module's memory is not shared, so no other thread can tell.
        (Op::Fence, _) => Some(Value::NONE),
        (op, [address, operands @ ..]) if op.is_atomic() => Some(access_alone(b, node, *address, operands)),
        _ => for_any_target(b, node, operands, true),
    }
}

/// `has_i64` says that the target has integers wider than an `i32`.
fn for_any_target(b: &mut Builder, node: &Node, operands: &[Value], has_i64: bool) -> Option<Value> {
    match operands {
        &[to, what] if node.op.is_bulk() => {
            b.bulk_in_pieces(node.op, [to, what], node.byte_count(), node.access().class, if has_i64 { 8 } else { 4 });
            Some(Value::NONE)
        }
        _ => arithmetic(b, node.op, operands, has_i64),
    }
}

fn arithmetic(b: &mut Builder, op: Op, operands: &[Value], has_i64: bool) -> Option<Value> {
    let ty = b.type_of(*operands.first()?)?;
    Some(match (op, operands) {
        (Op::Bswap, &[x]) => reverse(b, ty, x, 8),
        (Op::BitReverse, &[x]) => reverse(b, ty, x, 1),
        (Op::Abs, &[x]) => {
            let sign = b.shr_s(x, ty.bits() - 1);
            let flipped = b.xor(x, sign);
            b.sub(flipped, sign)
        }
        (Op::MinS | Op::MinU | Op::MaxS | Op::MaxU, &[x, y]) => {
            let is_first = b.binary(op.choosing_test()?, x, y);
            b.select(is_first, x, y)
        }
        (Op::MulHighS | Op::MulHighU, &[x, y]) if has_i64 && ty == Type::I32 => {
            let extend = if op == Op::MulHighS { Op::ExtendS } else { Op::ExtendU };
            let [x, y] = [x, y].map(|operand| b.unary(extend, operand));
            let product = b.mul(x, y);
            let high = b.shr_u(product, 32);
            b.wrap(high)
        }
        (Op::MulHighU, &[x, y]) => multiply_high(b, ty, [x, y], Op::ShrU),
        (Op::MulHighS, &[x, y]) => multiply_high(b, ty, [x, y], Op::ShrS),
        // The result moves away from x in the wrong direction.
        (Op::AddOverflowsS | Op::SubOverflowsS, &[x, y]) => {
            let result = b.binary(op.overflowing()?, x, y);
            let moved = b.binary(if op == Op::AddOverflowsS { Op::LtS } else { Op::GtS }, result, x);
            let is_negative = b.lt_s(y, 0);
            b.xor(moved, is_negative)
        }
        (Op::MulOverflowsS, &[x, y]) => {
            let (low, high) = (b.mul(x, y), arithmetic(b, Op::MulHighS, operands, has_i64)?);
            let sign = b.shr_s(low, ty.bits() - 1);
            b.ne(high, sign)
        }
        (Op::MulOverflowsU, _) => {
            let high = arithmetic(b, Op::MulHighU, operands, has_i64)?;
            b.ne(high, 0)
        }
        _ => return None,
    })
}

/// Exchanges neighbouring groups of `unit` bits, then pairs of those groups, and last the two halves.
fn reverse(b: &mut Builder, ty: Type, mut x: Value, unit: u32) -> Value {
    let half = ty.bits() / 2;
    for width in (unit.ilog2()..half.ilog2()).map(|log| 1u32 << log) {
        let mask = b.constant(Datum::new(ty, u64::MAX / ((1 << width) + 1)));
        let (low, high) = (b.and(x, mask), b.shr_u(x, width));
        let (up, down) = (b.shl(low, width), b.and(high, mask));
        x = b.or(up, down);
    }
    b.rotl(x, half)
}

/// Long multiplication of two digits by two. `shift` takes an upper digit, which alone may have a sign.
fn multiply_high(b: &mut Builder, ty: Type, operands: [Value; 2], shift: Op) -> Value {
    let [half, mask] = [ty.bits() as u64 / 2, (1 << (ty.bits() / 2)) - 1].map(|bits| b.constant(Datum::new(ty, bits)));
    let [(x1, x0), (y1, y0)] = operands.map(|operand| (b.binary(shift, operand, half), b.and(operand, mask)));
    let [lowest, first, second, highest] = [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(|(x, y)| b.mul(x, y));
    let mut add_digit = |sum, op, from, by| {
        let digit = b.binary(op, from, by);
        b.add(sum, digit)
    };
    let first = add_digit(first, Op::ShrU, lowest, half);
    let second = add_digit(second, Op::And, first, mask);
    let highest = add_digit(highest, shift, first, half);
    add_digit(highest, shift, second, half)
}

/// An atomic access, for a thread that has the memory to itself.
fn access_alone(b: &mut Builder, node: &Node, address: Value, operands: &[Value]) -> Value {
    let access = Access { narrow: node.narrow(), ..Access::default() };
    let old = b.load(node.ty, address, access);
    let new = match (node.op, operands) {
        (Op::AtomicStore | Op::AtomicSwap, &[new]) => new,
        (op, &[operand]) => b.binary(op.applied(), old, operand),
        (_, &[expected, new]) => {
            let mask = b.constant(Datum::new(node.ty, u64::MAX >> (64 - node.atomic_bits())));
            let expected = b.and(expected, mask);
            let is_expected = b.eq(old, expected);
            b.select(is_expected, new, old)
        }
        _ => return old,
    };
    b.store(address, new, access);
    old
}
