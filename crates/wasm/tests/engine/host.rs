//! Calls between the host and a guest.

use std::{io, panic};

use sheerleg_wasm::{Error, ExternRef, Func, FuncType, Linker, Store, Trap, Val, ValType};

use crate::{call, instantiate, module};

const CALLS_HOST: &str = r#"
    (import "host" "f" (func $f (param i32) (result i32)))
    (memory (export "memory") 1) (data (i32.const 8) "hello")
    (func (export "run") (param i32) (result i32) (i32.add (call $f (local.get 0)) (i32.load8_u (i32.const 8))))"#;

#[test]
fn many_values_of_every_type_pass_both_ways() {
    let types = "i32 i64 f32 f64 externref funcref ".repeat(7);
    let gets: String = (0..42).map(|index| format!("local.get {index} ")).collect();
    let module = module(&format!(
        r#"(import "host" "rotate" (func $rotate (param {types}) (result {types})))
           (func (export "run") (param {types}) (result {types}) {gets} call $rotate)"#
    ));
    let mut store = Store::new(());
    let args: Vec<Val> = (0..7i16)
        .flat_map(|i| {
            let object = ExternRef::new(&mut store, i).unwrap();
            let func = Func::wrap(&mut store, |_, ()| Ok(())).unwrap();
            let numbers =
                [Val::I32((-i).into()), Val::I64(i64::MIN + i64::from(i)), Val::F32(i.into()), Val::F64(i.into())];
            numbers.into_iter().chain([Val::ExternRef(Some(object)), Val::FuncRef(Some(func).filter(|_| i != 3))])
        })
        .collect();
    let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
    let mut linker = Linker::new();
    linker.func("host", "rotate", FuncType::new(&types, &types), |_, args, results| {
        results.copy_from_slice(args);
        results.rotate_left(6);
        Ok(())
    });
    let run = linker.instantiate(&mut store, &module).unwrap().func(&store, "run").unwrap();
    assert_eq!(run.call(&mut store, &args).unwrap(), [&args[6..], &args[..6]].concat());
}

#[test]
fn a_signalling_nan_keeps_its_bits() {
    let (mut store, instance) = instantiate(r#"(func (export "same") (param f32) (result f32) local.get 0)"#);
    let same: f32 = call(&mut store, instance, "same", f32::from_bits(0xffa0_0001)).unwrap();
    assert_eq!(same.to_bits(), 0xffa0_0001);
}

#[test]
fn a_host_function_reaches_its_callers_memory_and_the_stores_value() {
    let mut linker = Linker::<String>::new();
    linker.wrap("host", "f", |mut caller, address: u32| {
        let memory = caller.export("memory")?.memory().ok_or("not a memory")?;
        *caller.data_mut() = str::from_utf8(memory.read(&caller, address, 5)?)?.into();
        memory.write(&mut caller, address, &[40])?;
        Ok(2)
    });
    let mut store = Store::default();
    let instance = linker.instantiate(&mut store, &module(CALLS_HOST)).unwrap();
    assert_eq!(call::<i32>(&mut store, instance, "run", 8).unwrap(), 42);
    assert_eq!(call::<i32>(&mut store, instance, "run", 65532).unwrap_err().trap(), Some(Trap::MemoryOutOfBounds));
    assert_eq!(store.into_data(), "hello");
}

#[test]
fn errors_and_panics_come_out_and_leave_the_store_usable() {
    let mut linker = Linker::new();
    linker.wrap("host", "f", |_, choice: i32| match choice {
        0 => Err(io::Error::other("no disk").into()),
        1 => panic::panic_any(7u8),
        _ => Ok(1),
    });
    let mut store = Store::new(());
    let instance = linker.instantiate(&mut store, &module(CALLS_HOST)).unwrap();
    let Err(Error::Run(error)) = call::<i32>(&mut store, instance, "run", 0) else { panic!("it returned") };
    assert_eq!(error.host_error::<io::Error>().unwrap().to_string(), "no disk");
    let payload = panic::catch_unwind(panic::AssertUnwindSafe(|| call::<i32>(&mut store, instance, "run", 1)));
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&7u8));
    assert_eq!(call::<i32>(&mut store, instance, "run", 2).unwrap(), i32::from(b'i'));
}

#[test]
fn a_host_function_may_instantiate_and_call_and_survive_a_trap() {
    let other = module(
        r#"(memory 1) (func (export "divide") (param i32) (result i32) (i32.div_u (i32.const 6) (local.get 0)))"#,
    );
    let mut linker = Linker::new();
    linker.wrap("host", "f", move |mut caller, divisor: i32| {
        let instance = Linker::new().instantiate(&mut caller, &other)?;
        Ok(call(&mut caller, instance, "divide", divisor).unwrap_or(100))
    });
    let mut store = Store::new(());
    let instance = linker.instantiate(&mut store, &module(CALLS_HOST)).unwrap();
    for (divisor, quotient) in [(2, 3), (0, 100), (3, 2)] {
        assert_eq!(call::<i32>(&mut store, instance, "run", divisor).unwrap(), quotient + i32::from(b'h'));
    }
}

#[test]
fn values_of_the_wrong_type_never_reach_the_guest() {
    let mut linker = Linker::new();
    linker.func("host", "f", FuncType::new(&[ValType::I32], &[ValType::I32]), |_, _, results| {
        results[0] = Val::F64(1.0);
        Ok(())
    });
    let mut store = Store::new(());
    let run = linker.instantiate(&mut store, &module(CALLS_HOST)).unwrap().func(&store, "run").unwrap();
    let mut message = |args: &[Val]| run.call(&mut store, args).unwrap_err().to_string();
    assert_eq!(message(&[]), "the arguments must be (i32), not ()");
    assert_eq!(message(&[Val::I64(1)]), "the arguments must be (i32), not (i64)");
    assert_eq!(message(&[Val::I32(1)]), "the value must be i32, not f64");
    let error = run.typed::<i32, ()>(&store).unwrap_err();
    assert_eq!(error.to_string(), "the function has the type (i32) -> (i32), not (i32) -> ()");
}

#[test]
fn a_function_that_escapes_as_a_reference_can_be_called() {
    let (mut store, instance) = instantiate(
        r#"(func $negate (param f64) (result f64) (f64.neg (local.get 0))) (elem declare func $negate)
           (func (export "get") (result funcref) (ref.func $negate))"#,
    );
    let negate = call::<Option<Func>>(&mut store, instance, "get", ()).unwrap().unwrap();
    assert_eq!(negate.call(&mut store, &[Val::F64(2.0)]).unwrap(), [Val::F64(-2.0)]);
}
