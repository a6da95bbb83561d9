//! Jumps, which are short or long, and padding.

use super::X64;
use super::rule::Cond;
use crate::Target;
use crate::stream::Encoding;

pub(super) type Stream = crate::stream::Stream<X64>;

impl Encoding for X64 {
    type Form = Option<Cond>;
    const TARGET: Target = Target::X86_64;
    const JUMP: Option<Cond> = None;
    const SHORTEST: u8 = 2;

    #[inline]
    fn longest(cond: Option<Cond>) -> u8 {
        if cond.is_some() { 6 } else { 5 }
    }

    #[inline]
    fn fit(_: Option<Cond>, size: u8, distance: i32) -> u8 {
        if (-126..128 + i32::from(size)).contains(&distance) { 2 } else { size }
    }

    #[inline]
    fn write(out: &mut Vec<u8>, cond: Option<Cond>, size: u8, distance: i32) {
        let [a, b, c, d] = (distance - i32::from(size)).to_le_bytes();
        match (cond, size) {
            (_, 2) => out.extend_from_slice(&[cond.map_or(0xeb, |cond| 0x70 | cond.0), a]),
            (Some(cond), _) => out.extend_from_slice(&[0x0f, 0x80 | cond.0, a, b, c, d]),
            (None, _) => out.extend_from_slice(&[0xe9, a, b, c, d]),
        }
    }

    fn pad(out: &mut Vec<u8>, size: usize) {
        pad(out, size);
    }
}

/// Pads with the multi-byte no-ops that Intel's manual recommends.
fn pad(out: &mut Vec<u8>, mut size: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let nop = NOPS[size.min(NOPS.len()) - 1];
        out.extend_from_slice(nop);
        size -= nop.len();
    }
}
