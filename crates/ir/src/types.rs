//! Value types, constants and signatures.

use std::fmt;

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// A 32-bit integer. Conditions have this type.
    #[default]
    I32,
    /// A 64-bit integer, or an address.
    I64,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// An opaque reference, as wide as an address. A collector may move its object at any call. Zero is null.
    Ref,
    /// 128 bits, which each operation divides into lanes of its own [`Shape`](crate::Shape).
    V128,
    /// An opaque reference to a function, which no collector traces. Zero is null.
    FuncRef,
}

impl Type {
    /// Every type.
    pub const ALL: [Type; 7] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ref, Type::V128, Type::FuncRef];

    /// The integers and floats.
    pub const NUMBERS: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

    /// Whether this is `i32` or `i64`.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// Whether this is a float or `v128`, which processors keep in one set of registers.
    #[inline]
    pub const fn is_float_or_vector(self) -> bool {
        matches!(self, Type::F32 | Type::F64 | Type::V128)
    }

    /// The width in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 | Type::Ref | Type::FuncRef => 64,
            Type::V128 => 128,
        }
    }

    /// How many 64-bit words hold it.
    #[inline]
    pub const fn words(self) -> usize {
        1 + matches!(self, Type::V128) as usize
    }

    /// A word with the type's bits all set.
    #[inline]
    pub const fn mask(self) -> u64 {
        if self.bits() == 32 { u32::MAX as u64 } else { u64::MAX }
    }

    /// Reads the type's bits of a word as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        if self.bits() == 32 { bits as i32 as i64 } else { bits as i64 }
    }

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Type::I32 => "i32",
            Type::I64 => "i64",
            Type::F32 => "f32",
            Type::F64 => "f64",
            Type::Ref => "ref",
            Type::V128 => "v128",
            Type::FuncRef => "funcref",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value of any type, compared bit for bit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Datum {
    ty: Type,
    bits: u64,
    /// The upper half of a vector.
    high: u64,
}

impl Datum {
    /// The reference to nothing.
    pub const NULL: Datum = Datum::new(Type::Ref, 0);

    /// Makes a datum from the low bits of a word.
    #[inline]
    pub const fn new(ty: Type, bits: u64) -> Self {
        Datum { ty, bits: bits & ty.mask(), high: 0 }
    }

    /// Makes a value from the low bits of a double word.
    #[inline]
    pub const fn from_wide_bits(ty: Type, bits: u128) -> Self {
        let high = if matches!(ty, Type::V128) { (bits >> 64) as u64 } else { 0 };
        Datum { high, ..Datum::new(ty, bits as u64) }
    }

    /// Its type.
    #[inline]
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// Its bits, zero-extended, or the lower half of a vector's.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// All of its bits, zero-extended.
    #[inline]
    pub const fn wide_bits(self) -> u128 {
        (self.high as u128) << 64 | self.bits as u128
    }
}

impl From<u128> for Datum {
    #[inline]
    fn from(vector: u128) -> Self {
        Datum::from_wide_bits(Type::V128, vector)
    }
}

macro_rules! datum_from {
    ($($rust:ty => $ty:ident, $to_bits:expr;)*) => {$(
        impl From<$rust> for Datum {
            #[inline]
            fn from(value: $rust) -> Self {
                Datum::new(Type::$ty, u64::from($to_bits(value)))
            }
        }
    )*};
}

datum_from! {
    bool => I32, u32::from;
    i32 => I32, i32::cast_unsigned;
    i64 => I64, i64::cast_unsigned;
    u32 => I32, u32::from;
    u64 => I64, u64::from;
    usize => I64, |size| size as u64;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ty {
            Type::I32 | Type::I64 | Type::Ref | Type::FuncRef => self.ty.signed(self.bits).fmt(f),
            Type::F32 => f32::from_bits(self.bits as u32).fmt(f),
            Type::F64 => f64::from_bits(self.bits).fmt(f),
            Type::V128 => write!(f, "{:#034x}", self.wide_bits()),
        }
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {self} ({:#x})", self.ty, self.wide_bits())
    }
}

/// How arguments, results and registers cross a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    /// The platform's C convention. With more than one result it is Sheerleg's own extension of it.
    #[default]
    C,
    /// For calls between generated functions, and tail calls. It never allocates the register of [`Pinned::Context`](crate::Pinned).
    Fast,
    /// For helpers that seldom run. It passes values as C does, and the callee keeps every register that carries none,
    /// so a call disturbs little of its caller's allocation.
    PreserveAll,
    /// C, but the first integer parameter travels in the register that C uses only behind the scenes: `rax`, which
    /// counts a variadic call's floats, or `x8`, which says where a large result goes.
    Hidden,
}

impl Convention {
    /// What follows a signature in the text form.
    pub(crate) const fn suffix(self) -> &'static str {
        match self {
            Convention::C => "",
            Convention::Fast => " fast",
            Convention::PreserveAll => " preserve_all",
            Convention::Hidden => " hidden",
        }
    }

    pub(crate) const ALL: [Convention; 4] =
        [Convention::C, Convention::Fast, Convention::PreserveAll, Convention::Hidden];
}

/// What a function takes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters' types.
    pub params: Vec<Type>,
    /// The results' types.
    pub results: Vec<Type>,
    /// The calling convention.
    pub convention: Convention,
}

impl Signature {
    /// A signature in the C convention.
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        Signature { params: params.to_vec(), results: results.to_vec(), convention: Convention::C }
    }

    /// The same types in another convention.
    pub fn with_convention(self, convention: Convention) -> Self {
        Signature { convention, ..self }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({}) -> ({})", list(self.params.iter().copied()), list(self.results.iter().copied()))?;
        f.write_str(self.convention.suffix())
    }
}

pub(crate) fn list(types: impl Iterator<Item = Type>) -> String {
    types.map(Type::name).collect::<Vec<_>>().join(", ")
}
