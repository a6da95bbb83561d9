use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::{ADD_SIR, ADD_WAT, command, finish, sheerleg};

#[test]
fn the_example_runs() {
    assert_eq!(sheerleg(&["run", "examples/primes.wat"], "").ok(), "664579 primes below 10000000\n");
    assert_eq!(sheerleg(&["run", "--invoke", "count_primes", "examples/primes.wat", "1000"], "").ok(), "168\n");
}

#[test]
fn invoke_reads_and_prints_each_type() {
    let wat = r#"(module (func (export "f") (param i32 i64 f32 f64) (result f64 f32 i64 i32 funcref)
        (local.get 3) (local.get 2) (local.get 1) (local.get 0) (ref.null func)))"#;
    let ran = sheerleg(&["run", "--invoke", "f", "-", "4294967295", "-0x10", "-1.5", "1e3"], wat);
    assert_eq!(ran.ok(), "1000\n-1.5\n-16\n-1\n<null funcref>\n");
}

#[test]
fn bad_arguments_are_named() {
    for text in [ADD_WAT, ADD_SIR] {
        let add = |args: &[&str]| sheerleg(&[&["run", "--trust-ir", "--invoke", "add", "-"], args].concat(), text);
        assert_eq!(add(&["-2147483648", "50"]).ok(), "-2147483598\n");
        add(&["1"]).refuses("`add` takes (i32, i32), but the number of arguments given is 1");
        add(&["1", "2", "3"]).refuses("given is 3");
        for bad in ["1.5", "4294967296", "-2147483649", "", "x"] {
            add(&["1", bad]).refuses(&format!("argument 2 of `add` must be an i32, not {bad:?}"));
        }
        sheerleg(&["run", "--trust-ir", "--invoke", "absent", "-"], text).refuses("no function `absent`");
    }
}

#[test]
fn a_trap_gives_134_and_a_backtrace() {
    let wat = r#"(module (func $inner (unreachable)) (func $outer (export "_start") (call $inner)))"#;
    let sir = "sir 1\nfunction inner() {\n trap unreachable\n}\nfunction main() {\n call inner()\n return\n}";
    for (text, outer) in [(wat, "outer"), (sir, "main")] {
        let ran = sheerleg(&["run", "--trust-ir", "-"], text);
        assert_eq!(ran.status, Some(134));
        assert!(ran.stderr.starts_with("trap: unreachable code was reached\nbacktrace:\n   0: inner + "), "{ran:?}");
        assert!(ran.stderr.contains(&format!("\n   1: {outer} + ")), "{ran:?}");
    }
    assert_eq!(sheerleg(&["run", "-"], "(module (func $f (call $f)) (start $f))").status, Some(134));
}

#[test]
fn the_status_is_the_guests_own() {
    let wat = r#"(module (func (export "exit") (import "wasi_snapshot_preview1" "proc_exit") (param i32)))"#;
    for (given, seen) in [("0", 0), ("42", 42), ("-1", 255), ("256", 1)] {
        let ran = sheerleg(&["run", "--invoke", "exit", "-", given], wat);
        assert_eq!((ran.status, &*ran.stderr), (Some(seen), ""));
    }
}

#[test]
fn a_module_without_start_is_initialized_and_says_so() {
    let wat = r#"(module (global $g (mut i32) (i32.const 0))
        (func (export "_initialize") (global.set $g (i32.const 7)))
        (func (export "get") (result i32) (global.get $g)))"#;
    assert_eq!(sheerleg(&["run", "--invoke", "get", "-"], wat).ok(), "7\n");
    let ran = sheerleg(&["run", "-"], wat);
    assert!(ran.status == Some(0) && ran.stderr.contains("no `_start`") && ran.stderr.contains("`get`"), "{ran:?}");
}

#[test]
fn the_guest_sees_its_arguments_environment_and_folders() {
    let wat = r#"(module
        (func $args (import "wasi_snapshot_preview1" "args_get") (param i32 i32) (result i32))
        (func $environ (import "wasi_snapshot_preview1" "environ_get") (param i32 i32) (result i32))
        (func $name (import "wasi_snapshot_preview1" "fd_prestat_dir_name") (param i32 i32 i32) (result i32))
        (func $write (import "wasi_snapshot_preview1" "fd_write") (param i32 i32 i32 i32) (result i32))
        (memory (export "memory") 1)
        (data (i32.const 0) "\00\01\00\00\00\03\00\00")
        (func (export "_start")
          (drop (call $args (i32.const 16) (i32.const 256)))
          (drop (call $environ (i32.const 16) (i32.const 512)))
          (drop (call $name (i32.const 3) (i32.const 768) (i32.const 5)))
          (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;
    let args = ["run", "--env", "A=b=c", "--env", "KEPT", "--dir", "examples::/data", "-", "--help", "two words"];
    let output = finish(command(&args).env("KEPT", "yes").env("HIDDEN", "yes"), wat.as_bytes()).ok();
    let seen: Vec<_> = output.split('\0').filter(|text| !text.is_empty()).collect();
    assert_eq!(seen, ["-", "--help", "two words", "A=b=c", "KEPT=yes", "/data"]);
    sheerleg(&["run", "--dir", "no-such-folder", "-"], wat).refuses("no-such-folder");
}

#[test]
fn a_missing_import_is_named() {
    sheerleg(&["run", "-"], r#"(module (import "env" "absent" (func)))"#).refuses("`env.absent`");
    sheerleg(&["run", "--trust-ir", "-"], "sir 1\nimport absent()\nfunction main() {\n return\n}")
        .refuses("missing import `absent`");
}

#[test]
fn bad_usage_gives_2() {
    for args in [&[][..], &["run"], &["run", "--nonsense", "x"], &["compile", "--threads", "0", "x"], &["wast"]] {
        assert_eq!(sheerleg(args, "").status, Some(2), "{args:?}");
    }
}

const NOT_STARTED: &str = "has passed: the program was still being read or compiled\n";

#[test]
fn a_timeout_covers_reading_and_compiling() {
    let mut child = command(&["run", "--timeout", "20ms", "-"]).spawn().unwrap();
    let _never_closed = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(134));
    assert_eq!(String::from_utf8(output.stderr).unwrap(), format!("trap: the timeout of 20ms {NOT_STARTED}"));

    // Either would run at once, but takes hundreds of times the timeout to compile.
    let wat = "(func (param i32) (result i32) (i32.clz (local.get 0)))".repeat(100_000) + "(func (export \"_start\"))";
    let functions = (0..100_000).map(|index| format!("function f{index}() {{\n return\n}}\n"));
    let sir = format!("sir 1\n{}function main() {{\n return\n}}", functions.collect::<String>());
    for text in [wat, sir] {
        let ran = sheerleg(&["run", "--trust-ir", "--timeout", "1ms", "-"], text);
        assert!(ran.status == Some(134) && ran.stderr.ends_with(NOT_STARTED), "{ran:?}");
    }
}

#[test]
fn a_timeout_stops_loops_start_functions_and_ir() {
    for text in [
        r#"(module (func (export "_start") (loop (br 0))))"#,
        "(module (func $again (return_call $again)) (start $again))",
        "sir 1\nfunction main() {\n jump again\nagain:\n jump again\n}",
    ] {
        // A busy machine may need longer to get as far as running it.
        let mut runs = ["0.02", "0.2", "2", "20"]
            .into_iter()
            .map(|time| sheerleg(&["run", "--trust-ir", "--timeout", time, "-"], text));
        let ran = runs.find(|ran| !ran.stderr.ends_with(NOT_STARTED)).unwrap();
        assert_eq!(ran.status, Some(134));
        assert!(
            ran.stderr.starts_with("trap: the timeout of 2") && ran.stderr.contains("s has passed: interrupted"),
            "{ran:?}"
        );
    }
    for text in [ADD_WAT, ADD_SIR] {
        assert_eq!(
            sheerleg(&["run", "--trust-ir", "--timeout", "1h 30m", "--invoke", "add", "-", "1", "2"], text).ok(),
            "3\n"
        );
    }
}

/// The guest fills the pipe that the report would go to.
#[test]
fn a_timeout_ends_the_command_even_if_nobody_reads() {
    let wat = r#"(module (func $write (import "wasi_snapshot_preview1" "fd_write") (param i32 i32 i32 i32) (result i32))
        (memory 1) (data (i32.const 0) "\00\00\00\00\00\10\00\00")
        (func (export "_start") (loop (br_if 0 (i32.eqz (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))))))"#;
    let mut child = command(&["run", "--timeout", "50ms", "-"]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(wat.as_bytes()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(134));
}

#[test]
fn max_memory_caps_the_memory_and_the_tables() {
    let wat = r#"(module (memory 2) (table 0 funcref) (func (export "grow") (param i32 i32) (result i32 i32)
        (memory.grow (local.get 0)) (table.grow (ref.null func) (local.get 1))))"#;
    let grow =
        |cap, pages, elements| sheerleg(&["run", "--max-memory", cap, "--invoke", "grow", "-", pages, elements], wat);
    assert_eq!(grow("1M", "14", "1").ok(), "2\n-1\n");
    assert_eq!(grow("1MiB", "15", "1").ok(), "-1\n0\n");
    grow("131071", "0", "0").refuses("memories and tables would take 131072 bytes, but the limit is 131071");
}

#[test]
fn ir_runs_only_under_its_own_name_or_when_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let add = |options: &[&str], name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        let args = [&["run", "--invoke", "add"], options, &[name, "1", "2"]].concat();
        finish(command(&args).current_dir(&folder), text.as_bytes())
    };
    for name in ["plugin.wasm", "plugin.wat", "plugin", "plugin.sir.wasm", "plugin_sir", "-"] {
        add(&[], name, ADD_SIR).refuses("this is Sheerleg's IR, which runs outside the sandbox");
        assert_eq!(add(&["--trust-ir"], name, ADD_SIR).ok(), "3\n");
    }
    assert_eq!(add(&[], "add.sir", ADD_SIR).ok(), "3\n");
    for [option, value] in [["--dir", "."], ["--env", "A=b"], ["--max-memory", "1M"]] {
        let cause = format!("{option} is for WebAssembly: IR is not sandboxed");
        add(&[option, value], "add.sir", ADD_SIR).refuses(&cause);
        add(&[option, value, "--trust-ir"], "-", ADD_SIR).refuses(&cause);
        assert_eq!(add(&[option, value], "add.sir", ADD_WAT).ok(), "3\n");
    }
}

#[test]
fn a_bad_time_or_size_is_bad_usage() {
    for option in
        ["--timeout=0", "--timeout=-1", "--timeout=nan", "--timeout=soon", "--max-memory=-1", "--max-memory=1X"]
    {
        let ran = sheerleg(&["run", option, "-"], ADD_WAT);
        assert!(ran.status == Some(2) && ran.stderr.contains("invalid value"), "{option}: {ran:?}");
    }
}

#[test]
fn too_little_address_space_is_an_error() {
    // An emulator keeps the limit for itself.
    if sheerleg_testing::emulator().is_some() {
        return;
    }
    let within = |kibibytes: u32, text: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -v {kibibytes}; exec \"$0\" run -"), env!("CARGO_BIN_EXE_sheerleg")]);
        finish(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), text.as_bytes())
    };
    within(1 << 20, "(module (memory 1))").refuses("cannot reserve a memory's 8 GiB of address space");
    within(150_000, "(module (table 10000000 funcref))").refuses("out of memory");
}
