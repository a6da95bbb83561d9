//! Random modules against wasmi. With just one seed, its module is saved as `target/tmp/random.wasm`.

use std::sync::atomic::{AtomicUsize, Ordering};

use sheerleg::PassControls;
use sheerleg::structured::wasm;
use sheerleg_differential::{Route, compare, counted_module, smith_module, state_machine, structured_module};
use sheerleg_testing::{Settings, for_each_seed, random_module, seeds};
use sheerleg_wasm::{Error, Instance, Module, Options, Store, Val};

fn smith(seed: u64) -> Vec<u8> {
    let mut entropy = vec![0; 16 << 10];
    fastrand::Rng::with_seed(seed).fill(&mut entropy);
    smith_module(&entropy).unwrap()
}

/// Random IR after Wasm output, where its irreducible loops have become dispatchers.
fn written(seed: u64) -> Vec<u8> {
    let (module, _) = random_module(seed, &Settings { fma: false, ..Settings::varied(seed) });
    wasm::write(&module, &wasm::Options { memory_pages: 1, stack_pages: 1, ..wasm::Options::default() }).unwrap()
}

/// Every other pair of seeds goes through Wasm output first. On average, more than `returns` calls of each must return.
fn compare_all(count: u64, returns: usize, generate: fn(u64) -> Vec<u8>) {
    let (returned, tried) = (AtomicUsize::new(0), seeds(count).count());
    for_each_seed(count, |seed| {
        let bytes = generate(seed);
        if tried == 1 {
            std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/random.wasm"), &bytes).unwrap();
        }
        let route = if seed & 2 == 0 { Route::Direct } else { Route::Rewritten };
        returned.fetch_add(compare(&bytes, route, seed), Ordering::Relaxed);
    });
    let returned = returned.into_inner();
    assert!(tried < count as usize || returned > returns * tried, "only {returned} calls returned");
}

#[test]
fn modules_from_wasm_smith() {
    compare_all(120, 6, smith);
}

#[test]
fn structured_modules() {
    compare_all(60, 2, structured_module);
}

#[test]
fn counted_loops_with_small_callees() {
    compare_all(120, 6, counted_module);
}

#[test]
fn counted_loops_reach_the_loop_passes() {
    let mut all = sheerleg::Timings::default();
    for seed in 0..120 {
        let module = Module::with_options(&counted_module(seed), Options { timings: true, ..Options::default() });
        all.merge(module.unwrap().timings().unwrap());
    }
    for pass in ["hoist", "unswitch", "selects", "fast-loops"] {
        assert!(all.counts().iter().any(|&(name, times)| name == pass && times >= 10), "{pass}: {:?}", all.counts());
    }
}

/// The function and source positions of each frame.
type Frames = Vec<(String, Vec<u32>)>;

/// How each of some calls traps, if it does.
fn backtraces(bytes: &[u8], passes: PassControls) -> Vec<(sheerleg_wasm::Trap, Frames)> {
    let (module, store) =
        (Module::with_options(bytes, Options { passes, ..Options::default() }).unwrap(), &mut Store::new(()));
    let instance = Instance::new(store, &module, &[]).unwrap();
    let traps = (0..24).filter_map(|call| {
        let kernel = instance.func(store, &format!("kernel{}", call % 4)).unwrap();
        let Err(Error::Run(error)) = kernel.call(store, &[Val::I32(7 * call), Val::I32(call * call * 97)]) else {
            return None;
        };
        let frames = error.backtrace().frames.iter().map(|frame| (frame.name.clone(), frame.positions.clone()));
        Some((error.trap().unwrap(), frames.collect()))
    });
    traps.collect()
}

#[test]
fn backtraces_are_those_of_unoptimized_code() {
    const COUNT: u64 = 100;
    let deep = AtomicUsize::new(0);
    for_each_seed(COUNT, |seed| {
        let (bytes, mut none) = (counted_module(seed), PassControls::default());
        PassControls::names().for_each(|pass| none.switch_off(pass).unwrap());
        let right = backtraces(&bytes, none);
        deep.fetch_add(right.iter().filter(|(_, frames)| frames.len() > 2).count(), Ordering::Relaxed);
        assert_eq!(backtraces(&bytes, PassControls::default()), right, "seed {seed}");
    });
    assert!(seeds(COUNT).count() < COUNT as usize || deep.into_inner() > 20);
}

#[test]
fn state_machines() {
    compare_all(300, 2, state_machine);
}

#[test]
fn modules_from_random_ir() {
    compare_all(30, 2, written);
}

#[test]
fn damaged_modules_are_refused_or_behave() {
    for_each_seed(60, |seed| {
        let (random, mut bytes) = (&mut fastrand::Rng::with_seed(seed), smith(seed));
        for _ in 0..4 {
            let index = random.usize(..bytes.len());
            bytes[index] = if random.bool() { random.u8(..) } else { bytes[index] ^ 1 };
            match Module::translate(&bytes) {
                Ok(ir) => ir.iter().filter_map(|(_, function)| function.body()).for_each(|body| body.verify().unwrap()),
                Err(Error::Invalid { .. } | Error::Unsupported { .. } | Error::Limit(_)) => return,
                Err(other) => panic!("{other}"),
            }
            compare(&bytes, Route::Direct, seed);
        }
    });
}
