//! Which value each register holds: now, and at the ends of finished blocks.

use std::hint::select_unpredictable;

use sheerleg_flow::IdMap;

use crate::machine::{Machine, Origin, Vreg, VregInfo};
use crate::registers::{Reg, RegSet};

const USUAL_HOLDERS: usize = 16;

pub(super) struct State {
    pub occupied: RegSet,
    pub dirty: RegSet,
    holders: [Vreg; 64],
    regs: IdMap<Vreg, Reg>,
    /// For each saved state, a copy of `holders` that reaches its last occupied register.
    saved: Vec<Vreg>,
}

/// A past state. Its size depends on the registers, not on how many values are live.
#[derive(Clone, Copy, Default)]
pub(super) struct Saved {
    pub occupied: RegSet,
    pub dirty: RegSet,
    start: u32,
}

impl Saved {
    #[inline]
    pub fn without(self, regs: RegSet) -> Saved {
        Saved { occupied: self.occupied - regs, dirty: self.dirty - regs, ..self }
    }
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
        let pinned = |info: &VregInfo| if let Origin::Pinned(reg) = info.origin { reg } else { Reg::NONE };
        self.regs.assign(machine.values.values().iter().map(pinned));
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
        // A copy of a fixed size needs no loop.
        match (u64::BITS - self.occupied.0.leading_zeros()) as usize {
            ..=USUAL_HOLDERS => self.saved.extend_from_slice(&self.holders[..USUAL_HOLDERS]),
            count => self.saved.extend_from_slice(&self.holders[..count]),
        }
        Saved { occupied: self.occupied, dirty: self.dirty, start }
    }

    /// Returns to a past state, less the values that fail a test.
    #[inline(always)]
    pub fn restore(&mut self, saved: Saved, keeps: impl Fn(Vreg) -> bool) {
        self.clear();
        let (holders, regs, mut kept) = (&self.saved[saved.start as usize..], self.regs.values_mut(), 0);
        for reg in saved.occupied.iter() {
            let value = holders[reg.index()];
            let stays = keeps(value);
            self.holders[reg.index()] = value;
            regs[value.index()] = select_unpredictable(stays, reg, Reg::NONE);
            kept |= u64::from(stays) << reg.index();
        }
        (self.occupied, self.dirty) = (RegSet(kept), saved.dirty & RegSet(kept));
    }

    /// Forgets the registers but not where their values were, so a [`restore`](Self::restore) of the same must follow.
    #[inline]
    pub fn suspend(&mut self) {
        self.occupied = RegSet::EMPTY;
    }

    #[inline]
    pub fn contents(&self, saved: Saved) -> impl Iterator<Item = (Reg, Vreg)> {
        let holders = &self.saved[saved.start as usize..];
        saved.occupied.iter().map(|reg| (reg, holders[reg.index()]))
    }

    /// Those of a past state's usual registers that hold the same values now.
    #[inline]
    pub fn unchanged(&self, saved: Saved) -> RegSet {
        let pairs = self.saved[saved.start as usize..][..USUAL_HOLDERS].iter().zip(&self.holders);
        let equal = pairs.enumerate().fold(0u16, |equal, (reg, (then, now))| equal | u16::from(then == now) << reg);
        RegSet(equal.into()) & saved.occupied & self.occupied
    }

    /// Rewrites a past state as if a value had not been in a register.
    pub fn remove(&self, saved: &mut Saved, value: Vreg) {
        if let Some((reg, _)) = self.contents(*saved).find(|&(_, held)| held == value) {
            *saved = saved.without(reg.into());
        }
    }
}
