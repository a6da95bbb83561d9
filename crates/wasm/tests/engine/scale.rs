//! Modules large enough for threads.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use sheerleg_wasm::{Cancel, Error, Module, Options};

use crate::binary;

/// About 70 KB of functions, with a type error in those listed.
fn many_functions(broken: &[usize]) -> Vec<u8> {
    let function = |index: usize| {
        let filler = "(drop (f64.const 1))".repeat(20);
        let mistake = if broken.contains(&index) { format!("local.get {}", index + 1) } else { String::new() };
        let next = (index * 7 + 1) % 300;
        format!(
            "(func (param i32) (result i32) {filler} {mistake} (memory.fill (i32.const {index}) (local.get 0) (local.get 0))
               (call_indirect (param i32) (result i32) (call {next} (local.get 0)) (local.get 0)))"
        )
    };
    binary(&format!(r#"(memory 1) (table (export "t") 1 funcref) {}"#, (0..300).map(function).collect::<String>()))
}

fn compile(bytes: &[u8], threads: usize) -> Result<Module, Error> {
    Module::with_options(bytes, Options { threads: NonZero::new(threads), timings: true, ..Options::default() })
}

#[test]
fn any_number_of_threads_gives_the_same_code() {
    let bytes = many_functions(&[]);
    let code = |threads| {
        let module = compile(&bytes, threads).unwrap();
        assert!(module.timings().unwrap().phases().iter().any(|&(phase, _)| phase == "translate"));
        let image = module.image();
        image.functions().map(|id| (id, image.machine_code(id).unwrap().instructions.to_vec())).collect::<Vec<_>>()
    };
    let alone = code(1);
    assert!(alone.len() > 300 && code(2) == alone && code(5) == alone);
}

#[test]
fn any_number_of_threads_reports_the_first_error() {
    let bytes = many_functions(&[130, 150, 299]);
    for threads in [1, 2, 5] {
        let error = compile(&bytes, threads).unwrap_err().to_string();
        assert!(error.contains("unknown local 131"), "{error}");
    }
}

#[test]
fn cancelling_ends_a_compilation_at_any_batch() {
    let bytes = many_functions(&[]);
    let compile_until = |threads, batches| {
        let (cancel, finished) = (Cancel::default(), AtomicUsize::new(0));
        let options = Options { threads: NonZero::new(threads), cancel: Some(cancel.clone()), ..Options::default() };
        Module::with_progress(&bytes, options, &|_, _| {
            if finished.fetch_add(1, Ordering::Relaxed) == batches {
                cancel.cancel();
            }
        })
    };
    for threads in [1, 2] {
        for batches in 0..3 {
            assert_eq!(compile_until(threads, batches).unwrap_err().to_string(), "the compilation was cancelled");
        }
        assert_eq!(compile_until(threads, 100).unwrap().functions().len(), 300);
    }
}
