//! Misuse of the builder.

use std::fmt;
use std::panic::Location;

/// The kinds of [`BuildError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// Operands of the wrong type or number, or a handle from another builder.
    Type,
    /// A missing terminator, code after one, or a label bound twice or never.
    Control,
    /// A variable that may be read before it is set, or a value used where it may not have been computed.
    Undefined,
    /// The promise of [`Order::Promised`](crate::Order) was broken.
    Order,
    /// A stated limit was passed.
    Limit,
    /// The budget of [`Builder::limit_phis`](crate::Builder::limit_phis) ran out.
    TooManyPhis,
    /// The flag of [`Builder::cancel_on`](crate::Builder::cancel_on) was set.
    Cancelled,
}

/// Where the client was when it called the builder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub caller: &'static Location<'static>,
    pub position: Option<u32>,
}

impl Place {
    /// A copy, made field by field: one wide load would stall on the narrow store to `caller` just before it.
    #[inline(always)]
    pub fn reread(&self) -> Place {
        Place { caller: self.caller, position: self.position.as_ref().copied() }
    }
}

impl Default for Place {
    #[track_caller]
    fn default() -> Self {
        Place { caller: Location::caller(), position: None }
    }
}

/// The first mistake made while building a function.
#[derive(Clone, Debug)]
pub struct BuildError {
    pub(crate) kind: BuildErrorKind,
    pub(crate) message: String,
    pub(crate) place: Place,
}

impl BuildError {
    /// The kind of mistake.
    pub fn kind(&self) -> BuildErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line of the client's Rust source that made the mistaken call.
    pub fn caller(&self) -> &'static Location<'static> {
        self.place.caller
    }

    /// What [`Builder::set_position`](crate::Builder::set_position) had last been given at that call.
    pub fn position(&self) -> Option<u32> {
        self.place.position
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.place.caller, self.message)?;
        self.place.position.map_or(Ok(()), |position| write!(f, " (at position {position})"))
    }
}

impl std::error::Error for BuildError {}
