//! The types of values, and of what modules import and export.

use std::fmt;

use sheerleg::{Convention, Signature, Type};

/// The type of a [`Val`](crate::Val).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValType {
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// A vector of 128 bits.
    V128,
    /// A function, or null.
    FuncRef,
    /// An object of the host's, or null.
    ExternRef,
}

impl ValType {
    /// Whether this is `funcref` or `externref`.
    pub fn is_reference(self) -> bool {
        matches!(self, ValType::FuncRef | ValType::ExternRef)
    }

    /// A reference is an `i64`, and null is zero.
    pub(crate) fn lower(self) -> Type {
        match self {
            ValType::I32 => Type::I32,
            ValType::I64 | ValType::FuncRef | ValType::ExternRef => Type::I64,
            ValType::F32 => Type::F32,
            ValType::F64 => Type::F64,
            ValType::V128 => Type::V128,
        }
    }

    /// How many words hold it, in a context or among a call's values.
    #[inline]
    pub(crate) const fn words(self) -> usize {
        1 + matches!(self, ValType::V128) as usize
    }
}

impl fmt::Display for ValType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ValType::FuncRef => f.write_str("funcref"),
            ValType::ExternRef => f.write_str("externref"),
            number => number.lower().fmt(f),
        }
    }
}

/// What a function takes and returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FuncType {
    /// The parameters' types.
    pub params: Vec<ValType>,
    /// The results' types.
    pub results: Vec<ValType>,
}

impl FuncType {
    /// A function type with these parameters and results.
    pub fn new(params: &[ValType], results: &[ValType]) -> Self {
        FuncType { params: params.to_vec(), results: results.to_vec() }
    }

    /// The length of the array that holds its arguments and then its results.
    pub(crate) fn word_count(&self) -> usize {
        let words = |types: &[ValType]| types.iter().map(|ty| ty.words()).sum::<usize>();
        words(&self.params).max(words(&self.results))
    }

    pub(crate) fn lower(&self) -> Signature {
        let lower = |types: &[ValType]| types.iter().map(|ty| ty.lower()).collect();
        Signature { params: lower(&self.params), results: lower(&self.results), convention: Convention::Fast }
    }
}

impl fmt::Display for FuncType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({}) -> ({})", list(self.params.iter().copied()), list(self.results.iter().copied()))
    }
}

pub(crate) fn list(types: impl Iterator<Item = ValType>) -> String {
    types.map(|ty| ty.to_string()).collect::<Vec<_>>().join(", ")
}

/// The size of a table in elements, or of a memory in pages of 64 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The size at first, or the least that an import accepts.
    pub minimum: u32,
    /// The size past which it cannot grow.
    pub maximum: Option<u32>,
}

impl Limits {
    /// Limits from `minimum` to `maximum`.
    pub fn new(minimum: u32, maximum: Option<u32>) -> Self {
        Limits { minimum, maximum }
    }

    fn satisfies(self, wanted: Limits) -> bool {
        self.minimum >= wanted.minimum && wanted.maximum.is_none_or(|most| self.maximum.is_some_and(|own| own <= most))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.maximum {
            Some(maximum) => write!(f, "{} to {maximum}", self.minimum),
            None => write!(f, "{} or more", self.minimum),
        }
    }
}

/// What a table holds, and how much.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableType {
    /// A reference type.
    pub element: ValType,
    /// The number of elements.
    pub limits: Limits,
}

/// What a global holds, and whether that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalType {
    /// The type of its value.
    pub content: ValType,
    /// Whether it can be set.
    pub mutable: bool,
}

/// The type of an import or export.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExternType {
    /// A function.
    Func(FuncType),
    /// A table.
    Table(TableType),
    /// A memory of so many pages.
    Memory(Limits),
    /// A global.
    Global(GlobalType),
}

impl ExternType {
    /// Whether something of this type may be given for an import of the other.
    pub(crate) fn satisfies(&self, wanted: &ExternType) -> bool {
        match (self, wanted) {
            (ExternType::Table(own), ExternType::Table(wanted)) => {
                own.element == wanted.element && own.limits.satisfies(wanted.limits)
            }
            (ExternType::Memory(own), ExternType::Memory(wanted)) => own.satisfies(*wanted),
            _ => self == wanted,
        }
    }
}

impl fmt::Display for ExternType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ExternType::Func(ty) => write!(f, "a function {ty}"),
            ExternType::Table(ty) => write!(f, "a table of {} {}s", ty.limits, ty.element),
            ExternType::Memory(limits) => write!(f, "a memory of {limits} pages"),
            ExternType::Global(GlobalType { content, mutable: true }) => write!(f, "a mutable {content} global"),
            ExternType::Global(GlobalType { content, mutable: false }) => write!(f, "an immutable {content} global"),
        }
    }
}
