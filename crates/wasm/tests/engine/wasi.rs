//! The link between guests and WASI. The calls themselves are tested beside their code.

use std::fs;

use sheerleg_wasm::wasi::Wasi;
use sheerleg_wasm::{Error, Linker, Store};

use crate::{call, module};

#[test]
fn a_guest_writes_gets_error_numbers_and_exits() {
    let module = module(
        r#"(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
           (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
           (memory 1) (data (i32.const 0) "\08\00\00\00\03\00\00\00hi\n")
           (func (export "write") (param i32 i32) (result i32)
             (call $write (local.get 0) (local.get 1) (i32.const 1) (i32.const 16)))
           (func (export "exit") (call $exit (i32.const 3)) unreachable)"#,
    );
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut store = Store::new(Wasi::builder().stdout(output.reopen().unwrap()).build().unwrap());
    let instance = Linker::new().wasi(|wasi| wasi).instantiate(&mut store, &module).unwrap();

    assert_eq!(call::<i32>(&mut store, instance, "write", (1, 0)).unwrap(), 0);
    assert_eq!(fs::read_to_string(output.path()).unwrap(), "hi\n");
    let bad_descriptor = 8;
    assert_eq!(call::<i32>(&mut store, instance, "write", (9, 0)).unwrap(), bad_descriptor);
    let error = call::<i32>(&mut store, instance, "write", (1, 65536)).unwrap_err();
    assert_eq!(error.to_string(), "bad argument to `fd_write`: 8 bytes at 0x10000 are out of bounds");
    assert!(matches!(call::<()>(&mut store, instance, "exit", ()), Err(Error::Exit(3))));
}
