//! The instruction for each type, constant, arithmetic operation and access.

use sheerleg_ir::Narrow::*;
use sheerleg_ir::Type::*;
use sheerleg_ir::{Access, Datum, Op, Type};
use wasm_encoder::{HeapType, Ieee32, Ieee64, InstructionSink, MemArg, MemArgTarget, ValType};

use crate::{Error, Target};

pub(super) fn val_type(ty: Type) -> ValType {
    match ty {
        I32 => ValType::I32,
        I64 => ValType::I64,
        F32 => ValType::F32,
        F64 => ValType::F64,
        V128 => ValType::V128,
        Ref => ValType::EXTERNREF,
        FuncRef => ValType::FUNCREF,
    }
}

pub(super) fn constant(sink: &mut InstructionSink, constant: Datum) -> Result<(), Error> {
    match (constant.ty(), constant.bits()) {
        (I32, bits) => sink.i32_const(bits as i32),
        (I64, bits) => sink.i64_const(bits as i64),
        (F32, bits) => sink.f32_const(Ieee32::new(bits as u32)),
        (F64, bits) => sink.f64_const(Ieee64::new(bits)),
        (V128, _) => sink.v128_const(constant.wide_bits() as i128),
        (Ref, 0) => sink.ref_null(HeapType::EXTERN),
        (FuncRef, 0) => sink.ref_null(HeapType::FUNC),
        (ty, _) => return Err(Target::Wasm.lacks(format!("a `const` {ty} that is not null"))),
    };
    Ok(())
}

pub(super) fn select(sink: &mut InstructionSink, ty: Type) {
    match val_type(ty) {
        reference @ ValType::Ref(_) => sink.typed_select(reference),
        _ => sink.select(),
    };
}

/// Pushes whether the value on the stack is zero or null.
pub(super) fn is_zero(sink: &mut InstructionSink, ty: Type) {
    match ty {
        I32 => sink.i32_eqz(),
        I64 => sink.i64_eqz(),
        _ => sink.ref_is_null(),
    };
}

/// The IR knows no alignment, so the hint is the natural one. A wrong hint never changes a result.
pub(super) fn memory_operand(ty: Type, access: Access) -> MemArg {
    MemArg {
        offset: access.offset.into(),
        align: (access.bits(ty) / 8).ilog2(),
        target: MemArgTarget::Memory(0),
        ordering: None,
    }
}

pub(super) fn access(sink: &mut InstructionSink, op: Op, is_load: bool, ty: Type, access: Access) -> Result<(), Error> {
    let place = memory_operand(ty, access);
    match (is_load, ty, access.narrow) {
        (true, I32, None) => sink.i32_load(place),
        (true, I64, None) => sink.i64_load(place),
        (true, F32, None) => sink.f32_load(place),
        (true, F64, None) => sink.f64_load(place),
        (true, V128, None) => sink.v128_load(place),
        (true, I32, Some(U8)) => sink.i32_load8_u(place),
        (true, I32, Some(S8)) => sink.i32_load8_s(place),
        (true, I32, Some(U16)) => sink.i32_load16_u(place),
        (true, I32, Some(S16)) => sink.i32_load16_s(place),
        (true, I64, Some(U8)) => sink.i64_load8_u(place),
        (true, I64, Some(S8)) => sink.i64_load8_s(place),
        (true, I64, Some(U16)) => sink.i64_load16_u(place),
        (true, I64, Some(S16)) => sink.i64_load16_s(place),
        (true, I64, Some(U32)) => sink.i64_load32_u(place),
        (true, I64, Some(S32)) => sink.i64_load32_s(place),
        (false, I32, None) => sink.i32_store(place),
        (false, I64, None) => sink.i64_store(place),
        (false, F32, None) => sink.f32_store(place),
        (false, F64, None) => sink.f64_store(place),
        (false, V128, None) => sink.v128_store(place),
        (false, I32, Some(U8 | S8)) => sink.i32_store8(place),
        (false, I32, Some(U16 | S16)) => sink.i32_store16(place),
        (false, I64, Some(U8 | S8)) => sink.i64_store8(place),
        (false, I64, Some(U16 | S16)) => sink.i64_store16(place),
        (false, I64, Some(U32 | S32)) => sink.i64_store32(place),
        _ => return Err(Target::Wasm.lacks(format!("`{}` on {ty}", op.name()))),
    };
    Ok(())
}

/// Each entry has the operands' type, the result's type and the instruction.
macro_rules! arithmetic {
    ($($op:ident: $($from:ident $to:tt $instruction:ident),*;)*) => {
        pub(super) fn operation(sink: &mut InstructionSink, op: Op, from: Type, to: Type) -> Result<(), Error> {
            match (op, from, to) {
                $($((Op::$op, $from, $to) => sink.$instruction(),)*)*
                _ => return Err(Target::Wasm.lacks(format!("`{}` on {from}", op.name()))),
            };
            Ok(())
        }
    };
}

arithmetic! {
    Add: I32 _ i32_add, I64 _ i64_add;
    Sub: I32 _ i32_sub, I64 _ i64_sub;
    Mul: I32 _ i32_mul, I64 _ i64_mul;
    DivS: I32 _ i32_div_s, I64 _ i64_div_s;
    DivU: I32 _ i32_div_u, I64 _ i64_div_u;
    RemS: I32 _ i32_rem_s, I64 _ i64_rem_s;
    RemU: I32 _ i32_rem_u, I64 _ i64_rem_u;
    And: I32 _ i32_and, I64 _ i64_and;
    Or: I32 _ i32_or, I64 _ i64_or;
    Xor: I32 _ i32_xor, I64 _ i64_xor;
    Shl: I32 _ i32_shl, I64 _ i64_shl;
    ShrS: I32 _ i32_shr_s, I64 _ i64_shr_s;
    ShrU: I32 _ i32_shr_u, I64 _ i64_shr_u;
    Rotl: I32 _ i32_rotl, I64 _ i64_rotl;
    Rotr: I32 _ i32_rotr, I64 _ i64_rotr;
    Eq: I32 _ i32_eq, I64 _ i64_eq;
    Ne: I32 _ i32_ne, I64 _ i64_ne;
    LtS: I32 _ i32_lt_s, I64 _ i64_lt_s;
    LeS: I32 _ i32_le_s, I64 _ i64_le_s;
    GtS: I32 _ i32_gt_s, I64 _ i64_gt_s;
    GeS: I32 _ i32_ge_s, I64 _ i64_ge_s;
    LtU: I32 _ i32_lt_u, I64 _ i64_lt_u;
    LeU: I32 _ i32_le_u, I64 _ i64_le_u;
    GtU: I32 _ i32_gt_u, I64 _ i64_gt_u;
    GeU: I32 _ i32_ge_u, I64 _ i64_ge_u;
    Clz: I32 _ i32_clz, I64 _ i64_clz;
    Ctz: I32 _ i32_ctz, I64 _ i64_ctz;
    Popcnt: I32 _ i32_popcnt, I64 _ i64_popcnt;
    Sext8: I32 _ i32_extend8_s, I64 _ i64_extend8_s;
    Sext16: I32 _ i32_extend16_s, I64 _ i64_extend16_s;
    FAdd: F32 _ f32_add, F64 _ f64_add;
    FSub: F32 _ f32_sub, F64 _ f64_sub;
    FMul: F32 _ f32_mul, F64 _ f64_mul;
    FDiv: F32 _ f32_div, F64 _ f64_div;
    FMin: F32 _ f32_min, F64 _ f64_min;
    FMax: F32 _ f32_max, F64 _ f64_max;
    FCopysign: F32 _ f32_copysign, F64 _ f64_copysign;
    FEq: F32 _ f32_eq, F64 _ f64_eq;
    FNe: F32 _ f32_ne, F64 _ f64_ne;
    FLt: F32 _ f32_lt, F64 _ f64_lt;
    FLe: F32 _ f32_le, F64 _ f64_le;
    FGt: F32 _ f32_gt, F64 _ f64_gt;
    FGe: F32 _ f32_ge, F64 _ f64_ge;
    FNeg: F32 _ f32_neg, F64 _ f64_neg;
    FAbs: F32 _ f32_abs, F64 _ f64_abs;
    FSqrt: F32 _ f32_sqrt, F64 _ f64_sqrt;
    FCeil: F32 _ f32_ceil, F64 _ f64_ceil;
    FFloor: F32 _ f32_floor, F64 _ f64_floor;
    FTrunc: F32 _ f32_trunc, F64 _ f64_trunc;
    FNearest: F32 _ f32_nearest, F64 _ f64_nearest;
    Wrap: I64 I32 i32_wrap_i64;
    ExtendS: I32 I64 i64_extend_i32_s;
    ExtendU: I32 I64 i64_extend_i32_u;
    Promote: F32 F64 f64_promote_f32;
    Demote: F64 F32 f32_demote_f64;
    TruncS: F32 I32 i32_trunc_f32_s, F64 I32 i32_trunc_f64_s;
    TruncS: F32 I64 i64_trunc_f32_s, F64 I64 i64_trunc_f64_s;
    TruncU: F32 I32 i32_trunc_f32_u, F64 I32 i32_trunc_f64_u;
    TruncU: F32 I64 i64_trunc_f32_u, F64 I64 i64_trunc_f64_u;
    TruncSatS: F32 I32 i32_trunc_sat_f32_s, F64 I32 i32_trunc_sat_f64_s;
    TruncSatS: F32 I64 i64_trunc_sat_f32_s, F64 I64 i64_trunc_sat_f64_s;
    TruncSatU: F32 I32 i32_trunc_sat_f32_u, F64 I32 i32_trunc_sat_f64_u;
    TruncSatU: F32 I64 i64_trunc_sat_f32_u, F64 I64 i64_trunc_sat_f64_u;
    ConvertS: I32 F32 f32_convert_i32_s, I64 F32 f32_convert_i64_s;
    ConvertS: I32 F64 f64_convert_i32_s, I64 F64 f64_convert_i64_s;
    ConvertU: I32 F32 f32_convert_i32_u, I64 F32 f32_convert_i64_u;
    ConvertU: I32 F64 f64_convert_i32_u, I64 F64 f64_convert_i64_u;
    Bitcast: F32 I32 i32_reinterpret_f32, I32 F32 f32_reinterpret_i32;
    Bitcast: F64 I64 i64_reinterpret_f64, I64 F64 f64_reinterpret_i64;
}
