//! Runs the table of passes over one function, and then schedules it.
//!
//! One loop gives every pass its off switch, budget, timing, count, dump and verification.

use std::fmt;

use sheerleg_ir::{BuildErrorKind, Function};

use crate::copies::Copies;
use crate::loops::{Strides, Survey};
use crate::passes::{Edit, PASSES, Pass};
use crate::{Goal, Limits, Member, Meter, Observer, PassControls, Schedule, Stopped};

/// The steps that a copy may spend on phis, for each node of the original. Past that, the original is kept.
const PHI_STEPS_PER_NODE: u64 = 256;

/// Machine code is awaited, so a larger function is left as it is: its copy would outgrow the caches, and such code
/// seldom has a hot loop. Only its stack slots are worth a copy even so.
const MAX_COPIED_NODES: usize = 100_000;

/// Why a function was not optimized.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptimizeError {
    /// A limit was reached.
    Stopped(Stopped),
    /// A pass made something that is not a valid function, which is a fault in Sheerleg.
    Fault {
        /// The pass.
        pass: &'static str,
        /// What was wrong.
        message: String,
    },
}

impl From<Stopped> for OptimizeError {
    fn from(stopped: Stopped) -> Self {
        OptimizeError::Stopped(stopped)
    }
}

impl fmt::Display for OptimizeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            OptimizeError::Stopped(stopped) => stopped.fmt(f),
            OptimizeError::Fault { pass, message } => write!(f, "the pass `{pass}` broke the function: {message}"),
        }
    }
}

impl std::error::Error for OptimizeError {}

/// Optimizes and schedules one function at a time, and keeps its buffers between them.
#[derive(Default)]
pub struct Optimizer {
    goal: Goal,
    copies: Copies,
    survey: Survey,
    strides: Strides,
    /// The latest copy, if any pass has made one.
    current: Option<Function>,
    schedule: Schedule,
}

impl Optimizer {
    /// The default one aims at [`Goal::Machine`].
    pub fn new(goal: Goal) -> Self {
        let mut optimizer = Optimizer { goal, ..Optimizer::default() };
        optimizer.copies.builder.keep_idioms(goal == Goal::Structured);
        optimizer
    }

    /// The switches of its passes.
    pub fn controls(&mut self) -> &mut PassControls {
        &mut self.copies.controls
    }

    /// Gives the function or an improved copy of it, and the schedule of that.
    pub fn run<'a>(
        &'a mut self,
        function: &'a Function,
        observer: &mut dyn Observer,
    ) -> Result<(&'a Function, &'a Schedule), OptimizeError> {
        self.run_within(function, None, &mut Meter::new(&Limits::default()), observer)
    }

    /// Like [`run`](Self::run), but may inline the functions of its module, pays for this and every later linear
    /// phase, and stops at a limit.
    pub fn run_within<'a>(
        &'a mut self,
        function: &'a Function,
        member: Option<Member>,
        meter: &mut Meter,
        observer: &mut dyn Observer,
    ) -> Result<(&'a Function, &'a Schedule), OptimizeError> {
        meter.admit(function)?;
        self.replace_current(None);
        self.copies.builder.cancel_on(meter.flag().clone());
        self.schedule.find_loops(function);
        self.survey.take(function, self.schedule.loops(), self.copies.controls.is_whole_program);
        observer.phase_done("loops", function);
        for pass in PASSES {
            let mut rounds = if self.copies.controls.is_on(pass.name) { pass.rounds } else { 0 };
            while rounds > 0 && self.run_pass(pass, function, member, meter, observer)? {
                rounds -= 1;
            }
        }
        let function = self.current.as_ref().unwrap_or(function);
        meter.spend(0)?;
        self.schedule.weigh_blocks(function, observer);
        meter.spend(0)?;
        self.schedule.place_nodes(function, self.goal, observer);
        meter.spend(0)?;
        Ok((function, &self.schedule))
    }

    /// Says whether the pass changed the function.
    #[inline]
    fn run_pass(
        &mut self,
        pass: &Pass,
        input: &Function,
        member: Option<Member>,
        meter: &mut Meter,
        observer: &mut dyn Observer,
    ) -> Result<bool, OptimizeError> {
        let function = self.current.as_ref().unwrap_or(input);
        if self.goal == Goal::Machine && function.nodes().len() > MAX_COPIED_NODES && pass.name != "slots" {
            return Ok(false);
        }
        self.copies.rewrites = 0;
        self.copies.phi_steps = meter.room().min(PHI_STEPS_PER_NODE * function.nodes().len() as u64);
        self.copies.copier.followed = observer.follows_values().then(Vec::new);
        let (loops, strides, copies) = (self.schedule.loops(), &mut self.strides, &mut self.copies);
        if !pass.run_if_triggered(&mut Edit {
            function,
            loops,
            survey: &self.survey,
            goal: self.goal,
            member,
            strides,
            copies,
        }) {
            return Ok(false);
        }
        let is_changed = match self.copies.outcome.take() {
            None => false,
            Some(Ok(copy)) => self.adopt(pass, copy, meter, observer).map(|()| true)?,
            Some(Err(error)) => match error.kind() {
                BuildErrorKind::Cancelled => return Err(Stopped::Cancelled.into()),
                BuildErrorKind::TooManyPhis | BuildErrorKind::Limit => {
                    observer.count("fallback: a pass kept the original", 1);
                    false
                }
                _ => return Err(OptimizeError::Fault { pass: pass.name, message: error.message().into() }),
            },
        };
        observer.phase_done(pass.name, self.current.as_ref().unwrap_or(input));
        meter.spend(0)?;
        Ok(is_changed)
    }

    fn adopt(
        &mut self,
        pass: &Pass,
        copy: Function,
        meter: &mut Meter,
        observer: &mut dyn Observer,
    ) -> Result<(), OptimizeError> {
        meter.admit(&copy)?;
        if self.copies.controls.verify {
            copy.verify().map_err(|fault| OptimizeError::Fault { pass: pass.name, message: fault.to_string() })?;
        }
        observer.count(pass.name, self.copies.rewrites);
        if let Some(values) = self.copies.copier.followed.take() {
            observer.copied(pass.name, &copy, &values);
        }
        self.schedule.find_loops(&copy);
        self.survey.take(&copy, self.schedule.loops(), self.copies.controls.is_whole_program && self.survey.is_empty());
        self.replace_current(Some(copy));
        Ok(())
    }

    fn replace_current(&mut self, copy: Option<Function>) {
        if let Some(previous) = std::mem::replace(&mut self.current, copy) {
            self.copies.builder.recycle(previous);
        }
    }
}
