//! The two choices that decide the code's quality: which register a value gets, and which value loses one.

use super::Pass;
use crate::machine::{NEVER, Vreg};
use crate::registers::{Reg, RegSet};

/// How many phis and tied results a preference is followed through.
const CHAIN: usize = 8;
/// The frequency of the memory accesses that a callee-saved register must save to be worth its push and pop.
pub(super) const OPENING_COST: f32 = 0.9;
/// The distance, in instructions past the block's end, of a use that is likely to come soon, and of any other.
const SOON: f32 = 8.0;
const LATER: f32 = 40.0;

/// What the values that a value flows into would like of it.
#[derive(Clone, Copy)]
pub(super) struct Preference {
    pub reg: Reg,
    /// Whether `reg` is a home in the current loop's plan.
    pub is_planned: bool,
    pub crosses_call: bool,
    /// Whether it is the wish of a later result rather than of this value's own phi or fixed use.
    is_remote: bool,
    /// The last phi on the way, if none had a register.
    open_end: Vreg,
}

impl Pass {
    #[inline(always)]
    pub(super) fn preference(&self, value: Vreg) -> Preference {
        let mut preference = Preference {
            reg: Reg::NONE,
            is_planned: false,
            crosses_call: false,
            is_remote: false,
            open_end: Vreg::NONE,
        };
        let mut link = value;
        for _ in 0..CHAIN {
            let (status, life) = (&self.a.status[link], &self.a.liveness.lives[link]);
            if status.home != Reg::NONE {
                preference.is_planned = status.planned_by == self.header;
                return Preference { reg: status.home, open_end: Vreg::NONE, ..preference };
            }
            if link != value {
                preference.crosses_call |= self.crosses_call_from_def(link);
                let is_phi = life.def_point.is_multiple_of(2);
                preference.is_remote |= !is_phi;
                preference.open_end = if is_phi && life.def_block > self.block { link } else { preference.open_end };
            }
            if life.flows_to == Vreg::NONE {
                preference.reg = life.fixed;
                break;
            }
            link = life.flows_to;
        }
        preference
    }

    #[inline]
    pub(super) fn crosses_call_from_def(&self, value: Vreg) -> bool {
        let life = &self.a.liveness.lives[value];
        life.spans_call || self.a.liveness.crosses_call_after(life.def_block, value)
    }

    /// Whether a value is likely to be live across a call after the current instruction.
    #[inline]
    pub(super) fn crosses_call(&self, value: Vreg, spans_call: bool) -> bool {
        spans_call
            || match self.next_call {
                NEVER => self.a.liveness.crosses_call_after(self.block, value),
                _ => self.a.liveness.is_live_out(self.block, value),
            }
    }

    /// Picks a register for a value from `allowed`, evicting if none is free. `tied` ones would save a copy.
    #[inline(always)]
    pub(super) fn take_register(&mut self, value: Vreg, allowed: RegSet, tied: RegSet, crosses_call: bool) -> Reg {
        let preference = self.preference(value);
        let free = allowed - self.a.state.occupied;
        let reg = match self.pick_free(value, preference, free, tied, crosses_call) {
            Some(reg) => reg,
            None => self.evict_cheapest(allowed),
        };
        if preference.open_end != Vreg::NONE {
            // Other inputs of the phi will now aim for the same register.
            self.a.status[preference.open_end].home = reg;
        }
        reg
    }

    #[inline(always)]
    pub(super) fn pick_free(
        &self,
        value: Vreg,
        preference: Preference,
        free: RegSet,
        tied: RegSet,
        crosses_call: bool,
    ) -> Option<Reg> {
        let saved = self.file.callee_saved;
        let crosses_call = crosses_call || preference.crosses_call;
        // One copy is needed either way, and later the wish may come true for free.
        let can_wait = preference.is_remote && !tied.has(preference.reg) && !(free & tied).is_empty();
        if free.has(preference.reg)
            && !can_wait
            && (preference.is_planned || !crosses_call || saved.has(preference.reg))
        {
            return Some(preference.reg);
        }
        let spare = free - self.reserved;
        if crosses_call {
            let is_worth_opening = self.info.frequency + self.a.liveness.lives[value].weight > OPENING_COST;
            let open = (spare & saved) - self.unopened;
            let choice = (open & tied).or_else(open).or_else(if is_worth_opening { spare & saved } else { open });
            if let Some(reg) = choice.first() {
                return Some(reg);
            }
        }
        // A tied register is free to take for a moment, even if it is some other value's home.
        let is_brief = self.a.liveness.lives[value].exposures == NEVER && !crosses_call;
        let tied = if is_brief { free & tied } else { spare & tied };
        tied.or_else(self.cheapest_of(free)).first()
    }

    /// The free registers that are least missed.
    #[inline]
    pub(super) fn cheapest_of(&self, free: RegSet) -> RegSet {
        let spare = free - self.reserved;
        let open = if self.info.cold { free - self.unopened } else { free };
        (spare - self.file.callee_saved).or_else(spare - self.unopened).or_else(free - self.unopened).or_else(open)
    }

    /// Frees one of `allowed`. Only a cold block leaves an unopened register to evict instead.
    #[inline(never)]
    pub(super) fn evict_cheapest(&mut self, allowed: RegSet) -> Reg {
        let costs = (allowed & self.a.state.occupied).iter().map(|reg| (self.eviction_cost(reg), reg));
        let cheapest = costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, reg)| reg);
        cheapest.inspect(|&reg| self.evict(reg)).or(allowed.first()).expect("an instruction leaves some register")
    }

    /// The memory accesses that an eviction is expected to cause, over how long it frees the register.
    fn eviction_cost(&self, reg: Reg) -> f32 {
        let value = self.a.state.holder(reg);
        let life = &self.a.liveness.lives[value];
        if self.is_idle(value) {
            return 0.0;
        }
        let (point, end) = (2 * self.inst, self.info.last_point());
        let to_end = (end - point) as f32 / 2.0;
        let (chance, distance) = if life.next_use < end {
            (1.0, (life.next_use - point) as f32 / 2.0)
        } else if self.is_wanted_after_block(value) {
            (1.0, to_end + SOON)
        } else {
            ((life.weight / self.info.frequency).clamp(0.05, 1.0), to_end + LATER)
        };
        let is_doomed = life.next_use > self.next_call && !self.file.callee_saved.has(reg);
        let reload = if life.def_block == NEVER { 0.3 } else { chance };
        (reload + self.store_share(reg)) / (distance + 1.0) * if is_doomed { 0.1 } else { 1.0 }
    }

    /// The stores that evicting a register adds, for each run of this block.
    #[inline]
    pub(super) fn store_share(&self, reg: Reg) -> f32 {
        if !self.a.state.dirty.has(reg) {
            return 0.0;
        }
        let value = self.a.state.holder(reg);
        let at_def = self.machine.blocks[self.a.liveness.lives[value].def_block as usize].frequency;
        ((at_def - self.a.status[value].store_cost) / self.info.frequency).clamp(0.0, 1.0)
    }

    /// Whether a value is likely to be needed in a register soon after this block.
    #[inline]
    pub(super) fn is_wanted_after_block(&self, value: Vreg) -> bool {
        self.a.liveness.is_wanted_after(self.block, value) || self.header != NEVER && self.leads_home(value)
    }

    /// Whether a value has a home in the current loop, or is on its way to a phi that has.
    fn leads_home(&self, value: Vreg) -> bool {
        let chain = std::iter::successors(Some(value), |&link| {
            let next = self.a.liveness.lives[link].flows_to;
            (next != Vreg::NONE).then_some(next)
        });
        chain.take(CHAIN).any(|link| self.a.status[link].planned_by == self.header)
    }
}
