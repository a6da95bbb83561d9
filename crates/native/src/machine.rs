//! What selection tells the allocator: instructions as operand constraints, with nothing particular to a target.
//!
//! Blocks are numbered by their [position](crate::block_order). A point in the code is twice an instruction's index; the
//! odd point after a terminator is where its edges use their arguments.

use std::ops::Range;

use sheerleg_flow::{IdMap, define_id};
use sheerleg_ir::{Cancel, Type, Value};

use crate::exits::Exits;
use crate::registers::{Reg, RegSet};

define_id! {
    /// A value that needs a place.
    pub struct Vreg;
}

pub(crate) const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// An instruction or phi in this block.
    Block(u32),
    /// A constant node, which is made again wherever it is needed.
    Constant(Value),
    /// A register outside the allocator's, which nothing changes.
    Pinned(Reg),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VregInfo {
    pub ty: Type,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    /// None for a temporary.
    pub value: Vreg,
    /// From liveness: the point of the value's next use in the linear order.
    pub next_use: u32,
    pub rules: Rules,
    /// The register that it must be in, if any.
    pub fixed: Reg,
    /// From the allocator: its register, or none for its stack slot.
    pub at: Reg,
    /// From liveness: whether the block has a later call, and a use after that.
    pub spans_call: bool,
}

/// What a use allows. By default it needs a register, which the result may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rules(u8);

impl Rules {
    pub const REGISTER: Rules = Rules(0);
    /// It may stay in its stack slot.
    pub const ANYWHERE: Rules = Rules(1);
    /// It is read after the result is written.
    pub const LATE: Rules = Rules(2);
    /// The result saves a copy by taking its register.
    pub const TIED: Rules = Rules(4);

    pub const fn and(self, other: Rules) -> Rules {
        Rules(self.0 | other.0)
    }

    pub const fn without(self, other: Rules) -> Rules {
        Rules(self.0 & !other.0)
    }

    #[inline]
    pub const fn has(self, other: Rules) -> bool {
        self.0 & other.0 != 0
    }
}

/// Operands are results, then integer temporaries, then uses. If any register is clobbered, all operands are fixed
/// and among the clobbered; otherwise none is fixed and there is at most one result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inst {
    pub first_operand: u32,
    pub defs: u8,
    pub temps: u8,
    pub uses: u8,
    pub is_call: bool,
    pub clobbers: RegSet,
}

impl Inst {
    #[inline]
    pub fn defs(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.defs)
    }

    #[inline]
    pub fn temps(&self) -> Range<usize> {
        self.defs().end..self.defs().end + usize::from(self.temps)
    }

    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.temps().end..self.temps().end + usize::from(self.uses)
    }

    #[inline]
    pub fn operands(&self) -> Range<usize> {
        self.first_operand as usize..self.uses().end
    }
}

/// A range of indices that is `Copy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockInfo {
    pub insts: Span,
    pub params: Span,
    pub outgoing: Span,
    /// A range of [`Machine::incoming`].
    pub incoming: Span,
    pub frequency: f32,
    /// If it heads a loop, the position after that loop; else zero.
    pub loop_end: u32,
    pub has_call: bool,
    pub cold: bool,
}

impl BlockInfo {
    #[inline]
    pub fn first_point(&self) -> u32 {
        2 * self.insts.start
    }

    #[inline]
    pub fn last_point(&self) -> u32 {
        2 * self.insts.end - 1
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EdgeInfo {
    pub from: u32,
    pub to: u32,
    pub frequency: f32,
    pub args: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct EdgeArg {
    pub param: Vreg,
    pub value: Vreg,
    /// As in [`Operand`].
    pub next_use: u32,
    /// Where the allocator left the value, as a hint for the merge.
    pub at: Reg,
}

#[derive(Default)]
pub(crate) struct Machine {
    pub values: IdMap<Vreg, VregInfo>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub blocks: Vec<BlockInfo>,
    pub params: Vec<Vreg>,
    /// Indexed as the function's edges are. One out of a block that is bypassed is unused.
    pub edges: Vec<EdgeInfo>,
    pub incoming: Vec<u32>,
    pub args: Vec<EdgeArg>,
    pub exits: Exits,
    pub has_references: bool,
    /// A phase returns unfinished if this flag is set, or if work that may outgrow the function takes more steps than this.
    pub cancel: Option<Cancel>,
    pub room: u64,
}

impl Machine {
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    /// The operands of all of a block's instructions, from the last of those to the first.
    #[inline]
    pub fn operands_of(&self, block: &BlockInfo) -> &[Operand] {
        let [first, last] = [block.insts.start, block.insts.end - 1].map(|index| self.insts[index as usize].operands());
        &self.operands[last.start..first.end]
    }

    #[inline]
    pub fn incoming(&self, block: usize) -> &[u32] {
        &self.incoming[self.blocks[block].incoming.range()]
    }
}
