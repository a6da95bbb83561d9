//! Sheerleg's passes from IR to IR, and the scheduler that orders the result for a back end.

#![forbid(unsafe_code)]

mod frequency;
mod goal;
mod limits;
mod listing;
mod observer;
mod optimizer;
mod peel;
mod placement;
mod replicate;
mod schedule;
mod thread;
mod unroll;

pub use goal::Goal;
pub use limits::{Limits, Meter, Stopped};
pub use observer::{Observer, Timings};
pub use optimizer::Optimizer;
pub use schedule::Schedule;
