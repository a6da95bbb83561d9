//! Recognizes the ways in which front ends spell an operation that the IR has, and builds that operation instead.
//!
//! Each rule looks at a node that is about to be added, and at the few nodes under it. What it no longer needs is
//! dropped later with the other dead code.

mod byte_swap;
mod overflow;

use super::Reducer;
use crate::{Function, Node, Op, Type, Value};

impl Reducer {
    /// Builds the simpler form of a node that completes an idiom.
    #[inline(always)]
    pub(super) fn recognize_idiom(&mut self, node: Node) -> Option<Value> {
        use Op::*;
        let operand = |value: Value| self.function[value].op;
        let may_complete = match node.op {
            Select => node.ty.is_int(),
            Xor | Ne | Eq => matches!(operand(node.x()), LtS | GtS | ShrS | MulHighS | MulHighU | Add | Sub | GtU),
            LtS | GeS => operand(node.x()) == And,
            Sub => operand(node.y()) == ShrS,
            Or => byte_swap::may_move_bytes(operand(node.x())) && byte_swap::may_move_bytes(operand(node.y())),
            And => matches!(operand(node.x()), Or | ExtendU),
            _ => false,
        };
        if may_complete && !self.keeps_idioms { self.build_idiom(node) } else { None }
    }

    #[inline(never)]
    fn build_idiom(&mut self, node: Node) -> Option<Value> {
        let f = &self.function;
        if let Some((op, [x, count])) = rotation(f, &node) {
            return Some(self.binary(op, node.ty, x, count));
        } else if matches!(node.op, Op::Or | Op::And) {
            return byte_swap::find(f, &node).map(|swap| swap.build(self, node.ty));
        } else if let Some(x) = absolute_value(f, &node) {
            return Some(self.unary(Op::Abs, node.ty, x));
        } else if let Some([x, y]) = tie(f, &node) {
            return Some(self.binary(node.op, node.ty, x, y));
        } else if node.op == Op::Select {
            return extreme(f, &node).map(|op| self.binary(op, node.ty, node.y(), node.z()));
        }
        let (op, [x, y]) = overflow::find(f, &node)?;
        let overflows = self.binary(op, Type::I32, x, y);
        Some(if matches!(node.op, Op::Eq | Op::GeS) { self.with_constant(Op::Eq, overflows, 0) } else { overflows })
    }
}

/// `x << n | x >> (width - n)` is a rotation, and so is the same the other way round.
fn rotation(f: &Function, node: &Node) -> Option<(Op, [Value; 2])> {
    let mut orders = either_way([node.x(), node.y()]).into_iter().filter(|_| node.op == Op::Or);
    let ([x, up], [same, down]) = orders.find_map(|[x, y]| operands(f, x, Op::Shl).zip(operands(f, y, Op::ShrU)))?;
    let completes = |rest: Value, count: Value| {
        let is_width = |whole: Value| signed_constant(f, whole).is_some_and(|it| it % i64::from(node.ty.bits()) == 0);
        x == same && operands(f, rest, Op::Sub).is_some_and(|[whole, part]| part == count && is_width(whole))
    };
    if completes(down, up) { Some((Op::Rotl, [x, up])) } else { completes(up, down).then_some((Op::Rotr, [x, down])) }
}

/// `x < y ? x : y` is the minimum, and so on.
fn extreme(f: &Function, select: &Node) -> Option<Op> {
    let test = &f[select.x()];
    let order = match [test.x(), test.y()] {
        compared if compared == [select.y(), select.z()] => test.op,
        compared if compared == [select.z(), select.y()] => test.op.swapped()?,
        _ => return None,
    };
    Some(match order {
        Op::LtS | Op::LeS => Op::MinS,
        Op::LtU | Op::LeU => Op::MinU,
        Op::GtS | Op::GeS => Op::MaxS,
        Op::GtU | Op::GeU => Op::MaxU,
        _ => return None,
    })
}

/// The `x` and `y` of a test for whether `(x > y) - (x < y)` is zero. Swapping the bytes of both changes nothing.
fn tie(f: &Function, node: &Node) -> Option<[Value; 2]> {
    let [greater, less] = match (node.op, signed_constant(f, node.y())) {
        (Op::Eq | Op::Ne, Some(0)) => operands(f, node.x(), Op::Sub)?,
        (Op::Eq | Op::Ne, None) => [node.x(), node.y()],
        _ => return None,
    };
    let has =
        |[more, fewer]: [Op; 2]| operands(f, greater, more).filter(|&pair| operands(f, less, fewer) == Some(pair));
    let compared = has([Op::GtU, Op::LtU]).or_else(|| has([Op::GtS, Op::LtS]))?;
    let are_swapped = compared.iter().all(|&value| f[value].op == Op::Bswap);
    Some(if are_swapped { compared.map(|value| f[value].x()) } else { compared })
}

/// The `x` of `x < 0 ? -x : x`, or with `s = x >> 31`, of `(x ^ s) - s` or `(x + s) ^ s`.
fn absolute_value(f: &Function, node: &Node) -> Option<Value> {
    let inner = match node.op {
        Op::Sub => Op::Xor,
        Op::Xor => Op::Add,
        Op::Select => {
            let test = &f[node.x()];
            let (if_negative, otherwise) = match (test.op, || signed_constant(f, test.y())) {
                (Op::LtS | Op::LeS, bound) if bound() == Some(0) => (node.y(), node.z()),
                (Op::GtS | Op::GeS, bound) if bound() == Some(0) => (node.z(), node.y()),
                (Op::GtS, bound) if bound() == Some(-1) => (node.z(), node.y()),
                _ => return None,
            };
            let [zero, negated] = operands(f, if_negative, Op::Sub)?;
            return (signed_constant(f, zero) == Some(0) && [negated, test.x()] == [otherwise; 2]).then_some(negated);
        }
        _ => return None,
    };
    let x = sign_of(f, node.y())?;
    (other_operand(f, node.x(), inner, node.y()) == Some(x)).then_some(x)
}

/// The `x` of a shift that fills a value with the sign of `x`.
fn sign_of(f: &Function, value: Value) -> Option<Value> {
    let [x, count] = operands(f, value, Op::ShrS)?;
    (signed_constant(f, count) == Some(i64::from(f[x].ty.bits()) - 1)).then_some(x)
}

fn signed_constant(f: &Function, value: Value) -> Option<i64> {
    f[value].constant().map(|constant| constant.ty().signed(constant.bits()))
}

fn operands(f: &Function, value: Value, op: Op) -> Option<[Value; 2]> {
    (f[value].op == op).then(|| [f[value].x(), f[value].y()])
}

/// The `y` of `x op y` or `y op x`.
fn other_operand(f: &Function, value: Value, op: Op, x: Value) -> Option<Value> {
    either_way(operands(f, value, op)?).into_iter().find_map(|[first, second]| (first == x).then_some(second))
}

fn either_way([x, y]: [Value; 2]) -> [[Value; 2]; 2] {
    [[x, y], [y, x]]
}
