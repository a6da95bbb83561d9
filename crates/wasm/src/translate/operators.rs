//! The operators that leave control flow and locals alone. Each method has the name of wasmparser's.

use sheerleg::{Access, Datum, Narrow, Op, Type};
use wasmparser::{HeapType, Ieee32, Ieee64, MemArg, ValType};

use super::{Environment, Rare, Translator};

macro_rules! operators {
    (
        binary { $($binary:ident: $($binary_visit:ident)*;)* }
        unary { $($unary:ident: $($result:ident $unary_visit:ident),*;)* }
        loads { $($load:ident $loaded:ident $($load_width:ident)?;)* }
        stores { $($store:ident $($store_width:ident)?;)* }
        rare { $($rare:ident($($immediate:tt),*) $operands:literal $instruction:expr;)* }
    ) => {
        impl<E: Environment> Translator<'_, E> {
            $($(#[inline] pub(super) fn $binary_visit(&mut self) {
                self.binary(Op::$binary);
            })*)*
            $($(#[inline] pub(super) fn $unary_visit(&mut self) {
                self.unary(Op::$unary, Type::$result);
            })*)*
            $(#[inline] pub(super) fn $load(&mut self, immediates: MemArg) {
                self.load(Type::$loaded, Access::at(immediates.offset as u32)$(.narrow(Narrow::$load_width))?);
            })*
            $(#[inline] pub(super) fn $store(&mut self, immediates: MemArg) {
                self.store(Access::at(immediates.offset as u32)$(.narrow(Narrow::$store_width))?);
            })*
            $(pub(super) fn $rare(&mut self, $($immediate: u32),*) {
                let operands = self.pop_array::<$operands>();
                self.stack.extend(self.environment.rare(&mut self.builder, $instruction, &operands));
            })*
        }
    };
}

operators! {
    binary {
        Add: visit_i32_add visit_i64_add;
        Sub: visit_i32_sub visit_i64_sub;
        Mul: visit_i32_mul visit_i64_mul;
        DivS: visit_i32_div_s visit_i64_div_s;
        DivU: visit_i32_div_u visit_i64_div_u;
        RemS: visit_i32_rem_s visit_i64_rem_s;
        RemU: visit_i32_rem_u visit_i64_rem_u;
        And: visit_i32_and visit_i64_and;
        Or: visit_i32_or visit_i64_or;
        Xor: visit_i32_xor visit_i64_xor;
        Shl: visit_i32_shl visit_i64_shl;
        ShrS: visit_i32_shr_s visit_i64_shr_s;
        ShrU: visit_i32_shr_u visit_i64_shr_u;
        Rotl: visit_i32_rotl visit_i64_rotl;
        Rotr: visit_i32_rotr visit_i64_rotr;
        Eq: visit_i32_eq visit_i64_eq;
        Ne: visit_i32_ne visit_i64_ne;
        LtS: visit_i32_lt_s visit_i64_lt_s;
        LeS: visit_i32_le_s visit_i64_le_s;
        GtS: visit_i32_gt_s visit_i64_gt_s;
        GeS: visit_i32_ge_s visit_i64_ge_s;
        LtU: visit_i32_lt_u visit_i64_lt_u;
        LeU: visit_i32_le_u visit_i64_le_u;
        GtU: visit_i32_gt_u visit_i64_gt_u;
        GeU: visit_i32_ge_u visit_i64_ge_u;
        FAdd: visit_f32_add visit_f64_add;
        FSub: visit_f32_sub visit_f64_sub;
        FMul: visit_f32_mul visit_f64_mul;
        FDiv: visit_f32_div visit_f64_div;
        FMin: visit_f32_min visit_f64_min;
        FMax: visit_f32_max visit_f64_max;
        FCopysign: visit_f32_copysign visit_f64_copysign;
        FEq: visit_f32_eq visit_f64_eq;
        FNe: visit_f32_ne visit_f64_ne;
        FLt: visit_f32_lt visit_f64_lt;
        FLe: visit_f32_le visit_f64_le;
        FGt: visit_f32_gt visit_f64_gt;
        FGe: visit_f32_ge visit_f64_ge;
    }
    unary {
        Clz: I32 visit_i32_clz, I64 visit_i64_clz;
        Ctz: I32 visit_i32_ctz, I64 visit_i64_ctz;
        Popcnt: I32 visit_i32_popcnt, I64 visit_i64_popcnt;
        Sext8: I32 visit_i32_extend8_s, I64 visit_i64_extend8_s;
        Sext16: I32 visit_i32_extend16_s, I64 visit_i64_extend16_s;
        FNeg: F32 visit_f32_neg, F64 visit_f64_neg;
        FAbs: F32 visit_f32_abs, F64 visit_f64_abs;
        FSqrt: F32 visit_f32_sqrt, F64 visit_f64_sqrt;
        FCeil: F32 visit_f32_ceil, F64 visit_f64_ceil;
        FFloor: F32 visit_f32_floor, F64 visit_f64_floor;
        FTrunc: F32 visit_f32_trunc, F64 visit_f64_trunc;
        FNearest: F32 visit_f32_nearest, F64 visit_f64_nearest;
        Wrap: I32 visit_i32_wrap_i64;
        ExtendS: I64 visit_i64_extend_i32_s;
        ExtendU: I64 visit_i64_extend_i32_u;
        Promote: F64 visit_f64_promote_f32;
        Demote: F32 visit_f32_demote_f64;
        TruncS: I32 visit_i32_trunc_f32_s, I32 visit_i32_trunc_f64_s;
        TruncS: I64 visit_i64_trunc_f32_s, I64 visit_i64_trunc_f64_s;
        TruncU: I32 visit_i32_trunc_f32_u, I32 visit_i32_trunc_f64_u;
        TruncU: I64 visit_i64_trunc_f32_u, I64 visit_i64_trunc_f64_u;
        TruncSatS: I32 visit_i32_trunc_sat_f32_s, I32 visit_i32_trunc_sat_f64_s;
        TruncSatS: I64 visit_i64_trunc_sat_f32_s, I64 visit_i64_trunc_sat_f64_s;
        TruncSatU: I32 visit_i32_trunc_sat_f32_u, I32 visit_i32_trunc_sat_f64_u;
        TruncSatU: I64 visit_i64_trunc_sat_f32_u, I64 visit_i64_trunc_sat_f64_u;
        ConvertS: F32 visit_f32_convert_i32_s, F32 visit_f32_convert_i64_s;
        ConvertS: F64 visit_f64_convert_i32_s, F64 visit_f64_convert_i64_s;
        ConvertU: F32 visit_f32_convert_i32_u, F32 visit_f32_convert_i64_u;
        ConvertU: F64 visit_f64_convert_i32_u, F64 visit_f64_convert_i64_u;
        Bitcast: I32 visit_i32_reinterpret_f32, F32 visit_f32_reinterpret_i32;
        Bitcast: I64 visit_i64_reinterpret_f64, F64 visit_f64_reinterpret_i64;
    }
    loads {
        visit_i32_load I32; visit_i64_load I64; visit_f32_load F32; visit_f64_load F64; visit_i32_load8_s I32 S8;
        visit_i32_load8_u I32 U8; visit_i32_load16_s I32 S16; visit_i32_load16_u I32 U16; visit_i64_load8_s I64 S8;
        visit_i64_load8_u I64 U8; visit_i64_load16_s I64 S16; visit_i64_load16_u I64 U16; visit_i64_load32_s I64 S32;
        visit_i64_load32_u I64 U32;
    }
    stores {
        visit_i32_store; visit_i64_store; visit_f32_store; visit_f64_store; visit_i32_store8 U8; visit_i32_store16 U16;
        visit_i64_store8 U8; visit_i64_store16 U16; visit_i64_store32 U32;
    }
    rare {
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
}

impl<E: Environment> Translator<'_, E> {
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
        let value = self.environment.load(&mut self.builder, ty, address, access);
        self.push(value);
    }

    pub(super) fn store(&mut self, access: Access) {
        let [address, value] = self.pop_array();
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
        let first = self.stack.len() - self.module.signature_of(function).params.len();
        let results = match self.leaves.as_mut().filter(|_| self.open_loops > 0).and_then(|leaves| leaves.get(function))
        {
            Some(leaf) => self.builder.inline(leaf, &self.stack[first..]),
            None => self.environment.call(&mut self.builder, function, &self.stack[first..]),
        };
        self.stack.truncate(first);
        self.stack.extend(results.iter().copied());
    }

    pub(super) fn visit_call_indirect(&mut self, type_index: u32, table: u32) {
        let (index, ty) = (self.pop(), self.module.distinct_type(type_index));
        let first = self.stack.len() - self.module.signatures[ty as usize].params.len();
        let results = self.environment.call_indirect(&mut self.builder, table, ty, index, &self.stack[first..]);
        self.stack.truncate(first);
        self.stack.extend(results.iter().copied());
    }

    pub(super) fn visit_return_call(&mut self, function: u32) {
        let first = self.stack.len() - self.module.signature_of(function).params.len();
        self.environment.tail_call(&mut self.builder, function, &self.stack[first..]);
        self.live = false;
    }

    pub(super) fn visit_return_call_indirect(&mut self, type_index: u32, table: u32) {
        let (index, ty) = (self.pop(), self.module.distinct_type(type_index));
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
        let operands = self.pop_array();
        self.environment.memory_copy(&mut self.builder, operands);
    }

    pub(super) fn visit_memory_fill(&mut self, _: u32) {
        let operands = self.pop_array();
        self.environment.memory_fill(&mut self.builder, operands);
    }

    pub(super) fn visit_table_get(&mut self, table: u32) {
        let index = self.pop();
        self.stack.push(self.environment.table_get(&mut self.builder, table, index));
    }

    pub(super) fn visit_table_size(&mut self, table: u32) {
        self.stack.push(self.environment.table_size(&mut self.builder, table));
    }
}
