//! Modules large enough for threads, and functions whose phis would be quadratic.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use sheerleg_wasm::{Cancel, Error, Module, Options};

use crate::{binary, call, instantiate};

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

/// Runs a function, and gives its result and the bytes that it keeps locals in.
fn run(locals: usize, body: &str, argument: i32) -> (i32, u32) {
    let text = format!(r#"(func (export "run") (param i32) (result i32) (local {}) {body})"#, "i32 ".repeat(locals));
    let ir = Module::translate(&binary(&text)).unwrap();
    let (mut store, instance) = instantiate(&text);
    let stack_bytes = ir[ir.find("run").unwrap()].body().unwrap().stack_bytes();
    (call(&mut store, instance, "run", argument).unwrap(), stack_bytes)
}

#[test]
fn dead_locals_that_differ_among_many_exits_take_no_memory() {
    let step = |i| format!("(local.set {i} (i32.const {i})) (br_if 0 (i32.eq (local.get 0) (i32.const {i})))");
    let steps: String = (1..=3000).map(step).collect();
    let body = format!("(block {steps}) (i32.add (local.get 70) (local.get 71))");
    assert_eq!(run(3000, &body, 70), (70, 0));
}

#[test]
fn dead_locals_within_many_loops_take_no_memory() {
    let sets: String = (1..=2500).map(|i| format!("local.get 0 local.set {i} ")).collect();
    let count_down = "(br_if 2499 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))";
    let body = format!("{} {sets} {count_down} {} local.get 2500", "loop ".repeat(2500), "end ".repeat(2500));
    assert_eq!(run(2500, &body, 3), (1, 0));
}
