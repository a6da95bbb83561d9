//! The plan that a pass edits, and the copy that is made of it.

use sheerleg_flow::{DepthFirst, Loops};
use sheerleg_ir::{BuildError, Builder, Copier, Function, Plan, Replica, Rewrite};

use crate::{Goal, PassControls};

/// Keeps its buffers between passes and functions.
#[derive(Default)]
pub(crate) struct Copies {
    pub controls: PassControls,
    pub copier: Copier,
    pub builder: Builder,
    /// What the next copy may spend, as [`Builder::limit_phis`] counts.
    pub phi_steps: u64,
    /// How many rewrites the pass that is running has planned.
    pub rewrites: u64,
    /// What came of its copy, if it made one.
    pub outcome: Option<Result<Function, BuildError>>,
    plan: Plan,
    search: DepthFirst<Replica>,
    loops: Loops<Replica>,
}

impl Copies {
    /// Counts one more rewrite if it is allowed, and gives the plan.
    pub fn rewrite(&mut self, function: &Function) -> Option<&mut Plan> {
        if !self.controls.allow_rewrite() {
            return None;
        } else if self.rewrites == 0 {
            self.plan.reset(function);
        }
        self.rewrites += 1;
        Some(&mut self.plan)
    }

    /// Takes back the rewrites so far.
    pub fn abandon(&mut self) {
        self.controls.rewrites += std::mem::take(&mut self.rewrites);
    }

    pub fn is_plan_reducible(&mut self) -> bool {
        if self.rewrites == 0 {
            return true;
        }
        self.search.compute(&self.plan, &[Plan::first(Function::ENTRY)]);
        self.loops.compute(&self.search);
        self.loops.iter().all(|(_, info)| !info.irreducible)
    }

    pub fn copy(&mut self, function: &Function, goal: Goal, rewrite: Option<&mut dyn Rewrite>, was_reducible: bool) {
        if goal == Goal::Structured && was_reducible && !self.is_plan_reducible() {
            self.abandon();
        }
        if self.rewrites > 0 {
            self.outcome = Some(self.copier.rewrite(function, &self.plan, rewrite, self.phi_steps, &mut self.builder));
        }
    }
}
