//! Gives stack slots to the values that need one.
//!
//! A phi that starts in its slot shares it with each input whose life does not overlap, so that no copy is needed.
//! Each such web then takes a slot for the whole stretch from its first point to its last.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sheerleg_flow::IdMap;
use sheerleg_ir::Type;

use super::liveness::Liveness;
use super::{Allocation, Allocator};
use crate::machine::{Machine, NEVER, Span, Vreg};
use crate::registers::Reg;

/// Steps that joining webs may take, for each instruction, phi input and extra step of liveness.
const WORK_FACTOR: usize = 64;

#[derive(Default)]
pub(super) struct Slots {
    /// Union-find over values.
    leaders: IdMap<Vreg, Vreg>,
    /// A leader's entry in `lives`, once it has been asked for.
    life_of: IdMap<Vreg, u32>,
    /// Sorted, disjoint ranges of points.
    lives: Vec<Vec<Span>>,
    lives_used: usize,
    /// The edges that pass arguments with moves.
    edges: Vec<u32>,
    work: usize,
    /// How many joins the budget left untried.
    pub skipped: u64,
    stretches: Vec<(Span, Vreg)>,
    busy: BinaryHeap<Reverse<(u32, u32)>>,
    free: BinaryHeap<Reverse<u32>>,
}

impl Allocator {
    pub(super) fn assign_slots(&mut self, machine: &Machine) {
        let (slots, allocation) = (&mut self.slots, &mut self.allocation);
        allocation.slots.reset(machine.values.len(), NEVER);
        (allocation.slot_count, allocation.has_vector_slots, slots.skipped) = (0, false, 0);
        if self.spilled.is_empty() {
            return;
        }
        slots.leaders.reset(machine.values.len(), Vreg::NONE);
        slots.life_of.reset(machine.values.len(), NEVER);
        (slots.lives_used, slots.work) = (0, 0);
        let budget =
            WORK_FACTOR * (machine.insts.len() + machine.args.len() + self.liveness.extra_steps(machine) as usize);
        // Copies from memory to memory are the ones most worth removing, and should the budget run out, those that run most.
        slots.edges.clear();
        slots.edges.extend((0..machine.edges.len() as u32).filter(|&edge| {
            !allocation.on_edge[edge as usize].is_empty() && !machine.edges[edge as usize].args.is_empty()
        }));
        slots
            .edges
            .sort_by(|&a, &b| machine.edges[b as usize].frequency.total_cmp(&machine.edges[a as usize].frequency));
        for from_memory in [true, false] {
            for index in 0..slots.edges.len() {
                let transfers = &self.transfers[allocation.on_edge[slots.edges[index] as usize].range()];
                for transfer in transfers.iter().filter(|transfer| transfer.is_argument && transfer.to == Reg::NONE) {
                    if (transfer.from == Reg::NONE) != from_memory || !self.status[transfer.value].needs_slot {
                    } else if slots.work < budget {
                        slots.try_join(transfer.value, transfer.receiver, machine, &self.liveness);
                    } else {
                        slots.skipped += 1;
                    }
                }
            }
        }

        let spilled = || self.spilled.iter().copied();
        slots.stretches.clear();
        for value in spilled().filter(|&value| slots.leaders[value] == Vreg::NONE) {
            let stretch = match slots.lives.get(slots.life_of[value] as usize) {
                Some(ranges) => Span { start: ranges[0].start, end: ranges[ranges.len() - 1].end },
                None => whole_life(value, machine, &self.liveness),
            };
            slots.stretches.push((stretch, value));
            allocation.has_vector_slots |= machine.values[value].ty == Type::V128;
        }
        slots.stretches.sort_unstable_by_key(|&(stretch, value)| (stretch.start, value));
        if allocation.has_vector_slots {
            slots.deal(machine, allocation, 2);
        }
        slots.deal(machine, allocation, 1);
        for value in spilled() {
            allocation.slots[value] = allocation.slots[slots.leader(value)];
        }
    }
}

impl Slots {
    /// Gives new slots to the stretches of the values that take so many words.
    fn deal(&mut self, machine: &Machine, allocation: &mut Allocation, words: usize) {
        self.busy.clear();
        self.free.clear();
        for &(stretch, value) in self.stretches.iter().filter(|&&(_, value)| machine.values[value].ty.words() == words)
        {
            while let Some(&Reverse((_, slot))) = self.busy.peek().filter(|busy| busy.0.0 <= stretch.start) {
                self.busy.pop();
                self.free.push(Reverse(slot));
            }
            let slot = self.free.pop().map_or(allocation.slot_count, |free| free.0);
            allocation.slot_count = allocation.slot_count.max(slot + words as u32);
            allocation.slots[value] = slot;
            self.busy.push(Reverse((stretch.end, slot)));
        }
    }

    fn leader(&mut self, value: Vreg) -> Vreg {
        let mut leader = value;
        while self.leaders[leader] != Vreg::NONE {
            leader = self.leaders[leader];
        }
        let mut member = value;
        while member != leader {
            member = std::mem::replace(&mut self.leaders[member], leader);
        }
        leader
    }

    fn try_join(&mut self, a: Vreg, b: Vreg, machine: &Machine, liveness: &Liveness) {
        let mut webs = [self.leader(a), self.leader(b)];
        if webs[0] == webs[1] {
            return;
        }
        webs.iter().for_each(|&web| self.find_life(web, machine, liveness));
        webs.sort_by_key(|&web| self.lives[self.life_of[web] as usize].len());
        let [small, large] = self.lives.get_disjoint_mut(webs.map(|web| self.life_of[web] as usize)).expect("two webs");
        self.work += small.len();
        let place = |large: &[Span], range: &Span| large.partition_point(|other| other.end <= range.start);
        if small.iter().any(|range| large.get(place(large, range)).is_some_and(|next| next.start < range.end)) {
            return;
        }
        for range in &*small {
            let index = place(large, range);
            self.work += (large.len() - index) / 32;
            match large[..index].last_mut().filter(|before| before.end == range.start) {
                Some(before) => before.end = range.end,
                None => large.insert(index, *range),
            }
        }
        self.leaders[webs[0]] = webs[1];
    }

    fn find_life(&mut self, value: Vreg, machine: &Machine, liveness: &Liveness) {
        if self.life_of[value] != NEVER {
            return;
        }
        self.life_of[value] = self.lives_used as u32;
        self.lives_used += 1;
        self.lives.resize_with(self.lives.len().max(self.lives_used), Vec::new);
        let ranges = &mut self.lives[self.lives_used - 1];
        ranges.clear();
        if !liveness.is_exact(value) {
            return ranges.push(whole_life(value, machine, liveness));
        }
        let life = &liveness.lives[value];
        self.work += (life.last_block - life.def_block) as usize / 8;
        let mut exposure = life.exposures;
        for block in (life.def_block..=life.last_block)
            .filter(|&block| block == life.def_block || liveness.is_live_in(block, value))
        {
            let info = &machine.blocks[block as usize];
            let (start, mut last) =
                if block == life.def_block { (life.def_point, life.local_end) } else { (info.first_point(), 0) };
            if let Some(here) = liveness.exposures.get(exposure as usize).filter(|exposure| exposure.block == block) {
                (last, exposure) = (here.last_use, here.next);
            }
            let end = 1 + if liveness.is_live_out(block, value) { info.last_point() } else { last };
            match ranges.last_mut().filter(|before| before.end == start) {
                Some(before) => before.end = end,
                None => ranges.push(Span { start, end }),
            }
        }
    }
}

fn whole_life(value: Vreg, machine: &Machine, liveness: &Liveness) -> Span {
    let life = &liveness.lives[value];
    let last =
        if life.exposures == NEVER { life.local_end } else { machine.blocks[life.last_block as usize].last_point() };
    Span { start: life.def_point, end: last + 1 }
}
