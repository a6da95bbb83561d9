//! Which blocks, values and source positions each stretch of machine code is for.
//!
//! Selection lists the [`Roots`] of the instructions that matter, and the emitter's [`Tracer`] follows that list. Any
//! other instruction costs each of them one comparison.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Effect, Function, Op, PositionId, Value};
use sheerleg_opt::Observer;

use crate::Positions;
use crate::machine::Vreg;
use crate::select::Selection;
use crate::stream::{Encoding, Mark, Stream};

/// How much of the code is traced.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    #[default]
    Nothing,
    /// The positions of the instructions that can trap or that call.
    Traps,
    /// The position of every byte.
    Positions,
    /// That, and the stretches for an observer.
    Values,
}

/// For each operation, the least detail at which its instructions are traced.
const LEAST_DETAIL: [Detail; Op::ALL.len()] = {
    let (mut details, mut index) = ([Detail::Positions; _], 0);
    while index < Op::ALL.len() {
        let op = Op::ALL[index];
        if matches!((op, op.effect()), (Op::Trap, _) | (_, Effect::Traps | Effect::Writes)) && !matches!(op, Op::Store)
        {
            details[op as usize] = Detail::Traps;
        }
        index += 1;
    }
    details
};

/// The node that some instructions were selected for.
#[derive(Clone, Copy)]
struct Root {
    /// How many instructions there are from the first of them to the function's end.
    remaining: u32,
    node: Value,
    /// Whether it is a load that another node's instruction has taken over, and whose fault that answers for.
    is_absorbed: bool,
}

/// Last first, as selection goes.
#[derive(Default)]
pub(crate) struct Roots {
    detail: Detail,
    /// It starts with one that no instruction has.
    list: Vec<Root>,
    /// For each block, last first, the index of the first root that is not before it.
    firsts: Vec<u32>,
}

impl Roots {
    pub fn reset(&mut self, detail: Detail) {
        self.detail = detail;
        self.list.clear();
        self.list.push(Root { remaining: 0, node: Value::NONE, is_absorbed: false });
        self.firsts.clear();
    }

    /// Called when a node's instructions have been selected, which makes so many.
    #[inline]
    pub fn note(&mut self, op: Op, node: Value, selected: usize) {
        if self.detail >= LEAST_DETAIL[op as usize] {
            self.list.push(Root { remaining: selected as u32, node, is_absorbed: false });
        }
    }

    /// Called while the instruction that takes over a `memory_load` is being selected, after so many others.
    #[inline]
    pub fn note_absorbed(&mut self, load: Value, selected: usize) {
        if self.detail != Detail::Nothing {
            self.list.push(Root { remaining: selected as u32 + 1, node: load, is_absorbed: true });
        }
    }

    #[inline]
    pub fn end_block(&mut self) {
        self.firsts.push(self.list.len() as u32 - 1);
    }
}

/// Where a stretch of code starts, the position of its block, and its instruction's index and root if it has those.
type Stretch = (Mark, Option<u32>, Option<(u32, Value)>);

/// Follows the emitter.
#[derive(Default)]
pub(crate) struct Tracer {
    detail: Detail,
    instructions: u32,
    /// The next root, and the index of its instruction.
    next: usize,
    next_index: u32,
    root: Value,
    /// The location of the latest run.
    location: Option<PositionId>,
    runs: Vec<(Mark, Option<PositionId>)>,
    stretches: Vec<Stretch>,
    rows: Vec<u8>,
}

impl Tracer {
    pub fn reset(&mut self, roots: &Roots, instructions: usize) {
        (self.detail, self.instructions) = (roots.detail, instructions as u32);
        (self.root, self.location) = (Value::NONE, None);
        self.runs.clear();
        self.stretches.clear();
    }

    #[inline]
    pub fn start_block(&mut self, roots: &Roots, block: u32) {
        self.next = roots.firsts[roots.firsts.len() - 1 - block as usize] as usize;
        (self.next_index, self.root) = (self.instructions - roots.list[self.next].remaining, Value::NONE);
    }

    /// Called before each instruction of a block.
    #[inline(always)]
    pub fn instruction<E: Encoding>(
        &mut self,
        (function, roots): (&Function, &Roots),
        out: &Stream<E>,
        block: u32,
        index: u32,
    ) {
        if self.detail > Detail::Traps {
            let faulting = if index == self.next_index { self.pass_roots(roots) } else { self.root };
            self.start_stretch((out.mark(), Some(block), Some((index, self.root))), location_of(function, faulting));
        } else if index == self.next_index {
            let location = function.positions().location(self.pass_roots(roots).index() as u32);
            if std::mem::replace(&mut self.location, location) != location {
                self.runs.push((out.mark(), location));
            }
        }
    }

    /// Moves past the roots of one instruction, and gives the node whose fault it would be.
    #[inline(always)]
    fn pass_roots(&mut self, roots: &Roots) -> Value {
        loop {
            let &[following, root] = roots.list[..=self.next].last_chunk().expect("the list starts with a spare root");
            if !root.is_absorbed {
                self.root = root.node;
            }
            self.next -= 1;
            if following.remaining != root.remaining {
                self.next_index = self.instructions - following.remaining;
                return root.node;
            }
        }
    }

    /// Called before moves, which cannot trap.
    #[inline]
    pub fn moves<E: Encoding>(&mut self, out: &Stream<E>, block: u32) {
        if self.detail > Detail::Traps {
            self.start_stretch((out.mark(), Some(block), None), None);
        }
    }

    /// Called before a prologue in the middle of the code, with its block, and before each stub after the last block.
    pub fn start_other(&mut self, mark: Mark, block: Option<u32>, location: Option<PositionId>) {
        self.root = Value::NONE;
        self.start_stretch((mark, block, None), location);
    }

    /// The location of a trap that the current instruction jumps to.
    pub fn trap_location(&self, function: &Function) -> Option<PositionId> {
        location_of(function, self.root)
    }

    #[inline(never)]
    fn start_stretch(&mut self, stretch: Stretch, location: Option<PositionId>) {
        if self.detail == Detail::Values {
            self.stretches.push(stretch);
        }
        if location != self.location {
            if self.runs.pop_if(|run| run.0 == stretch.0).is_some() {
                self.location = self.runs.last().and_then(|run| run.1);
            }
            if std::mem::replace(&mut self.location, location) != location {
                self.runs.push((stretch.0, location));
            }
        }
    }

    /// The source positions of the finished code, if its function has any.
    pub fn positions<E: Encoding>(&mut self, function: &Function, stream: &Stream<E>) -> Option<Positions> {
        let (calls, is_sparse) = (function.positions().inlined_calls(), self.detail == Detail::Traps);
        let read = |&(mark, location): &(Mark, _)| (stream.offset(mark), location);
        (!function.positions().is_empty()).then(|| Positions::pack(&self.runs, read, calls, is_sparse, &mut self.rows))
    }

    pub fn report<R, E: Encoding>(
        &self,
        function: &Function,
        selection: &Selection<R>,
        stream: &Stream<E>,
        observer: &mut dyn Observer,
    ) {
        let machine = &selection.machine;
        let mut value_of = IdMap::<Vreg, Value>::default();
        value_of.reset(machine.values.len(), Value::NONE);
        for value in (0..function.nodes().len()).map(Value::new).filter(|&value| selection.vreg_of(value) != Vreg::NONE)
        {
            value_of[selection.vreg_of(value)] = value;
        }

        for &(mark, position, instruction) in &self.stretches {
            let mut values = Vec::new();
            if let Some((index, root)) = instruction {
                // The entry's first instructions have no root.
                if root != Value::NONE {
                    values = covered(function, selection, root);
                }
                let operands = &machine.operands[machine.insts[index as usize].operands()];
                values.extend(operands.iter().filter_map(|operand| value_of.get(operand.value)));
            }
            values.retain(|&value| value != Value::NONE);
            let block = position.map(|position| selection.order.blocks[position as usize]);
            observer.code_emitted(stream.offset(mark), block, &values);
        }
    }
}

#[inline]
fn location_of(function: &Function, node: Value) -> Option<PositionId> {
    function.positions().location(node.index() as u32).filter(|_| node != Value::NONE)
}

/// A node, and the operands that its rule took over, such as a comparison or an address.
fn covered<R>(function: &Function, selection: &Selection<R>, root: Value) -> Vec<Value> {
    const MOST: usize = 16;
    let (mut values, mut next) = (vec![root], 0);
    while let Some(&user) = values.get(next).filter(|_| values.len() < MOST) {
        let is_covered = |&&operand: &&Value| {
            selection.vreg_of(operand) == Vreg::NONE && function[operand].op.effect() != Effect::Constant
        };
        values.extend(function.operands(user).iter().take(MOST).filter(is_covered));
        next += 1;
    }
    values
}
