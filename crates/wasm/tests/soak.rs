//! Eight threads compile, run, trap, deoptimize, get interrupted and free at once, and the process does not grow.
//!
//! `SHEERLEG_SOAK_SECONDS=600` makes it longer. It is alone in its process, so that it measures nothing else.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};
use std::{env, fs, panic, thread};

use fastrand::Rng;
use peak_alloc::PeakAlloc;
use sheerleg::{Builder, Hosts, Program, Signature, Type, Typed};
use sheerleg_wasm::wasi::Wasi;
use sheerleg_wasm::{Interrupt, Linker, Module, Options, Store, Trap};

const THREADS: u64 = 8;
/// Before these, the allocator's arenas and each thread's stack and buffers are still filling.
const WARM_UP_ROUNDS: u64 = 25 * THREADS;

/// A computation with a known answer: for each number, a rotation and a multiplication.
#[derive(Clone)]
struct Recipe(Vec<u64>);

impl Recipe {
    /// Most are small enough to share pages, and some fill several batches of compilation.
    fn random(rng: &mut Rng) -> Self {
        let steps = if rng.u8(..16) == 0 { 1500 } else { rng.usize(1..60) };
        Recipe((0..steps).map(|_| rng.u64(..) | 1).collect())
    }

    fn answer(&self, x: u64) -> u64 {
        self.0.iter().fold(x, |x, factor| x.rotate_left(7).wrapping_mul(*factor))
    }
}

/// What a builder program does after it has the answer.
#[derive(Clone, Copy)]
enum Ending {
    Return,
    Divide,
    Deoptimize,
    Fail,
    Recurse,
    Spin,
}

fn build(recipe: &Recipe) -> Typed<(u64, u32), u64> {
    let (mut module, mut hosts) = (sheerleg::Module::new(), Hosts::new());
    let host =
        hosts.declare(&mut module, "host", |x: u64, fails: u32| if fails == 0 { Ok(x) } else { Err(x.to_string()) });
    hosts.on_deoptimize(|exit| Ok(vec![(!exit.frames[0].values[0].bits()).into()]));
    let signature = Signature::new(&[Type::I64, Type::I32], &[Type::I64]);
    let (id, mut b) = (module.declare("f", signature.clone()), Builder::new(&signature));
    let [divides, deoptimizes, fails, recurses, spins] =
        [Ending::Divide, Ending::Deoptimize, Ending::Fail, Ending::Recurse, Ending::Spin]
            .map(|ending| b.eq(b.param(1), ending as u32));
    let (again, work, spin, finish) = (b.label(), b.label(), b.label(), b.label());
    b.branch(recurses, again, work);
    b.bind(again);
    b.stack_slot(2000);
    let result = b.call(id, &signature, &[b.param(0), b.param(1)])[0];
    b.ret(&[result]);

    b.bind(work);
    let answer = recipe.0.iter().fold(b.param(0), |x, &factor| {
        let rotated = b.rotl(x, 7);
        b.mul(rotated, factor)
    });
    let answer = b.call(host, module[host].signature(), &[answer, fails])[0];
    let (state, goes_on, divisor) = (b.frame_state(0, 0, &[answer], None), b.xor(deoptimizes, 1), b.xor(divides, 1));
    b.guard(goes_on, state, 0);
    let divisor = b.extend_u(divisor);
    let answer = b.div_u(answer, divisor);
    b.jump(spin);
    b.bind(spin);
    b.branch(spins, spin, finish);
    b.bind(finish);
    b.ret(&[answer]);
    module.define(id, b.finish().unwrap()).unwrap();
    Program::new(&module, &hosts).unwrap().typed(id).unwrap()
}

/// Exports that trap, with their reasons. The last three run until they are interrupted.
const TRAPS: [(&str, Trap); 7] = [
    ("(drop (i64.load (i32.const 0x7fffffff)))", Trap::MemoryOutOfBounds),
    ("(call_indirect (i32.const 0))", Trap::NullCall),
    ("(table.fill (i32.const 0) (ref.null func) (i32.const -1))", Trap::TableOutOfBounds),
    ("(call $nest (i32.const 1)) (drop)", Trap::Unreachable),
    ("(loop (br 0))", Trap::Interrupted),
    ("(loop (memory.fill (i32.const 1000) (i32.const 1) (i32.const 50000)) (br 0))", Trap::Interrupted),
    ("(drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))", Trap::Interrupted),
];

fn assemble(recipe: &Recipe) -> Vec<u8> {
    let step = |factor| format!("i64.const 7 i64.rotl i64.const {factor} i64.mul ");
    let parts: Vec<String> = recipe.0.chunks(100).map(|part| part.iter().map(step).collect()).collect();
    let functions =
        (0..).zip(&parts).map(|(n, code)| format!("(func $p{n} (param i64) (result i64) local.get 0 {code})"));
    let traps = (0..).zip(TRAPS).map(|(n, (code, _))| format!(r#"(func (export "{n}") {code})"#));
    let text = format!(
        r#"(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
           (import "host" "nest" (func $nest (param i32) (result i32)))
           (memory 1) (table 100 funcref) (data (i32.const 24) "\ff\ff\ff\ff\ff\ff\ff\7f") {}
           (func (export "inner") (param i32) (result i32) (if (local.get 0) (then unreachable)) (memory.grow (i32.const 1)))
           (func (export "answer") (param i64) (result i64 i32) local.get 0 {} (call $nest (i32.const 0)))"#,
        functions.chain(traps).collect::<String>(),
        (0..parts.len()).map(|n| format!("call $p{n} ")).collect::<String>()
    );
    wat::parse_str(text).unwrap()
}

/// Code that any thread may run, replace and so free.
struct Shared {
    recipe: Recipe,
    function: Typed<(u64, u32), u64>,
    module: Module,
}

struct Soak {
    binaries: Vec<(Recipe, Vec<u8>)>,
    linker: Linker<Wasi>,
    pool: [Mutex<Option<Arc<Shared>>>; 4],
    /// A thread of its own raises what is sent here.
    stopper: Sender<Interrupt>,
    folder: tempfile::TempDir,
}

impl Soak {
    fn round(&self, rng: &mut Rng) {
        let place = &self.pool[rng.usize(..self.pool.len())];
        let found = place.lock().unwrap().clone().filter(|_| rng.bool());
        let shared = found.unwrap_or_else(|| {
            let (recipe, binary) = rng.choice(&self.binaries).unwrap();
            let options = Options { threads: NonZero::new(rng.usize(1..4)), ..Options::default() };
            let module = Module::with_options(binary, options).unwrap();
            let shared = Arc::new(Shared { recipe: recipe.clone(), function: build(recipe), module });
            place.lock().unwrap().insert(shared).clone()
        });
        let own = Recipe::random(rng);
        self.run_function(&build(&own), &own, rng);
        self.run_function(&shared.function, &shared.recipe, rng);
        self.run_module(&shared.module, &shared.recipe, rng);
    }

    fn run_function(&self, function: &Typed<(u64, u32), u64>, recipe: &Recipe, rng: &mut Rng) {
        let (x, interrupt) = (rng.u64(..), Interrupt::new());
        let (function, answer) = (function.clone().with_interrupt(&interrupt), recipe.answer(x));
        let call = |ending: Ending| function.call((x, ending as u32));
        assert_eq!(call(Ending::Divide).unwrap_err().trap(), Some(Trap::DivisionByZero));
        assert_eq!(call(Ending::Deoptimize).unwrap(), !answer);
        assert_eq!(call(Ending::Fail).unwrap_err().to_string(), answer.to_string());
        assert_eq!(call(Ending::Recurse).unwrap_err().trap(), Some(Trap::StackOverflow));
        if rng.u8(..8) == 0 {
            self.stopper.send(interrupt.clone()).unwrap();
            assert_eq!(call(Ending::Spin).unwrap_err().trap(), Some(Trap::Interrupted));
            interrupt.clear();
        }
        assert_eq!(call(Ending::Return).unwrap(), answer);
    }

    fn run_module(&self, module: &Module, recipe: &Recipe, rng: &mut Rng) {
        let wasi = Wasi::builder().dir(self.folder.path(), "/").build().unwrap();
        let (mut store, interrupt) = (Store::new(wasi), Interrupt::new());
        store.set_interrupt(&interrupt);
        let instance = self.linker.instantiate(&mut store, module).unwrap();
        let answer = instance.typed_func::<u64, (u64, u32)>(&store, "answer").unwrap();
        for pages in 1..3 {
            let (index, x) = (rng.usize(..TRAPS.len()), rng.u64(..));
            if TRAPS[index].1 == Trap::Interrupted {
                self.stopper.send(interrupt.clone()).unwrap();
            }
            let outcome = instance.func(&store, &index.to_string()).unwrap().call(&mut store, &[]);
            assert_eq!(outcome.unwrap_err().trap(), Some(TRAPS[index].1));
            interrupt.clear();
            assert_eq!(answer.call(&mut store, x).unwrap(), (recipe.answer(x), pages));
        }
    }
}

/// Counts the live bytes of the heap, which unlike resident memory show even a slow leak.
#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// What the process holds.
#[derive(Debug)]
struct Usage {
    resident_kib: usize,
    heap_bytes: usize,
    mappings: usize,
    descriptors: usize,
    timers: usize,
}

impl Usage {
    fn now() -> Self {
        let heap_bytes = HEAP.current_usage();
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
        Usage {
            resident_kib: resident.parse().unwrap(),
            heap_bytes,
            mappings: count_mappings(),
            descriptors: fs::read_dir("/proc/self/fd").unwrap().count(),
            // Not every kernel lists them.
            timers: fs::read_to_string("/proc/self/timers").unwrap_or_default().matches("ID:").count(),
        }
    }
}

/// Neighbours with the same rights count once. The kernel mostly joins them, but qemu lists each step of a heap's growth.
fn count_mappings() -> usize {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let words: Vec<Vec<_>> = maps.lines().map(|line| line.split(' ').collect()).collect();
    // The words of a line are its range, rights, offset, device and inode.
    let continues = |above: &Vec<&str>, below: &Vec<&str>| {
        above[0].split('-').next_back() == below[0].split('-').next() && above[1] == below[1] && above[4] == below[4]
    };
    words.chunk_by(continues).count()
}

#[test]
fn eight_threads_get_right_answers_and_nothing_grows() {
    let seconds = env::var("SHEERLEG_SOAK_SECONDS").map_or(2.0, |text| text.parse().expect("a number of seconds"));
    let (mut rng, mut linker, (stopper, to_stop)) = (Rng::with_seed(0), Linker::new(), mpsc::channel::<Interrupt>());
    linker.wasi(|wasi| wasi).wrap("host", "nest", |mut caller, traps: i32| {
        let inner = caller.instance().ok_or("no caller")?.typed_func::<i32, i32>(&caller, "inner")?;
        Ok(inner.call(&mut caller, traps)?)
    });
    let recipes = (0..12).map(|_| Recipe::random(&mut rng)).chain([Recipe(vec![u64::MAX / 3; 2500])]);
    let binaries = recipes.map(|recipe| (recipe.clone(), assemble(&recipe))).collect();
    let soak = Soak { binaries, linker, pool: Default::default(), stopper, folder: tempfile::tempdir().unwrap() };
    thread::spawn(move || to_stop.iter().for_each(|interrupt| interrupt.raise().unwrap()));

    let (rounds, has_ended, pause) = (AtomicU64::new(0), AtomicBool::new(false), RwLock::new(()));
    let work = |seed| {
        let mut rng = Rng::with_seed(seed);
        // A thread keeps its compiler's buffers, so they reach their full size first.
        build(&Recipe((0..2500).map(|_| rng.u64(..) | 1).collect()));
        while !has_ended.load(Relaxed) {
            let _running = pause.read().unwrap();
            if rng.u8(..16) == 0 {
                // Threads come and go too.
                let outcome = thread::scope(|scope| scope.spawn(|| soak.round(&mut rng)).join());
                outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
            } else {
                soak.round(&mut rng);
            }
            rounds.fetch_add(1, Relaxed);
        }
    };
    let samples = thread::scope(|scope| {
        let workers: Vec<_> = (0..THREADS).map(|seed| scope.spawn(move || work(seed))).collect();
        let (start, mut samples) = (Instant::now(), Vec::new());
        for tenth in 1..=10 {
            let (due, least) = (Duration::from_secs_f64(seconds) * tenth / 10, WARM_UP_ROUNDS + 20 * u64::from(tenth));
            let has_failed = || workers.iter().any(|worker| worker.is_finished());
            while (start.elapsed() < due || rounds.load(Relaxed) < least) && !has_failed() {
                thread::sleep(Duration::from_millis(10));
            }
            let _paused = pause.write().unwrap();
            soak.pool.iter().for_each(|place| *place.lock().unwrap() = None);
            let usage = Usage::now();
            println!("{:.1?}: {} rounds, {usage:?}", start.elapsed(), rounds.load(Relaxed));
            samples.push(usage);
        }
        has_ended.store(true, Relaxed);
        samples
    });

    assert!(samples.iter().all(|usage| usage.descriptors == samples[0].descriptors && usage.timers == 0));
    // Caches come and go, so the end is judged by its best moment, against the worst of the start.
    let growth = |measure: fn(&Usage) -> usize| {
        let (start, end) = (samples[..3].iter().map(measure).max(), samples[7..].iter().map(measure).min());
        end.unwrap().saturating_sub(start.unwrap())
    };
    assert!(growth(|usage| usage.mappings) <= 2 * THREADS as usize, "mappings grew");
    assert!(growth(|usage| usage.heap_bytes) <= 256 << 10, "the heap grew");
    // An emulator keeps what it has translated.
    assert!(growth(|usage| usage.resident_kib) <= 8 << 10 || sheerleg_testing::emulator().is_some(), "memory grew");
}
