//! A WebAssembly engine with WASI, built on Sheerleg. Nothing here needs `unsafe` to use.
//!
//! A [`Module`] is compiled once. A [`Store`] owns instances and all that they use, which handles such as [`Func`]
//! and [`Memory`] name. A [`Linker`] supplies imports by name.
//!
//! ```
//! use sheerleg_wasm::{Linker, Module, Store};
//!
//! let module = Module::new(&wat::parse_str(
//!     r#"(module
//!          (import "host" "note" (func $note (param i32)))
//!          (func (export "square") (param i32) (result i32)
//!            (call $note (local.get 0))
//!            (i32.mul (local.get 0) (local.get 0))))"#,
//! )?)?;
//! let mut linker = Linker::<Vec<i32>>::new();
//! linker.wrap("host", "note", |mut caller, number: i32| Ok(caller.data_mut().push(number)));
//!
//! let mut store = Store::new(Vec::new());
//! let instance = linker.instantiate(&mut store, &module)?;
//! let square = instance.typed_func::<i32, i32>(&store, "square")?;
//! assert_eq!(square.call(&mut store, 12)?, 144);
//! assert_eq!(store.data(), &[12]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backtrace;
mod batches;
mod budget;
mod compile;
mod constant;
mod declarations;
mod decode;
mod error;
mod layout;
mod lower;
mod module;
#[cfg(feature = "rewrite")]
mod rewrite;
mod runtime;
mod translate;
mod types;
#[cfg(target_os = "linux")]
pub mod wasi;

pub use backtrace::demangle;
pub use budget::Budget;
pub use compile::Options;
pub use error::{Error, Result};
pub use module::Module;
#[cfg(feature = "rewrite")]
pub use rewrite::{rewrite, rewrite_on_threads, rewrite_within};
pub use runtime::{
    Caller, Extern, ExternRef, Func, Global, Instance, Linker, Memory, Store, StoreView, Table, TypedFunc, Val,
    WasmValue, WasmValues,
};
pub use sheerleg::{Cancel, HostError, Interrupt, RunError, Trap};
pub use types::{ExternType, FuncType, GlobalType, Limits, TableType, ValType};

/// Appends an item, and gives its index.
fn push<T>(items: &mut Vec<T>, item: T) -> u32 {
    items.push(item);
    items.len() as u32 - 1
}
