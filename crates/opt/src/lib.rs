//! Sheerleg's passes from IR to IR, and the scheduler that orders the result for a back end.

#![forbid(unsafe_code)]

mod controls;
mod copies;
mod frequency;
mod goal;
mod inline;
mod limits;
mod listing;
mod loops;
mod observer;
mod optimizer;
mod passes;
mod placement;
mod schedule;

pub use controls::{PassControls, UnknownPass};
pub use goal::Goal;
pub use inline::{Callees, Candidate, Inliner, LikelyTarget, Member, Site};
pub use limits::{Limits, Meter, Stopped};
pub use observer::{Observer, Timings};
pub use optimizer::{OptimizeError, Optimizer};
pub use schedule::Schedule;
