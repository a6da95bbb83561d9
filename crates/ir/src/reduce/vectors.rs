//! Vector constants, and the rules that simplify vector operations.

use super::Reducer;
use crate::{Datum, Node, Op, Shape, ShapedOp, Type, Value, VectorOp, eval};

const BYTES: Shape = Shape::I8x16;

impl Reducer {
    /// A node has no room for the bits, so it holds their index in a table that has each of them once.
    pub fn vector_constant_node(&mut self, bits: u128) -> Node {
        let vectors = &mut self.function.vectors;
        if vectors.is_empty() {
            self.vector_indices = Default::default();
        }
        let index = *self.vector_indices.entry(bits).or_insert_with(|| {
            vectors.push(bits);
            vectors.len() as u32 - 1
        });
        Node::new(Op::VectorConst, Type::V128, []).with_number(index)
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> Value {
        let node = self.vector_constant_node(bits);
        self.number(node)
    }

    pub fn fold_vector(&mut self, shaped: ShapedOp, operands: &[Value]) -> Value {
        let is_constant = |&value: &Value| matches!(self.function[value].op, Op::Const | Op::VectorConst);
        if operands.iter().all(is_constant) {
            let mut constants = [Datum::from(0); 3];
            for (constant, &value) in constants.iter_mut().zip(operands) {
                *constant = self.function.constant(value).expect("every operand is constant");
            }
            return self.datum(eval::vector(shaped, &constants[..operands.len()]));
        }
        let simpler = match *operands {
            [x, y] if shaped.op.is_commutative() && is_constant(&x) => Some(self.fold_vector(shaped, &[y, x])),
            [x] => self.simplify_unary(shaped, x),
            [x, y] => self.simplify_binary(shaped, x, y),
            [x, y, pattern] if shaped.op == VectorOp::Shuffle => {
                let pattern = self.function.vector_constant(pattern).expect("the pattern was checked");
                Some(self.fold_shuffle(x, y, pattern.to_le_bytes()))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| self.number(vector_node(shaped, operands)))
    }

    fn simplify_unary(&mut self, shaped: ShapedOp, x: Value) -> Option<Value> {
        use VectorOp::*;
        let (node, inner) = (self.function[x], self.function.shaped(x)?);
        let is_whole_lane = inner.shape == shaped.shape && shaped.shape.lane_bits() >= 32;
        match (shaped.op, inner.op) {
            (Not, Not) => Some(node.x()),
            (Extract, Splat) if is_whole_lane => Some(node.x()),
            (Extract, Replace) if is_whole_lane && inner.lane == shaped.lane => Some(node.y()),
            // A lane that is copied to every lane need not leave the vector registers.
            (Splat, Extract | ExtractS) if inner.shape == shaped.shape => {
                let size = 16 / inner.shape.lanes();
                let pattern = std::array::from_fn(|i| inner.lane * size + i as u8 % size);
                Some(self.fold_shuffle(node.x(), node.x(), pattern))
            }
            _ => None,
        }
    }

    fn simplify_binary(&mut self, shaped: ShapedOp, x: Value, y: Value) -> Option<Value> {
        use VectorOp::*;
        let (constant, is_int) = (self.function.constant(y).map(Datum::wide_bits), !shaped.shape.is_float());
        match (shaped.op, constant) {
            (And | Or, _) if x == y => Some(x),
            (Xor | AndNot, _) if x == y => Some(self.vector_constant(0)),
            (Or | Xor | AndNot, Some(0)) | (And, Some(u128::MAX)) => Some(x),
            (Add | Sub, Some(0)) if is_int => Some(x),
            (And, Some(0)) => Some(y),
            (Xor, Some(u128::MAX)) => Some(self.fold_vector(Not.on(BYTES), &[x])),
            (Shl | ShrS | ShrU, Some(count)) if (count as u32).is_multiple_of(shaped.shape.lane_bits()) => Some(x),
            (Swizzle, Some(indices)) => {
                let zero = self.vector_constant(0);
                Some(self.fold_shuffle(x, zero, indices.to_le_bytes().map(|index| index.min(16))))
            }
            (And, None) if self.function.shaped(y).is_some_and(|inner| inner.op == Not) => {
                Some(self.fold_vector(AndNot.on(BYTES), &[x, self.function[y].x()]))
            }
            (Or, None) => self.byte_rotation(x, y).or_else(|| self.byte_rotation(y, x)),
            _ => None,
        }
    }

    /// (x << 8k) | (x >> (width - 8k)) => a shuffle of x.
    fn byte_rotation(&mut self, left: Value, right: Value) -> Option<Value> {
        let (f, shape) = (&self.function, self.function.shaped(left)?.shape);
        let shift = |value: Value, op: VectorOp| {
            f.shaped(value).filter(|&found| found == op.on(shape))?;
            Some((f[value].x(), f[f[value].y()].constant()?.bits() as u32 % shape.lane_bits()))
        };
        let ((x, up), (same, down)) = (shift(left, VectorOp::Shl)?, shift(right, VectorOp::ShrU)?);
        let (size, skipped) = (16 / shape.lanes(), down as u8 / 8);
        let pattern = std::array::from_fn(|i| i as u8 / size * size + (i as u8 + skipped) % size);
        (x == same && up + down == shape.lane_bits() && up.is_multiple_of(8)).then(|| self.fold_shuffle(x, x, pattern))
    }

    /// Gives a shuffle of one vector that vector twice, and numbers below 16.
    fn fold_shuffle(&mut self, mut x: Value, mut y: Value, mut pattern: [u8; 16]) -> Value {
        if pattern.iter().all(|&index| index >= 16) {
            x = y;
        }
        if x == y || pattern.iter().all(|&index| index < 16) {
            (y, pattern) = (x, pattern.map(|index| index % 16));
        }
        if pattern.into_iter().eq(0..16) {
            return x;
        }
        let pattern = self.vector_constant(u128::from_le_bytes(pattern));
        self.number(vector_node(VectorOp::Shuffle.on(BYTES), &[x, y, pattern]))
    }
}

#[inline]
pub(crate) fn vector_node(shaped: ShapedOp, operands: &[Value]) -> Node {
    let mut node = Node::new(shaped.carrier(), shaped.result(), []).with_detail(shaped.pack());
    node.args.iter_mut().zip(operands).for_each(|(arg, &operand)| *arg = operand);
    node
}
