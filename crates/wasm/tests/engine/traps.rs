//! Traps, backtraces and stack overflow.

use std::thread;

use sheerleg_wasm::{Error, Linker, Store, Trap};

use crate::{call, instantiate, module};

fn names(error: Error) -> Vec<String> {
    let Error::Run(error) = error else { panic!("{error}") };
    error.backtrace().frames.iter().map(|frame| frame.name.clone()).collect()
}

#[test]
fn a_backtrace_names_functions_through_the_host_and_hides_stubs() {
    let mut linker = Linker::new();
    linker.wrap("host", "again", |mut caller, ()| {
        caller.export("second")?.func().ok_or("not a function")?.call(&mut caller, &[])?;
        Ok(())
    });
    let module = module(
        r#"(import "host" "again" (func)) (memory 1) (table funcref (elem 2 3 4))
           (global $slot (mut i32) (i32.const 0))
           (func (export "first") (call_indirect (global.get $slot)))
           (func $middle (global.set $slot (i32.const 1)) (call 0))
           (func (global.set $slot (i32.const 2)) (call_indirect (global.get $slot)))
           (func $copier (memory.copy (i32.const 0) (i32.const 0) (i32.const -1)))
           (func (export "second") (call_indirect (global.get $slot)))"#,
    );
    let mut store = Store::new(());
    let instance = linker.instantiate(&mut store, &module).unwrap();
    let error = call::<()>(&mut store, instance, "first", ()).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::MemoryOutOfBounds));
    assert!(format!("{error:#}").contains("0: copier"), "{error:#}");
    assert_eq!(names(error), ["copier", "function 3", "second", "host.again", "middle", "first"]);
}

#[test]
fn a_private_table_tells_its_three_traps_apart() {
    let (mut store, instance) = instantiate(
        r#"(table 3 3 funcref) (elem (i32.const 0) $fits $run) (func $fits)
           (func $run (export "run") (param i32) (call_indirect (local.get 0)))"#,
    );
    let traps = [0, 1, 2, 3, -1].map(|slot| call::<()>(&mut store, instance, "run", slot).err().and_then(|e| e.trap()));
    let outside = Some(Trap::TableOutOfBounds);
    assert_eq!(traps, [None, Some(Trap::SignatureMismatch), Some(Trap::NullCall), outside, outside]);
}

#[test]
fn the_largest_address_and_offset_trap() {
    let (mut store, instance) = instantiate(
        r#"(memory 1) (func (export "load") (param i32) (drop (i64.load offset=0xffffffff (local.get 0))))"#,
    );
    for address in [0, 1, u32::MAX] {
        assert_eq!(
            call::<()>(&mut store, instance, "load", address).unwrap_err().trap(),
            Some(Trap::MemoryOutOfBounds)
        );
    }
}

#[test]
fn endless_recursion_is_a_trap_on_any_thread_and_by_any_route() {
    let module = module(
        r#"(import "host" "nothing" (func $nothing)) (import "host" "again" (func $again)) (memory 1)
           (func $plain (export "plain") (call $plain))
           (func $host (export "host") (call $nothing) (call $host))
           (func $grow (export "grow") (drop (memory.grow (i32.const 0))) (call $grow))
           (func $fill (export "fill") (memory.fill (i32.const 0) (i32.const 0) (i32.const 99)) (call $fill))
           (func (export "mutual") (call $again))"#,
    );
    let mut linker = Linker::new();
    linker.wrap("host", "nothing", |_, ()| Ok(())).wrap("host", "again", |mut caller, ()| {
        let instance = caller.instance().ok_or("no caller")?;
        Ok(call::<()>(&mut caller, instance, "mutual", ())?)
    });
    thread::scope(|scope| {
        for name in ["plain", "host", "grow", "fill", "mutual"] {
            let mut store = Store::new(());
            let instance = linker.instantiate(&mut store, &module).unwrap();
            let run = move || {
                for _ in 0..2 {
                    let error = call::<()>(&mut store, instance, name, ()).unwrap_err();
                    assert_eq!(error.trap(), Some(Trap::StackOverflow), "{name}");
                }
            };
            thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, run).unwrap();
        }
    });
}
