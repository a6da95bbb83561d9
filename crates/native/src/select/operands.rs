//! How a rule adds its operands, and ends its instruction.

use sheerleg_ir::{Type, Value};

use super::{Lowering, Selector};
use crate::calls::Popped;
use crate::machine::{Inst, NEVER, Operand, Origin, Rules, Vreg, VregInfo};
use crate::registers::{Reg, RegSet};

/// The instruction being selected. Its counts are wide, since a load of several narrow stores would stall.
#[derive(Default)]
pub(super) struct Pending {
    first_operand: usize,
    defs: usize,
    temps: usize,
    is_call: bool,
    clobbers: RegSet,
}

impl<R: Lowering> Selector<'_, R> {
    #[inline]
    fn push(&mut self, value: Vreg, rules: Rules, fixed: Reg) {
        self.out.machine.operands.push(Operand {
            value,
            next_use: NEVER,
            rules,
            fixed,
            at: Reg::NONE,
            spans_call: false,
        });
    }

    /// Adds a result. Results come before temporaries, and those before uses.
    #[inline]
    pub fn def(&mut self, value: Value) {
        self.def_in(value, Reg::NONE);
    }

    #[inline]
    pub fn def_in(&mut self, value: Value, reg: Reg) {
        debug_assert!(self.pending.temps == 0 && self.pending_uses() == 0);
        let vreg = self.define(value);
        self.push(vreg, Rules::REGISTER, reg);
        self.pending.defs += 1;
        self.pending.clobbers |= reg;
    }

    /// A value that is no node's, and lives within the block.
    pub fn fresh(&mut self, ty: Type) -> Vreg {
        self.out.machine.values.push(VregInfo { ty, origin: Origin::Block(self.block) })
    }

    pub fn def_fresh(&mut self, value: Vreg, reg: Reg) {
        self.push(value, Rules::REGISTER, reg);
        self.pending.defs += 1;
        self.pending.clobbers |= reg;
    }

    pub fn read_fresh(&mut self, value: Vreg, rules: Rules) {
        self.push(value, rules, Reg::NONE);
    }

    /// Keeps the result out of the registers of the uses added so far.
    pub fn read_all_late(&mut self) {
        let (uses, operands) = (self.pending_uses(), &mut self.out.machine.operands);
        operands.iter_mut().rev().take(uses).for_each(|operand| operand.rules = operand.rules.and(Rules::LATE));
    }

    /// Adds an integer register that no other operand has.
    pub fn temp(&mut self) {
        debug_assert!(self.pending_uses() == 0);
        self.push(Vreg::NONE, Rules::REGISTER, Reg::NONE);
        self.pending.temps += 1;
    }

    #[inline]
    pub fn read(&mut self, value: Value, rules: Rules) {
        let vreg = self.vreg(value);
        self.push(vreg, rules, Reg::NONE);
    }

    /// Adds a use in a register that the instruction may then destroy.
    #[inline]
    pub fn read_in(&mut self, value: Value, reg: Reg) {
        let vreg = self.vreg(value);
        self.push(vreg, Rules::REGISTER, reg);
        self.pending.clobbers |= reg;
    }

    /// Gives the instruction being selected the exit of a guard or of checked arithmetic, and gives that exit's index.
    pub fn exit(&mut self, check: Value) -> u32 {
        let (mut exits, place) =
            (std::mem::take(&mut self.out.machine.exits), (self.block, self.out.machine.insts.len() as u32));
        let index = exits.add(self.function, check, place, |value| self.vreg(value));
        self.out.machine.exits = exits;
        index
    }

    pub fn clobber(&mut self, regs: RegSet) {
        self.pending.clobbers |= regs;
    }

    #[inline]
    pub fn popped(&mut self) -> &mut Popped {
        &mut self.out.popped
    }

    pub fn mark_call(&mut self, outgoing_bytes: u32) {
        self.out.outgoing_bytes = self.out.outgoing_bytes.max(outgoing_bytes);
        self.pending.is_call = true;
        self.out.machine.blocks[self.block as usize].has_call = true;
    }

    /// Ends an instruction, which has the operands added since the last.
    #[inline]
    pub fn emit(&mut self, rule: R) {
        let (uses, next) = (self.pending_uses(), self.out.machine.operands.len());
        let Pending { first_operand, defs, temps, is_call, clobbers } =
            std::mem::replace(&mut self.pending, Pending { first_operand: next, ..Pending::default() });
        let [defs, temps, uses] = [defs, temps, uses].map(|count| count as u8);
        self.out.machine.insts.push(Inst { first_operand: first_operand as u32, defs, temps, uses, is_call, clobbers });
        self.out.rules.push(rule);
    }

    #[inline]
    fn pending_uses(&self) -> usize {
        self.out.machine.operands.len() - self.pending.first_operand - self.pending.defs - self.pending.temps
    }
}
