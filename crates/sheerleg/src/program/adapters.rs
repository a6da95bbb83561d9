//! Generated functions that pass values between a signature and an array of 64-bit words.
//!
//! The array holds the arguments on the way in and the results on the way out, each zero-extended. A vector
//! takes two words, the lower first.

use std::sync::Arc;

use super::hosts::Closure;
use crate::speculation::call_host;
use crate::{Builder, Datum, Error, Function, Order, Signature, Trap, Type, Value, catch_host};

/// The length of the array for a signature.
pub(super) fn word_count(signature: &Signature) -> usize {
    words_of(&signature.params).max(words_of(&signature.results))
}

fn words_of(types: &[Type]) -> usize {
    types.iter().map(|ty| ty.words()).sum()
}

/// The words that hold these values.
pub(super) fn pack(values: &[Datum]) -> impl Iterator<Item = u64> {
    values
        .iter()
        .flat_map(|value| [value.bits(), (value.wide_bits() >> 64) as u64].into_iter().take(value.ty().words()))
}

/// The values that an array starts with.
pub(super) fn unpack(types: &[Type], words: &[u64]) -> Vec<Datum> {
    let mut words = words.iter();
    let values = types.iter().map(|&ty| {
        let halves = words.by_ref().take(ty.words()).zip([0, 64]);
        Datum::from_wide_bits(ty, halves.map(|(&word, shift)| u128::from(word) << shift).sum())
    });
    values.collect()
}

/// A C function that takes the array's address and calls the code at `address`.
pub(super) fn from_words(signature: &Signature, address: usize) -> Result<Function, Error> {
    let mut b = Builder::default();
    b.start(&Signature::new(&[Type::I64], &[]), Order::Promised);
    let (words, callee) = (b.param(0), b.constant(address as u64));
    let args = load(&mut b, words, &signature.params);
    let results = b.call_indirect(callee, signature, &args).to_vec();
    store(&mut b, words, &results);
    b.ret(&[]);
    Ok(b.finish()?)
}

/// A function of this signature that calls a closure, which must outlive it.
pub(super) fn to_closure(signature: &Signature, closure: &Arc<Closure>) -> Result<Function, Error> {
    let mut b = Builder::default();
    b.start(signature, Order::Promised);
    let count = word_count(signature);
    let words = b.stack_slot(u32::try_from(8 * count.max(1)).unwrap_or(u32::MAX));
    let mut args: Vec<_> = (0..signature.params.len()).map(|index| b.param(index)).collect();
    args.resize(args.len() + count - words_of(&signature.params), b.constant(0u64));
    store(&mut b, words, &args);
    let callee = run_closure as unsafe extern "C" fn(_, _) -> _ as usize;
    let closure = b.constant(Arc::as_ptr(closure).expose_provenance() as u64);
    let failed = call_host(&mut b, callee, &Signature::new(&[Type::I64; 2], &[Type::I32]), &[closure, words])[0];
    b.trap_if(failed, Trap::Unreachable);
    let results = load(&mut b, words, &signature.results);
    b.ret(&results);
    Ok(b.finish()?)
}

unsafe extern "C" fn run_closure(closure: *const Closure, words: *mut u64) -> u32 {
    // SAFETY: the program keeps the closure alive, and its adapter passes a filled array for the same types.
    let (closure, words) =
        unsafe { (&*closure, std::slice::from_raw_parts_mut(words, word_count(&(*closure).signature))) };
    catch_host(|| (closure.body)(words))
}

fn load(b: &mut Builder, words: Value, types: &[Type]) -> Vec<Value> {
    let mut offset = 0;
    types.iter().map(|&ty| b.load(ty, words, advance(&mut offset, ty))).collect()
}

/// Moves an offset past a value, and gives where that value starts.
fn advance(offset: &mut u32, ty: Type) -> u32 {
    std::mem::replace(offset, offset.saturating_add(8 * ty.words() as u32))
}

fn store(b: &mut Builder, words: Value, values: &[Value]) {
    let mut next = 0;
    for &value in values {
        let offset = advance(&mut next, b.type_of(value).unwrap_or_default());
        let word = match b.type_of(value) {
            Some(Type::I32) => b.extend_u(value),
            Some(Type::F32) => {
                let bits = b.bitcast(Type::I32, value);
                b.extend_u(bits)
            }
            _ => value,
        };
        b.store(words, word, offset);
    }
}
