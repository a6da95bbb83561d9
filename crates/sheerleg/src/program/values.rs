//! The Rust types that cross into generated code.

use std::{mem, ptr};

use crate::{Datum, Type};

/// The longest tuple that is [`Values`].
pub(super) const MOST_VALUES: usize = 12;

/// A Rust type that stands for one IR [`Type`]: `i32`, `u32`, `i64`, `u64`, `usize`, `f32`, `f64` or a raw pointer.
pub trait Word: sealed::Word {}

/// The parameters or results of a function: `()`, one [`Word`], or a tuple of up to twelve.
pub trait Values: sealed::Values {}

pub(super) mod sealed {
    use crate::Type;

    pub trait Word: Copy {
        const TYPE: Type;
        fn to_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }

    pub trait Values: Copy {
        const TYPES: &[Type];
        fn write(self, words: &mut [u64]);
        fn read(words: &[u64]) -> Self;
        /// # Safety
        /// `code` must be a C function from these values to `R`, which is `()` or a word, that is sound to call.
        unsafe fn call<R>(self, code: *const u8) -> R;
    }
}

macro_rules! numbers {
    ($($rust:ty, $ty:ident, $from_word:expr;)*) => {$(
        impl Word for $rust {}
        impl sealed::Word for $rust {
            const TYPE: Type = Type::$ty;

            #[inline]
            fn to_word(self) -> u64 {
                Datum::from(self).bits()
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                $from_word(word)
            }
        }
    )*};
}

numbers! {
    i32, I32, |word| word as i32;
    u32, I32, |word| word as u32;
    i64, I64, u64::cast_signed;
    u64, I64, u64::from;
    usize, I64, |word| word as usize;
    f32, F32, |word| f32::from_bits(word as u32);
    f64, F64, f64::from_bits;
}

macro_rules! pointers {
    ($($pointer:ty;)*) => {$(
        impl<T> Word for $pointer {}
        impl<T> sealed::Word for $pointer {
            const TYPE: Type = Type::I64;

            fn to_word(self) -> u64 {
                self.expose_provenance() as u64
            }

            fn from_word(word: u64) -> Self {
                ptr::with_exposed_provenance_mut::<T>(word as usize)
            }
        }
    )*};
}

pointers! {
    *const T;
    *mut T;
}

impl<A: Word> Values for A {}
impl<A: Word> sealed::Values for A {
    const TYPES: &[Type] = &[A::TYPE];

    #[inline]
    fn write(self, words: &mut [u64]) {
        words[0] = self.to_word();
    }

    #[inline]
    fn read(words: &[u64]) -> Self {
        A::from_word(words[0])
    }

    #[inline]
    unsafe fn call<R>(self, code: *const u8) -> R {
        // SAFETY: the caller's promise is the same.
        unsafe { (self,).call(code) }
    }
}

/// Runs a macro on the element types and indices of each tuple.
macro_rules! for_each_tuple {
    ($apply:ident) => {
        for_each_tuple!($apply [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($apply:ident [$($done:tt)*]) => {
        $apply!($($done)*);
    };
    ($apply:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $apply!($($done)*);
        for_each_tuple!($apply [$($done)* $name $index] $($rest)*);
    };
}
pub(super) use for_each_tuple;

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Word),*> Values for ($($name,)*) {}
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($name: Word),*> sealed::Values for ($($name,)*) {
            const TYPES: &[Type] = &[$($name::TYPE),*];

            #[inline]
            fn write(self, words: &mut [u64]) {
                $(words[$index] = self.$index.to_word();)*
            }

            #[inline]
            fn read(words: &[u64]) -> Self {
                ($($name::from_word(words[$index]),)*)
            }

            #[inline]
            unsafe fn call<R>(self, code: *const u8) -> R {
                // SAFETY: the caller vouches that the code has this type.
                unsafe { mem::transmute::<*const u8, unsafe extern "C" fn($($name),*) -> R>(code)($(self.$index),*) }
            }
        }
    };
}

for_each_tuple!(tuple);
