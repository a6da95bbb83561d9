//! Compares values by their structure.
//!
//! Value numbering leaves the cheapest nodes apart, to keep their live ranges short. Facts about one of them must
//! still apply to its twins.

use crate::{Effect, Function, Op, Value};

/// How many nodes deep two values are compared. An element's address, `base + (extend(i + 1) << 3)`, needs four.
const DEPTH: u32 = 4;

impl Function {
    /// Whether two values are sure to be equal wherever both are defined.
    #[inline]
    pub fn same(&self, a: Value, b: Value) -> bool {
        a == b || self.same_within(a, b, DEPTH)
    }

    fn same_within(&self, a: Value, b: Value, depth: u32) -> bool {
        let (left, right) = (&self[a], &self[b]);
        if a == b || (left.op, left.ty, left.detail) != (right.op, right.ty, right.detail) {
            return a == b;
        }
        match left.op.effect() {
            Effect::Pure if depth > 0 => {
                self.operands(a).iter().zip(self.operands(b)).all(|(&a, &b)| self.same_within(a, b, depth - 1))
            }
            _ => left.op == Op::DataAddress && left == right,
        }
    }

    /// A hash on which the [`same`](Self::same) values agree. It has no key, since collisions show in the code.
    #[inline]
    pub(crate) fn fingerprint(&self, mut value: Value) -> u32 {
        let mut hash = 0u32;
        for _ in 0..DEPTH {
            let node = &self[value];
            if node.op.effect() != Effect::Pure {
                break;
            }
            // A second operand counts only if it is a leaf, which keeps this a walk along one path.
            let second = node.op.arity() != Some(1) && self[node.y()].op.effect() != Effect::Pure;
            hash = mix(hash, node.op as u32 + if second { self.leaf_number(node.y()) << 8 } else { 0 });
            value = node.x();
        }
        mix(hash, self.leaf_number(value))
    }

    #[inline]
    fn leaf_number(&self, value: Value) -> u32 {
        if self[value].op == Op::DataAddress { self[value].number() } else { value.index() as u32 }
    }
}

/// The upper bits of the result are the best.
#[inline]
pub(crate) fn mix(hash: u32, word: u32) -> u32 {
    (hash.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9)
}
