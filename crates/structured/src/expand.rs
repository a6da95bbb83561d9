//! Spells out, in plainer operations, those that processors have and a target lacks.

use sheerleg_ir::{Access, Builder, Datum, Expansion, Node, Op, Type, Value};

use crate::Target;

/// What the copier calls for a target. An operation that it leaves alone becomes an error later.
pub(crate) fn expansion(target: Target) -> Expansion {
    match target {
        Target::Wasm => for_wasm,
        Target::Wgsl => for_any_target,
    }
}

fn for_wasm(b: &mut Builder, node: &Node, operands: &[Value]) -> Option<Value> {
    match (node.op, operands) {
        (Op::MulHighS | Op::MulHighU, &[x, y]) if node.ty == Type::I32 => {
            let extend = if node.op == Op::MulHighS { Op::ExtendS } else { Op::ExtendU };
            let [x, y] = [x, y].map(|operand| b.unary(extend, operand));
            let product = b.mul(x, y);
            let high = b.shr_u(product, 32);
            Some(b.wrap(high))
        }
        // The module's memory is not shared, so no other thread can tell.
        (Op::Fence, _) => Some(Value::NONE),
        (op, [address, operands @ ..]) if op.is_atomic() => Some(access_alone(b, node, *address, operands)),
        _ => for_any_target(b, node, operands),
    }
}

fn for_any_target(b: &mut Builder, node: &Node, operands: &[Value]) -> Option<Value> {
    match (node.op, operands) {
        (Op::Bswap, &[x]) => Some(swap_bytes(b, node.ty, x)),
        (Op::MulHighU, &[x, y]) => Some(multiply_high(b, node.ty, [x, y], Op::ShrU)),
        (Op::MulHighS, &[x, y]) => Some(multiply_high(b, node.ty, [x, y], Op::ShrS)),
        _ => None,
    }
}

/// Exchanges neighbouring bytes, then pairs of them, and last the two halves.
fn swap_bytes(b: &mut Builder, ty: Type, mut x: Value) -> Value {
    let half = ty.bits() / 2;
    for (width, mask) in [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff)] {
        if width < half {
            let mask = b.constant(Datum::new(ty, mask));
            let (low, high) = (b.and(x, mask), b.shr_u(x, width));
            let (up, down) = (b.shl(low, width), b.and(high, mask));
            x = b.or(up, down);
        }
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
