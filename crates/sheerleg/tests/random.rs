//! Compiled random programs against the interpreter: results, traps, memory and host calls.
//!
//! `SHEERLEG_SEEDS=10000` tries more programs, and `SHEERLEG_SEEDS=17..18` just one.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use sheerleg::{
    Builder, Compiler, FuncId, GuardedMemory, Hosts, Module, Order, PassControls, Pinned, Program, Signature, Type,
    visit_references,
};
use sheerleg_testing::{
    DISPLACEMENT, HostCall, Input, MEMORY_BYTES, Outcome, Settings, for_each_seed, interpret, seeds,
};

#[test]
fn tiny_programs() {
    for_each_seed(300, |seed| {
        let varied = Settings::varied(seed);
        check(
            seed,
            &Settings { variables: 2, statements: 1 + seed as usize % 4, callees: varied.callees / 3, ..varied },
        );
    });
}

#[test]
fn varied_programs() {
    for_each_seed(150, |seed| check(seed, &Settings { data: seed % 3 == 0, ..Settings::varied(seed) }));
}

#[test]
fn idioms_and_their_near_misses() {
    for_each_seed(300, |seed| check(seed, &Settings::idioms(seed)));
}

#[test]
fn programs_under_register_pressure() {
    for_each_seed(50, |seed| check(seed, &Settings { variables: 12 + seed as usize % 49, ..Settings::default() }));
}

/// These pass the sizes at which liveness, slot sharing and branches change their method.
#[test]
fn large_programs() {
    for_each_seed(3, |seed| {
        let (variables, statements) = [(1400, 150), (30, 1500), (200, 400)][seed as usize % 3];
        check(seed, &Settings { variables, statements, callees: 1, traps: false, ..Settings::varied(seed) });
    });
}

#[test]
fn every_exit_gives_the_interpreters_frames() {
    for_each_seed(60, |seed| check(seed, &Settings { guards: true, ..Settings::varied(seed) }));
}

#[test]
fn references_survive_a_collector_that_moves_them_at_every_host_call() {
    for_each_seed(60, |seed| {
        check(seed, &Settings { references: true, host_calls: true, guards: seed % 2 == 0, ..Settings::varied(seed) });
    });
}

#[test]
fn an_entry_at_any_block_finishes_the_run() {
    for_each_seed(40, |seed| {
        let source =
            sheerleg_testing::Program::random(seed, &Settings { stack_slots: false, ..Settings::varied(seed) });
        for resumed in [1, 3, 8].into_iter().filter_map(|edges| source.resume(&Input::random(seed), edges).unwrap()) {
            compare(seed, resumed.module, resumed.entry, vec![resumed.input]);
        }
    });
}

/// The judge is the evaluator that uses no IR. Backtraces are held to those of code that no pass has touched.
#[test]
fn programs_in_the_shapes_that_passes_rewrite() {
    const COUNT: u64 = 500;
    let deep_traps = AtomicUsize::new(0);
    for_each_seed(COUNT, |seed| {
        let mut source = sheerleg_testing::Program::patterned(seed + (1 << 32));
        source.has_positions = seed % 4 < 2;
        let (mut module, entry) = source.build(if seed % 2 == 1 { Order::Promised } else { Order::Any }).unwrap();
        let (launcher, log) = (add_launcher(&mut module, entry), Arc::default());
        let [optimized, plain] = [true, false].map(|is_optimized| {
            let mut compiler = Compiler::default();
            compiler.check_allocation = true;
            PassControls::names()
                .filter(|_| !is_optimized)
                .for_each(|pass| compiler.passes().switch_off(pass).unwrap());
            Program::with_compiler(&module, &logging_hosts(&module, &log), &mut compiler, &mut ())
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"))
        });
        for input in [seed, seed + 1, seed + 2].map(Input::random) {
            let Some(right) = source.try_evaluate(&input) else { continue };
            let (outcome, frames) = run(&optimized, launcher, &input, &log);
            assert_eq!(outcome.difference(&right), None, "seed {seed}\n{module}");
            if right.result.is_err() {
                assert_eq!(frames, run(&plain, launcher, &input, &log).1, "seed {seed}\n{module}");
                deep_traps.fetch_add(usize::from(frames.len() > 3), Ordering::Relaxed);
            }
        }
    });
    assert!(seeds(COUNT).count() < COUNT as usize || deep_traps.into_inner() >= 5);
}

/// Three inputs, and more on which each guard fails the first, second and last time that it is met.
fn inputs(seed: u64, source: &sheerleg_testing::Program) -> Vec<Input> {
    let mut inputs = Vec::from([seed, seed + 1, seed + 2].map(Input::random));
    let met = source.guards_met(&inputs[0]);
    for (index, reason) in met.iter().enumerate() {
        if met[..index].iter().filter(|&earlier| earlier == reason).nth(1).is_none()
            || !met[index + 1..].contains(reason)
        {
            inputs.push(inputs[0].failing_at(index));
        }
    }
    inputs
}

thread_local! {
 /// Where the running program keeps its displacement.
 static DISPLACED_BY: Cell<*mut u64> = const { Cell::new(std::ptr::null_mut()) };
}

/// Moves every reference, and gives the displacement that they had.
fn collect() -> u64 {
    const STEP: u64 = 0x1_0000_0001;
    // SAFETY: `run` has pointed this into its memory, and a random program uses only the bits of its references.
    unsafe {
        visit_references(|reference| *reference = reference.wrapping_add(STEP));
        DISPLACED_BY.get().replace(*DISPLACED_BY.get() + STEP)
    }
}

fn check(seed: u64, settings: &Settings) {
    let source = sheerleg_testing::Program::random(seed, settings);
    let built = source.build(if seed % 2 == 1 { Order::Promised } else { Order::Any });
    let (module, entry) = built.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    compare(seed, module, entry, inputs(seed, &source));
}

fn compare(seed: u64, mut module: Module, entry: FuncId, inputs: Vec<Input>) {
    let launcher = add_launcher(&mut module, entry);
    let log = Arc::default();
    let mut compiler = Compiler::default();
    compiler.check_allocation = true;
    let program = Program::with_compiler(&module, &logging_hosts(&module, &log), &mut compiler, &mut ())
        .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"));
    for input in inputs {
        if let Some(difference) = run(&program, launcher, &input, &log).0.difference(&interpret(&module, entry, &input))
        {
            panic!("seed {seed}: {difference}\narguments {:?}\n{module}", input.args);
        }
    }
}

/// Adds a function that takes the two pinned registers' values before the entry's arguments.
fn add_launcher(module: &mut Module, entry: FuncId) -> FuncId {
    let inner = module[entry].signature();
    let signature = Signature::new(&[&[Type::I64; 2], &*inner.params].concat(), &inner.results);
    let mut b = Builder::new(&signature);
    let params: Vec<_> = (0..signature.params.len()).map(|index| b.param(index)).collect();
    let pinned = [Pinned::MemoryBase, Pinned::Context];
    let saved = pinned.map(|register| b.get_pinned(register));
    pinned.iter().zip(&params).for_each(|(&register, &value)| b.set_pinned(register, value));
    let results = b.call(entry, inner, &params[2..]).to_vec();
    pinned.iter().zip(saved).for_each(|(&register, value)| b.set_pinned(register, value));
    b.ret(&results);
    let id = module.declare("launcher", signature);
    module.define(id, b.finish().unwrap()).unwrap();
    id
}

fn logging_hosts(module: &Module, log: &Arc<Mutex<Vec<HostCall>>>) -> Hosts {
    let mut hosts = Hosts::new();
    for (_, import) in module.iter().filter(|(_, declared)| declared.body().is_none()) {
        let (log, signature) = (log.clone(), import.signature().clone());
        hosts.add_dynamic(import.name(), signature.clone(), move |args| {
            collect();
            Ok(HostCall::answer(args, &signature, &mut log.lock().unwrap()))
        });
    }
    let (log, signatures): (_, Vec<_>) =
        (log.clone(), module.iter().map(|(_, declared)| declared.signature().clone()).collect());
    hosts.on_deoptimize(move |exit| {
        Ok(HostCall::deoptimize(exit, collect(), &signatures[exit.function.index()], &mut log.lock().unwrap()))
    });
    hosts
}

/// The function and source positions of each frame of a trap.
type Frames = Vec<(FuncId, Vec<u32>)>;

fn run(program: &Program, launcher: FuncId, input: &Input, log: &Mutex<Vec<HostCall>>) -> (Outcome, Frames) {
    let memory = GuardedMemory::reserve().unwrap();
    memory.grow_to(MEMORY_BYTES).unwrap();
    // SAFETY: that many bytes were just made accessible.
    unsafe { std::slice::from_raw_parts_mut(memory.base(), MEMORY_BYTES) }.copy_from_slice(&input.memory);
    let args = [&[(memory.base().expose_provenance() as u64).into(), input.context.into()], &*input.args].concat();
    DISPLACED_BY.set(memory.base().wrapping_add(DISPLACEMENT).cast());
    // SAFETY: the launcher sets and restores the pinned registers, a random program's raw addresses stay within its
    // stack slots, and its indirect calls have their callees' signatures.
    let result = unsafe { program.dynamic_unchecked(launcher) }.unwrap().call(&args);
    // SAFETY: the word is in both memories. It goes back to what it was, since the interpreter moves nothing.
    unsafe { memory.base().add(DISPLACEMENT).copy_from(input.memory[DISPLACEMENT..].as_ptr(), 8) };
    let frames = result.as_ref().err().into_iter().flat_map(|error| &error.backtrace().frames);
    let frames = frames.map(|frame| (frame.function, frame.positions.clone())).collect();
    let outcome = Outcome {
        result: result.map_err(|error| error.trap().expect("the hosts never fail")),
        // SAFETY: the bytes are still accessible, and the program has ended.
        memory: unsafe { std::slice::from_raw_parts(memory.base(), MEMORY_BYTES) }.to_vec(),
        host_calls: std::mem::take(&mut log.lock().unwrap()),
    };
    (outcome, frames)
}
