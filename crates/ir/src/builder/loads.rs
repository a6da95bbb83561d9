//! Memory, the stack area and pinned registers.

use super::{Builder, Operand};
use crate::reduce::Reducer;
use crate::slots::Scope;
use crate::{Access, BuildErrorKind, DataId, Datum, Node, Op, Pinned, StackSlot, Type, Value};

impl Builder {
    /// Reads at a raw `i64` address, or in the object of a reference.
    #[inline]
    #[track_caller]
    pub fn load(&mut self, ty: Type, address: impl Operand, access: impl Into<Access>) -> Value {
        let address = address.to_value(self, Some(Type::I64));
        self.read(Op::Load, ty, address, access.into())
    }

    /// Writes at a raw `i64` address, or in the object of a reference.
    #[inline]
    #[track_caller]
    pub fn store(&mut self, address: impl Operand, value: impl Operand, access: impl Into<Access>) {
        let (address, value) = (address.to_value(self, Some(Type::I64)), value.to_value(self, None));
        self.write(Op::Store, address, value, access.into());
    }

    /// Reads at an unsigned `i32` distance from [`Pinned::MemoryBase`]. A fault there is a trap.
    #[inline]
    #[track_caller]
    pub fn memory_load(&mut self, ty: Type, address: impl Operand, access: impl Into<Access>) -> Value {
        let address = address.to_value(self, Some(Type::I32));
        self.read(Op::MemoryLoad, ty, address, access.into())
    }

    /// Writes at an unsigned `i32` distance from [`Pinned::MemoryBase`]. A fault there is a trap.
    #[inline]
    #[track_caller]
    pub fn memory_store(&mut self, address: impl Operand, value: impl Operand, access: impl Into<Access>) {
        let (address, value) = (address.to_value(self, Some(Type::I32)), value.to_value(self, None));
        self.write(Op::MemoryStore, address, value, access.into());
    }

    /// The address of fresh, uninitialized bytes that last until the function returns. They are aligned to their
    /// size rounded up to a power of two, or to 16 if that is less. The address may be used in any block. An offset or
    /// index that is added to it must stay inside the slot.
    #[track_caller]
    pub fn stack_slot(&mut self, bytes: u32) -> Value {
        self.enter();
        let slot = self.out.function.slots.add(bytes, Scope::FUNCTION);
        self.check_stack_bytes();
        self.stack_address(slot, 0)
    }

    pub(crate) fn check_stack_bytes(&mut self) {
        if self.out.function.slots.total_bytes() > Self::MAX_STACK_BYTES.into() {
            self.fail(BuildErrorKind::Limit, format!("stack slots exceed {} bytes", Self::MAX_STACK_BYTES));
        }
    }

    pub(crate) fn stack_address(&mut self, slot: StackSlot, inside: u32) -> Value {
        let address = self.number(Node::stack_address(slot, inside));
        self.issue(address)
    }

    /// The address of a data object, as an `i64`. It may cost a load, so take it ahead of a loop.
    #[track_caller]
    pub fn data_address(&mut self, data: DataId) -> Value {
        self.enter();
        self.read_in_place(Node::new(Op::DataAddress, Type::I64, []).with_number(data.index() as u32))
    }

    /// Traps with a stack overflow if the byte this far below the stack pointer lies in the stack's guard.
    /// With a guard at least that large, it shows that a callee has that much room.
    #[track_caller]
    pub fn probe_stack(&mut self, bytes: u32) {
        self.enter();
        if bytes > Self::MAX_STACK_BYTES {
            self.fail(BuildErrorKind::Limit, format!("a stack probe exceeds {} bytes", Self::MAX_STACK_BYTES));
        }
        if self.is_open() {
            self.append(Node::new(Op::ProbeStack, Type::I32, []).with_number(bytes));
        }
    }

    /// Reads a pinned register, as an `i64`. In a function that never sets it, [`Pinned::Context`] is read in place
    /// and takes no other register.
    #[track_caller]
    pub fn get_pinned(&mut self, register: Pinned) -> Value {
        self.enter();
        let node = Node::new(Op::GetPinned, Type::I64, []).with_detail(register as u16);
        let value = if self.is_open() { self.reduce(node, Reducer::get_pinned) } else { self.placeholder(Type::I64) };
        self.issue(value)
    }

    /// Promises that the function sets no pinned register. With [`Order::Promised`](super::Order), every read of the
    /// context is then one value, so that an inlined callee's loads from it can reuse its caller's.
    pub fn keep_pinned(&mut self) {
        self.out.keeps_pinned = !self.out.function.sets_pinned;
    }

    /// Writes a pinned register. The function must restore it before it returns.
    #[track_caller]
    pub fn set_pinned(&mut self, register: Pinned, value: Value) {
        self.enter();
        let value = self.expect(value, Type::I64, "a pinned register's value");
        if self.out.keeps_pinned {
            self.fail(BuildErrorKind::Order, "a pinned register is set after `keep_pinned`".into());
        }
        if self.is_open() {
            self.out.function.sets_pinned = true;
            self.reduce(Node::new(Op::SetPinned, Type::I64, [value]).with_detail(register as u16), Reducer::effect);
        }
    }

    #[track_caller]
    pub(crate) fn read(&mut self, op: Op, ty: Type, address: Value, access: Access) -> Value {
        self.enter();
        let address = self.check_access(op == Op::Load, ty, address, access);
        if !self.is_open() {
            return self.constant(Datum::new(ty, 0));
        }
        // An inlined call's slot comes back at the same address with other bytes.
        let access = Access { is_immutable: access.is_immutable && !self.out.function.slots.is_in_call(), ..access };
        let value = self.reduce(access_node(op, ty, [address], access), Reducer::load);
        self.issue(value)
    }

    #[track_caller]
    pub(crate) fn write(&mut self, op: Op, address: Value, value: Value, access: Access) {
        self.enter();
        let value = self.accept(value);
        let ty = self.operand(value);
        let address = self.check_access(op == Op::Store, ty, address, access);
        if access.is_immutable {
            self.fail(BuildErrorKind::Type, "a store cannot be immutable".into());
        }
        if self.is_open() {
            self.reduce(access_node(op, ty, [address, value], access), Reducer::store);
        }
    }

    /// Gives the plain address.
    #[inline]
    fn check_access(&mut self, is_raw: bool, ty: Type, address: Value, access: Access) -> Value {
        let raw = if self.type_of(address) == Some(Type::Ref) { Type::Ref } else { Type::I64 };
        let address = self.expect(address, if is_raw { raw } else { Type::I32 }, "the address");
        if let Some(narrow) = access.narrow.filter(|narrow| !ty.is_int() || narrow.bits() >= ty.bits()) {
            self.fail(BuildErrorKind::Type, format!("{ty} cannot be narrowed to {} bits", narrow.bits()));
        }
        address
    }
}

#[inline]
fn access_node<const N: usize>(op: Op, ty: Type, operands: [Value; N], access: Access) -> Node {
    Node::new(op, ty, operands).with_detail(access.pack()).with_number(access.offset)
}
