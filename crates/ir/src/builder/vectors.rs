//! Vector operations.

use super::Builder;
use crate::reduce::vector_node;
use crate::vector::is_shuffle_pattern;
use crate::{BuildErrorKind, Shape, ShapedOp, Value, VectorOp};

impl Builder {
    /// Any vector operation, as in `b.vector(VectorOp::Add.on(Shape::I32x4), &[x, y])`.
    #[track_caller]
    pub fn vector(&mut self, shaped: ShapedOp, operands: &[Value]) -> Value {
        self.enter();
        if !shaped.is_valid() {
            let lane = if shaped.at(0).is_valid() { format!(" for lane {}", shaped.lane) } else { String::new() };
            self.fail(BuildErrorKind::Type, format!("there is no `{shaped}`{lane}"));
        }
        self.expect_all(operands, shaped.operands(), "the operands");
        let mut plain = [Value::NONE; 3];
        plain.iter_mut().zip(operands).for_each(|(plain, &operand)| *plain = self.accept(operand));
        let operands = &plain[..operands.len().min(plain.len())];
        if shaped.op == VectorOp::Shuffle
            && self.error.is_none()
            && !self.out.function.vector_constant(operands[2]).is_some_and(is_shuffle_pattern)
        {
            self.fail(BuildErrorKind::Type, "a shuffle's pattern must be a constant with bytes below 32".into());
        }
        let result = match self.is_open() {
            true if self.recording => self.append(vector_node(shaped, operands)),
            true => self.out.fold_vector(shaped, operands),
            false => self.placeholder(shaped.result()),
        };
        self.issue(result)
    }

    /// The bytes of `x` and then `y` that a pattern numbers, from 0 to 31.
    #[track_caller]
    pub fn shuffle(&mut self, x: Value, y: Value, pattern: [u8; 16]) -> Value {
        let pattern = self.plain_constant(u128::from_le_bytes(pattern).into());
        self.vector(VectorOp::Shuffle.on(Shape::I8x16), &[x, y, pattern])
    }
}
