//! What arithmetic means. Constant folding and the interpreter both call this.

mod lanes;

pub use lanes::vector;

use crate::{Datum, Op, Trap, Type};

/// Applies a two-operand arithmetic operation.
///
/// # Panics
/// If `op` is of another kind.
pub fn binary(op: Op, x: Datum, y: Datum) -> Result<Datum, Trap> {
    let ty = x.ty();
    let (a, b) = (x.bits(), y.bits());
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let (width, sign) = (ty.bits(), sign_bit(ty));
    let count = b as u32 % width;
    let rotate_left = |count: u32| a << count | a >> ((width - count) % width);
    let overflows = |exact: i128| exact != ty.signed(exact as u64 & ty.mask()).into();
    // A double holds enough bits that rounding twice gives the single result of + - * / and square root.
    let (p, q) = (float(x), float(y));
    let bits = match op {
        Op::DivS | Op::DivU | Op::RemS | Op::RemU if b == 0 => return Err(Trap::DivisionByZero),
        Op::DivS if a == sign && signed_b == -1 => return Err(Trap::IntegerOverflow),
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHighS => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Op::MulHighU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::DivS => (signed_a / signed_b) as u64,
        Op::DivU => a / b,
        Op::RemS => signed_a.wrapping_rem(signed_b) as u64,
        Op::RemU => a % b,
        Op::MinS => signed_a.min(signed_b) as u64,
        Op::MinU => a.min(b),
        Op::MaxS => signed_a.max(signed_b) as u64,
        Op::MaxU => a.max(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::ShrS => (signed_a >> count) as u64,
        Op::ShrU => a >> count,
        Op::Rotl => rotate_left(count),
        Op::Rotr => rotate_left((width - count) % width),
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::LtS => (signed_a < signed_b).into(),
        Op::LeS => (signed_a <= signed_b).into(),
        Op::GtS => (signed_a > signed_b).into(),
        Op::GeS => (signed_a >= signed_b).into(),
        Op::LtU => (a < b).into(),
        Op::LeU => (a <= b).into(),
        Op::GtU => (a > b).into(),
        Op::GeU => (a >= b).into(),
        Op::AddOverflowsS => overflows(i128::from(signed_a) + i128::from(signed_b)).into(),
        Op::SubOverflowsS => overflows(i128::from(signed_a) - i128::from(signed_b)).into(),
        Op::MulOverflowsS => overflows(i128::from(signed_a) * i128::from(signed_b)).into(),
        Op::MulOverflowsU => (u128::from(a) * u128::from(b) > ty.mask().into()).into(),
        Op::FAdd => rounded(ty, p + q),
        Op::FSub => rounded(ty, p - q),
        Op::FMul => rounded(ty, p * q),
        Op::FDiv => rounded(ty, p / q),
        Op::FMin | Op::FMax if p.is_nan() || q.is_nan() => rounded(ty, f64::NAN),
        Op::FMin => rounded(ty, std::cmp::min_by(p, q, f64::total_cmp)),
        Op::FMax => rounded(ty, std::cmp::max_by(p, q, f64::total_cmp)),
        Op::FCopysign => a & !sign | b & sign,
        Op::FEq => (p == q).into(),
        Op::FNe => (p != q).into(),
        Op::FLt => (p < q).into(),
        Op::FLe => (p <= q).into(),
        Op::FGt => (p > q).into(),
        Op::FGe => (p >= q).into(),
        _ => panic!("{} is not binary arithmetic", op.name()),
    };
    let is_test = op.is_test();
    Ok(Datum::new(if is_test { Type::I32 } else { ty }, bits))
}

/// Applies a one-operand arithmetic operation or conversion whose result has type `to`.
///
/// # Panics
/// If `op` is of another kind.
pub fn unary(op: Op, to: Type, x: Datum) -> Result<Datum, Trap> {
    let (from, a, p) = (x.ty(), x.bits(), float(x));
    let bits = match op {
        Op::Clz => (a.leading_zeros() - (64 - from.bits())).into(),
        Op::Ctz => a.trailing_zeros().min(from.bits()).into(),
        Op::Popcnt => a.count_ones().into(),
        Op::Bswap => a.swap_bytes() >> (64 - from.bits()),
        Op::BitReverse => a.reverse_bits() >> (64 - from.bits()),
        Op::Abs => from.signed(a).unsigned_abs(),
        Op::Sext8 => a as i8 as u64,
        Op::Sext16 => a as i16 as u64,
        Op::ExtendS => a as i32 as u64,
        Op::Wrap | Op::ExtendU | Op::Bitcast => a,
        Op::FNeg => a ^ sign_bit(from),
        Op::FAbs => a & !sign_bit(from),
        Op::FSqrt => rounded(to, p.sqrt()),
        Op::FCeil => rounded(to, p.ceil()),
        Op::FFloor => rounded(to, p.floor()),
        Op::FTrunc => rounded(to, p.trunc()),
        Op::FNearest => rounded(to, p.round_ties_even()),
        Op::Promote | Op::Demote => rounded(to, p),
        Op::TruncS | Op::TruncU | Op::TruncSatS | Op::TruncSatU => truncate(op, to, p)?,
        Op::ConvertS => nearest_float(to, from.signed(a).into()),
        Op::ConvertU => nearest_float(to, a.into()),
        _ => panic!("{} is not unary arithmetic", op.name()),
    };
    Ok(Datum::new(to, bits))
}

/// Computes `x * y + z` on floats of one type, rounding once.
pub fn fma(x: Datum, y: Datum, z: Datum) -> Datum {
    let [p, q, r] = [x, y, z].map(float);
    let result = if x.ty() == Type::F32 { (p as f32).mul_add(q as f32, r as f32).into() } else { p.mul_add(q, r) };
    Datum::new(x.ty(), rounded(x.ty(), result))
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

pub(crate) fn float(x: Datum) -> f64 {
    if x.ty() == Type::F32 { f32::from_bits(x.bits() as u32).into() } else { f64::from_bits(x.bits()) }
}

/// Every NaN becomes the canonical one, so that folding does not depend on the host.
fn rounded(ty: Type, value: f64) -> u64 {
    match (ty, value.is_nan()) {
        (Type::F32, true) => 0x7fc0_0000,
        (Type::F32, false) => (value as f32).to_bits().into(),
        (_, true) => 0x7ff8_0000_0000_0000,
        (_, false) => value.to_bits(),
    }
}

fn nearest_float(to: Type, value: i128) -> u64 {
    if to == Type::F32 { (value as f32).to_bits().into() } else { (value as f64).to_bits() }
}

fn truncate(op: Op, to: Type, value: f64) -> Result<u64, Trap> {
    let half = i128::from(sign_bit(to));
    let (least, most) = if matches!(op, Op::TruncS | Op::TruncSatS) { (-half, half - 1) } else { (0, 2 * half - 1) };
    let whole = value as i128;
    match op {
        Op::TruncS | Op::TruncU if value.is_nan() => Err(Trap::InvalidConversion),
        Op::TruncS | Op::TruncU if !(least..=most).contains(&whole) => Err(Trap::IntegerOverflow),
        _ => Ok(whole.clamp(least, most) as u64),
    }
}
