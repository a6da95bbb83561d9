//! Finds the cheapest instructions for a constant shuffle. A pattern numbers the bytes of two vectors from 0 to 31.

use sheerleg_ir::Shape;

use super::packed::{self, Packed};

pub(super) type Pattern = [u8; 16];

const WIDEST_FIRST: [Shape; 4] = [Shape::I64x2, Shape::I32x4, Shape::I16x8, Shape::I8x16];

/// The pattern as `N` lanes, if it moves them whole.
pub(super) fn lanes<const N: usize>(pattern: &Pattern) -> Option<[u8; N]> {
    let size = (16 / N) as u8;
    let firsts: [u8; N] = std::array::from_fn(|lane| pattern[lane * usize::from(size)] / size);
    is(pattern, 31, |i| firsts[usize::from(i / size)] * size + i % size).then_some(firsts)
}

/// Whether each byte is what `wanted` gives, in the bits of a mask.
#[inline]
fn is(pattern: &Pattern, mask: u8, wanted: impl Fn(u8) -> u8) -> bool {
    (0..).zip(pattern).all(|(i, &index)| (index ^ wanted(i)) & mask == 0)
}

/// The immediate that picks among four lanes.
pub(super) fn selector(lanes: &[u8]) -> u8 {
    lanes.iter().rfold(0, |bits, lane| bits << 2 | lane & 3)
}

/// A bit for each lane that comes from the second vector.
pub(super) fn from_second(lanes: &[u8]) -> u8 {
    lanes.iter().rfold(0, |bits, &lane| bits << 1 | u8::from(usize::from(lane) >= lanes.len()))
}

/// Whether each byte keeps its place, in whichever vector it comes from.
pub(super) fn is_blend(pattern: &Pattern) -> bool {
    is(pattern, 15, |i| i)
}

/// An instruction with one operand that reads all of it, for a pattern below 16.
pub(super) fn of_one(pattern: &Pattern) -> Option<Packed> {
    if let Some(dwords) = lanes::<4>(pattern) {
        return Some(packed::PSHUFD.with(selector(&dwords)));
    }
    let words = lanes::<8>(pattern)?;
    match words.split_at(4) {
        (low, [4, 5, 6, 7]) if low.iter().all(|&word| word < 4) => Some(packed::PSHUFLW.with(selector(low))),
        ([0, 1, 2, 3], high) if high.iter().all(|&word| word >= 4) => Some(packed::PSHUFHW.with(selector(high))),
        _ => None,
    }
}

/// The broadcast of a first byte or word, for a pattern below 16.
pub(super) fn broadcast(pattern: &Pattern) -> Option<Packed> {
    let fits = |shape: &Shape| is(pattern, 15, |i| i % (16 / shape.lanes()));
    [Shape::I8x16, Shape::I16x8].into_iter().find(fits).map(packed::broadcast)
}

/// An instruction with two operands, in order. If they are one vector, the pattern is below 16.
pub(super) fn of_two(pattern: &Pattern, are_same: bool) -> Option<Packed> {
    let mask = if are_same { 15 } else { 31 };
    if is_blend(pattern) {
        let by_dwords = lanes::<4>(pattern).map(|dwords| packed::PBLENDD.with(from_second(&dwords)));
        return by_dwords.or_else(|| lanes::<8>(pattern).map(|words| packed::PBLENDW.with(from_second(&words))));
    }
    if matches!(pattern[0], 0 | 8) {
        let interleaves = |shape: &Shape| {
            let size = 16 / shape.lanes();
            is(pattern, mask, |i| pattern[0] + i / size % 2 * 16 + i / size / 2 * size + i % size)
        };
        if let Some(shape) = WIDEST_FIRST.into_iter().find(interleaves) {
            return Some(packed::interleave(shape, pattern[0] == 8));
        }
    }
    // The second operand is the lower half of what `palignr` shifts.
    if (are_same || pattern[0] >= 16) && is(pattern, mask, |i| pattern[0] + i) {
        return Some(packed::PALIGNR.with(pattern[0] % 16));
    }
    let dwords = lanes::<4>(pattern)?;
    if from_second(&dwords) == 0b1100 {
        return Some(packed::SHUFPS.with(selector(&dwords)));
    }
    let mut changed = (0..).zip(dwords).filter(|(place, dword)| place != dword);
    match (changed.next(), changed.next()) {
        (Some((place, dword @ 4..)), None) => Some(packed::INSERTPS.with((dword - 4) << 6 | place << 4)),
        _ => None,
    }
}

/// The operand of a `pshufb` that takes the bytes of one vector, and leaves zeros for the other's.
pub(super) fn byte_selector(pattern: &Pattern, second: bool) -> u128 {
    u128::from_le_bytes(pattern.map(|index| if (index >= 16) == second { index % 16 } else { 0x80 }))
}
