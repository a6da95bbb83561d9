//! Branches, switches and calls.

use sheerleg_ir::{FuncId, Op, Value};

use super::Emitter;
use crate::aarch64::abi::{ABI, SCRATCH};
use crate::aarch64::reach::far_address;
use crate::aarch64::rule::{Rule, Test};
use crate::aarch64::word::{ADD, ADR, B, BL, BLR, BR, CBZ, CMP, Cond, Extend, MOV, Transfer, Word};
use crate::emit::Program;
use crate::registers::Reg;
use crate::stream::{Label, Reference};

impl Emitter<'_> {
    /// Takes a test's operands, and gives the branch that is taken if it holds.
    #[inline]
    pub(super) fn test(&mut self, test: &Test) -> Word {
        match *test {
            Test::Register(branch) => branch.d(self.reg()),
            Test::Flags(ref flags, cond) => {
                if let Some(flags) = flags {
                    let word = self.fill(flags);
                    self.put(word);
                }
                cond.into()
            }
        }
    }

    #[inline]
    pub(super) fn branch(&mut self, test: &Test) {
        self.remember_memory();
        let (branch, (is_negated, taken, other)) = (self.test(test), self.branch_targets());
        self.out.jump_if(if is_negated { branch.negated() } else { branch }, Label(taken.0));
        self.go_to(other);
    }

    /// Gives the branch that is taken if an index is below a bound.
    fn is_below(&mut self, index: Reg, bound: u32) -> Word {
        if bound == 1 {
            return CBZ.d(index);
        }
        self.with_constant(CMP.n(index), bound.into());
        Cond::LO.into()
    }

    pub(super) fn switch_by_comparing(&mut self, switch: Value) {
        self.remember_memory();
        let index = self.reg();
        self.compare_cases(switch, |emitter, op, bound| {
            let branch = if matches!(op, Op::LtU | Op::GeU) {
                emitter.is_below(index, bound)
            } else if bound == 0 {
                CBZ.d(index)
            } else {
                emitter.with_constant(CMP.n(index), bound.into());
                Cond::EQ.into()
            };
            if matches!(op, Op::Eq | Op::LtU) { branch } else { branch.negated() }
        });
    }

    pub(super) fn switch_by_table(&mut self, switch: Value, padded: Option<u16>) {
        self.remember_memory();
        let (address, index) = (self.reg(), self.reg());
        let table = self.case_table(switch, padded, |emitter, bound| emitter.is_below(index, bound).negated());
        self.out.reach_data(ADR.d(address), table);
        self.put_all([
            Transfer::load(false, 32).indexed(Extend::Uxtw, true).d(SCRATCH).n(address).m(index),
            ADD.wide(true).extended(Extend::Sxtw, 0).d(address).n(address).m(SCRATCH),
            BR.n(address),
        ]);
    }

    /// Notes the pieces that a jump table may lead to, which need landing pads.
    pub(super) fn find_cases(&mut self) {
        let Program { machine, layout, .. } = self.p;
        self.own.is_case.clear();
        self.own.is_case.resize(machine.blocks.len() + machine.edges.len(), false);
        for block in &machine.blocks {
            if let Some(Rule::SwitchByTable(..)) = block.insts.range().next_back().map(|last| self.rule_at(last)) {
                for edge in block.outgoing.range() {
                    self.own.is_case[layout.start_of(machine, edge).0 as usize] = true;
                }
            }
        }
    }

    #[inline]
    pub(super) fn call(&mut self, callee: Option<FuncId>, popped: u32) {
        self.transfer_control(callee, true);
        self.note_return_address();
        if popped > 0 {
            self.out.note_popped_call(popped);
            self.move_stack_pointer(-i64::from(popped));
            self.out.set_depth(self.depth);
        }
    }

    /// Calls or jumps to a function, or to the address that is in place for that.
    #[inline]
    pub(super) fn transfer_control(&mut self, callee: Option<FuncId>, returns: bool) {
        let (direct, indirect) = if returns { (BL, BLR) } else { (B, BR) };
        match callee {
            Some(callee) if self.own.is_huge => {
                self.function_address(SCRATCH, callee);
                self.put(indirect.n(SCRATCH));
            }
            Some(callee) => self.out.refer_with(Reference::Function(callee), direct.0),
            // A function's landing pad admits a jump only through a scratch register.
            None if !returns && self.p.frame.has_landing_pads => {
                self.put_all([MOV.wide(true).d(SCRATCH).m(ABI.call_target), BR.n(SCRATCH)]);
            }
            None => self.put(indirect.n(ABI.call_target)),
        }
        self.own.memory.forget_cursors();
    }

    pub(super) fn function_address(&mut self, to: Reg, function: FuncId) {
        self.address_of(to, Reference::Function(function));
    }

    pub(super) fn address_of(&mut self, to: Reg, reference: Reference) {
        let [low, high, sum] = far_address(to);
        self.out.refer_with(reference, low.0);
        self.put_all([high, sum]);
    }
}
