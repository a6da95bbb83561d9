//! The sets of values that are live, wanted or likely to cross a call at the ends of each block.
//!
//! Only values that leave their block get a bit, and two values share one if their intervals of blocks are apart, so
//! a set is seldom more than a word or two. Past `MAX_WORDS`, a value counts as live all through its interval.
//!
//! One backward pass and one forward pass over the loop forest give exact sets, for irreducible loops too (Boissinot
//! and others, "A non-iterative data-flow algorithm for computing liveness sets in strict SSA programs", 2011).

use super::{Life, Liveness};
use crate::machine::{Machine, NEVER, Vreg};

const MAX_WORDS: usize = 16;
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
    #[inline]
    fn test(&self, block: u32, life: &Life, set: impl Fn(&Sets) -> u64, without_bit: bool) -> bool {
        if life.bit == NEVER {
            return without_bit;
        }
        set(&self.sets[block as usize * self.words + life.bit as usize / 64]) >> (life.bit % 64) & 1 == 1
    }

    #[inline]
    pub fn is_live_in(&self, block: u32, value: Vreg) -> bool {
        let life = &self.lives[value];
        life.def_block < block && block <= life.last_block && self.test(block, life, |sets| sets.live_in, true)
    }

    /// Whether a value that is live in a block is live into one of its successors.
    #[inline]
    pub fn is_live_out(&self, block: u32, value: Vreg) -> bool {
        let life = &self.lives[value];
        life.def_block < life.last_block
            && block <= life.last_block
            && self.test(block, life, |sets| sets.live_out, true)
    }

    /// Whether a value that is live at a block's end is likely to go on across a call.
    #[inline]
    pub fn crosses_call_after(&self, block: u32, value: Vreg) -> bool {
        self.test(block, &self.lives[value], |sets| sets.crosses_out, false)
    }

    /// Whether a value that is live at a block's end is likely to be read before any call.
    #[inline]
    pub fn is_wanted_after(&self, block: u32, value: Vreg) -> bool {
        self.test(block, &self.lives[value], |sets| sets.wanted_out, false)
    }

    /// Whether the sets know more of a value than its interval.
    pub fn is_exact(&self, value: Vreg) -> bool {
        self.lives[value].bit != NEVER
    }

    pub(super) fn assign_bits(&mut self, block_count: usize) {
        self.freed_after.clear();
        self.freed_after.resize(block_count, NEVER);
        self.next_freed.clear();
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
            life.bit = match self.free_bits.pop() {
                Some(bit) => bit,
                None if self.next_freed.len() == 64 * MAX_WORDS => continue,
                None => {
                    self.next_freed.push(NEVER);
                    self.next_freed.len() as u32 - 1
                }
            };
            self.next_freed[life.bit as usize] =
                std::mem::replace(&mut self.freed_after[life.last_block as usize], life.bit);
        }
        self.words = self.next_freed.len().div_ceil(64);
    }

    pub(super) fn solve(&mut self, machine: &Machine) {
        let words = self.words;
        self.sets.clear();
        self.sets.resize(machine.blocks.len() * words, Sets::default());
        let locate = |block: u32, bit: u32| (block as usize * words + bit as usize / 64, 1 << (bit % 64));
        for life in self.travellers.iter().map(|&value| &self.lives[value]).filter(|life| life.bit != NEVER) {
            let (index, mask) = locate(life.def_block, life.bit);
            self.sets[index].defined |= mask;
        }
        for exposure in &self.exposures {
            let bit = self.lives[exposure.value].bit;
            if bit != NEVER {
                let (index, mask) = locate(exposure.block, bit);
                let sets = &mut self.sets[index];
                sets.live_in |= mask;
                sets.wanted_in |= if exposure.before_call { mask } else { 0 };
                sets.crosses_in |= if exposure.after_call { mask } else { 0 };
            }
        }

        for (block, info) in machine.blocks.iter().enumerate().rev() {
            for word in 0..words {
                let mut sets = self.sets[block * words + word];
                for index in info.outgoing.range().filter(|&index| machine.edges[index].to as usize > block) {
                    let edge = &machine.edges[index];
                    sets.live_out |= self.sets[self.entries[index] as usize * words + word].live_in;
                    if edge.frequency >= LIKELY * info.frequency {
                        let next = &self.sets[edge.to as usize * words + word];
                        sets.crosses_out |= next.crosses_in;
                        sets.wanted_out |= next.wanted_in;
                    }
                }
                sets.live_in |= sets.live_out & !sets.defined;
                sets.crosses_in |= if info.has_call { sets.live_out } else { sets.crosses_out } & !sets.defined;
                sets.wanted_in |= if info.has_call { 0 } else { sets.wanted_out & !sets.defined };
                self.sets[block * words + word] = sets;
            }
        }

        // What is live into a header is live all through its loop.
        for (block, info) in machine.blocks.iter().enumerate() {
            let (parent, is_header) = (self.parents[block] as usize, info.loop_end != 0);
            for word in (0..words).filter(|_| is_header || parent != NEVER as usize) {
                let through = if parent == NEVER as usize { 0 } else { self.sets[parent * words + word].live_in };
                let sets = &mut self.sets[block * words + word];
                sets.live_in |= through;
                sets.live_out |= if is_header { sets.live_in } else { through };
            }
        }
    }
}
