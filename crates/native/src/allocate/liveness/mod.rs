//! Where values are live, when they are next used, and which are likely to meet a call.
//!
//! A backward scan of each block finds its uses and definitions, from which [`sets`] are solved.

mod sets;

use sets::{NO_BIT, Sets};
use sheerleg_flow::IdMap;

use crate::machine::{Machine, NEVER, Origin, Rules, Vreg};
use crate::registers::Reg;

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
    /// Its bit in the sets, and where those with that bit start.
    first_set: u32,
    bit: u16,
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

#[derive(Default)]
pub(super) struct Liveness {
    pub lives: IdMap<Vreg, Life>,
    pub exposures: Vec<Exposure>,
    /// The first word of every block, then the second, and so on.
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
    /// How many values got no bit.
    pub inexact_values: u64,
    /// The exit that the scan meets next.
    next_exit: usize,
}

impl Liveness {
    pub fn compute(&mut self, machine: &mut Machine) {
        self.lives.assign(machine.values.values().iter().map(|info| {
            let def_block = if let Origin::Block(block) = info.origin { block } else { NEVER };
            Life {
                def_block,
                last_block: def_block,
                def_point: 0,
                local_end: NEVER,
                exposures: NEVER,
                bit: NO_BIT,
                first_set: 0,
                next_use: NEVER,
                weight: 0.0,
                flows_to: Vreg::NONE,
                flow_weight: 0.0,
                fixed: Reg::NONE,
                spans_call: false,
            }
        }));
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
        self.assign_bits(machine);
        self.solve(machine);
    }

    /// Whether a value is a constant or a pinned register.
    #[inline]
    pub fn is_constant(&self, value: Vreg) -> bool {
        self.lives[value].def_block == NEVER
    }

    /// Whether a block may start with a value in a register.
    #[inline]
    pub fn may_enter(&self, block: u32, value: Vreg) -> bool {
        self.is_live_in(block, value) | self.is_constant(value)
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
            for place in 0..uses.len() {
                let (earlier, [operand, ..]) = uses.split_at_mut(place) else { break };
                let life = &self.lives[operand.value];
                (operand.next_use, operand.spans_call) =
                    (life.next_use, (life.next_use <= end) & (life.local_end > next_call));
                if life.next_use == point
                    && let Some(twin) = earlier.iter().find(|twin| twin.value == operand.value)
                {
                    (operand.next_use, operand.spans_call) = (twin.next_use, twin.spans_call);
                }
                let life = self.note_use(operand.value, block as u32, point, end, info.frequency);
                if operand.fixed != Reg::NONE {
                    life.fixed = operand.fixed;
                } else if operand.rules.has(Rules::TIED)
                    & (operand.next_use > end)
                    & (info.frequency > life.flow_weight)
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

    #[inline(always)]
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
}
