//! The bits of an integer that are sure to be zero or one.

use crate::{Function, Op, Type, Value};

/// How many nodes deep the bits are followed. Boxing and unboxing a tagged value takes four.
const DEPTH: u32 = 4;
/// A phi with more inputs than this is taken to be anything.
const MAX_PHI_INPUTS: usize = 4;

/// What is known of an integer's bits. Those beyond its width count as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that may be one.
    pub possible: u64,
    /// The bits that must be one.
    pub ones: u64,
}

impl KnownBits {
    const fn exactly(bits: u64) -> Self {
        KnownBits { possible: bits, ones: bits }
    }

    const fn at_most(possible: u64) -> Self {
        KnownBits { possible, ones: 0 }
    }

    /// The number, if every bit is known.
    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.possible == self.ones).then_some(self.ones)
    }

    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        KnownBits { possible: change(self.possible), ones: change(self.ones) }
    }

    fn either(self, other: Self) -> Self {
        KnownBits { possible: self.possible | other.possible, ones: self.ones & other.ones }
    }

    /// A bit of the sum is known if those of both operands are, and the least and greatest sums carry alike into it.
    fn plus(self, other: Self) -> Self {
        let (least, greatest) = (self.ones.wrapping_add(other.ones), self.possible.wrapping_add(other.possible));
        let unknown = (self.possible ^ self.ones) | (other.possible ^ other.ones) | (least ^ greatest);
        KnownBits { possible: least | unknown, ones: least & !unknown }
    }
}

impl Function {
    /// The bits that may be set in an integer.
    #[inline]
    pub fn possible_bits(&self, value: Value) -> u64 {
        self.known_bits(value).possible
    }

    /// What is known of an integer's bits. A phi may be anything, since it may not have all its inputs yet.
    #[inline]
    pub fn known_bits(&self, value: Value) -> KnownBits {
        self.bits_within::<false>(value, DEPTH)
    }

    /// [`known_bits`](Self::known_bits) for a finished function, which also looks at the inputs of phis.
    pub fn known_bits_through_phis(&self, value: Value) -> KnownBits {
        self.bits_within::<true>(value, DEPTH)
    }

    fn bits_within<const PHIS: bool>(&self, value: Value, depth: u32) -> KnownBits {
        let (node, all) = (&self[value], self[value].ty.mask());
        let of = |operand: Value| self.bits_within::<PHIS>(operand, depth - 1);
        let count = || self[node.y()].constant().map(|count| count.bits() as u32 % node.ty.bits());
        let extend_sign = |bits: u32| of(node.x()).map(|word| ((word << (64 - bits)) as i64 >> (64 - bits)) as u64);
        let known = match node.op {
            Op::Const => node.constant().map(|constant| KnownBits::exactly(constant.bits())),
            Op::Load | Op::MemoryLoad => {
                let unsigned = node.access().narrow.filter(|narrow| !narrow.is_signed());
                unsigned.map(|narrow| KnownBits::at_most((1 << narrow.bits()) - 1))
            }
            Op::Clz | Op::Ctz | Op::Popcnt => Some(KnownBits::at_most(u64::from(2 * node.ty.bits() - 1))),
            op if op.is_test() => Some(KnownBits::at_most(1)),
            _ if depth == 0 => None,
            Op::And | Op::Or | Op::Xor | Op::Add | Op::Mul => Some(combine(node.op, of(node.x()), of(node.y()))),
            Op::Shl => count().map(|count| of(node.x()).map(|word| word << count)),
            Op::ShrU => count().map(|count| of(node.x()).map(|word| word >> count)),
            Op::ShrS => count().map(|count| of(node.x()).map(|word| (node.ty.signed(word) >> count) as u64)),
            Op::Wrap | Op::ExtendU => Some(of(node.x())),
            Op::ExtendS => Some(extend_sign(Type::I32.bits())),
            Op::Sext8 => Some(extend_sign(8)),
            Op::Sext16 => Some(extend_sign(16)),
            Op::Select => Some(of(node.y()).either(of(node.z()))),
            Op::Param if PHIS && self.inputs(value).nth(MAX_PHI_INPUTS).is_none() => {
                self.inputs(value).map(|index| of(self.pool[index])).reduce(KnownBits::either)
            }
            _ => None,
        };
        known.map_or(KnownBits::at_most(all), |known| known.map(|word| word & all))
    }
}

fn combine(op: Op, x: KnownBits, y: KnownBits) -> KnownBits {
    match op {
        Op::And => KnownBits { possible: x.possible & y.possible, ones: x.ones & y.ones },
        Op::Or => KnownBits { possible: x.possible | y.possible, ones: x.ones | y.ones },
        Op::Xor => KnownBits {
            possible: (x.possible | y.possible) & !(x.ones & y.ones),
            ones: x.ones & !y.possible | y.ones & !x.possible,
        },
        Op::Add => x.plus(y),
        _ => {
            let low_zeros = x.possible.trailing_zeros() + y.possible.trailing_zeros();
            let high_zeros = x.possible.checked_mul(y.possible).map_or(0, u64::leading_zeros);
            KnownBits::at_most(u64::MAX.unbounded_shl(low_zeros) & u64::MAX.unbounded_shr(high_zeros))
        }
    }
}
