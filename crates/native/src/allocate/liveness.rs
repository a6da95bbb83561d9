//! Where values are live, when they are next used, and which are likely to meet a call.
//!
//! Only values that leave their block get a bit, and two values share one if their intervals of blocks are apart, so
//! a set is seldom more than a word or two. Past `MAX_WORDS`, a value counts as live all through its interval.
//!
//! One backward pass and one forward pass over the loop forest give exact sets, for irreducible loops too (Boissinot
//! and others, "A non-iterative data-flow algorithm for computing liveness sets in strict SSA programs", 2011).

use sheerleg_flow::IdMap;

use crate::machine::{Machine, NEVER, Origin, Rules, Vreg};
use crate::registers::Reg;

const MAX_WORDS: usize = 16;
/// An edge that takes this share of its block's frequency counts as likely.
const LIKELY: f32 = 0.3;

#[derive(Clone, Copy)]
pub(super) struct Life {
    /// `NEVER` for constants and pinned registers, which are in no set.
    pub def_block: u32,
    /// The last block in which it may be live.
    pub last_block: u32,
    pub def_point: u32,
    /// Its last use in the defining block. During the scan, in the block being scanned.
    pub local_end: u32,
    /// The first of its [`Exposure`]s.
    pub exposures: u32,
    bit: u32,
    /// The next use, and the frequency of all those to come. The allocator advances both.
    pub next_use: u32,
    pub weight: f32,
    /// The phi or tied result that would best share its register.
    pub flows_to: Vreg,
    flow_weight: f32,
    /// The register that its first fixed use wants.
    pub fixed: Reg,
    /// Whether its block has a call between its definition and a use.
    pub spans_call: bool,
}

/// A block that uses a value without defining it.
#[derive(Clone, Copy)]
pub(super) struct Exposure {
    pub block: u32,
    pub last_use: u32,
    /// The same value's exposure in a later block.
    pub next: u32,
    value: Vreg,
    before_call: bool,
    after_call: bool,
}

/// Sixty-four values' worth of one block's sets.
#[derive(Clone, Copy, Default)]
struct Sets {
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

#[derive(Default)]
pub(super) struct Liveness {
    pub lives: IdMap<Vreg, Life>,
    pub exposures: Vec<Exposure>,
    words: usize,
    sets: Vec<Sets>,
    /// Values that leave their block, latest first.
    travellers: Vec<Vreg>,
    /// The headers of the loops around the block at hand, outermost first.
    headers: Vec<u32>,
    parents: Vec<u32>,
    /// For each edge, its target, or the header of the outermost loop that it enters.
    entries: Vec<u32>,
    /// Chains of the bits that come free after each block.
    freed_after: Vec<u32>,
    next_freed: Vec<u32>,
    free_bits: Vec<u32>,
    /// The exit that the scan meets next.
    next_exit: usize,
}

impl Liveness {
    pub fn compute(&mut self, machine: &mut Machine) {
        self.lives.clear();
        for info in machine.values.values() {
            let def_block = if let Origin::Block(block) = info.origin { block } else { NEVER };
            self.lives.push(Life {
                def_block,
                last_block: def_block,
                def_point: 0,
                local_end: NEVER,
                exposures: NEVER,
                bit: NEVER,
                next_use: NEVER,
                weight: 0.0,
                flows_to: Vreg::NONE,
                flow_weight: 0.0,
                fixed: Reg::NONE,
                spans_call: false,
            });
        }
        self.exposures.clear();
        self.travellers.clear();
        self.next_exit = 0;
        self.find_loop_entries(machine);
        for block in (0..machine.blocks.len()).rev() {
            if machine.is_cancelled() {
                return;
            }
            self.enter_loops_backward(machine, block as u32);
            self.scan(machine, block);
        }
        self.assign_bits(machine.blocks.len());
        if self.words > 0 {
            self.solve(machine);
        }
    }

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

    /// Whether a value is a constant or a pinned register.
    #[inline]
    pub fn is_constant(&self, value: Vreg) -> bool {
        self.lives[value].def_block == NEVER
    }

    /// Whether a block may start with a value in a register.
    #[inline]
    pub fn may_enter(&self, block: u32, value: Vreg) -> bool {
        self.is_live_in(block, value) || self.is_constant(value)
    }

    /// Whether the sets know more of a value than its interval.
    pub fn is_exact(&self, value: Vreg) -> bool {
        self.lives[value].bit != NEVER
    }

    fn find_loop_entries(&mut self, machine: &Machine) {
        self.headers.clear();
        self.parents.clear();
        self.entries.clear();
        self.entries.extend(machine.edges.iter().map(|edge| edge.to));
        for (block, info) in (0..).zip(&machine.blocks) {
            while self.headers.pop_if(|&mut header| machine.blocks[header as usize].loop_end == block).is_some() {}
            self.parents.push(self.headers.last().copied().unwrap_or(NEVER));
            if let Some(&innermost) = self.headers.last() {
                for &edge in machine.incoming(block as usize) {
                    let from = machine.edges[edge as usize].from;
                    if from < innermost {
                        self.entries[edge as usize] =
                            self.headers[self.headers.partition_point(|&header| header <= from)];
                    }
                }
            }
            if info.loop_end != 0 {
                self.headers.push(block);
            }
        }
        self.headers.clear();
    }

    fn enter_loops_backward(&mut self, machine: &Machine, block: u32) {
        self.headers.pop_if(|&mut header| header > block);
        let (open, outer) = (self.headers.len(), self.headers.last().copied().unwrap_or(NEVER));
        let mut header =
            if machine.blocks[block as usize].loop_end != 0 { block } else { self.parents[block as usize] };
        while header != outer {
            self.headers.push(header);
            header = self.parents[header as usize];
        }
        self.headers[open..].reverse();
    }

    fn scan(&mut self, machine: &mut Machine, block: usize) {
        let info = machine.blocks[block];
        let (end, first_exposure) = (info.last_point(), self.exposures.len());
        if !info.outgoing.is_empty() {
            // The edges' arguments lie together.
            let edges = &machine.edges[info.outgoing.range()];
            for arg in &mut machine.args[edges[0].args.start as usize..edges[edges.len() - 1].args.end as usize] {
                arg.next_use = self.lives[arg.value].next_use;
            }
            for edge in edges {
                for arg in &machine.args[edge.args.range()] {
                    let life = self.note_use(arg.value, block as u32, end, end, edge.frequency);
                    if edge.frequency >= life.flow_weight && arg.param != arg.value {
                        (life.flows_to, life.flow_weight) = (arg.param, edge.frequency);
                    }
                }
            }
        }

        let mut next_call = NEVER;
        for index in info.insts.range().rev() {
            let (inst, point) = (machine.insts[index], 2 * index as u32);
            if index as u32 == machine.exits.inst(self.next_exit) {
                self.note_kept(machine, block as u32, point + 1, end);
            }
            let mut result = Vreg::NONE;
            for def in &mut machine.operands[inst.defs()] {
                result = def.value;
                (def.next_use, def.spans_call) = self.note_def(result, point + 1, end, next_call);
            }
            let uses = &mut machine.operands[inst.uses()];
            for operand in &mut *uses {
                let life = &self.lives[operand.value];
                operand.next_use = life.next_use;
                operand.spans_call = life.next_use <= end && life.local_end > next_call;
            }
            for operand in &*uses {
                let life = self.note_use(operand.value, block as u32, point, end, info.frequency);
                if operand.fixed != Reg::NONE {
                    life.fixed = operand.fixed;
                } else if operand.rules.has(Rules::TIED) && operand.next_use > end && info.frequency > life.flow_weight
                {
                    (life.flows_to, life.flow_weight) = (result, info.frequency);
                }
            }
            if inst.is_call {
                next_call = point;
            }
        }
        for &param in &machine.params[info.params.range()] {
            self.note_def(param, info.first_point(), end, next_call);
        }

        for exposure in &mut self.exposures[first_exposure..] {
            let life = &mut self.lives[exposure.value];
            exposure.before_call = life.next_use <= next_call && life.next_use != end;
            exposure.after_call = exposure.last_use > next_call;
            if exposure.next == NEVER {
                // The last use. The value lasts through any loop around it that began after the definition.
                let outermost = self.headers.get(self.headers.partition_point(|&header| header <= life.def_block));
                life.last_block =
                    outermost.map_or(block as u32, |&header| machine.blocks[header as usize].loop_end - 1);
            }
        }
    }

    #[inline]
    fn note_use(&mut self, value: Vreg, block: u32, point: u32, end: u32, frequency: f32) -> &mut Life {
        let life = &mut self.lives[value];
        if life.next_use > end {
            life.local_end = point;
            if life.def_block < block {
                let next = std::mem::replace(&mut life.exposures, self.exposures.len() as u32);
                self.exposures.push(Exposure {
                    block,
                    last_use: point,
                    next,
                    value,
                    before_call: false,
                    after_call: false,
                });
            }
        }
        life.next_use = point;
        life.weight += frequency;
        life
    }

    /// An exit keeps a value alive, but does not make it wanted: like an edge's argument, it counts as used at the end.
    fn note_kept(&mut self, machine: &mut Machine, block: u32, point: u32, end: u32) {
        let kept = machine.exits.list[self.next_exit].kept;
        self.next_exit += 1;
        for kept in &mut machine.exits.kept[kept.range()] {
            let life = &self.lives[kept.value];
            kept.next_use = life.next_use;
            if life.next_use <= end || life.def_block == NEVER {
                kept.value = Vreg::NONE;
            } else {
                self.note_use(kept.value, block, point, end, 0.0).next_use = end;
            }
        }
    }

    #[inline]
    fn note_def(&mut self, value: Vreg, point: u32, end: u32, next_call: u32) -> (u32, bool) {
        let life = &mut self.lives[value];
        life.def_point = point;
        if life.next_use > end {
            life.local_end = point;
        }
        life.spans_call = life.local_end > next_call;
        if life.exposures != NEVER {
            life.spans_call |= next_call != NEVER;
            self.travellers.push(value);
        }
        (life.next_use, life.spans_call)
    }

    fn assign_bits(&mut self, block_count: usize) {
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

    fn solve(&mut self, machine: &Machine) {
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
