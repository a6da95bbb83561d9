//! C's types and their layout, which is the same on both targets.

use sheerleg_ir::Type;

use super::CError;

/// A C type with its natural alignment. A `bool` is a `U8` that holds 0 or 1.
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
    /// The deepest nesting that a [`CFunction`](super::CFunction) accepts. C itself promises 63 levels.
    pub const MAX_DEPTH: usize = 256;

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
        let (mut placing, members) = (Placing::new(self), if let CType::Array(..) = self { &[] } else { self.parts() });
        members.iter().map(|member| placing.place(member.layout())).collect()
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

    /// Its members, or its element.
    pub(super) fn parts(&self) -> &[CType] {
        match self {
            CType::Struct(members) | CType::Union(members) => members,
            CType::Array(element, _) => std::slice::from_ref(element),
            _ => &[],
        }
    }

    fn layout(&self) -> (u64, u64) {
        let (mut open, mut around) = (Placing::new(self), Vec::new());
        loop {
            if let Some(part) = open.parts.next() {
                around.push(std::mem::replace(&mut open, Placing::new(part)));
                continue;
            }
            let layout = open.finish();
            let Some(outer) = around.pop() else { return layout };
            open = outer;
            open.place(layout);
        }
    }

    pub(super) fn check_passable(&self) -> Result<(), CError> {
        if matches!(self, CType::Array(..)) {
            return Err(CError("C passes an array by its address, or inside a struct".into()));
        }
        for (depth, ty) in self.walk() {
            if depth > Self::MAX_DEPTH {
                return Err(CError(format!("a C type nests more than {} deep", Self::MAX_DEPTH)));
            } else if ty.is_aggregate() && ty.parts().is_empty() || matches!(ty, CType::Array(_, 0)) {
                return Err(CError("a C struct, union or array must not be empty".into()));
            }
        }
        Ok(())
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

/// A type whose parts are being laid out.
struct Placing<'a> {
    ty: &'a CType,
    parts: std::slice::Iter<'a, CType>,
    end: u64,
    align: u64,
}

impl<'a> Placing<'a> {
    fn new(ty: &'a CType) -> Self {
        let end = match ty {
            CType::I8 | CType::U8 => 1,
            CType::I16 | CType::U16 => 2,
            CType::I32 | CType::F32 => 4,
            CType::I64 | CType::F64 => 8,
            CType::Struct(_) | CType::Union(_) | CType::Array(..) => 0,
        };
        Placing { ty, parts: ty.parts().iter(), end, align: end.max(1) }
    }

    /// Adds a part of this size and alignment, and gives its offset.
    fn place(&mut self, (size, align): (u64, u64)) -> u64 {
        let offset = if matches!(self.ty, CType::Union(_)) { 0 } else { round_up(self.end, align) };
        (self.end, self.align) = (offset.saturating_add(size).max(self.end), align.max(self.align));
        offset
    }

    /// The size and alignment of the whole.
    fn finish(&self) -> (u64, u64) {
        let count = if let CType::Array(_, count) = *self.ty { count } else { 1 };
        (round_up(self.end, self.align).saturating_mul(count.into()), self.align)
    }
}

fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}
