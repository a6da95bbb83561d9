//! Guards, checked arithmetic, and the addresses of references.

use super::{Builder, FrameState};
use crate::reduce::Reducer;
use crate::{BuildErrorKind, Node, Op, Trap, Type, Value};

impl Builder {
    /// Goes on unless the `i32` condition is zero. Otherwise the host's handler gets `reason` and the frames of
    /// `state`, and the function returns what the handler does.
    ///
    /// A guard is dropped where the branches and checks before it imply its condition.
    #[track_caller]
    pub fn guard(&mut self, condition: Value, state: FrameState, reason: u16) {
        self.enter();
        let condition = self.expect(condition, Type::I32, "a condition");
        let state = self.check_state(state);
        self.append_check(Node::new(Op::Guard, Type::I32, [condition, state.0]).with_detail(reason), true);
    }

    /// Ends the block as a failed [`guard`](Builder::guard) would.
    #[track_caller]
    pub fn deoptimize(&mut self, state: FrameState, reason: u16) {
        let never = self.constant(0);
        self.guard(never, state, reason);
        self.trap(Trap::Unreachable);
    }

    /// The signed sum. On overflow it exits as a [`guard`](Builder::guard) does.
    #[track_caller]
    pub fn checked_add(&mut self, x: Value, y: Value, state: FrameState, reason: u16) -> Value {
        self.checked(Op::CheckedAdd, x, y, state, reason)
    }

    /// The signed difference. On overflow it exits as a [`guard`](Builder::guard) does.
    #[track_caller]
    pub fn checked_sub(&mut self, x: Value, y: Value, state: FrameState, reason: u16) -> Value {
        self.checked(Op::CheckedSub, x, y, state, reason)
    }

    /// The signed product. On overflow it exits as a [`guard`](Builder::guard) does.
    #[track_caller]
    pub fn checked_mul(&mut self, x: Value, y: Value, state: FrameState, reason: u16) -> Value {
        self.checked(Op::CheckedMul, x, y, state, reason)
    }

    #[track_caller]
    pub(crate) fn checked(&mut self, op: Op, x: Value, y: Value, state: FrameState, reason: u16) -> Value {
        self.enter();
        let result = self.plain_checked(op, self.accept(x), self.accept(y), state, reason);
        self.issue(result)
    }

    fn plain_checked(&mut self, op: Op, x: Value, y: Value, state: FrameState, reason: u16) -> Value {
        let (ty, right) = (self.operand(x), self.operand(y));
        if !ty.is_int() || ty != right {
            self.fail(BuildErrorKind::Type, format!("`{}` does not apply to {ty} and {right}", op.name()));
        }
        let state = self.check_state(state);
        if !self.is_open() {
            return self.placeholder(ty);
        }
        self.reduce(Node::new(op, ty, [x, y, state.0]).with_detail(reason), Reducer::checked)
    }

    /// An `i32` that is 1 once the host has retired this function. It is read afresh each time.
    #[track_caller]
    pub fn is_retired(&mut self) -> Value {
        self.enter();
        self.read_in_place(Node::new(Op::IsRetired, Type::I32, []))
    }

    /// Deoptimizes if the host has retired this function. It belongs after each call that might retire it, with the
    /// state that follows the call.
    #[track_caller]
    pub fn guard_not_retired(&mut self, state: FrameState, reason: u16) {
        let (retired, no) = (self.is_retired(), self.constant(0));
        let is_valid = self.eq(retired, no);
        self.guard(is_valid, state, reason);
    }

    /// Where a reference's object is now, as an `i64`. Any call may move the object, so ask again after one: the
    /// optimizer neither moves this across a call nor reuses an earlier answer.
    #[track_caller]
    pub fn address_of(&mut self, reference: Value) -> Value {
        self.reinterpret(Op::AddressOf, reference, Type::Ref, Type::I64)
    }

    /// The reference to the object that is now at an `i64` address.
    #[track_caller]
    pub fn reference_at(&mut self, address: Value) -> Value {
        self.reinterpret(Op::ReferenceAt, address, Type::I64, Type::Ref)
    }

    #[track_caller]
    fn reinterpret(&mut self, op: Op, x: Value, from: Type, to: Type) -> Value {
        self.enter();
        let x = self.expect(x, from, "the operand");
        let result = if self.is_open() { self.number(Node::new(op, to, [x])) } else { self.placeholder(to) };
        self.issue(result)
    }
}
