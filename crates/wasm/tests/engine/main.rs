//! The engine, through its public API.

mod addresses;
mod backtraces;
mod bad_input;
mod budget;
mod bulk_memory;
mod float_mode;
mod gotos;
mod host;
mod inlining;
mod interrupts;
mod isolation;
mod limits;
mod linking;
mod locals;
mod memory_limit;
mod objects;
mod plain_code;
#[cfg(feature = "rewrite")]
mod rewrite;
mod scale;
mod stacks;
mod tail_calls;
mod traps;
mod vectors;
mod wasi;

use sheerleg_wasm::{Instance, Linker, Module, Options, Result, Store, StoreView, WasmValues};

fn checked() -> Options {
    Options { check_allocation: true, ..Options::default() }
}

fn binary(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

fn module(text: &str) -> Module {
    Module::with_options(&binary(text), checked()).unwrap()
}

fn instantiate(text: &str) -> (Store, Instance) {
    let mut store = Store::default();
    let instance = Linker::new().instantiate(&mut store, &module(text)).unwrap();
    (store, instance)
}

fn call<R: WasmValues>(
    store: &mut StoreView<impl Sized>,
    of: Instance,
    name: &str,
    args: impl WasmValues,
) -> Result<R> {
    of.func(store, name)?.typed(store)?.call(store, args)
}
