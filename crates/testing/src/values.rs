//! Numbers at which arithmetic tends to go wrong, and the operations to try them on.

use std::sync::LazyLock;

use fastrand::Rng;
use sheerleg_ir::{Datum, Op, Shape, ShapedOp, Type, VectorOp};

/// One arithmetic operation at one type.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// The operation.
    pub op: Op,
    /// The type of its operands.
    pub from: Type,
    /// The type of its result.
    pub to: Type,
}

impl Arithmetic {
    /// Every well-typed combination.
    pub fn all() -> &'static [Arithmetic] {
        static ALL: LazyLock<Vec<Arithmetic>> = LazyLock::new(|| {
            let typed = |&op| Type::NUMBERS.map(|from| Type::NUMBERS.map(|to| Arithmetic { op, from, to }));
            let all = Op::ALL.iter().flat_map(typed).flatten();
            all.filter(|a| a.op.typing().result(a.from, a.to) == Some(a.to)).collect()
        });
        &ALL
    }

    /// Whether a NaN that it gives has defined bits.
    pub fn keeps_nan_bits(self) -> bool {
        matches!(self.op, Op::FNeg | Op::FAbs | Op::FCopysign | Op::Bitcast)
    }
}

/// The edges of a type's range, of its immediates, of its shift counts and of its conversions.
pub fn boundary_values(ty: Type) -> &'static [Datum] {
    static VALUES: LazyLock<[Vec<Datum>; Type::ALL.len()]> = LazyLock::new(|| {
        Type::ALL.map(|ty| match ty {
            Type::V128 => vectors(),
            Type::F32 | Type::F64 => floats(ty),
            _ => integers(ty),
        })
    });
    &VALUES[ty as usize]
}

/// Each shape's edges, packed into lanes, and a few vectors with one of them in every lane.
fn vectors() -> Vec<Datum> {
    let mut vectors = vec![0, u128::MAX];
    for shape in Shape::ALL {
        let half = shape.lane_mask() / 2;
        let edges: Vec<_> = match shape.lane_type() {
            _ if shape.lane_bits() < 32 => vec![0, 1, 15, 16, half / 2 + 1, half, half + 1, half + 2, !1, !0, 0x70],
            ty if ty.is_float() => floats(ty).iter().map(|edge| edge.bits()).collect(),
            ty => integers(ty).iter().map(|edge| edge.bits()).collect(),
        };
        for start in (0..edges.len()).step_by(shape.lanes().into()) {
            vectors.push(shape.collect(|lane| edges[(start + usize::from(lane)) % edges.len()]));
        }
        vectors.extend([1, half, half + 1].map(|edge| shape.splat(edge)));
    }
    vectors.into_iter().map(Datum::from).collect()
}

fn integers(ty: Type) -> Vec<Datum> {
    let small = [0, 1, 2, 3, 5, 7, 8, 9, 10, 31, 32, 33, 63, 64, 641, -1, -2, -3, -7, -8, -128, -129, -1 << 31];
    let powers = [7, 8, 15, 16, 31, 32, 63].into_iter().flat_map(|shift| [1 << shift, (1u64 << shift) - 1]);
    let odd = [0x8000_0001, 0xffff_ffff_7fff_ffff, 0x8000_0080_0000_0001, 0x0020_0000_2000_0001, 0x1234_5678_9abc_def0];
    let mut bits: Vec<_> = small.map(i64::cast_unsigned).into_iter().chain(powers).chain(odd).collect();
    bits.iter_mut().for_each(|bits| *bits &= ty.mask());
    bits.sort_unstable();
    bits.dedup();
    bits.into_iter().map(|bits| Datum::new(ty, bits)).collect()
}

fn floats(ty: Type) -> Vec<Datum> {
    let bits = |number: f64| if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
    let infinity = bits(f64::INFINITY);
    let plain = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 2147483649.0, 1e300].map(bits);
    let around = [1.0, 2f64.powi(31), 2f64.powi(32), 2f64.powi(63), 2f64.powi(64)].map(bits);
    let special = [1, infinity - 1, infinity, infinity + 1, bits(f64::NAN)];
    let mut magnitudes: Vec<_> = plain.into_iter().chain(special).chain(around).chain(around.map(|b| b - 1)).collect();
    magnitudes.push(bits(2f64.powi(31)) + 1);
    magnitudes.sort_unstable();
    magnitudes.dedup();
    let signed = magnitudes.into_iter().flat_map(|bits| [bits, bits | 1 << (ty.bits() - 1)]);
    signed.map(|bits| Datum::new(ty, bits)).collect()
}

/// The same number, with every NaN made the same.
pub fn canonical(datum: Datum) -> Datum {
    match datum.ty() {
        Type::F32 if f32::from_bits(datum.bits() as u32).is_nan() => f32::NAN.into(),
        Type::F64 if f64::from_bits(datum.bits()).is_nan() => f64::NAN.into(),
        _ => datum,
    }
}

/// Whether a NaN in a lane of the result may have other bits than `eval` gives.
pub fn nan_bits_vary(shaped: ShapedOp) -> bool {
    use VectorOp::*;
    let is_arithmetic = matches!(shaped.op, Add | Sub | Mul | Div | Min | Max | Sqrt | Demote | Promote);
    shaped.shape.is_float() && (is_arithmetic || matches!(shaped.op, Ceil | Floor | Trunc | Nearest))
}

/// A pattern for a shuffle: often one that a processor has an instruction for, or that just misses it.
pub fn shuffle_pattern(rng: &mut Rng) -> [u8; 16] {
    let (size, kind) = (1 << rng.u8(..4), rng.u8(..9));
    let lanes = 16 / size;
    let (start, high, chosen) = (rng.u8(..2 * lanes), rng.u8(..2), rng.u8(..lanes));
    let lane = |i: u8| match kind {
        0 => i + lanes * rng.u8(..2),
        1 => high * lanes / 2 + i / 2 + i % 2 * lanes,
        2 => start + i,
        3 => start * high,
        4 => rng.u8(..lanes) + i / (lanes / 2) * lanes,
        5 if i / (lanes / 2) == high => high * lanes / 2 + rng.u8(..lanes / 2),
        6 if i == chosen => start,
        5 | 6 => i,
        7 => 2 * i + high,
        _ => rng.u8(..2 * lanes),
    };
    let firsts: Vec<_> = (0..lanes).map(lane).collect();
    let (flip, mask) = (16 * rng.u8(..2), if rng.u8(..4) == 0 { 15 } else { 31 });
    let mut pattern: [u8; 16] =
        std::array::from_fn(|i| ((firsts[i / usize::from(size)] * size + i as u8 % size) ^ flip) & mask);
    if rng.u8(..8) == 0 {
        pattern[rng.usize(..16)] = rng.u8(..32);
    }
    pattern
}

pub(crate) fn random_datum(rng: &mut Rng, ty: Type) -> Datum {
    let modest = f64::from(rng.i16(..)) / 64.0;
    match (ty, rng.u8(..8)) {
        (Type::V128, 1) => Datum::from(rng.choice([0, u128::MAX]).expect("there are two")),
        (Type::V128, 2) => Shape::F32x4.collect(|_| random_datum(rng, Type::F32).bits()).into(),
        (Type::V128, 3) => Shape::I8x16.collect(|_| rng.u64(..20)).into(),
        (Type::V128, 4..) => rng.u128(..).into(),
        (_, 0) | (Type::I32 | Type::I64, 1 | 2) => *rng.choice(boundary_values(ty)).expect("there are some"),
        (Type::F32, _) => (modest as f32).into(),
        (Type::F64, _) => (modest / 3.0).into(),
        (_, 3 | 4) => Datum::new(ty, rng.i64(-20..40) as u64),
        (_, 5) => Datum::new(ty, (rng.i64(..) >> rng.u32(..64)) as u64),
        _ => Datum::new(ty, rng.u64(..)),
    }
}
