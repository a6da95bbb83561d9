//! Stores and what lives in them.

mod builtins;
mod context;
mod func;
mod global;
mod instance;
mod instantiate;
mod linker;
mod memory;
mod store;
mod table;
mod typed;
mod value;
mod wasi;

pub(crate) use builtins::Builtin;
pub use func::{Caller, Func};
pub use global::Global;
pub use instance::{Extern, Instance};
pub use linker::Linker;
pub use memory::Memory;
pub use store::{Store, StoreView};
pub use table::Table;
pub use typed::{TypedFunc, WasmValue, WasmValues};
pub use value::{ExternRef, Val};

use std::ops::Range;

/// The `count` items from `start`, if an array of `size` has them all.
fn span(start: u32, count: u32, size: usize) -> Option<Range<usize>> {
    let end = (start as usize).checked_add(count as usize).filter(|&end| end <= size)?;
    Some(start as usize..end)
}
