//! Register allocation: one forward pass over SSA that spills and assigns together.
//!
//! A live value is in one register or else in its stack slot. A register is *dirty* if the slot may not hold its
//! value too. Each block starts from what its predecessors left (`merges`) or from a plan for its loop (`loops`), and
//! each instruction takes registers as it needs them (`instructions`). Afterwards `resolve` reconciles the two ends
//! of each edge and decides where values are stored, and `slots` gives them room.

mod check;
mod choose;
mod exits;
mod instructions;
mod liveness;
mod loops;
mod merges;
mod moves;
mod references;
mod resolve;
mod slots;
mod state;

use std::mem;

pub(crate) use check::check;
use liveness::Liveness;
pub(crate) use moves::{Move, Place};
use sheerleg_flow::{IdMap, ParallelMoves};
use sheerleg_ir::Type;
use sheerleg_opt::Observer;
use state::{Saved, State};

use crate::machine::{BlockInfo, Machine, NEVER, Origin, Span, Vreg};
use crate::registers::{Reg, RegSet, RegisterFile};

/// The result, besides each operand's register.
#[derive(Default)]
pub(crate) struct Allocation {
    pub moves: Vec<Move>,
    /// Instruction `i` is preceded by the moves `before[i]..before[i + 1]`.
    before: Vec<u32>,
    /// The moves on each edge.
    pub on_edge: Vec<Span>,
    /// The eight-byte slot of each value that has one. A vector has an even slot and the next, which only vectors use.
    pub slots: IdMap<Vreg, u32>,
    pub slot_count: u32,
    pub has_vector_slots: bool,
    /// Every register that the function may change.
    pub written: RegSet,
    /// The values of frame states that are in registers, and each exit's share of them.
    pub held: Vec<(Vreg, Reg)>,
    pub held_at: Vec<Span>,
    /// Each call with each reference that lives across it, in order.
    pub references: Vec<(u32, Vreg)>,
    pub tracing_steps: u64,
}

impl Allocation {
    #[inline]
    pub fn before(&self, inst: usize) -> &[Move] {
        &self.moves[self.before[inst] as usize..self.before[inst + 1] as usize]
    }
}

/// What the allocator knows of one value.
#[derive(Clone, Copy)]
struct Status {
    /// The register that it last had or should have.
    home: Reg,
    /// Whether anything reads its slot, or it is a phi that starts there.
    needs_slot: bool,
    stored_at_def: bool,
    /// The header of the loop whose plan gave it its home.
    planned_by: u32,
    /// The blocks of a loop through which it sits unused in a register.
    idle: Span,
    /// The total frequency of its stores, if they stay where it leaves a register.
    store_cost: f32,
    /// Its entry in the list of a merge or a loop plan.
    tally: u32,
}

/// The buffers that outlast a function.
#[derive(Default)]
pub(crate) struct Allocator {
    liveness: Liveness,
    status: IdMap<Vreg, Status>,
    state: State,
    /// The registers where each merge or loop starts, and where each block ends.
    entries: Vec<Saved>,
    exits: Vec<Saved>,
    /// The block and the registers of each guard's exit so far.
    at_exits: Vec<(u32, Saved)>,
    in_states: IdMap<Vreg, bool>,
    /// Moves with the instruction that each precedes. Slots are still numbered by value.
    edits: Vec<(u32, Move)>,
    parallel: ParallelMoves<Place, Type>,
    open_loops: Vec<loops::OpenLoop>,
    heights: Vec<u8>,
    partly_planned_loops: u64,
    candidates: Vec<loops::Candidate>,
    votes: Vec<merges::Vote>,
    transfers: Vec<resolve::Transfer>,
    /// The values that need a slot.
    spilled: Vec<Vreg>,
    placed: Vec<(u32, Move)>,
    slots: slots::Slots,
    pub allocation: Allocation,
}

/// One run of the allocator. It owns what it works on, since a borrow would add a load to every access.
struct Pass {
    a: Allocator,
    machine: Machine,
    file: RegisterFile,
    block: u32,
    info: BlockInfo,
    inst: u32,
    /// The point of the block's next call.
    next_call: u32,
    /// The instruction of the next guard's exit.
    next_exit: u32,
    /// The header of the innermost loop, and the homes in its plan.
    header: u32,
    reserved: RegSet,
    written: RegSet,
    /// Callee-saved registers that will cost a save and a restore if they are taken.
    unopened: RegSet,
}

/// A function with this many instructions will save every callee-saved register anyway.
const LARGE_FUNCTION: usize = 300;

impl Allocator {
    /// Gives the steps that it took beyond those for the function's size.
    pub fn analyze(&mut self, machine: &mut Machine) -> u64 {
        self.liveness.compute(machine);
        self.liveness.extra_steps(machine)
    }

    /// Tells of the fallbacks that the last function needed.
    pub fn count_fallbacks(&self, observer: &mut dyn Observer) {
        observer.count("fallback: values with inexact liveness", self.liveness.inexact_values);
        observer.count("fallback: loops planned without their inner loops", self.partly_planned_loops);
        observer.count("fallback: phi inputs left out of slot sharing", self.slots.skipped);
    }

    /// Needs [`analyze`](Self::analyze) first.
    pub fn assign(&mut self, machine: &mut Machine, file: RegisterFile) {
        let status = Status {
            home: Reg::NONE,
            needs_slot: false,
            stored_at_def: false,
            planned_by: NEVER - 1,
            idle: Span::default(),
            store_cost: 0.0,
            tally: NEVER,
        };
        self.status.reset(machine.values.len(), status);
        self.state.reset(machine);
        self.entries.clear();
        self.exits.clear();
        self.at_exits.clear();
        self.edits.clear();
        self.open_loops.clear();
        self.heights.clear();
        self.partly_planned_loops = 0;

        let unopened = if machine.insts.len() >= LARGE_FUNCTION { RegSet::EMPTY } else { file.callee_saved };
        let (info, none) = (BlockInfo::default(), RegSet::EMPTY);
        let mut pass = Pass {
            next_exit: machine.exits.inst(machine.exits.list.len().wrapping_sub(1)),
            a: mem::take(self),
            machine: mem::take(machine),
            file,
            block: 0,
            info,
            inst: 0,
            next_call: NEVER,
            header: NEVER,
            reserved: none,
            written: none,
            unopened,
        };
        for block in 0..pass.machine.blocks.len() {
            if pass.machine.is_cancelled() {
                break;
            }
            pass.allocate_block(block);
        }
        (*self, *machine) = (pass.a, pass.machine);
        self.allocation.written = pass.written;
    }
}

impl Pass {
    fn allocate_block(&mut self, block: usize) {
        (self.block, self.info) = (block as u32, self.machine.blocks[block]);
        self.inst = self.info.insts.start;
        self.find_next_call(self.inst);
        self.close_loops();
        match *self.machine.incoming(block) {
            [] => {}
            [edge] => self.inherit(self.machine.edges[edge as usize].from),
            _ if self.info.loop_end != 0 => self.plan_loop(),
            _ => self.merge(),
        }
        let entry = if self.info.incoming.len() > 1 { self.a.state.save() } else { Saved::default() };
        self.a.entries.push(entry);

        for index in self.info.insts.range() {
            self.inst = index as u32;
            self.allocate_instruction();
            if self.inst == self.next_exit {
                self.pass_exit();
            }
        }

        for edge in &self.machine.edges[self.info.outgoing.range()] {
            for arg in &mut self.machine.args[edge.args.range()] {
                let life = &mut self.a.liveness.lives[arg.value];
                life.next_use = arg.next_use;
                life.weight -= edge.frequency;
                arg.at = self.a.state.reg(arg.value);
            }
        }
        let exit = if self.info.outgoing.is_empty() { Saved::default() } else { self.a.state.save() };
        self.a.exits.push(exit);
    }

    /// Starts from a predecessor's registers, less what is dead here.
    fn inherit(&mut self, predecessor: u32) {
        let Allocator { state, liveness, status, exits, .. } = &mut self.a;
        if predecessor + 1 == self.block {
            state.suspend();
        }
        let may_keep_constants = !(self.reserved & self.file.floats).is_empty();
        state.restore(exits[predecessor as usize], |value| {
            let is_kept = may_keep_constants && liveness.is_constant(value) && status[value].planned_by == self.header;
            liveness.is_live_in(self.block, value) | is_kept
        });
    }

    fn find_next_call(&mut self, from: u32) {
        let rest = &self.machine.insts[from as usize..self.info.insts.end as usize];
        let offset = if self.info.has_call { rest.iter().position(|inst| inst.is_call) } else { None };
        self.next_call = offset.map_or(NEVER, |offset| 2 * (from + offset as u32));
    }

    #[inline]
    fn class(&self, value: Vreg) -> RegSet {
        self.file.class(self.machine.values[value].ty)
    }

    /// Puts a value in a free register.
    #[inline]
    fn occupy(&mut self, reg: Reg, value: Vreg, dirty: bool) {
        self.a.state.occupy(reg, value, dirty);
        self.written |= reg;
        self.unopened -= reg;
        let status = &mut self.a.status[value];
        if status.planned_by != self.header {
            status.home = reg;
        }
    }

    /// Where to read a value now.
    #[inline]
    fn source(&mut self, value: Vreg) -> Place {
        match (self.a.state.reg(value), self.machine.values[value].origin) {
            (Reg::NONE, Origin::Constant(constant)) => Place::Constant(constant),
            (Reg::NONE, _) => {
                self.a.status[value].needs_slot = true;
                Place::Slot(value.index() as u32)
            }
            (reg, _) => Place::Reg(reg),
        }
    }

    /// Takes a live value out of its register.
    fn evict(&mut self, reg: Reg) {
        let value = self.a.state.holder(reg);
        if self.is_idle(value) {
            self.banish(value);
        } else if self.a.state.dirty.has(reg) {
            self.a.status[value].store_cost += self.info.frequency;
            let store = Move::copy(Place::Slot(value.index() as u32), Place::Reg(reg), self.machine.values[value].ty);
            self.a.edits.push((self.inst, store));
        }
        self.a.state.release(reg);
    }
}
