//! What a host can do to the frames that wait for it.

use std::cell::RefCell;

use sheerleg::{FuncId, Image, Linker, enter, visit_references};

use crate::{link, parse};

thread_local! {
    static IMAGE: RefCell<Option<Image>> = const { RefCell::new(None) };
    static SEEN: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

fn image() -> Image {
    IMAGE.with_borrow(|image| image.clone().unwrap())
}

fn run<const N: usize>(function: usize, args: [u64; N]) -> u64 {
    // SAFETY: each test's functions take integers, and touch only the memory that it gives them.
    unsafe { enter(image().address(FuncId::new(function)).unwrap(), args) }.unwrap()
}

/// Lists each reference, and moves it up by one word.
extern "C" fn collect() {
    let visit = |reference: &mut u64| {
        SEEN.with_borrow_mut(|seen| seen.push(*reference));
        *reference += 8;
    };
    // SAFETY: every host was defined by `define_host`, and the tests leave room for the moves.
    unsafe { visit_references(visit) }
}

#[test]
fn a_collector_sees_the_live_references_through_host_frames_and_handlers() {
    extern "C" fn reenter(reference: u64) -> u64 {
        run(3, [reference + 100])
    }
    let module = parse(
        "import reenter(ref) -> i64
         function outer(live: ref, dead: ref, null: ref) -> i64 {; v = call middle(dead); a = address_of live
             b = address_of null; c = add a, b; d = add c, v; return d; }
         function middle(r: ref) -> i64 fast {; a = address_of r; b = add a, 1000; s = reference_at b
             v = call reenter(r); c = address_of s; d = add c, v; return d; }
         function inner(r: ref) -> i64 {; v = call failing(r); a = address_of r; b = add a, v; return b; }
         function failing(r: ref) -> i64 {; s = frame_state 0, 0, (r); guard 0, s, 0; trap unreachable; }",
    );
    let mut linker = Linker::default();
    linker.on_deoptimize(|exit| {
        collect();
        Ok(vec![exit.frames[0].values[0].bits().into()])
    });
    IMAGE.set(Some(link(&module, &[reenter as *const u8], linker)));
    assert_eq!(run(1, [1, 20, 0]), 9 + 1028 + 128 + 120);
    assert_eq!(SEEN.take(), [120, 1020, 1]);
    collect();
    assert_eq!(SEEN.take(), []);
}

#[test]
fn a_derived_pointer_follows_its_object_around_a_loop() {
    for convention in ["", "preserve_all"] {
        let module = parse(&format!(
            "import collect() {convention}
             function sum(r: ref, offset: i64) -> i64 {{; jump again(0, 0)
             again(i: i32, total: i64):; a = address_of r; p = add a, offset; x: i64 = load p; call collect()
                 b = address_of r; q = add b, offset; y: i64 = load q; z = mul x, y; more = add total, z
                 j = add i, 1; c = lt_s j, 3; branch c, again(j, more), done; done:; return more; }}"
        ));
        IMAGE.set(Some(link(&module, &[collect as *const u8], Linker::default())));
        let words = [0u64, 2, 3, 5, 7];
        assert_eq!(run(1, [words.as_ptr().expose_provenance() as u64, 8]), 2 * 3 + 3 * 5 + 5 * 7);
    }
}

#[test]
fn each_activation_of_a_retired_function_deoptimizes_when_its_call_returns() {
    extern "C" fn bottom(retires: u64) {
        assert!(image().is_on_stack());
        if retires == 1 {
            std::thread::scope(|scope| {
                let image = image();
                scope.spawn(move || image.retire(FuncId::new(1)));
            });
        }
    }
    let module = parse(
        "import bottom(i64)
         function count(n: i64, retires: i64) -> i64 {; c = eq n, 0; branch c, last, deeper
         last:; call bottom(retires); return 0
         deeper:; m = sub n, 1; v = call count(m, retires); s = frame_state 0, 0, (n, v)
             r = is_retired; ok = eq r, 0; guard ok, s, 0; w = add v, 1; return w; }",
    );
    let mut linker = Linker::default();
    linker.on_deoptimize(|exit| {
        let [n, result] = [0, 1].map(|index| exit.frames[0].values[index].bits());
        Ok(vec![(10 * result + n).into()])
    });
    IMAGE.set(Some(link(&module, &[bottom as *const u8], linker)));
    assert_eq!((run(1, [4, 0]), image().is_retired(FuncId::new(1))), (4, false));
    assert_eq!((run(1, [4, 1]), image().is_retired(FuncId::new(1))), (1234, true));
    assert!(!image().is_on_stack());
}

#[test]
fn a_call_that_preserves_all_registers_spills_nothing() {
    extern "C" fn busy(x: u64) -> u64 {
        format!("{:?}", (x as f64).sqrt()).len() as u64
    }
    let text = |convention: &str| {
        let make: String = (1..8).map(|i| format!("a{i} = mul a{}, x; f{i} = fmul f{}, f0;", i - 1, i - 1)).collect();
        let sum: String =
            (1..8).map(|i| format!("s{i} = add s{}, a{i}; g{i} = fadd g{}, f{i};", i - 1, i - 1)).collect();
        format!(
            "import busy(i64) -> i64 {convention}
             function f(x: i64) -> i64 {{; a0 = add x, 1; f0: f64 = convert_s x; {make} s0 = call busy(16); g0 = fneg f0
                 {sum} t: i64 = trunc_sat_s g7; u = add t, s7; return u; }}"
        )
    };
    let [plain, preserving] = ["", "preserve_all"].map(|convention| {
        IMAGE.set(Some(link(&parse(&text(convention)), &[busy as *const u8], Linker::default())));
        assert_eq!(run(1, [2]), 3 + 3 * 254 + 508 - 2);
        image().machine_code(FuncId::new(1)).unwrap().instructions.len()
    });
    // Each of eight floats would be stored and loaded. AAPCS64 preserves that many itself.
    let saved = if cfg!(target_arch = "aarch64") { 0 } else { 8 * 8 + 1 };
    assert!(preserving + saved <= plain, "{preserving} and {plain} bytes");
}
