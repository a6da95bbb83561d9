//! Everything that can go wrong.

use std::fmt;

use sheerleg::{HostError, RunError, Trap};

/// A result whose error is usually this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module could not be compiled, linked or run. `{:#}` adds the backtrace, if there is one.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The module is malformed or invalid.
    Invalid {
        /// What is wrong.
        message: String,
        /// Where, in bytes from the module's start.
        offset: usize,
    },
    /// The module uses a feature that this engine lacks.
    Unsupported {
        /// The feature's name, such as `GC` or `relaxed SIMD`.
        feature: String,
        /// Where, in bytes from the module's start.
        offset: usize,
    },
    /// The compiler refused a valid function.
    Compile {
        /// The function's index.
        function: u32,
        /// The reason.
        message: String,
    },
    /// Compiling the module would cost more than this part of its [`Budget`](crate::Budget).
    OverBudget(String),
    /// The flag of [`Options::cancel`](crate::Options::cancel) was set.
    Cancelled,
    /// An import is missing or has the wrong type.
    Unlinkable {
        /// The first part of the import's name.
        module: String,
        /// The second part.
        name: String,
        /// What is wrong.
        reason: String,
    },
    /// The guest trapped, or a host function failed.
    Run(RunError),
    /// The guest ended itself with this status.
    Exit(u32),
    /// The host asked for something that makes no sense: a missing export, a value of the wrong type, or a handle
    /// from another store.
    Usage(String),
    /// A table, memory or store would be too large.
    Limit(String),
    /// The system could not provide memory, or cannot run generated code.
    System(sheerleg::Error),
}

impl Error {
    /// The trap, if this is one.
    pub fn trap(&self) -> Option<Trap> {
        if let Error::Run(error) = self { error.trap() } else { None }
    }

    /// The error of a host function, if this is one of that type.
    pub fn host_error<E: std::error::Error + 'static>(&self) -> Option<&E> {
        if let Error::Run(error) = self { error.host_error() } else { None }
    }

    /// Lets a trap that a host function passes on stay a trap, and keep its backtrace.
    pub(crate) fn unwrap_run(error: HostError) -> HostError {
        match error.downcast::<Error>().map(|error| *error) {
            Ok(Error::Run(inner)) => inner.into(),
            Ok(own) => own.into(),
            Err(other) => other,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Invalid { message, offset } => {
                write!(f, "not a valid WebAssembly module: {message} (at byte {offset:#x})")
            }
            Error::Unsupported { feature, offset } => {
                write!(f, "unsupported WebAssembly feature: {feature} (at byte {offset:#x})")
            }
            Error::Compile { function, message } => write!(f, "cannot compile function {function}: {message}"),
            Error::OverBudget(part) => write!(f, "compiling the module would exceed its budget of {part}"),
            Error::Cancelled => sheerleg::Stopped::Cancelled.fmt(f),
            Error::Unlinkable { module, name, reason } => {
                write!(f, "cannot link the import `{}.{}`: {reason}", module.escape_debug(), name.escape_debug())
            }
            Error::Run(error) if f.alternate() && !error.backtrace().frames.is_empty() => {
                write!(f, "{error}\n{}", error.backtrace().display_with(crate::backtrace::write_frame))
            }
            Error::Run(error) => error.fmt(f),
            Error::Exit(status) => write!(f, "the guest exited with status {status}"),
            Error::Usage(message) | Error::Limit(message) => f.write_str(message),
            Error::System(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error.host_error() {
            Some(&Error::Exit(status)) => Error::Exit(status),
            _ => Error::Run(error),
        }
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Self {
        Error::Run(trap.into())
    }
}

impl From<sheerleg::Error> for Error {
    fn from(error: sheerleg::Error) -> Self {
        Error::System(error)
    }
}
