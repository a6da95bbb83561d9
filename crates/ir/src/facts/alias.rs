//! Whether two accesses may touch the same bytes.
//!
//! They are apart if their classes differ, if one lies in a stack slot and the other cannot, or if their
//! addresses differ by a constant that is large enough.

use super::equality::mix;
use crate::{AliasClass, Function, Node, Op, Range, StackSlot, Type, Value};

/// An address with more terms than this counts as one value. `base + row * width + column` has three.
const MAX_TERMS: usize = 3;
/// How many nodes deep an address is taken apart.
const DEPTH: u32 = 4;

/// The bytes that a load or store touches: a sum of scaled values and a constant, and a length.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    terms: [(Value, u64); MAX_TERMS],
    term_count: u8,
    /// Whether it is a `memory_load` or `memory_store`, whose address wraps at 32 bits before its offset is added.
    is_sandboxed: bool,
    class: AliasClass,
    bytes: u8,
    /// The access's own offset.
    offset: u32,
    /// That offset and the constants in the address.
    constant: u64,
}

/// How a later access lies to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// They share no byte.
    Apart,
    /// It lies wholly inside, this many bytes from the start, and cannot trap unless the earlier one did.
    Inside(u32),
    /// Neither is known.
    Unknown,
}

impl Footprint {
    /// How many bytes it has.
    #[inline]
    pub fn bytes(&self) -> u32 {
        self.bytes.into()
    }

    /// The one value to which its address adds a constant, and that constant.
    #[inline]
    pub fn base_and_offset(&self) -> Option<(Value, i64)> {
        (self.term_count == 1 && self.terms[0].1 == 1).then_some((self.terms[0].0, self.constant as i64))
    }

    #[inline]
    fn terms(&self) -> &[(Value, u64)] {
        &self.terms[..self.term_count.into()]
    }

    #[inline]
    fn mask(&self) -> u64 {
        if self.is_sandboxed { Type::I32.mask() } else { u64::MAX }
    }

    /// Adds `value * scale`, unless that makes too many terms.
    fn add(&mut self, function: &Function, value: Value, scale: u64, depth: u32) -> Option<()> {
        let node = &function[value];
        let constant = |value: Value| function[value].constant().map(|constant| constant.bits());
        let factor = match node.op {
            Op::Const => {
                return constant(value).map(|it| self.constant = self.constant.wrapping_add(it.wrapping_mul(scale)));
            }
            _ if depth == 0 => None,
            Op::Add => {
                self.add(function, node.x(), scale, depth - 1)?;
                return self.add(function, node.y(), scale, depth - 1);
            }
            Op::Shl => constant(node.y()).map(|count| 1 << (count % u64::from(node.ty.bits()))),
            Op::Mul => constant(node.y()),
            _ => None,
        };
        if let Some(factor) = factor {
            return self.add(function, node.x(), scale.wrapping_mul(factor), depth - 1);
        }
        *self.terms.get_mut(usize::from(self.term_count))? = (value, scale & self.mask());
        self.term_count += 1;
        Some(())
    }
}

impl Function {
    /// The bytes that a `load`, `store`, `memory_load` or `memory_store` touches.
    #[inline(always)]
    pub fn footprint(&self, access: &Node) -> Footprint {
        let (address, details) = (access.x(), access.access());
        let whole = Footprint {
            terms: [(address, 1); MAX_TERMS],
            term_count: 1,
            is_sandboxed: matches!(access.op, Op::MemoryLoad | Op::MemoryStore),
            class: details.class,
            bytes: (details.bits(access.ty) / 8) as u8,
            offset: details.offset,
            constant: details.offset.into(),
        };
        if !matches!(self[address].op, Op::Const | Op::Add | Op::Shl | Op::Mul) {
            return whole;
        }
        let mut parts = Footprint { term_count: 0, ..whole };
        parts.add(self, address, 1, DEPTH).map_or(whole, |()| parts)
    }

    /// A hash of where a footprint starts. Its upper bits are the best.
    #[inline]
    pub(crate) fn address_hash(&self, footprint: &Footprint) -> u32 {
        let terms = footprint.terms().iter().map(|&(value, _)| self.fingerprint(value));
        mix(terms.fold(0, u32::wrapping_add), footprint.constant as u32)
    }

    /// How one access lies to another, where both have the same values to hand.
    pub fn overlap(&self, earlier: &Footprint, later: &Footprint) -> Overlap {
        if earlier.class.excludes(later.class) {
            return Overlap::Apart;
        }
        if !self.have_same_terms(earlier, later) {
            return if self.are_in_different_objects(earlier, later) { Overlap::Apart } else { Overlap::Unknown };
        }
        let ahead = later.constant.wrapping_sub(earlier.constant) & later.mask();
        let behind = ahead.wrapping_neg() & later.mask();
        if ahead >= earlier.bytes.into() && behind >= later.bytes.into() {
            return Overlap::Apart;
        }
        // A larger offset could carry the later access past 4 GiB, where the earlier one's address wrapped around.
        let stays_inside = || !later.is_sandboxed || u64::from(later.offset) <= u64::from(earlier.offset) + ahead;
        if ahead < earlier.bytes.into() && ahead + u64::from(later.bytes) <= earlier.bytes.into() && stays_inside() {
            return Overlap::Inside(ahead as u32);
        }
        Overlap::Unknown
    }

    #[inline]
    fn have_same_terms(&self, a: &Footprint, b: &Footprint) -> bool {
        let mut matched = [false; MAX_TERMS];
        let mut find = |&(value, scale): &(Value, u64)| {
            let is_match =
                |&index: &usize| !matched[index] && b.terms[index].1 == scale && self.same(value, b.terms[index].0);
            (0..b.terms().len()).find(is_match).map(|index| matched[index] = true).is_some()
        };
        (a.is_sandboxed, a.term_count) == (b.is_sandboxed, b.term_count) && a.terms().iter().all(&mut find)
    }

    fn are_in_different_objects(&self, a: &Footprint, b: &Footprint) -> bool {
        match (self.object_of(a), self.object_of(b)) {
            (Object::Slot(a), Object::Slot(b)) => self.slots.are_apart(a, b),
            (Object::Slot(_), other) | (other, Object::Slot(_)) => other != Object::Unknown,
            _ => false,
        }
    }

    fn object_of(&self, footprint: &Footprint) -> Object {
        if footprint.is_sandboxed {
            return Object::Older;
        }
        let is_argument = |value: Value| value.index() < self.signature.params.len();
        match *footprint.terms() {
            [(base, 1)] if is_argument(base) || self[base].op == Op::DataAddress => Object::Older,
            ref terms => {
                // A whole word that is added as it is could be the distance to another object.
                let is_index =
                    |&&(value, scale): &&(Value, u64)| scale != 1 || self.range_of(value) != Range::all(Type::I64);
                let mut pointers = terms.iter().filter(|term| !is_index(term));
                match (pointers.next(), pointers.next()) {
                    (Some(&(address, _)), None) if self[address].op == Op::StackAddress => {
                        Object::Slot(self[address].slot().0)
                    }
                    _ => Object::Unknown,
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    Slot(StackSlot),
    /// Something that was there before the function was called.
    Older,
    Unknown,
}
