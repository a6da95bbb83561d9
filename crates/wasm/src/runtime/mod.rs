//! Stores and what lives in them.

mod builtins;
mod bulk;
mod context;
mod func;
mod global;
mod host_func;
mod instance;
mod instantiate;
mod linker;
mod memory;
mod store;
mod table;
mod typed;
mod value;
#[cfg(target_os = "linux")]
mod wasi;

use std::ops::Range;

pub(crate) use builtins::Builtin;
pub use func::{Caller, Func};
pub use global::Global;
pub use instance::{Extern, Instance};
pub use linker::Linker;
pub use memory::Memory;
use sheerleg::Trap;
pub use store::{Store, StoreView};
pub use table::Table;
pub use typed::{TypedFunc, WasmValue, WasmValues};
pub use value::{ExternRef, Val};

/// The `count` bytes from `start`, if an array of `size` has them all.
fn memory_span(start: u32, count: u32, size: usize) -> Result<Range<usize>, Trap> {
    let end = (start as usize).checked_add(count as usize).filter(|&end| end <= size);
    Ok(start as usize..end.ok_or(Trap::MemoryOutOfBounds)?)
}

/// The same for elements.
fn table_span(start: u32, count: u32, size: usize) -> Result<Range<usize>, Trap> {
    memory_span(start, count, size).or(Err(Trap::TableOutOfBounds))
}
