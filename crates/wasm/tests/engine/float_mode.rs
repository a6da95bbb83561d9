//! A guest computes as the specification says, whatever float mode its host is in.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use std::arch::asm;

use sheerleg_wasm::{Instance, Linker, Store};

use crate::{call, module};

/// Flushing to zero, the three other ways to round, and signals for exceptions. The default comes first.
#[cfg(target_arch = "x86_64")]
const MODES: &[u64] = &[0x1f80, 0x9f80, 0x1fc0, 0x3f80, 0x5f80, 0x7f80, 0];
/// Flushing to zero, the three other ways to round, and one NaN for all. The default comes first.
#[cfg(target_arch = "aarch64")]
const MODES: &[u64] = &[0, 1 << 24, 1 << 22, 2 << 22, 3 << 22, 1 << 25];

/// Sets this thread's mode, and gives the previous one.
fn swap_mode(mode: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: the tests compute with no floats of their own.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{0}]", "and dword ptr [{0}], -64", "ldmxcsr [{1}]", in(reg) &mut old, in(reg) &mode);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", "msr fpcr, {}", inout(reg) old, in(reg) mode);
    }
    old
}

/// An instruction, the bits of its operands, and those of its result.
const CASES: &[(&str, u32, u32, u32)] = &[
    ("add", 1, 0x0080_0000, 0x0080_0001),
    ("mul", 0x0080_0000, 0x3f00_0000, 0x0040_0000),
    ("div", 0x3f80_0000, 0x4040_0000, 0x3eaa_aaab),
    ("add", 0x3f80_0000, 0x3000_0000, 0x3f80_0000),
    ("div", 0x3f80_0000, 0, 0x7f80_0000),
];

/// For each case, a function that calls the host and then computes it, and one in which it is folded.
fn guest(host: impl Fn() + Send + Sync + 'static) -> (Store, Instance) {
    let mut text = r#"(import "host" "call" (func $host))"#.to_owned();
    for (index, (op, x, y, _)) in CASES.iter().enumerate() {
        let compute = |x: &str, y: &str| {
            format!("(i32.reinterpret_f32 (f32.{op} (f32.reinterpret_i32 ({x})) (f32.reinterpret_i32 ({y}))))")
        };
        let (run, folded) =
            (compute("local.get 0", "local.get 1"), compute(&format!("i32.const {x}"), &format!("i32.const {y}")));
        for (name, body) in [("at once", &run), ("later", &format!("(call $host) {run}")), ("folded", &folded)] {
            text += &format!(r#"(func (export "{name} {index}") (param i32 i32) (result i32) {body})"#);
        }
    }
    let (mut linker, mut store) = (Linker::new(), Store::new(()));
    linker.wrap("host", "call", move |_, ()| {
        host();
        Ok(())
    });
    let instance = linker.instantiate(&mut store, &module(&(text + r#"(func (export "trap") unreachable)"#))).unwrap();
    (store, instance)
}

fn check_results((store, instance): &mut (Store, Instance), mode: u64) {
    for (index, &(op, x, y, expected)) in CASES.iter().enumerate() {
        for name in ["at once", "later", "folded"] {
            let found = call::<u32>(store, *instance, &format!("{name} {index}"), (x, y)).unwrap();
            assert_eq!(found, expected, "{op} {x:#x} {y:#x}, {name}, in mode {mode:#x}");
        }
    }
}

#[test]
fn the_guest_has_the_default_mode_and_the_host_keeps_its_own() {
    for &mode in MODES {
        swap_mode(mode);
        let mut guest = guest(move || assert_eq!(swap_mode(mode), mode));
        check_results(&mut guest, mode);
        call::<()>(&mut guest.0, guest.1, "trap", ()).unwrap_err();
        assert_eq!(swap_mode(MODES[0]), mode);
    }
}

#[test]
fn a_host_function_cannot_change_the_guests_mode() {
    for &mode in MODES {
        check_results(&mut guest(move || _ = swap_mode(mode)), mode);
    }
}
