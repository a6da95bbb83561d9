//! Plans each loop: which values have a home register at its header.
//!
//! Values are ranked by the frequency of their uses in the loop. A path that disturbs the plan pays on its own edge.
//! A value that the loop never uses may sit idle in its register; if the loop turns out to need that register, the
//! value is banished: taken out of every state since the header, so that it is stored once, on the way in.

use super::Pass;
use crate::machine::{NEVER, Span, Vreg};
use crate::registers::{Reg, RegSet};

/// Loops nested higher than this are planned from their own blocks alone, which keeps planning linear.
const SCANNED_HEIGHT: u8 = 6;
/// Calls matter once they run this often for each trip.
const FREQUENT_CALLS: f32 = 0.04;
/// How many registers of a class the hottest values leave for temporaries, and how many the others do.
const KEPT_FROM_HOT: usize = 2;
const KEPT_FROM_RARE: usize = 5;
/// A value is hot if it is used this often for each trip.
const HOT: f32 = 0.2;

pub(super) struct OpenLoop {
    header: u32,
    end: u32,
    homes: RegSet,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    value: Vreg,
    weight: f32,
    /// Where it, or its input from outside, is now.
    reg: Reg,
    dirty: bool,
    crosses_call: bool,
    allowed: RegSet,
}

impl Pass {
    #[inline]
    pub(super) fn is_idle(&self, value: Vreg) -> bool {
        self.block < self.a.status[value].idle.end
    }

    /// Whether a value is a float or vector constant with a home in the current loop, which keeps it alive there.
    #[inline]
    pub(super) fn is_kept_constant(&self, value: Vreg) -> bool {
        !(self.reserved & self.file.floats).is_empty()
            && self.a.liveness.is_constant(value)
            && self.a.status[value].planned_by == self.header
    }

    pub(super) fn banish(&mut self, value: Vreg) {
        let a = &mut self.a;
        let header = std::mem::take(&mut a.status[value].idle).start as usize;
        for saved in a.entries[header..].iter_mut().chain(&mut a.exits[header..]) {
            a.state.remove(saved, value);
        }
        a.banish_from_exits(value, header as u32);
    }

    /// Returns to the plan of the loop around those that have just ended.
    #[inline]
    pub(super) fn close_loops(&mut self) {
        let open = self.a.open_loops.len();
        while self.a.open_loops.pop_if(|open| open.end == self.block).is_some() {}
        if self.a.open_loops.len() == open {
            return;
        }
        (self.header, self.reserved) =
            self.a.open_loops.last().map_or((NEVER, RegSet::EMPTY), |open| (open.header, open.homes));
        let Some(&entry) = self.a.entries.get(self.header as usize) else { return };
        for (reg, value) in self.a.state.contents(entry).filter(|&(reg, _)| self.reserved.has(reg)) {
            let status = &mut self.a.status[value];
            (status.home, status.planned_by) = (reg, self.header);
        }
    }

    #[inline(never)]
    pub(super) fn plan_loop(&mut self) {
        let entries = self.machine.incoming(self.block as usize).iter().map(|&edge| self.machine.edges[edge as usize]);
        let entry = entries.filter(|edge| edge.from < self.block).max_by(|a, b| a.frequency.total_cmp(&b.frequency));
        let entry = entry.expect("a loop is entered at its header");
        self.inherit(entry.from);

        let mut candidates = std::mem::take(&mut self.a.candidates);
        candidates.clear();
        for arg in &self.machine.args[entry.args.range()] {
            let reg = if self.a.liveness.is_live_in(self.block, arg.value) { Reg::NONE } else { arg.at };
            self.a.status[arg.param].tally = candidates.len() as u32;
            candidates.push(Candidate::new(arg.param, reg, true));
        }
        let is_complete = self.height() <= SCANNED_HEIGHT;
        self.a.partly_planned_loops += u64::from(!is_complete);
        let (calls, clobbered) = self.weigh_uses(&mut candidates, is_complete);
        self.weigh_back_edges(&mut candidates, calls);

        // What the loop does not use is idle, unless part of the loop went unseen.
        let (mut idle, mut stays_idle) = (RegSet::EMPTY, RegSet::EMPTY);
        for reg in self.a.state.occupied.iter() {
            let value = self.a.state.holder(reg);
            if self.is_idle(value) {
                stays_idle |= reg;
            } else if self.a.status[value].tally == NEVER && is_complete {
                idle |= reg;
            } else if self.a.status[value].tally == NEVER {
                candidates.push(Candidate::new(value, reg, self.a.state.dirty.has(reg)));
            }
        }
        (self.a.state.occupied - idle - stays_idle).iter().for_each(|reg| self.a.state.release(reg));
        candidates.iter().for_each(|candidate| self.a.status[candidate.value].tally = NEVER);

        self.header = self.block;
        self.choose_homes(&mut candidates, calls, clobbered);
        self.reserved = self.assign_homes(&mut candidates);
        self.a.open_loops.push(OpenLoop { header: self.block, end: self.info.loop_end, homes: self.reserved });
        self.a.candidates = candidates;
        for reg in (idle - self.reserved).iter() {
            let status = &mut self.a.status[self.a.state.holder(reg)];
            (status.home, status.idle) = (reg, Span { start: self.block, end: self.info.loop_end });
        }
    }

    /// How deeply loops nest in this one, itself included.
    fn height(&mut self) -> u8 {
        let (blocks, heights) = (&self.machine.blocks, &mut self.a.heights);
        if heights.is_empty() {
            heights.resize(blocks.len(), 0);
            for (header, info) in blocks.iter().enumerate().rev().filter(|(_, info)| info.loop_end != 0) {
                let (mut block, mut tallest) = (header + 1, 0u8);
                while block < info.loop_end as usize {
                    tallest = tallest.max(heights[block]);
                    block = (block + 1).max(blocks[block].loop_end as usize);
                }
                heights[header] = tallest.saturating_add(1);
            }
        }
        heights[self.block as usize]
    }

    /// Adds up the uses of the header's phis and of values from outside. Returns the frequency of calls, and the
    /// registers that the other instructions of hot blocks overwrite, as a multiplication or division may.
    fn weigh_uses(&mut self, candidates: &mut Vec<Candidate>, is_complete: bool) -> (f32, RegSet) {
        let is_innermost = self.height() == 1;
        let (machine, a) = (&self.machine, &mut self.a);
        let (mut block, mut calls, mut clobbered) = (self.block, 0.0, RegSet::EMPTY);
        while block < self.info.loop_end {
            let info = &machine.blocks[block as usize];
            if !is_complete && block != self.block && info.loop_end != 0 {
                block = info.loop_end;
                continue;
            }
            // An inner loop loads what it needs once, on its way in.
            let frequency = info.frequency.min(2.0 * self.info.frequency);
            calls += if info.has_call { frequency } else { 0.0 };
            if frequency >= HOT * self.info.frequency {
                let others = machine.insts[info.insts.range()].iter().filter(|inst| !inst.is_call);
                others.for_each(|inst| clobbered |= inst.clobbers);
            }
            for operand in machine.operands_of(info).iter().filter(|operand| operand.value != Vreg::NONE) {
                let (value, tally) = (operand.value, &mut a.status[operand.value].tally);
                if *tally == NEVER {
                    let def_block = a.liveness.lives[value].def_block;
                    let may_be_kept =
                        def_block == NEVER && is_innermost && machine.values[value].ty.is_float_or_vector();
                    if def_block >= self.block && !may_be_kept {
                        continue;
                    }
                    *tally = candidates.len() as u32;
                    let reg = a.state.reg(value);
                    candidates.push(Candidate::new(value, reg, a.state.dirty.has(reg)));
                }
                // A fixed use is copied in any case, and can as well come from memory.
                candidates[*tally as usize].weight +=
                    if operand.fixed == Reg::NONE { frequency } else { 0.5 * frequency };
            }
            block += 1;
        }
        (calls, clobbered)
    }

    /// A phi in a slot also costs a store wherever it changes, and a phi may miss the loop's calls altogether.
    fn weigh_back_edges(&self, candidates: &mut [Candidate], calls: f32) {
        let phis = &mut candidates[..self.info.params.len()];
        let is_foreseeable = calls >= 0.5 * self.info.frequency && self.info.loop_end - self.block < 16;
        phis.iter_mut().for_each(|phi| phi.crosses_call = !is_foreseeable || self.crosses_call_from_def(phi.value));
        let edges = self.machine.incoming(self.block as usize).iter().map(|&edge| &self.machine.edges[edge as usize]);
        for edge in edges.filter(|edge| edge.from >= self.block) {
            for (phi, arg) in phis.iter_mut().zip(&self.machine.args[edge.args.range()]) {
                let life = &self.a.liveness.lives[arg.value];
                if arg.value != arg.param && life.def_block != NEVER {
                    let def_block = &self.machine.blocks[life.def_block as usize];
                    let is_phi = !def_block.params.is_empty() && life.def_point == def_block.first_point();
                    phi.weight += edge.frequency * if is_phi { 0.05 } else { 1.0 };
                    phi.crosses_call |= self.crosses_call_from_def(arg.value);
                }
            }
        }
    }

    /// Keeps the winners, each with the registers that would suit it.
    fn choose_homes(&self, candidates: &mut Vec<Candidate>, calls: f32, clobbered: RegSet) {
        candidates.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then(a.value.cmp(&b.value)));
        let trip = self.info.frequency;
        let saved = self.file.callee_saved;
        let mut room = [self.file.ints, self.file.floats].map(|class| (class.count(), (class & saved).count()));
        candidates.retain_mut(|candidate| {
            let class = self.class(candidate.value);
            let (left, saved_left) = &mut room[usize::from(class != self.file.ints)];
            let is_phi = self.a.liveness.lives[candidate.value].def_block == self.block;
            let is_at_hand = is_phi || candidate.reg != Reg::NONE;
            let kept = if candidate.weight >= HOT * trip { KEPT_FROM_HOT } else { KEPT_FROM_RARE };
            if *left <= kept || !is_at_hand && candidate.weight < 0.1 * trip {
                return false;
            }
            let call_cost = if candidate.crosses_call { calls * if is_phi { 1.5 } else { 1.0 } } else { 0.0 };
            let are_calls_frequent = calls >= FREQUENT_CALLS * trip;
            candidate.allowed =
                if call_cost > 0.0 && are_calls_frequent && *saved_left > 0 && candidate.weight > 0.02 * trip {
                    *saved_left -= 1;
                    class & saved
                } else if are_calls_frequent && candidate.weight <= call_cost {
                    return false;
                } else if are_calls_frequent {
                    class - saved
                } else {
                    class
                };
            candidate.allowed -= clobbered;
            *left -= 1;
            true
        });
    }

    /// Those that are already in a suitable register keep it. Returns all the homes.
    fn assign_homes(&mut self, candidates: &mut Vec<Candidate>) -> RegSet {
        let mut homes = RegSet::EMPTY;
        candidates.retain(|candidate| {
            let stays = (candidate.allowed - self.a.state.occupied).has(candidate.reg);
            if stays {
                self.give_home(candidate, candidate.reg, &mut homes);
            }
            !stays
        });
        for candidate in &*candidates {
            let allowed = candidate.allowed - homes;
            let free = allowed - self.a.state.occupied;
            let earlier_home = free & self.a.status[candidate.value].home;
            if let Some(reg) = earlier_home.or_else(self.cheapest_of(free)).or_else(allowed).first() {
                if self.a.state.occupied.has(reg) && self.is_idle(self.a.state.holder(reg)) {
                    self.banish(self.a.state.holder(reg));
                }
                self.a.state.release(reg);
                self.give_home(candidate, reg, &mut homes);
            }
        }
        homes
    }

    fn give_home(&mut self, candidate: &Candidate, reg: Reg, homes: &mut RegSet) {
        self.occupy(reg, candidate.value, candidate.dirty);
        let status = &mut self.a.status[candidate.value];
        (status.home, status.planned_by) = (reg, self.header);
        *homes |= reg;
    }
}

impl Candidate {
    fn new(value: Vreg, reg: Reg, dirty: bool) -> Self {
        Candidate { value, weight: 0.0, reg, dirty, crosses_call: true, allowed: RegSet::EMPTY }
    }
}
