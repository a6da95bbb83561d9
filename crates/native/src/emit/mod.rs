//! The part of emission that every target shares: the walk over the layout.

mod jumps;

use sheerleg_ir::{Block, Function, PositionId, Trap, Value};
use sheerleg_opt::{Schedule, Stopped};

use crate::allocate::{Allocation, Move};
use crate::calls::Usage;
use crate::exits::{Sites, Speculation};
use crate::frame::Frame;
use crate::layout::{Layout, Piece};
use crate::machine::{Inst, Machine};
use crate::origins::{Roots, Tracer};
use crate::registers::Reg;
use crate::select::Lowering;
use crate::stream::{Encoding, Label, Mark, Stream};
use crate::{Code, CompileError};

/// Only loops of at most this many blocks, without calls or inner loops, are aligned.
const ALIGNED_BLOCKS: u32 = 4;

/// A target. Its value is what its emitter remembers from one instruction to the next.
pub(crate) trait Isa: Encoding + Default {
    type Rule: Lowering;

    /// The distance from the stack pointer to the return address after the prologue.
    fn frame_depth(emitter: &Emitter<Self>) -> u32;
    /// Called at the start of each stub, and of each copy of a block.
    fn start_piece(emitter: &mut Emitter<Self>, piece: Piece);
    fn prologue(emitter: &mut Emitter<Self>);
    /// One of the allocator's moves. The flags are dead, except after a [flag source](crate::flags).
    fn step(emitter: &mut Emitter<Self>, step: &Move);
    fn rule(emitter: &mut Emitter<Self>, rule: &Self::Rule);
    fn trap(out: &mut Stream<Self>, trap: Trap);
    /// Leaves an exit's index where [`deoptimize`](Isa::deoptimize) and the runtime expect it.
    fn name_exit(emitter: &mut Emitter<Self>, exit: u32);
    /// Calls the runtime for the named exit, traps if that failed, and returns from the function.
    fn deoptimize(emitter: &mut Emitter<Self>);
    /// Whether the function must be emitted once more, now that its size is known.
    fn asks_again(&mut self, _: &Code) -> bool {
        false
    }
}

/// Everything that earlier phases decided about a function.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub function: &'a Function,
    pub schedule: &'a Schedule,
    /// The block at each position.
    pub blocks: &'a [Block],
    pub roots: &'a Roots,
    pub usage: Usage,
    pub machine: &'a Machine,
    pub allocation: &'a Allocation,
    pub frame: &'a Frame,
    pub layout: &'a Layout,
}

impl Program<'_> {
    /// Whether one block, by its position, dominates another.
    #[inline]
    pub fn dominates(&self, dominator: u32, block: u32) -> bool {
        self.schedule.dominators().dominates(self.blocks[dominator as usize], self.blocks[block as usize])
    }
}

/// A trap, the depth of the stack, and the source position to report.
type TrapSite = (Trap, u32, Option<PositionId>);

#[derive(Default)]
pub(crate) struct Buffers<T: Isa> {
    pub stream: Stream<T>,
    pub tracer: Tracer,
    /// The out-of-line instruction for each trap, at each depth of the stack.
    traps: Vec<(TrapSite, Label)>,
    tables: Vec<(Value, u32)>,
    own: T,
}

pub(crate) struct Emitter<'a, T: Isa> {
    pub p: Program<'a>,
    rules: &'a [T::Rule],
    pub out: &'a mut Stream<T>,
    pub own: &'a mut T,
    /// Owned for the while, since a borrow would add a load to every instruction.
    tracer: Tracer,
    traps: &'a mut Vec<(TrapSite, Label)>,
    /// As in [`SavedRegisters`](crate::SavedRegisters).
    pub toggles: Vec<Mark>,
    pub block: u32,
    /// The piece that comes next in the layout.
    pub following: Piece,
    /// The distance from the stack pointer to the return address.
    pub depth: u32,
    /// The current instruction, and the next of its operands to take.
    pub inst: Inst,
    pub index: u32,
    pub cursor: usize,
    epilogue: Option<Label>,
    /// The table of each switch that may be repeated.
    tables: &'a mut Vec<(Value, u32)>,
    pub sites: Sites,
}

impl<T: Isa> Buffers<T> {
    pub fn emit(&mut self, program: &Program, rules: &[T::Rule], code: &mut Code) -> Result<(), CompileError> {
        loop {
            self.emit_once(program, rules, code)?;
            if !self.own.asks_again(code) {
                return Ok(());
            }
        }
    }

    fn emit_once(&mut self, program: &Program, rules: &[T::Rule], code: &mut Code) -> Result<(), CompileError> {
        let machine = program.machine;
        self.stream.reset(machine.blocks.len() + machine.edges.len());
        self.traps.clear();
        self.tracer.reset(program.roots, machine.insts.len());
        self.tables.clear();
        let mut emitter = Emitter {
            p: *program,
            rules,
            out: &mut self.stream,
            own: &mut self.own,
            tracer: std::mem::take(&mut self.tracer),
            traps: &mut self.traps,
            toggles: Vec::new(),
            tables: &mut self.tables,
            block: 0,
            following: Piece(0),
            depth: 0,
            inst: Inst::default(),
            cursor: 0,
            epilogue: None,
            index: 0,
            sites: Sites::default(),
        };
        let (order, frame_depth) = (&program.layout.order, T::frame_depth(&emitter));
        for (index, &piece) in order.iter().enumerate() {
            if machine.is_cancelled() {
                return Err(Stopped::Cancelled.into());
            }
            emitter.following = order.get(index + 1).copied().unwrap_or(Piece(u32::MAX));
            emitter.piece(piece, frame_depth);
        }
        emitter.tracer.start_other(emitter.out.mark(), None, None);
        if !machine.exits.list.is_empty() {
            emitter.exit_stubs(frame_depth);
        }
        let Emitter { sites, toggles, tracer, .. } = emitter;
        self.tracer = tracer;
        for &((trap, depth, location), label) in &self.traps {
            self.tracer.start_other(self.stream.mark(), None, location);
            self.stream.bind(label);
            self.stream.set_depth(depth);
            T::trap(&mut self.stream, trap);
        }
        code.frame_bytes = frame_depth + 8;
        self.stream.finish(code)?;
        code.saved.set = program.frame.saved;
        code.saved.toggles = toggles.iter().map(|&mark| self.stream.offset(mark)).collect();
        let emitted = sites.finish(&self.stream, code, frame_depth);
        code.speculation = Speculation::new(program.function, machine, program.allocation, program.frame, emitted);
        Ok(())
    }
}

impl<'a, T: Isa> Emitter<'a, T> {
    #[inline]
    pub fn rule_at(&self, instruction: usize) -> &'a T::Rule {
        &self.rules[self.rules.len() - 1 - instruction]
    }

    fn piece(&mut self, piece: Piece, frame_depth: u32) {
        let machine = self.p.machine;
        let edge = (piece.0 as usize).checked_sub(machine.blocks.len());
        self.block = edge.map_or(piece.0, |edge| machine.edges[edge].from);
        if edge.is_none() && self.deserves_alignment() {
            self.out.align();
        }
        self.out.bind(Label(piece.0));
        self.tracer.moves(self.out, self.block);
        let (is_covered, is_entry) = (self.p.frame.covers(self.block), piece == Piece(0));
        self.set_depth(if is_covered && !is_entry { frame_depth } else { 0 });
        T::start_piece(self, piece);
        if is_covered && is_entry {
            T::prologue(self);
        }
        match edge {
            Some(edge) => self.take_edge(edge),
            None => self.instructions(),
        }
    }

    fn instructions(&mut self) {
        self.tracer.start_block(self.p.roots, self.block);
        for index in self.p.machine.blocks[self.block as usize].insts.range() {
            for step in self.p.allocation.before(index) {
                self.tracer.moves(self.out, self.block);
                T::step(self, step);
            }
            (self.inst, self.index) = (self.p.machine.insts[index], index as u32);
            self.cursor = self.inst.first_operand as usize;
            self.tracer.instruction((self.p.function, self.p.roots), self.out, self.block, index as u32);
            T::rule(self, self.rule_at(index));
        }
    }

    #[inline]
    fn deserves_alignment(&self) -> bool {
        let (blocks, header) = (&self.p.machine.blocks, self.p.layout.header_at(self.block) as usize);
        let end = blocks[header].loop_end;
        end != 0
            && end - header as u32 <= ALIGNED_BLOCKS
            && !blocks[header].cold
            && blocks[header..end as usize].iter().all(|block| !block.has_call && [0, end].contains(&block.loop_end))
    }

    #[inline]
    pub fn set_depth(&mut self, depth: u32) {
        self.depth = depth;
        self.out.set_depth(depth);
    }

    /// Notes the depth within a sequence that neither calls nor faults, which only an exact unwind table shows.
    #[inline]
    pub fn note_depth(&mut self, depth: u32) {
        if self.p.frame.is_exact {
            self.out.set_depth(depth);
        }
    }

    /// The same for the bytes of arguments to pop.
    pub fn note_popped(&mut self, bytes: u32) {
        if self.p.frame.is_exact {
            self.out.set_popped(bytes);
        }
    }

    /// Notes that the frame stops holding the saved registers, or holds them again.
    #[inline]
    pub fn toggle_saved(&mut self) {
        if self.p.frame.is_exact {
            self.toggles.push(self.out.mark());
        }
    }

    /// Takes the next operand, which is in a register.
    #[inline]
    pub fn reg(&mut self) -> Reg {
        self.cursor += 1;
        self.p.machine.operands[self.cursor - 1].at
    }
}
