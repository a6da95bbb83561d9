//! Multipliers that stand in for division by a constant (Granlund and Montgomery, "Division by invariant integers
//! using multiplication", 1994). `high(a, b)` below is the upper half of a double-width product.

use sheerleg_ir::Datum;

/// For `n` of some width: `n / d = high(n, multiplier) >> shift`, or, if `adds`, `(high(n, multiplier) + n) >> shift`
/// with the sum not wrapping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reciprocal {
    pub multiplier: u64,
    pub shift: u8,
    pub adds: bool,
}

pub(crate) fn magnitude(divisor: Datum, is_signed: bool) -> u64 {
    if is_signed { divisor.ty().signed(divisor.bits()).unsigned_abs() } else { divisor.bits() }
}

/// The magnitude of a divisor, which is at least 2, and its reciprocal.
pub(crate) fn reciprocal(divisor: Datum, is_signed: bool) -> (u64, Reciprocal) {
    let magnitude = magnitude(divisor, is_signed);
    (magnitude, if is_signed { signed } else { unsigned }(magnitude, divisor.ty().bits()))
}

fn ceil_log2(divisor: u64) -> u32 {
    (divisor - 1).ilog2() + 1
}

/// The divisor is at least 2.
fn unsigned(divisor: u64, width: u32) -> Reciprocal {
    let (log, d) = (ceil_log2(divisor), u128::from(divisor));
    let power = 1u128 << (width + log - 1);
    let multiplier = power.div_ceil(d);
    if multiplier * d - power <= 1 << (log - 1) {
        Reciprocal { multiplier: multiplier as u64, shift: log as u8 - 1, adds: false }
    } else {
        Reciprocal { multiplier: ((((1 << log) - d) << width) / d + 1) as u64, shift: log as u8, adds: true }
    }
}

/// For a signed `n`, `(n * multiplier) >> (width + shift)` with the multiplier unsigned, plus one if `n` is negative,
/// is `n / magnitude`. It `adds` if the multiplier would be negative as a signed number. The magnitude is at least 2.
fn signed(magnitude: u64, width: u32) -> Reciprocal {
    let d = u128::from(magnitude);
    let multiplier = |shift: u32| (1u128 << (width + shift)) / d + 1;
    let is_exact = |&shift: &u32| multiplier(shift) * d - (1 << (width + shift)) <= 2 << shift;
    // The greatest shift is always exact. One less is enough to save the addition.
    let greatest = ceil_log2(magnitude) - 1;
    let shift = greatest.checked_sub(1).filter(is_exact).unwrap_or(greatest);
    Reciprocal { multiplier: multiplier(shift) as u64, shift: shift as u8, adds: multiplier(shift) >> (width - 1) != 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_every_ten_bit_number() {
        const WIDTH: u32 = 10;
        for divisor in 2..1 << WIDTH {
            let Reciprocal { multiplier, shift, adds } = unsigned(divisor, WIDTH);
            assert!(multiplier < 1 << WIDTH);
            for n in 0..1 << WIDTH {
                assert_eq!(
                    (((n * multiplier) >> WIDTH) + u64::from(adds) * n) >> shift,
                    n / divisor,
                    "{n} / {divisor}"
                );
            }
        }
        for magnitude in 2..=1 << (WIDTH - 1) {
            let Reciprocal { multiplier, shift, adds } = signed(magnitude, WIDTH);
            assert_eq!(multiplier >> (WIDTH - 1), adds.into());
            for n in -1 << (WIDTH - 1)..1i64 << (WIDTH - 1) {
                let quotient = ((n * multiplier as i64) >> (WIDTH + u32::from(shift))) + i64::from(n < 0);
                assert_eq!(quotient, n / magnitude as i64, "{n} / {magnitude}");
            }
        }
    }
}
