//! Tail calls that leave an instance.

use sheerleg_wasm::{Instance, Linker, Store, Trap};

use crate::{call, module};

/// Each adds its own memory's first byte to a total, and passes to the other with another number of arguments.
/// Every thousandth trip calls the host, and the last trip ends in a tail call to it.
fn player(own: u32, own_padding: usize, other_padding: usize) -> String {
    let (params, other_params) = (" i64".repeat(own_padding), " i64".repeat(other_padding));
    format!(
        r#"(module
            (import "host" "table" (table 2 funcref))
            (import "host" "visit" (func $visit))
            (import "host" "finish" (func $finish (param i32) (result i32)))
            (memory 1) (data (i32.const 0) "\0{own}") (global $own (mut i32) (i32.const {own}))
            (elem (i32.const {slot}) $play)
            (func $play (param $left i32) (param $total i32) (param{params}) (result i32)
                (if (i32.eqz (local.get $left)) (then (return_call $finish (local.get $total))))
                (if (i32.eqz (i32.rem_u (local.get $left) (i32.const 1000))) (then (call $visit)))
                (return_call_indirect (param i32 i32{other_params}) (result i32)
                    (i32.sub (local.get $left) (i32.const 1))
                    (i32.add (local.get $total) (i32.load8_u (i32.const 0)))
                    {other_zeros} (i32.const {other_slot})))
            (func (export "start") (param i32) (result i32 i32 i32)
                (call $play (local.get 0) (i32.const 0) {zeros})
                (i32.load8_u (i32.const 0)) (global.get $own)))"#,
        slot = own - 1,
        other_slot = 2 - own,
        zeros = "(i64.const 0)".repeat(own_padding),
        other_zeros = "(i64.const 0)".repeat(other_padding),
    )
}

/// The store's value is an instance for `visit` to enter, and whether `finish` fails.
fn players() -> (Store<(Option<Instance>, bool)>, [Instance; 2]) {
    let (mut store, mut linker) = (Store::new((None, false)), Linker::<(Option<Instance>, bool)>::new());
    let table = linker.instantiate(&mut store, &module(r#"(module (table (export "table") 2 funcref))"#)).unwrap();
    linker.define_instance(&store, "host", table).unwrap();
    linker.wrap("host", "finish", |caller, total: i32| match caller.data().1 {
        true => Err(Trap::User(1).into()),
        false => Ok(total),
    });
    linker.wrap("host", "visit", |mut caller, (): ()| {
        if let Some(instance) = caller.data().0 {
            caller.data_mut().1 = true;
            assert!(call::<(i32, i32, i32)>(&mut caller, instance, "start", 3).is_err());
            caller.data_mut().1 = false;
        }
        Ok(())
    });
    let instances =
        [player(1, 0, 20), player(2, 20, 0)].map(|text| linker.instantiate(&mut store, &module(&text)).unwrap());
    (store, instances)
}

#[test]
fn a_chain_between_instances_takes_no_stack_and_returns_to_its_own() {
    let (mut store, [first, second]) = players();
    for (trips, from_first, from_second) in [(0, 0, 0), (1, 1, 2), (2, 3, 3), (1_000_001, 1_500_001, 1_500_002)] {
        assert_eq!(call::<(i32, i32, i32)>(&mut store, first, "start", trips).unwrap(), (from_first, 1, 1));
        assert_eq!(call::<(i32, i32, i32)>(&mut store, second, "start", trips).unwrap(), (from_second, 2, 2));
    }
}

#[test]
fn a_trap_in_one_chain_does_not_disturb_another() {
    let (mut store, [first, second]) = players();
    store.data_mut().1 = true;
    assert_eq!(call::<(i32, i32, i32)>(&mut store, first, "start", 5).unwrap_err().trap(), Some(Trap::User(1)));
    *store.data_mut() = (Some(second), false);
    assert_eq!(call::<(i32, i32, i32)>(&mut store, first, "start", 200_001).unwrap(), (300_001, 1, 1));
}

#[test]
fn a_tail_call_to_an_import_switches_instance() {
    let (mut store, mut linker) = (Store::new(()), Linker::new());
    let reader = r#"(module (memory 1) (data (i32.const 0) "\07")
        (func (export "read") (result i32) (i32.load8_u (i32.const 0))))"#;
    let reader = linker.instantiate(&mut store, &module(reader)).unwrap();
    linker.define_instance(&store, "other", reader).unwrap();
    let user = r#"(module (import "other" "read" (func $read (result i32))) (memory 1) (data (i32.const 0) "\09")
        (func $pass (result i32) (return_call $read))
        (func (export "both") (result i32 i32) (call $pass) (i32.load8_u (i32.const 0))))"#;
    let user = linker.instantiate(&mut store, &module(user)).unwrap();
    assert_eq!(call::<(i32, i32)>(&mut store, user, "both", ()).unwrap(), (7, 9));
}
