//! What the nodes of a function show by themselves, on every path. Each question looks only a few nodes deep.
//!
//! The reducers ask these of a function that is being built, and the passes of one that is finished.

mod alias;
mod bits;
mod equality;
mod range;

pub use alias::{Footprint, Overlap};
pub use bits::KnownBits;
pub use range::Range;
