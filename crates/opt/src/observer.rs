//! A hook on the pipeline, for timings and dumps.

use std::time::{Duration, Instant};

use sheerleg_ir::{Block, Function, Value};

use crate::Schedule;

/// Watches a compilation. `()` is the observer that does nothing.
pub trait Observer {
    /// Called as each phase ends, with the function as it then stands.
    fn phase_done(&mut self, phase: &'static str, function: &Function);

    /// Whether to call the methods below, which slows the compiler.
    fn follows_values(&self) -> bool {
        false
    }

    /// A pass has made the copy that later phases work on. Each pair is a value of the original, and one that stands
    /// for it in the copy.
    fn copied(&mut self, _pass: &'static str, _copy: &Function, _values: &[(Value, Value)]) {}

    /// The blocks have their order, and each node its place.
    fn scheduled(&mut self, _schedule: &Schedule) {}

    /// The machine code from this offset up to the next call's is for this block, and computes or reads these nodes.
    fn code_emitted(&mut self, _offset: u32, _block: Option<Block>, _nodes: &[Value]) {}
}

impl Observer for () {
    fn phase_done(&mut self, _: &'static str, _: &Function) {}
}

/// An observer that adds up the time of each phase.
#[derive(Clone, Debug)]
pub struct Timings {
    since: Instant,
    phases: Vec<(&'static str, Duration)>,
}

impl Default for Timings {
    fn default() -> Self {
        Timings { since: Instant::now(), phases: Vec::new() }
    }
}

impl Timings {
    /// Starts the clock afresh, so that the time since the last phase counts for nothing.
    pub fn restart(&mut self) {
        self.since = Instant::now();
    }

    /// Charges the time since the last phase to this one.
    pub fn lap(&mut self, phase: &'static str) {
        let now = Instant::now();
        self.add(phase, now - self.since);
        self.since = now;
    }

    /// Adds another thread's timings.
    pub fn merge(&mut self, other: &Timings) {
        other.phases.iter().for_each(|&(phase, time)| self.add(phase, time));
    }

    /// Each phase and its total, in the order first seen.
    pub fn phases(&self) -> &[(&'static str, Duration)] {
        &self.phases
    }

    fn add(&mut self, phase: &'static str, time: Duration) {
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += time,
            None => self.phases.push((phase, time)),
        }
    }
}

impl Observer for Timings {
    fn phase_done(&mut self, phase: &'static str, _: &Function) {
        self.lap(phase);
    }
}
