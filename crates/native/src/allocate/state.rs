//! Which value each register holds: now, and at the ends of finished blocks.

use sheerleg_flow::IdMap;

use crate::machine::{Machine, Origin, Vreg};
use crate::registers::{Reg, RegSet};

pub(super) struct State {
    pub occupied: RegSet,
    pub dirty: RegSet,
    holders: [Vreg; 64],
    regs: IdMap<Vreg, Reg>,
    /// The holders of saved states, in the order of their registers.
    saved: Vec<Vreg>,
}

/// A past state. Its size depends on the registers, not on how many values are live.
#[derive(Clone, Copy, Default)]
pub(super) struct Saved {
    pub occupied: RegSet,
    pub dirty: RegSet,
    start: u32,
}

impl Default for State {
    fn default() -> Self {
        let none = RegSet::EMPTY;
        State { occupied: none, dirty: none, holders: [Vreg::NONE; 64], regs: IdMap::default(), saved: Vec::new() }
    }
}

impl State {
    pub fn reset(&mut self, machine: &Machine) {
        (self.occupied, self.dirty) = (RegSet::EMPTY, RegSet::EMPTY);
        self.saved.clear();
        self.regs.clear();
        for info in machine.values.values() {
            self.regs.push(if let Origin::Pinned(reg) = info.origin { reg } else { Reg::NONE });
        }
    }

    #[inline]
    pub fn reg(&self, value: Vreg) -> Reg {
        self.regs[value]
    }

    #[inline]
    pub fn holder(&self, reg: Reg) -> Vreg {
        self.holders[reg.index()]
    }

    #[inline]
    pub fn occupy(&mut self, reg: Reg, value: Vreg, dirty: bool) {
        debug_assert!(!self.occupied.has(reg) && self.regs[value] == Reg::NONE && reg != Reg::NONE);
        self.occupied |= reg;
        self.dirty.0 |= u64::from(dirty) << reg.index();
        self.holders[reg.index()] = value;
        self.regs[value] = reg;
    }

    /// Frees a register, if it is one that holds a value.
    #[inline]
    pub fn release(&mut self, reg: Reg) {
        if self.occupied.has(reg) {
            self.occupied -= reg;
            self.dirty -= reg;
            self.regs[self.holders[reg.index()]] = Reg::NONE;
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.occupied.iter().for_each(|reg| self.regs[self.holders[reg.index()]] = Reg::NONE);
        (self.occupied, self.dirty) = (RegSet::EMPTY, RegSet::EMPTY);
    }

    #[inline]
    pub fn save(&mut self) -> Saved {
        let start = self.saved.len() as u32;
        self.occupied.iter().for_each(|reg| self.saved.push(self.holders[reg.index()]));
        Saved { occupied: self.occupied, dirty: self.dirty, start }
    }

    #[inline]
    pub fn restore(&mut self, saved: Saved) {
        self.clear();
        for (reg, &value) in saved.occupied.iter().zip(&self.saved[saved.start as usize..]) {
            self.holders[reg.index()] = value;
            self.regs[value] = reg;
        }
        (self.occupied, self.dirty) = (saved.occupied, saved.dirty);
    }

    #[inline]
    pub fn contents(&self, saved: Saved) -> impl Iterator<Item = (Reg, Vreg)> {
        saved.occupied.iter().zip(self.saved[saved.start as usize..].iter().copied())
    }

    /// Rewrites a past state as if a value had not been in a register.
    pub fn remove(&mut self, saved: &mut Saved, value: Vreg) {
        let Some((index, (reg, _))) = self.contents(*saved).enumerate().find(|&(_, (_, held))| held == value) else {
            return;
        };
        self.saved[saved.start as usize..][index..saved.occupied.count()].rotate_left(1);
        saved.occupied -= reg;
        saved.dirty -= reg;
    }
}
