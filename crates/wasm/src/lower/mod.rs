//! The [`Environment`] of this crate's runtime: builds the IR that reaches an instance through its context.

mod bridges;
mod bulk;
mod symbols;
mod tail_bridges;

use std::mem::offset_of;

use sheerleg::{
    Access, AliasClass, BuildError, Builder, Datum, FuncId, Function, Narrow, Op, Order, Pinned, Signature, Trap, Type,
    Value,
};

pub(crate) use symbols::Symbol;

use crate::declarations::Declarations;
use crate::layout::{Entry, Layout, PAGE_BITS, key_within_instance};
use crate::runtime::Builtin;
use crate::translate::{Environment, Rare};

const MEMORY: AliasClass = AliasClass(1);
const GLOBALS: AliasClass = AliasClass(2);
/// Tables, function records, and the context but for its globals.
const RUNTIME: AliasClass = AliasClass(3);
const STACK: AliasClass = AliasClass(4);

#[derive(Clone)]
pub(crate) struct Lowering<'m> {
    module: &'m Declarations,
    layout: &'m Layout,
    /// Whether the tables can hold no function but the instance's own.
    tables_are_private: bool,
    bulk_signature: Signature,
    context: Value,
}

impl<'m> Lowering<'m> {
    pub fn new(module: &'m Declarations, layout: &'m Layout) -> Self {
        let is_own = |function| function as usize >= module.imported_functions;
        let tables_are_private = !module.exchanges_functions() && module.referenced_functions().all(is_own);
        Lowering { module, layout, tables_are_private, bulk_signature: symbols::bulk_signature(), context: Value::NONE }
    }

    /// Builds a symbol that is neither a builtin nor a function with a body.
    pub fn stub(&mut self, b: &mut Builder, symbol: Symbol) -> Result<Function, BuildError> {
        b.start(&symbol.signature(self.module), Order::Promised);
        self.enter(b);
        match symbol {
            Symbol::Import(function) => self.import_stub(b, function),
            Symbol::MemoryCopy => self.memory_copy_stub(b),
            Symbol::MemoryFill => self.memory_fill_stub(b),
            Symbol::Bridge(ty) => self.bridge_stub(b, ty),
            Symbol::TailBridge(ty) => self.tail_bridge_stub(b, ty),
            Symbol::Entry(ty) => self.entry_stub(b, ty),
            Symbol::Own(_) | Symbol::Builtin(_) => unreachable!("`{}` is no stub", symbol.name()),
        }
        b.finish()
    }

    /// Reads a word of the context, or its lower half.
    #[inline]
    fn read(&self, b: &mut Builder, ty: Type, index: usize) -> Value {
        b.load(ty, self.context, word(index).class(RUNTIME))
    }

    /// The address and access of a global's value.
    #[inline]
    fn global_place(&self, b: &mut Builder, global: u32) -> (Value, Access) {
        let index = self.layout.global(global);
        match &self.module.globals[global as usize] {
            (ty, None) if ty.mutable => (self.read(b, Type::I64, index), word(0).class(GLOBALS)),
            _ => (self.context, word(index).class(GLOBALS)),
        }
    }

    /// The address of an element, after a check of its index.
    fn table_entry(&self, b: &mut Builder, table: u32, index: Value) -> Value {
        let size = self.table_size(b, table);
        let outside = b.ge_u(index, size);
        b.trap_if(outside, Trap::TableOutOfBounds);
        let entries = self.read(b, Type::I64, Layout::table_entries(table));
        element::<Entry>(b, entries, index)
    }

    /// One comparison admits a function of this instance and type. Anything else is settled out of line, by a bridge.
    #[inline]
    fn code_in_table(&self, b: &mut Builder, table: u32, ty: u32, index: Value, bridge: Symbol) -> Value {
        let entry = self.table_entry(b, table, index);
        let load_code = |b: &mut Builder| b.load(Type::I64, entry, field(offset_of!(Entry, code)));
        let early_code = (!self.tables_are_private).then(|| load_code(b));
        let mut key = b.load(Type::I32, entry, field(offset_of!(Entry, key)));
        if let Some(shift) = self.layout.key_shift(table) {
            let shift = self.read(b, Type::I32, shift);
            key = b.add(key, shift);
        }
        let wanted = b.constant(key_within_instance(ty));
        let is_ours = b.eq(key, wanted);
        let (call, other) = (b.label_with(if early_code.is_some() { &[Type::I64] } else { &[] }), b.label());
        b.mark_cold(other);
        b.branch(is_ours, call.with(early_code.as_slice()), other);

        b.bind(other);
        let reference = b.load(Type::I32, entry, field(offset_of!(Entry, reference)));
        if self.tables_are_private {
            trap_if_null(b, reference);
            b.trap(Trap::SignatureMismatch);
        } else {
            b.store(self.context, reference, word(Layout::CALLEE).class(RUNTIME));
            let bridge = b.function_address(bridge.id(self.module));
            b.jump(call.with(&[bridge]));
        }

        b.bind(call).first().copied().unwrap_or_else(|| load_code(b))
    }

    fn call_builtin(&self, b: &mut Builder, builtin: Builtin, args: &[Value]) -> Value {
        b.probe_stack(Builtin::STACK_BYTES);
        b.call(Symbol::Builtin(builtin).id(self.module), &builtin.signature(), args)[0]
    }

    /// Calls a builtin that does an instruction's work, and gives its result as an `i64`.
    fn call_instruction(&self, b: &mut Builder, builtin: Builtin, args: &[Value]) -> Value {
        let outcome = self.call_builtin(b, builtin, &[&[self.context], args].concat());
        let failed = b.lt_s(outcome, 0);
        // The builtin's own trap takes the place of this one.
        b.trap_if(failed, Trap::Unreachable);
        outcome
    }
}

impl Environment for Lowering<'_> {
    const LOCALS: AliasClass = STACK;

    fn enter(&mut self, b: &mut Builder) {
        self.context = b.get_pinned(Pinned::Context);
    }

    #[inline]
    fn call<'b>(&self, b: &'b mut Builder, function: u32, args: &[Value]) -> &'b [Value] {
        b.call(FuncId::new(function as usize), self.module.signature_of(function), args)
    }

    fn call_indirect<'b>(&self, b: &'b mut Builder, table: u32, ty: u32, index: Value, args: &[Value]) -> &'b [Value] {
        let code = self.code_in_table(b, table, ty, index, Symbol::Bridge(ty));
        b.call_indirect(code, &self.module.signatures[ty as usize], args)
    }

    fn tail_call(&self, b: &mut Builder, function: u32, args: &[Value]) {
        let mut callee = Symbol::Own(function);
        if (function as usize) < self.module.imported_functions {
            self.name_callee(b, function);
            callee = Symbol::TailBridge(self.module.functions[function as usize]);
        }
        b.tail_call(callee.id(self.module), self.module.signature_of(function), args);
    }

    fn tail_call_indirect(&self, b: &mut Builder, table: u32, ty: u32, index: Value, args: &[Value]) {
        let code = self.code_in_table(b, table, ty, index, Symbol::TailBridge(ty));
        b.tail_call_indirect(code, &self.module.signatures[ty as usize], args);
    }

    fn ref_func(&self, b: &mut Builder, function: u32) -> Value {
        if (function as usize) < self.module.imported_functions {
            return self.read(b, Type::I64, self.layout.import(function));
        }
        let (shift, index) = (self.read(b, Type::I64, self.layout.reference_shift()), b.constant(u64::from(function)));
        b.add(shift, index)
    }

    #[inline]
    fn global_get(&self, b: &mut Builder, global: u32) -> Value {
        let (ty, initial) = &self.module.globals[global as usize];
        if !ty.mutable
            && let Some(bits) = initial.as_ref().and_then(|initial| initial.literal())
        {
            return b.constant(Datum::from_wide_bits(ty.content.lower(), bits));
        }
        let (address, access) = self.global_place(b, global);
        b.load(ty.content.lower(), address, access)
    }

    #[inline]
    fn global_set(&self, b: &mut Builder, global: u32, value: Value) {
        let (address, access) = self.global_place(b, global);
        b.store(address, value, access);
    }

    #[inline]
    fn load(&self, b: &mut Builder, ty: Type, address: Value, access: Access) -> Value {
        b.memory_load(ty, address, access.class(MEMORY))
    }

    #[inline]
    fn store(&self, b: &mut Builder, address: Value, value: Value, access: Access) {
        b.memory_store(address, value, access.class(MEMORY));
    }

    fn memory_size(&self, b: &mut Builder) -> Value {
        let (bytes, page_bits) = (self.read(b, Type::I64, Layout::MEMORY_BYTES), b.constant(u64::from(PAGE_BITS)));
        let pages = b.shr_u(bytes, page_bits);
        b.wrap(pages)
    }

    fn memory_copy(&self, b: &mut Builder, operands: [Value; 3]) {
        if !bulk::in_place(b, Op::MemoryCopy, operands) {
            b.call(Symbol::MemoryCopy.id(self.module), &self.bulk_signature, &operands);
        }
    }

    fn memory_fill(&self, b: &mut Builder, operands: [Value; 3]) {
        if !bulk::in_place(b, Op::MemoryFill, operands) {
            b.call(Symbol::MemoryFill.id(self.module), &self.bulk_signature, &operands);
        }
    }

    fn table_get(&self, b: &mut Builder, table: u32, index: Value) -> Value {
        let entry = self.table_entry(b, table, index);
        b.load(Type::I64, entry, field(offset_of!(Entry, reference)).narrow(Narrow::U32))
    }

    fn table_size(&self, b: &mut Builder, table: u32) -> Value {
        let limits = self.module.tables[table as usize].limits;
        if limits.maximum == Some(limits.minimum) {
            b.constant(limits.minimum)
        } else {
            self.read(b, Type::I32, Layout::table_size(table))
        }
    }

    fn rare(&self, b: &mut Builder, instruction: Rare, operands: &[Value]) -> Option<Value> {
        let (builtin, immediates): (_, &[u32]) = match instruction {
            Rare::MemoryGrow => (Builtin::MemoryGrow, &[]),
            Rare::MemoryInit { segment } => (Builtin::MemoryInit, &[segment]),
            Rare::DataDrop { segment } => (Builtin::DataDrop, &[segment]),
            Rare::TableSet { table } => (Builtin::TableSet, &[table]),
            Rare::TableGrow { table } => (Builtin::TableGrow, &[table]),
            Rare::TableFill { table } => (Builtin::TableFill, &[table]),
            Rare::TableCopy { to, from } => (Builtin::TableCopy, &[to, from]),
            Rare::TableInit { table, segment } => (Builtin::TableInit, &[table, segment]),
            Rare::ElemDrop { segment } => (Builtin::ElemDrop, &[segment]),
        };
        let immediates: Vec<_> = immediates.iter().map(|&immediate| b.constant(immediate)).collect();
        let result = self.call_instruction(b, builtin, &[&immediates, operands].concat());
        matches!(instruction, Rare::MemoryGrow | Rare::TableGrow { .. }).then(|| b.wrap(result))
    }
}

#[inline]
fn word(index: usize) -> Access {
    Access::at((index * size_of::<u64>()) as u32)
}

#[inline]
fn field(offset: usize) -> Access {
    Access::at(offset as u32).class(RUNTIME)
}

/// The address of the `T` at an `i32` index.
fn element<T>(b: &mut Builder, array: Value, index: Value) -> Value {
    const { assert!(size_of::<T>().is_power_of_two()) };
    let (index, scale) = (b.extend_u(index), b.constant(u64::from(size_of::<T>().ilog2())));
    let offset = b.shl(index, scale);
    b.add(array, offset)
}

fn trap_if_null(b: &mut Builder, reference: Value) {
    let null = b.constant(0);
    let is_null = b.eq(reference, null);
    b.trap_if(is_null, Trap::NullCall);
}
