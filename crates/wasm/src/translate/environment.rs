//! What the translator needs from a runtime.

use sheerleg::{Access, AliasClass, Builder, Type, Value};

use crate::ValType;

/// An instruction that is seldom hot, with its immediates.
#[derive(Clone, Copy)]
pub(crate) enum Rare {
    MemoryGrow,
    MemoryInit { segment: u32 },
    DataDrop { segment: u32 },
    TableSet { table: u32 },
    TableGrow { table: u32 },
    TableFill { table: u32 },
    TableCopy { to: u32, from: u32 },
    TableInit { table: u32, segment: u32 },
    ElemDrop { segment: u32 },
}

/// Builds each instruction that reaches outside its function. Operands come in the instruction's order, and a method
/// leaves a block open unless it makes a tail call.
pub(crate) trait Environment {
    /// The class that the translator may use for accesses of its own.
    const LOCALS: AliasClass;

    /// Whether jumps may go past a dispatcher, which gives loops several entries.
    const ALLOWS_IRREDUCIBLE_LOOPS: bool = true;

    /// The IR's type for a value. The module's signatures must agree.
    #[inline]
    fn lower(ty: ValType) -> Type {
        ty.lower()
    }

    /// Called at the start of each function's entry block.
    fn enter(&mut self, b: &mut Builder);

    fn call<'b>(&self, b: &'b mut Builder, function: u32, args: &[Value]) -> &'b [Value];
    fn call_indirect<'b>(&self, b: &'b mut Builder, table: u32, ty: u32, index: Value, args: &[Value]) -> &'b [Value];
    fn tail_call(&self, b: &mut Builder, function: u32, args: &[Value]);
    fn tail_call_indirect(&self, b: &mut Builder, table: u32, ty: u32, index: Value, args: &[Value]);
    fn ref_func(&self, b: &mut Builder, function: u32) -> Value;

    fn global_get(&self, b: &mut Builder, global: u32) -> Value;
    fn global_set(&self, b: &mut Builder, global: u32, value: Value);

    fn load(&self, b: &mut Builder, ty: Type, address: Value, access: Access) -> Value;
    fn store(&self, b: &mut Builder, address: Value, value: Value, access: Access);
    fn memory_size(&self, b: &mut Builder) -> Value;
    fn memory_copy(&self, b: &mut Builder, operands: [Value; 3]);
    fn memory_fill(&self, b: &mut Builder, operands: [Value; 3]);

    fn table_get(&self, b: &mut Builder, table: u32, index: Value) -> Value;
    fn table_size(&self, b: &mut Builder, table: u32) -> Value;

    /// Gives the instruction's result, if it has one.
    fn rare(&self, b: &mut Builder, instruction: Rare, operands: &[Value]) -> Option<Value>;
}
