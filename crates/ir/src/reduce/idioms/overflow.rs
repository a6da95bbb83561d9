//! Tests for overflow, as section 2-13 of Warren's "Hacker's Delight" and LLVM's WebAssembly output spell them.

use super::{either_way, operands, other_operand, sign_of, signed_constant};
use crate::{Function, Node, Op, Value};

type Test = (Op, [Value; 2]);

/// The test that a node makes. An `eq` or `ge_s` makes its opposite.
pub(super) fn find(f: &Function, node: &Node) -> Option<Test> {
    let mut orders = either_way([node.x(), node.y()]).into_iter();
    match node.op {
        Op::LtS | Op::GeS if signed_constant(f, node.y()) == Some(0) => by_signs(f, node.x()),
        Op::Xor => orders.find_map(|[x, y]| by_direction(f, x, y)),
        Op::Ne | Op::Eq => orders.find_map(|[x, y]| by_direction(f, x, y).or_else(|| by_upper_half(f, x, y))),
        _ => None,
    }
}

/// `x + y < x` differs from `y < 0`. `x - y > x` differs from `y < 0`, and `x - y < x` from `y > 0`.
fn by_direction(f: &Function, moved: Value, expected: Value) -> Option<Test> {
    let (moved, expected) = (&f[moved], &f[expected]);
    if !matches!(moved.op, Op::LtS | Op::GtS)
        || !matches!(expected.op, Op::LtS | Op::GtS)
        || signed_constant(f, expected.y()) != Some(0)
    {
        return None;
    }
    let (y, agree) = (expected.x(), moved.op == expected.op);
    [(moved.x(), moved.y(), agree), (moved.y(), moved.x(), !agree)].into_iter().find_map(|(result, x, agree)| {
        match agree {
            true => (other_operand(f, result, Op::Add, x)? == y).then_some((Op::AddOverflowsS, [x, y])),
            false => (operands(f, result, Op::Sub)? == [x, y]).then_some((Op::SubOverflowsS, [x, y])),
        }
    })
}

/// The sign of `(sum ^ x) & (sum ^ y)`, or of `(x ^ y) & (x ^ difference)`.
fn by_signs(f: &Function, and: Value) -> Option<Test> {
    let [first, second] = operands(f, and, Op::And)?;
    either_way(operands(f, first, Op::Xor)?).into_iter().find_map(|[shared, x]| {
        let y = other_operand(f, second, Op::Xor, shared)?;
        if other_operand(f, shared, Op::Add, x) == Some(y) {
            return Some((Op::AddOverflowsS, [x, y]));
        }
        let is_difference = |&[result, y]: &[Value; 2]| operands(f, result, Op::Sub) == Some([shared, y]);
        either_way([x, y]).into_iter().find(is_difference).map(|[_, y]| (Op::SubOverflowsS, [shared, y]))
    })
}

/// The upper half of a product differs from the sign of the lower, or from zero if it is unsigned.
fn by_upper_half(f: &Function, high: Value, expected: Value) -> Option<Test> {
    if let Some(factors) = operands(f, high, Op::MulHighU) {
        return (signed_constant(f, expected) == Some(0)).then_some((Op::MulOverflowsU, factors));
    }
    let [x, y] = operands(f, high, Op::MulHighS)?;
    (other_operand(f, sign_of(f, expected)?, Op::Mul, x) == Some(y)).then_some((Op::MulOverflowsS, [x, y]))
}
