//! The part of emission that every target shares: the walk over the layout, edges, switches and the way to traps.

use sheerleg_ir::{Function, Trap, Value};
use sheerleg_opt::Schedule;

use sheerleg_opt::Stopped;

use crate::allocate::{Allocation, Move};
use crate::calls::Usage;
use crate::exits::{Sites, Speculation};
use crate::frame::Frame;
use crate::layout::{Layout, Piece};
use crate::machine::{Inst, Machine};
use crate::origins::Stretch;
use crate::registers::Reg;
use crate::select::Lowering;
use crate::stream::{Encoding, Label, Mark, Stream};
use crate::{Code, CompileError};

/// Only loops of at most this many blocks, without calls or inner loops, are aligned.
const ALIGNED_BLOCKS: u32 = 4;
/// A block that ends in a wide switch is repeated in the jumps back to it, if it has at most this many instructions.
const REPEATED_INSTRUCTIONS: usize = 8;
const WIDE_SWITCH: usize = 16;
/// A switch's first case is tested for before the table if it takes this share of the frequency.
const USUAL_CASE: f32 = 0.9;
/// A return that runs less often than this jumps to an earlier epilogue.
const RARE_RETURN: f32 = 0.2;

/// A target. Its value is what its emitter remembers from one instruction to the next.
pub(crate) trait Isa: Encoding + Default {
    type Rule: Lowering;

    /// The distance from the stack pointer to the return address after the prologue.
    fn frame_depth(emitter: &Emitter<Self>) -> u32;
    /// Called at the start of each stub, and of each copy of a block.
    fn start_piece(emitter: &mut Emitter<Self>, piece: Piece);
    fn prologue(emitter: &mut Emitter<Self>);
    /// One of the allocator's moves. The flags are dead between instructions.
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
        let order = self.schedule.loops().order();
        self.schedule.dominators().dominates(order[dominator as usize], order[block as usize])
    }
}

/// A trap, the depth of the stack, and the instruction if its source position must be told from the others.
type TrapSite = (Trap, u32, Option<u32>);

#[derive(Default)]
pub(crate) struct Buffers<T: Isa> {
    pub stream: Stream<T>,
    /// If present, gets the start of each stretch of code.
    pub stretches: Option<Vec<(Mark, Stretch)>>,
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
    stretches: Option<&'a mut Vec<(Mark, Stretch)>>,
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
        self.stretches.iter_mut().for_each(Vec::clear);
        self.tables.clear();
        let mut emitter = Emitter {
            p: *program,
            rules,
            out: &mut self.stream,
            own: &mut self.own,
            stretches: self.stretches.as_mut(),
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
        emitter.start_stretch(Stretch::Stubs);
        if !machine.exits.list.is_empty() {
            emitter.exit_stubs(frame_depth);
        }
        let Emitter { sites, toggles, .. } = emitter;
        for &((trap, depth, own), label) in &self.traps {
            if let Some(stretches) = &mut self.stretches {
                stretches.push((self.stream.mark(), own.map_or(Stretch::Stubs, Stretch::Trap)));
            }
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

impl<T: Isa> Emitter<'_, T> {
    fn piece(&mut self, piece: Piece, frame_depth: u32) {
        let machine = self.p.machine;
        let edge = (piece.0 as usize).checked_sub(machine.blocks.len());
        self.block = edge.map_or(piece.0, |edge| machine.edges[edge].from);
        if edge.is_none() && self.deserves_alignment() {
            self.out.align();
        }
        self.out.bind(Label(piece.0));
        self.start_stretch(Stretch::Glue(self.block));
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
        for index in self.p.machine.blocks[self.block as usize].insts.range() {
            for step in self.p.allocation.before(index) {
                self.start_stretch(Stretch::Glue(self.block));
                T::step(self, step);
            }
            (self.inst, self.index) = (self.p.machine.insts[index], index as u32);
            self.cursor = self.inst.first_operand as usize;
            self.start_stretch(Stretch::Instruction(self.block, index as u32));
            T::rule(self, &self.rules[index]);
        }
    }

    #[inline]
    fn start_stretch(&mut self, stretch: Stretch) {
        if let Some(stretches) = &mut self.stretches {
            stretches.push((self.out.mark(), stretch));
        }
    }

    #[inline]
    fn deserves_alignment(&self) -> bool {
        let (blocks, header) = (&self.p.machine.blocks, self.block as usize);
        let end = blocks[header].loop_end;
        end != 0
            && end - self.block <= ALIGNED_BLOCKS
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

    /// Where to jump in order to trap.
    pub fn trap_label(&mut self, trap: Trap) -> Label {
        let own = (!self.p.function.positions().is_empty()).then_some(self.index);
        let site = (trap, self.depth, own);
        let known = self.traps.iter().rev().take_while(|known| known.0.2 == own).find(|known| known.0 == site);
        known.map(|known| known.1).unwrap_or_else(|| {
            let label = self.out.label();
            self.traps.push((site, label));
            label
        })
    }

    pub fn trap_if(&mut self, condition: impl Into<T::Form>, trap: Trap) {
        let label = self.trap_label(trap);
        self.out.jump_if(condition, label);
    }

    /// A rare return jumps to an earlier epilogue if that is long. Otherwise one starts here, and this is false.
    pub fn reuses_epilogue(&mut self, is_long: bool) -> bool {
        let is_rare = self.p.machine.blocks[self.block as usize].frequency < RARE_RETURN;
        if let Some(epilogue) = self.epilogue.filter(|_| is_rare && is_long) {
            self.out.jump(epilogue);
            return true;
        }
        let epilogue = self.out.label();
        self.out.bind(*self.epilogue.insert(epilogue));
        false
    }

    #[inline]
    pub fn first_edge(&self) -> usize {
        self.p.machine.blocks[self.block as usize].outgoing.start as usize
    }

    #[inline]
    fn start_of(&self, edge: usize) -> Piece {
        self.p.layout.start_of(self.p.machine, edge)
    }

    #[inline]
    pub fn go_to(&mut self, piece: Piece) {
        if piece != self.following {
            self.out.jump(Label(piece.0));
        }
    }

    /// An edge's own code, and the jump to its target.
    pub fn take_edge(&mut self, edge: usize) {
        let (frame, info) = (self.p.frame, &self.p.machine.edges[edge]);
        if frame.covers(info.to) && !frame.covers(info.from) {
            T::prologue(self);
        }
        for step in &self.p.allocation.moves[self.p.allocation.on_edge[edge].range()] {
            T::step(self, step);
        }
        let target = self.p.layout.end_of(self.p.machine, edge);
        if target.0 <= self.block && self.is_repeatable(target.0) && !self.p.machine.blocks[self.block as usize].cold {
            self.block = target.0;
            T::start_piece(self, target);
            return self.instructions();
        }
        self.go_to(target);
    }

    /// Whether a block is an interpreter's dispatch, a copy of which saves each handler a jump.
    #[inline]
    fn is_repeatable(&self, block: u32) -> bool {
        let info = &self.p.machine.blocks[block as usize];
        info.outgoing.len() >= WIDE_SWITCH
            && info.loop_end != 0
            && info.insts.len() <= REPEATED_INSTRUCTIONS
            && !info.has_call
            && self.p.machine.exits.list.is_empty()
    }

    /// Whether a branch should negate its condition, where it then jumps, and where it goes otherwise.
    #[inline]
    pub fn branch_targets(&self) -> (bool, Piece, Piece) {
        let (edge, edges) = (self.first_edge(), &self.p.machine.edges);
        let (taken, other) = (self.start_of(edge), self.start_of(edge + 1));
        if taken == self.following || other != self.following && edges[edge].frequency < edges[edge + 1].frequency {
            (true, other, taken)
        } else {
            (false, taken, other)
        }
    }

    /// `is_below` compares the index with a bound, and gives the condition to look for.
    pub fn compare_cases(&mut self, switch: Value, is_below: impl Fn(&mut Self, u32) -> T::Form) {
        let (cases, mut end) = (self.p.function.cases(switch), 0);
        for run in cases.chunk_by(u32::eq) {
            let target = self.start_of(self.first_edge() + run[0] as usize);
            end += run.len();
            if end == cases.len() {
                return self.go_to(target);
            }
            let condition = is_below(self, end as u32);
            self.out.jump_if(condition, Label(target.0));
        }
    }

    /// Sends an index past a switch's table to the default, unless the table is padded, and gives the table's offset
    /// in the data. `reaches` compares the index with a bound, and gives the condition that it is not below.
    pub fn case_table(
        &mut self,
        switch: Value,
        padded: Option<u16>,
        reaches: impl Fn(&mut Self, u32) -> T::Form,
    ) -> u32 {
        let (p, first_edge) = (self.p, self.first_edge());
        let label = move |&case: &u32| Label(p.layout.start_of(p.machine, first_edge + case as usize).0);
        let (default, cases) = p.function.cases(switch).split_last().expect("a switch has a default");
        let frequency = |case: u32| p.machine.edges[first_edge + case as usize].frequency;
        if frequency(cases[0]) >= USUAL_CASE * p.machine.blocks[self.block as usize].frequency {
            let (condition, others) = (reaches(self, 1), self.out.label());
            self.out.jump_if(condition, others);
            self.out.jump(label(&cases[0]));
            self.out.bind(others);
        }
        if padded.is_none() {
            let condition = reaches(self, cases.len() as u32);
            self.out.jump_if(condition, label(default));
        }
        let entries = cases.iter().chain(std::iter::repeat(default)).take(padded.map_or(cases.len(), usize::from));
        if let Some(&(_, table)) = self.tables.iter().rev().take(8).find(|&&(known, _)| known == switch) {
            return table;
        }
        let table = self.out.table(entries.map(label));
        if self.is_repeatable(self.block) {
            self.tables.push((switch, table));
        }
        table
    }
}
