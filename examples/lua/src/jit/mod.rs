//! When to compile, how to get into compiled code, and when to give it up.
//!
//! Compiled code calls compiled code and small helpers, but never the interpreter. Whatever it cannot do, be it an
//! error, a cold callee or a wrong guess, it deoptimizes, and all its frames become the interpreter's. So the native
//! stack holds at most one run of compiled frames, and none while the interpreter runs.

mod deoptimize;
mod helpers;
mod link;
mod liveness;
mod stats;
mod stress;
mod translate;

use sheerleg::{Builder, Compiler, Image};

use crate::bytecode::{Entry, EntryId, GlobalId, Program, Seen};
use crate::error::Error;
use crate::interpreter::{Frame, Machine, Next};
use crate::value::{Value, tag};
use deoptimize::Unwound;
use liveness::Liveness;
pub use stats::Stats;
use stress::Stress;
use translate::Translation;

/// How many calls or iterations make an entry hot.
const HOT: u32 = 100;
const HOT_UNDER_STRESS: u32 = 2;
/// Retired code waits this much more for each instruction in it, so that compiling again is paid for.
const ITERATIONS_PER_INSTRUCTION: u32 = 4;
/// The most values that compiled code returns or passes to a helper.
const EXCHANGE: usize = 16;

/// How to run a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Only interprets.
    Off,
    /// Only interprets, and fails when a function or loop has run this often. It suits a fuzzer.
    Limited(u32),
    /// Compiles what is hot.
    Normal,
    /// Compiles early, makes every guard fail and moves tables at every allocation.
    Stress,
}

pub struct Jit {
    mode: Mode,
    /// By entry, the calls or iterations until it is hot.
    countdowns: Vec<u32>,
    tiers: Vec<Tier>,
    /// By entry, the address that compiled callers call, or zero. They read it in place.
    addresses: Vec<usize>,
    /// By global, the entries whose code assumes its value.
    dependents: Vec<Vec<EntryId>>,
    /// Code that may still be on the stack.
    retired: Vec<Image>,
    liveness: Option<Liveness>,
    builder: Builder,
    compiler: Compiler,
    unwound: Unwound,
    stress: Stress,
    pub stats: Stats,

    /// Results, and helpers' arguments. No collection happens while it holds values.
    exchange: [Value; EXCHANGE],
    result_count: usize,
    /// Compiled code makes no calls below this address.
    stack_floor: usize,
}

#[derive(Default)]
struct Tier {
    image: Option<Image>,
    /// By register, the kinds that have arrived at this entry.
    arrivals: Vec<Seen>,
    retirements: u32,
    /// What compiling it last took, in iterations.
    cost: u32,
}

impl Mode {
    fn patience(self) -> u32 {
        match self {
            Mode::Off => u32::MAX,
            Mode::Limited(runs) => runs,
            Mode::Normal => HOT,
            Mode::Stress => HOT_UNDER_STRESS,
        }
    }
}

impl Jit {
    pub fn new(program: &Program, mode: Mode) -> Self {
        let entries = program.entries.len();
        Jit {
            mode,
            countdowns: vec![mode.patience(); entries],
            tiers: (0..entries).map(|_| Tier::default()).collect(),
            addresses: vec![0; entries],
            dependents: vec![Vec::new(); program.global_names.len()],
            retired: Vec::new(),
            liveness: None,
            builder: Builder::default(),
            compiler: Compiler::default(),
            unwound: Unwound::default(),
            stress: Stress::new(),
            stats: Stats::default(),
            exchange: [Value::NIL; EXCHANGE],
            result_count: 0,
            stack_floor: 0,
        }
    }

    /// Counts a call or an iteration, and says whether the entry is hot.
    #[inline]
    pub fn warm(&mut self, entry: EntryId) -> bool {
        let countdown = &mut self.countdowns[entry as usize];
        *countdown = countdown.saturating_sub(1);
        *countdown == 0
    }

    /// Retires the code that relied on a global's old value.
    pub fn invalidate(&mut self, global: GlobalId) {
        for entry in std::mem::take(&mut self.dependents[global as usize]) {
            self.stats.invalidations += u64::from(self.retire(entry));
        }
    }

    /// Stops using an entry's code, if it has any. It must warm up again, for longer each time.
    fn retire(&mut self, entry: EntryId) -> bool {
        let (entry, tier) = (entry as usize, &mut self.tiers[entry as usize]);
        let Some(image) = tier.image.take() else { return false };
        image.retire(link::body());
        self.retired.push(image);
        self.addresses[entry] = 0;
        tier.retirements += 1;
        self.countdowns[entry] = (self.mode.patience() * tier.retirements + tier.cost).saturating_mul(tier.retirements);
        true
    }
}

impl Tier {
    fn observe(&mut self, registers: &[Value]) {
        self.arrivals.resize(registers.len(), Seen::default());
        self.arrivals.iter().zip(registers).for_each(|(seen, value)| _ = seen.note(*value));
    }
}

impl Machine<'_> {
    /// Runs a frame that stands at a hot entry in compiled code, until it returns or deoptimizes.
    pub fn tier_up(&mut self, entry: EntryId, frame @ Frame { base, .. }: Frame) -> Next {
        if self.jit.mode == Mode::Off {
            self.jit.countdowns[entry as usize] = u32::MAX;
            return Ok(Some(frame));
        } else if let Mode::Limited(_) = self.jit.mode {
            return Err(Error::at(self.program.sources[frame.pc as usize].line, "too many calls or iterations"));
        }
        let code = match &self.jit.tiers[entry as usize].image {
            Some(image) => link::adapter_address(image),
            None => self.compile(entry, frame).map_err(Error::Jit)?,
        };
        self.jit.stats.replacements += u64::from(matches!(self.program.entries[entry as usize], Entry::Loop { .. }));
        self.jit.unwound.base = base;
        let registers = self.stack[base..].as_ptr().expose_provenance();
        let machine = std::ptr::from_mut(self).expose_provenance();
        // SAFETY: the adapter takes these two addresses, and retired images are kept until it has returned.
        unsafe { sheerleg::enter(code, [machine as u64, registers as u64]) }.map_err(|it| Error::Jit(it.into()))?;
        self.jit.retired.clear();
        Ok(if self.jit.exchange[0].tag == tag::UNWINDING { self.adopt_frames() } else { self.adopt_results(base) })
    }

    /// Returns from the frame at `base` with what compiled code returned.
    fn adopt_results(&mut self, base: usize) -> Option<Frame> {
        let count = self.jit.result_count;
        self.stack[base - 1..][..count].copy_from_slice(&self.jit.exchange[..count]);
        self.return_to_caller(base - 1 + count)
    }

    fn compile(&mut self, entry: EntryId, frame: Frame) -> Result<*const u8, Box<dyn std::error::Error>> {
        let Machine { program, globals, jit, stack, .. } = self;
        let liveness = jit.liveness.get_or_insert_with(|| Liveness::new(program));
        let tier = &mut jit.tiers[entry as usize];
        tier.observe(&stack[frame.base..][..liveness.frame_size(frame.pc).unwrap_or(0)]);

        let stress = jit.mode == Mode::Stress;
        let input = translate::Input { program, globals, liveness, addresses: &jit.addresses, entry, stress };
        let Translation { function, assumed, size } = translate::translate(input, &tier.arrivals, &mut jit.builder)?;
        let image = jit.link(&function, program.entries[entry as usize], entry)?;

        assumed.into_iter().for_each(|global| jit.dependents[global as usize].push(entry));
        jit.addresses[entry as usize] = link::body_address(&image).expose_provenance();
        jit.stats.compilations += 1;
        jit.stats.instructions += size as u64;
        let tier = &mut jit.tiers[entry as usize];
        tier.cost = if stress { 0 } else { size as u32 * ITERATIONS_PER_INSTRUCTION };
        Ok(link::adapter_address(tier.image.insert(image)))
    }
}
