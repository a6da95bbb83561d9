//! The code that takes C values apart. It never touches a byte past the end of the client's aggregate.

use sheerleg_ir::{Access, Builder, Narrow, Type, Value};

use super::CType;

/// Room for an aggregate in whole words, so that any register can be stored in it.
pub(super) fn slot(b: &mut Builder, ty: &CType) -> Value {
    b.stack_slot(ty.size().next_multiple_of(8) as u32)
}

pub(super) fn integer_like(ty: Type) -> Type {
    if ty.bits() == 32 { Type::I32 } else { Type::I64 }
}

pub(super) fn reinterpret(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.type_of(value) == Some(ty) { value } else { b.bitcast(ty, value) }
}

/// Neither ABI defines the upper bits of a small integer, but some compilers rely on them. So both sides extend.
pub(super) fn extend(b: &mut Builder, value: Value, ty: &CType) -> Value {
    match ty {
        CType::I8 => b.sext8(value),
        CType::I16 => b.sext16(value),
        CType::U8 | CType::U16 => {
            let mask = b.constant((1u32 << (8 * ty.size())) - 1);
            b.and(value, mask)
        }
        _ => value,
    }
}

/// Reads one register's worth of an aggregate.
pub(super) fn load(b: &mut Builder, ty: Type, address: Value, start: u32, whole: &CType) -> Value {
    let end = whole.size() as u32;
    if start + ty.bits() / 8 <= end {
        return b.load(ty, address, start);
    }
    let zero = b.constant(0u64);
    accesses(start, end).fold(zero, |word, access| {
        let (piece, count) = (b.load(ty, address, access), b.constant(8 * u64::from(access.offset - start)));
        let shifted = b.shl(piece, count);
        b.or(word, shifted)
    })
}

pub(super) fn copy(b: &mut Builder, to: Value, from: Value, ty: &CType) {
    for access in accesses(0, ty.size() as u32) {
        let piece = b.load(Type::I64, from, access);
        b.store(to, piece, access);
    }
}

/// The fewest accesses that cover a range of bytes.
fn accesses(mut offset: u32, end: u32) -> impl Iterator<Item = Access> {
    std::iter::from_fn(move || {
        let log = (end - offset).min(8).checked_ilog2()?;
        let narrow = [Narrow::U8, Narrow::U16, Narrow::U32].get(log as usize).copied();
        let access = Access { narrow, ..Access::at(offset) };
        offset += 1 << log;
        Some(access)
    })
}
