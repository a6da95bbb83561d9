//! What `--stress` adds to compiled code: guards that fail on purpose, and ways back in. See `jit/stress.rs`.
//!
//! A checkpoint is a place where all that matters is in Lua's registers. From there to each of its guards, the code
//! can be run twice.

use std::mem::offset_of;

use sheerleg::{Access, Label, Trap, Type, Value};

use super::Translator;
use super::guards::field;
use super::registers::{Known, Typed};
use crate::interpreter::Machine;
use crate::jit::deoptimize::Reason;
use crate::jit::link;

const FAILED_GUARD: Access = field(offset_of!(Machine, jit.stress.failed_guard));

#[derive(Default)]
pub struct Checkpoints {
    /// Each one's label, and what is known there.
    places: Vec<(Label, Vec<Known>)>,
    /// For each guard from number one on, its checkpoint.
    guards: Vec<usize>,
}

impl Translator<'_> {
    /// Translates the function, behind a switch that leads to the checkpoint of a guard that has failed.
    pub(super) fn with_checkpoints(&mut self, translate: impl FnOnce(&mut Self)) {
        let (start, switch, nowhere) = (self.b.label(), self.b.label(), self.b.label());
        self.b.jump(switch);
        self.b.bind(start);
        translate(self);

        let Checkpoints { places, guards } = std::mem::take(&mut self.checkpoints);
        let mut ways = vec![None; places.len()];
        let mut cases = vec![start];
        cases.extend(guards.into_iter().map(|place| *ways[place].get_or_insert_with(|| self.b.label())));
        self.b.bind(switch);
        let machine = self.machine();
        let failed_guard = self.b.load(Type::I32, machine, FAILED_GUARD);
        let slots = self.b.load(Type::I64, machine, field(offset_of!(Machine, jit.stress.slots)));
        self.b.switch(failed_guard, &cases, nowhere);
        self.b.bind(nowhere);
        self.b.trap(Trap::Unreachable);

        for (way, (label, known)) in ways.into_iter().zip(places).filter_map(|(way, place)| Some((way?, place))) {
            self.b.bind(way);
            for (slot, known) in known.into_iter().enumerate() {
                let value = match known {
                    Known::NIL | Known::Callee(_) => continue,
                    _ => self.load_value(slots, slot * size_of::<crate::value::Value>()),
                };
                let value = if let Known::Is(kind) = known { self.narrow(value, kind) } else { value };
                self.write_slot(slot, value);
            }
            self.b.jump(label);
        }
    }

    /// Marks a checkpoint before the current instruction.
    pub(super) fn checkpoint(&mut self) {
        if self.input.stress {
            self.forget_dead();
            self.checkpoint_with([]);
        }
    }

    /// Marks a checkpoint after a call, whose results cross it in memory.
    pub(super) fn checkpoint_with<const N: usize>(&mut self, results: [Value; N]) -> [Value; N] {
        if !self.input.stress {
            return results;
        }
        let place = |index: usize| field(offset_of!(Machine, jit.stress.results) + index * size_of::<u64>());
        let (machine, label) = (self.machine(), self.b.label());
        results.iter().enumerate().for_each(|(index, &result)| self.b.store(machine, result, place(index)));
        self.b.jump(label);
        self.b.bind(label);
        self.at.checkpoint = self.checkpoints.places.len();
        self.checkpoints.places.push((label, self.at.known.clone()));
        let (machine, b) = (self.machine(), &mut *self.b);
        std::array::from_fn(|index| b.load(b.type_of(results[index]).unwrap_or_default(), machine, place(index)))
    }

    /// A guard's condition, made false except on the way back from a failure, which ends at the guard that failed.
    pub(super) fn sabotage(&mut self, condition: Value) -> Value {
        self.checkpoints.guards.push(self.at.checkpoint);
        let (this, machine, b) = (self.checkpoints.guards.len() as u32, self.machine(), &mut *self.b);
        let failed = b.load(Type::I32, machine, FAILED_GUARD);
        let is_back = b.eq(failed, this);
        let pending = b.select(is_back, 0, failed);
        let next = b.select(failed, pending, this);
        b.store(machine, next, FAILED_GUARD);
        b.select(failed, condition, 0)
    }

    /// A place to fail where nothing is being guessed.
    pub(super) fn offer_failure(&mut self) {
        if self.input.stress {
            let always = self.b.constant(1);
            self.guard(always, Reason::Leave);
        }
    }

    /// An item of a table, which may be a table that has since moved alone.
    pub(super) fn follow_moves(&mut self, mut item: Typed) -> Typed {
        if self.input.stress && matches!(item.known, Known::Any | Known::TABLE) {
            let (helper, signature) = link::current_tag();
            item.tag = self.b.call(helper, &signature, &[item.tag])[0];
        }
        item
    }
}
