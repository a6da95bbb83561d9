//! Valid modules that are small for what they ask, and modules past a limit.

use sheerleg::{Function, Op};
use sheerleg_wasm::Module;

use crate::{binary, call, instantiate};

fn first_function(text: &str) -> Function {
    Module::translate(&binary(text)).unwrap().iter().next().unwrap().1.body().unwrap().clone()
}

fn refusal(text: &str) -> String {
    Module::new(&binary(text)).unwrap_err().to_string()
}

#[test]
fn only_the_locals_that_a_short_body_names_are_made() {
    let text = format!(
        r#"(func (export "run") (param i32 i64) (result i64) (local {} f64 {})
             (loop (local.set 49999 (i64.add (local.get 49999) (local.get 1)))
                   (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
             (i64.add (local.get 49999) (i64.trunc_f64_s (local.get 1002))))"#,
        "i32 ".repeat(1000),
        "i64 ".repeat(48_997),
    );
    // An `f32` would have a zero of its own.
    let nodes = |locals: String| first_function(&format!("(func (local {locals}))")).nodes().len();
    assert!(nodes("f32 ".repeat(50_000)) < nodes("f32".into()));
    let (mut store, instance) = instantiate(&text);
    assert_eq!(call::<i64>(&mut store, instance, "run", (6, 7i64)).unwrap(), 42);
}

#[test]
fn a_function_has_only_so_many_calls_inlined() {
    let (calls, squarings) = ("call 1 ".repeat(100), "local.get 0 i32.mul ".repeat(20));
    let text = format!(
        "(func (param i32) (loop local.get 0 {calls} br_if 0))
         (func (param i32) (result i32) local.get 0 {squarings})"
    );
    let left = first_function(&text).nodes().iter().filter(|node| node.op == Op::Call).count();
    assert!((90..100).contains(&left), "{left} calls are left");
}

#[test]
fn a_function_that_moves_too_many_values_is_refused_even_in_dead_code() {
    let values = "i32 ".repeat(1000);
    let table = format!("br_table {}", "0 ".repeat(17_000));
    for body in ["call 0 ", "i32.const 0 br_if 0 ", "block (type 0) unreachable end ", "return "]
        .map(|instruction| instruction.repeat(17_000))
        .into_iter()
        .chain([table])
    {
        let error = refusal(&format!("(func (result {values}) unreachable {body} unreachable)"));
        assert!(error.ends_with("its calls, blocks and branches move more than 16777216 values"), "{error}");
    }
}

#[test]
fn a_long_function_may_have_a_few_wide_calls() {
    let (values, filler) = ("i32 ".repeat(1000), "nop ".repeat(20_000));
    let text = format!("(func (result {values}) call 0 {filler} block (param {values}) (result {values}) end)");
    assert_eq!(Module::new(&binary(&text)).unwrap().functions().len(), 1);
}

#[test]
fn a_refusal_gives_the_limit() {
    let name = format!(r#"(func (export "{}"))"#, "x".repeat(100_001));
    let lists = [("local", 50_000), ("param", 1000), ("result", 1000)];
    let lists = lists.map(|(list, most)| (format!("(func ({list} {}) unreachable)", "i32 ".repeat(most + 1)), most));
    for (text, most) in lists.into_iter().chain([(name, 100_000)]) {
        let error = refusal(&text);
        assert!(error.contains(&format!("this engine allows {most} ")), "{error}");
    }
}
