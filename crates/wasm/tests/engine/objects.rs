//! Stores, and the objects that the host makes in them.

use sheerleg_wasm::{
    Error, ExternRef, ExternType, Func, FuncType, Global, Instance, Limits, Memory, Store, Table, TableType, Trap, Val,
    ValType,
};

use crate::{call, instantiate, module};

#[test]
fn a_memory_grows_to_its_maximum_and_checks_addresses() {
    let store = &mut Store::new(());
    let memory = Memory::new(store, Limits::new(1, Some(2))).unwrap();
    assert_eq!(memory.write(store, 65535, &[1, 2]).unwrap_err().trap(), Some(Trap::MemoryOutOfBounds));
    assert_eq!(memory.grow(store, 1).unwrap(), 1);
    memory.write(store, 65536, &[1, 2]).unwrap();
    assert_eq!(memory.read(store, 65535, 3).unwrap(), [0, 1, 2]);
    assert!(matches!(memory.grow(store, 1), Err(Error::Limit(_))));
    assert_eq!(memory.limits(store).unwrap(), Limits::new(2, Some(2)));
    assert!(matches!(Memory::new(store, Limits::new(Memory::MAX_PAGES + 1, None)), Err(Error::Limit(_))));
}

#[test]
fn a_table_holds_references_of_its_own_type() {
    let store = &mut Store::new(());
    let ty = TableType { element: ValType::ExternRef, limits: Limits::new(1, Some(3)) };
    let (table, object) = (Table::new(store, ty).unwrap(), ExternRef::new(store, "text").unwrap());
    assert_eq!(table.grow(store, 2, Some(object).into()).unwrap(), 1);
    assert_eq!([0, 2].map(|index| table.get(store, index).unwrap()), [None, Some(object)].map(Val::ExternRef));
    assert_eq!(object.data(store).unwrap().downcast_ref(), Some(&"text"));
    assert_eq!(table.get(store, 3).unwrap_err().trap(), Some(Trap::TableOutOfBounds));
    assert!(matches!(table.set(store, 0, Val::FuncRef(None)), Err(Error::Usage(_))));
    assert!(matches!(table.grow(store, 1, Val::ExternRef(None)), Err(Error::Limit(_))));
    assert!(matches!(Table::new(store, TableType { element: ValType::I32, ..ty }), Err(Error::Usage(_))));
}

#[test]
fn a_global_keeps_its_type_and_mutability() {
    let store = &mut Store::new(());
    let [fixed, mutable] = [false, true].map(|mutable| Global::new(store, Val::I64(5), mutable).unwrap());
    assert!(matches!(fixed.set(store, Val::I64(6)), Err(Error::Usage(_))));
    assert!(matches!(mutable.set(store, Val::I32(6)), Err(Error::Usage(_))));
    let module = module(
        r#"(import "" "a" (global i64)) (import "" "b" (global (mut i64)))
           (func (export "sum") (result i64) (i64.add (global.get 0) (global.get 1)))"#,
    );
    let instance = Instance::new(store, &module, &[fixed.into(), mutable.into()]).unwrap();
    mutable.set(store, Val::I64(-7)).unwrap();
    assert_eq!(call::<i64>(store, instance, "sum", ()).unwrap(), -2);
}

#[test]
fn handles_of_another_store_are_refused() {
    let (mut store, instance) = instantiate(r#"(func (export "take") (param funcref))"#);
    let mut other = Store::new(());
    let foreign = Func::wrap(&mut other, |_, ()| Ok(())).unwrap();
    assert!(matches!(foreign.call(&mut store, &[]), Err(Error::Usage(_))));
    assert!(matches!(call::<()>(&mut store, instance, "take", Some(foreign)), Err(Error::Usage(_))));
    assert!(matches!(instance.export(&other, "take"), Err(Error::Usage(_))));
    let importer = module(r#"(import "a" "b" (func))"#);
    assert!(matches!(Instance::new(&mut store, &importer, &[foreign.into()]), Err(Error::Unlinkable { .. })));
}

#[test]
fn exports_are_listed_and_found_by_kind() {
    let text = r#"(memory (export "m") 1 2) (func (export "f") (param i32))"#;
    let func = ExternType::Func(FuncType::new(&[ValType::I32], &[]));
    assert!(module(text).exports().eq([("m", ExternType::Memory(Limits::new(1, Some(2)))), ("f", func)]));
    let (store, instance) = instantiate(text);
    assert_eq!(instance.func(&store, "m").unwrap_err().to_string(), "the export `m` is not a function");
    assert_eq!(instance.func(&store, "g").unwrap_err().to_string(), "the module exports nothing named `g`");
}
