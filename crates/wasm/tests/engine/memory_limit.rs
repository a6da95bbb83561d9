//! A store's cap on its memories and tables.

use sheerleg_wasm::{Error, ExternRef, Instance, Limits, Memory, Store, Table, TableType, Val, ValType};

use crate::{call, module};

const PAGE: u64 = 1 << 16;

#[test]
fn memories_and_tables_grow_to_the_limit_between_them() {
    let module = module(
        r#"(memory 1) (table 0 externref)
           (func (export "pages") (param i32) (result i32) (memory.grow (local.get 0)))
           (func (export "elements") (param i32) (result i32) (table.grow (ref.null extern) (local.get 0)))"#,
    );
    let mut store = Store::new(());
    store.limit_memory(4 * PAGE + 160);
    let [first, second] = [(); 2].map(|()| Instance::new(&mut store, &module, &[]).unwrap());
    for (instance, name, more, before) in [
        (first, "pages", 3, -1),
        (first, "pages", 2, 1),
        (second, "pages", 1, -1),
        (second, "elements", 11, -1),
        (second, "elements", 10, 0),
        (first, "elements", 1, -1),
        (first, "elements", -1, -1),
        (first, "pages", -1, -1),
        (first, "pages", 0, 3),
    ] {
        assert_eq!(call::<i32>(&mut store, instance, name, more).unwrap(), before, "{more} {name}");
    }
    assert_eq!(store.memory_used(), 4 * PAGE + 160);
    store.limit_memory(0);
    assert_eq!(call::<i32>(&mut store, first, "pages", 0).unwrap(), 3);
    store.limit_memory(u64::MAX);
    assert_eq!(call::<i32>(&mut store, first, "pages", 1).unwrap(), 3);
}

#[test]
fn what_is_refused_takes_nothing() {
    let mut store = Store::new(());
    store.limit_memory(2 * PAGE);
    let error = Instance::new(&mut store, &module("(memory 2) (table 1 funcref)"), &[]).unwrap_err();
    assert_eq!(error.to_string(), "memories and tables would take 131088 bytes, but the limit is 131072");
    let table = |minimum| TableType { element: ValType::FuncRef, limits: Limits::new(minimum, None) };
    assert!(matches!(Table::new(&mut store, table(8193)), Err(Error::Limit(_))));
    assert!(matches!(Memory::new(&mut store, Limits::new(3, None)), Err(Error::Limit(_))));
    assert_eq!(store.memory_used(), 0);

    let (memory, table) = (Memory::new(&mut store, Limits::new(2, None)).unwrap(), Table::new(&mut store, table(0)));
    assert!(matches!(memory.grow(&mut store, 1), Err(Error::Limit(_))));
    assert!(matches!(table.unwrap().grow(&mut store, 1, Val::FuncRef(None)), Err(Error::Limit(_))));
    Instance::new(&mut store, &module(r#"(import "a" "b" (memory 2))"#), &[memory.into()]).unwrap();
    assert_eq!(store.memory_used(), 2 * PAGE);
}

#[test]
fn host_objects_count_toward_the_limit() {
    let mut store = Store::new(());
    store.limit_memory(PAGE);
    let made = (0..100).take_while(|_| ExternRef::new(&mut store, [0u8; 1008]).is_ok()).count();
    assert_eq!((made, store.memory_used()), (64, PAGE));
    let error = ExternRef::new(&mut store, ()).unwrap_err();
    assert_eq!(error.to_string(), "memories, tables and host objects would take 65552 bytes, but the limit is 65536");

    store.limit_memory(2 * PAGE);
    for (bytes, fits) in [(usize::MAX, false), (PAGE as usize, false), (1000, true)] {
        assert_eq!(ExternRef::with_heap_bytes(&mut store, (), bytes).is_ok(), fits);
    }
    assert_eq!(store.memory_used(), PAGE + 1016);
    assert!(matches!(Memory::new(&mut store, Limits::new(1, None)), Err(Error::Limit(_))));
}
