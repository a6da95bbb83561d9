//! Which WebAssembly instruction each operation is. Writing reads these tables one way, and a front end the other.
//!
//! An instruction has its name in the text format, with `_` for `.`, as `wasm-encoder` and `wasmparser` spell it.

/// Calls a macro with the table of scalar instructions and of accesses.
///
/// A row of `binary` or `unary` has an [`Op`](sheerleg_ir::Op), and then for each instruction the operands' type and,
/// if unary, the result's. A row of `loads` or `stores` has a type, and then each [width](sheerleg_ir::Narrow).
#[macro_export]
macro_rules! with_scalar_instructions {
    ($client:ident) => {
        $client! {
            binary {
                Add: I32 i32_add, I64 i64_add;
                Sub: I32 i32_sub, I64 i64_sub;
                Mul: I32 i32_mul, I64 i64_mul;
                DivS: I32 i32_div_s, I64 i64_div_s;
                DivU: I32 i32_div_u, I64 i64_div_u;
                RemS: I32 i32_rem_s, I64 i64_rem_s;
                RemU: I32 i32_rem_u, I64 i64_rem_u;
                And: I32 i32_and, I64 i64_and;
                Or: I32 i32_or, I64 i64_or;
                Xor: I32 i32_xor, I64 i64_xor;
                Shl: I32 i32_shl, I64 i64_shl;
                ShrS: I32 i32_shr_s, I64 i64_shr_s;
                ShrU: I32 i32_shr_u, I64 i64_shr_u;
                Rotl: I32 i32_rotl, I64 i64_rotl;
                Rotr: I32 i32_rotr, I64 i64_rotr;
                Eq: I32 i32_eq, I64 i64_eq;
                Ne: I32 i32_ne, I64 i64_ne;
                LtS: I32 i32_lt_s, I64 i64_lt_s;
                LeS: I32 i32_le_s, I64 i64_le_s;
                GtS: I32 i32_gt_s, I64 i64_gt_s;
                GeS: I32 i32_ge_s, I64 i64_ge_s;
                LtU: I32 i32_lt_u, I64 i64_lt_u;
                LeU: I32 i32_le_u, I64 i64_le_u;
                GtU: I32 i32_gt_u, I64 i64_gt_u;
                GeU: I32 i32_ge_u, I64 i64_ge_u;
                FAdd: F32 f32_add, F64 f64_add;
                FSub: F32 f32_sub, F64 f64_sub;
                FMul: F32 f32_mul, F64 f64_mul;
                FDiv: F32 f32_div, F64 f64_div;
                FMin: F32 f32_min, F64 f64_min;
                FMax: F32 f32_max, F64 f64_max;
                FCopysign: F32 f32_copysign, F64 f64_copysign;
                FEq: F32 f32_eq, F64 f64_eq;
                FNe: F32 f32_ne, F64 f64_ne;
                FLt: F32 f32_lt, F64 f64_lt;
                FLe: F32 f32_le, F64 f64_le;
                FGt: F32 f32_gt, F64 f64_gt;
                FGe: F32 f32_ge, F64 f64_ge;
            }
            unary {
                Clz: I32 I32 i32_clz, I64 I64 i64_clz;
                Ctz: I32 I32 i32_ctz, I64 I64 i64_ctz;
                Popcnt: I32 I32 i32_popcnt, I64 I64 i64_popcnt;
                Sext8: I32 I32 i32_extend8_s, I64 I64 i64_extend8_s;
                Sext16: I32 I32 i32_extend16_s, I64 I64 i64_extend16_s;
                FNeg: F32 F32 f32_neg, F64 F64 f64_neg;
                FAbs: F32 F32 f32_abs, F64 F64 f64_abs;
                FSqrt: F32 F32 f32_sqrt, F64 F64 f64_sqrt;
                FCeil: F32 F32 f32_ceil, F64 F64 f64_ceil;
                FFloor: F32 F32 f32_floor, F64 F64 f64_floor;
                FTrunc: F32 F32 f32_trunc, F64 F64 f64_trunc;
                FNearest: F32 F32 f32_nearest, F64 F64 f64_nearest;
                Wrap: I64 I32 i32_wrap_i64;
                ExtendS: I32 I64 i64_extend_i32_s;
                ExtendU: I32 I64 i64_extend_i32_u;
                Promote: F32 F64 f64_promote_f32;
                Demote: F64 F32 f32_demote_f64;
                TruncS: F32 I32 i32_trunc_f32_s, F64 I32 i32_trunc_f64_s, F32 I64 i64_trunc_f32_s,
                    F64 I64 i64_trunc_f64_s;
                TruncU: F32 I32 i32_trunc_f32_u, F64 I32 i32_trunc_f64_u, F32 I64 i64_trunc_f32_u,
                    F64 I64 i64_trunc_f64_u;
                TruncSatS: F32 I32 i32_trunc_sat_f32_s, F64 I32 i32_trunc_sat_f64_s, F32 I64 i64_trunc_sat_f32_s,
                    F64 I64 i64_trunc_sat_f64_s;
                TruncSatU: F32 I32 i32_trunc_sat_f32_u, F64 I32 i32_trunc_sat_f64_u, F32 I64 i64_trunc_sat_f32_u,
                    F64 I64 i64_trunc_sat_f64_u;
                ConvertS: I32 F32 f32_convert_i32_s, I64 F32 f32_convert_i64_s, I32 F64 f64_convert_i32_s,
                    I64 F64 f64_convert_i64_s;
                ConvertU: I32 F32 f32_convert_i32_u, I64 F32 f32_convert_i64_u, I32 F64 f64_convert_i32_u,
                    I64 F64 f64_convert_i64_u;
                Bitcast: F32 I32 i32_reinterpret_f32, I32 F32 f32_reinterpret_i32, F64 I64 i64_reinterpret_f64,
                    I64 F64 f64_reinterpret_i64;
            }
            loads {
                I32: None => i32_load, Some(U8) => i32_load8_u, Some(S8) => i32_load8_s, Some(U16) => i32_load16_u,
                    Some(S16) => i32_load16_s;
                I64: None => i64_load, Some(U8) => i64_load8_u, Some(S8) => i64_load8_s, Some(U16) => i64_load16_u,
                    Some(S16) => i64_load16_s, Some(U32) => i64_load32_u, Some(S32) => i64_load32_s;
                F32: None => f32_load;
                F64: None => f64_load;
                V128: None => v128_load;
            }
            stores {
                I32: None => i32_store, Some(U8) => i32_store8, Some(U16) => i32_store16;
                I64: None => i64_store, Some(U8) => i64_store8, Some(U16) => i64_store16, Some(U32) => i64_store32;
                F32: None => f32_store;
                F64: None => f64_store;
                V128: None => v128_store;
            }
        }
    };
}

/// Calls a macro with the table of vector instructions.
///
/// A row has a [`VectorOp`](sheerleg_ir::VectorOp), and then each instruction's shape, unless any will do. An extending
/// load applies its operation to the 64 bits that it reads.
#[macro_export]
macro_rules! with_vector_instructions {
    ($client:ident) => {
        $client! {
            plain {
                Splat: I8x16 i8x16_splat, I16x8 i16x8_splat, I32x4 i32x4_splat, I64x2 i64x2_splat, F32x4 f32x4_splat,
                    F64x2 f64x2_splat;
                Swizzle: I8x16 i8x16_swizzle;
                AllTrue: I8x16 i8x16_all_true, I16x8 i16x8_all_true, I32x4 i32x4_all_true, I64x2 i64x2_all_true;
                Bitmask: I8x16 i8x16_bitmask, I16x8 i16x8_bitmask, I32x4 i32x4_bitmask, I64x2 i64x2_bitmask;
                Add: I8x16 i8x16_add, I16x8 i16x8_add, I32x4 i32x4_add, I64x2 i64x2_add, F32x4 f32x4_add,
                    F64x2 f64x2_add;
                Sub: I8x16 i8x16_sub, I16x8 i16x8_sub, I32x4 i32x4_sub, I64x2 i64x2_sub, F32x4 f32x4_sub,
                    F64x2 f64x2_sub;
                Mul: I16x8 i16x8_mul, I32x4 i32x4_mul, I64x2 i64x2_mul, F32x4 f32x4_mul, F64x2 f64x2_mul;
                Div: F32x4 f32x4_div, F64x2 f64x2_div;
                Neg: I8x16 i8x16_neg, I16x8 i16x8_neg, I32x4 i32x4_neg, I64x2 i64x2_neg, F32x4 f32x4_neg,
                    F64x2 f64x2_neg;
                Abs: I8x16 i8x16_abs, I16x8 i16x8_abs, I32x4 i32x4_abs, I64x2 i64x2_abs, F32x4 f32x4_abs,
                    F64x2 f64x2_abs;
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
                ExtendLowS: I16x8 i16x8_extend_low_i8x16_s, I32x4 i32x4_extend_low_i16x8_s,
                    I64x2 i64x2_extend_low_i32x4_s;
                ExtendLowU: I16x8 i16x8_extend_low_i8x16_u, I32x4 i32x4_extend_low_i16x8_u,
                    I64x2 i64x2_extend_low_i32x4_u;
                ExtendHighS: I16x8 i16x8_extend_high_i8x16_s, I32x4 i32x4_extend_high_i16x8_s,
                    I64x2 i64x2_extend_high_i32x4_s;
                ExtendHighU: I16x8 i16x8_extend_high_i8x16_u, I32x4 i32x4_extend_high_i16x8_u,
                    I64x2 i64x2_extend_high_i32x4_u;
                MulLowS: I16x8 i16x8_extmul_low_i8x16_s, I32x4 i32x4_extmul_low_i16x8_s, I64x2 i64x2_extmul_low_i32x4_s;
                MulLowU: I16x8 i16x8_extmul_low_i8x16_u, I32x4 i32x4_extmul_low_i16x8_u, I64x2 i64x2_extmul_low_i32x4_u;
                MulHighS: I16x8 i16x8_extmul_high_i8x16_s, I32x4 i32x4_extmul_high_i16x8_s,
                    I64x2 i64x2_extmul_high_i32x4_s;
                MulHighU: I16x8 i16x8_extmul_high_i8x16_u, I32x4 i32x4_extmul_high_i16x8_u,
                    I64x2 i64x2_extmul_high_i32x4_u;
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
            any_shape {
                Not: v128_not;
                And: v128_and;
                AndNot: v128_andnot;
                Or: v128_or;
                Xor: v128_xor;
                Bitselect: v128_bitselect;
                AnyTrue: v128_any_true;
            }
            with_lane {
                Extract: I8x16 i8x16_extract_lane_u, I16x8 i16x8_extract_lane_u, I32x4 i32x4_extract_lane,
                    I64x2 i64x2_extract_lane, F32x4 f32x4_extract_lane, F64x2 f64x2_extract_lane;
                ExtractS: I8x16 i8x16_extract_lane_s, I16x8 i16x8_extract_lane_s;
                Replace: I8x16 i8x16_replace_lane, I16x8 i16x8_replace_lane, I32x4 i32x4_replace_lane,
                    I64x2 i64x2_replace_lane, F32x4 f32x4_replace_lane, F64x2 f64x2_replace_lane;
            }
            extending_loads {
                ExtendLowS: I16x8 v128_load8x8_s, I32x4 v128_load16x4_s, I64x2 v128_load32x2_s;
                ExtendLowU: I16x8 v128_load8x8_u, I32x4 v128_load16x4_u, I64x2 v128_load32x2_u;
            }
        }
    };
}
