//! The vector operators. Those that touch part of a vector in memory become a scalar access and a vector operation.

use sheerleg::{Access, Narrow, Shape, ShapedOp, Type, VectorOp};
use wasmparser::{MemArg, V128};

use super::{Environment, Translator};

macro_rules! operators {
    (
        plain { $($op:ident: $($shape:ident $visit:ident),*;)* }
        with_lane { $($lane_op:ident: $($lane_shape:ident $lane_visit:ident),*;)* }
        extending_loads { $($extend:ident: $($wide:ident $load_extended:ident),*;)* }
        lane_accesses { $($part:ident $load_splat:ident $load_lane:ident $store_lane:ident $($load_zero:ident)?;)* }
    ) => {
        impl<E: Environment> Translator<'_, E> {
            $($(pub(super) fn $visit(&mut self) {
                self.vector(VectorOp::$op.on(Shape::$shape));
            })*)*
            $($(pub(super) fn $lane_visit(&mut self, lane: u8) {
                self.vector(VectorOp::$lane_op.on(Shape::$lane_shape).at(lane));
            })*)*
            $($(pub(super) fn $load_extended(&mut self, immediates: MemArg) {
                self.load_first_lane(Shape::I64x2, immediates);
                self.vector(VectorOp::$extend.on(Shape::$wide));
            })*)*
            $(pub(super) fn $load_splat(&mut self, immediates: MemArg) {
                self.load(Shape::$part.lane_type(), lane_access(Shape::$part, immediates));
                self.vector(VectorOp::Splat.on(Shape::$part));
            }
            pub(super) fn $load_lane(&mut self, immediates: MemArg, lane: u8) {
                self.load_lane(Shape::$part, immediates, lane);
            }
            pub(super) fn $store_lane(&mut self, immediates: MemArg, lane: u8) {
                self.vector(VectorOp::Extract.on(Shape::$part).at(lane));
                self.store(lane_access(Shape::$part, immediates));
            }
            $(pub(super) fn $load_zero(&mut self, immediates: MemArg) {
                self.load_first_lane(Shape::$part, immediates);
            })?)*
        }
    };
}

operators! {
    plain {
        Splat: I8x16 visit_i8x16_splat, I16x8 visit_i16x8_splat, I32x4 visit_i32x4_splat, I64x2 visit_i64x2_splat;
        Splat: F32x4 visit_f32x4_splat, F64x2 visit_f64x2_splat;
        Swizzle: I8x16 visit_i8x16_swizzle;
        Not: I8x16 visit_v128_not;
        And: I8x16 visit_v128_and;
        AndNot: I8x16 visit_v128_andnot;
        Or: I8x16 visit_v128_or;
        Xor: I8x16 visit_v128_xor;
        Bitselect: I8x16 visit_v128_bitselect;
        AnyTrue: I8x16 visit_v128_any_true;
        AllTrue: I8x16 visit_i8x16_all_true, I16x8 visit_i16x8_all_true, I32x4 visit_i32x4_all_true;
        AllTrue: I64x2 visit_i64x2_all_true;
        Bitmask: I8x16 visit_i8x16_bitmask, I16x8 visit_i16x8_bitmask, I32x4 visit_i32x4_bitmask;
        Bitmask: I64x2 visit_i64x2_bitmask;
        Shl: I8x16 visit_i8x16_shl, I16x8 visit_i16x8_shl, I32x4 visit_i32x4_shl, I64x2 visit_i64x2_shl;
        ShrS: I8x16 visit_i8x16_shr_s, I16x8 visit_i16x8_shr_s, I32x4 visit_i32x4_shr_s, I64x2 visit_i64x2_shr_s;
        ShrU: I8x16 visit_i8x16_shr_u, I16x8 visit_i16x8_shr_u, I32x4 visit_i32x4_shr_u, I64x2 visit_i64x2_shr_u;
        LtS: I8x16 visit_i8x16_lt_s, I16x8 visit_i16x8_lt_s, I32x4 visit_i32x4_lt_s, I64x2 visit_i64x2_lt_s;
        LeS: I8x16 visit_i8x16_le_s, I16x8 visit_i16x8_le_s, I32x4 visit_i32x4_le_s, I64x2 visit_i64x2_le_s;
        GtS: I8x16 visit_i8x16_gt_s, I16x8 visit_i16x8_gt_s, I32x4 visit_i32x4_gt_s, I64x2 visit_i64x2_gt_s;
        GeS: I8x16 visit_i8x16_ge_s, I16x8 visit_i16x8_ge_s, I32x4 visit_i32x4_ge_s, I64x2 visit_i64x2_ge_s;
        Add: I8x16 visit_i8x16_add, I16x8 visit_i16x8_add, I32x4 visit_i32x4_add, I64x2 visit_i64x2_add;
        Add: F32x4 visit_f32x4_add, F64x2 visit_f64x2_add;
        Sub: I8x16 visit_i8x16_sub, I16x8 visit_i16x8_sub, I32x4 visit_i32x4_sub, I64x2 visit_i64x2_sub;
        Sub: F32x4 visit_f32x4_sub, F64x2 visit_f64x2_sub;
        Neg: I8x16 visit_i8x16_neg, I16x8 visit_i16x8_neg, I32x4 visit_i32x4_neg, I64x2 visit_i64x2_neg;
        Neg: F32x4 visit_f32x4_neg, F64x2 visit_f64x2_neg;
        Abs: I8x16 visit_i8x16_abs, I16x8 visit_i16x8_abs, I32x4 visit_i32x4_abs, I64x2 visit_i64x2_abs;
        Abs: F32x4 visit_f32x4_abs, F64x2 visit_f64x2_abs;
        Eq: I8x16 visit_i8x16_eq, I16x8 visit_i16x8_eq, I32x4 visit_i32x4_eq, I64x2 visit_i64x2_eq;
        Eq: F32x4 visit_f32x4_eq, F64x2 visit_f64x2_eq;
        Ne: I8x16 visit_i8x16_ne, I16x8 visit_i16x8_ne, I32x4 visit_i32x4_ne, I64x2 visit_i64x2_ne;
        Ne: F32x4 visit_f32x4_ne, F64x2 visit_f64x2_ne;
        Mul: I16x8 visit_i16x8_mul, I32x4 visit_i32x4_mul, I64x2 visit_i64x2_mul, F32x4 visit_f32x4_mul;
        Mul: F64x2 visit_f64x2_mul;
        Div: F32x4 visit_f32x4_div, F64x2 visit_f64x2_div;
        Min: F32x4 visit_f32x4_min, F64x2 visit_f64x2_min;
        Max: F32x4 visit_f32x4_max, F64x2 visit_f64x2_max;
        Sqrt: F32x4 visit_f32x4_sqrt, F64x2 visit_f64x2_sqrt;
        Ceil: F32x4 visit_f32x4_ceil, F64x2 visit_f64x2_ceil;
        Floor: F32x4 visit_f32x4_floor, F64x2 visit_f64x2_floor;
        Trunc: F32x4 visit_f32x4_trunc, F64x2 visit_f64x2_trunc;
        Nearest: F32x4 visit_f32x4_nearest, F64x2 visit_f64x2_nearest;
        Lt: F32x4 visit_f32x4_lt, F64x2 visit_f64x2_lt;
        Le: F32x4 visit_f32x4_le, F64x2 visit_f64x2_le;
        Gt: F32x4 visit_f32x4_gt, F64x2 visit_f64x2_gt;
        Ge: F32x4 visit_f32x4_ge, F64x2 visit_f64x2_ge;
        PseudoMin: F32x4 visit_f32x4_pmin, F64x2 visit_f64x2_pmin;
        PseudoMax: F32x4 visit_f32x4_pmax, F64x2 visit_f64x2_pmax;
        AddSatS: I8x16 visit_i8x16_add_sat_s, I16x8 visit_i16x8_add_sat_s;
        AddSatU: I8x16 visit_i8x16_add_sat_u, I16x8 visit_i16x8_add_sat_u;
        SubSatS: I8x16 visit_i8x16_sub_sat_s, I16x8 visit_i16x8_sub_sat_s;
        SubSatU: I8x16 visit_i8x16_sub_sat_u, I16x8 visit_i16x8_sub_sat_u;
        AverageU: I8x16 visit_i8x16_avgr_u, I16x8 visit_i16x8_avgr_u;
        MulQ15: I16x8 visit_i16x8_q15mulr_sat_s;
        Popcnt: I8x16 visit_i8x16_popcnt;
        MinS: I8x16 visit_i8x16_min_s, I16x8 visit_i16x8_min_s, I32x4 visit_i32x4_min_s;
        MinU: I8x16 visit_i8x16_min_u, I16x8 visit_i16x8_min_u, I32x4 visit_i32x4_min_u;
        MaxS: I8x16 visit_i8x16_max_s, I16x8 visit_i16x8_max_s, I32x4 visit_i32x4_max_s;
        MaxU: I8x16 visit_i8x16_max_u, I16x8 visit_i16x8_max_u, I32x4 visit_i32x4_max_u;
        LtU: I8x16 visit_i8x16_lt_u, I16x8 visit_i16x8_lt_u, I32x4 visit_i32x4_lt_u;
        LeU: I8x16 visit_i8x16_le_u, I16x8 visit_i16x8_le_u, I32x4 visit_i32x4_le_u;
        GtU: I8x16 visit_i8x16_gt_u, I16x8 visit_i16x8_gt_u, I32x4 visit_i32x4_gt_u;
        GeU: I8x16 visit_i8x16_ge_u, I16x8 visit_i16x8_ge_u, I32x4 visit_i32x4_ge_u;
        NarrowS: I8x16 visit_i8x16_narrow_i16x8_s, I16x8 visit_i16x8_narrow_i32x4_s;
        ExtendLowS: I16x8 visit_i16x8_extend_low_i8x16_s, I32x4 visit_i32x4_extend_low_i16x8_s;
        ExtendLowS: I64x2 visit_i64x2_extend_low_i32x4_s;
        MulLowS: I16x8 visit_i16x8_extmul_low_i8x16_s, I32x4 visit_i32x4_extmul_low_i16x8_s;
        MulLowS: I64x2 visit_i64x2_extmul_low_i32x4_s;
        ExtendHighS: I16x8 visit_i16x8_extend_high_i8x16_s, I32x4 visit_i32x4_extend_high_i16x8_s;
        ExtendHighS: I64x2 visit_i64x2_extend_high_i32x4_s;
        MulHighS: I16x8 visit_i16x8_extmul_high_i8x16_s, I32x4 visit_i32x4_extmul_high_i16x8_s;
        MulHighS: I64x2 visit_i64x2_extmul_high_i32x4_s;
        AddPairsS: I16x8 visit_i16x8_extadd_pairwise_i8x16_s, I32x4 visit_i32x4_extadd_pairwise_i16x8_s;
        TruncSatS: I32x4 visit_i32x4_trunc_sat_f32x4_s;
        TruncSatF64S: I32x4 visit_i32x4_trunc_sat_f64x2_s_zero;
        ConvertS: F32x4 visit_f32x4_convert_i32x4_s, F64x2 visit_f64x2_convert_low_i32x4_s;
        NarrowU: I8x16 visit_i8x16_narrow_i16x8_u, I16x8 visit_i16x8_narrow_i32x4_u;
        ExtendLowU: I16x8 visit_i16x8_extend_low_i8x16_u, I32x4 visit_i32x4_extend_low_i16x8_u;
        ExtendLowU: I64x2 visit_i64x2_extend_low_i32x4_u;
        MulLowU: I16x8 visit_i16x8_extmul_low_i8x16_u, I32x4 visit_i32x4_extmul_low_i16x8_u;
        MulLowU: I64x2 visit_i64x2_extmul_low_i32x4_u;
        ExtendHighU: I16x8 visit_i16x8_extend_high_i8x16_u, I32x4 visit_i32x4_extend_high_i16x8_u;
        ExtendHighU: I64x2 visit_i64x2_extend_high_i32x4_u;
        MulHighU: I16x8 visit_i16x8_extmul_high_i8x16_u, I32x4 visit_i32x4_extmul_high_i16x8_u;
        MulHighU: I64x2 visit_i64x2_extmul_high_i32x4_u;
        AddPairsU: I16x8 visit_i16x8_extadd_pairwise_i8x16_u, I32x4 visit_i32x4_extadd_pairwise_i16x8_u;
        TruncSatU: I32x4 visit_i32x4_trunc_sat_f32x4_u;
        TruncSatF64U: I32x4 visit_i32x4_trunc_sat_f64x2_u_zero;
        ConvertU: F32x4 visit_f32x4_convert_i32x4_u, F64x2 visit_f64x2_convert_low_i32x4_u;
        Dot: I32x4 visit_i32x4_dot_i16x8_s;
        Demote: F32x4 visit_f32x4_demote_f64x2_zero;
        Promote: F64x2 visit_f64x2_promote_low_f32x4;
    }
    with_lane {
        Extract: I8x16 visit_i8x16_extract_lane_u, I16x8 visit_i16x8_extract_lane_u;
        ExtractS: I8x16 visit_i8x16_extract_lane_s, I16x8 visit_i16x8_extract_lane_s;
        Extract: I32x4 visit_i32x4_extract_lane, I64x2 visit_i64x2_extract_lane, F32x4 visit_f32x4_extract_lane;
        Extract: F64x2 visit_f64x2_extract_lane;
        Replace: I8x16 visit_i8x16_replace_lane, I16x8 visit_i16x8_replace_lane, I32x4 visit_i32x4_replace_lane;
        Replace: I64x2 visit_i64x2_replace_lane, F32x4 visit_f32x4_replace_lane, F64x2 visit_f64x2_replace_lane;
    }
    extending_loads {
        ExtendLowS: I16x8 visit_v128_load8x8_s, I32x4 visit_v128_load16x4_s, I64x2 visit_v128_load32x2_s;
        ExtendLowU: I16x8 visit_v128_load8x8_u, I32x4 visit_v128_load16x4_u, I64x2 visit_v128_load32x2_u;
    }
    lane_accesses {
        I8x16 visit_v128_load8_splat visit_v128_load8_lane visit_v128_store8_lane;
        I16x8 visit_v128_load16_splat visit_v128_load16_lane visit_v128_store16_lane;
        I32x4 visit_v128_load32_splat visit_v128_load32_lane visit_v128_store32_lane visit_v128_load32_zero;
        I64x2 visit_v128_load64_splat visit_v128_load64_lane visit_v128_store64_lane visit_v128_load64_zero;
    }
}

impl<E: Environment> Translator<'_, E> {
    fn vector(&mut self, shaped: ShapedOp) {
        let first = self.stack.len() - shaped.operands().len();
        let result = self.builder.vector(shaped, &self.stack[first..]);
        self.stack.truncate(first);
        self.push(result);
    }

    fn load_lane(&mut self, shape: Shape, immediates: MemArg, lane: u8) {
        let vector = self.pop();
        self.load(shape.lane_type(), lane_access(shape, immediates));
        self.stack.insert(self.stack.len() - 1, vector);
        self.vector(VectorOp::Replace.on(shape).at(lane));
    }

    fn load_first_lane(&mut self, shape: Shape, immediates: MemArg) {
        self.constant(0u128.into());
        self.load_lane(shape, immediates, 0);
    }

    pub(super) fn visit_v128_load(&mut self, immediates: MemArg) {
        self.load(Type::V128, Access::at(immediates.offset as u32));
    }

    pub(super) fn visit_v128_store(&mut self, immediates: MemArg) {
        self.store(Access::at(immediates.offset as u32));
    }

    pub(super) fn visit_v128_const(&mut self, vector: V128) {
        self.constant(u128::from(vector).into());
    }

    pub(super) fn visit_i8x16_shuffle(&mut self, pattern: [u8; 16]) {
        self.constant(u128::from_le_bytes(pattern).into());
        self.vector(VectorOp::Shuffle.on(Shape::I8x16));
    }
}

fn lane_access(shape: Shape, immediates: MemArg) -> Access {
    let narrow = [Narrow::U8, Narrow::U16].into_iter().find(|narrow| narrow.bits() == shape.lane_bits());
    Access { narrow, ..Access::at(immediates.offset as u32) }
}
