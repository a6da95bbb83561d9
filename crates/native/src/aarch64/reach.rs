//! Branches and references to data, which become sequences where one instruction cannot reach.
//!
//! `tbz` reaches 32 KiB, other conditional branches, `adr` and literal loads 1 MiB, and `b` 128 MiB. A conditional
//! branch that falls short skips a `b`, and beyond that the address is computed.

use super::Aarch64;
use super::abi::{FAR_SCRATCH, SCRATCH};
use super::word::{ADD, ADR, B, BR, Extend, MOVZ, NOP, Transfer, Word};
use crate::Target;
use crate::registers::Reg;
use crate::stream::Encoding;

pub(super) type Stream = crate::stream::Stream<Aarch64>;

pub(super) const BRANCH_REACH: i32 = 128 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Jump,
    Conditional,
    BitTest,
    Address,
    Literal,
}

impl Word {
    #[inline]
    fn kind(self) -> Kind {
        match self.0 >> 24 & 0x7f {
            0x14 => Kind::Jump,
            0x54 | 0x34 | 0x35 => Kind::Conditional,
            0x36 | 0x37 => Kind::BitTest,
            0x10 => Kind::Address,
            _ => Kind::Literal,
        }
    }

    /// Fills in a distance that is within reach.
    #[inline]
    pub(super) fn reaching(self, distance: i32) -> Word {
        let words = (distance >> 2) as u32;
        self.or(match self.kind() {
            Kind::Jump => words & 0x3ff_ffff,
            Kind::BitTest => (words & 0x3fff) << 5,
            Kind::Address => (words & 0x7_ffff) << 5 | (distance as u32 & 3) << 29,
            Kind::Conditional | Kind::Literal => (words & 0x7_ffff) << 5,
        })
    }
}

/// Makes the address at any distance from the first of these instructions. Unlike `adrp`, they work wherever in a
/// page the code lies. The helper is the other scratch register if `to` is one.
pub(super) const fn far_address(to: Reg) -> [Word; 3] {
    let helper = if to.0 == SCRATCH.0 { FAR_SCRATCH } else { SCRATCH };
    [ADR.d(to), MOVZ.quarter(1, 0).d(helper), ADD.wide(true).extended(Extend::Sxtw, 0).d(to).n(to).m(helper)]
}

/// Fills in the distance of a [`far_address`].
pub(super) fn far_reaching([low, high, sum]: [Word; 3], distance: i32) -> [Word; 3] {
    [low.reaching(distance & 0xffff), high.quarter(1, (distance >> 16) as u16), sum]
}

impl Encoding for Aarch64 {
    type Form = Word;
    const TARGET: Target = Target::Aarch64;
    const JUMP: Word = B;
    const SHORTEST: u8 = 4;

    #[inline]
    fn longest(word: Word) -> u8 {
        match word.kind() {
            Kind::Jump => 16,
            Kind::Conditional | Kind::BitTest => 20,
            Kind::Address | Kind::Literal => 12,
        }
    }

    #[inline]
    fn fit(word: Word, size: u8, distance: i32) -> u8 {
        let is_within = |reach: i32| (-reach..reach).contains(&distance);
        if is_within(32 << 10) {
            return 4;
        }
        match word.kind() {
            Kind::Jump if is_within(BRANCH_REACH) => 4,
            Kind::Conditional | Kind::Address | Kind::Literal if is_within(1 << 20) => 4,
            Kind::Conditional | Kind::BitTest if is_within(BRANCH_REACH - 4) => 8,
            _ => size,
        }
    }

    #[inline]
    fn write(out: &mut Vec<u8>, word: Word, size: u8, distance: i32) {
        if size == 4 { put(out, word.reaching(distance)) } else { write_far(out, word, size, distance) }
    }

    fn pad(out: &mut Vec<u8>, size: usize) {
        (0..size / 4).for_each(|_| put(out, NOP));
    }
}

#[cold]
fn write_far(out: &mut Vec<u8>, word: Word, size: u8, distance: i32) {
    let (register, [low, high, sum]) = (Reg(word.0 as u8 & 31), far_reaching(far_address(SCRATCH), distance));
    let words: &[Word] = match word.kind() {
        Kind::Conditional | Kind::BitTest => {
            put(out, word.negated().reaching(size.into()));
            return Aarch64::write(out, B, size - 4, distance - 4);
        }
        Kind::Jump => &[low, high, sum, BR.n(SCRATCH)],
        Kind::Address => &far_reaching(far_address(register), distance),
        Kind::Literal => {
            let load = Transfer::load(word.0 >> 26 & 1 == 1, 32 << (word.0 >> 30)).indexed(Extend::Sxtw, false);
            &[low, high, load.d(register).n(SCRATCH).m(FAR_SCRATCH)]
        }
    };
    words.iter().for_each(|&word| put(out, word));
}

#[inline]
pub(super) fn put(out: &mut Vec<u8>, word: Word) {
    out.extend_from_slice(&word.bytes());
}
