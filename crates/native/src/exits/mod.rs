//! The exits of a function, as selection hands them to the allocator.
//!
//! A frame state's values are not operands. They only have to stay alive until the exit, in whatever place they are.
//! Guards share states, so a state's values are listed as *kept* only by an exit that no later one stands in for.

mod emit;
mod tables;

pub(crate) use emit::Sites;
use sheerleg_flow::IdMap;
use sheerleg_ir::{Function, Value};
use tables::Emitted;
pub use tables::{Location, RuntimeWord, Speculation};

use crate::machine::{NEVER, Span, Vreg};

/// The stack that an exit shows to be free before it calls the runtime.
pub const EXIT_RESERVE: u32 = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    /// It leaves with the registers as they are after this instruction.
    pub inst: u32,
    pub block: u32,
    pub state: u32,
    pub reason: u16,
    pub kept: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Kept {
    /// Liveness makes it none unless this is the block's last use.
    pub value: Vreg,
    /// From liveness: the point of its next use in the linear order.
    pub next_use: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub node: Value,
    pub values: Span,
    pub parent: u32,
    /// The latest block that kept its values, and its bit in the sets of live states, if it has one.
    kept_in: u32,
    bit: u64,
}

#[derive(Default)]
pub(crate) struct Exits {
    /// Last first, as selection meets them.
    pub list: Vec<Exit>,
    pub kept: Vec<Kept>,
    pub states: Vec<State>,
    pub values: Vec<Vreg>,
    /// How many states and values the exits have kept.
    pub steps: u64,
    state_of: IdMap<Value, u32>,
    /// For each block, some of the shared states that are live on entry.
    live: Vec<u64>,
    bits_taken: u64,
}

impl Exits {
    pub fn clear(&mut self) {
        self.list.clear();
        self.kept.clear();
        self.states.clear();
        self.values.clear();
        self.state_of.clear();
        self.live.clear();
        (self.bits_taken, self.steps) = (0, 0);
    }

    /// A state and its parents, innermost first.
    pub fn chain(&self, state: u32) -> impl Iterator<Item = &State> {
        std::iter::successors(self.states.get(state as usize), |state| self.states.get(state.parent as usize))
    }

    /// The instruction of the last of the exits from this index on.
    #[inline]
    pub fn inst(&self, index: usize) -> u32 {
        self.list.get(index).map_or(NEVER, |exit| exit.inst)
    }

    /// Notes an edge out of a block, before that block's exits are added.
    #[inline]
    pub fn follow(&mut self, from: u32, to: u32) {
        if let Some(&live) = self.live.get(to as usize).filter(|_| to > from) {
            self.live[from as usize] |= live;
        }
    }

    /// Adds the exit of a guard or of checked arithmetic, and gives its index.
    pub fn add(
        &mut self,
        function: &Function,
        check: Value,
        (block, inst): (u32, u32),
        mut vreg: impl FnMut(Value) -> Vreg,
    ) -> u32 {
        if self.list.is_empty() {
            self.state_of.reset(function.nodes().len(), NEVER);
            self.live.resize(function.block_count(), 0);
        }
        let (innermost, first_kept) = (function[check].state(), self.kept.len());
        let mut child = NEVER;
        for node in function.state_chain(innermost) {
            if self.state_of[node] == NEVER {
                self.add_state(function, node, &mut vreg);
            }
            let index = self.state_of[node];
            if let Some(child) = self.states.get_mut(std::mem::replace(&mut child, index) as usize) {
                child.parent = index;
            }
            let (state, live) = (&mut self.states[index as usize], &mut self.live[block as usize]);
            if state.kept_in == block || state.bit & *live != 0 {
                break;
            }
            (state.kept_in, *live) = (block, *live | state.bit);
            self.steps += 1 + state.values.len() as u64;
            self.kept.extend(self.values[state.values.range()].iter().map(|&value| Kept { value, next_use: NEVER }));
        }
        let (state, reason) = (self.state_of[innermost], function[check].reason());
        self.list.push(Exit { inst, block, state, reason, kept: Span::new(first_kept, self.kept.len()) });
        self.list.len() as u32 - 1
    }

    fn add_state(&mut self, function: &Function, node: Value, vreg: impl FnMut(Value) -> Vreg) {
        let first = self.values.len();
        self.values.extend(function.state_parts(node).values.iter().copied().map(vreg));
        let lowest_free = !self.bits_taken & self.bits_taken.wrapping_add(1);
        let bit = if function.use_count(node) > 1 { lowest_free } else { 0 };
        self.bits_taken |= bit;
        self.state_of[node] = self.states.len() as u32;
        let values = Span::new(first, self.values.len());
        self.states.push(State { node, values, parent: NEVER, kept_in: NEVER, bit });
    }

    /// Notes a state's definition. Every block where it is live has been seen, so its bit is free again.
    pub fn define(&mut self, node: Value, block: u32) {
        if let Some(state) = self.state_of.get(node).and_then(|&index| self.states.get(index as usize)) {
            self.bits_taken &= !state.bit;
            self.live[block as usize] &= !state.bit;
        }
    }
}
