//! Overflow and carry from the flags, and the two halves of a product from one instruction.
//!
//! In the IR a sum and the test for its overflow are separate pure nodes. Selection joins them: the instruction that
//! wants the flags names a [`FlagSource`], which is selected next and so comes right before it. If the block computes
//! that arithmetic shortly before, and nothing in between uses the result, it is put off until there. Otherwise it is
//! repeated for the flags' sake. The allocator's moves between the two instructions leave the flags alone.

use sheerleg_ir::{Node, Op, Type, Value};

use crate::registers::Reg;
use crate::select::{Lowering, Selector};

/// How many nodes back a partner is looked for. The longest distance in a checked 128-bit sum is 10.
const WINDOW: usize = 16;

/// Arithmetic whose flags the next instruction reads.
#[derive(Clone, Copy)]
pub(crate) struct FlagSource {
    /// `add`, `sub`, or a test for the overflow of a product.
    pub op: Op,
    pub x: Value,
    /// None stands for zero.
    pub y: Option<Value>,
    /// The node that it computes, if more than its flags is wanted.
    pub result: Option<Value>,
    /// A carry to add or a borrow to subtract as well.
    pub carry: Option<Carry>,
}

/// An unsigned `lesser < greater`, which is the borrow of their difference and may be the carry of a sum.
#[derive(Clone, Copy)]
pub(crate) struct Carry {
    lesser: Value,
    greater: Value,
    /// The node that makes the test.
    test: Value,
}

/// What the flags say after a [`FlagSource`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    SignedOverflow,
    ProductOverflow,
    Carry,
    Borrow,
}

impl FlagSource {
    fn of(op: Op, x: Value, y: Value, result: Option<Value>) -> Self {
        FlagSource { op, x, y: Some(y), result, carry: None }
    }
}

impl<R: Lowering> Selector<'_, R> {
    /// If arithmetic can answer a test, arranges for that to come right before the instruction being selected. Gives
    /// its flag, and whether the test holds if that is raised. `runs_once` says that nothing else repeats the test.
    #[inline]
    pub fn flag_for(&mut self, test: Value, runs_once: bool) -> Option<(Flag, bool)> {
        let node = &self.function[test];
        let (source, flag) = match node.op {
            Op::LtU | Op::GtU | Op::GeU | Op::LeU if runs_once && self.function[node.y()].op != Op::Const => {
                let source = self.carry_source(Carry::of(node, test));
                source.result?;
                (source, if source.op == Op::Add { Flag::Carry } else { Flag::Borrow })
            }
            Op::LtS | Op::GeS if runs_once && self.function[node.x()].op == Op::And => {
                (self.overflow_with_carry(test)?, Flag::SignedOverflow)
            }
            op => {
                let op = op.overflowing()?;
                if !runs_once {
                    // No repetition may take over a load.
                    [node.x(), node.y()].into_iter().for_each(|operand| self.require(operand));
                }
                self.overflow_source(node, op)
            }
        };
        self.precede_with(source);
        Some((flag, !matches!(node.op, Op::GeU | Op::LeU | Op::GeS)))
    }

    fn overflow_source(&self, test: &Node, op: Op) -> (FlagSource, Flag) {
        let (x, y) = (test.x(), test.y());
        let result = self.find_delayable(op, x, y);
        if op == Op::Mul {
            return (FlagSource::of(test.op, x, y, result), Flag::ProductOverflow);
        }
        (FlagSource::of(op, x, y, result), Flag::SignedOverflow)
    }

    /// The sum or difference whose flags give a carry. Without a result, it is only a comparison.
    pub fn carry_source(&self, Carry { lesser, greater, test }: Carry) -> FlagSource {
        let sum = &self.function[lesser];
        if sum.op == Op::Add && [sum.x(), sum.y()].contains(&greater) && self.can_delay(lesser, &[test]) {
            return FlagSource::of(Op::Add, sum.x(), sum.y(), Some(lesser));
        }
        FlagSource::of(Op::Sub, lesser, greater, self.find_delayable(Op::Sub, lesser, greater))
    }

    /// A sum of two terms and a carry in any order, or a difference less a borrow.
    #[inline]
    pub fn with_carry(&self, value: Value) -> Option<FlagSource> {
        let node = &self.function[value];
        let may_hold_carry = |term: Value| {
            matches!(self.function[term].op, Op::Add | Op::Sub | Op::ExtendU | Op::LtU | Op::GtU)
                && self.can_absorb(term)
        };
        if may_hold_carry(node.x()) || may_hold_carry(node.y()) { self.find_carry(value, node) } else { None }
    }

    fn find_carry(&self, value: Value, node: &Node) -> Option<FlagSource> {
        let (op, x, y) = (node.op, node.x(), node.y());
        let parts = |term: Value, op: Op| {
            let inner = &self.function[term];
            (inner.op == op && self.can_hide(term)).then(|| (inner.x(), inner.y()))
        };
        let (first, others) = match (parts(x, op), parts(y, Op::Add)) {
            (Some((first, second)), _) => (first, [Some(second), Some(y)]),
            (None, Some((second, third))) => (x, [Some(second), Some(third)]),
            (None, None) => (x, [Some(y), None]),
        };
        // Only a sum may start with its carry.
        let arrangements = [
            (others[1], Some(first), others[0]),
            (others[0], Some(first), others[1]),
            (Some(first).filter(|_| op == Op::Add), others[0], others[1]),
        ];
        let source = arrangements.into_iter().find_map(|(carry, x, y)| {
            Some(FlagSource { op, carry: Some(self.as_carry(carry?)?), x: x?, y, result: Some(value) })
        })?;
        R::chains_carry(op, || self.carry_source(source.carry.expect("it has one")).op).then_some(source)
    }

    fn as_carry(&self, mut term: Value) -> Option<Carry> {
        if self.function[term].op == Op::ExtendU && self.can_hide(term) {
            term = self.function[term].x();
        }
        let node = &self.function[term];
        (matches!(node.op, Op::LtU | Op::GtU) && self.can_hide(term)).then(|| Carry::of(node, term))
    }

    /// Whether a node is sure to get no instruction if this one absorbs it. An address may have taken its user apart.
    fn can_hide(&self, value: Value) -> bool {
        self.can_absorb(value) && !self.is_needed(value)
    }

    /// The sign of `(sum ^ x) & (sum ^ y)` or of `(x ^ y) & (x ^ difference)`, where the arithmetic takes a carry.
    fn overflow_with_carry(&self, test: Value) -> Option<FlagSource> {
        let (f, and) = (self.function, self.function[test].x());
        let xors = [f[and].x(), f[and].y()];
        let is_sign_test = f[f[test].y()].constant()?.bits() == 0 && self.can_absorb(and);
        if !is_sign_test || !xors.iter().all(|&xor| f[xor].op == Op::Xor && self.can_absorb(xor)) {
            return None;
        }
        let compares = |xor: Value, x: Value, y: Value| [[x, y], [y, x]].contains(&[f[xor].x(), f[xor].y()]);
        let candidates = xors.into_iter().flat_map(|xor| [f[xor].x(), f[xor].y()]);
        candidates.filter(|&value| matches!(f[value].op, Op::Add | Op::Sub)).find_map(|result| {
            let source = self.with_carry(result)?;
            let (x, y) = (source.x, source.y?);
            let (shared, other) = if source.op == Op::Add { (result, x) } else { (x, result) };
            let is_spelled =
                |[first, second]: [Value; 2]| compares(first, shared, other) && compares(second, shared, y);
            ((is_spelled(xors) || is_spelled([xors[1], xors[0]])) && self.can_delay(result, &xors)).then_some(source)
        })
    }

    /// The nodes shortly before the one being selected, nearest first, back to any call or frame state.
    #[inline]
    fn recent_nodes(&self) -> impl Iterator<Item = Value> {
        let recent = self.earlier.iter().rev().take(WINDOW).copied();
        recent.take_while(|&value| self.function[value].op.arity().is_some()).filter(|&value| self.is_local(value))
    }

    #[inline]
    pub fn find_recent(&self, is_wanted: impl Fn(Op) -> bool, x: Value, y: Value) -> Option<Value> {
        self.recent_nodes().find(|&value| {
            let node = &self.function[value];
            is_wanted(node.op)
                && ((node.x(), node.y()) == (x, y)
                    || node.op.swapped() == Some(node.op) && (node.y(), node.x()) == (x, y))
        })
    }

    fn find_delayable(&self, op: Op, x: Value, y: Value) -> Option<Value> {
        self.find_recent(|other| other == op, x, y).filter(|&value| self.can_delay(value, &[]))
    }

    /// Whether a node can wait until the instruction being selected, which does the work of the `absorbed` users.
    fn can_delay(&self, value: Value, absorbed: &[Value]) -> bool {
        let is_user = |user: Value| self.function.operands(user).contains(&value) && !absorbed.contains(&user);
        self.recent_nodes().find(|&node| node == value || is_user(node)) == Some(value)
            && self.partners.is_none_or(|[earlier, _]| earlier != value)
    }

    /// Leaves one half of a product to the instruction of the other half, if that comes shortly before.
    #[inline]
    pub fn joins_other_half(&mut self, half: Value) -> bool {
        let node = &self.function[half];
        let is_other =
            |op: Op| matches!(op, Op::Mul | Op::MulHighS | Op::MulHighU) && (op == Op::Mul) != (node.op == Op::Mul);
        let Some(other) = self.find_recent(is_other, node.x(), node.y()).filter(|_| self.partners.is_none()) else {
            return false;
        };
        self.leave_to(other, half);
        true
    }

    /// Adds the result of a flag source, or a register for it to go to waste in. Gives its type.
    pub fn def_result(&mut self, source: &FlagSource) -> Type {
        let ty = self.function[source.x].ty;
        match source.result {
            Some(result) => self.def(result),
            None => {
                let wasted = self.fresh(ty);
                self.def_fresh(wasted, Reg::NONE);
            }
        }
        ty
    }
}

impl Carry {
    /// Of an unsigned test, or of its opposite if it allows equality.
    fn of(node: &Node, test: Value) -> Carry {
        let (lesser, greater) =
            if matches!(node.op, Op::LtU | Op::GeU) { (node.x(), node.y()) } else { (node.y(), node.x()) };
        Carry { lesser, greater, test }
    }
}
