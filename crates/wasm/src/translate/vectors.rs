//! The vector operators. Those that touch part of a vector in memory become a scalar access and a vector operation.

use sheerleg::{Access, Narrow, Shape, ShapedOp, VectorOp};
use wasmparser::{MemArg, V128};

use super::{Environment, Translator};

macro_rules! operators {
    (
        plain { $($op:ident: $($shape:ident $plain:ident),*;)* }
        any_shape { $($bitwise_op:ident: $bitwise:ident;)* }
        with_lane { $($lane_op:ident: $($lane_shape:ident $with_lane:ident),*;)* }
        extending_loads { $($extend:ident: $($wide:ident $load:ident),*;)* }
    ) => {
        pastey::paste! {
            impl<E: Environment> Translator<'_, E> {
                $($(pub(super) fn [<visit_ $plain>](&mut self) {
                    self.vector(VectorOp::$op.on(Shape::$shape));
                })*)*
                $(pub(super) fn [<visit_ $bitwise>](&mut self) {
                    self.vector(VectorOp::$bitwise_op.on(Shape::I8x16));
                })*
                $($(pub(super) fn [<visit_ $with_lane>](&mut self, lane: u8) {
                    self.vector(VectorOp::$lane_op.on(Shape::$lane_shape).at(lane));
                })*)*
                $($(pub(super) fn [<visit_ $load>](&mut self, immediates: MemArg) {
                    self.load_first_lane(Shape::I64x2, immediates);
                    self.vector(VectorOp::$extend.on(Shape::$wide));
                })*)*
            }
        }
    };
}

sheerleg::structured::with_vector_instructions!(operators);

macro_rules! lane_accesses {
    ($($part:ident $load_splat:ident $load_lane:ident $store_lane:ident $($load_zero:ident)?;)*) => {
        impl<E: Environment> Translator<'_, E> {
            $(pub(super) fn $load_splat(&mut self, immediates: MemArg) {
                self.load(Shape::$part.lane_type(), lane_access(Shape::$part, immediates));
                self.vector(VectorOp::Splat.on(Shape::$part));
            }
            pub(super) fn $load_lane(&mut self, immediates: MemArg, lane: u8) {
                self.load_lane(Shape::$part, immediates, lane);
            }
            pub(super) fn $store_lane(&mut self, immediates: MemArg, lane: u8) {
                self.vector(VectorOp::Extract.on(Shape::$part).at(lane));
                self.store(Shape::$part.lane_type(), lane_access(Shape::$part, immediates));
            }
            $(pub(super) fn $load_zero(&mut self, immediates: MemArg) {
                self.load_first_lane(Shape::$part, immediates);
            })?)*
        }
    };
}

lane_accesses! {
    I8x16 visit_v128_load8_splat visit_v128_load8_lane visit_v128_store8_lane;
    I16x8 visit_v128_load16_splat visit_v128_load16_lane visit_v128_store16_lane;
    I32x4 visit_v128_load32_splat visit_v128_load32_lane visit_v128_store32_lane visit_v128_load32_zero;
    I64x2 visit_v128_load64_splat visit_v128_load64_lane visit_v128_store64_lane visit_v128_load64_zero;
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
