//! The reasons for which generated code stops.

use std::fmt;

macro_rules! traps {
    ($($variant:ident $name:literal $message:literal,)*) => {
        /// Why generated code stopped.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Trap {
            $(#[doc = concat!("`", $name, "`: ", $message, ".")] $variant,)*
            /// `userN`: a reason of the client's own.
            User(u8),
        }

        const BUILT_IN: &[(Trap, &str, &str)] = &[$((Trap::$variant, $name, $message)),*];
    };
}

traps! {
    Unreachable "unreachable" "unreachable code was reached",
    MemoryOutOfBounds "memory_out_of_bounds" "out of bounds memory access",
    DivisionByZero "division_by_zero" "integer divide by zero",
    IntegerOverflow "integer_overflow" "integer overflow",
    InvalidConversion "invalid_conversion" "invalid conversion to integer",
    StackOverflow "stack_overflow" "call stack exhausted",
    TableOutOfBounds "table_out_of_bounds" "out of bounds table access",
    NullCall "null_call" "uninitialized element",
    SignatureMismatch "signature_mismatch" "indirect call type mismatch",
    Interrupted "interrupted" "interrupted",
}

impl Trap {
    /// A small number that [`Trap::from_code`] turns back.
    pub fn code(self) -> u16 {
        match self {
            Trap::User(code) => BUILT_IN.len() as u16 + u16::from(code),
            _ => BUILT_IN.iter().take_while(|row| row.0 != self).count() as u16,
        }
    }

    /// The trap with this [`code`](Trap::code).
    pub fn from_code(code: u16) -> Option<Trap> {
        match BUILT_IN.get(usize::from(code)) {
            Some(row) => Some(row.0),
            None => u8::try_from(usize::from(code) - BUILT_IN.len()).ok().map(Trap::User),
        }
    }

    /// The name in the text form.
    pub fn name(self) -> String {
        match self {
            Trap::User(code) => format!("user{code}"),
            _ => BUILT_IN[usize::from(self.code())].1.to_owned(),
        }
    }

    /// The trap with this [`name`](Trap::name).
    pub(crate) fn from_name(name: &str) -> Option<Trap> {
        match name.strip_prefix("user") {
            Some(code) => code.parse().ok().map(Trap::User),
            None => BUILT_IN.iter().find(|row| row.1 == name).map(|row| row.0),
        }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Trap::User(code) => write!(f, "user trap {code}"),
            _ => f.write_str(BUILT_IN[usize::from(self.code())].2),
        }
    }
}

impl std::error::Error for Trap {}
