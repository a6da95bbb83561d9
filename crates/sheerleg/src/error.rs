//! What can go wrong before code runs.

use std::{fmt, io};

use crate::{BuildError, CError, CompileError, ModuleError};

/// Why code could not be made ready to run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The builder was misused.
    Build(BuildError),
    /// The back end refused a function.
    Compile {
        /// The function's name.
        function: String,
        /// The reason.
        error: CompileError,
    },
    /// A function is missing, defined twice, or used with the wrong signature.
    Link(String),
    /// A safe handle was asked for a function that can break memory safety.
    Unsafe(String),
    /// This system or processor cannot run generated code.
    UnsupportedHost(String),
    /// The operating system refused a request.
    System {
        /// What was asked for.
        action: &'static str,
        /// The answer.
        error: io::Error,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Build(error) => error.fmt(f),
            Error::Compile { function, error } => write!(f, "cannot compile `{function}`: {error}"),
            Error::Link(message) | Error::Unsafe(message) | Error::UnsupportedHost(message) => f.write_str(message),
            Error::System { action, error } => write!(f, "cannot {action}: {error}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Error::Build(error)
    }
}

impl From<ModuleError> for Error {
    fn from(error: ModuleError) -> Self {
        Error::Link(error.to_string())
    }
}

impl From<CError> for Error {
    fn from(error: CError) -> Self {
        Error::Link(error.to_string())
    }
}
