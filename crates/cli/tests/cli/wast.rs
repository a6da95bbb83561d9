use std::fs;

use crate::sheerleg;

const MODULE: &str = r#"
(module $m
  (global $g (export "g") (import "spectest" "global_i32") i32)
  (func $div (export "div") (param i32 i32) (result i32) (i32.div_s (local.get 0) (local.get 1)))
  (func (export "float") (param i32) (result f32) (f32.reinterpret_i32 (local.get 0)))
  (func (export "same") (param externref) (result externref) (local.get 0))
  (func (export "pick") (param i32) (result funcref) (select (result funcref) (ref.func 0) (ref.null func) (local.get 0)))
  (func $spin (export "spin") (call $spin)))
(register "m" $m)
"#;

/// An assertion that holds, a part of it, and something else for that part which makes it fail.
const CASES: &[[&str; 3]] = &[
    [r#"(assert_return (invoke "div" (i32.const 6) (i32.const 3)) (i32.const 2))"#, "const 2", "const 3"],
    [r#"(assert_return (invoke "div" (i32.const 6) (i32.const 3)) (i32.const 2))"#, "i32.const 2", "i64.const 2"],
    [r#"(assert_return (invoke "div" (i32.const 6) (i32.const 3)) (i32.const 2))"#, "(i32.const 2)", ""],
    [r#"(assert_return (invoke "float" (i32.const 0)) (f32.const 0))"#, "f32.const 0", "f32.const -0"],
    [r#"(assert_return (invoke "float" (i32.const 0xffc00000)) (f32.const nan:canonical))"#, "c00000", "c00001"],
    [r#"(assert_return (invoke "float" (i32.const 0x7fc00001)) (f32.const nan:arithmetic))"#, "7fc", "7f8"],
    [r#"(assert_return (invoke "same" (ref.extern 1)) (ref.extern 0x1))"#, "0x1", "2"],
    [r#"(assert_return (invoke "same" (ref.null extern)) (ref.null  extern))"#, "  extern", " func"],
    [r#"(assert_return (invoke "pick" (i32.const 1)) (ref.func))"#, "const 1", "const 0"],
    [r#"(assert_return (invoke "pick" (i32.const 1)) (ref.func 0))"#, "const 1", "const 0"],
    [r#"(assert_return (invoke "pick" (i32.const 1)) (ref.func $div))"#, "const 1", "const 0"],
    [r#"(assert_return (get $m "g") (i32.const 666))"#, "666", "667"],
    [r#"(assert_trap (invoke "div" (i32.const 1) (i32.const 0)) "integer divide by zero")"#, "const 0", "const 1"],
    [
        r#"(assert_trap (invoke "div" (i32.const 1) (i32.const 0)) "integer divide by zero")"#,
        "divide by zero",
        "overflow",
    ],
    [r#"(assert_trap (module (func $f unreachable) (start $f)) "unreachable")"#, "(start $f)", ""],
    [r#"(assert_exhaustion (invoke "spin") "call stack exhausted")"#, "spin", "absent"],
    [r#"(assert_invalid (module (func (result i32))) "type mismatch")"#, "(result i32)", ""],
    [r#"(assert_malformed (module quote "(func nope)") "unknown operator")"#, "nope", "nop"],
    [r#"(assert_unlinkable (module (import "m" "div" (func))) "incompatible import type")"#, "div", "spin"],
];

#[test]
fn each_assertion_passes_and_fails_when_changed() {
    let script = |lines: Vec<String>| sheerleg(&["wast", "-"], MODULE.to_owned() + &lines.join("\n"));
    let right = script(CASES.iter().map(|case| case[0].to_owned()).collect());
    assert_eq!(right.ok(), format!("{} passed, 0 failed\n", CASES.len()));
    let wrong = script(CASES.iter().map(|[line, part, other]| line.replace(part, other)).collect());
    assert_eq!((wrong.status, &*wrong.stdout), (Some(1), &*format!("0 passed, {} failed\n", CASES.len())));
    assert!(wrong.stderr.starts_with("<stdin>:10: expected i32 3 (0x3), but got i32 2 (0x2)\n"), "{wrong:?}");
}

#[test]
fn a_broken_module_fails_and_hides_the_one_before() {
    let ran = sheerleg(&["wast", "-"], format!("{MODULE} (module (func (result i32))) {}", CASES[0][0]));
    assert_eq!((ran.status, &*ran.stdout), (Some(1), "0 passed, 2 failed\n"));
}

#[test]
fn folders_are_searched_and_a_bad_file_counts_as_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let run = || sheerleg(&["wast", folder.path().to_str().unwrap()], "");
    run().refuses("there is no .wast file");
    fs::create_dir(folder.path().join("inner")).unwrap();
    for name in ["a.wast", "inner/b.wast", "notes.txt"] {
        fs::write(folder.path().join(name), MODULE.to_owned() + CASES[0][0]).unwrap();
    }
    assert_eq!(run().ok(), "2 passed, 0 failed\n");
    fs::write(folder.path().join("0.wast"), "(module)\n(assert_return").unwrap();
    let ran = run();
    assert_eq!((ran.status, &*ran.stdout), (Some(1), "2 passed, 1 failed\n"));
    assert!(ran.stderr.contains("0.wast:2:"), "{ran:?}");
}
