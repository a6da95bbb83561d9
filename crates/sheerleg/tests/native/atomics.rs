//! Atomics under contention, and fused multiply-add. Random programs check the rest of what each computes.

use std::thread;

use sheerleg::{Datum, FuncId, Hosts, Type, eval};
use sheerleg_testing::{boundary_values, canonical};

use crate::{call, compile, parse};

const ROUNDS: u64 = 50_000;

/// Runs `body` in a loop on two threads, with `p` at the shared words and `me` 0 or 1. Gives the first word.
fn contend(body: &str) -> u64 {
    let module = parse(&format!(
        "data shared writable = [zeros 32]
        function work(me: i64) {{
            p = data_address shared
            jump again({ROUNDS})
        again(left: i64):
            {body}
            fewer = sub left, 1
            more = ne fewer, 0
            branch more, again(fewer), done
        done:
            return
        }}"
    ));
    let (program, module) = (&compile(&module, &Hosts::new()), &module);
    thread::scope(|scope| {
        (0..2u64).for_each(|me| _ = scope.spawn(move || call(program, module, "work", &[me.into()])))
    });
    // SAFETY: the object is aligned and this large, and the threads have ended.
    unsafe { *program.data_address(module.find_data("shared").unwrap()).unwrap().cast() }
}

const INCREMENT: &str = "n: i64 = load p\n m = add n, 1\n store p, m";

#[test]
fn no_update_is_lost() {
    assert_eq!(contend("atomic_add p, i64 3"), 6 * ROUNDS);
    assert_eq!(contend("atomic_sub p, i32 1, u16"), (2 * ROUNDS).wrapping_neg() & 0xffff);
    let retry = "jump try\n try:\n x: i64 = atomic_load p\n y = add x, 1\n z = atomic_compare_swap p, x, y
        lost = ne x, z\n branch lost, try, won\n won:";
    assert_eq!(contend(retry), 2 * ROUNDS);
}

#[test]
fn a_lock_protects_plain_accesses() {
    for (take, release) in [("atomic_swap", "atomic_store lock, i32 0"), ("atomic_or", "atomic_and lock, i32 0")] {
        let locked =
            format!("lock = add p, 8\n jump try\n try:\n held = {take} lock, i32 1\n branch held, try, won\n won:");
        assert_eq!(contend(&format!("{locked}\n {INCREMENT}\n {release}")), 2 * ROUNDS, "{take}");
    }
}

/// Each thread raises its flag and backs off if it sees the other's. That needs the store ordered before the load.
#[test]
fn a_store_is_seen_before_a_later_load() {
    for raise in [
        "atomic_store mine, i32 1\n seen: i32 = atomic_load theirs",
        "store mine, i32 1\n fence\n seen: i32 = load theirs\n fence",
    ] {
        let body = format!(
            "flags = add p, 16\n own = shl me, 3\n other = xor own, 8\n mine = add flags, own\n theirs = add flags, other
            jump try\n try:\n {raise}\n branch seen, yield, won\n yield:\n store mine, i32 0\n jump try\n won:
            {INCREMENT}\n atomic_store mine, i32 0"
        );
        assert_eq!(contend(&body), 2 * ROUNDS, "{raise}");
    }
}

#[test]
fn atomics_need_an_unchecked_handle() {
    let module = parse("function f(p: i64) {\natomic_store p, i32 1\nreturn\n}");
    let refusal = compile(&module, &Hosts::new()).dynamic(FuncId::new(0)).map(drop).unwrap_err();
    assert!(refusal.to_string().contains("`atomic_store`"));
}

#[test]
fn fma_rounds_once() {
    let epsilon = f64::EPSILON;
    assert_eq!(eval::fma((1.0 + epsilon).into(), (1.0 - epsilon).into(), (-1.0).into()), (-epsilon * epsilon).into());
    for ty in [Type::F32, Type::F64] {
        let module = parse(&format!("function f(x: {ty}, y: {ty}, z: {ty}) -> {ty} {{\nr = fma x, y, z\nreturn r\n}}"));
        let handle = compile(&module, &Hosts::new()).dynamic(FuncId::new(0)).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let args @ [x, y, z]: [Datum; 3] = std::array::from_fn(|_| *rng.choice(boundary_values(ty)).unwrap());
            assert_eq!(canonical(handle.call(&args).unwrap()[0]), eval::fma(x, y, z), "{args:?}");
        }
    }
}
