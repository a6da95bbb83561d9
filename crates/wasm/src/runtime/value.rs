//! Values as the host sees them, and as the words that generated code does.

use std::any::Any;

use super::store::{Handle, Objects};
use crate::{Error, Func, Result, StoreView, ValType, push};

/// A value of any WebAssembly type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Val {
    /// A 32-bit integer.
    I32(i32),
    /// A 64-bit integer.
    I64(i64),
    /// A single. A NaN keeps its bits.
    F32(f32),
    /// A double. A NaN keeps its bits.
    F64(f64),
    /// A vector, with lane 0 in the lowest bits.
    V128(u128),
    /// A function, or null.
    FuncRef(Option<Func>),
    /// An object of the host's, or null.
    ExternRef(Option<ExternRef>),
}

impl Val {
    /// Zero or null.
    pub fn zero(ty: ValType) -> Val {
        Val::decode(ty, 0, |_| unreachable!("null has no handle"))
    }

    /// Its type.
    pub fn ty(self) -> ValType {
        match self {
            Val::I32(_) => ValType::I32,
            Val::I64(_) => ValType::I64,
            Val::F32(_) => ValType::F32,
            Val::F64(_) => ValType::F64,
            Val::V128(_) => ValType::V128,
            Val::FuncRef(_) => ValType::FuncRef,
            Val::ExternRef(_) => ValType::ExternRef,
        }
    }

    /// The only way for a host's value to reach generated code, which trusts each reference.
    #[inline]
    pub(super) fn to_bits(self, wanted: ValType, objects: &Objects) -> Result<u128> {
        if self.ty() != wanted {
            return Err(Error::Usage(format!("the value must be {wanted}, not {}", self.ty())));
        }
        Ok(match self {
            Val::I32(number) => number.cast_unsigned().into(),
            Val::I64(number) => number.cast_unsigned().into(),
            Val::F32(number) => number.to_bits().into(),
            Val::F64(number) => number.to_bits().into(),
            Val::V128(vector) => vector,
            Val::FuncRef(None) | Val::ExternRef(None) => 0,
            Val::FuncRef(Some(Func(handle))) | Val::ExternRef(Some(ExternRef(handle))) => {
                objects.index(handle)? as u128
            }
        })
    }

    #[inline]
    pub(super) fn from_bits(ty: ValType, bits: u128, objects: &Objects) -> Val {
        Val::decode(ty, bits, |index| objects.handle(index))
    }

    /// Writes it at the start of the words, and moves past it.
    #[inline]
    pub(super) fn write(self, wanted: ValType, objects: &Objects, words: &mut &mut [u64]) -> Result<()> {
        let bits = self.to_bits(wanted, objects)?;
        let own = words.split_off_mut(..wanted.words()).expect("the array has room for every value");
        own.iter_mut().zip([0, 64]).for_each(|(word, shift)| *word = (bits >> shift) as u64);
        Ok(())
    }

    /// Reads a value at the start of the words, and moves past it.
    #[inline]
    pub(super) fn read(ty: ValType, objects: &Objects, words: &mut &[u64]) -> Val {
        let own = words.split_off(..ty.words()).expect("the array holds every value");
        Val::from_bits(ty, own.iter().zip([0, 64]).map(|(&word, shift)| u128::from(word) << shift).sum(), objects)
    }

    #[inline]
    fn decode(ty: ValType, bits: u128, handle: impl Fn(u32) -> Handle) -> Val {
        let word = bits as u64;
        let reference = || (word != 0).then(|| handle(word as u32));
        match ty {
            ValType::I32 => Val::I32(word as i32),
            ValType::I64 => Val::I64(word as i64),
            ValType::F32 => Val::F32(f32::from_bits(word as u32)),
            ValType::F64 => Val::F64(f64::from_bits(word)),
            ValType::V128 => Val::V128(bits),
            ValType::FuncRef => Val::FuncRef(reference().map(Func)),
            ValType::ExternRef => Val::ExternRef(reference().map(ExternRef)),
        }
    }
}

/// A handle to an object of the host's, which a guest can hold but not look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExternRef(pub(crate) Handle);

impl ExternRef {
    /// Moves an object into the store, where it stays until the store is dropped. Its own size and 16 bytes count
    /// toward the store's [limit](crate::Store::limit_memory).
    pub fn new<T>(store: &mut StoreView<T>, object: impl Any + Send) -> Result<ExternRef> {
        ExternRef::with_heap_bytes(store, object, 0)
    }

    /// [`ExternRef::new`] for an object that owns more memory, as a `String` does. Those bytes count too.
    pub fn with_heap_bytes<T>(store: &mut StoreView<T>, object: impl Any + Send, bytes: usize) -> Result<ExternRef> {
        let bytes = bytes.saturating_add(size_of_val(&object) + size_of::<Box<dyn Any>>()) as u64;
        store.objects.check_room(1)?;
        store.objects.check_bytes(bytes, true)?;
        store.objects.extern_bytes += bytes;
        let index = push(&mut store.objects.externs, Box::new(object));
        Ok(ExternRef(store.objects.handle(index)))
    }

    /// The object, to downcast.
    pub fn data<T>(self, store: &StoreView<T>) -> Result<&(dyn Any + Send)> {
        Ok(&*store.objects.externs[store.objects.index(self.0)?])
    }

    /// The object, to downcast and change.
    pub fn data_mut<T>(self, store: &mut StoreView<T>) -> Result<&mut (dyn Any + Send)> {
        let index = store.objects.index(self.0)?;
        Ok(&mut *store.objects.externs[index])
    }
}
