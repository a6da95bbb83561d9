//! Byte swaps made of shifts, rotations and masks, in any arrangement.
//!
//! It follows each byte of a result back to the byte of some source that it copies. If the low 2, 4 or 8 bytes copy
//! those of one source in reverse, and the others are zero, that is a swap.

use crate::reduce::Reducer;
use crate::{Function, Node, Op, Type, Value};

/// How many nodes one search may visit. The longest spelling of a 64-bit swap takes 31.
const BUDGET: u32 = 48;

/// The reversed low bytes of a value.
pub(super) struct Swap {
    source: Value,
    bytes: u32,
}

pub(super) fn may_move_bytes(op: Op) -> bool {
    matches!(op, Op::Or | Op::And | Op::Shl | Op::ShrU | Op::Rotl | Op::Rotr | Op::ExtendU)
}

pub(super) fn find(f: &Function, node: &Node) -> Option<Swap> {
    let mut search = Search { f, source: Value::NONE, budget: BUDGET };
    let origins = search.through(node, node.ty.mask())?;
    let bytes = [2, 4, 8].into_iter().find(|&bytes| origins == IN_PLACE.swap_bytes() >> (64 - 8 * bytes))?;
    Some(Swap { source: search.source, bytes })
}

impl Swap {
    pub fn build(self, out: &mut Reducer, ty: Type) -> Value {
        let source = out.read_back(self.source, 0, if self.bytes < 8 { Type::I32 } else { Type::I64 }, None);
        let swapped = out.unary(Op::Bswap, out.function[source].ty, source);
        let swapped = if self.bytes == 2 { out.with_constant(Op::ShrU, swapped, 16) } else { swapped };
        out.read_back(swapped, 0, ty, None)
    }
}

/// The origins of a source's own bytes. Each byte of such a word has the bit of the source's byte that the value's
/// byte copies, or no bit if it is zero, so shifts and masks act on origins as they do on values.
const IN_PLACE: u64 = 0x8040_2010_0804_0201;

struct Search<'a> {
    f: &'a Function,
    source: Value,
    budget: u32,
}

impl Search<'_> {
    /// The origins of the `wanted` bytes of a value, which is the source unless it only moves bytes.
    fn origins(&mut self, value: Value, wanted: u64) -> Option<u64> {
        self.budget = self.budget.checked_sub(1)?;
        let (node, source) = (&self.f[value], self.source);
        if wanted == 0 {
            return Some(0);
        } else if value != source {
            if let Some(origins) = self.through(node, wanted) {
                return Some(origins);
            } else if source != Value::NONE || self.budget == 0 {
                return None;
            }
        }
        self.source = value;
        Some(IN_PLACE & wanted & whole_bytes(self.f.possible_bits(value)))
    }

    fn through(&mut self, node: &Node, wanted: u64) -> Option<u64> {
        let (f, x, width) = (self.f, node.x(), node.ty.bits());
        let constant = || f[node.y()].constant().map(|constant| constant.bits());
        let count = || Some(constant()? as u32 % width).filter(|count| count % 8 == 0);
        let rotated = |word: u64, left: u32| (word << left | word >> ((width - left) % width)) & node.ty.mask();
        match node.op {
            Op::Or => Some(self.origins(x, wanted)? | self.origins(node.y(), wanted)?),
            Op::And => self.origins(x, wanted & constant().filter(|&mask| mask == whole_bytes(mask))?),
            Op::Shl => Some(self.origins(x, wanted >> count()?)? << count()?),
            Op::ShrU => Some(self.origins(x, wanted << count()? & node.ty.mask())? >> count()?),
            Op::Rotl | Op::Rotr => {
                let left = if node.op == Op::Rotl { count()? } else { (width - count()?) % width };
                Some(rotated(self.origins(x, rotated(wanted, (width - left) % width))?, left))
            }
            Op::Bswap => Some(self.origins(x, wanted.swap_bytes() >> (64 - width))?.swap_bytes() >> (64 - width)),
            Op::Wrap | Op::ExtendU => self.origins(x, wanted & Type::I32.mask()),
            _ => None,
        }
    }
}

/// Fills each byte that is not zero.
fn whole_bytes(bits: u64) -> u64 {
    u64::from_le_bytes(bits.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}
