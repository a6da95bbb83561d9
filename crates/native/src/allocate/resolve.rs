//! Turns the forward pass's decisions into final moves.
//!
//! Each edge makes what its source left into what its target expects. A value is stored either once, at its
//! definition, or wherever it leaves a dirty register, whichever runs less often.

use super::{Allocator, Move, Place, moves};
use crate::machine::{EdgeInfo, Machine, Origin, Span, Vreg};
use crate::registers::{Reg, RegSet, RegisterFile};

/// Storing at the definition is smaller, so it wins unless it runs this many times as often.
const DEF_BIAS: f32 = 1.1;
/// An edge's moves run before its branch if the edge takes this share of the block's frequency.
const HOISTED_SHARE: f32 = 0.24;
const MAX_HOISTED: usize = 3;

/// One move on an edge, before slots are known. No register means the value's slot, or the constant.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub value: Vreg,
    pub from: Reg,
    /// The phi that receives it, or the value itself.
    pub receiver: Vreg,
    pub to: Reg,
    /// Whether the value's slot may be out of date.
    dirty: bool,
    pub is_argument: bool,
}

impl Allocator {
    /// Needs [`assign`](Self::assign) first.
    pub fn resolve(&mut self, machine: &Machine, file: &RegisterFile) {
        self.transfers.clear();
        self.allocation.on_edge.clear();
        self.allocation.on_edge.resize(machine.edges.len(), Span::default());
        for block in (0..machine.blocks.len()).filter(|&block| machine.blocks[block].incoming.len() > 1) {
            if machine.is_cancelled() {
                return;
            }
            self.state.restore(self.entries[block]);
            for &edge in machine.incoming(block) {
                let start = self.transfers.len();
                self.list_transfers(machine, &machine.edges[edge as usize]);
                if start < self.transfers.len() {
                    self.allocation.on_edge[edge as usize] = Span::new(start, self.transfers.len());
                }
            }
        }
        self.locate_states(machine);
        for (status, life) in self.status.values_mut().iter_mut().zip(self.liveness.lives.values()) {
            status.stored_at_def = status.needs_slot
                && status.store_cost > 0.0
                && machine.blocks[life.def_block as usize].frequency <= DEF_BIAS * status.store_cost;
        }
        self.assign_slots(machine);
        self.map_references(machine);
        if !machine.is_cancelled() && self.allocation.tracing_steps <= machine.room {
            self.write_moves(machine, file);
        }
    }

    /// The current state is that of the edge's target.
    fn list_transfers(&mut self, machine: &Machine, edge: &EdgeInfo) {
        let exit = self.exits[edge.from as usize];
        let mut supplied = RegSet::EMPTY;
        for (from, value) in self.state.contents(exit).filter(|&(_, value)| self.liveness.may_enter(edge.to, value)) {
            let to = self.state.reg(value);
            let transfer =
                Transfer { value, from, receiver: value, to, dirty: exit.dirty.has(from), is_argument: false };
            supplied |= to;
            if to != from && to != Reg::NONE {
                self.transfers.push(transfer);
            }
            if transfer.dirty && !self.state.dirty.has(to) {
                self.status[value].store_cost += edge.frequency;
                self.transfers.push(Transfer { to: Reg::NONE, ..transfer });
            }
        }
        for arg in &machine.args[edge.args.range()] {
            let (value, to) = (arg.value, self.state.reg(arg.param));
            let origin = machine.values[value].origin;
            // The value may have been banished since it was noted.
            let is_there = matches!(origin, Origin::Pinned(_)) || exit.occupied.has(arg.at);
            let from = if is_there { arg.at } else { Reg::NONE };
            supplied |= to;
            self.status[arg.param].needs_slot |= to == Reg::NONE;
            self.status[value].needs_slot |= from == Reg::NONE && matches!(origin, Origin::Block(_));
            if to != from || to == Reg::NONE {
                let dirty = exit.dirty.has(from);
                self.transfers.push(Transfer { value, from, receiver: arg.param, to, dirty, is_argument: true });
            }
        }
        for to in (self.state.occupied - supplied).iter() {
            let value = self.state.holder(to);
            self.status[value].needs_slot = !self.liveness.is_constant(value);
            self.transfers.push(Transfer {
                value,
                from: Reg::NONE,
                receiver: value,
                to,
                dirty: false,
                is_argument: false,
            });
        }
    }

    fn write_moves(&mut self, machine: &Machine, file: &RegisterFile) {
        self.allocation.moves.clear();
        self.allocation.before.clear();
        // Edges first, so that the instructions' moves lie together after them.
        for edge in 0..machine.edges.len() {
            if !self.allocation.on_edge[edge].is_empty() {
                self.sequence_edge(machine, file, edge);
            }
        }
        let has_slots = self.allocation.slot_count > 0;
        let mut next_edit = 0;
        for (block, info) in machine.blocks.iter().enumerate() {
            for index in info.insts.range() {
                self.allocation.before.push(self.allocation.moves.len() as u32);
                if has_slots {
                    self.store_new_values(machine, block, index);
                }
                while let Some(&(_, edit)) = self.edits.get(next_edit).filter(|&&(inst, _)| inst as usize == index) {
                    next_edit += 1;
                    self.write_edit(edit);
                }
            }
            if info.outgoing.len() == 2 {
                self.hoist_edge_moves(machine, block);
            }
        }
        self.allocation.before.push(self.allocation.moves.len() as u32);
    }

    fn sequence_edge(&mut self, machine: &Machine, file: &RegisterFile, edge: usize) {
        let slots = &self.allocation.slots;
        for transfer in &self.transfers[self.allocation.on_edge[edge].range()] {
            let (status, info) = (&self.status[transfer.value], &machine.values[transfer.value]);
            let from = match (transfer.from, info.origin) {
                (Reg::NONE, Origin::Constant(constant)) => Place::Constant(constant),
                (Reg::NONE, _) => Place::Slot(slots[transfer.value]),
                (reg, _) => Place::Reg(reg),
            };
            if transfer.to != Reg::NONE {
                self.parallel.push(Place::Reg(transfer.to), from, info.ty);
            } else if self.status[transfer.receiver].needs_slot {
                let is_stored = status.needs_slot && (!transfer.dirty || status.stored_at_def);
                if !(is_stored && slots[transfer.value] == slots[transfer.receiver]) {
                    self.parallel.push(Place::Slot(slots[transfer.receiver]), from, info.ty);
                }
            }
        }
        let out = &mut self.allocation.moves;
        let first = out.len();
        moves::sequence(&mut self.parallel, file, |step| out.push(step));
        self.allocation.on_edge[edge] = Span::new(first, out.len());
    }

    /// Stores what the previous instruction, or the block's phis, have just defined.
    #[inline]
    fn store_new_values(&mut self, machine: &Machine, block: usize, index: usize) {
        let info = &machine.blocks[block];
        let mut store = |reg: Reg, value: Vreg| {
            if self.status[value].stored_at_def {
                let slot = Place::Slot(self.allocation.slots[value]);
                self.allocation.moves.push(Move::copy(slot, Place::Reg(reg), machine.values[value].ty));
            }
        };
        if index > info.insts.start as usize {
            machine.operands[machine.insts[index - 1].defs()].iter().for_each(|def| store(def.at, def.value));
        } else if !info.params.is_empty() {
            let held = self.state.contents(self.entries[block]);
            held.filter(|&(_, value)| self.liveness.lives[value].def_block == block as u32)
                .for_each(|(reg, phi)| store(reg, phi));
        }
    }

    #[inline]
    fn write_edit(&mut self, mut edit: Move) {
        if let Place::Slot(value) = &mut edit.to {
            let status = &self.status[Vreg::new(*value as usize)];
            if status.stored_at_def || !status.needs_slot {
                return;
            }
        }
        for place in [&mut edit.to, &mut edit.from] {
            if let Place::Slot(value) = place {
                *value = self.allocation.slots[Vreg::new(*value as usize)];
            }
        }
        self.allocation.moves.push(edit);
    }

    /// Moves on a critical edge need a block and a jump of their own, unless they can run before the branch.
    fn hoist_edge_moves(&mut self, machine: &Machine, block: usize) {
        let (info, allocation) = (&machine.blocks[block], &mut self.allocation);
        let first = info.outgoing.start as usize;
        for (edge, other) in [(first, first + 1), (first + 1, first)] {
            let span = allocation.on_edge[edge];
            if span.is_empty()
                || span.len() > MAX_HOISTED
                || machine.edges[edge].frequency < HOISTED_SHARE * info.frequency
            {
                continue;
            }
            let (terminator, other) = (&machine.insts[info.insts.end as usize - 1], &machine.edges[other]);
            let mut needed = RegSet::EMPTY;
            machine.operands[terminator.operands()].iter().for_each(|operand| needed |= operand.at);
            machine.args[other.args.range()].iter().for_each(|arg| needed |= arg.at);
            for (reg, value) in self.state.contents(self.exits[block]) {
                needed |= if self.liveness.may_enter(other.to, value) { reg } else { Reg::NONE };
            }
            let is_harmless = |step: &Move| !step.is_swap && matches!(step.to, Place::Reg(reg) if !needed.has(reg));
            if allocation.moves[span.range()].iter().all(is_harmless) {
                allocation.moves.extend_from_within(span.range());
                allocation.on_edge[edge] = Span::default();
                return;
            }
        }
    }
}
