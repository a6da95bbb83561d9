//! Finds the products of 64-bit lanes whose factors fit in 32 bits, which processors do in one instruction.

use sheerleg_ir::{Node, Shape, ShapedOp, Value, VectorOp};

use crate::select::{Lowering, Selector};

const LOW_HALVES: u128 = 0xffff_ffff << 64 | 0xffff_ffff;

/// Two 32-bit lanes of a vector.
#[derive(Clone, Copy)]
pub(crate) struct Factor {
    pub vector: Value,
    pub lanes: [u8; 2],
}

impl Factor {
    /// The lower half of each 64-bit lane.
    pub const EVEN: [u8; 2] = [0, 2];
}

impl<R: Lowering> Selector<'_, R> {
    /// Whether a widening product into 64-bit lanes is signed, and its factors.
    pub fn widening_product(&self, node: &Node) -> Option<(bool, [Factor; 2])> {
        use VectorOp::*;
        let (ShapedOp { op, shape, .. }, operands) = (node.shaped(), [node.x(), node.y()]);
        let halves = |lanes| operands.map(|vector| Factor { vector, lanes });
        let (is_signed, factors) = match op {
            _ if shape != Shape::I64x2 => return None,
            MulLowS | MulLowU => (op == MulLowS, halves([0, 1])),
            MulHighS | MulHighU => (op == MulHighS, halves([2, 3])),
            Mul => [false, true].into_iter().find_map(|is_signed| {
                Some((
                    is_signed,
                    [self.extended_lanes(node.x(), is_signed)?, self.extended_lanes(node.y(), is_signed)?],
                ))
            })?,
            _ => return None,
        };
        Some((is_signed, factors))
    }

    /// The lanes that a vector's 64-bit lanes extend.
    fn extended_lanes(&self, value: Value, is_signed: bool) -> Option<Factor> {
        use VectorOp::*;
        let (f, whole) = (self.function, Factor { vector: value, lanes: Factor::EVEN });
        if let Some(bits) = f.vector_constant(value) {
            let fits = |lane: u64| if is_signed { i32::try_from(lane as i64).is_ok() } else { lane >> 32 == 0 };
            return (0..2).all(|lane| fits(Shape::I64x2.lane(bits, lane))).then_some(whole);
        }
        let (ShapedOp { op, shape, .. }, node) = (f.shaped(value)?, &f[value]);
        let lanes = match (op, is_signed) {
            (And, false) => match f.vector_constant(node.y())? {
                LOW_HALVES => Factor::EVEN,
                mask => return (mask & !LOW_HALVES == 0).then_some(whole),
            },
            _ if shape != Shape::I64x2 => return None,
            (ExtendLowS, true) | (ExtendLowU, false) => [0, 1],
            (ExtendHighS, true) | (ExtendHighU, false) => [2, 3],
            (ShrS, true) | (ShrU, false) => match f[node.y()].constant()?.bits() % 64 {
                32 => [1, 3],
                count => return (count > 32).then_some(whole),
            },
            _ => return None,
        };
        Some(if self.can_absorb(value) { Factor { vector: node.x(), lanes } } else { whole })
    }

    /// The same lanes, in the vector that a shuffle takes them from if that is one.
    pub fn before_shuffle(&self, factor: Factor) -> Option<Factor> {
        let (f, node) = (self.function, &self.function[factor.vector]);
        f.shaped(factor.vector).filter(|shaped| shaped.op == VectorOp::Shuffle && self.can_absorb(factor.vector))?;
        let pattern = f.vector_constant(node.z())?;
        let source = |lane: u8| {
            let bytes = Shape::I32x4.lane(pattern, lane);
            (0..8).find(|&source| bytes == 0x0302_0100 + 0x0404_0404 * u64::from(source))
        };
        let lanes: [u8; 2] = [source(factor.lanes[0])?, source(factor.lanes[1])?];
        let vector = if lanes[0] < 4 { node.x() } else { node.y() };
        (lanes[0] / 4 == lanes[1] / 4).then_some(Factor { vector, lanes: lanes.map(|lane| lane % 4) })
    }
}
