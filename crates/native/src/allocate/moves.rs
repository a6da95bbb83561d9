//! Copies between registers, slots and constants.

use sheerleg_flow::{Location, MoveTarget, ParallelMoves};
use sheerleg_ir::{Type, Value};

use crate::registers::{Reg, RegisterFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Reg(Reg),
    Slot(u32),
    Constant(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub to: Place,
    pub from: Place,
    pub ty: Type,
    /// Whether two registers exchange their contents instead.
    pub is_swap: bool,
}

impl Move {
    #[inline]
    pub fn copy(to: Place, from: Place, ty: Type) -> Move {
        Move { to, from, ty, is_swap: false }
    }
}

impl Location for Place {
    #[inline]
    fn is_memory(self) -> bool {
        matches!(self, Place::Slot(_))
    }

    #[inline]
    fn is_constant(self) -> bool {
        matches!(self, Place::Constant(_))
    }

    fn key(self) -> u64 {
        match self {
            Place::Reg(reg) => reg.0.into(),
            Place::Slot(slot) => 1 << 32 | u64::from(slot),
            Place::Constant(value) => 2 << 32 | value.index() as u64,
        }
    }
}

/// Puts the pending parallel moves in sequence.
#[inline]
pub(super) fn sequence(parallel: &mut ParallelMoves<Place, Type>, file: &RegisterFile, emit: impl FnMut(Move)) {
    parallel.resolve(&mut Sequence { file, emit }).expect("each place receives one value");
}

struct Sequence<'a, F> {
    file: &'a RegisterFile,
    emit: F,
}

impl<F: FnMut(Move)> MoveTarget for Sequence<'_, F> {
    type Location = Place;
    type Width = Type;

    fn can_swap(&self, a: Place, b: Place) -> bool {
        [a, b].iter().all(|&place| matches!(place, Place::Reg(reg) if self.file.swappable.has(reg)))
    }

    fn temporary(&mut self, _: Type) -> Place {
        Place::Reg(self.file.temporary)
    }

    fn scratch(&mut self, _: Type) -> Place {
        Place::Reg(self.file.scratch)
    }

    #[inline]
    fn copy(&mut self, to: Place, from: Place, ty: Type) {
        (self.emit)(Move::copy(to, from, ty));
    }

    fn swap(&mut self, to: Place, from: Place) {
        (self.emit)(Move { to, from, ty: Type::I64, is_swap: true });
    }
}
