//! Turns the forward pass's decisions into final moves.
//!
//! Each edge makes what its source left into what its target expects. A value is stored either once, at its
//! definition, or wherever it leaves a dirty register, whichever runs less often.

use super::{Allocation, Allocator, Move, Place, moves};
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
            self.state.restore(self.entries[block], |_| true);
            for &edge in machine.incoming(block) {
                let start = self.transfers.len();
                self.list_transfers(machine, &machine.edges[edge as usize]);
                if start < self.transfers.len() {
                    self.allocation.on_edge[edge as usize] = Span::new(start, self.transfers.len());
                }
            }
        }
        self.locate_states(machine);
        self.spilled.clear();
        self.spilled.extend(self.status.iter().filter(|(_, status)| status.needs_slot).map(|(value, _)| value));
        for &value in &self.spilled {
            let (status, block) = (&mut self.status[value], self.liveness.lives[value].def_block as usize);
            status.stored_at_def =
                status.store_cost > 0.0 && machine.blocks[block].frequency <= DEF_BIAS * status.store_cost;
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
        let mut supplied = self.state.unchanged(exit) - (exit.dirty - self.state.dirty);
        for (from, value) in
            self.state.contents(exit.without(supplied)).filter(|&(_, value)| self.liveness.may_enter(edge.to, value))
        {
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
        self.placed.clear();
        self.store_new_values(machine);
        for index in 0..self.edits.len() {
            self.place_edit(self.edits[index]);
        }
        for edge in 0..machine.edges.len() {
            if !self.allocation.on_edge[edge].is_empty() {
                self.sequence_edge(machine, file, edge);
            }
        }
        for (block, _) in machine.blocks.iter().enumerate().filter(|(_, info)| info.outgoing.len() == 2) {
            self.hoist_edge_moves(machine, block);
        }

        self.placed.sort_by_key(|&(inst, _)| inst);
        let Allocation { moves, before, .. } = &mut self.allocation;
        before.clear();
        before.resize(machine.insts.len() + 1, 0);
        self.placed.iter().for_each(|&(inst, _)| before[inst as usize + 1] += 1);
        let mut total = moves.len() as u32;
        for start in before {
            total += *start;
            *start = total;
        }
        moves.extend(self.placed.iter().map(|&(_, step)| step));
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

    /// Stores values just after their instruction, or where the block of their phi starts.
    fn store_new_values(&mut self, machine: &Machine) {
        for &value in self.spilled.iter().filter(|&&value| self.status[value].stored_at_def) {
            let life = &self.liveness.lives[value];
            let reg = if life.def_point.is_multiple_of(2) {
                self.state
                    .contents(self.entries[life.def_block as usize])
                    .find(|held| held.1 == value)
                    .map(|held| held.0)
            } else {
                let defs = &machine.operands[machine.insts[life.def_point as usize / 2].defs()];
                defs.iter().find(|def| def.value == value).map(|def| def.at)
            };
            let (slot, ty) = (Place::Slot(self.allocation.slots[value]), machine.values[value].ty);
            self.placed.extend(reg.map(|reg| (life.def_point.div_ceil(2), Move::copy(slot, Place::Reg(reg), ty))));
        }
    }

    #[inline]
    fn place_edit(&mut self, (inst, mut edit): (u32, Move)) {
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
        self.placed.push((inst, edit));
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
                self.placed.extend(allocation.moves[span.range()].iter().map(|&step| (info.insts.end - 1, step)));
                allocation.on_edge[edge] = Span::default();
                return;
            }
        }
    }
}
