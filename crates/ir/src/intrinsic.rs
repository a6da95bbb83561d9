//! A client's own operations, which the IR carries without knowing their meaning.

use crate::{AliasClass, Node};

/// What an `intrinsic` node does. Its operands and `result` nodes are its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    /// The client's name for the operation.
    pub code: u32,
    /// What it may do besides giving results.
    pub effect: IntrinsicEffect,
}

/// What the optimizer must assume of an [`Intrinsic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntrinsicEffect {
    /// It may read anything, but neither writes nor traps.
    Reads,
    /// It may also trap, and write the client's own state and memory of this class.
    Writes(AliasClass),
}

impl Intrinsic {
    pub(crate) fn pack(self, node: Node) -> Node {
        node.with_number(self.code).with_detail(match self.effect {
            IntrinsicEffect::Reads => u16::MAX,
            IntrinsicEffect::Writes(class) => class.0.into(),
        })
    }
}

impl Node {
    /// The operation of an `intrinsic`.
    #[inline]
    pub fn intrinsic(&self) -> Intrinsic {
        let class = u8::try_from(self.detail).map(AliasClass);
        Intrinsic { code: self.number(), effect: class.map_or(IntrinsicEffect::Reads, IntrinsicEffect::Writes) }
    }
}
