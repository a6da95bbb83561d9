//! Sheerleg's passes from IR to IR, and the scheduler that orders the result for a back end.

mod frequency;
mod observer;
mod placement;
mod schedule;

pub use observer::{Observer, Timings};
pub use schedule::Schedule;
