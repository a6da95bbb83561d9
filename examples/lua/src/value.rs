//! Values: two words, in the same form in the interpreter, in tables and in compiled code.

use std::ffi::CStr;
use std::fmt;

use crate::heap::Table;

/// The small numbers that a value's first word may hold. Any larger word is a table's address.
pub mod tag {
    pub const NIL: u64 = 0;
    pub const FALSE: u64 = 1;
    pub const TRUE: u64 = 2;
    pub const INT: u64 = 3;
    pub const FLOAT: u64 = 4;
    /// A callee, between its look-up and its call. Programs never see one.
    pub const FUNCTION: u64 = 5;
    /// No value: what compiled code returns once it has been deoptimized.
    pub const UNWINDING: u64 = 6;
    pub const LAST: u64 = UNWINDING;
}

/// Only the first word can be a reference, and it says so itself: a collector needs nothing else.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    pub tag: u64,
    /// A number's bits. Otherwise it means nothing.
    pub bits: u64,
}

/// The types that feedback tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Float,
    Table,
    Bool,
    Nil,
}

impl Value {
    pub const NIL: Value = Value { tag: tag::NIL, bits: 0 };

    pub fn bool(truth: bool) -> Self {
        Value { tag: if truth { tag::TRUE } else { tag::FALSE }, bits: 0 }
    }

    pub fn int(number: i64) -> Self {
        Value { tag: tag::INT, bits: number as u64 }
    }

    pub fn float(number: f64) -> Self {
        Value { tag: tag::FLOAT, bits: number.to_bits() }
    }

    pub fn kind(self) -> Kind {
        match self.tag {
            tag::NIL => Kind::Nil,
            tag::FALSE | tag::TRUE => Kind::Bool,
            tag::INT => Kind::Int,
            tag::FLOAT => Kind::Float,
            _ => Kind::Table,
        }
    }

    pub fn is_nil(self) -> bool {
        self.tag == tag::NIL
    }

    pub fn is_true(self) -> bool {
        self.tag > tag::FALSE
    }

    pub fn as_int(self) -> Option<i64> {
        (self.tag == tag::INT).then_some(self.bits as i64)
    }

    pub fn as_float(self) -> Option<f64> {
        (self.tag == tag::FLOAT).then_some(f64::from_bits(self.bits))
    }

    pub fn as_table(self) -> Option<Table> {
        Table::from_tag(self.tag)
    }

    /// Any number, rounded to a float.
    #[inline]
    pub fn to_float(self) -> Option<f64> {
        self.as_float().or_else(|| self.as_int().map(|number| number as f64))
    }

    /// Any number that an integer equals exactly.
    #[inline]
    pub fn to_int(self) -> Option<i64> {
        self.as_int().or_else(|| {
            let number = self.as_float()?;
            (number.floor() == number && (-TWO_TO_63..TWO_TO_63).contains(&number)).then_some(number as i64)
        })
    }

    pub fn type_name(self) -> &'static str {
        match self.kind() {
            Kind::Nil => "nil",
            Kind::Bool => "boolean",
            Kind::Int | Kind::Float => "number",
            Kind::Table => "table",
        }
    }
}

pub const TWO_TO_63: f64 = -(i64::MIN as f64);

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind() {
            Kind::Nil => f.write_str("nil"),
            Kind::Bool => self.is_true().fmt(f),
            Kind::Int => (self.bits as i64).fmt(f),
            Kind::Table => write!(f, "table: {:#x}", self.tag),
            Kind::Float => {
                let (mut buffer, number) = ([0u8; 32], f64::from_bits(self.bits));
                // SAFETY: the format takes one double, and the length is the buffer's.
                unsafe { libc::snprintf(buffer.as_mut_ptr().cast(), buffer.len(), c"%.14g".as_ptr(), number) };
                let text = CStr::from_bytes_until_nul(&buffer).map_err(|_| fmt::Error)?.to_string_lossy();
                write!(f, "{text}{}", if text.parse::<i64>().is_ok() { ".0" } else { "" })
            }
        }
    }
}
