use sheerleg_wasm::{Error, Linker, Module, Store};

use crate::{binary, module};

fn refusal(text: &str) -> Error {
    Module::translate(&binary(text)).unwrap_err()
}

#[test]
fn other_kinds_of_file_are_invalid() {
    for bytes in [&b""[..], b"(module)", b"\x7fELF\x02\x01\x01\0", b"\0asm", b"\0asm\x02\0\0\0"] {
        assert!(matches!(Module::new(bytes), Err(Error::Invalid { .. })), "{bytes:?}");
    }
}

#[test]
fn a_type_error_has_its_offset() {
    let bytes = binary("(module (func (result i32) i32.const 1 f32.neg))");
    let Err(Error::Invalid { message, offset }) = Module::new(&bytes) else { panic!("it was accepted") };
    assert!(message.contains("type mismatch"), "{message}");
    assert_eq!(bytes[offset], 0x8c);
}

#[test]
fn dead_code_is_validated() {
    assert!(matches!(refusal("(module (func unreachable (loop (local.set 3 (i32.const 0)))))"), Error::Invalid { .. }));
}

#[test]
fn each_missing_feature_is_named() {
    for (wanted, text) in [
        ("relaxed SIMD", "(module (func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0)))))"),
        ("threads", "(module (memory 1 1 shared))"),
        ("threads", "(module (memory 1) (func (drop (i32.atomic.load (i32.const 0)))))"),
        ("memory64", "(module (memory i64 1))"),
        ("multi memory", "(module (memory 1) (memory 1))"),
        ("exceptions", "(module (tag))"),
        ("exceptions", "(module (func (try_table)))"),
        ("legacy exceptions", "(module (func try end))"),
        ("function references", "(module (func (param (ref func))))"),
        ("GC", "(module (type (struct)))"),
    ] {
        match refusal(text) {
            Error::Unsupported { feature, .. } => assert_eq!(feature, wanted, "{text}"),
            other => panic!("{text}: {other}"),
        }
    }
    let error = Module::new(b"\0asm\x0d\0\x01\0").unwrap_err();
    assert!(error.to_string().contains("the component model"), "{error}");
}

#[test]
fn a_missing_import_is_named() {
    let module = module(r#"(module (import "env" "tick" (func)))"#);
    let error = Linker::new().instantiate(&mut Store::new(()), &module).unwrap_err();
    assert_eq!(error.to_string(), "cannot link the import `env.tick`: it is not defined");
}

#[test]
fn a_mismatched_import_shows_both_types() {
    let module = module(r#"(module (import "env" "tick" (func (param i64))))"#);
    let mut linker = Linker::new();
    let error = linker.wrap("env", "tick", |_, x: i32| Ok(x)).instantiate(&mut Store::new(()), &module).unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot link the import `env.tick`: it must be a function (i64) -> (), not a function (i32) -> (i32)"
    );
}

#[test]
fn oversized_tables_are_refused() {
    for text in ["(module (table 0xffffffff funcref))", "(module (table 9 funcref) (table 9999999 externref))"] {
        let outcome = Linker::new().instantiate(&mut Store::new(()), &module(text));
        assert!(matches!(outcome, Err(Error::Limit(_))), "{text}");
    }
}

#[test]
fn a_broken_name_section_is_ignored() {
    let module = module(r#"(module (func (export "f")) (@custom "name" "\01\7f\ff"))"#);
    assert_eq!(module.function_name(module.find_function("0").unwrap()), "f");
}
