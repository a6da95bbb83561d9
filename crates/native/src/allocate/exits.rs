//! What the allocator does for exits: it notes the registers at each, and gives a slot to what has left its register.

use super::{Allocator, Pass};
use crate::machine::{Machine, Origin, Span, Vreg};

impl Pass {
    /// Runs after the instruction of the next exit.
    pub(super) fn pass_exit(&mut self) {
        let (a, exits) = (&mut self.a, &self.machine.exits);
        let index = exits.list.len() - 1 - a.at_exits.len();
        a.at_exits.push((self.block, a.state.save()));
        self.next_exit = exits.inst(index.wrapping_sub(1));
        for kept in exits.kept[exits.list[index].kept.range()].iter().filter(|kept| kept.value != Vreg::NONE) {
            a.liveness.lives[kept.value].next_use = kept.next_use;
            if !a.liveness.is_live_out(self.block, kept.value) {
                a.state.release(a.state.reg(kept.value));
            }
        }
    }
}

impl Allocator {
    /// Takes a value out of the registers of the exits from a block on.
    pub(super) fn banish_from_exits(&mut self, value: Vreg, header: u32) {
        for (_, saved) in self.at_exits.iter_mut().rev().take_while(|&&mut (block, _)| block >= header) {
            self.state.remove(saved, value);
        }
    }

    /// Needs the cost of every store to be known.
    pub(super) fn locate_states(&mut self, machine: &Machine) {
        let allocation = &mut self.allocation;
        allocation.held.clear();
        allocation.held_at.clear();
        if self.at_exits.is_empty() {
            return;
        }
        self.in_states.reset(machine.values.len(), false);
        for &value in &machine.exits.values {
            self.in_states[value] = matches!(machine.values[value].origin, Origin::Block(_));
            self.status[value].needs_slot |= self.status[value].store_cost > 0.0;
        }
        for &(_, saved) in self.at_exits.iter().rev() {
            let start = allocation.held.len();
            let held = self.state.contents(saved).filter(|&(_, value)| self.in_states[value]);
            allocation.held.extend(held.map(|(reg, value)| (value, reg)));
            allocation.held_at.push(Span::new(start, allocation.held.len()));
        }
    }
}
