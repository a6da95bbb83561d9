//! Whatever a guest is doing, an interrupt stops it and leaves its store usable.

use std::io::pipe;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use sheerleg_wasm::wasi::Wasi;
use sheerleg_wasm::{Instance, Interrupt, Linker, Result, Store, Trap};

use crate::{call, module};

/// Checks that a call which would never return, or not for minutes, is stopped.
#[track_caller]
fn stop<R>(interrupt: &Interrupt, what: &str, call: impl FnOnce() -> Result<R>) {
    let (returned, has_returned) = mpsc::channel::<()>();
    let outcome = thread::scope(|scope| {
        scope.spawn(move || {
            thread::sleep(Duration::from_millis(10));
            interrupt.raise().unwrap();
            if has_returned.recv_timeout(Duration::from_secs(60)) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("`{what}` did not stop");
                std::process::abort();
            }
        });
        (call(), drop(returned)).0
    });
    interrupt.clear();
    assert_eq!(outcome.err().and_then(|error| error.trap()), Some(Trap::Interrupted), "{what}");
}

fn store_with<T>(data: T) -> (Store<T>, Interrupt) {
    let (mut store, interrupt) = (Store::new(data), Interrupt::new());
    store.set_interrupt(&interrupt);
    (store, interrupt)
}

/// A function for each instruction, named by its index, that repeats it for ever.
fn loops(instructions: &[&str]) -> String {
    let function = |(index, text)| format!(r#"(func (export "{index}") (local $zero i32) (loop {text} (br 0)))"#);
    instructions.iter().enumerate().map(function).collect()
}

#[test]
fn every_kind_of_endless_work_stops() {
    let work = [
        "",
        "(call $tail)",
        "(call $across)",
        "(call $tree (i32.const 100))",
        "(call $nothing)",
        "(call $swallow)",
        "(memory.fill (local.get $zero) (i32.const 1) (i32.const 1000000))",
        "(memory.copy (local.get $zero) (i32.const 1) (i32.const 1000000))",
        "(memory.fill (local.get $zero) (i32.const 1) (i32.const 40000000))",
        "(memory.copy (i32.const 1) (local.get $zero) (i32.const 40000000))",
        "(memory.init $bytes (local.get $zero) (i32.const 0) (i32.const 5))",
        "(drop (memory.grow (i32.const 1)))",
        "(table.fill $big (i32.const 0) (ref.func $tail) (i32.const 100000))",
        "(table.copy $big $big (i32.const 0) (i32.const 1) (i32.const 99999))",
        "(table.init $big $items (i32.const 0) (i32.const 0) (i32.const 1))",
        "(drop (table.grow $big (ref.null func) (i32.const 1)))",
    ];
    let ((mut store, interrupt), mut linker) = (store_with(()), Linker::new());
    let other =
        r#"(memory 1) (table (export "t") 1 funcref) (func (export "back") (return_call_indirect (i32.const 0)))"#;
    let other = Instance::new(&mut store, &module(other), &[]).unwrap();
    linker.define_instance(&store, "other", other).unwrap().wrap("host", "nothing", |_, ()| Ok(()));
    linker.wrap("host", "swallow", |mut caller, ()| {
        let instance = caller.instance().ok_or("no caller")?;
        _ = call::<()>(&mut caller, instance, "0", ());
        Ok(())
    });
    let text = format!(
        r#"(import "host" "nothing" (func $nothing)) (import "host" "swallow" (func $swallow))
           (import "other" "back" (func $back)) (import "other" "t" (table 1 funcref)) (elem (i32.const 0) $across)
           (memory 640 640) (table $big 100000 100000 funcref) (data $bytes "bytes") (elem $items func $tail)
           (data (i32.const 41000000) "\07") (global $again (mut i32) (i32.const 1))
           (func $tail (return_call $tail))
           (func $across (if (global.get $again) (then (return_call $back))))
           (func $tree (param i32) (if (local.get 0) (then
             (call $tree (i32.sub (local.get 0) (i32.const 1))) (call $tree (i32.sub (local.get 0) (i32.const 1))))))
           (func (export "check") (result i32)
             (global.set $again (i32.const 0)) (call $back) (global.set $again (i32.const 1))
             (i32.load (i32.const 41000000))) {}"#,
        loops(&work)
    );
    let instance = linker.instantiate(&mut store, &module(&text)).unwrap();
    for (index, what) in work.iter().enumerate() {
        stop(&interrupt, what, || call::<()>(&mut store, instance, &index.to_string(), ()));
        assert_eq!(call::<i32>(&mut store, instance, "check", ()).unwrap(), 7, "{what}");
    }
    let starter = module("(func $spin (loop (br 0))) (start $spin)");
    stop(&interrupt, "start", || Instance::new(&mut store, &starter, &[]));
}

/// The last bytes show that it was cut short.
#[test]
fn one_long_instruction_or_call_stops_midway() {
    let work = [
        "(memory.fill (i32.const 0) (i32.const 1) (i32.const -1))",
        "(memory.copy (i32.const 0) (i32.const 1) (i32.const -1))",
        "(drop (call $random (i32.const 0) (i32.const -1)))",
    ];
    let text = format!(
        r#"(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
           (memory (export "m") 65536) (data (i32.const -9) "sentinel") {}"#,
        loops(&work)
    );
    let (mut store, interrupt) = store_with(Wasi::builder().build().unwrap());
    let instance = Linker::new().wasi(|wasi| wasi).instantiate(&mut store, &module(&text)).unwrap();
    for (index, what) in work.iter().enumerate() {
        stop(&interrupt, what, || call::<()>(&mut store, instance, &index.to_string(), ()));
        assert_eq!(instance.memory(&store, "m").unwrap().read(&store, u32::MAX - 8, 8).unwrap(), b"sentinel", "{what}");
    }
}

#[test]
fn a_guest_that_waits_stops() {
    let work = [
        "(drop (call $poll (i32.const 64) (i32.const 512) (i32.const 1) (i32.const 8)))",
        "(drop (call $poll (i32.const 128) (i32.const 512) (i32.const 1) (i32.const 8)))",
        "(drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))",
        "(drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))",
        "(drop (call $open (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 4) (i32.const 0) (i64.const 2)
           (i64.const 0) (i32.const 0) (i32.const 8)))",
    ];
    let import = |name, params| format!(r#"(import "wasi_snapshot_preview1" "{name}" (func ${params} (result i32)))"#);
    let imports = [
        import("poll_oneoff", "poll (param i32 i32 i32 i32)"),
        import("fd_read", "read (param i32 i32 i32 i32)"),
        import("fd_write", "write (param i32 i32 i32 i32)"),
        import("path_open", "open (param i32 i32 i32 i32 i32 i64 i64 i32 i32)"),
    ];
    // One buffer of 32 KiB, a path, a sleep of centuries, and a wait for standard input.
    let data = r#"(data (i32.const 0) "\00\10\00\00\00\80\00\00") (data (i32.const 16) "fifo")
        (data (i32.const 80) "\01\00\00\00\00\00\00\00\ff\ff\ff\ff\ff\ff\ff\7f") (data (i32.const 136) "\01")"#;
    let module = module(&format!("{} (memory 1) {data} {}", imports.concat(), loops(&work)));
    let folder = tempfile::tempdir().unwrap();
    mknodat(CWD, folder.path().join("fifo"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    for is_blocking in [true, false] {
        let ((stdin, _silent), (_deaf, stdout)) = (pipe().unwrap(), pipe().unwrap());
        rustix::io::ioctl_fionbio(&stdin, !is_blocking).unwrap();
        rustix::io::ioctl_fionbio(&stdout, !is_blocking).unwrap();
        let wasi = Wasi::builder().stdin(stdin).stdout(stdout).dir(folder.path(), "/").build().unwrap();
        let (mut store, interrupt) = store_with(wasi);
        let instance = Linker::new().wasi(|wasi| wasi).instantiate(&mut store, &module).unwrap();
        for (index, what) in work.iter().enumerate() {
            stop(&interrupt, what, || call::<()>(&mut store, instance, &index.to_string(), ()));
        }
    }
}
