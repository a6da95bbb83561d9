//! The [`Environment`] that keeps each instruction as it is, in an intrinsic.

use std::cell::RefCell;

use sheerleg::{Access, AliasClass, Builder, FuncId, Intrinsic, IntrinsicEffect, Trap, Type, Value};
use wasm_encoder::{Encode, Instruction};

use crate::ValType;
use crate::declarations::Declarations;
use crate::translate::{Environment, Rare};

const MEMORY: AliasClass = AliasClass(1);
/// Globals, tables and segments, which no load reads.
const OTHER_STATE: AliasClass = AliasClass(2);

const READS: IntrinsicEffect = IntrinsicEffect::Reads;
const WRITES_MEMORY: IntrinsicEffect = IntrinsicEffect::Writes(MEMORY);
const WRITES_OTHER: IntrinsicEffect = IntrinsicEffect::Writes(OTHER_STATE);

pub(super) struct Intrinsics<'m> {
    module: &'m Declarations,
    /// For each distinct type, an index of it in the type section.
    type_indices: Vec<u32>,
    /// The current function's intrinsics, by their code.
    instructions: RefCell<Vec<Instruction<'static>>>,
}

impl<'m> Intrinsics<'m> {
    pub fn new(module: &'m Declarations) -> Self {
        let mut type_indices = vec![0; module.types.len()];
        for (index, &ty) in module.type_indices.iter().enumerate().rev() {
            type_indices[ty as usize] = index as u32;
        }
        Intrinsics { module, type_indices, instructions: RefCell::default() }
    }

    pub fn write(&self, code: u32, sink: &mut Vec<u8>) {
        self.instructions.borrow()[code as usize].encode(sink);
    }

    fn keep<'b>(
        &self,
        b: &'b mut Builder,
        instruction: Instruction<'static>,
        effect: IntrinsicEffect,
        operands: &[Value],
        results: &[Type],
    ) -> &'b [Value] {
        let code = crate::push(&mut self.instructions.borrow_mut(), instruction);
        b.intrinsic(Intrinsic { code, effect }, operands, results)
    }
}

impl Environment for Intrinsics<'_> {
    const LOCALS: AliasClass = AliasClass(3);
    const ALLOWS_IRREDUCIBLE_LOOPS: bool = false;

    fn lower(ty: ValType) -> Type {
        match ty {
            ValType::FuncRef => Type::FuncRef,
            ValType::ExternRef => Type::Ref,
            number => number.lower(),
        }
    }

    fn enter(&mut self, b: &mut Builder) {
        b.keep_idioms(true);
        self.instructions.get_mut().clear();
    }

    fn call<'b>(&self, b: &'b mut Builder, function: u32, args: &[Value]) -> &'b [Value] {
        b.call(FuncId::new(function as usize), self.module.signature_of(function), args)
    }

    fn call_indirect<'b>(&self, b: &'b mut Builder, table: u32, ty: u32, index: Value, args: &[Value]) -> &'b [Value] {
        let call = Instruction::CallIndirect { type_index: self.type_indices[ty as usize], table_index: table };
        let (operands, results) = ([args, &[index]].concat(), &self.module.signatures[ty as usize].results);
        self.keep(b, call, IntrinsicEffect::Writes(AliasClass::ANY), &operands, results)
    }

    fn tail_call(&self, b: &mut Builder, function: u32, args: &[Value]) {
        b.tail_call(FuncId::new(function as usize), self.module.signature_of(function), args);
    }

    fn tail_call_indirect(&self, b: &mut Builder, table: u32, ty: u32, index: Value, args: &[Value]) {
        let call = Instruction::ReturnCallIndirect { type_index: self.type_indices[ty as usize], table_index: table };
        self.keep(b, call, IntrinsicEffect::Writes(AliasClass::ANY), &[args, &[index]].concat(), &[]);
        b.trap(Trap::Unreachable);
    }

    fn ref_func(&self, b: &mut Builder, function: u32) -> Value {
        self.keep(b, Instruction::RefFunc(function), READS, &[], &[Type::FuncRef])[0]
    }

    fn global_get(&self, b: &mut Builder, global: u32) -> Value {
        let ty = Self::lower(self.module.globals[global as usize].0.content);
        self.keep(b, Instruction::GlobalGet(global), READS, &[], &[ty])[0]
    }

    fn global_set(&self, b: &mut Builder, global: u32, value: Value) {
        self.keep(b, Instruction::GlobalSet(global), WRITES_OTHER, &[value], &[]);
    }

    fn load(&self, b: &mut Builder, ty: Type, address: Value, access: Access) -> Value {
        b.memory_load(ty, address, access.class(MEMORY))
    }

    fn store(&self, b: &mut Builder, address: Value, value: Value, access: Access) {
        b.memory_store(address, value, access.class(MEMORY));
    }

    fn memory_size(&self, b: &mut Builder) -> Value {
        self.keep(b, Instruction::MemorySize(0), READS, &[], &[Type::I32])[0]
    }

    fn memory_copy(&self, b: &mut Builder, operands: [Value; 3]) {
        self.keep(b, Instruction::MemoryCopy { src_mem: 0, dst_mem: 0 }, WRITES_MEMORY, &operands, &[]);
    }

    fn memory_fill(&self, b: &mut Builder, operands: [Value; 3]) {
        self.keep(b, Instruction::MemoryFill(0), WRITES_MEMORY, &operands, &[]);
    }

    fn table_get(&self, b: &mut Builder, table: u32, index: Value) -> Value {
        // It may trap, which a mere read may not.
        let ty = Self::lower(self.module.tables[table as usize].element);
        self.keep(b, Instruction::TableGet(table), WRITES_OTHER, &[index], &[ty])[0]
    }

    fn table_size(&self, b: &mut Builder, table: u32) -> Value {
        self.keep(b, Instruction::TableSize(table), READS, &[], &[Type::I32])[0]
    }

    fn rare(&self, b: &mut Builder, rare: Rare, operands: &[Value]) -> Option<Value> {
        let instruction = match rare {
            Rare::MemoryGrow => Instruction::MemoryGrow(0),
            Rare::MemoryInit { segment } => Instruction::MemoryInit { mem: 0, data_index: segment },
            Rare::DataDrop { segment } => Instruction::DataDrop(segment),
            Rare::TableSet { table } => Instruction::TableSet(table),
            Rare::TableGrow { table } => Instruction::TableGrow(table),
            Rare::TableFill { table } => Instruction::TableFill(table),
            Rare::TableCopy { to, from } => Instruction::TableCopy { src_table: from, dst_table: to },
            Rare::TableInit { table, segment } => Instruction::TableInit { elem_index: segment, table },
            Rare::ElemDrop { segment } => Instruction::ElemDrop(segment),
        };
        let effect = if let Rare::MemoryInit { .. } = rare { WRITES_MEMORY } else { WRITES_OTHER };
        let results: &[_] = if let Rare::MemoryGrow | Rare::TableGrow { .. } = rare { &[Type::I32] } else { &[] };
        self.keep(b, instruction, effect, operands, results).first().copied()
    }
}
