//! Machine registers, and what a target says about them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use sheerleg_ir::Type;

/// A register of any class, numbered below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reg(pub u8);

impl Reg {
    /// No register. No set contains it.
    pub const NONE: Reg = Reg(63);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % 64
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(regs: &[Reg]) -> RegSet {
        match regs {
            [] => RegSet::EMPTY,
            [first, rest @ ..] => RegSet(1 << first.0 | RegSet::of(rest).0),
        }
    }

    #[inline]
    pub fn has(self, reg: Reg) -> bool {
        self.0 >> reg.index() & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// This set, unless it is empty.
    #[inline]
    pub fn or_else(self, other: RegSet) -> RegSet {
        if self.is_empty() { other } else { self }
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            self.0 &= self.0 - 1;
            Some(first)
        })
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> RegSet {
        RegSet(1 << reg.index() & u64::MAX >> 1)
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitor(self, other: T) -> RegSet {
        RegSet(self.0 | other.into().0)
    }
}

impl<T: Into<RegSet>> BitAnd<T> for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitand(self, other: T) -> RegSet {
        RegSet(self.0 & other.into().0)
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = RegSet;
    #[inline]
    fn sub(self, other: T) -> RegSet {
        RegSet(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

/// The registers that one function may use. Within a class, lower numbers are tried first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegisterFile {
    pub ints: RegSet,
    pub floats: RegSet,
    pub callee_saved: RegSet,
    /// Those that one instruction can exchange.
    pub swappable: RegSet,
    /// Two registers that are never allocated and can hold any type, for parallel moves.
    pub temporary: Reg,
    pub scratch: Reg,
}

impl RegisterFile {
    #[inline]
    pub fn class(&self, ty: Type) -> RegSet {
        if ty.is_float_or_vector() { self.floats } else { self.ints }
    }
}
