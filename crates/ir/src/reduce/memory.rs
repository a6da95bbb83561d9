//! Gives a load the value of an earlier store or load, and removes a store that a later one overwrites.
//!
//! Each write links to the one before it on its path, as in LLVM's MemorySSA. A load walks back along that chain, past
//! the writes that are [apart](Overlap) from it, until it meets a store that holds its bytes or the state in which an
//! equal load ran. A merge is passed if every path from its dominator can be. A loop's header never is.

use sheerleg_flow::{IdMap, define_id};

use super::Reducer;
use crate::function::span;
use crate::{Block, CallEffect, Effects, Footprint, Narrow, Node, Op, Overlap, Type, Value};

/// How many recent loads are remembered, by a hash of their address.
const RECENT_LOADS: usize = 64;
/// How many writes and merges one load may walk past.
const MAX_WALK: u32 = 24;
/// How many nodes back a store looks for one that it overwrites.
const MAX_OVERWRITE_DISTANCE: usize = 48;
/// How many calls without effects are remembered.
const RECENT_CALLS: usize = 16;

define_id! {
    /// The state of memory after one write. The state on entry is none.
    struct State;
}

#[derive(Clone, Copy)]
enum Change {
    /// A node that writes, and the state before it.
    Write(Value, State),
    /// Paths with different states meet at this block.
    Merge(Block),
    LoopHeader,
}

pub(super) struct Memory {
    changes: IdMap<State, Change>,
    current: State,
    /// The state at each block's end.
    exits: IdMap<Block, State>,
    loads: [(Value, State); RECENT_LOADS],
    calls: Vec<(Value, State)>,
}

impl Default for Memory {
    fn default() -> Self {
        let (changes, exits, calls) = Default::default();
        Memory { changes, current: State::NONE, exits, loads: [(Value::NONE, State::NONE); _], calls }
    }
}

impl Memory {
    pub fn clear(&mut self) {
        self.changes.clear();
        self.exits.clear();
        self.calls.clear();
        (self.current, self.loads) = (State::NONE, [(Value::NONE, State::NONE); _]);
    }

    /// Notes a node that may change memory.
    #[inline]
    pub fn note_write(&mut self, write: Value) {
        self.current = self.changes.push(Change::Write(write, self.current));
    }

    /// Ends the latest block, as another is about to start.
    #[inline]
    pub fn end_block(&mut self) {
        self.exits.push(self.current);
    }

    /// Starts a block that follows these others.
    #[inline]
    pub fn enter(&mut self, block: Block, mut predecessors: impl Iterator<Item = Block>) {
        self.current = predecessors.next().map_or(State::NONE, |first| self.exits[first]);
        if predecessors.any(|other| self.exits[other] != self.current) {
            self.current = self.changes.push(Change::Merge(block));
        }
    }

    pub fn enter_loop(&mut self) {
        self.current = self.changes.push(Change::LoopHeader);
    }
}

impl Reducer {
    /// Appends a load, unless its value is known.
    pub fn load(&mut self, load: Node) -> Value {
        let footprint = self.function.footprint(&load);
        let place = (self.function.address_hash(&footprint) >> (32 - RECENT_LOADS.ilog2())) as usize;
        let twin = Some(self.memory.loads[place]).filter(|&(earlier, _)| self.is_twin(earlier, &load, &footprint));
        if let Some(known) = self.find_value(&load, &footprint, twin) {
            return known;
        }
        let value = self.append(load);
        self.memory.loads[place] = (value, self.memory.current);
        value
    }

    #[inline]
    fn is_twin(&self, earlier: Value, load: &Node, footprint: &Footprint) -> bool {
        self.function.nodes.get(earlier).is_some_and(|node| {
            (node.op, node.ty, node.detail) == (load.op, load.ty, load.detail)
                && self.function.overlap(&self.function.footprint(node), footprint) == Overlap::Inside(0)
                && self.sees(earlier)
        })
    }

    #[inline]
    fn find_value(&mut self, load: &Node, footprint: &Footprint, twin: Option<(Value, State)>) -> Option<Value> {
        let (mut state, mut steps) = (self.memory.current, MAX_WALK);
        // Code that is yet to come may set the memory's base in a loop.
        let never_changes = load.access().is_immutable && (load.op == Op::Load || self.keeps_pinned);
        loop {
            if let Some((value, _)) = twin.filter(|&(_, seen)| seen == state || never_changes) {
                return Some(value);
            }
            steps = steps.checked_sub(1)?;
            state = match *self.memory.changes.get(state)? {
                Change::Write(write, before) => match self.overlap_with(write, load, footprint) {
                    Overlap::Apart => before,
                    Overlap::Inside(start) => return self.part_of(self.function[write], start, load),
                    Overlap::Unknown => return None,
                },
                Change::Merge(block) => self.pass_merge(block, load, footprint, &mut steps)?,
                Change::LoopHeader => return None,
            };
        }
    }

    /// The state at the end of a merge's dominator, if no path from there changes the load's bytes.
    fn pass_merge(&self, block: Block, load: &Node, footprint: &Footprint, steps: &mut u32) -> Option<State> {
        let goal = self.memory.exits[self.dominance.parent(block)];
        for edge in self.function.incoming(block) {
            let mut state = self.memory.exits[self.function.source(edge)];
            *steps = steps.checked_sub(1)?;
            while state != goal {
                *steps = steps.checked_sub(1)?;
                state = match *self.memory.changes.get(state)? {
                    Change::Write(write, before) if self.overlap_with(write, load, footprint) == Overlap::Apart => {
                        before
                    }
                    Change::Merge(inner) => self.pass_merge(inner, load, footprint, steps)?,
                    Change::Write(..) | Change::LoopHeader => return None,
                };
            }
        }
        Some(goal)
    }

    #[inline]
    fn overlap_with(&self, write: Value, load: &Node, footprint: &Footprint) -> Overlap {
        let write = &self.function[write];
        match write.written_class() {
            Some(class) if class.excludes(load.access().class) => Overlap::Apart,
            Some(_) if write.is_store() => self.function.overlap(&self.function.footprint(write), footprint),
            Some(_) => Overlap::Unknown,
            None => Overlap::Apart,
        }
    }

    /// What a load gives that starts so many bytes into a store.
    fn part_of(&mut self, store: Node, start: u32, load: &Node) -> Option<Value> {
        let is_same = store.ty == load.ty && load.access().narrow.is_none();
        let are_numbers = Type::NUMBERS.contains(&store.ty) && Type::NUMBERS.contains(&load.ty);
        (is_same || are_numbers).then(|| self.read_back(store.y(), start, load.ty, load.access().narrow))
    }

    /// What a load gives that starts so many bytes into a value. Any bytes past the value are zero.
    pub fn read_back(&mut self, mut value: Value, start: u32, ty: Type, narrow: Option<Narrow>) -> Value {
        let (stored, bits) = (self.function[value].ty, narrow.map_or(ty.bits(), Narrow::bits));
        if stored == ty && narrow.is_none() {
            return value;
        } else if stored.is_float() {
            value = self.unary(Op::Bitcast, if stored == Type::F32 { Type::I32 } else { Type::I64 }, value);
        }
        value = self.with_constant(Op::ShrU, value, u64::from(8 * start));
        if bits <= 32 && stored.bits() == 64 {
            value = self.unary(Op::Wrap, Type::I32, value);
        }
        let is_signed = narrow.is_some_and(Narrow::is_signed);
        value = match bits {
            8 | 16 if is_signed => self.unary(if bits == 8 { Op::Sext8 } else { Op::Sext16 }, Type::I32, value),
            8 | 16 => self.with_constant(Op::And, value, (1 << bits) - 1),
            _ => value,
        };
        if self.function[value].ty.bits() < ty.bits() {
            value = self.unary(if is_signed { Op::ExtendS } else { Op::ExtendU }, Type::I64, value);
        }
        if ty.is_float() { self.unary(Op::Bitcast, ty, value) } else { value }
    }

    /// Appends a store, and removes one in the open block that it overwrites before anything can tell.
    pub fn store(&mut self, store: Node) -> Value {
        let dead = self.overwritten_by(&store);
        let value = self.append(store);
        if let Some(dead) = dead {
            self.function.nodes[dead].op = Op::Nop;
            // If this store traps, the earlier one would have.
            let (positions, index) = (&mut self.function.positions, value.index() as u32);
            let own = positions.current();
            positions.start_run(index, positions.location(dead.index() as u32));
            positions.start_run(index + 1, own);
        }
        self.memory.note_write(value);
        value
    }

    #[inline]
    fn overwritten_by(&self, store: &Node) -> Option<Value> {
        let f = &self.function;
        let oldest = self.block_start.max(Value::new(f.nodes.len().saturating_sub(MAX_OVERWRITE_DISTANCE)));
        let mut state = self.memory.current;
        while let Some(&Change::Write(earlier, before)) = self.memory.changes.get(state)
            && earlier >= oldest
        {
            if f[earlier].op == store.op && self.covers(store, &f[earlier]) {
                return self.is_unobserved(earlier).then_some(earlier);
            } else if store.op == Op::MemoryStore {
                // Had the earlier store trapped, no write after it would have been made.
                return None;
            }
            state = before;
        }
        None
    }

    /// Whether a store writes all of an earlier one's bytes, and traps exactly if that one does.
    #[inline]
    fn covers(&self, store: &Node, earlier: &Node) -> bool {
        let f = &self.function;
        if store.op == Op::MemoryStore {
            let extent = |node: &Node| (node.access().offset, node.access().bits(node.ty));
            return extent(store) == extent(earlier) && f.same(store.x(), earlier.x());
        }
        matches!(f.overlap(&f.footprint(store), &f.footprint(earlier)), Overlap::Inside(_))
    }

    /// Whether no node after a store in the open block reads its bytes or may leave.
    fn is_unobserved(&self, store: Value) -> bool {
        let (f, written) = (&self.function, self.function.footprint(&self.function[store]));
        span(store.index() as u32 + 1, f.nodes.len() as u32).all(|value| match f[value].op {
            Op::Load => f.overlap(&written, &f.footprint(&f[value])) == Overlap::Apart,
            _ => !f.effects(value).any(Effects::READS | Effects::LEAVES),
        })
    }

    /// An earlier call that is sure to have given the results that this one would. It has not been appended.
    pub fn equal_call(&self, call: &Node, result_types: &[Type]) -> Option<Value> {
        let f = &self.function;
        let operands = &f.pool[call.x().index()..][..call.y().index()];
        let is_equal = |&&(earlier, state): &&(Value, State)| {
            (f[earlier].op, f[earlier].detail, f[earlier].z()) == (call.op, call.detail, call.z())
                && (call.call_effect() == CallEffect::Pure || state == self.memory.current)
                && f.operands(earlier).len() == operands.len()
                && f.operands(earlier).iter().zip(operands).all(|(&a, &b)| f.same(a, b))
                && f.result_types(earlier).eq(result_types.iter().copied())
                && self.sees(earlier)
        };
        self.memory.calls.iter().rev().take(RECENT_CALLS).find(is_equal).map(|&(earlier, _)| earlier)
    }

    /// Appends a call, an intrinsic or any other node whose effects the reducers do not look into.
    #[inline]
    pub fn effect(&mut self, node: Node) -> Value {
        let value = self.append(node);
        if node.is_call() {
            self.straight_start = value;
        }
        match node.written_class() {
            Some(_) => self.memory.note_write(value),
            None if node.is_call() => self.memory.calls.push((value, self.memory.current)),
            None => {}
        }
        value
    }
}
