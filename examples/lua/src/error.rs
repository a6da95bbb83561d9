//! What can go wrong, in Lua's words where Lua has them.

use std::{fmt, io};

use crate::value::Value;

/// Why a program was refused or stopped.
#[derive(Debug)]
pub enum Error {
    /// The program's fault.
    Lua {
        /// Counted from one.
        line: u32,
        /// What went wrong there.
        message: String,
    },
    /// `print` could not write.
    Output(io::Error),
    /// Sheerleg refused a function or could not run it.
    Jit(Box<dyn std::error::Error>),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Lua { line, message } => write!(f, "{line}: {message}"),
            Error::Output(error) => write!(f, "cannot write the output: {error}"),
            Error::Jit(error) => write!(f, "the JIT failed (--no-jit does without it): {error}"),
        }
    }
}

impl Error {
    pub(crate) fn at(line: u32, message: impl Into<String>) -> Self {
        Error::Lua { line, message: message.into() }
    }

    pub(crate) fn unsupported(line: u32, construct: &str) -> Self {
        Error::at(line, unsupported(construct))
    }
}

pub fn unsupported(construct: &str) -> String {
    format!("unsupported in this subset of Lua: {construct}")
}

/// A failed operation, before the interpreter adds the line and the culprit's name.
pub struct Fault {
    pub message: String,
    /// Which of the instruction's operands is to blame.
    pub culprit: Option<usize>,
}

pub type Outcome<T> = Result<T, Box<Fault>>;

// These two are inlined, so that a caller's `Outcome` stays in registers.

#[inline(always)]
pub fn fault<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Fault::new(message))
}

#[inline(always)]
pub fn wrong_type<T>(action: &str, value: Value, operand: usize) -> Outcome<T> {
    Err(Fault::wrong_type(action, value, operand))
}

impl Fault {
    #[cold]
    #[inline(never)]
    fn new(message: impl Into<String>) -> Box<Self> {
        Box::new(Fault { message: message.into(), culprit: None })
    }

    #[cold]
    #[inline(never)]
    fn wrong_type(action: &str, value: Value, operand: usize) -> Box<Self> {
        Box::new(Fault {
            message: format!("attempt to {action} a {} value", value.type_name()),
            culprit: Some(operand),
        })
    }
}
