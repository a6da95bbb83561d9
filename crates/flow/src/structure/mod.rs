//! Structural analysis: a control-flow graph as nested regions, and as code without goto.

mod dispatch;
mod exits;
mod nesting;
mod reduce;
mod regions;
mod structured;

pub use regions::{Edge, Region, RegionKind, Regions};
pub use structured::{Label, Step, Structured};
