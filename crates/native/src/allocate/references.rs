//! Stack maps. No reference stays in a register across a call, so a map is a list of slots.
//!
//! The allocator's liveness may count too much as live, and a collector must never be shown a slot that was not
//! written. So each reference is traced afresh, from its uses up to its definition.

use sheerleg_ir::Type;

use super::{Allocation, Allocator, Pass};
use crate::machine::{Machine, NEVER, Origin, Vreg};

/// What the trace of one reference has found in a block.
#[derive(Clone, Copy)]
pub(super) struct Trace {
    value: Vreg,
    /// It is live until this point.
    end: u32,
}

fn may_move(machine: &Machine, value: Vreg) -> bool {
    machine.values[value].ty == Type::Ref && matches!(machine.values[value].origin, Origin::Block(_))
}

impl Pass {
    pub(super) fn evict_references(&mut self) {
        for reg in self.a.state.occupied.iter() {
            if may_move(&self.machine, self.a.state.holder(reg)) {
                self.evict(reg);
            }
        }
    }
}

impl Allocator {
    /// Lists the references that live across each call.
    pub(super) fn map_references(&mut self, machine: &Machine) {
        self.allocation.references.clear();
        self.allocation.tracing_steps = 0;
        if !machine.has_references {
            return;
        }
        let calls: Vec<u32> = (0..).zip(&machine.insts).filter(|(_, inst)| inst.is_call).map(|(at, _)| at).collect();
        let mut traces = vec![Trace { value: Vreg::NONE, end: 0 }; machine.blocks.len()];
        let mut blocks = Vec::new();
        for value in machine.values.ids().filter(|&value| may_move(machine, value) && self.status[value].needs_slot) {
            self.trace(machine, value, &mut traces, &mut blocks);
            let listed = self.allocation.references.len();
            self.allocation.tracing_steps += blocks.len() as u64;
            for block in blocks.drain(..).filter(|&block| machine.blocks[block].has_call) {
                let start = machine.blocks[block].first_point().max(self.liveness.lives[value].def_point);
                let later = &calls[calls.partition_point(|&call| 2 * call < start)..];
                let crossed = later.iter().take_while(|&&call| 2 * call < traces[block].end);
                self.allocation.references.extend(crossed.map(|&call| (call, value)));
            }
            self.allocation.tracing_steps += (self.allocation.references.len() - listed) as u64;
            if machine.is_cancelled() || self.allocation.tracing_steps > machine.room {
                return;
            }
        }
        self.allocation.references.sort_unstable();
    }

    /// Lists the blocks in which a value is live.
    fn trace(&self, machine: &Machine, value: Vreg, traces: &mut [Trace], blocks: &mut Vec<usize>) {
        let life = &self.liveness.lives[value];
        let mut reach = |block: u32, end: u32, blocks: &mut Vec<usize>| {
            let trace = &mut traces[block as usize];
            if trace.value != value {
                *trace = Trace { value, end };
                blocks.push(block as usize);
            }
            trace.end = trace.end.max(end);
        };
        reach(life.def_block, life.local_end, blocks);
        let mut next = life.exposures;
        while next != NEVER {
            let exposure = &self.liveness.exposures[next as usize];
            reach(exposure.block, exposure.last_use, blocks);
            next = exposure.next;
        }
        // The first is the defining block, above which it is not live.
        let mut done = 1;
        while let Some(&block) = blocks.get(done) {
            for from in machine.incoming(block).iter().map(|&edge| machine.edges[edge as usize].from) {
                reach(from, machine.blocks[from as usize].last_point(), blocks);
            }
            done += 1;
        }
    }
}

impl Allocation {
    /// The references that live across a call, each in its slot.
    pub fn references_at(&self, call: u32) -> impl Iterator<Item = Vreg> {
        let later = &self.references[self.references.partition_point(|&(inst, _)| inst < call)..];
        later.iter().take_while(move |&&(inst, _)| inst == call).map(|&(_, value)| value)
    }
}
