//! The sets of values that are live, wanted or likely to cross a call at the ends of each block.
//!
//! Only values that leave their block get a bit, and two values share one if their intervals of blocks are apart, so
//! a set is seldom more than a word or two. When the sets have no more room, a value counts as live all through its
//! interval, and cannot share a slot with the phis that it meets in a loop.
//!
//! One backward pass and one forward pass over the loop forest give exact sets, for irreducible loops too (Boissinot
//! and others, "A non-iterative data-flow algorithm for computing liveness sets in strict SSA programs", 2011).

use super::{Life, Liveness};
use crate::machine::{Machine, NEVER, Vreg};

/// The words that each block's sets may always have, and those that a bit's number can reach.
const FREE_WORDS: usize = 16;
const MAX_WORDS: usize = 1 << 10;
/// The further words that all blocks together may have: so many, and so many for each instruction and phi input. After
/// Binaryen's `--asyncify`, SQLite's interpreter needs 1.4 for each, and runs a quarter as fast without them.
const EXTRA_WORDS: usize = 1 << 20;
const EXTRA_WORDS_FACTOR: usize = 2;
/// The bit of each value that has none of its own. It is live everywhere, and in no other set.
pub(super) const NO_BIT: u16 = 0;
/// An edge that takes this share of its block's frequency counts as likely.
const LIKELY: f32 = 0.3;

/// Sixty-four values' worth of one block's sets.
#[derive(Clone, Copy, Default)]
pub(super) struct Sets {
    live_in: u64,
    live_out: u64,
    defined: u64,
    /// Likely to be live across a call.
    crosses_in: u64,
    crosses_out: u64,
    /// Likely to be read by an instruction before any call.
    wanted_in: u64,
    wanted_out: u64,
}

impl Liveness {
    #[inline(always)]
    fn test(&self, block: u32, life: &Life, set: impl Fn(&Sets) -> u64) -> bool {
        set(&self.sets[life.first_set as usize + block as usize]) >> (life.bit % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn is_live_in(&self, block: u32, value: Vreg) -> bool {
        let life = &self.lives[value];
        (life.def_block < block) & (block <= life.last_block) & self.test(block, life, |sets| sets.live_in)
    }

    /// Whether a value that is live in a block is live into one of its successors.
    #[inline(always)]
    pub fn is_live_out(&self, block: u32, value: Vreg) -> bool {
        let life = &self.lives[value];
        life.def_block < life.last_block && (block <= life.last_block) & self.test(block, life, |sets| sets.live_out)
    }

    /// Whether a value that is live at a block's end is likely to go on across a call.
    #[inline]
    pub fn crosses_call_after(&self, block: u32, value: Vreg) -> bool {
        let life = &self.lives[value];
        life.bit != NO_BIT && self.test(block, life, |sets| sets.crosses_out)
    }

    /// Whether a value that is live at a block's end is likely to be read before any call.
    #[inline]
    pub fn is_wanted_after(&self, block: u32, value: Vreg) -> bool {
        self.test(block, &self.lives[value], |sets| sets.wanted_out)
    }

    /// Whether the sets know more of a value than its interval.
    pub fn is_exact(&self, value: Vreg) -> bool {
        self.lives[value].bit != NO_BIT
    }

    pub(super) fn assign_bits(&mut self, machine: &Machine) {
        let block_count = machine.blocks.len();
        let extra = EXTRA_WORDS + EXTRA_WORDS_FACTOR * (machine.insts.len() + machine.args.len());
        let max_words = MAX_WORDS.min(FREE_WORDS + extra.min(machine.room as usize) / block_count);
        self.inexact_values = 0;
        self.freed_after.clear();
        self.freed_after.resize(block_count, NEVER);
        self.next_freed.clear();
        self.next_freed.push(NEVER);
        self.free_bits.clear();
        let mut block = 0;
        for &value in self.travellers.iter().rev() {
            let life = &mut self.lives[value];
            while block < life.def_block as usize {
                let mut bit = self.freed_after[block];
                while bit != NEVER {
                    self.free_bits.push(bit);
                    bit = self.next_freed[bit as usize];
                }
                block += 1;
            }
            // Only those that might share a slot are worth the extra words.
            let meets_phi = life.flows_to != Vreg::NONE || life.def_point.is_multiple_of(2);
            let words = if meets_phi { max_words } else { FREE_WORDS };
            let bit = match self.free_bits.pop() {
                Some(bit) => bit,
                None if self.next_freed.len() >= 64 * words => {
                    self.inexact_values += 1;
                    continue;
                }
                None => {
                    self.next_freed.push(NEVER);
                    self.next_freed.len() as u32 - 1
                }
            };
            (life.bit, life.first_set) = (bit as u16, bit / 64 * block_count as u32);
            self.next_freed[bit as usize] = std::mem::replace(&mut self.freed_after[life.last_block as usize], bit);
        }
    }

    /// The steps that the sets took beyond what the function's size has paid for. Two words take the memory of one.
    pub fn extra_steps(&self, machine: &Machine) -> u64 {
        self.sets.len().saturating_sub(FREE_WORDS * machine.blocks.len()) as u64 / 2
    }

    pub(super) fn solve(&mut self, machine: &Machine) {
        let blocks = &machine.blocks[..];
        self.sets.clear();
        self.sets.resize(blocks.len() * self.next_freed.len().div_ceil(64), Sets::default());
        let mask_of = |life: &Life| u64::from(life.bit != NO_BIT) << (life.bit % 64);
        for life in self.travellers.iter().map(|&value| &self.lives[value]) {
            self.sets[(life.first_set + life.def_block) as usize].defined |= mask_of(life);
        }
        for exposure in &self.exposures {
            let life = &self.lives[exposure.value];
            let (sets, mask) = (&mut self.sets[(life.first_set + exposure.block) as usize], mask_of(life));
            sets.live_in |= mask;
            sets.wanted_in |= if exposure.before_call { mask } else { 0 };
            sets.crosses_in |= if exposure.after_call { mask } else { 0 };
        }
        for (word, sets) in self.sets.chunks_exact_mut(blocks.len()).enumerate() {
            flow_backward(sets, machine, &self.entries, u64::from(word == 0) << NO_BIT);
            fill_loops(sets, machine, &self.parents);
        }
    }
}

/// Follows the forward edges for one word of every block's sets. The bits of `always` are live everywhere.
fn flow_backward(all: &mut [Sets], machine: &Machine, entries: &[u32], always: u64) {
    for (block, info) in machine.blocks.iter().enumerate().rev() {
        let (mut live, mut crosses, mut wanted) = (always, 0, 0);
        let edges = machine.edges[info.outgoing.range()].iter().zip(&entries[info.outgoing.range()]);
        for (edge, &entry) in edges.filter(|(edge, _)| edge.to as usize > block) {
            let next = &all[edge.to as usize];
            let likely = if edge.frequency >= LIKELY * info.frequency { u64::MAX } else { 0 };
            live |= all[entry as usize].live_in;
            crosses |= next.crosses_in & likely;
            wanted |= next.wanted_in & likely;
        }
        let sets = &mut all[block];
        (sets.live_out, sets.crosses_out, sets.wanted_out) = (live, crosses, wanted);
        sets.live_in |= live & !sets.defined;
        sets.crosses_in |= if info.has_call { live & !always } else { crosses } & !sets.defined;
        sets.wanted_in |= if info.has_call { 0 } else { wanted & !sets.defined };
    }
}

/// What is live into a header is live all through its loop.
fn fill_loops(all: &mut [Sets], machine: &Machine, parents: &[u32]) {
    for (block, (info, &parent)) in machine.blocks.iter().zip(parents).enumerate() {
        let through = all.get(parent as usize).map_or(0, |header| header.live_in);
        let sets = &mut all[block];
        sets.live_in |= through;
        sets.live_out |= if info.loop_end != 0 { sets.live_in } else { through };
    }
}
