//! The passes that duplicate code. Each only edits a plan for the copier, and a function is copied at most once.

use sheerleg_flow::{DepthFirst, Loops};
use sheerleg_ir::{Block, Builder, Copier, Function, Plan, Replica};

use crate::{Goal, Limits, Meter, Observer, Schedule, Stopped, peel, thread, unroll};

/// The steps that a copy may spend on phis, for each node of the original. Past that, the original is kept.
const PHI_STEPS_PER_NODE: u64 = 256;

/// Machine code is awaited, so a larger function is left as it is: its copy would outgrow the caches, and such code
/// seldom has a hot loop.
const MAX_COPIED_NODES: usize = 100_000;

type Pass = (&'static str, fn(&mut Edit));

/// In order of gain. The first that finds work is the one that runs, since it outdates the loops that the others see.
fn passes(goal: Goal) -> &'static [Pass] {
    match goal {
        Goal::Machine => &[("thread jumps", thread::all), ("peel loops", peel::run), ("unroll loops", unroll::run)],
        // Engines and drivers unroll by their own lights.
        Goal::Structured => {
            &[("thread jumps", thread::all), ("thread forward jumps", thread::forward), ("peel loops", peel::run)]
        }
    }
}

/// What a pass sees and changes.
pub(crate) struct Edit<'a> {
    pub function: &'a Function,
    pub loops: &'a Loops<Block>,
    plan: &'a mut Plan,
    changed: bool,
}

impl Edit<'_> {
    /// Asking for the plan commits the function to a copy.
    pub fn plan(&mut self) -> &mut Plan {
        if !std::mem::replace(&mut self.changed, true) {
            self.plan.reset(self.function);
        }
        self.plan
    }
}

/// Optimizes and schedules one function at a time, and keeps its buffers between them.
#[derive(Default)]
pub struct Optimizer {
    goal: Goal,
    plan: Plan,
    planned_search: DepthFirst<Replica>,
    planned_loops: Loops<Replica>,
    copier: Copier,
    builder: Builder,
    copy: Option<Function>,
    schedule: Schedule,
}

impl Optimizer {
    /// The default one aims at [`Goal::Machine`].
    pub fn new(goal: Goal) -> Self {
        let mut optimizer = Optimizer { goal, ..Optimizer::default() };
        optimizer.builder.keep_idioms(goal == Goal::Structured);
        optimizer
    }

    /// Gives the function or an improved copy of it, and the schedule of that.
    pub fn run<'a>(&'a mut self, function: &'a Function, observer: &mut dyn Observer) -> (&'a Function, &'a Schedule) {
        self.run_within(function, &mut Meter::new(&Limits::default()), observer).expect("there are no limits")
    }

    /// Like [`run`](Self::run), but pays for this and every later linear phase, and stops at a limit.
    pub fn run_within<'a>(
        &'a mut self,
        function: &'a Function,
        meter: &mut Meter,
        observer: &mut dyn Observer,
    ) -> Result<(&'a Function, &'a Schedule), Stopped> {
        meter.admit(function)?;
        if let Some(previous) = self.copy.take() {
            self.builder.recycle(previous);
        }
        self.schedule.find_loops(function);
        observer.phase_done("loops", function);
        if let Some(name) = self.plan(function) {
            // A copy is at most about twice the size, besides its phis.
            meter.admit(function)?;
            let budget = meter.room().min(PHI_STEPS_PER_NODE * function.nodes().len() as u64);
            self.builder.cancel_on(meter.flag().clone());
            self.copier.followed = observer.follows_values().then(Vec::new);
            self.copy = self.copier.copy(function, &self.plan, budget, &mut self.builder).ok();
            meter.spend(self.copy.as_ref().map_or(0, |copy| copy.listed_operands() as u64))?;
            self.copy.iter().for_each(|copy| self.schedule.find_loops(copy));
            if let Some((copy, values)) = self.copy.as_ref().zip(self.copier.followed.take()) {
                observer.copied(name, copy, &values);
            }
            observer.phase_done(name, self.copy.as_ref().unwrap_or(function));
        }
        let function = self.copy.as_ref().unwrap_or(function);
        meter.spend(0)?;
        self.schedule.weigh_blocks(function, observer);
        meter.spend(0)?;
        self.schedule.place_nodes(function, self.goal, observer);
        meter.spend(0)?;
        Ok((function, &self.schedule))
    }

    /// The first pass that wants a copy which suits the goal, if any does. They all work on loops.
    fn plan(&mut self, function: &Function) -> Option<&'static str> {
        let loops = self.schedule.loops();
        if loops.is_empty() || self.goal == Goal::Machine && function.nodes().len() > MAX_COPIED_NODES {
            return None;
        }
        passes(self.goal).iter().find_map(|&(name, run)| {
            let mut edit = Edit { function, loops: self.schedule.loops(), plan: &mut self.plan, changed: false };
            run(&mut edit);
            (edit.changed && (self.goal == Goal::Machine || self.is_plan_reducible())).then_some(name)
        })
    }

    fn is_plan_reducible(&mut self) -> bool {
        self.planned_search.compute(&self.plan, &[Plan::first(Function::ENTRY)]);
        self.planned_loops.compute(&self.planned_search);
        self.planned_loops.iter().all(|(_, info)| !info.irreducible)
    }
}
