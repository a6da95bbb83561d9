//! The 128-bit VEX instructions, and which vector operations take just one of them.

use sheerleg_ir::{Shape, ShapedOp, VectorOp};

use super::assembler::Prefix;

/// An instruction less its operands. The opcode is as [`vex`](super::relax::Stream::vex) takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Packed {
    pub(super) prefix: Prefix,
    pub(super) wide: bool,
    pub(super) opcode: u16,
    pub(super) immediate: Option<u8>,
}

impl Packed {
    const fn new(prefix: Prefix, opcode: u16) -> Packed {
        Packed { prefix, wide: false, opcode, immediate: None }
    }

    pub(super) const fn with(self, immediate: u8) -> Packed {
        Packed { immediate: Some(immediate), ..self }
    }

    const fn wide_if(self, wide: bool) -> Packed {
        Packed { wide, ..self }
    }
}

const fn p66(opcode: u16) -> Packed {
    Packed::new(Prefix::P66, opcode)
}

/// Picks among the opcodes for lanes of 8, 16, 32 and 64 bits.
fn by_width<const N: usize>(shape: Shape, opcodes: [u16; N]) -> Packed {
    p66(opcodes[width_index(shape)])
}

fn width_index(shape: Shape) -> usize {
    shape.lane_bits().ilog2() as usize - 3
}

/// The form for singles or for doubles.
fn float(shape: Shape, opcode: u16) -> Packed {
    Packed::new(if shape == Shape::F32x4 { Prefix::None } else { Prefix::P66 }, opcode)
}

pub(super) const AND: Packed = p66(0x1db);
pub(super) const OR: Packed = p66(0x1eb);
pub(super) const XOR: Packed = p66(0x1ef);
pub(super) const PTEST: Packed = p66(0x217);
pub(super) const PSHUFB: Packed = p66(0x200);
pub(super) const PSHUFD: Packed = p66(0x170);
pub(super) const PSHUFHW: Packed = Packed::new(Prefix::F3, 0x170);
pub(super) const PSHUFLW: Packed = Packed::new(Prefix::F2, 0x170);
pub(super) const SHUFPS: Packed = Packed::new(Prefix::None, 0x1c6);
pub(super) const PALIGNR: Packed = p66(0x30f);
pub(super) const PBLENDW: Packed = p66(0x30e);
pub(super) const PBLENDD: Packed = p66(0x302);
pub(super) const INSERTPS: Packed = p66(0x321);
pub(super) const PMADDUBSW: Packed = p66(0x204);
pub(super) const PMULHRSW: Packed = p66(0x20b);
pub(super) const CVTTPS2DQ: Packed = Packed::new(Prefix::F3, 0x15b);
pub(super) const CVTTPD2DQ: Packed = p66(0x1e6);

/// Copies a scalar of 32 or 64 bits into lane 0, and clears the rest.
pub(super) fn move_in(shape: Shape) -> Packed {
    p66(0x16e).wide_if(shape.lane_bits() == 64)
}

/// Copies a lane to an integer register or to memory, which is the r/m operand.
pub(super) fn extract(shape: Shape, lane: u8) -> Packed {
    let instruction = match (shape.lane_bits(), lane) {
        (32.., 0) => p66(0x17e),
        _ => by_width(shape, [0x314, 0x315, 0x316, 0x316]).with(lane),
    };
    instruction.wide_if(shape.lane_bits() == 64)
}

/// Sets a lane from an integer register or from memory.
pub(super) fn insert(shape: Shape, lane: u8) -> Packed {
    by_width(shape, [0x320, 0x1c4, 0x322, 0x322]).wide_if(shape.lane_bits() == 64).with(lane)
}

pub(super) fn broadcast(shape: Shape) -> Packed {
    by_width(shape, [0x278, 0x279, 0x258, 0x259])
}

/// Alternates the lanes of the low or high halves of two vectors.
pub(super) fn interleave(shape: Shape, high: bool) -> Packed {
    by_width(shape, if high { [0x168, 0x169, 0x16a, 0x16d] } else { [0x160, 0x161, 0x162, 0x16c] })
}

/// Widens the first lanes.
pub(super) fn extend(signed: bool, from: Shape, to: Shape) -> Packed {
    let place = [0, 2, 3][width_index(from)] + width_index(to) as u16 - 1;
    p66(if signed { 0x220 } else { 0x230 } + place)
}

/// Picks lanes of the second operand where those of this register have their sign set.
pub(super) fn blend_by_sign(shape: Shape, mask: crate::registers::Reg) -> Packed {
    by_width(shape, [0x34c, 0x34c, 0x34a, 0x34b]).with(mask.0 << 4)
}

/// Gathers the signs of lanes of 8, 32 or 64 bits.
pub(super) fn signs(shape: Shape) -> Packed {
    match shape {
        Shape::I32x4 => float(Shape::F32x4, 0x150),
        Shape::I64x2 => float(Shape::F64x2, 0x150),
        _ => p66(0x1d7),
    }
}

/// Multiplies the even 32-bit lanes into 64 bits.
pub(super) fn multiply_even(signed: bool) -> Packed {
    p66(if signed { 0x228 } else { 0x1f4 })
}

/// The upper halves of the products of 16-bit lanes.
pub(super) fn multiply_upper(signed: bool) -> Packed {
    p66(if signed { 0x1e5 } else { 0x1e4 })
}

pub(super) fn unordered(shape: Shape) -> Packed {
    float(shape, 0x1c2).with(3)
}

/// Gives the second operand if the two are equal or either is NaN.
pub(super) fn float_extreme(shape: Shape, is_min: bool) -> Packed {
    float(shape, if is_min { 0x15d } else { 0x15f })
}

/// A shift of lanes wider than bytes, by the low half of a vector. There is no `shr_s` of 64 bits.
pub(super) fn shift(op: VectorOp, shape: Shape) -> Packed {
    let first = match op {
        VectorOp::Shl => 0x1f0,
        VectorOp::ShrS => 0x1e0,
        _ => 0x1d0,
    };
    p66(first + width_index(shape) as u16)
}

/// The same by a constant, with the opcode extension. The result is the VEX operand.
pub(super) fn shift_by(op: VectorOp, shape: Shape, count: u8) -> (Packed, u8) {
    let extension = match op {
        VectorOp::Shl => 6,
        VectorOp::ShrS => 4,
        _ => 2,
    };
    (p66(0x170 + width_index(shape) as u16).with(count), extension)
}

/// The instruction that is an operation on one or two whole vectors, and whether it takes them in reverse.
pub(super) fn direct(ShapedOp { op, shape, .. }: ShapedOp) -> Option<(Packed, bool)> {
    use VectorOp::*;
    let round = |mode: u8| p66(if shape == Shape::F32x4 { 0x308 } else { 0x309 }).with(mode | 8);
    let instruction = match (op, shape.is_float()) {
        (And, _) => AND,
        (Or, _) => OR,
        (Xor, _) => XOR,
        (AndNot, _) => p66(0x1df),
        (Add, true) => float(shape, 0x158),
        (Sub, true) => float(shape, 0x15c),
        (Mul, true) => float(shape, 0x159),
        (Div, _) => float(shape, 0x15e),
        (Sqrt, _) => float(shape, 0x151),
        (PseudoMin | PseudoMax, _) => float_extreme(shape, op == PseudoMin),
        (Nearest, _) => round(0),
        (Floor, _) => round(1),
        (Ceil, _) => round(2),
        (Trunc, _) => round(3),
        (Eq, true) => float(shape, 0x1c2).with(0),
        (Lt, _) => float(shape, 0x1c2).with(1),
        (Le, _) => float(shape, 0x1c2).with(2),
        (Ne, true) => float(shape, 0x1c2).with(4),
        (Ge, _) => float(shape, 0x1c2).with(13),
        (Gt, _) => float(shape, 0x1c2).with(14),
        (ConvertS, _) if shape == Shape::F32x4 => float(shape, 0x15b),
        (ConvertS, _) => Packed::new(Prefix::F3, 0x1e6),
        (Demote, _) => p66(0x15a),
        (Promote, _) => Packed::new(Prefix::None, 0x15a),
        (Add, _) => by_width(shape, [0x1fc, 0x1fd, 0x1fe, 0x1d4]),
        (Sub, _) => by_width(shape, [0x1f8, 0x1f9, 0x1fa, 0x1fb]),
        (Mul, _) if shape != Shape::I64x2 => p66(if shape == Shape::I16x8 { 0x1d5 } else { 0x240 }),
        (Abs, false) if shape != Shape::I64x2 => by_width(shape, [0x21c, 0x21d, 0x21e]),
        (AddSatS, _) => by_width(shape, [0x1ec, 0x1ed]),
        (AddSatU, _) => by_width(shape, [0x1dc, 0x1dd]),
        (SubSatS, _) => by_width(shape, [0x1e8, 0x1e9]),
        (SubSatU, _) => by_width(shape, [0x1d8, 0x1d9]),
        (AverageU, _) => by_width(shape, [0x1e0, 0x1e3]),
        (MinS, _) => by_width(shape, [0x238, 0x1ea, 0x239]),
        (MinU, _) => by_width(shape, [0x1da, 0x23a, 0x23b]),
        (MaxS, _) => by_width(shape, [0x23c, 0x1ee, 0x23d]),
        (MaxU, _) => by_width(shape, [0x1de, 0x23e, 0x23f]),
        (Eq, _) => by_width(shape, [0x174, 0x175, 0x176, 0x229]),
        (GtS | LtS, _) => by_width(shape, [0x164, 0x165, 0x166, 0x237]),
        (NarrowS, _) => by_width(shape, [0x163, 0x16b]),
        (NarrowU, _) => by_width(shape, [0x167, 0x22b]),
        (Dot, _) => p66(0x1f5),
        _ => return None,
    };
    Some((instruction, matches!(op, AndNot | PseudoMin | PseudoMax | LtS)))
}

/// The shape with lanes half as wide as those of an integer shape.
pub(super) fn halved(shape: Shape) -> Shape {
    Shape::ALL[shape as usize - 1]
}
