//! Calls and objects that cross between instances.

use sheerleg_wasm::{Func, Instance, Linker, Store, Trap, Val};

use crate::{call, module};

/// Slot 0 reads the provider's memory, slot 1 has another type, and the rest are null.
const PROVIDER: &str = r#"
    (memory (export "memory") 1) (data (i32.const 0) "\01")
    (table (export "table") 5 funcref) (elem (i32.const 0) $read $dispatch)
    (global (export "counter") (mut i32) (i32.const 0))
    (global (export "two") i32 (i32.const 2))
    (func $read (export "read") (result i32) (i32.load8_u (i32.const 0)))
    (func (export "size") (result i32 i32) memory.size table.size)
    (func $dispatch (export "dispatch") (param i32) (result i32)
      (i32.add (call_indirect (result i32) (local.get 0)) (call $read)))"#;

/// Puts its own reader in slot 2. Its types come in another order.
const USER: &str = r#"
    (type (func (param i32) (result i32)))
    (import "provider" "table" (table 5 funcref))
    (import "provider" "read" (func $their_read (result i32)))
    (import "provider" "two" (global $two i32))
    (memory 1) (data (i32.const 0) "\0a")
    (elem (offset (i32.sub (i32.mul (global.get $two) (i32.const 3)) (i32.const 4))) $read)
    (func $read (result i32) (i32.load8_u (i32.const 0)))
    (func (export "direct") (result i32) (i32.add (call $their_read) (call $read)))
    (func (export "dispatch") (param i32) (result i32)
      (i32.add (call_indirect (result i32) (local.get 0)) (call $read)))"#;

fn provide(user: &str) -> (Store, Instance, Instance) {
    let (mut store, mut linker) = (Store::new(()), Linker::new());
    let provider = linker.instantiate(&mut store, &module(PROVIDER)).unwrap();
    linker.define_instance(&store, "provider", provider).unwrap();
    let user = linker.instantiate(&mut store, &module(user)).unwrap();
    (store, provider, user)
}

#[test]
fn each_side_of_a_call_sees_its_own_memory() {
    let (mut store, _, user) = provide(USER);
    assert_eq!(call::<i32>(&mut store, user, "direct", ()).unwrap(), 11);
}

#[test]
fn a_shared_table_dispatches_to_every_owner() {
    let (mut store, provider, user) = provide(USER);
    let host = Func::wrap(&mut store, |_, ()| Ok(100)).unwrap();
    provider.table(&store, "table").unwrap().set(&mut store, 3, Val::FuncRef(Some(host))).unwrap();
    let (mismatch, null, outside) = (Trap::SignatureMismatch, Trap::NullCall, Trap::TableOutOfBounds);
    for (instance, own) in [(provider, 1), (user, 10)] {
        for (slot, wanted) in (0..).zip([Ok(1), Err(mismatch), Ok(10), Ok(100), Err(null), Err(outside)]) {
            let outcome = call::<i32>(&mut store, instance, "dispatch", slot).map_err(|error| error.trap().unwrap());
            assert_eq!(outcome, wanted.map(|read| read + own), "slot {slot}");
        }
    }
}

#[test]
fn an_unshared_table_may_hold_an_import() {
    let (mut store, _, user) = provide(
        r#"(import "provider" "read" (func $read (result i32))) (table funcref (elem $read))
           (func (export "run") (result i32) (call_indirect (result i32) (i32.const 0)))"#,
    );
    assert_eq!(call::<i32>(&mut store, user, "run", ()).unwrap(), 1);
}

#[test]
fn growth_shows_in_every_instance() {
    let (mut store, provider, user) = provide(
        r#"(import "provider" "table" (table 1 funcref)) (import "provider" "memory" (memory 1))
           (func (export "grow") (result i32 i32) (memory.grow (i32.const 2)) (table.grow (table.get (i32.const 0)) (i32.const 9000)))"#,
    );
    assert_eq!(call::<(i32, i32)>(&mut store, user, "grow", ()).unwrap(), (1, 5));
    assert_eq!(call::<(i32, i32)>(&mut store, provider, "size", ()).unwrap(), (3, 9005));
    assert_eq!(call::<i32>(&mut store, provider, "dispatch", 9004).unwrap(), 2);
}

#[test]
fn a_global_imported_twice_is_one_global() {
    let (mut store, provider, user) = provide(
        r#"(import "provider" "counter" (global $a (mut i32))) (import "provider" "counter" (global $b (mut i32)))
           (func (export "run") (result i32) (global.set $a (i32.const 3)) (global.set $b (i32.const 4)) (global.get $a))"#,
    );
    assert_eq!(call::<i32>(&mut store, user, "run", ()).unwrap(), 4);
    assert_eq!(provider.global(&store, "counter").unwrap().get(&store).unwrap(), Val::I32(4));
}

#[test]
fn two_instances_of_one_module_stay_apart_in_a_table() {
    let counter = module(
        r#"(import "provider" "table" (table 5 funcref)) (global $count (mut i32) (i32.const 0)) (elem declare func $next)
           (func $next (result i32) (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count))
           (func (export "install") (param i32) (table.set (local.get 0) (ref.func $next)))
           (func (export "run") (param i32) (result i32) (call_indirect (result i32) (local.get 0)))"#,
    );
    let (mut store, provider, _) = provide("(module)");
    let table = provider.export(&store, "table").unwrap();
    let [first, _] = [3, 4].map(|slot| {
        let instance = Instance::new(&mut store, &counter, &[table]).unwrap();
        call::<()>(&mut store, instance, "install", slot).unwrap();
        instance
    });
    assert_eq!([3, 3, 4, 3, 4].map(|slot| call::<i32>(&mut store, first, "run", slot).unwrap()), [1, 2, 1, 3, 2]);
}

#[test]
fn a_failed_instantiation_leaves_its_functions_working() {
    let (mut store, provider, _) = provide("(module)");
    let failing = module(&format!("{USER} (func $start unreachable) (start $start)"));
    let error = Linker::new().define_instance(&store, "provider", provider).unwrap().instantiate(&mut store, &failing);
    assert_eq!(error.unwrap_err().trap(), Some(Trap::Unreachable));
    drop(failing);
    assert_eq!(call::<i32>(&mut store, provider, "dispatch", 2).unwrap(), 11);
}
