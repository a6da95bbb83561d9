//! A guest cannot run the host out of stack, and one store cannot use what belongs to another.

use std::hint::black_box;

use sheerleg::STACK_SIZE;
use sheerleg_wasm::{Extern, ExternRef, Func, FuncType, Global, Instance, Linker, Store, Trap, Val, ValType};

use crate::{call, instantiate, module};

/// Each function counts its calls. Had a frame stepped over the guard, more would have fitted.
#[test]
fn large_frames_and_argument_areas_overflow_at_the_guard() {
    let count = "(global.set 0 (i32.add (global.get 0) (i32.const 1)))";
    let (vectors, zeros) = ("v128 ".repeat(1000), "(local.get $zero)".repeat(1000));
    let loads: String = (0..17_000).map(|n| format!("(v128.load offset={n} (i32.const 0))")).collect();
    let (mut store, instance) = instantiate(&format!(
        r#"(memory 1) (global (export "calls") (mut i32) (i32.const 0))
           (func $spills (export "spills") {count} {loads} (call $spills) {} (global.set 1))
           (global (mut v128) (v128.const i64x2 0 0))
           (func $wide (param {vectors}) (local $zero v128) {count} (call $wide {zeros}))
           (func (export "arguments") (local $zero v128) (call $wide {zeros}))
           (func $many (result {vectors}) {count} (call $many))
           (func (export "results") (call $many) (unreachable))
           (func $narrow (export "tail") (local $zero v128) {count} (return_call $grown {zeros}))
           (func $grown (param {vectors}) (call $narrow))"#,
        "(v128.xor)".repeat(16_999)
    ));
    let calls = instance.global(&store, "calls").unwrap();
    for (name, frame) in [("spills", 271_000), ("arguments", 15_800), ("results", 15_800), ("tail", 15_800)] {
        calls.set(&mut store, Val::I32(0)).unwrap();
        assert_eq!(call::<()>(&mut store, instance, name, ()).unwrap_err().trap(), Some(Trap::StackOverflow), "{name}");
        let Val::I32(calls) = calls.get(&store).unwrap() else { unreachable!() };
        assert!((STACK_SIZE / 3..=STACK_SIZE).contains(&(calls as usize * frame)), "{name}: {calls} calls");
    }
}

#[test]
fn a_host_function_has_its_stack_at_any_depth_and_by_any_route() {
    let mut linker = Linker::new();
    linker.wrap("host", "hungry", |_, ()| {
        black_box(&mut [0u8; 110 << 10]);
        Ok(())
    });
    let crowd = "(local.get $zero)".repeat(200);
    let mut text = r#"(import "host" "hungry" (func $hungry)) (table funcref (elem $hungry))"#.to_owned();
    let routes =
        ["call $hungry", "return_call $hungry", "call_indirect (i32.const 0)", "return_call_indirect (i32.const 0)"];
    for (index, route) in routes.iter().enumerate() {
        text += &format!(
            r#"(func $route{index} ({route}))
               (func $deeper{index} (param {}) (local $zero v128) (call $route{index}) (call $deeper{index} {crowd}))
               (func (export "{route}") (local $zero v128) (call $deeper{index} {crowd}))"#,
            "v128 ".repeat(200)
        );
    }
    let mut store = Store::new(());
    let instance = linker.instantiate(&mut store, &module(&text)).unwrap();
    for route in routes {
        assert_eq!(call::<()>(&mut store, instance, route, ()).unwrap_err().trap(), Some(Trap::StackOverflow));
    }
}

/// Two stores have objects with the same indices, so only the check of the store can refuse one.
#[test]
fn no_way_into_a_store_takes_a_foreign_handle() {
    let guest = module(
        r#"(memory (export "m") 1) (table (export "funcref") 1 funcref) (table (export "externref") 1 externref)
           (global (export "funcref global") (mut funcref) (ref.null func))
           (global (export "externref global") (mut externref) (ref.null extern))
           (func (export "take funcref") (param funcref)) (func (export "take externref") (param externref))"#,
    );
    let [(mut store, own, _), (other, instance, object)] = [(); 2].map(|()| {
        let mut store = Store::new(());
        let (instance, object) = (Instance::new(&mut store, &guest, &[]), ExternRef::new(&mut store, 7));
        (store, instance.unwrap(), object.unwrap())
    });
    let (func, memory) = (instance.func(&other, "take funcref").unwrap(), instance.memory(&other, "m").unwrap());
    let (table, global) = (instance.table(&other, "funcref"), instance.global(&other, "funcref global"));
    let (table, global, null) = (table.unwrap(), global.unwrap(), Val::FuncRef(None));
    macro_rules! refused {
        ($($attempt:expr;)*) => {$(
            let error = $attempt.err().expect(stringify!($attempt));
            assert!(error.to_string().ends_with("the handle belongs to another store"), "{error}");
        )*};
    }
    refused! {
        func.ty(&store); func.call(&mut store, &[null]); func.typed::<Option<Func>, ()>(&store);
        func.typed::<Option<Func>, ()>(&other).unwrap().call(&mut store, None);
        memory.limits(&store); memory.grow(&mut store, 1); memory.data(&store); memory.data_mut(&mut store);
        memory.read(&store, 0, 1); memory.write(&mut store, 0, &[1]);
        table.ty(&store); table.get(&store, 0); table.set(&mut store, 0, null); table.grow(&mut store, 1, null);
        global.ty(&store); global.get(&store); global.set(&mut store, null);
        object.data(&store); object.data_mut(&mut store);
        instance.export(&store, "m"); instance.exports(&store); Linker::new().define_instance(&store, "a", instance);
    }
    let imports: [(_, Extern); 4] = [
        ("func (param funcref)", func.into()),
        ("memory 1", memory.into()),
        ("table 1 funcref", table.into()),
        ("global (mut funcref)", global.into()),
    ];
    for (ty, import) in imports {
        refused! { Instance::new(&mut store, &module(&format!(r#"(import "a" "b" ({ty}))"#)), &[import]); }
    }
    for (ty, value) in [(ValType::FuncRef, Val::FuncRef(Some(func))), (ValType::ExternRef, Some(object).into())] {
        let (table, global) = (own.table(&store, &ty.to_string()), own.global(&store, &format!("{ty} global")));
        let (table, take) = (table.unwrap(), own.func(&store, &format!("take {ty}")).unwrap());
        let give = Func::new(&mut store, FuncType::new(&[], &[ty]), move |_, _, results| {
            results[0] = value;
            Ok(())
        });
        let receiver = module(&format!(r#"(import "a" "b" (func (result {ty}))) (func (drop (call 0))) (start 1)"#));
        refused! {
            table.set(&mut store, 0, value); table.grow(&mut store, 1, value); global.unwrap().set(&mut store, value);
            Global::new(&mut store, value, true); take.call(&mut store, &[value]);
            Instance::new(&mut store, &receiver, &[give.unwrap().into()]);
        }
    }
}
