//! Why a call did not return, and where it was.

use std::fmt;

use crate::{Error, FuncId, Trap};

/// An error with which a host function stops the code that called it.
pub type HostError = Box<dyn std::error::Error + Send + Sync>;

/// A call that did not return. `{}` prints the cause, and `{:#}` the backtrace as well.
#[derive(Debug)]
pub struct RunError(Box<(Cause, Backtrace)>);

/// What stopped a call.
#[derive(Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The code trapped, or a host function returned a [`Trap`].
    Trap(Trap),
    /// A host function returned this error.
    Host(HostError),
    /// The call could not begin.
    Setup(Error),
}

/// The generated functions that were running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backtrace {
    /// The frames, innermost first.
    pub frames: Vec<Frame>,
    /// Whether outer frames were left out: there were more than [`Backtrace::MAX_FRAMES`], or the code was interrupted
    /// in mid-function, where only the innermost is known.
    pub truncated: bool,
}

/// One function in a [`Backtrace`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function, within its own image.
    pub function: FuncId,
    /// Its name.
    pub name: String,
    /// An offset in its machine code, within the instruction that was running. If the function was inlined, that is
    /// the code of a later frame's function.
    pub offset: u32,
    /// The [source position](crate::Builder::set_position) of that instruction, if it has one, and then that of each
    /// inlined call around it.
    pub positions: Vec<u32>,
}

impl RunError {
    /// What stopped the call.
    pub fn cause(&self) -> &Cause {
        &self.0.0
    }

    /// What stopped the call, by value.
    pub fn into_cause(self) -> Cause {
        self.0.0
    }

    /// The trap, if that was the cause.
    pub fn trap(&self) -> Option<Trap> {
        match self.cause() {
            Cause::Trap(trap) => Some(*trap),
            _ => None,
        }
    }

    /// The host function's error, if that was the cause and it has this type.
    pub fn host_error<E: std::error::Error + 'static>(&self) -> Option<&E> {
        match self.cause() {
            Cause::Host(error) => error.downcast_ref(),
            _ => None,
        }
    }

    /// Where the code was.
    pub fn backtrace(&self) -> &Backtrace {
        &self.0.1
    }

    /// Adds the frames that the error has now passed through.
    pub(crate) fn through(mut self, outer: Backtrace) -> Self {
        let backtrace = &mut self.0.1;
        if !backtrace.truncated {
            backtrace.frames.extend(outer.frames);
            backtrace.truncated = outer.truncated || backtrace.frames.len() > Backtrace::MAX_FRAMES;
            backtrace.frames.truncate(Backtrace::MAX_FRAMES);
        }
        self
    }
}

impl Backtrace {
    /// The most frames that are kept.
    pub const MAX_FRAMES: usize = 64;

    /// Displays it with each frame as a front end writes it, which knows what its names and positions mean.
    pub fn display_with(&self, write_frame: impl Fn(&mut fmt::Formatter, &Frame) -> fmt::Result) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.write_str("backtrace:")?;
            for (depth, frame) in self.frames.iter().enumerate() {
                write!(f, "\n{depth:4}: ")?;
                write_frame(f, frame)?;
            }
            if self.truncated { f.write_str("\n      ...") } else { Ok(()) }
        })
    }
}

impl From<Cause> for RunError {
    fn from(cause: Cause) -> Self {
        RunError(Box::new((cause, Backtrace::default())))
    }
}

impl From<Trap> for RunError {
    fn from(trap: Trap) -> Self {
        Cause::Trap(trap).into()
    }
}

impl From<Error> for RunError {
    fn from(error: Error) -> Self {
        Cause::Setup(error).into()
    }
}

/// A boxed [`Trap`] or [`RunError`] is unwrapped, so a trap stays a trap on its way out through host functions.
impl From<HostError> for RunError {
    fn from(error: HostError) -> Self {
        match error.downcast::<RunError>().map_err(|other| other.downcast::<Trap>()) {
            Ok(inner) => *inner,
            Err(Ok(trap)) => (*trap).into(),
            Err(Err(other)) => Cause::Host(other).into(),
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.cause() {
            Cause::Trap(trap) => write!(f, "{trap}")?,
            Cause::Host(error) => write!(f, "{error}")?,
            Cause::Setup(error) => write!(f, "{error}")?,
        }
        if f.alternate() && !self.backtrace().frames.is_empty() {
            write!(f, "\n{}", self.backtrace())?;
        }
        Ok(())
    }
}

impl std::error::Error for RunError {}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let listing = self.display_with(|f, frame| {
            write!(f, "{} + {:#x}", frame.name.escape_debug(), frame.offset)?;
            for (index, position) in frame.positions.iter().enumerate() {
                write!(f, "{} at {position}", if index == 0 { "" } else { ", inlined" })?;
            }
            Ok(())
        });
        listing.fmt(f)
    }
}
