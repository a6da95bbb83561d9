//! Random WebAssembly modules, run by Sheerleg and judged by wasmi. The tests and the fuzzers share them.

mod counted;
mod judge;
mod machines;
mod metering;
mod smith;
mod structured;
mod taming;

pub use counted::counted_module;
pub use judge::{Route, compare};
pub use machines::state_machine;
pub use smith::smith_module;
pub use structured::structured_module;
