//! The table of passes, and what a pass works with.
//!
//! A pass is an analysis and a copy. It edits a [`Plan`] to duplicate blocks, and gives a [`Rewrite`] to change nodes.
//! The copy goes through the builder's reducers, so whatever the pass exposes is simplified at once.

mod expand_loops;
mod fast_loops;
mod fold;
mod hoist;
mod inline_calls;
mod selects;
mod slots;
mod thread;
mod unswitch;

use sheerleg_flow::Loops;
use sheerleg_ir::{Block, Function, Plan, Rewrite};

use crate::Goal;
use crate::copies::Copies;
use crate::inline::Member;
use crate::loops::{InnerLoop, Strides, Survey};

/// One row of the table.
pub(crate) struct Pass {
    pub name: &'static str,
    /// Whether it serves [`Goal::Structured`] too. Engines and drivers inline, unroll and select by their own lights.
    for_any_goal: bool,
    /// How often it may run in a row, as long as it finds work.
    pub rounds: u8,
    /// Rules out most functions at almost no cost.
    trigger: fn(&Edit) -> bool,
    run: fn(&mut Edit),
}

/// Every pass, in order.
pub(crate) const PASSES: &[Pass] = &[
    Pass { name: "inline", for_any_goal: false, rounds: 1, trigger: in_a_module, run: inline_calls::run },
    // Before the slots, since it makes their indices constant. Each round takes one level of a nest.
    Pass { name: "expand-loops", for_any_goal: false, rounds: 2, trigger: has_loops, run: expand_loops::run },
    // A second round finds the slots whose addresses lay in other slots.
    Pass { name: "slots", for_any_goal: true, rounds: 2, trigger: has_slots, run: slots::run },
    Pass { name: "fold", for_any_goal: true, rounds: 1, trigger: may_fold, run: fold::run },
    Pass { name: "thread", for_any_goal: true, rounds: 1, trigger: has_branches, run: thread::run },
    Pass { name: "hoist", for_any_goal: true, rounds: 1, trigger: has_loops, run: hoist::run },
    Pass { name: "unswitch", for_any_goal: false, rounds: 2, trigger: has_loops, run: unswitch::run },
    // Each round takes one level of nested choices.
    Pass { name: "selects", for_any_goal: false, rounds: 3, trigger: may_select, run: selects::run },
    Pass { name: "fast-loops", for_any_goal: false, rounds: 1, trigger: has_loops, run: fast_loops::run },
];

fn in_a_module(edit: &Edit) -> bool {
    edit.member.is_some()
}

fn has_loops(edit: &Edit) -> bool {
    !edit.survey.is_empty()
}

fn may_fold(edit: &Edit) -> bool {
    has_loops(edit) || edit.function.has_late_constants()
}

fn may_select(edit: &Edit) -> bool {
    has_loops(edit) || has_branches(edit) && !edit.is_mostly_cold()
}

fn has_slots(edit: &Edit) -> bool {
    edit.function.stack_bytes() > 0
}

fn has_branches(edit: &Edit) -> bool {
    edit.function.block_count() > 2
}

impl Pass {
    pub fn run_if_triggered(&self, edit: &mut Edit) -> bool {
        let is_wanted = (self.for_any_goal || edit.goal == Goal::Machine) && (self.trigger)(edit);
        if is_wanted {
            (self.run)(edit);
        }
        is_wanted
    }
}

/// What a pass sees and changes.
pub(crate) struct Edit<'a, 'b> {
    pub function: &'a Function,
    pub loops: &'a Loops<Block>,
    pub survey: &'a Survey,
    pub goal: Goal,
    pub member: Option<Member<'a>>,
    pub strides: &'b mut Strides,
    pub copies: &'b mut Copies,
}

impl<'a> Edit<'a, '_> {
    /// The innermost loops that are worth a copy of the function.
    pub fn inner_loops(&self) -> impl Iterator<Item = InnerLoop<'a>> + use<'a> {
        self.survey.loops(self.function, self.loops)
    }

    /// Whether most functions that the client compiles will hardly run.
    pub fn is_mostly_cold(&self) -> bool {
        self.copies.controls.is_whole_program
    }

    /// Asks to make one more rewrite, and gives the plan to make it in. Bisection refuses all past some number.
    pub fn rewrite(&mut self) -> Option<&mut Plan> {
        self.copies.rewrite(self.function)
    }

    /// Copies the function along the plan, if there was any rewrite.
    pub fn copy(&mut self, rewrite: Option<&mut dyn Rewrite>) {
        let is_reducible = self.loops.iter().all(|(_, info)| !info.irreducible);
        self.copies.copy(self.function, self.goal, rewrite, is_reducible);
    }
}
