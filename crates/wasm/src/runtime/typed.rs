//! Calls in both directions with Rust's types, checked once.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use sheerleg::HostError;

use super::func::WayIn;
use super::host_func::HostFunc;
use crate::{Caller, Error, ExternRef, Func, FuncType, Result, StoreView, Val, ValType};

/// The most words that a tuple which is [`WasmValues`] takes.
const MOST_WORDS: usize = 12 * ValType::V128.words();

/// [`FuncType::word_count`] as a constant.
const fn word_count(params: &[ValType], results: &[ValType]) -> usize {
    const fn sum(types: &[ValType]) -> usize {
        if let [first, rest @ ..] = types { first.words() + sum(rest) } else { 0 }
    }
    if sum(params) > sum(results) { sum(params) } else { sum(results) }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that stands for one WebAssembly type: an integer or float of 32 or 64 bits, `u128` for a vector,
/// `Option<Func>` or `Option<ExternRef>`.
pub trait WasmValue: Into<Val> + sealed::Sealed {
    /// The WebAssembly type.
    const TYPE: ValType;

    /// The value, if it has this type.
    fn from_val(value: Val) -> Option<Self>;
}

/// Parameters or results: one [`WasmValue`], or a tuple of up to twelve.
pub trait WasmValues: Sized + sealed::Sealed {
    /// The WebAssembly types.
    const TYPES: &'static [ValType];

    #[doc(hidden)]
    fn read<T>(store: &StoreView<T>, words: &mut &[u64]) -> Self;
    #[doc(hidden)]
    fn write<T>(self, store: &StoreView<T>, words: &mut &mut [u64]) -> Result<()>;
}

macro_rules! values {
    ($($rust:ty: $variant:ident,)*) => {$(
        impl sealed::Sealed for $rust {}

        impl From<$rust> for Val {
            #[inline]
            fn from(value: $rust) -> Val {
                Val::$variant(value as _)
            }
        }

        impl WasmValue for $rust {
            const TYPE: ValType = ValType::$variant;

            #[inline]
            fn from_val(value: Val) -> Option<Self> {
                if let Val::$variant(inner) = value { Some(inner as _) } else { None }
            }
        }
    )*};
}

values! {
    i32: I32, u32: I32, i64: I64, u64: I64, f32: F32, f64: F64, u128: V128,
    Option<Func>: FuncRef, Option<ExternRef>: ExternRef,
}

impl<V: WasmValue> WasmValues for V {
    const TYPES: &'static [ValType] = &[V::TYPE];

    #[inline]
    fn read<T>(store: &StoreView<T>, words: &mut &[u64]) -> Self {
        V::from_val(Val::read(V::TYPE, &store.objects, words)).expect("it was made with this type")
    }

    #[inline]
    fn write<T>(self, store: &StoreView<T>, words: &mut &mut [u64]) -> Result<()> {
        self.into().write(V::TYPE, &store.objects, words)
    }
}

macro_rules! tuples {
    ([$($name:ident $index:tt)*] $($next:ident $next_index:tt $($rest:tt)*)?) => {
        impl<$($name: WasmValue),*> sealed::Sealed for ($($name,)*) {}

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($name: WasmValue),*> WasmValues for ($($name,)*) {
            const TYPES: &'static [ValType] = &[$($name::TYPE),*];

            #[inline]
            fn read<T>(store: &StoreView<T>, words: &mut &[u64]) -> Self {
                ($($name::read(store, words),)*)
            }

            #[inline]
            fn write<T>(self, store: &StoreView<T>, words: &mut &mut [u64]) -> Result<()> {
                $(self.$index.write(store, words)?;)*
                Ok(())
            }
        }

        tuples!(@more [$($name $index)*] $($next $next_index $($rest)*)?);
    };
    (@more [$($done:tt)*]) => {};
    (@more [$($done:tt)*] $next:ident $index:tt $($rest:tt)*) => { tuples!([$($done)* $next $index] $($rest)*); };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

/// A [`Func`] that is known to take `P` and return `R`.
#[derive(Clone, Copy, Debug)]
pub struct TypedFunc<P, R> {
    func: Func,
    way_in: Option<WayIn>,
    types: PhantomData<fn(P) -> R>,
}

impl<P: WasmValues, R: WasmValues> TypedFunc<P, R> {
    /// Calls it.
    #[inline]
    pub fn call<T>(&self, store: &mut StoreView<T>, args: P) -> Result<R> {
        let mut room = [MaybeUninit::uninit(); MOST_WORDS];
        let count = const { word_count(P::TYPES, R::TYPES) };
        let words = room[..count].write_copy_of_slice(&[0; MOST_WORDS][..count]);
        args.write(store, &mut &mut *words)?;
        // SAFETY: `typed` found the way and the types, `write` checked each reference, and the words were counted.
        unsafe { self.func.call_with_words(self.way_in.as_ref(), store, words) }?;
        Ok(R::read(store, &mut &*words))
    }

    /// The function without its types.
    pub fn func(&self) -> Func {
        self.func
    }
}

impl Func {
    /// [`Func::new`] with the types of a closure, which takes its arguments as one value or tuple.
    pub fn wrap<T, P: WasmValues, R: WasmValues>(
        store: &mut StoreView<T>,
        body: impl Fn(Caller<T>, P) -> Result<R, HostError> + Send + Sync + 'static,
    ) -> Result<Func> {
        let (ty, closure) = typed_closure(body);
        Func::from_closure(store, &ty, closure)
    }

    /// Checks that the function takes `P` and returns `R`.
    pub fn typed<P: WasmValues, R: WasmValues>(self, store: &StoreView<impl Sized>) -> Result<TypedFunc<P, R>> {
        self.typed_as(store, format_args!("the function"))
    }

    fn typed_as<P: WasmValues, R: WasmValues>(
        self,
        store: &StoreView<impl Sized>,
        subject: std::fmt::Arguments,
    ) -> Result<TypedFunc<P, R>> {
        let (found, wanted) = (self.ty(store)?, FuncType::new(P::TYPES, R::TYPES));
        match *found == wanted {
            true => Ok(TypedFunc { func: self, way_in: self.way_in(store)?, types: PhantomData }),
            false => Err(Error::Usage(format!("{subject} has the type {found}, not {wanted}"))),
        }
    }
}

impl super::Instance {
    /// The function that is exported with this name, which must take `P` and return `R`.
    pub fn typed_func<P: WasmValues, R: WasmValues>(
        self,
        store: &StoreView<impl Sized>,
        name: &str,
    ) -> Result<TypedFunc<P, R>> {
        self.func(store, name)?.typed_as(store, format_args!("the export `{}`", name.escape_debug()))
    }
}

pub(super) fn typed_closure<T, P: WasmValues, R: WasmValues>(
    body: impl Fn(Caller<T>, P) -> Result<R, HostError> + Send + Sync + 'static,
) -> (FuncType, HostFunc<T>) {
    let closure = HostFunc::new(move |Caller { store, instance }, mut words| {
        let args = P::read(store, &mut &*words);
        Ok(body(Caller { store, instance }, args)?.write(store, &mut words)?)
    });
    (FuncType::new(P::TYPES, R::TYPES), closure)
}
