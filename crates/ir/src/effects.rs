//! What one node does besides giving its result, and what may therefore be done to it.
//!
//! The operation table gives the most that any node of an operation does. A particular node may do less: a call may
//! declare what it touches, and a division by seven cannot trap.

use std::ops::BitOr;

use crate::{AliasClass, Convention, Effect, Function, IntrinsicEffect, Node, Op, Value};

/// A set of the basic effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    /// The result depends on the operands alone.
    pub const NONE: Effects = Effects(0);
    /// The result depends on where the node stands, as a phi's does.
    pub const PLACED: Effects = Effects(1);
    /// It reads memory.
    pub const READS: Effects = Effects(2);
    /// It changes memory or a pinned register.
    pub const WRITES: Effects = Effects(4);
    /// Control may not reach the next node, because of a trap, a deoptimization, a jump or an endless callee.
    /// Whoever takes over may read any memory.
    pub const LEAVES: Effects = Effects(8);
    const ALL: Effects = Effects(15);

    /// Whether it has any of these.
    #[inline]
    pub fn any(self, effects: Effects) -> bool {
        self.0 & effects.0 != 0
    }

    /// Whether the node may run anywhere after its operands, even on a path that did not have it.
    #[inline]
    pub fn may_move(self) -> bool {
        self == Effects::NONE
    }

    /// Whether the node may go if nothing uses it.
    #[inline]
    pub fn may_drop(self) -> bool {
        !self.any(Effects::WRITES | Effects::LEAVES)
    }
}

impl BitOr for Effects {
    type Output = Effects;

    #[inline]
    fn bitor(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }
}

/// What a caller promises of its callee. A false promise gives wrong values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallEffect {
    /// It returns, and its results depend on its arguments alone, like those of `sin`.
    Pure,
    /// It returns, and may read any memory but changes none.
    Reads,
    /// It may read anything, trap or never return, and writes only memory of this class.
    Writes(AliasClass),
}

impl Default for CallEffect {
    /// It may do anything.
    fn default() -> Self {
        CallEffect::Writes(AliasClass::ANY)
    }
}

/// In a call's detail, the convention has the bits below these. The class has the upper byte.
const PURE: u16 = 0x10;
const READS: u16 = 0x20;

impl CallEffect {
    pub(crate) fn pack(self, convention: Convention) -> u16 {
        convention as u16
            | match self {
                CallEffect::Pure => PURE,
                CallEffect::Reads => READS,
                CallEffect::Writes(class) => u16::from(class.0) << 8,
            }
    }
}

impl Node {
    /// The convention of a call.
    #[inline]
    pub fn convention(&self) -> Convention {
        Convention::ALL.get(usize::from(self.detail % PURE)).copied().unwrap_or_default()
    }

    /// What was promised of a call.
    #[inline]
    pub fn call_effect(&self) -> CallEffect {
        match self.detail & (PURE | READS) {
            PURE => CallEffect::Pure,
            READS => CallEffect::Reads,
            _ => CallEffect::Writes(AliasClass((self.detail >> 8) as u8)),
        }
    }

    /// Whether it is a `load` or `memory_load`.
    #[inline]
    pub fn is_load(&self) -> bool {
        matches!(self.op, Op::Load | Op::MemoryLoad)
    }

    /// Whether it is a `store` or `memory_store`.
    #[inline]
    pub fn is_store(&self) -> bool {
        matches!(self.op, Op::Store | Op::MemoryStore)
    }

    /// Whether it is a call that returns here.
    #[inline]
    pub fn is_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::CallIndirect)
    }

    /// The class of memory that it may change, if any.
    #[inline]
    pub fn written_class(&self) -> Option<AliasClass> {
        match self.op {
            Op::Store | Op::MemoryStore => Some(self.access().class),
            Op::Call | Op::CallIndirect => match self.call_effect() {
                CallEffect::Writes(class) => Some(class),
                CallEffect::Pure | CallEffect::Reads => None,
            },
            Op::Intrinsic => match self.intrinsic().effect {
                IntrinsicEffect::Writes(class) => Some(class),
                IntrinsicEffect::Reads => None,
            },
            op if op.is_bulk() => Some(self.access().class),
            op => (op.effect() == Effect::Writes).then_some(AliasClass::ANY),
        }
    }
}

impl Function {
    /// What a node does.
    #[inline]
    pub fn effects(&self, value: Value) -> Effects {
        let node = &self[value];
        match node.op {
            Op::Load => Effects::READS,
            Op::Store => Effects::WRITES,
            Op::MemoryLoad => Effects::READS | Effects::LEAVES,
            Op::MemoryStore => Effects::WRITES | Effects::LEAVES,
            Op::Call | Op::CallIndirect => match node.call_effect() {
                CallEffect::Pure => Effects::PLACED,
                CallEffect::Reads => Effects::READS,
                CallEffect::Writes(_) => Effects::ALL,
            },
            Op::DivS | Op::DivU | Op::RemS | Op::RemU if self.has_harmless_divisor(node) => Effects::NONE,
            op => match op.effect() {
                Effect::Constant | Effect::Pure => Effects::NONE,
                Effect::Reads => Effects::PLACED,
                Effect::Traps if op.is_arithmetic() || op.exits() || op == Op::TrapIf => Effects::LEAVES,
                Effect::Traps | Effect::Ends => Effects::READS | Effects::LEAVES,
                Effect::Writes => Effects::ALL,
            },
        }
    }

    /// Whether a load gives the same wherever its address is the same. A sandboxed one also depends on the memory's base.
    #[inline]
    pub fn never_changes(&self, load: &Node) -> bool {
        load.access().is_immutable && (load.op == Op::Load || !self.sets_pinned())
    }

    fn has_harmless_divisor(&self, division: &Node) -> bool {
        let divisor = self[division.y()].constant();
        divisor.is_some_and(|divisor| divisor.bits() != 0 && divisor.bits() != divisor.ty().mask())
    }
}
