//! Reads the nodes of speculation: frame states, and the checks that exit through them.

use crate::{Function, Node, Op, Value};

/// What a `frame_state` node holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateParts<'a> {
    /// The client's number for the function.
    pub function: u32,
    /// The client's position in it.
    pub position: u32,
    /// The frame's values.
    pub values: &'a [Value],
    /// The state of the frame that this one was inlined into.
    pub parent: Option<Value>,
}

impl Function {
    /// The parts of a `frame_state`. Its operands are its values and then its parent.
    #[inline]
    pub fn state_parts(&self, state: Value) -> StateParts<'_> {
        let (node, operands) = (&self[state], self.operands(state));
        let (values, parent) = operands.split_at(operands.len() - usize::from(node.detail));
        // The node has no room for the function's number, which lies before its list.
        let function = self.pool[node.x().index() - 1].index() as u32;
        StateParts { function, position: node.number(), values, parent: parent.first().copied() }
    }

    /// A `frame_state` and its parents, innermost first.
    #[inline]
    pub fn state_chain(&self, state: Value) -> impl Iterator<Item = Value> + Clone {
        std::iter::successors(Some(state), |&state| self.state_parts(state).parent)
    }
}

impl Node {
    /// The frame state of a guard or of checked arithmetic.
    #[inline]
    pub fn state(&self) -> Value {
        if self.op == Op::Guard { self.y() } else { self.z() }
    }

    /// The reason of a guard or of checked arithmetic.
    #[inline]
    pub fn reason(&self) -> u16 {
        self.detail
    }

    /// Whether a `branch` is likely to take its first edge, if the client said.
    #[inline]
    pub fn hint(&self) -> Option<bool> {
        (self.detail != 0).then_some(self.detail == 1)
    }

    /// Whether its result is a frame state. A recorded read of a state variable counts.
    #[inline]
    pub(crate) fn is_state(&self) -> bool {
        self.op == Op::FrameState || self.op == Op::GetVariable && self.detail == 1
    }
}

impl Op {
    /// Whether it may deoptimize.
    #[inline]
    pub const fn exits(self) -> bool {
        matches!(self, Op::Guard | Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul)
    }

    /// The wrapping arithmetic that checked arithmetic does when it does not overflow.
    #[inline]
    pub const fn unchecked(self) -> Option<Op> {
        match self {
            Op::CheckedAdd => Some(Op::Add),
            Op::CheckedSub => Some(Op::Sub),
            Op::CheckedMul => Some(Op::Mul),
            _ => None,
        }
    }

    /// Whether it needs a runtime that can deoptimize, or that knows where objects lie.
    #[inline]
    pub const fn is_speculative(self) -> bool {
        self.exits() || matches!(self, Op::FrameState | Op::IsRetired | Op::AddressOf | Op::ReferenceAt)
    }
}

/// Checked arithmetic, or `None` if it overflows.
pub(crate) fn checked(op: Op, x: crate::Datum, y: crate::Datum) -> Option<crate::Datum> {
    let ty = x.ty();
    let (x, y) = (i128::from(ty.signed(x.bits())), i128::from(ty.signed(y.bits())));
    let exact = match op {
        Op::CheckedAdd => x + y,
        Op::CheckedSub => x - y,
        _ => x * y,
    };
    (i128::from(ty.signed(exact as u64)) == exact).then(|| crate::Datum::new(ty, exact as u64))
}
