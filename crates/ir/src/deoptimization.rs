//! What a failed guard tells the host.

use std::fmt;

use crate::{Datum, FuncId};

/// A function that gave up, and the frames from which to go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deoptimization {
    /// The compiled function. The handler's results become its results.
    pub function: FuncId,
    /// The number that the client gave the guard.
    pub reason: u16,
    /// The value of [`Pinned::Context`](crate::Pinned).
    pub context: u64,
    /// The guard's frame state and its parents, outermost first.
    pub frames: Vec<ExitFrame>,
}

/// One frame state, with the values that it had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExitFrame {
    /// The client's number for the function that the frame runs.
    pub function: u32,
    /// The client's position in that function.
    pub position: u32,
    /// The values, in the order given to [`Builder::frame_state`](crate::Builder::frame_state).
    pub values: Vec<Datum>,
}

impl fmt::Display for Deoptimization {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a guard failed with reason {}", self.reason)?;
        self.frames.iter().rev().try_for_each(|frame| {
            let values: Vec<_> = frame.values.iter().map(|value| format!("{} {value}", value.ty())).collect();
            write!(f, "\n  in frame {} at position {} ({})", frame.function, frame.position, values.join(", "))
        })
    }
}

impl std::error::Error for Deoptimization {}
