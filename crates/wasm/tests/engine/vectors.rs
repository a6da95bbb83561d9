//! Vectors as the host sees them, and their accesses at the end of memory.

use sheerleg_wasm::{Global, Linker, Store, Trap, Val};

use crate::{call, instantiate, module};

const A: u128 = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff;

#[test]
fn vectors_pass_through_host_functions_and_globals() {
    let (mut store, mut linker) = (Store::new(()), Linker::new());
    let (fixed, shared) = [(A, false), (!A, true)]
        .map(|(bits, mutable)| Global::new(&mut store, Val::V128(bits), mutable).unwrap())
        .into();
    linker.define("host", "fixed", fixed);
    linker.define("host", "shared", shared);
    linker.wrap("host", "swap", |_, (x, n, y): (u128, i32, u128)| Ok((n, y, x, f64::from(n))));
    let text = r#"(module
        (import "host" "swap" (func $swap (param v128 i32 v128) (result i32 v128 v128 f64)))
        (import "host" "fixed" (global $fixed v128)) (import "host" "shared" (global $shared (mut v128)))
        (global $copy (export "copy") (mut v128) (global.get $fixed)) (global $after i32 (i32.const 5))
        (func (export "run") (param v128) (result i32 v128 v128 f64)
            (call $swap (global.get $copy) (global.get $after) (global.get $shared))
            (global.set $shared (local.get 0))))"#;
    let instance = linker.instantiate(&mut store, &module(text)).unwrap();
    assert_eq!(call::<(i32, u128, u128, f64)>(&mut store, instance, "run", A / 3).unwrap(), (5, !A, A, 5.0));
    assert_eq!(shared.get(&store).unwrap(), Val::V128(A / 3));
    assert_eq!(instance.global(&store, "copy").unwrap().get(&store).unwrap(), Val::V128(A));
}

/// An instruction that takes over a load must touch exactly that load's bytes.
#[test]
fn a_fused_access_traps_exactly_past_the_end() {
    let accesses = [
        (16, "(i16x8.extend_low_i8x16_s (v128.load AT))"),
        (16, "(f64x2.promote_low_f32x4 (v128.load AT))"),
        (16, "(f32x4.splat (f32x4.extract_lane 0 (v128.load AT)))"),
        (16, "(i8x16.shuffle 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 (v128.load AT) (local.get 1))"),
        (16, "(i8x16.shuffle 0 1 2 3 24 25 26 27 8 9 10 11 12 13 14 15 (local.get 1) (v128.load AT))"),
        (8, "(v128.load8x8_u AT)"),
        (8, "(i32x4.extend_low_i16x8_u (v128.load8x8_u AT))"),
        (8, "(f64x2.convert_low_i32x4_s (v128.load64_zero AT))"),
        (8, "(f64x2.replace_lane 0 (local.get 1) (f64.load AT))"),
        (8, "(v128.store64_lane 1 AT (local.get 1)) (local.get 1)"),
        (4, "(i16x8.extend_low_i8x16_u (v128.load32_zero AT))"),
        (4, "(i32x4.extend_low_i16x8_u (i16x8.extend_low_i8x16_u (v128.load32_zero AT)))"),
        (4, "(i8x16.splat (i32.load AT))"),
        (4, "(i32.store AT (i8x16.extract_lane_u 3 (local.get 1))) (local.get 1)"),
        (2, "(v128.load16_lane 3 AT (local.get 1))"),
        (1, "(i32x4.splat (i32.load8_u AT))"),
        (1, "(v128.load8_splat AT)"),
    ];
    for (bytes, body) in accesses {
        let body = body.replace("AT", "(local.get 0)");
        let (mut store, instance) =
            instantiate(&format!(r#"(module (memory 1) (func (export "f") (param i32 v128) (result v128) {body}))"#));
        let mut at =
            |address: i32| call::<u128>(&mut store, instance, "f", (address, A)).err().and_then(|error| error.trap());
        assert_eq!([at(65536 - bytes), at(65537 - bytes)], [None, Some(Trap::MemoryOutOfBounds)], "{body}");
    }
}
