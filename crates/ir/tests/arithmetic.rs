//! `eval` against Rust's own operations, at the boundary values of every type.

use sheerleg_ir::{Datum, Op, Trap, Type, eval};
use sheerleg_testing::{Arithmetic, boundary_values, canonical};

type Outcome = Result<Datum, Trap>;

macro_rules! integer_reference {
    ($name:ident, $signed:ty, $unsigned:ty) => {
        fn $name(op: Op, to: Type, x: u64, y: u64) -> Outcome {
            let (a, b, u, v, count) = (x as $signed, y as $signed, x as $unsigned, y as $unsigned, y as u32);
            let test = |holds: bool| Datum::from(i32::from(holds));
            let nonzero = || if b == 0 { Err(Trap::DivisionByZero) } else { Ok(b) };
            Ok(match op {
                Op::Add => a.wrapping_add(b).into(),
                Op::Sub => a.wrapping_sub(b).into(),
                Op::Mul => a.wrapping_mul(b).into(),
                Op::MulHighS => ((i128::from(a) * i128::from(b)).div_euclid(1 << <$signed>::BITS) as $signed).into(),
                Op::MulHighU => u.carrying_mul(v, 0).1.into(),
                Op::Bswap => u.swap_bytes().into(),
                Op::BitReverse => u.reverse_bits().into(),
                Op::Abs => a.wrapping_abs().into(),
                Op::MinS => a.min(b).into(),
                Op::MinU => u.min(v).into(),
                Op::MaxS => a.max(b).into(),
                Op::MaxU => u.max(v).into(),
                Op::AddOverflowsS => test(a.checked_add(b).is_none()),
                Op::SubOverflowsS => test(a.checked_sub(b).is_none()),
                Op::MulOverflowsS => test(a.checked_mul(b).is_none()),
                Op::MulOverflowsU => test(u.checked_mul(v).is_none()),
                Op::DivS => a.checked_div(nonzero()?).ok_or(Trap::IntegerOverflow)?.into(),
                Op::RemS => a.checked_rem(nonzero()?).unwrap_or(0).into(),
                Op::DivU => u.checked_div(v).ok_or(Trap::DivisionByZero)?.into(),
                Op::RemU => u.checked_rem(v).ok_or(Trap::DivisionByZero)?.into(),
                Op::And => (a & b).into(),
                Op::Or => (a | b).into(),
                Op::Xor => (a ^ b).into(),
                Op::Shl => a.wrapping_shl(count).into(),
                Op::ShrS => a.wrapping_shr(count).into(),
                Op::ShrU => u.wrapping_shr(count).into(),
                Op::Rotl => u.rotate_left(count).into(),
                Op::Rotr => u.rotate_right(count).into(),
                Op::Eq => test(a == b),
                Op::Ne => test(a != b),
                Op::LtS => test(a < b),
                Op::LeS => test(a <= b),
                Op::GtS => test(a > b),
                Op::GeS => test(a >= b),
                Op::LtU => test(u < v),
                Op::LeU => test(u <= v),
                Op::GtU => test(u > v),
                Op::GeU => test(u >= v),
                Op::Clz => <$unsigned>::from(u.leading_zeros()).into(),
                Op::Ctz => <$unsigned>::from(u.trailing_zeros()).into(),
                Op::Popcnt => <$unsigned>::from(u.count_ones()).into(),
                Op::Sext8 => <$signed>::from(a as i8).into(),
                Op::Sext16 => <$signed>::from(a as i16).into(),
                Op::Wrap => (a as i32).into(),
                Op::ExtendS => i64::from(a).into(),
                Op::ExtendU => u64::from(u).into(),
                Op::ConvertS if to == Type::F32 => (a as f32).into(),
                Op::ConvertS => (a as f64).into(),
                Op::ConvertU if to == Type::F32 => (u as f32).into(),
                Op::ConvertU => (u as f64).into(),
                Op::Bitcast => Datum::new(to, x),
                _ => panic!("{op:?} has no reference"),
            })
        }
    };
}

macro_rules! float_reference {
    ($name:ident, $float:ty) => {
        fn $name(op: Op, to: Type, x: u64, y: u64) -> Outcome {
            let (a, b) = (<$float>::from_bits(x as _), <$float>::from_bits(y as _));
            let test = |holds: bool| Datum::from(i32::from(holds));
            let size = f64::from(to.bits()).exp2() as $float;
            Ok(match op {
                Op::FAdd => (a + b).into(),
                Op::FSub => (a - b).into(),
                Op::FMul => (a * b).into(),
                Op::FDiv => (a / b).into(),
                Op::FMin | Op::FMax if a.is_nan() || b.is_nan() => <$float>::NAN.into(),
                Op::FMin => if a < b || a == b && a.is_sign_negative() { a } else { b }.into(),
                Op::FMax => if a > b || a == b && a.is_sign_positive() { a } else { b }.into(),
                Op::FCopysign => a.copysign(b).into(),
                Op::FEq => test(a == b),
                Op::FNe => test(a != b),
                Op::FLt => test(a < b),
                Op::FLe => test(a <= b),
                Op::FGt => test(a > b),
                Op::FGe => test(a >= b),
                Op::FNeg => (-a).into(),
                Op::FAbs => a.abs().into(),
                Op::FSqrt => a.sqrt().into(),
                Op::FCeil => a.ceil().into(),
                Op::FFloor => a.floor().into(),
                Op::FTrunc => a.trunc().into(),
                Op::FNearest => a.round_ties_even().into(),
                Op::Promote => f64::from(a).into(),
                Op::Demote => (a as f32).into(),
                Op::TruncS | Op::TruncU if a.is_nan() => return Err(Trap::InvalidConversion),
                Op::TruncS if !(-size / 2.0..size / 2.0).contains(&a.trunc()) => return Err(Trap::IntegerOverflow),
                Op::TruncU if a <= -1.0 || a >= size => return Err(Trap::IntegerOverflow),
                Op::TruncS | Op::TruncSatS if to == Type::I32 => (a as i32).into(),
                Op::TruncS | Op::TruncSatS => (a as i64).into(),
                Op::TruncU | Op::TruncSatU if to == Type::I32 => (a as u32).into(),
                Op::TruncU | Op::TruncSatU => (a as u64).into(),
                Op::Bitcast => a.to_bits().into(),
                _ => panic!("{op:?} has no reference"),
            })
        }
    };
}

integer_reference!(on_i32, i32, u32);
integer_reference!(on_i64, i64, u64);
float_reference!(on_f32, f32);
float_reference!(on_f64, f64);

#[test]
fn every_operation_agrees_with_rust() {
    for &arithmetic in Arithmetic::all() {
        let (Arithmetic { op, from, to }, values) = (arithmetic, boundary_values(arithmetic.from));
        let reference = [on_i32, on_i64, on_f32, on_f64][from as usize];
        for &x in values {
            for &y in if op.arity() == Some(2) { values } else { &values[..1] } {
                let found = if op.arity() == Some(2) { eval::binary(op, x, y) } else { eval::unary(op, to, x) };
                let right = reference(op, to, x.bits(), y.bits());
                let right = if arithmetic.keeps_nan_bits() { right } else { right.map(canonical) };
                assert_eq!(found, right, "{op:?} to {to} of {x:?} and {y:?}");
            }
        }
    }
}
