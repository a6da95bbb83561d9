//! Calls, parameters and returns. What goes on the stack has an instruction of its own.

use sheerleg_ir::{Function, Op, Value};

use super::{Lower, Select};
use crate::machine::Rules;
use crate::registers::Reg;
use crate::x64::abi::{CALL_CLOBBERS, Passed, Places, R11};
use crate::x64::rule::{Address, Rule, Source, Space};

impl Lower {
    pub(super) fn lower_call(&mut self, s: &mut Select, call: Value) {
        let (function, node) = (s.function, s.function[call]);
        let operands = function.operands(call);
        let (args, target) = operands.split_at(operands.len() - usize::from(node.op == Op::CallIndirect));
        let (args, places) = (args.iter().copied(), Places::for_arguments(node.convention()));

        let result_bytes = s.load_from_stack(function.results(call), Places::for_results(), Space::OutgoingArguments);
        s.in_registers(function.results(call), Places::for_results(), Select::def_if_needed);
        let argument_bytes = s.in_registers(args.clone(), places.clone(), Select::read_in);
        target.iter().for_each(|&address| s.read_in(address, R11));
        s.clobber(CALL_CLOBBERS);
        s.mark_call();
        s.emit(Rule::Call((node.op == Op::Call).then(|| node.callee()), node.convention()));
        if argument_bytes > 0 {
            s.store_on_stack(args, places, Space::OutgoingArguments);
        }
        self.outgoing_bytes = self.outgoing_bytes.max(argument_bytes).max(result_bytes);
    }

    pub(super) fn lower_params(&mut self, s: &mut Select) {
        let (params, places) =
            (s.function.params(Function::ENTRY), Places::for_arguments(s.function.signature().convention));
        s.load_from_stack(params.clone(), places.clone(), Space::IncomingArguments);
        s.in_registers(params, places, Select::def_if_needed);
        s.emit(Rule::Entry);
    }

    pub(super) fn lower_return(&mut self, s: &mut Select, node: Value) {
        let values = s.function.operands(node).iter().copied();
        s.in_registers(values.clone(), Places::for_results(), Select::read_in);
        s.emit(Rule::Return);
        s.store_on_stack(values, Places::for_results(), Space::IncomingArguments);
    }
}

impl Select<'_> {
    fn def_if_needed(&mut self, value: Value, reg: Reg) {
        if self.is_needed(value) {
            self.def_in(value, reg);
        }
    }

    /// Adds an operand for each value that has a register, and returns the bytes that the others take.
    #[inline]
    fn in_registers(
        &mut self,
        values: impl Iterator<Item = Value>,
        mut places: Places,
        add: impl Fn(&mut Self, Value, Reg),
    ) -> i32 {
        for value in values {
            if let Passed::In(reg) = places.next(self.function[value].ty) {
                add(self, value, reg);
            }
        }
        places.stack_bytes
    }

    #[inline]
    fn load_from_stack(&mut self, values: impl Iterator<Item = Value>, mut places: Places, space: Space) -> i32 {
        for value in values {
            let ty = self.function[value].ty;
            if let Passed::OnStack(offset) = places.next(ty)
                && self.is_needed(value)
            {
                self.def(value);
                self.emit(Rule::Extend(ty, None, Source::Memory(Address::on_stack(space, offset))));
            }
        }
        places.stack_bytes
    }

    fn store_on_stack(&mut self, values: impl Iterator<Item = Value>, mut places: Places, space: Space) {
        for value in values {
            let ty = self.function[value].ty;
            if let Passed::OnStack(offset) = places.next(ty) {
                let source = self.immediate(value).map_or(Source::Operand, Source::Immediate);
                if matches!(source, Source::Operand) {
                    self.read(value, Rules::REGISTER);
                }
                self.emit(Rule::Store(ty, ty.bits() as u8, Address::on_stack(space, offset), source));
            }
        }
    }
}
