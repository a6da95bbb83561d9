//! Decides what is in registers where forward edges meet. Each predecessor votes with its frequency.

use super::Pass;
use crate::machine::{NEVER, Origin, Vreg};
use crate::registers::{Reg, RegSet};

/// A value stays in a register if this share of the incoming frequency has it in one.
const MOSTLY_HELD: f32 = 0.72;
/// The same for a value that will soon be read, and for a phi.
const HELD_AND_WANTED: f32 = 0.3;
const HELD_PHI: f32 = 0.45;

#[derive(Clone, Copy)]
pub(super) struct Vote {
    value: Vreg,
    held: f32,
    /// The leading register and its lead, as in Boyer and Moore's majority vote.
    leader: Reg,
    lead: f32,
    dirty: bool,
}

impl Pass {
    #[inline(never)]
    pub(super) fn merge(&mut self) {
        let total = self.count_votes();
        self.a.state.clear();
        let mut votes = std::mem::take(&mut self.a.votes);
        for vote in &votes {
            self.a.status[vote.value].tally = NEVER;
            if self.header != NEVER && self.is_idle(vote.value) {
                self.try_occupy(self.a.status[vote.value].home, vote);
            }
        }
        // Clear winners go first. Each round keeps the values that still want a register.
        votes.retain(|vote| {
            self.a.state.reg(vote.value) == Reg::NONE
                && self.deserves_register(vote, total)
                && !(vote.lead > 0.45 * total && self.try_occupy(vote.leader, vote))
        });
        votes.retain(|vote| {
            let preference = self.preference(vote.value);
            !(preference.is_planned && self.try_occupy(preference.reg, vote) || self.try_occupy(vote.leader, vote))
        });
        for vote in &votes {
            let free = self.class(vote.value) - self.a.state.occupied;
            let crosses_call = self.crosses_call(vote.value, false);
            if let Some(reg) =
                self.pick_free(vote.value, self.preference(vote.value), free, RegSet::EMPTY, crosses_call)
            {
                self.occupy(reg, vote.value, vote.dirty);
            }
        }
        self.a.votes = votes;
    }

    fn count_votes(&mut self) -> f32 {
        let a = &mut self.a;
        a.votes.clear();
        let mut total = 0.0;
        for &edge in self.machine.incoming(self.block as usize) {
            let edge = &self.machine.edges[edge as usize];
            total += edge.frequency;
            let mut cast = |value: Vreg, is_held: bool, reg: Reg, dirty: bool| {
                let tally = &mut a.status[value].tally;
                if *tally == NEVER {
                    *tally = a.votes.len() as u32;
                    a.votes.push(Vote { value, held: 0.0, leader: Reg::NONE, lead: 0.0, dirty: false });
                }
                let vote = &mut a.votes[*tally as usize];
                vote.held += if is_held { edge.frequency } else { 0.0 };
                vote.dirty |= dirty;
                if reg == vote.leader {
                    vote.lead += if reg == Reg::NONE { 0.0 } else { edge.frequency };
                } else if reg != Reg::NONE {
                    vote.leader = if edge.frequency > vote.lead { reg } else { vote.leader };
                    vote.lead = (vote.lead - edge.frequency).abs();
                }
            };
            let exit = a.exits[edge.from as usize];
            for (reg, value) in a.state.contents(exit) {
                if a.liveness.is_live_in(self.block, value)
                    || a.liveness.is_constant(value) && (self.reserved & self.file.floats).has(reg)
                {
                    cast(value, true, reg, exit.dirty.has(reg));
                }
            }
            for arg in &self.machine.args[edge.args.range()] {
                let is_ordinary = matches!(self.machine.values[arg.value].origin, Origin::Block(_));
                let hands_over = is_ordinary && !a.liveness.is_live_in(self.block, arg.value);
                cast(arg.param, arg.at != Reg::NONE || !is_ordinary, if hands_over { arg.at } else { Reg::NONE }, true);
            }
        }
        total
    }

    fn deserves_register(&self, vote: &Vote, total: f32) -> bool {
        let life = &self.a.liveness.lives[vote.value];
        let is_phi = life.def_block == self.block;
        let is_wanted = || match life.next_use {
            next if next < self.info.last_point() => next <= self.next_call,
            _ => self.next_call == NEVER && self.is_wanted_after_block(vote.value),
        };
        vote.held >= if is_phi { HELD_PHI } else { MOSTLY_HELD } * total
            || (is_phi || vote.held >= HELD_AND_WANTED * total) && is_wanted()
    }

    fn try_occupy(&mut self, reg: Reg, vote: &Vote) -> bool {
        let is_free = reg != Reg::NONE && !self.a.state.occupied.has(reg);
        if is_free {
            self.occupy(reg, vote.value, vote.dirty);
        }
        is_free
    }
}
