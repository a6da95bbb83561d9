//! What a linker and a signal handler need to know about AArch64 code.

use sheerleg_ir::Trap;

use super::abi::{MEMORY_BASE, MEMORY_CURSORS, SCRATCH};
use super::reach::{BRANCH_REACH, far_address, far_reaching};
use super::word::{B, BR, LDR_LITERAL_X, Word};
use crate::registers::Reg;
use crate::target::ShortCalls;

/// Four of these are `udf #0`.
pub(crate) const PADDING: u8 = 0;
pub(crate) static SHORT_CALLS: ShortCalls = {
    let [low, high, sum] = far_address(SCRATCH);
    let veneer = [low.bytes(), high.bytes(), sum.bytes(), BR.n(SCRATCH).bytes()];
    ShortCalls { reach: BRANCH_REACH as usize, is_short: is_near, veneer }
};

/// The `udf` of a trap has this plus its code.
const FIRST_TRAP: u32 = 0xc000;

fn read(code: &[u8]) -> Option<Word> {
    code.first_chunk().map(|&bytes| Word(u32::from_le_bytes(bytes)))
}

/// Whether a relocation is that of a `b` or `bl`.
#[inline]
fn is_near(code: &[u8]) -> bool {
    read(code).is_some_and(|word| word.0 << 1 >> 1 == B.0)
}

#[inline]
pub(crate) fn relocate(code: &mut [u8], distance: i32) -> bool {
    let is_near = is_near(code);
    match code.as_chunks_mut().0 {
        [branch, ..] if is_near && (-BRANCH_REACH..BRANCH_REACH).contains(&distance) => {
            *branch = Word(u32::from_le_bytes(*branch)).reaching(distance).bytes();
        }
        [low, high, sum, ..] if !is_near => {
            let words = [*low, *high, *sum].map(|bytes| Word(u32::from_le_bytes(bytes)));
            [*low, *high, *sum] = far_reaching(words, distance).map(Word::bytes);
        }
        _ => return false,
    }
    true
}

pub(crate) fn far_jump(address: u64) -> Vec<u8> {
    let (low, high) = (Word(address as u32), Word((address >> 32) as u32));
    [LDR_LITERAL_X.d(SCRATCH).reaching(8), BR.n(SCRATCH), low, high].map(Word::bytes).concat()
}

pub(super) fn trap_instruction(trap: Trap) -> Word {
    Word(FIRST_TRAP + u32::from(trap.code()))
}

/// An access is relative to the memory base exactly if its base register is that or one of its cursors.
pub(crate) fn trap_at(code: &[u8]) -> Option<Trap> {
    let Word(word) = read(code)?;
    let (is_access, base) = (word & 0x3a00_0000 == 0x3800_0000, Reg((word >> 5) as u8 & 31));
    if is_access && (base == MEMORY_BASE || MEMORY_CURSORS.contains(&base)) {
        return Some(Trap::MemoryOutOfBounds);
    }
    Trap::from_code(u16::try_from(word).ok()?.checked_sub(FIRST_TRAP as u16)?)
}
