//! The operators that leave control flow and locals alone. Each method has the name of wasmparser's.

use sheerleg::Narrow::*;
use sheerleg::{Access, Datum, Effect, FuncId, Op, Site, Type, Value};
use wasmparser::{HeapType, Ieee32, Ieee64, MemArg, ValType};

use super::{Environment, Rare, Translator};
use crate::layout::PAGE_BITS;

macro_rules! operators {
    (
        binary { $($binary:ident: $($_operands:ident $combine:ident),*;)* }
        unary { $($unary:ident: $($_from:ident $to:ident $apply:ident),*;)* }
        loads { $($loaded:ident: $($load_width:expr => $load:ident),*;)* }
        stores { $($stored:ident: $($store_width:expr => $store:ident),*;)* }
    ) => {
        pastey::paste! {
            impl<E: Environment> Translator<'_, E> {
                $($(#[inline] pub(super) fn [<visit_ $combine>](&mut self) {
                    self.note_position_of(Op::$binary);
                    self.binary(Op::$binary);
                })*)*
                $($(#[inline] pub(super) fn [<visit_ $apply>](&mut self) {
                    self.note_position_of(Op::$unary);
                    self.unary(Op::$unary, Type::$to);
                })*)*
                $($(#[inline] pub(super) fn [<visit_ $load>](&mut self, immediates: MemArg) {
                    self.load(Type::$loaded, Access { narrow: $load_width, ..Access::at(immediates.offset as u32) });
                })*)*
                $($(#[inline] pub(super) fn [<visit_ $store>](&mut self, immediates: MemArg) {
                    self.store(Type::$stored, Access { narrow: $store_width, ..Access::at(immediates.offset as u32) });
                })*)*
            }
        }
    };
}

sheerleg::structured::with_scalar_instructions!(operators);

macro_rules! rare_operators {
    ($($rare:ident($($immediate:tt),*) $operands:literal $instruction:expr;)*) => {
        impl<E: Environment> Translator<'_, E> {
            $(pub(super) fn $rare(&mut self, $($immediate: u32),*) {
                self.note_position();
                let operands = self.pop_array::<$operands>();
                self.stack.extend(self.environment.rare(&mut self.builder, $instruction, &operands));
            })*
        }
    };
}

rare_operators! {
    visit_memory_grow(_) 1 Rare::MemoryGrow;
    visit_memory_init(segment, _) 3 Rare::MemoryInit { segment };
    visit_data_drop(segment) 0 Rare::DataDrop { segment };
    visit_table_set(table) 2 Rare::TableSet { table };
    visit_table_grow(table) 2 Rare::TableGrow { table };
    visit_table_fill(table) 3 Rare::TableFill { table };
    visit_table_copy(to, from) 3 Rare::TableCopy { to, from };
    visit_table_init(segment, table) 3 Rare::TableInit { table, segment };
    visit_elem_drop(segment) 0 Rare::ElemDrop { segment };
}

impl<E: Environment> Translator<'_, E> {
    /// Called by each operator that can trap or that calls, so that backtraces can give its offset.
    #[inline]
    pub(super) fn note_position(&mut self) {
        self.builder.set_position(self.offset as u32);
    }

    #[inline]
    fn note_position_of(&mut self, op: Op) {
        if op.effect() == Effect::Traps {
            self.note_position();
        }
    }

    #[inline]
    fn note_access(&mut self, address: Value, access: Access, ty: Type) {
        let end = u64::from(access.offset) + u64::from(access.bits(ty) / 8);
        let is_inside = match self.builder.constant_of(address) {
            Some(start) => {
                self.module.memory.is_some_and(|pages| start.bits() + end <= u64::from(pages.minimum) << PAGE_BITS)
            }
            None => self.accessed.covers(address, end, self.frames.len()),
        };
        // Loads of bytes may be joined into one, which takes the position of the first.
        if !is_inside || access.narrow == Some(U8) {
            self.note_position();
        }
    }

    fn binary(&mut self, op: Op) {
        let [x, y] = self.pop_array();
        let result = self.builder.binary(op, x, y);
        self.push(result);
    }

    fn unary(&mut self, op: Op, to: Type) {
        let x = self.pop();
        let result = self.builder.convert(op, to, x);
        self.push(result);
    }

    pub(super) fn load(&mut self, ty: Type, access: Access) {
        let address = self.pop();
        self.note_access(address, access, ty);
        let value = self.environment.load(&mut self.builder, ty, address, access);
        self.push(value);
    }

    pub(super) fn store(&mut self, ty: Type, access: Access) {
        let [address, value] = self.pop_array();
        self.note_access(address, access, ty);
        self.environment.store(&mut self.builder, address, value, access);
    }

    pub(super) fn constant(&mut self, number: Datum) {
        let value = self.builder.constant(number);
        self.push(value);
    }

    pub(super) fn visit_i32_const(&mut self, number: i32) {
        self.constant(number.into());
    }

    pub(super) fn visit_i64_const(&mut self, number: i64) {
        self.constant(number.into());
    }

    pub(super) fn visit_f32_const(&mut self, number: Ieee32) {
        self.constant(Datum::new(Type::F32, number.bits().into()));
    }

    pub(super) fn visit_f64_const(&mut self, number: Ieee64) {
        self.constant(Datum::new(Type::F64, number.bits()));
    }

    pub(super) fn visit_i32_eqz(&mut self) {
        self.visit_i32_const(0);
        self.binary(Op::Eq);
    }

    pub(super) fn visit_i64_eqz(&mut self) {
        self.visit_i64_const(0);
        self.binary(Op::Eq);
    }

    pub(super) fn visit_i64_extend32_s(&mut self) {
        self.visit_i32_wrap_i64();
        self.visit_i64_extend_i32_s();
    }

    pub(super) fn visit_nop(&mut self) {}

    pub(super) fn visit_drop(&mut self) {
        self.pop();
    }

    pub(super) fn visit_select(&mut self) {
        let [if_true, if_false, condition] = self.pop_array();
        let result = self.builder.select(condition, if_true, if_false);
        self.push(result);
    }

    pub(super) fn visit_typed_select(&mut self, _: ValType) {
        self.visit_select();
    }

    pub(super) fn visit_call(&mut self, function: u32) {
        self.note_position();
        let first = self.stack.len() - self.module.signature_of(function).params.len();
        let (args, site) = (&self.stack[first..], self.site());
        let (b, id) = (&mut self.builder, FuncId::new(function as usize));
        let results = match self.inliner.as_mut().and_then(|inliner| inliner.inline(b, id, args, site)) {
            Some(results) => results,
            None => self.environment.call(&mut self.builder, function, args),
        };
        self.stack.truncate(first);
        self.stack.extend(results.iter().copied());
    }

    pub(super) fn visit_call_indirect(&mut self, type_index: u32, table: u32) {
        self.note_position();
        let (index, ty) = (self.pop(), self.module.distinct_type(type_index));
        if let Some(function) = self.known_callee(table, ty, index) {
            return self.visit_call(function);
        }
        let first = self.stack.len() - self.module.signatures[ty as usize].params.len();
        let (args, site, environment) = (&self.stack[first..], self.site(), &self.environment);
        let targets = self.callees.map_or(&[][..], |callees| callees.fixed_tables().targets(table, ty));
        let b = &mut self.builder;
        let inlined = self.inliner.as_mut().and_then(|inliner| {
            inliner.inline_likely(b, (index, targets), args, site, |b| {
                environment.call_indirect(b, table, ty, index, args)
            })
        });
        let results = match inlined {
            Some(results) => results,
            None => environment.call_indirect(&mut self.builder, table, ty, index, args),
        };
        self.stack.truncate(first);
        self.stack.extend(results.iter().copied());
    }

    fn site(&self) -> Site {
        Site { loop_depth: self.open_loops, is_cold: false }
    }

    /// The function that an indirect call is sure to reach without a trap.
    fn known_callee(&self, table: u32, ty: u32, index: Value) -> Option<u32> {
        let index = self.builder.constant_of(index)?.bits() as u32;
        let function = self.callees?.fixed_tables().function_at(table, index)?;
        (self.module.functions[function as usize] == ty).then_some(function)
    }

    pub(super) fn visit_return_call(&mut self, function: u32) {
        let first = self.stack.len() - self.module.signature_of(function).params.len();
        self.environment.tail_call(&mut self.builder, function, &self.stack[first..]);
        self.live = false;
    }

    pub(super) fn visit_return_call_indirect(&mut self, type_index: u32, table: u32) {
        self.note_position();
        let (index, ty) = (self.pop(), self.module.distinct_type(type_index));
        if let Some(function) = self.known_callee(table, ty, index) {
            return self.visit_return_call(function);
        }
        let first = self.stack.len() - self.module.signatures[ty as usize].params.len();
        self.environment.tail_call_indirect(&mut self.builder, table, ty, index, &self.stack[first..]);
        self.live = false;
    }

    pub(super) fn visit_ref_null(&mut self, heap: HeapType) {
        let ty = if heap == HeapType::FUNC { crate::ValType::FuncRef } else { crate::ValType::ExternRef };
        self.constant(Datum::new(E::lower(ty), 0));
    }

    pub(super) fn visit_ref_is_null(&mut self) {
        let ty = self.builder.type_of(self.stack[self.stack.len() - 1]);
        self.constant(Datum::new(ty.unwrap_or_default(), 0));
        self.binary(Op::Eq);
    }

    pub(super) fn visit_ref_func(&mut self, function: u32) {
        self.stack.push(self.environment.ref_func(&mut self.builder, function));
    }

    pub(super) fn visit_global_get(&mut self, global: u32) {
        self.stack.push(self.environment.global_get(&mut self.builder, global));
    }

    pub(super) fn visit_global_set(&mut self, global: u32) {
        let value = self.pop();
        self.environment.global_set(&mut self.builder, global, value);
    }

    pub(super) fn visit_memory_size(&mut self, _: u32) {
        self.stack.push(self.environment.memory_size(&mut self.builder));
    }

    pub(super) fn visit_memory_copy(&mut self, _: u32, _: u32) {
        self.note_position();
        let operands = self.pop_array();
        self.environment.memory_copy(&mut self.builder, operands);
    }

    pub(super) fn visit_memory_fill(&mut self, _: u32) {
        self.note_position();
        let operands = self.pop_array();
        self.environment.memory_fill(&mut self.builder, operands);
    }

    pub(super) fn visit_table_get(&mut self, table: u32) {
        self.note_position();
        let index = self.pop();
        self.stack.push(self.environment.table_get(&mut self.builder, table, index));
    }

    pub(super) fn visit_table_size(&mut self, table: u32) {
        self.stack.push(self.environment.table_size(&mut self.builder, table));
    }
}
