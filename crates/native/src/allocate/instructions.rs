//! Gives registers to the operands of one instruction.

use std::hint::select_unpredictable;

use super::choose::OPENING_COST;
use super::{Move, Pass, Place, moves};
use crate::machine::{Inst, NEVER, Operand, Rules, Vreg};
use crate::registers::{Reg, RegSet};

/// The registers that an instruction reads, and those of them that each rule or its last use concerns.
#[derive(Clone, Copy, Default)]
struct Reads {
    locked: RegSet,
    /// These and its temporaries cannot hold the result.
    late: RegSet,
    tied: RegSet,
    dying: RegSet,
}

impl Pass {
    #[inline]
    pub(super) fn allocate_instruction(&mut self) {
        let inst = self.machine.insts[self.inst as usize];
        if inst.clobbers.is_empty() { self.allocate_flexible(inst) } else { self.allocate_fixed(inst) }
    }

    /// Moves a value's next use past this one, and tells whether that was its last.
    #[inline(always)]
    fn advance(&mut self, operand: &Operand) -> bool {
        let life = &mut self.a.liveness.lives[operand.value];
        life.next_use = operand.next_use;
        life.weight -= self.info.frequency;
        self.is_dead_after(operand)
    }

    #[inline(always)]
    fn is_dead_after(&self, operand: &Operand) -> bool {
        operand.next_use > self.info.last_point()
            && !self.a.liveness.is_live_out(self.block, operand.value)
            && !self.is_kept_constant(operand.value)
    }

    #[inline]
    fn allocate_flexible(&mut self, inst: Inst) {
        let (mut reads, mut missing) = (Reads::default(), false);
        for index in inst.uses() {
            let operand = &mut self.machine.operands[index];
            operand.at = self.a.state.reg(operand.value);
            let operand = *operand;
            if operand.at == Reg::NONE { missing = true } else { self.read(&operand, &mut reads) }
        }
        if missing | (inst.temps != 0) {
            reads = self.prepare(inst, reads);
        }
        reads.dying.iter().for_each(|reg| self.a.state.release(reg));

        if inst.defs != 0 {
            let index = inst.first_operand as usize;
            let def = self.machine.operands[index];
            let crosses_call = self.crosses_call(def.value, def.spans_call);
            let reg = self.take_register(def.value, self.class(def.value) - reads.late, reads.tied, crosses_call);
            self.define(index, reg);
        }
    }

    #[inline]
    fn define(&mut self, index: usize, reg: Reg) {
        self.machine.operands[index].at = reg;
        let def = self.machine.operands[index];
        self.occupy(reg, def.value, true);
        if def.next_use == NEVER {
            self.a.state.release(reg);
        }
    }

    #[inline(always)]
    fn read(&mut self, operand: &Operand, reads: &mut Reads) {
        let reg = RegSet::from(operand.at);
        let only_if = |condition| select_unpredictable(condition, reg, RegSet::EMPTY);
        reads.locked |= reg;
        reads.late |= only_if(operand.rules.has(Rules::LATE));
        reads.tied |= only_if(operand.rules.has(Rules::TIED));
        if self.advance(operand) {
            reads.dying |= reg;
        }
    }

    /// Deals with the uses that are in no register, and with the temporaries.
    #[inline(never)]
    fn prepare(&mut self, inst: Inst, mut reads: Reads) -> Reads {
        for index in inst.uses() {
            let mut operand = self.machine.operands[index];
            if operand.at == Reg::NONE {
                operand.at = self.load(inst, &operand, reads.locked);
                self.machine.operands[index].at = operand.at;
                self.read(&operand, &mut reads);
            }
        }
        for index in inst.temps() {
            let reg = self.spare_register(self.file.ints - reads.locked - reads.late);
            self.machine.operands[index].at = reg;
            self.written |= reg;
            self.unopened -= reg;
            reads.late |= reg;
        }
        reads
    }

    /// Brings a use into a register if it must be in one, or if that pays.
    fn load(&mut self, inst: Inst, operand: &Operand, locked: RegSet) -> Reg {
        let (value, allowed) = (operand.value, self.class(operand.value) - locked);
        let (from, is_constant) = match self.source(value) {
            Place::Reg(reg) => return reg,
            from => (from, matches!(from, Place::Constant(_))),
        };
        if !is_constant && operand.rules.has(Rules::ANYWHERE) && !self.is_worth_loading(operand, allowed) {
            return Reg::NONE;
        }
        let reg = if self.is_dead_after(operand) {
            self.take_brief_register(inst, operand, allowed)
        } else {
            let crosses_call = !is_constant && self.crosses_call(value, operand.spans_call);
            self.take_register(value, allowed, RegSet::EMPTY, crosses_call)
        };
        self.a.edits.push((self.inst, Move::copy(Place::Reg(reg), from, self.machine.values[value].ty)));
        self.occupy(reg, value, false);
        reg
    }

    /// A register for a last use. If the result is tied to it, the result's preference counts.
    fn take_brief_register(&mut self, inst: Inst, operand: &Operand, allowed: RegSet) -> Reg {
        if operand.rules.has(Rules::TIED) {
            let def = self.machine.operands[inst.first_operand as usize];
            let crosses_call = self.crosses_call(def.value, def.spans_call);
            return self.take_register(def.value, allowed, RegSet::EMPTY, crosses_call);
        }
        self.spare_register(allowed)
    }

    fn spare_register(&mut self, allowed: RegSet) -> Reg {
        self.cheapest_of(allowed - self.a.state.occupied).first().unwrap_or_else(|| self.evict_cheapest(allowed))
    }

    fn is_worth_loading(&self, operand: &Operand, allowed: RegSet) -> bool {
        // One register stays for the result.
        (allowed - self.a.state.occupied - self.unopened).count() >= 2
            && match operand.next_use {
                next if next < self.info.last_point() => next <= self.next_call,
                _ => {
                    self.next_call == NEVER && !self.is_dead_after(operand) && self.is_wanted_after_block(operand.value)
                }
            }
    }

    /// One parallel move brings the uses into place and the survivors out of the clobbered registers.
    #[inline(never)]
    fn allocate_fixed(&mut self, inst: Inst) {
        let mut dying = RegSet::EMPTY;
        for index in inst.uses() {
            let operand = self.machine.operands[index];
            self.machine.operands[index].at = operand.fixed;
            let from = self.source(operand.value);
            if from != Place::Reg(operand.fixed) {
                self.a.parallel.push(Place::Reg(operand.fixed), from, self.machine.values[operand.value].ty);
            }
            if self.advance(&operand) {
                dying |= self.a.state.reg(operand.value);
            }
        }
        dying.iter().for_each(|reg| self.a.state.release(reg));
        if inst.is_call {
            self.find_next_call(self.inst + 1);
            if self.machine.has_references {
                self.evict_references();
            }
        }
        if !(self.a.state.occupied & inst.clobbers).is_empty() {
            self.rescue(inst);
        }
        if !self.a.parallel.is_empty() {
            let (edits, at) = (&mut self.a.edits, self.inst);
            moves::sequence(&mut self.a.parallel, &self.file, |edit| edits.push((at, edit)));
        }
        self.written |= inst.clobbers;
        for index in inst.defs() {
            self.define(index, self.machine.operands[index].fixed);
        }
    }

    /// Moves the most valuable of the threatened values to registers that survive, and evicts the others.
    fn rescue(&mut self, inst: Inst) {
        let mut benefits = [0.0; 64];
        let mut threatened = self.a.state.occupied & inst.clobbers;
        threatened.iter().for_each(|reg| benefits[reg.index()] = self.benefit_of_keeping(reg));
        let mut movable = self.a.state.occupied - inst.clobbers;
        while let Some(reg) = threatened.iter().max_by(|a, b| benefits[a.index()].total_cmp(&benefits[b.index()])) {
            threatened -= reg;
            let (value, dirty) = (self.a.state.holder(reg), self.a.state.dirty.has(reg));
            let Some(refuge) =
                self.find_refuge(value, benefits[reg.index()], self.class(value) - inst.clobbers, movable)
            else {
                self.evict(reg);
                continue;
            };
            movable -= refuge;
            self.a.parallel.push(Place::Reg(refuge), Place::Reg(reg), self.machine.values[value].ty);
            self.a.state.release(reg);
            self.occupy(refuge, value, dirty);
        }
    }

    fn find_refuge(&mut self, value: Vreg, benefit: f32, safe: RegSet, movable: RegSet) -> Option<Reg> {
        let frequency = self.info.frequency;
        if benefit <= 0.3 * frequency {
            return None;
        }
        let unaffordable = if benefit > OPENING_COST { RegSet::EMPTY } else { self.unopened };
        let free = safe - self.a.state.occupied - unaffordable;
        let home = free & self.preference(value).reg;
        if let Some(reg) = home.or_else(self.cheapest_of(free)).first() {
            return Some(reg);
        }
        let rivals = (safe & movable).iter().map(|reg| (self.benefit_of_keeping(reg), reg));
        let (least, reg) = rivals.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (benefit > 1.5 * least + 0.5 * frequency).then(|| self.evict(reg)).map(|()| reg)
    }

    /// The frequency of the stores and loads that a value saves by staying in a register.
    fn benefit_of_keeping(&self, reg: Reg) -> f32 {
        let (value, frequency) = (self.a.state.holder(reg), self.info.frequency);
        let life = &self.a.liveness.lives[value];
        if life.def_block == NEVER || self.is_idle(value) {
            return 0.0;
        }
        let at_back_edge = if self.a.status[value].planned_by == self.header { 2.0 * frequency } else { 0.0 };
        self.store_share(reg) * frequency + (life.weight.max(0.0) + at_back_edge).min(6.0 * frequency)
    }
}
