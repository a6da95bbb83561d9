//! WebAssembly to WebAssembly. Random modules are in `differential`.

use std::num::NonZero;

use sheerleg_wasm::{Error, rewrite, rewrite_on_threads};

use crate::binary;

fn text(bytes: &[u8]) -> String {
    wasmprinter::print_bytes(bytes).unwrap()
}

#[test]
fn all_but_the_bodies_stays() {
    let module = |locals: &str, body: &str, sections: &str| {
        binary(&format!(
            r#"(module $whole
                 (type $unused (func (param i32) (result i32)))
                 (type $same (func (param i32) (result i32)))
                 (import "host" "log" (func $log (param externref)))
                 (import "host" "limit" (global $limit i32))
                 (memory $heap (export "memory") 1 2)
                 (table $functions 2 funcref)
                 (elem $some (i32.const 1) func $twice)
                 (data $greeting (i32.const 8) "hello")
                 (func $twice (export "twice") (type $same) (param $x i32) (result i32) {locals} {body})
                 (@custom "kept" "as it is")
                 {sections})"#
        ))
    };
    let body = "(block $out (local.set $y (local.get $x)) (br $out)) (i32.add (local.get $y) (local.get $y))";
    let before = module("(local $y i32)", body, r#"(@custom ".debug_line" "old") (@custom "sourceMappingURL" "old")"#);
    assert_eq!(text(&rewrite(&before).unwrap()), text(&module("", "(i32.add (local.get $x) (local.get $x))", "")));
}

#[test]
fn a_dispatcher_stays_one_loop() {
    let before = binary(
        "(module (import \"host\" \"more\" (func $more (result i32)))
           (func (param i32)
             (loop $next
               (block $second (block $first (br_table $first $second (local.get 0))))
               (br_if 1 (call $more))
               (local.set 0 (i32.const 0))
               (br $next))))",
    );
    let after = text(&rewrite(&before).unwrap());
    assert_eq!((after.matches("loop").count(), after.matches("(local").count()), (1, 0), "{after}");
}

/// In SSA form, each of the locals would have an input for each exit.
#[test]
fn too_many_phis_leave_the_size_linear() {
    let locals = 1..=1500;
    let step = |i| format!("(local.set {i} (i32.load offset={i} (local.get 0))) (br_if 0 (local.get {i}))");
    let steps: String = locals.clone().map(step).collect();
    let sum: String = locals.clone().map(|i| format!(" local.get {i} i32.add")).collect();
    let types = " i32".repeat(locals.count());
    let before = binary(&format!(
        "(module (memory 1) (func (param i32) (result i32) (local{types}) (block {steps}) i32.const 0 {sum}))"
    ));
    let after = rewrite(&before).unwrap();
    assert!(after.len() < 2 * before.len(), "{} became {}", before.len(), after.len());
    sheerleg_wasm::Module::new(&after).unwrap();
}

#[test]
fn bad_modules_are_refused() {
    assert!(matches!(rewrite(b"(module)"), Err(Error::Invalid { .. })));
    assert!(matches!(rewrite(&binary("(module (func (result i32)))")), Err(Error::Invalid { .. })));
    let object = rewrite(&binary(r#"(module (@custom "linking" "\02"))"#)).unwrap_err();
    assert!(object.to_string().contains("object file"), "{object}");
}

#[test]
fn an_invariant_leaves_its_loop() {
    let before = binary(
        "(module (memory 1) (func (param $a i32) (param $b i32) (param $at i32)
           (loop (i32.store (local.get $at) (i32.mul (local.get $a) (local.get $b)))
                 (br_if 0 (local.tee $at (i32.sub (local.get $at) (i32.const 4)))))))",
    );
    let after = text(&rewrite(&before).unwrap());
    assert!(after.find("i32.mul").unwrap() < after.find("loop").unwrap(), "{after}");
}

#[test]
fn neither_the_bytes_nor_the_first_error_depend_on_the_threads() {
    let module = |faulty: &[usize]| {
        let function = |index| {
            let result = if faulty.contains(&index) { "i64" } else { "i32" };
            format!("(func (result {result}) {} (call 0 (i32.const {index})))", "nop ".repeat(3000))
        };
        let functions: String = (0..30).map(function).collect();
        binary(&format!(r#"(module (import "host" "f" (func (param i32) (result i32))) {functions})"#))
    };
    for faulty in [&[][..], &[11, 12, 29]] {
        let before = module(faulty);
        let [one, four] =
            [1, 4].map(|count| rewrite_on_threads(&before, NonZero::new(count)).map_err(|e| e.to_string()));
        assert!(one == four && one.is_ok() == faulty.is_empty(), "{:?}", four.err());
    }
}
