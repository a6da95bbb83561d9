//! Writes the instructions that are no control flow.

use std::collections::HashMap;

use sheerleg_flow::{Location, MoveTarget, ParallelMoves};
use sheerleg_ir::{Block, Function, Op, Pinned, Type, Value};
use wasm_encoder::{BlockType, InstructionSink};

use super::coalesce::Webs;
use super::locals::Locals;
use super::module::{CONTEXT, Layout, STACK_POINTER};
use super::stack::{Item, compared_with_zero, slot_offset};
use super::{arithmetic, vectors};
use crate::{Error, Target};

/// The module around a function.
pub(super) enum Surroundings<'a> {
    Own(&'a mut Layout),
    /// The client's, with what writes its intrinsics.
    Client(&'a dyn Fn(u32, &mut Vec<u8>)),
}

/// A local that holds no value of the IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Extra {
    Selector,
    Scratch,
    /// The address of the stack area.
    Frame,
    /// A place in the stack area, where there is no shadow stack.
    Slot(u32, Type),
}

pub(super) struct Operations<'a, 's> {
    pub function: &'a Function,
    pub surroundings: Surroundings<'s>,
    pub webs: &'a Webs,
    pub locals: &'a mut Locals,
    pub code: &'a mut Vec<u8>,
    pub extras: HashMap<Extra, u32>,
}

impl Operations<'_, '_> {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(self.code)
    }

    pub fn extra(&mut self, extra: Extra) -> u32 {
        let ty = if let Extra::Slot(_, ty) = extra { ty } else { Type::I32 };
        *self.extras.entry(extra).or_insert_with(|| self.locals.add(ty))
    }

    /// Takes the function's stack area from the shadow stack.
    pub fn enter(&mut self) {
        let Some((bytes, limit)) = self.frame() else { return };
        let frame = self.extra(Extra::Frame);
        let mut sink = self.sink();
        sink.global_get(STACK_POINTER).i32_const(limit.saturating_add(bytes) as i32).i32_lt_u();
        sink.if_(BlockType::Empty).unreachable().end();
        sink.global_get(STACK_POINTER).i32_const(bytes as i32).i32_sub().local_tee(frame).global_set(STACK_POINTER);
    }

    pub fn restore_stack(&mut self) {
        let Some((bytes, _)) = self.frame() else { return };
        let frame = self.extra(Extra::Frame);
        self.sink().local_get(frame).i32_const(bytes as i32).i32_add().global_set(STACK_POINTER);
    }

    /// The size of the function's part of the shadow stack, and the stack's lowest address.
    fn frame(&self) -> Option<(u32, u32)> {
        let (Surroundings::Own(layout), bytes @ 1..) = (&self.surroundings, self.function.stack_bytes()) else {
            return None;
        };
        Some((bytes.next_multiple_of(16), layout.stack_start?))
    }

    pub fn items(&mut self, items: &[Item]) -> Result<(), Error> {
        let mut rest = items;
        while let Some(&item) = rest.split_off_first() {
            match item {
                Item::Start | Item::End => {}
                Item::Get(value) => self.get(self.place(value))?,
                Item::Address(access) => self.address(access)?,
                Item::Run(value) => {
                    match vectors::fused_load(&mut InstructionSink::new(self.code), self.function, value, rest) {
                        Some(covered) => rest = &rest[covered..],
                        None => self.run(value)?,
                    }
                }
                Item::Set(value) | Item::Tee(value) => {
                    let (local, mut sink) = (self.locals.index(self.webs.leader(value)), self.sink());
                    _ = if item == Item::Set(value) { sink.local_set(local) } else { sink.local_tee(local) };
                }
                Item::Drop => _ = self.sink().drop(),
            }
        }
        Ok(())
    }

    /// Writes items that end in a condition, of which it matters only whether it is zero.
    pub fn condition(&mut self, items: &[Item], mut is_negated: bool) -> Result<(), Error> {
        let function = self.function;
        match *items {
            [ref operand @ .., Item::Run(test)] if compared_with_zero(function, test).is_some() => {
                self.items(operand)?;
                is_negated ^= function[test].op == Op::Eq;
                let ty = function[function[test].x()].ty;
                if ty != Type::I32 {
                    arithmetic::is_zero(&mut self.sink(), ty);
                    is_negated = !is_negated;
                }
            }
            [ref operands @ .., Item::Run(test)] if is_negated && function[test].op.negated().is_some() => {
                self.items(operands)?;
                let (op, from) = (function[test].op.negated().expect("it has one"), function[function[test].x()].ty);
                return arithmetic::operation(&mut self.sink(), op, from, Type::I32);
            }
            _ => self.items(items)?,
        }
        if is_negated {
            self.sink().i32_eqz();
        }
        Ok(())
    }

    /// Writes the copies on an edge or, if `to` is `NONE`, ahead of a terminator.
    pub fn copy(&mut self, from: Block, to: Block) -> Result<(), Error> {
        let mut moves = ParallelMoves::default();
        for copy in self.webs.copies(from, to) {
            moves.push(self.place(copy.phi), self.place(copy.input), ());
        }
        let mut mover = Mover { operations: self, outcome: Ok(()) };
        moves.resolve(&mut mover).expect("phis that are live together have different locals");
        mover.outcome
    }

    /// Writes a terminator that leaves the function, other than `return`.
    pub fn leave_by(&mut self, terminator: Value) -> Result<(), Error> {
        match self.function[terminator].op {
            Op::Trap => _ = self.sink().unreachable(),
            Op::TailCall => {
                let index = self.callee(terminator);
                self.restore_stack();
                self.sink().return_call(index);
            }
            op @ Op::TailCallIndirect => {
                let signature = self.function.call_signature(terminator);
                let ty = self.layout(op)?.indirect_type(signature);
                self.restore_stack();
                self.sink().i32_wrap_i64().return_call_indirect(0, ty);
            }
            op => return Err(Target::Wasm.lacks_op(op)),
        }
        Ok(())
    }

    fn place(&self, value: Value) -> Place {
        match self.function.home(value) {
            Some(_) => Place::Local(self.locals.index(self.webs.leader(value))),
            None => Place::Constant(value),
        }
    }

    fn get(&mut self, place: Place) -> Result<(), Error> {
        match place {
            Place::Local(local) => _ = self.sink().local_get(local),
            Place::Stack => {}
            Place::Constant(value) => self.run(value)?,
        }
        Ok(())
    }

    /// The module's layout, without which there is no way to write `op`.
    fn layout(&mut self, op: Op) -> Result<&mut Layout, Error> {
        match &mut self.surroundings {
            Surroundings::Own(layout) => Ok(layout),
            Surroundings::Client(_) => Err(Target::Wasm.lacks(format!("`{}` in a client's module", op.name()))),
        }
    }

    fn run(&mut self, value: Value) -> Result<(), Error> {
        let function = self.function;
        let node = &function[value];
        match node.op {
            Op::Const | Op::VectorConst => {
                arithmetic::constant(&mut self.sink(), function.constant(value).expect("it is one"))?
            }
            op if op.is_vector() => vectors::operation(&mut self.sink(), function, value),
            Op::StackAddress => {
                self.layout(node.op)?;
                let frame = self.extra(Extra::Frame);
                self.sink().local_get(frame).i32_const(node.number() as i32).i32_add().i64_extend_i32_u();
            }
            Op::FunctionAddress => {
                let address = self.layout(node.op)?.address(node.callee());
                self.sink().i64_const(address.into());
            }
            Op::DataAddress => {
                let address = self.layout(node.op)?.data[node.data()];
                self.sink().i64_const(address as i64);
            }
            Op::Select => arithmetic::select(&mut self.sink(), node.ty),
            Op::Load | Op::Store | Op::MemoryLoad | Op::MemoryStore => self.access(value)?,
            Op::GetPinned | Op::SetPinned => {
                self.layout(node.op)?;
                match (node.op, node.pinned()) {
                    (Op::GetPinned, Pinned::Context) => _ = self.sink().global_get(CONTEXT),
                    (_, Pinned::Context) => _ = self.sink().global_set(CONTEXT),
                    (Op::GetPinned, _) => _ = self.sink().i64_const(0),
                    _ => return Err(Target::Wasm.lacks("`set_pinned memory_base`")),
                }
            }
            // The engine checks its own stack.
            Op::ProbeStack => {}
            Op::Call => {
                let index = self.callee(value);
                self.sink().call(index);
            }
            Op::CallIndirect => {
                let ty = self.layout(node.op)?.indirect_type(function.call_signature(value));
                self.sink().i32_wrap_i64().call_indirect(0, ty);
            }
            Op::Intrinsic => match self.surroundings {
                Surroundings::Client(write) => write(node.intrinsic().code, self.code),
                Surroundings::Own(_) => return Err(Target::Wasm.lacks_op(node.op)),
            },
            Op::TrapIf => _ = self.sink().if_(BlockType::Empty).unreachable().end(),
            Op::Eq | Op::Ne if compared_with_zero(function, value).is_some() => {
                let mut sink = self.sink();
                arithmetic::is_zero(&mut sink, function[node.x()].ty);
                if node.op == Op::Ne {
                    sink.i32_eqz();
                }
            }
            op if op.is_arithmetic() => arithmetic::operation(&mut self.sink(), op, function[node.x()].ty, node.ty)?,
            op => return Err(Target::Wasm.lacks_op(op)),
        }
        Ok(())
    }

    fn callee(&self, call: Value) -> u32 {
        let id = self.function[call].callee();
        match &self.surroundings {
            Surroundings::Own(layout) => layout.indices[id],
            Surroundings::Client(_) => id.index() as u32,
        }
    }

    fn address(&mut self, value: Value) -> Result<(), Error> {
        let node = &self.function[value];
        let (access, is_slot) = (node.access(), slot_offset(self.function, value).is_some());
        match (&self.surroundings, node.op) {
            (Surroundings::Client(_), Op::Load | Op::Store) if is_slot && access.narrow.is_none() => {}
            (_, Op::Load | Op::Store) if self.function[node.x()].ty == Type::Ref => {
                return Err(Target::Wasm.lacks(format!("a `{}` in the object of a reference", node.op.name())));
            }
            (_, Op::Load | Op::Store) => {
                self.layout(node.op)?;
                if is_slot {
                    let frame = self.extra(Extra::Frame);
                    self.sink().local_get(frame);
                } else {
                    // A raw address may lie below zero until its offset is added.
                    if access.offset != 0 {
                        self.sink().i64_const(access.offset.into()).i64_add();
                    }
                    self.sink().i32_wrap_i64();
                }
            }
            (Surroundings::Own(Layout { program_end: Some(end), .. }), _) => {
                // Data and the shadow stack are out of bounds too, so an address in them becomes one past every memory.
                let room = (end + 1).saturating_sub(access.offset.saturating_add(access.bits(node.ty) / 8));
                let scratch = self.extra(Extra::Scratch);
                self.sink()
                    .local_tee(scratch)
                    .i32_const(-1)
                    .local_get(scratch)
                    .i32_const(room as i32)
                    .i32_lt_u()
                    .select();
            }
            _ => {}
        }
        Ok(())
    }

    fn access(&mut self, value: Value) -> Result<(), Error> {
        let node = &self.function[value];
        let (mut access, is_load) = (node.access(), matches!(node.op, Op::Load | Op::MemoryLoad));
        if let Op::Load | Op::Store = node.op {
            access.offset = slot_offset(self.function, value).unwrap_or(0);
            if let Surroundings::Client(_) = self.surroundings {
                let (local, mut sink) = (self.extra(Extra::Slot(access.offset, node.ty)), self.sink());
                _ = if is_load { sink.local_get(local) } else { sink.local_set(local) };
                return Ok(());
            }
        }
        arithmetic::access(&mut self.sink(), node.op, node.ty, access)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Local(u32),
    Constant(Value),
    /// The top of the operand stack, where a value waits while a cycle turns.
    Stack,
}

impl Location for Place {
    fn is_memory(self) -> bool {
        false
    }

    fn is_constant(self) -> bool {
        matches!(self, Place::Constant(_))
    }

    fn key(self) -> u64 {
        if let Place::Local(local) = self { local.into() } else { u64::MAX }
    }
}

struct Mover<'o, 'a, 's> {
    operations: &'o mut Operations<'a, 's>,
    outcome: Result<(), Error>,
}

impl MoveTarget for Mover<'_, '_, '_> {
    type Location = Place;
    type Width = ();

    fn can_swap(&self, _: Place, _: Place) -> bool {
        false
    }

    fn temporary(&mut self, (): ()) -> Place {
        Place::Stack
    }

    fn scratch(&mut self, (): ()) -> Place {
        unreachable!("no place is in memory")
    }

    fn copy(&mut self, to: Place, from: Place, (): ()) {
        if let Err(error) = self.operations.get(from) {
            self.outcome = Err(error);
        }
        if let Place::Local(local) = to {
            self.operations.sink().local_set(local);
        }
    }

    fn swap(&mut self, _: Place, _: Place) {
        unreachable!("no places can be exchanged")
    }
}
