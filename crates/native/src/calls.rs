//! Calls, parameters and returns, for any target. What goes on the stack has an instruction of its own.
//!
//! In the fast convention the callee pops its stack arguments, so that a tail call may change their number. Stack
//! results lie above them, where they stay put. A function whose tail calls pass more than it receives grows its
//! incoming area on entry. It has read its parameters by the time of a tail call, which may therefore overwrite them.

use sheerleg_ir::{Convention, Function, Op, Pinned, Type, Value};

use crate::registers::{Reg, RegSet};
use crate::select::{Lowering, Selector};

/// The registers of a target's calling conventions.
pub(crate) struct Abi {
    pub c_arguments: Places,
    pub fast_arguments: Places,
    pub hidden_arguments: Places,
    pub results: Places,
    /// Holds an indirect call's address.
    pub call_target: Reg,
    pub call_clobbers: RegSet,
    /// The register of [`Pinned::Context`].
    pub context: Reg,
}

impl Abi {
    #[inline]
    pub fn arguments(&self, convention: Convention) -> Places {
        match convention {
            Convention::C | Convention::PreserveAll => self.c_arguments,
            Convention::Fast => self.fast_arguments,
            Convention::Hidden => self.hidden_arguments,
        }
    }

    /// The bytes that a callee with these parameters pops.
    #[inline]
    fn popped(&self, convention: Convention, params: impl ExactSizeIterator<Item = Type>) -> u32 {
        let mut places = self.fast_arguments;
        if convention != Convention::Fast || params.len() <= places.ints.len().min(places.floats.len()) {
            return 0;
        }
        params.for_each(|ty| _ = places.next(ty));
        (places.stack_bytes as u32).next_multiple_of(16)
    }

    /// What a call may change besides its arguments' registers.
    #[inline]
    fn clobbers(&self, convention: Convention, results: impl Iterator<Item = Type>) -> RegSet {
        if convention != Convention::PreserveAll {
            return self.call_clobbers;
        }
        let mut places = self.results;
        results.fold(
            self.call_target.into(),
            |set, ty| if let Passed::In(reg) = places.next(ty) { set | reg } else { set },
        )
    }

    /// The registers that a function must keep although C functions need not.
    pub fn preserved(&self, function: &Function) -> RegSet {
        let signature = function.signature();
        self.call_clobbers - self.clobbers(signature.convention, signature.results.iter().copied())
    }
}

/// Where an argument or result goes.
#[derive(Clone, Copy)]
pub(crate) enum Passed {
    In(Reg),
    /// This many bytes above the caller's stack pointer. Results overwrite the arguments that are not popped.
    OnStack(i32),
}

/// Whose stack arguments and results are meant.
#[derive(Clone, Copy)]
pub(crate) enum Area {
    Outgoing,
    Incoming,
}

/// Deals out places for a list of arguments or results.
#[derive(Clone, Copy)]
pub(crate) struct Places {
    ints: &'static [Reg],
    floats: &'static [Reg],
    pub stack_bytes: i32,
}

impl Places {
    pub const fn new(ints: &'static [Reg], floats: &'static [Reg]) -> Self {
        Places { ints, floats, stack_bytes: 0 }
    }

    #[inline]
    pub fn next(&mut self, ty: Type) -> Passed {
        let class = if ty.is_float_or_vector() { &mut self.floats } else { &mut self.ints };
        class.split_off_first().copied().map(Passed::In).unwrap_or_else(|| {
            let size = 8 * ty.words() as i32;
            let offset = (self.stack_bytes + size - 1) & -size;
            self.stack_bytes = offset + size;
            Passed::OnStack(offset)
        })
    }

    /// The same places, with those on the stack starting at a multiple of 16.
    #[inline]
    pub fn at(self, stack_bytes: i32) -> Self {
        Places { stack_bytes, ..self }
    }
}

/// The bytes of stack arguments that a function receives and must pop, and the most that it or its tail calls have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Popped {
    pub own: u32,
    pub most: u32,
}

impl Popped {
    #[inline]
    pub fn of<R: Lowering>(function: &Function) -> Self {
        let signature = function.signature();
        let own = R::ABI.popped(signature.convention, signature.params.iter().copied());
        Popped { own, most: own }
    }
}

/// What a function's nodes mean for the registers that it may allocate.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub reserves_context: bool,
    pub sets_context: bool,
    pub has_intrinsic: bool,
    pub sets_memory_base: bool,
    pub has_vectors: bool,
}

impl Usage {
    pub fn of(function: &Function) -> Self {
        let is_fast = function.signature().convention == Convention::Fast;
        let mut usage = Usage { reserves_context: is_fast, ..Usage::default() };
        for node in function.nodes() {
            usage.has_vectors |= node.ty == Type::V128;
            match node.op {
                Op::GetPinned | Op::SetPinned if node.pinned() == Pinned::Context => {
                    usage.reserves_context = true;
                    usage.sets_context |= node.op == Op::SetPinned;
                }
                Op::SetPinned => usage.sets_memory_base = true,
                // A callee may read it.
                Op::Call | Op::CallIndirect => usage.reserves_context = true,
                Op::Intrinsic => usage.has_intrinsic = true,
                // A deoptimization handler is given the context.
                op if op.is_speculative() => usage.reserves_context = true,
                _ => {}
            }
        }
        usage
    }
}

impl<R: Lowering> Selector<'_, R> {
    pub fn lower_call(&mut self, call: Value) {
        let (function, node) = (self.function, self.function[call]);
        let operands = function.operands(call);
        let (args, target) = operands.split_at(operands.len() - usize::from(node.op == Op::CallIndirect));
        let (args, places) = (args.iter().copied(), R::ABI.arguments(node.convention()));

        let popped = R::ABI.popped(node.convention(), args.clone().map(|arg| function[arg].ty));
        let result_bytes =
            self.load_from_stack(function.results(call), R::ABI.results.at(popped as i32), Area::Outgoing);
        self.in_registers(function.results(call), R::ABI.results, Self::def_if_needed);
        let argument_bytes = self.in_registers(args.clone(), places, Self::read_in);
        target.iter().for_each(|&address| self.read_in(address, R::ABI.call_target));
        self.clobber(R::ABI.clobbers(node.convention(), function.results(call).map(|result| function[result].ty)));
        self.mark_call(argument_bytes.max(result_bytes) as u32);
        self.emit(R::call((node.op == Op::Call).then(|| node.callee()), node.convention(), popped));
        if argument_bytes > 0 {
            self.store_on_stack(args, places, Area::Outgoing);
        }
    }

    pub fn lower_tail_call(&mut self, call: Value) {
        let (function, node) = (self.function, self.function[call]);
        let (args, places) = (function.call_arguments(call).iter().copied(), R::ABI.fast_arguments);
        let kept = R::ABI.popped(Convention::Fast, args.clone().map(|arg| function[arg].ty));
        let popped = self.popped();
        popped.most = popped.most.max(kept);
        let start = popped.own as i32 - kept as i32;
        self.in_registers(args.clone(), places, Self::read_in);
        function.operands(call)[args.len()..].iter().for_each(|&address| self.read_in(address, R::ABI.call_target));
        self.emit(R::tail_call((node.op == Op::TailCall).then(|| node.callee()), kept));
        self.store_on_stack(args, places.at(start), Area::Incoming);
    }

    pub fn lower_params(&mut self) {
        let (params, places) =
            (self.function.params(Function::ENTRY), R::ABI.arguments(self.function.signature().convention));
        self.load_from_stack(params.clone(), places, Area::Incoming);
        self.in_registers(params, places, Self::def_if_needed);
        self.emit(R::ENTRY);
    }

    pub fn lower_return(&mut self, node: Value) {
        let values = self.function.operands(node).iter().copied();
        self.in_registers(values.clone(), R::ABI.results, Self::read_in);
        self.emit(R::RETURN);
        let above_arguments = self.popped().own as i32;
        self.store_on_stack(values, R::ABI.results.at(above_arguments), Area::Incoming);
    }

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
    fn load_from_stack(&mut self, values: impl Iterator<Item = Value>, mut places: Places, area: Area) -> i32 {
        for value in values {
            let ty = self.function[value].ty;
            if let Passed::OnStack(offset) = places.next(ty)
                && self.is_needed(value)
            {
                self.def(value);
                self.emit(R::load_passed(ty, area, offset));
            }
        }
        places.stack_bytes
    }

    fn store_on_stack(&mut self, values: impl Iterator<Item = Value>, mut places: Places, area: Area) {
        for value in values {
            if let Passed::OnStack(offset) = places.next(self.function[value].ty) {
                let rule = R::store_passed(self, value, area, offset);
                self.emit(rule);
            }
        }
    }
}
