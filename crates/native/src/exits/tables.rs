//! The tables from which a runtime rebuilds frames and finds references.
//!
//! A live value is in one register or else in its own slot. So each state lists its values' slots once, and an exit
//! adds only what its registers hold: the tables grow with guards plus values, not with their product.

use std::sync::Arc;

use sheerleg_ir::{Datum, ExitFrame, FuncId, Function, Op, Type};

use crate::allocate::Allocation;
use crate::frame::Frame;
use crate::machine::{Machine, NEVER, Origin, Span, Vreg};

/// Where a value is at an exit. Offsets count from the frame's base, which is [`depth_at`](crate::depth_at) bytes above
/// the stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In the register that the target gives this number, below 64.
    Register(u8),
    /// In memory at this offset.
    Frame(i32),
    /// It is the address at this offset.
    FrameAddress(i32),
    /// It is the address of a function.
    Function(FuncId),
    /// It is this.
    Constant(Datum),
}

/// An address that the linker writes into a function's data, as a 64-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeWord {
    /// The runtime's entry for exits.
    Deoptimize,
    /// A byte that is 1 once the function is retired, and 0 until then.
    Retired,
}

/// What a runtime must know of a function that has guards, or references that live across calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Speculation {
    /// The words to complete, by their offsets in the code.
    pub words: Vec<(u32, RuntimeWord)>,
    /// Where an exit expects the handler's results.
    pub results: Vec<(Type, Location)>,
    exits: Vec<ExitRow>,
    held: Vec<(Vreg, u8)>,
    states: Vec<StateRow>,
    values: Vec<ValueRow>,
    /// Each call's return offset, in order, with its part of `references`.
    maps: Vec<(u32, Span)>,
    references: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ExitRow {
    state: u32,
    reason: u16,
    held: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct StateRow {
    function: u32,
    position: u32,
    values: Span,
    parent: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ValueRow {
    value: Vreg,
    ty: Type,
    /// Where it is at an exit that does not hold it. None if they all do.
    otherwise: Option<Location>,
}

/// What only a target's emitter knows.
#[derive(Default)]
pub(crate) struct Emitted {
    /// The distance from the stack pointer to the frame's base, after the prologue.
    pub depth: u32,
    pub words: Vec<(u32, RuntimeWord)>,
    pub results: Vec<(Type, Location)>,
    /// The return offset and the instruction of each call, in the order of the code, if any has references.
    pub calls: Vec<(u32, u32)>,
}

impl Speculation {
    /// The reason and the frames, outermost first, of the exit with this index.
    ///
    /// # Panics
    /// If there is no such exit.
    pub fn frames(&self, exit: u32, read: impl Fn(Type, Location) -> Datum) -> (u16, Vec<ExitFrame>) {
        let exit = &self.exits[exit as usize];
        let value = |row: &ValueRow| {
            let held = self.held[exit.held.range()].iter().find(|held| held.0 == row.value);
            let location = held.map(|&(_, reg)| Location::Register(reg)).or(row.otherwise);
            read(row.ty, location.expect("a value that leaves its register has a slot"))
        };
        let state = |index: u32| self.states.get(index as usize);
        let frames = std::iter::successors(state(exit.state), |child| state(child.parent)).map(|state| ExitFrame {
            function: state.function,
            position: state.position,
            values: self.values[state.values.range()].iter().map(value).collect(),
        });
        let mut frames: Vec<_> = frames.collect();
        frames.reverse();
        (exit.reason, frames)
    }

    /// The offsets from the frame's base of the references that live across the call that returns to `offset`.
    pub fn references(&self, offset: u32) -> &[i32] {
        let index = self.maps.binary_search_by_key(&offset, |map| map.0);
        index.map_or(&[], |index| &self.references[self.maps[index].1.range()])
    }

    /// The functions whose addresses are in frame states.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.values
            .iter()
            .filter_map(|row| if let Some(Location::Function(id)) = row.otherwise { Some(id) } else { None })
    }

    /// The bytes that the tables take.
    pub fn size(&self) -> usize {
        let Speculation { words, results, exits, held, states, values, maps, references } = self;
        (size_of_val(&words[..]) + size_of_val(&results[..]) + size_of_val(&exits[..]) + size_of_val(&held[..]))
            + (size_of_val(&states[..]) + size_of_val(&values[..]))
            + (size_of_val(&maps[..]) + size_of_val(&references[..]))
    }

    /// The tables of a function, unless it needs none.
    pub(crate) fn new(
        function: &Function,
        machine: &Machine,
        allocation: &Allocation,
        frame: &Frame,
        Emitted { depth, words, results, calls }: Emitted,
    ) -> Option<Arc<Self>> {
        if words.is_empty() && calls.is_empty() {
            return None;
        }
        let slot = |value: Vreg| (frame.slots + 8 * allocation.slots[value]) as i32 - depth as i32;
        let otherwise = |value: Vreg| match machine.values[value].origin {
            Origin::Block(_) => (allocation.slots[value] != NEVER).then(|| Location::Frame(slot(value))),
            Origin::Pinned(reg) => Some(Location::Register(reg.0)),
            Origin::Constant(constant) => Some(match &function[constant] {
                node if node.op == Op::FunctionAddress => Location::Function(node.callee()),
                node if node.op == Op::StackAddress => {
                    Location::FrameAddress((frame.stack_area + node.number()) as i32 - depth as i32)
                }
                _ => Location::Constant(function.constant(constant).expect("every other constant is a number")),
            }),
        };
        let mut tables = Speculation { words, results, ..Speculation::default() };
        let row = |&value: &Vreg| ValueRow { value, ty: machine.values[value].ty, otherwise: otherwise(value) };
        tables.values.extend(machine.exits.values.iter().map(row));
        tables.states.extend(machine.exits.states.iter().map(|state| {
            let parts = function.state_parts(state.node);
            StateRow { function: parts.function, position: parts.position, values: state.values, parent: state.parent }
        }));
        tables.held.extend(allocation.held.iter().map(|&(value, reg)| (value, reg.0)));
        let exits = machine.exits.list.iter().zip(&allocation.held_at);
        tables.exits.extend(exits.map(|(exit, &held)| ExitRow { state: exit.state, reason: exit.reason, held }));
        for (offset, inst) in calls {
            tables.add_map(offset, allocation.references_at(inst).map(slot));
        }
        Some(Arc::new(tables))
    }

    /// Neighbouring calls often have the same references, and then share a list.
    fn add_map(&mut self, offset: u32, references: impl Iterator<Item = i32>) {
        let start = self.references.len();
        self.references.extend(references);
        let mut span = Span::new(start, self.references.len());
        if let Some(&(_, last)) = self.maps.last()
            && self.references[last.range()] == self.references[span.range()]
        {
            self.references.truncate(start);
            span = last;
        }
        if !span.is_empty() {
            self.maps.push((offset, span));
        }
    }
}
