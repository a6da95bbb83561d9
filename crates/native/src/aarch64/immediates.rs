//! Which constants an instruction can hold, and how to build the others.

use sheerleg_ir::Shape;

use super::abi::ZERO;
use super::neon;
use super::word::{MOVK, MOVN, MOVZ, ORR, Word};

/// The 13 bits that describe a rotated run of ones, repeated to fill a word.
#[inline]
pub(super) fn bitmask(bits: u64) -> Option<u32> {
    if bits == 0 || bits == u64::MAX {
        return None;
    }
    // With a run at the bottom, that run and the zeros at the top make one period.
    let rotation = (bits & bits.wrapping_add(1)).trailing_zeros() % 64;
    let aligned = bits.rotate_right(rotation);
    let (ones, period) = (aligned.trailing_ones(), aligned.trailing_ones() + aligned.leading_zeros());
    let (immr, imms) = (rotation.wrapping_neg() & (period - 1), ((2 * period).wrapping_neg() | (ones - 1)) & 63);
    (bits.rotate_right(period) == bits).then_some(period >> 6 << 12 | immr << 6 | imms)
}

/// Gives the instructions, less their `D`, that make an integer.
#[inline]
pub(super) fn integer(bits: u64, mut put: impl FnMut(Word)) {
    if let Ok(small) = u16::try_from(bits) {
        return put(MOVZ.quarter(0, small));
    }
    let wide = bits >> 32 != 0;
    let quarters = (0..if wide { 4 } else { 2 }).map(|index| (index, (bits >> (16 * index)) as u16));
    let [zero_fill, ones_fill] = [0, u16::MAX].map(|fill| quarters.clone().filter(|part| part.1 != fill).count());
    if let Some(word) = ORR.wide(wide).n(ZERO).mask(bits).filter(|_| zero_fill.min(ones_fill) > 1) {
        return put(word);
    }
    let (first, fill) = if ones_fill < zero_fill { (MOVN, u16::MAX) } else { (MOVZ, 0) };
    let mut needed = quarters.filter(|part| part.1 != fill);
    let (index, part) = needed.next().unwrap_or((0, fill));
    put(first.wide(wide).quarter(index, part ^ fill));
    needed.for_each(|(index, part)| put(MOVK.wide(wide).quarter(index, part)));
}

/// How many instructions make an integer.
#[inline]
pub(super) fn integer_cost(bits: u64) -> u32 {
    let mut count = 0;
    integer(bits, |_| count += 1);
    count
}

/// The byte that stands for a float with three bits of exponent and four of fraction.
pub(super) fn float_byte(bits: u64, double: bool) -> Option<u8> {
    let (width, exponent_bits) = if double { (64, 11) } else { (32, 8) };
    let dropped = width - 1 - exponent_bits - 4;
    // The exponent's top bit is the opposite of all those down to its last two.
    let (top, half) = (bits >> (dropped + 6) & ((1 << (exponent_bits - 2)) - 1), 1 << (exponent_bits - 3));
    let byte = (bits >> (width - 1) << 7 | bits >> dropped & 0x7f) as u8;
    (bits.trailing_zeros() >= dropped && (top == half || top == half - 1)).then_some(byte)
}

/// The one instruction, less its `D`, that makes a vector.
pub(super) fn vector(bits: u128) -> Option<Word> {
    let repeated = |shape: Shape| Some(shape.lane(bits, 0)).filter(|&lane| shape.splat(lane) == bits);
    let double = repeated(Shape::I64x2)?;
    if double.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)) {
        return Some(neon::movi(true, 0b1110, (0..8).map(|byte| (double >> (8 * byte)) as u8 & 1 << byte).sum()));
    }
    if let Some(byte) = repeated(Shape::I8x16) {
        return Some(neon::movi(false, 0b1110, byte as u8));
    }
    for (shape, mode) in [(Shape::I16x8, 0b1000), (Shape::I32x4, 0)] {
        for is_inverted in [false, true] {
            let Some(lane) = repeated(shape) else { break };
            let lane = if is_inverted { lane ^ shape.lane_mask() } else { lane };
            let place = lane.trailing_zeros() / 8;
            if let Ok(byte) = u8::try_from(lane >> (8 * place)) {
                return Some(neon::movi(is_inverted, mode | place << 1, byte));
            }
        }
    }
    let single = repeated(Shape::F32x4).and_then(|lane| float_byte(lane, false)).map(|byte| (false, byte));
    single.or_else(|| Some((true, float_byte(double, true)?))).map(|(double, byte)| neon::movi(double, 0b1111, byte))
}
