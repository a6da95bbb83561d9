//! Sheerleg's passes from IR to IR, and the scheduler that orders the result for a back end.

mod observer;

pub use observer::{Observer, Timings};
