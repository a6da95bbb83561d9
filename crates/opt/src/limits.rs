//! What may stop a compilation: a flag, and budgets for work and memory.

use std::fmt;

use sheerleg_ir::{Cancel, Function};

/// Bounds on each compilation. The default has none.
#[derive(Clone, Debug)]
pub struct Limits {
    /// A flag that another thread may set.
    pub cancel: Option<Cancel>,
    /// The most steps. Each node, listed operand, block and edge is one, again if the function is copied, and so is
    /// each step of the work that can outgrow those. The same function always takes the same number.
    pub work: u64,
    /// The most bytes that the compiler may allocate. It stops on an estimate, which is several times the usual need.
    pub memory: usize,
}

impl Limits {
    /// No function with more nodes and listed operands than this fits the limit on memory.
    pub fn max_size(&self) -> usize {
        self.memory / STEP_BYTES as usize
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits { cancel: None, work: u64::MAX, memory: usize::MAX }
    }
}

/// Which of the [`Limits`] ended a compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The flag was set.
    Cancelled,
    /// It needed more than this many steps.
    Work(u64),
    /// It might have needed more than this many bytes.
    Memory(usize),
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stopped::Cancelled => f.write_str("the compilation was cancelled"),
            Stopped::Work(steps) => write!(f, "the function exceeds the work budget of {steps} steps"),
            Stopped::Memory(bytes) => write!(f, "the function exceeds the memory budget of {bytes} bytes"),
        }
    }
}

impl std::error::Error for Stopped {}

// What all the phases together allocate, with the slack of growing buffers.
const FIXED_BYTES: u64 = 16 << 10;
const NODE_BYTES: u64 = 700;
const BLOCK_BYTES: u64 = 2000;
/// For an edge, a listed operand, or any other step.
const STEP_BYTES: u64 = 200;

/// What one compilation has spent of its [`Limits`]. Each phase pays before it allocates.
pub struct Meter<'a> {
    limits: &'a Limits,
    work: u64,
    memory: u64,
    /// The part of `memory` that is for copies of the function. They reuse each other's buffers, so the largest counts.
    copy_memory: Option<u64>,
}

impl<'a> Meter<'a> {
    /// Nothing is spent yet.
    pub fn new(limits: &'a Limits) -> Self {
        Meter { limits, work: 0, memory: FIXED_BYTES, copy_memory: None }
    }

    /// The flag to watch within a phase.
    pub fn flag(&self) -> &Option<Cancel> {
        &self.limits.cancel
    }

    /// Pays for the phases whose cost is linear in a function's size.
    pub(crate) fn admit(&mut self, function: &Function) -> Result<(), Stopped> {
        let [nodes, blocks] = [function.nodes().len(), function.block_count()].map(|count| count as u64);
        let others = (function.edge_count() + function.listed_operands()) as u64;
        let bytes = nodes * NODE_BYTES + blocks * BLOCK_BYTES + others * STEP_BYTES;
        self.work += nodes + blocks + others;
        self.memory += bytes.saturating_sub(self.copy_memory.unwrap_or(0));
        self.copy_memory = Some(self.copy_memory.map_or(0, |largest| largest.max(bytes)));
        self.spend(0)
    }

    /// Pays for other steps, and checks every limit.
    pub fn spend(&mut self, steps: u64) -> Result<(), Stopped> {
        self.work += steps;
        self.memory += steps * STEP_BYTES;
        match self.limits {
            Limits { cancel: Some(flag), .. } if flag.is_cancelled() => Err(Stopped::Cancelled),
            &Limits { work, .. } if self.work > work => Err(Stopped::Work(work)),
            &Limits { memory, .. } if self.memory > memory as u64 => Err(Stopped::Memory(memory)),
            _ => Ok(()),
        }
    }

    /// The steps spent so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// How many more steps it could pay for.
    pub fn room(&self) -> u64 {
        let by_memory = (self.limits.memory as u64).saturating_sub(self.memory) / STEP_BYTES;
        self.limits.work.saturating_sub(self.work).min(by_memory)
    }
}
