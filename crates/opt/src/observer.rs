//! A hook on the pipeline, for timings and dumps.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

use sheerleg_ir::{Block, Function, Value};

use crate::Schedule;

/// Watches a compilation. `()` is the observer that does nothing.
pub trait Observer {
    /// Called as each phase ends, with the function as it then stands.
    fn phase_done(&mut self, phase: &'static str, function: &Function);

    /// Something worth counting has happened so many times: a rewrite, or a fallback past a budget.
    fn count(&mut self, _event: &'static str, _times: u64) {}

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

/// An observer that adds up the time of each phase, and what the phases count.
#[derive(Clone, Debug)]
pub struct Timings {
    since: Instant,
    phases: Vec<(&'static str, Duration)>,
    counts: Vec<(&'static str, u64)>,
}

impl Default for Timings {
    fn default() -> Self {
        Timings { since: Instant::now(), phases: Vec::new(), counts: Vec::new() }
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
        add(&mut self.phases, phase, now - self.since);
        self.since = now;
    }

    /// Adds another thread's timings.
    pub fn merge(&mut self, other: &Timings) {
        other.phases.iter().for_each(|&(phase, time)| add(&mut self.phases, phase, time));
        other.counts.iter().for_each(|&(event, times)| add(&mut self.counts, event, times));
    }

    /// Each phase and its total, in the order first seen.
    pub fn phases(&self) -> &[(&'static str, Duration)] {
        &self.phases
    }

    /// Each [counted](Observer::count) event that happened and its total, in the order first seen.
    pub fn counts(&self) -> &[(&'static str, u64)] {
        &self.counts
    }
}

fn add<T: AddAssign>(totals: &mut Vec<(&'static str, T)>, name: &'static str, amount: T) {
    match totals.iter_mut().find(|(known, _)| *known == name) {
        Some((_, total)) => *total += amount,
        None => totals.push((name, amount)),
    }
}

impl Observer for Timings {
    fn phase_done(&mut self, phase: &'static str, _: &Function) {
        self.lap(phase);
    }

    fn count(&mut self, event: &'static str, times: u64) {
        if times > 0 {
            add(&mut self.counts, event, times);
        }
    }
}
