//! Parameter passing in Arm's AAPCS64. On Linux, variadic arguments follow the same rules as named ones.

use sheerleg_ir::Type;

use super::{Assignment, CType, Cargo};

/// Of each kind.
const REGISTERS: usize = 8;

pub(super) fn assign(params: &[&CType], result: Option<&CType>) -> Assignment {
    let mut places = Assignment { int_registers: REGISTERS, ..Assignment::default() };
    match result.filter(|ty| ty.is_aggregate()).map(classify) {
        Some(Some(parts)) => places.returned = parts,
        Some(None) => places.hidden = Some(Cargo::ResultAddress),
        None => {}
    }
    // Of integers and of floats. Once an argument finds too few, no later one gets any.
    let mut taken = [0, 0];
    let mut take = |ty: Type, count: usize| {
        taken[usize::from(ty.is_float())] += count;
        taken[usize::from(ty.is_float())] <= REGISTERS
    };
    for (index, &ty) in params.iter().enumerate() {
        match ty.is_aggregate().then(|| classify(ty)) {
            None => places.place(Cargo::Number(index), ty.value_type(), take(ty.value_type(), 1)),
            Some(None) => places.place(Cargo::Copy(index), Type::I64, take(Type::I64, 1)),
            Some(Some(parts)) if take(parts[0].1, parts.len()) => {
                parts.into_iter().for_each(|(offset, ty)| places.place(Cargo::Part(index, offset), ty, true))
            }
            Some(Some(_)) => places.place_on_stack(index, ty),
        }
    }
    places
}

/// The parts of an aggregate that may travel in registers: up to four floats of one type, or else up to two words.
fn classify(ty: &CType) -> Option<Vec<(u32, Type)>> {
    let numbers = (ty.size() <= 32).then(|| ty.numbers())?;
    let (first, size) = (numbers[0].1, ty.size() as u32);
    let step = first.bits() / 8;
    if first.is_float() && numbers.iter().all(|&(_, number)| number == first) && size <= 4 * step {
        return Some((0..size / step).map(|index| (index * step, first)).collect());
    }
    (size <= 16).then(|| ty.word_offsets().map(|offset| (offset, Type::I64)).collect())
}
