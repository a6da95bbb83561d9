//! What a speculating runtime needs while its code runs.

mod exits;
mod frames;
mod slot;

pub(crate) use exits::{Handler, deoptimize};
pub use frames::visit_references;
pub(crate) use frames::{Link, any_frame, call_host, host_adapter, link};
pub use slot::Slot;
