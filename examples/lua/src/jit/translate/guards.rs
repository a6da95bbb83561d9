//! Speculation: frame states, guards, and the ways to act on feedback.

use std::mem::offset_of;

use sheerleg::{Access, AliasClass, FrameState, Value};

use super::registers::{Known, Typed};
use super::{Step, Translator};
use crate::bytecode::{Op, Operand, Seen};
use crate::interpreter::{Frame, Machine};
use crate::jit::deoptimize::Reason;
use crate::jit::link;
use crate::value::{self, Kind, tag};

/// A field of the machine.
pub const fn field(offset: usize) -> Access {
    Access::at(offset as u32).class(AliasClass(2))
}

/// The offset in the machine of a value of the exchange.
pub fn exchange(index: usize) -> usize {
    offset_of!(Machine, jit.exchange) + index * size_of::<value::Value>()
}

impl Translator<'_> {
    /// What the interpreter needs in order to run the current instruction.
    fn state(&mut self) -> FrameState {
        self.forget_dead();
        self.state_of_slots()
    }

    /// Describes each frame as two words a register. The tags of known kinds are constants, which cost nothing.
    pub(super) fn state_of_slots(&mut self) -> FrameState {
        let frames: Vec<Frame> = self.at.callers.iter().copied().chain([self.at.frame]).collect();
        let mut state = None;
        for (index, frame) in frames.iter().enumerate() {
            let end = frames.get(index + 1).map_or(self.at.known.len(), |callee| callee.base - 1);
            let words: Vec<_> =
                (frame.base..end).map(|slot| self.read_slot(slot)).flat_map(|it| [it.tag, it.bits]).collect();
            // A position says which function it is in, so their numbers are not needed.
            state = Some(self.b.frame_state(0, frame.pc, &words, state));
        }
        state.expect("there is a frame")
    }

    /// Goes on if the condition holds, else has the interpreter start the current instruction again.
    pub(super) fn guard(&mut self, condition: Value, reason: Reason) {
        let state = self.state();
        self.guard_with(condition, state, reason);
    }

    pub(super) fn guard_with(&mut self, condition: Value, state: FrameState, reason: Reason) {
        let condition = if self.input.stress { self.sabotage(condition) } else { condition };
        self.b.guard(condition, state, reason as u16);
    }

    pub(super) fn exit<T>(&mut self, reason: Reason) -> Step<T> {
        let state = self.state();
        self.b.deoptimize(state, reason as u16);
        None
    }

    /// Follows anything that may have redefined a function on which this code relies.
    pub(super) fn continue_unless_retired(&mut self) -> Step {
        self.at.frame.pc += 1;
        self.checkpoint();
        let is_retired = self.b.is_retired();
        let is_valid = self.b.eq(is_retired, 0);
        self.require_or_leave(is_valid);
        self.jump(self.at.frame.pc)
    }

    fn has_kind(&mut self, value: Typed, kind: Kind) -> Value {
        let mut has_tag = |tag| {
            let tag = self.tag(tag);
            self.b.eq(value.tag, tag)
        };
        match kind {
            Kind::Int => has_tag(tag::INT),
            Kind::Float => has_tag(tag::FLOAT),
            Kind::Nil => has_tag(tag::NIL),
            Kind::Bool => {
                let word = self.b.address_of(value.tag);
                let distance = self.b.sub(word, tag::FALSE);
                self.b.le_u(distance, tag::TRUE - tag::FALSE)
            }
            Kind::Table => self.tag_above(value.tag, tag::LAST),
        }
    }

    /// Guards a value's kind, if only one has been seen.
    pub(super) fn expect(&mut self, value: Typed, seen: &Seen, reason: Reason) -> Typed {
        let [kind] = seen.kinds()[..] else { return value };
        let holds = self.has_kind(value, kind);
        self.guard(holds, reason);
        self.narrow(value, kind)
    }

    /// Reads the instruction's operand at this index, with a known kind. If feedback has several, the instruction
    /// is translated once for each.
    pub(super) fn read_known(&mut self, operand: Operand, index: usize) -> Step<Typed> {
        let value = self.read(operand);
        let (Known::Any, Some(register)) = (value.known, operand.register()) else { return Some(value) };
        let (slot, mut kinds) = (self.slot(register), self.current().seen[index].kinds());
        let Some(last) = kinds.pop() else { return self.exit(Reason::Feedback) };
        for kind in kinds {
            let holds = self.has_kind(value, kind);
            self.forked = true;
            self.side_path(holds, true, false, |it| {
                let value = it.narrow(value, kind);
                it.narrow_slot(slot, value);
                it.instruction()
            })?;
        }
        let holds = self.has_kind(value, last);
        self.guard(holds, Reason::Feedback);
        let value = self.narrow(value, last);
        self.narrow_slot(slot, value);
        Some(value)
    }

    /// Goes on if a fast path's condition holds. That is a guard until it has failed once, and then a branch.
    pub(super) fn require(&mut self, condition: Value, slow_path: impl FnOnce(&mut Self) -> Step) -> Step {
        if !self.current().was_slow.get() {
            self.guard(condition, Reason::Slow);
            return Some(());
        }
        self.forked = true;
        self.side_path(condition, false, true, slow_path)
    }

    /// For cases too rare to deserve a slow path.
    pub(super) fn require_or_leave(&mut self, condition: Value) {
        self.guard(condition, Reason::Leave);
    }

    /// Has a helper do the current instruction. Tables may move, so no address that was taken before is good after.
    pub(super) fn perform(&mut self, operands: &[Typed]) -> Typed {
        let machine = self.machine();
        operands.iter().enumerate().for_each(|(index, &operand)| self.store_value(machine, exchange(index), operand));
        let [pc, count] = [self.at.frame.pc.into(), operands.len() as u64].map(|it: u64| self.b.constant(it));
        let (helper, signature) = link::perform(matches!(self.current().op, Op::Set { .. }));
        let succeeded = self.b.call(helper, &signature, &[machine, pc, count])[0];
        let [succeeded] = self.checkpoint_with([succeeded]);
        self.guard(succeeded, Reason::HelperFailed);
        let machine = self.machine();
        self.load_value(machine, exchange(0))
    }
}
