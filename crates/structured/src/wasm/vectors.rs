//! The instruction for each vector operation, and the loads that do the work of several nodes.

use sheerleg_ir::Shape::*;
use sheerleg_ir::{Function, Op, ShapedOp, Value, VectorOp};
use wasm_encoder::InstructionSink;

use super::arithmetic::memory_operand;
use super::stack::Item;

/// Whether a node puts a 32-bit or 64-bit scalar in an empty vector. Only the scalar is pushed for it.
pub(super) fn widens_scalar(function: &Function, value: Value) -> bool {
    function
        .shaped(value)
        .is_some_and(|shaped| shaped == VectorOp::Replace.on(shaped.shape) && shaped.shape.lane_bits() >= 32)
        && function.vector_constant(function[value].x()) == Some(0)
}

pub(super) fn operation(sink: &mut InstructionSink, function: &Function, value: Value) {
    let shaped = function[value].shaped();
    if shaped.op == VectorOp::Shuffle {
        sink.i8x16_shuffle(function.vector_constant(function[value].z()).expect("a pattern is constant").to_le_bytes());
    } else if widens_scalar(function, value) {
        instruction(sink, VectorOp::Splat.on(shaped.shape));
        sink.v128_const(shaped.shape.lane_mask().into()).v128_and();
    } else {
        instruction(sink, shaped);
    }
}

/// Writes one instruction for a load and the items after it, if there is one. Gives how many of those it covers.
pub(super) fn fused_load(sink: &mut InstructionSink, function: &Function, load: Value, rest: &[Item]) -> Option<usize> {
    let user = |index: usize, operand: Value| match *rest.get(index)? {
        Item::Run(user) if function.operands(user).last() == Some(&operand) => Some((user, function.shaped(user)?)),
        _ => None,
    };
    let (node, (first, shaped)) = (&function[load], user(0, load)?);
    let (bits, place) = (shaped.shape.lane_bits(), memory_operand(node.ty, node.access()));
    if node.op != Op::MemoryLoad || node.access().bits(node.ty) != bits {
        return None;
    }
    let is_widened = widens_scalar(function, first);
    let extension = user(1, first).map(|(_, second)| (second.op, second.shape)).filter(|_| is_widened && bits == 64);
    match extension {
        Some((VectorOp::ExtendLowS, I16x8)) => sink.v128_load8x8_s(place),
        Some((VectorOp::ExtendLowU, I16x8)) => sink.v128_load8x8_u(place),
        Some((VectorOp::ExtendLowS, I32x4)) => sink.v128_load16x4_s(place),
        Some((VectorOp::ExtendLowU, I32x4)) => sink.v128_load16x4_u(place),
        Some((VectorOp::ExtendLowS, _)) => sink.v128_load32x2_s(place),
        Some((VectorOp::ExtendLowU, _)) => sink.v128_load32x2_u(place),
        _ => {
            match (shaped.op, bits) {
                (_, 32) if is_widened => sink.v128_load32_zero(place),
                _ if is_widened => sink.v128_load64_zero(place),
                (VectorOp::Splat, 8) => sink.v128_load8_splat(place),
                (VectorOp::Splat, 16) => sink.v128_load16_splat(place),
                (VectorOp::Splat, 32) => sink.v128_load32_splat(place),
                (VectorOp::Splat, _) => sink.v128_load64_splat(place),
                _ => return None,
            };
            return Some(1);
        }
    };
    Some(2)
}

macro_rules! instructions {
    ($($op:ident: $($shape:tt $instruction:ident $(($lane:ident))?),*;)*) => {
        fn instruction(sink: &mut InstructionSink, shaped: ShapedOp) {
            match (shaped.op, shaped.shape) {
                $($((VectorOp::$op, $shape) => sink.$instruction($(shaped.$lane)?),)*)*
                _ => unreachable!("the builder makes no `{shaped}`"),
            };
        }
    };
}

instructions! {
    Splat: I8x16 i8x16_splat, I16x8 i16x8_splat, I32x4 i32x4_splat, I64x2 i64x2_splat, F32x4 f32x4_splat,
        F64x2 f64x2_splat;
    Extract: I8x16 i8x16_extract_lane_u(lane), I16x8 i16x8_extract_lane_u(lane), I32x4 i32x4_extract_lane(lane),
        I64x2 i64x2_extract_lane(lane), F32x4 f32x4_extract_lane(lane), F64x2 f64x2_extract_lane(lane);
    ExtractS: I8x16 i8x16_extract_lane_s(lane), I16x8 i16x8_extract_lane_s(lane);
    Replace: I8x16 i8x16_replace_lane(lane), I16x8 i16x8_replace_lane(lane), I32x4 i32x4_replace_lane(lane),
        I64x2 i64x2_replace_lane(lane), F32x4 f32x4_replace_lane(lane), F64x2 f64x2_replace_lane(lane);
    Swizzle: I8x16 i8x16_swizzle;
    Not: _ v128_not;
    And: _ v128_and;
    AndNot: _ v128_andnot;
    Or: _ v128_or;
    Xor: _ v128_xor;
    Bitselect: _ v128_bitselect;
    AnyTrue: _ v128_any_true;
    AllTrue: I8x16 i8x16_all_true, I16x8 i16x8_all_true, I32x4 i32x4_all_true, I64x2 i64x2_all_true;
    Bitmask: I8x16 i8x16_bitmask, I16x8 i16x8_bitmask, I32x4 i32x4_bitmask, I64x2 i64x2_bitmask;
    Add: I8x16 i8x16_add, I16x8 i16x8_add, I32x4 i32x4_add, I64x2 i64x2_add, F32x4 f32x4_add, F64x2 f64x2_add;
    Sub: I8x16 i8x16_sub, I16x8 i16x8_sub, I32x4 i32x4_sub, I64x2 i64x2_sub, F32x4 f32x4_sub, F64x2 f64x2_sub;
    Mul: I16x8 i16x8_mul, I32x4 i32x4_mul, I64x2 i64x2_mul, F32x4 f32x4_mul, F64x2 f64x2_mul;
    Div: F32x4 f32x4_div, F64x2 f64x2_div;
    Neg: I8x16 i8x16_neg, I16x8 i16x8_neg, I32x4 i32x4_neg, I64x2 i64x2_neg, F32x4 f32x4_neg, F64x2 f64x2_neg;
    Abs: I8x16 i8x16_abs, I16x8 i16x8_abs, I32x4 i32x4_abs, I64x2 i64x2_abs, F32x4 f32x4_abs, F64x2 f64x2_abs;
    AddSatS: I8x16 i8x16_add_sat_s, I16x8 i16x8_add_sat_s;
    AddSatU: I8x16 i8x16_add_sat_u, I16x8 i16x8_add_sat_u;
    SubSatS: I8x16 i8x16_sub_sat_s, I16x8 i16x8_sub_sat_s;
    SubSatU: I8x16 i8x16_sub_sat_u, I16x8 i16x8_sub_sat_u;
    AverageU: I8x16 i8x16_avgr_u, I16x8 i16x8_avgr_u;
    MulQ15: I16x8 i16x8_q15mulr_sat_s;
    Popcnt: I8x16 i8x16_popcnt;
    MinS: I8x16 i8x16_min_s, I16x8 i16x8_min_s, I32x4 i32x4_min_s;
    MinU: I8x16 i8x16_min_u, I16x8 i16x8_min_u, I32x4 i32x4_min_u;
    MaxS: I8x16 i8x16_max_s, I16x8 i16x8_max_s, I32x4 i32x4_max_s;
    MaxU: I8x16 i8x16_max_u, I16x8 i16x8_max_u, I32x4 i32x4_max_u;
    Min: F32x4 f32x4_min, F64x2 f64x2_min;
    Max: F32x4 f32x4_max, F64x2 f64x2_max;
    PseudoMin: F32x4 f32x4_pmin, F64x2 f64x2_pmin;
    PseudoMax: F32x4 f32x4_pmax, F64x2 f64x2_pmax;
    Sqrt: F32x4 f32x4_sqrt, F64x2 f64x2_sqrt;
    Ceil: F32x4 f32x4_ceil, F64x2 f64x2_ceil;
    Floor: F32x4 f32x4_floor, F64x2 f64x2_floor;
    Trunc: F32x4 f32x4_trunc, F64x2 f64x2_trunc;
    Nearest: F32x4 f32x4_nearest, F64x2 f64x2_nearest;
    Shl: I8x16 i8x16_shl, I16x8 i16x8_shl, I32x4 i32x4_shl, I64x2 i64x2_shl;
    ShrS: I8x16 i8x16_shr_s, I16x8 i16x8_shr_s, I32x4 i32x4_shr_s, I64x2 i64x2_shr_s;
    ShrU: I8x16 i8x16_shr_u, I16x8 i16x8_shr_u, I32x4 i32x4_shr_u, I64x2 i64x2_shr_u;
    Eq: I8x16 i8x16_eq, I16x8 i16x8_eq, I32x4 i32x4_eq, I64x2 i64x2_eq, F32x4 f32x4_eq, F64x2 f64x2_eq;
    Ne: I8x16 i8x16_ne, I16x8 i16x8_ne, I32x4 i32x4_ne, I64x2 i64x2_ne, F32x4 f32x4_ne, F64x2 f64x2_ne;
    LtS: I8x16 i8x16_lt_s, I16x8 i16x8_lt_s, I32x4 i32x4_lt_s, I64x2 i64x2_lt_s;
    LeS: I8x16 i8x16_le_s, I16x8 i16x8_le_s, I32x4 i32x4_le_s, I64x2 i64x2_le_s;
    GtS: I8x16 i8x16_gt_s, I16x8 i16x8_gt_s, I32x4 i32x4_gt_s, I64x2 i64x2_gt_s;
    GeS: I8x16 i8x16_ge_s, I16x8 i16x8_ge_s, I32x4 i32x4_ge_s, I64x2 i64x2_ge_s;
    LtU: I8x16 i8x16_lt_u, I16x8 i16x8_lt_u, I32x4 i32x4_lt_u;
    LeU: I8x16 i8x16_le_u, I16x8 i16x8_le_u, I32x4 i32x4_le_u;
    GtU: I8x16 i8x16_gt_u, I16x8 i16x8_gt_u, I32x4 i32x4_gt_u;
    GeU: I8x16 i8x16_ge_u, I16x8 i16x8_ge_u, I32x4 i32x4_ge_u;
    Lt: F32x4 f32x4_lt, F64x2 f64x2_lt;
    Le: F32x4 f32x4_le, F64x2 f64x2_le;
    Gt: F32x4 f32x4_gt, F64x2 f64x2_gt;
    Ge: F32x4 f32x4_ge, F64x2 f64x2_ge;
    NarrowS: I8x16 i8x16_narrow_i16x8_s, I16x8 i16x8_narrow_i32x4_s;
    NarrowU: I8x16 i8x16_narrow_i16x8_u, I16x8 i16x8_narrow_i32x4_u;
    ExtendLowS: I16x8 i16x8_extend_low_i8x16_s, I32x4 i32x4_extend_low_i16x8_s, I64x2 i64x2_extend_low_i32x4_s;
    ExtendLowU: I16x8 i16x8_extend_low_i8x16_u, I32x4 i32x4_extend_low_i16x8_u, I64x2 i64x2_extend_low_i32x4_u;
    ExtendHighS: I16x8 i16x8_extend_high_i8x16_s, I32x4 i32x4_extend_high_i16x8_s, I64x2 i64x2_extend_high_i32x4_s;
    ExtendHighU: I16x8 i16x8_extend_high_i8x16_u, I32x4 i32x4_extend_high_i16x8_u, I64x2 i64x2_extend_high_i32x4_u;
    MulLowS: I16x8 i16x8_extmul_low_i8x16_s, I32x4 i32x4_extmul_low_i16x8_s, I64x2 i64x2_extmul_low_i32x4_s;
    MulLowU: I16x8 i16x8_extmul_low_i8x16_u, I32x4 i32x4_extmul_low_i16x8_u, I64x2 i64x2_extmul_low_i32x4_u;
    MulHighS: I16x8 i16x8_extmul_high_i8x16_s, I32x4 i32x4_extmul_high_i16x8_s, I64x2 i64x2_extmul_high_i32x4_s;
    MulHighU: I16x8 i16x8_extmul_high_i8x16_u, I32x4 i32x4_extmul_high_i16x8_u, I64x2 i64x2_extmul_high_i32x4_u;
    AddPairsS: I16x8 i16x8_extadd_pairwise_i8x16_s, I32x4 i32x4_extadd_pairwise_i16x8_s;
    AddPairsU: I16x8 i16x8_extadd_pairwise_i8x16_u, I32x4 i32x4_extadd_pairwise_i16x8_u;
    Dot: I32x4 i32x4_dot_i16x8_s;
    TruncSatS: I32x4 i32x4_trunc_sat_f32x4_s;
    TruncSatU: I32x4 i32x4_trunc_sat_f32x4_u;
    TruncSatF64S: I32x4 i32x4_trunc_sat_f64x2_s_zero;
    TruncSatF64U: I32x4 i32x4_trunc_sat_f64x2_u_zero;
    ConvertS: F32x4 f32x4_convert_i32x4_s, F64x2 f64x2_convert_low_i32x4_s;
    ConvertU: F32x4 f32x4_convert_i32x4_u, F64x2 f64x2_convert_low_i32x4_u;
    Demote: F32x4 f32x4_demote_f64x2_zero;
    Promote: F64x2 f64x2_promote_low_f32x4;
}
