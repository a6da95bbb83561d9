//! Arithmetic that also says whether it overflowed. The result and the test are separate pure nodes, which selection
//! joins into one instruction and its flags.

use super::{Builder, Operand};
use crate::{Op, Value};

/// Arithmetic that gives the wrapped result, and an `i32` that is 1 if the exact one did not fit. Pass that to
/// [`trap_if`](Builder::trap_if), [`branch`](Builder::branch) or [`select`](Builder::select). To deoptimize instead,
/// use [`checked_add`](Builder::checked_add) and its kin.
impl Builder {
    /// The signed sum, and whether it overflowed.
    ///
    /// ```
    /// # use sheerleg_ir as sheerleg;
    /// use sheerleg::{Builder, Signature, Trap, Type};
    ///
    /// let mut b = Builder::new(&Signature::new(&[Type::I64], &[Type::I64]));
    /// let (next, overflowed) = b.overflowing_add_s(b.param(0), 1);
    /// b.trap_if(overflowed, Trap::IntegerOverflow);
    /// b.ret(&[next]);
    /// assert!(b.finish().is_ok());
    /// ```
    #[track_caller]
    pub fn overflowing_add_s(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtS, x, y);
        (self.add(x, y), self.add_overflows_s(x, y))
    }

    /// The unsigned sum, and its carry.
    #[track_caller]
    pub fn overflowing_add_u(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtU, x, y);
        let sum = self.add(x, y);
        (sum, self.lt_u(sum, x))
    }

    /// The signed difference, and whether it overflowed.
    #[track_caller]
    pub fn overflowing_sub_s(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtS, x, y);
        (self.sub(x, y), self.sub_overflows_s(x, y))
    }

    /// The unsigned difference, and its borrow.
    #[track_caller]
    pub fn overflowing_sub_u(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtU, x, y);
        (self.sub(x, y), self.lt_u(x, y))
    }

    /// The signed product, and whether it overflowed.
    #[track_caller]
    pub fn overflowing_mul_s(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtS, x, y);
        (self.mul(x, y), self.mul_overflows_s(x, y))
    }

    /// The unsigned product, and whether it overflowed.
    #[track_caller]
    pub fn overflowing_mul_u(&mut self, x: impl Operand, y: impl Operand) -> (Value, Value) {
        let (x, y) = self.pair_for(Op::LtU, x, y);
        (self.mul(x, y), self.mul_overflows_u(x, y))
    }
}
