//! What vector operations mean, a lane at a time.

use super::{binary, unary};
use crate::{Datum, Op, Shape, ShapedOp, Type, VectorOp};

/// Applies a vector operation.
///
/// # Panics
/// If the operation is not valid, or lacks an operand.
pub fn vector(shaped: ShapedOp, operands: &[Datum]) -> Datum {
    use VectorOp::*;
    let ShapedOp { op, shape, lane } = shaped;
    let wide = |index: usize| operands[index].wide_bits();
    let x = wide(0);
    let scalar = |bits: u64| Datum::new(shaped.result(), bits);
    let lanes = 0..shape.lanes();
    Datum::from(match op {
        Extract => return scalar(shape.lane(x, lane)),
        ExtractS => return scalar(signed(shape, x, lane) as u64),
        AnyTrue => return scalar((x != 0).into()),
        AllTrue => return scalar(lanes.into_iter().all(|i| shape.lane(x, i) != 0).into()),
        Bitmask => return scalar(lanes.map(|i| u64::from(signed(shape, x, i) < 0) << i).sum()),
        Splat => shape.splat(x as u64),
        Replace => shape.collect(|i| if i == lane { wide(1) as u64 } else { shape.lane(x, i) }),
        Shuffle => shape.collect(|i| {
            let index = shape.lane(wide(2), i) as u8;
            shape.lane(wide(usize::from(index / 16)), index % 16)
        }),
        Swizzle => shape.collect(|i| match shape.lane(wide(1), i) {
            index @ ..16 => shape.lane(x, index as u8),
            _ => 0,
        }),
        Not => !x,
        And => x & wide(1),
        AndNot => x & !wide(1),
        Or => x | wide(1),
        Xor => x ^ wide(1),
        Bitselect => x & wide(2) | wide(1) & !wide(2),
        TruncSatS => convert(Op::TruncSatS, Shape::F32x4, shape, x),
        TruncSatU => convert(Op::TruncSatU, Shape::F32x4, shape, x),
        TruncSatF64S => convert(Op::TruncSatS, Shape::F64x2, shape, x),
        TruncSatF64U => convert(Op::TruncSatU, Shape::F64x2, shape, x),
        ConvertS => convert(Op::ConvertS, Shape::I32x4, shape, x),
        ConvertU => convert(Op::ConvertU, Shape::I32x4, shape, x),
        Demote => convert(Op::Demote, Shape::F64x2, shape, x),
        Promote => convert(Op::Promote, Shape::F32x4, shape, x),
        _ => {
            let y = operands.get(1).map_or(0, |y| y.wide_bits());
            match shape.is_float() {
                true => shape.collect(|i| float_lane(op, typed(shape, x, i), typed(shape, y, i))),
                false => shape.collect(|i| integer_lane(op, shape, x, y, i) as u64),
            }
        }
    })
}

fn unsigned(shape: Shape, vector: u128, index: u8) -> i128 {
    shape.lane(vector, index).into()
}

fn signed(shape: Shape, vector: u128, index: u8) -> i128 {
    let unused = 128 - shape.lane_bits();
    unsigned(shape, vector, index) << unused >> unused
}

fn typed(shape: Shape, vector: u128, index: u8) -> Datum {
    Datum::new(shape.lane_type(), shape.lane(vector, index))
}

fn apply(op: Op, to: Type, x: Datum) -> u64 {
    unary(op, to, x).expect("no lane traps").bits()
}

fn convert(op: Op, from: Shape, to: Shape, x: u128) -> u128 {
    to.collect(|i| if i < from.lanes() { apply(op, to.lane_type(), typed(from, x, i)) } else { 0 })
}

fn float_lane(op: VectorOp, x: Datum, y: Datum) -> u64 {
    use VectorOp::*;
    let of_one = |op| apply(op, x.ty(), x);
    let of_both = |op| binary(op, x, y).expect("no lane traps").bits();
    match op {
        Add => of_both(Op::FAdd),
        Sub => of_both(Op::FSub),
        Mul => of_both(Op::FMul),
        Div => of_both(Op::FDiv),
        Min => of_both(Op::FMin),
        Max => of_both(Op::FMax),
        PseudoMin => if of_both(Op::FGt) == 1 { y } else { x }.bits(),
        PseudoMax => if of_both(Op::FLt) == 1 { y } else { x }.bits(),
        Neg => of_one(Op::FNeg),
        Abs => of_one(Op::FAbs),
        Sqrt => of_one(Op::FSqrt),
        Ceil => of_one(Op::FCeil),
        Floor => of_one(Op::FFloor),
        Trunc => of_one(Op::FTrunc),
        Nearest => of_one(Op::FNearest),
        Eq => of_both(Op::FEq).wrapping_neg(),
        Ne => of_both(Op::FNe).wrapping_neg(),
        Lt => of_both(Op::FLt).wrapping_neg(),
        Le => of_both(Op::FLe).wrapping_neg(),
        Gt => of_both(Op::FGt).wrapping_neg(),
        Ge => of_both(Op::FGe).wrapping_neg(),
        _ => panic!("{} does not apply to floats", op.name()),
    }
}

/// The lane at index `i`, as a number whose low bits count.
fn integer_lane(op: VectorOp, shape: Shape, x: u128, y: u128, i: u8) -> i128 {
    use VectorOp::*;
    let (a, b, p, q) = (signed(shape, x, i), signed(shape, y, i), unsigned(shape, x, i), unsigned(shape, y, i));
    let (most, count, lanes) = (i128::from(shape.lane_mask()), y as u32 % shape.lane_bits(), shape.lanes());
    let (as_signed, as_unsigned) = (|n: i128| n.clamp(-most / 2 - 1, most / 2), |n: i128| n.clamp(0, most));
    let mask = |holds: bool| -i128::from(holds);
    let half = Shape::ALL[(shape as usize).saturating_sub(1)];
    let double = || signed(Shape::ALL[shape as usize + 1], if i < lanes / 2 { x } else { y }, i % (lanes / 2));
    let product = |read: fn(Shape, u128, u8) -> i128, index: u8| read(half, x, index) * read(half, y, index);
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Neg => -a,
        Abs => a.abs(),
        AddSatS => as_signed(a + b),
        AddSatU => as_unsigned(p + q),
        SubSatS => as_signed(a - b),
        SubSatU => as_unsigned(p - q),
        AverageU => (p + q + 1) / 2,
        MulQ15 => as_signed((a * b + 0x4000) >> 15),
        Popcnt => p.count_ones().into(),
        MinS => a.min(b),
        MinU => p.min(q),
        MaxS => a.max(b),
        MaxU => p.max(q),
        Shl => a << count,
        ShrS => a >> count,
        ShrU => p >> count,
        Eq => mask(a == b),
        Ne => mask(a != b),
        LtS => mask(a < b),
        LeS => mask(a <= b),
        GtS => mask(a > b),
        GeS => mask(a >= b),
        LtU => mask(p < q),
        LeU => mask(p <= q),
        GtU => mask(p > q),
        GeU => mask(p >= q),
        NarrowS => as_signed(double()),
        NarrowU => as_unsigned(double()),
        ExtendLowS => signed(half, x, i),
        ExtendLowU => unsigned(half, x, i),
        ExtendHighS => signed(half, x, lanes + i),
        ExtendHighU => unsigned(half, x, lanes + i),
        MulLowS => product(signed, i),
        MulLowU => product(unsigned, i),
        MulHighS => product(signed, lanes + i),
        MulHighU => product(unsigned, lanes + i),
        AddPairsS => signed(half, x, 2 * i) + signed(half, x, 2 * i + 1),
        AddPairsU => unsigned(half, x, 2 * i) + unsigned(half, x, 2 * i + 1),
        Dot => product(signed, 2 * i) + product(signed, 2 * i + 1),
        _ => panic!("{} does not apply to integers", op.name()),
    }
}
