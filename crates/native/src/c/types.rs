//! C's types and their layout, which is the same on both targets.

use sheerleg_ir::Type;

use super::CError;

/// A C type with its natural alignment. A `bool` is a `U8` that holds 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    /// `int8_t`.
    I8,
    /// `uint8_t`.
    U8,
    /// `int16_t`.
    I16,
    /// `uint16_t`.
    U16,
    /// `int32_t` or `uint32_t`.
    I32,
    /// `int64_t`, `uint64_t` or a pointer.
    I64,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// A struct of these members.
    Struct(Vec<CType>),
    /// A union of these members.
    Union(Vec<CType>),
    /// So many elements, as a member of a struct or union.
    Array(Box<CType>, u32),
}

impl CType {
    /// Its `sizeof`, or `u64::MAX` if that is more.
    pub fn size(&self) -> u64 {
        self.layout().0
    }

    /// Its `alignof`.
    pub fn align(&self) -> u64 {
        self.layout().1
    }

    /// The `offsetof` each member of a struct or union.
    pub fn offsets(&self) -> Vec<u64> {
        let mut offsets = Vec::new();
        self.lay_out_members(|offset| offsets.push(offset));
        offsets
    }

    /// The type of the value that stands for it: `i32` for a small integer, and an `i64` address for an aggregate.
    pub fn value_type(&self) -> Type {
        match self {
            CType::I8 | CType::U8 | CType::I16 | CType::U16 | CType::I32 => Type::I32,
            CType::F32 => Type::F32,
            CType::F64 => Type::F64,
            CType::I64 | CType::Struct(_) | CType::Union(_) | CType::Array(..) => Type::I64,
        }
    }

    /// Whether it is a struct, union or array.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, CType::Struct(_) | CType::Union(_) | CType::Array(..))
    }

    fn members(&self) -> &[CType] {
        match self {
            CType::Struct(members) | CType::Union(members) => members,
            _ => &[],
        }
    }

    fn layout(&self) -> (u64, u64) {
        match self {
            CType::I8 | CType::U8 => (1, 1),
            CType::I16 | CType::U16 => (2, 2),
            CType::I32 | CType::F32 => (4, 4),
            CType::I64 | CType::F64 => (8, 8),
            CType::Struct(_) | CType::Union(_) => self.lay_out_members(drop),
            CType::Array(element, count) => {
                let (size, align) = element.layout();
                (size.saturating_mul((*count).into()), align)
            }
        }
    }

    /// Reports each member's offset, and gives the size and alignment of the whole.
    fn lay_out_members(&self, mut report: impl FnMut(u64)) -> (u64, u64) {
        let round = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        let (mut end, mut strictest) = (0, 1);
        for (size, align) in self.members().iter().map(CType::layout) {
            let offset = if matches!(self, CType::Union(_)) { 0 } else { round(end, align) };
            report(offset);
            (end, strictest) = (offset.saturating_add(size).max(end), align.max(strictest));
        }
        (round(end, strictest), strictest)
    }

    pub(super) fn check_passable(&self) -> Result<(), CError> {
        match self {
            CType::Array(..) => Err(CError("C passes an array by its address, or inside a struct".into())),
            _ if self.has_empty_part() => Err(CError("a C struct, union or array must not be empty".into())),
            _ => Ok(()),
        }
    }

    fn has_empty_part(&self) -> bool {
        match self {
            CType::Array(element, count) => *count == 0 || element.has_empty_part(),
            _ => self.is_aggregate() && self.members().is_empty() || self.members().iter().any(CType::has_empty_part),
        }
    }

    /// Where each of its eight-byte words starts.
    pub(super) fn word_offsets(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.size() as u32).step_by(8)
    }

    /// Each number in it, with its offset. It takes time by the size, so check that first.
    pub(super) fn numbers(&self) -> Vec<(u32, Type)> {
        let (mut numbers, mut work) = (Vec::new(), vec![(0, self)]);
        while let Some((start, ty)) = work.pop() {
            match ty {
                CType::Array(element, count) => {
                    work.extend((0..u64::from(*count)).map(|index| (start + index * element.size(), &**element)))
                }
                CType::Struct(members) | CType::Union(members) => {
                    work.extend(ty.offsets().into_iter().map(|offset| start + offset).zip(members))
                }
                _ => numbers.push((start as u32, ty.value_type())),
            }
        }
        numbers
    }
}
