//! Parameter passing in the System V AMD64 ABI, section 3.2.3.

use sheerleg_ir::Type;

use super::{Assignment, CType, Cargo};

const INT_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

pub(super) fn assign(params: &[&CType], result: Option<&CType>, is_variadic: bool) -> Assignment {
    let mut places = Assignment { int_registers: INT_REGISTERS, ..Assignment::default() };
    match result.filter(|ty| ty.is_aggregate()).map(classify) {
        Some(Some(words)) => places.returned = words,
        Some(None) => {
            places.place(Cargo::ResultAddress, Type::I64, true);
            places.returns_address = true;
        }
        None => {}
    }
    for (index, &ty) in params.iter().enumerate() {
        let has_room = |words: &[(u32, Type)]| {
            let floats = words.iter().filter(|(_, ty)| ty.is_float()).count();
            places.floats.len() + floats <= FLOAT_REGISTERS && places.ints.len() + words.len() - floats <= INT_REGISTERS
        };
        if !ty.is_aggregate() {
            let has_register = has_room(&[(0, ty.value_type())]);
            places.place(Cargo::Number(index), ty.value_type(), has_register);
        } else if let Some(words) = classify(ty).filter(|words| has_room(words)) {
            words.into_iter().for_each(|(offset, ty)| places.place(Cargo::Part(index, offset), ty, true));
        } else {
            places.place_on_stack(index, ty);
        }
    }
    // A variadic callee reads in `al` how many vector registers to save.
    places.hidden = is_variadic.then_some(Cargo::Constant(places.floats.len() as u32));
    places
}

/// The offset and type of each word of an aggregate that may travel in registers. A word is a float if all in it are.
fn classify(ty: &CType) -> Option<Vec<(u32, Type)>> {
    let numbers = (ty.size() <= 16).then(|| ty.numbers())?;
    let word = |start: u32| match numbers.iter().any(|&(offset, number)| offset / 8 == start / 8 && number.is_int()) {
        true => (start, Type::I64),
        false if ty.size() - u64::from(start) == 4 => (start, Type::F32),
        false => (start, Type::F64),
    };
    Some(ty.word_offsets().map(word).collect())
}
