//! The interval in which an integer is sure to lie.
//!
//! An interval may wrap around, so one kind serves signed and unsigned numbers alike (Gange and others, "Interval
//! analysis and machine arithmetic", 2015).

use crate::{Function, Op, Type, Value};

/// How many nodes deep a range is followed.
const DEPTH: u32 = 3;

/// The numbers `start`, `start + 1`, and so on up to `start + span`, modulo the width of their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    start: u64,
    span: u64,
    /// The type's bits.
    mask: u64,
}

impl Range {
    /// Every number of a type.
    #[inline]
    pub fn all(ty: Type) -> Self {
        Range { start: 0, span: ty.mask(), mask: ty.mask() }
    }

    /// The numbers from `first` upward to `last`.
    #[inline]
    pub fn between(ty: Type, first: u64, last: u64) -> Self {
        Range { start: first & ty.mask(), span: last.wrapping_sub(first) & ty.mask(), mask: ty.mask() }
    }

    /// The numbers `x` for which some `y` of this range makes the integer test `x op y` true, unless there are none.
    pub fn passing(self, op: Op) -> Option<Self> {
        let is_signed = matches!(op, Op::LtS | Op::LeS | Op::GtS | Op::GeS);
        let least = if is_signed { self.sign() } else { 0 };
        let (low, high) = self.counted_from(least);
        let (first, last) = match op {
            Op::Eq => return Some(self),
            Op::Ne if self.span == 0 => return Some(self.with(self.start.wrapping_add(1), self.mask - 1)),
            Op::LtS | Op::LtU => (0, high.checked_sub(1)?),
            Op::LeS | Op::LeU => (0, high),
            Op::GtS | Op::GtU => ((low < self.mask).then(|| low + 1)?, self.mask),
            Op::GeS | Op::GeU => (low, self.mask),
            _ => (0, self.mask),
        };
        Some(self.with(first.wrapping_add(least), last - first))
    }

    /// Whether it holds this number.
    #[inline]
    pub fn contains(self, number: u64) -> bool {
        number.wrapping_sub(self.start) & self.mask <= self.span
    }

    /// Whether the two have a number in common.
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.contains(other.start) || other.contains(self.start)
    }

    /// Its only number, if it has just one.
    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    /// Its least and greatest numbers, taken as unsigned.
    #[inline]
    pub fn unsigned(self) -> (u64, u64) {
        self.counted_from(0)
    }

    /// Its least and greatest numbers, taken as signed.
    #[inline]
    pub fn signed(self) -> (i64, i64) {
        let (low, high) = self.counted_from(self.sign());
        (low.wrapping_sub(self.sign()) as i64, high.wrapping_sub(self.sign()) as i64)
    }

    /// Whether no number in it has the sign bit.
    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.unsigned().1 < self.sign()
    }

    /// The narrowest range that holds what the two have in common. If that is nothing, it may be any.
    pub fn and(self, other: Self) -> Self {
        let clipped = |outer: Self, inner: Self| {
            let room = outer.span - (inner.start.wrapping_sub(outer.start) & self.mask);
            self.with(inner.start, inner.span.min(room))
        };
        match (self.contains(other.start), other.contains(self.start)) {
            _ if self.span == self.mask => other,
            _ if other.span == self.mask => self,
            (true, false) => clipped(self, other),
            (false, true) => clipped(other, self),
            _ => std::cmp::min_by_key(self, other, |range| range.span),
        }
    }

    /// What the two have in common, if that is one interval.
    pub fn exactly_and(self, other: Self) -> Option<Self> {
        let is_inside = |inner: Self, outer: Self| {
            let distance = inner.start.wrapping_sub(outer.start) & self.mask;
            outer.span == self.mask || distance <= outer.span && inner.span <= outer.span - distance
        };
        Some(self.and(other)).filter(|&common| is_inside(common, self) && is_inside(common, other))
    }

    /// Its first number, and the distance upward to its last.
    pub fn start_and_span(self) -> (u64, u64) {
        (self.start, self.span)
    }

    /// The sums of a number from each.
    #[inline]
    pub fn plus(self, other: Self) -> Self {
        self.with(self.start.wrapping_add(other.start), self.span.saturating_add(other.span))
    }

    fn negated(self) -> Self {
        self.with(self.start.wrapping_add(self.span).wrapping_neg(), self.span)
    }

    fn times(self, factor: u64) -> Self {
        self.with(self.start.wrapping_mul(factor), self.span.saturating_mul(factor))
    }

    fn or(self, other: Self) -> Self {
        let reaching = |from: Self, to: Self| {
            let distance = to.start.wrapping_sub(from.start) & self.mask;
            self.with(from.start, from.span.max(distance.saturating_add(to.span)))
        };
        std::cmp::min_by_key(reaching(self, other), reaching(other, self), |range| range.span)
    }

    #[inline]
    fn with(self, start: u64, span: u64) -> Self {
        Range { start: start & self.mask, span: span.min(self.mask), ..self }
    }

    #[inline]
    fn sign(self) -> u64 {
        self.mask ^ self.mask >> 1
    }

    /// The least and greatest distances upward from `origin` to its numbers.
    #[inline]
    fn counted_from(self, origin: u64) -> (u64, u64) {
        let low = self.start.wrapping_sub(origin) & self.mask;
        if self.span <= self.mask - low { (low, low + self.span) } else { (0, self.mask) }
    }
}

impl Function {
    /// Where an integer lies on every path.
    #[inline]
    pub fn range_of(&self, value: Value) -> Range {
        self.range_given(value, &|_, range| range)
    }

    /// If two tests compare one integer with constants, and have these truths in just one interval: that interval.
    pub fn common_interval(&self, tests: [(Value, bool); 2]) -> Option<Range> {
        let [first, second] = tests.map(|(test, truth)| {
            let test = &self[test];
            let bound = test.op.is_comparison().then(|| self[test.y()].constant())??;
            let op = if truth { test.op } else { test.op.negated()? };
            Range::between(bound.ty(), bound.bits(), bound.bits()).passing(op).filter(|_| bound.ty().is_int())
        });
        let (first, second) = (first?, second?);
        self.same(self[tests[0].0].x(), self[tests[1].0].x()).then(|| first.exactly_and(second))?
    }

    /// Where an integer lies, given that `narrow` knows more of some values.
    #[inline]
    pub(crate) fn range_given(&self, value: Value, narrow: &impl Fn(Value, Range) -> Range) -> Range {
        let node = &self[value];
        // Most tests are of these, which need no search.
        if matches!(node.op, Op::Param | Op::Result) || node.is_load() && node.access().narrow.is_none() {
            return narrow(value, Range::all(node.ty));
        }
        self.range_within(value, DEPTH, narrow)
    }

    fn range_within(&self, value: Value, depth: u32, narrow: &impl Fn(Value, Range) -> Range) -> Range {
        let (node, ty) = (&self[value], self[value].ty);
        let of = |operand: Value| self.range_within(operand, depth - 1, narrow);
        let constant = || self[node.y()].constant().map(|constant| constant.bits());
        let count = || constant().map(|count| count % u64::from(ty.bits()));
        let unsigned = |(low, high): (u64, u64)| Range::between(ty, low, high);
        let signed = |(low, high): (i64, i64)| Range::between(ty, low as u64, high as u64);
        let signed_bits = |bits: u32| signed((-1 << (bits - 1), (1 << (bits - 1)) - 1));
        let range = match node.op {
            Op::Const => {
                return node.constant().map_or(Range::all(ty), |number| unsigned((number.bits(), number.bits())));
            }
            Op::Load | Op::MemoryLoad => node.access().narrow.map(|narrow| match narrow.is_signed() {
                true => signed_bits(narrow.bits()),
                false => unsigned((0, (1 << narrow.bits()) - 1)),
            }),
            Op::Sext8 => Some(signed_bits(8)),
            Op::Sext16 => Some(signed_bits(16)),
            Op::Clz | Op::Ctz | Op::Popcnt => Some(unsigned((0, ty.bits().into()))),
            op if op.is_test() => Some(unsigned((0, 1))),
            _ if depth == 0 => None,
            Op::Add | Op::CheckedAdd => Some(of(node.x()).plus(of(node.y()))),
            Op::Sub | Op::CheckedSub => Some(of(node.x()).plus(of(node.y()).negated())),
            Op::Mul => constant().map(|factor| of(node.x()).times(factor)),
            Op::Shl => count().map(|count| of(node.x()).times(1 << count)),
            Op::ShrU => count().map(|count| unsigned(both(of(node.x()).unsigned(), |end| end >> count))),
            Op::ShrS => count().map(|count| signed(both(of(node.x()).signed(), |end| end >> count))),
            Op::DivU => Some(unsigned((0, of(node.x()).unsigned().1 / of(node.y()).unsigned().0.max(1)))),
            Op::RemU => Some(unsigned((0, of(node.y()).unsigned().1.saturating_sub(1)))),
            Op::And => Some(unsigned((0, of(node.x()).unsigned().1.min(of(node.y()).unsigned().1)))),
            Op::MinU | Op::MaxU => {
                Some(unsigned(extremes(node.op == Op::MinU, of(node.x()).unsigned(), of(node.y()).unsigned())))
            }
            Op::MinS | Op::MaxS => {
                Some(signed(extremes(node.op == Op::MinS, of(node.x()).signed(), of(node.y()).signed())))
            }
            Op::Or | Op::Xor => {
                let bits = self.known_bits(value);
                Some(unsigned((bits.ones, bits.possible)))
            }
            Op::ExtendU => Some(unsigned(of(node.x()).unsigned())),
            Op::ExtendS => Some(signed(of(node.x()).signed())),
            Op::Wrap => {
                let wide = of(node.x());
                Some(Range::all(ty).with(wide.start, wide.span))
            }
            Op::Select => Some(of(node.y()).or(of(node.z()))),
            _ => None,
        };
        narrow(value, range.unwrap_or(Range::all(ty)))
    }
}

fn extremes<T: Ord>(is_minimum: bool, a: (T, T), b: (T, T)) -> (T, T) {
    if is_minimum { (a.0.min(b.0), a.1.min(b.1)) } else { (a.0.max(b.0), a.1.max(b.1)) }
}

fn both<T>((low, high): (T, T), change: impl Fn(T) -> T) -> (T, T) {
    (change(low), change(high))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BITS: u32 = 4;
    const MASK: u64 = (1 << BITS) - 1;

    fn ranges() -> impl Iterator<Item = Range> + Clone {
        (0..=MASK).flat_map(|start| (0..=MASK).map(move |span| Range { start, span, mask: MASK }))
    }

    fn members(range: Range) -> impl Iterator<Item = u64> + Clone {
        (0..=range.span).map(move |step| (range.start + step) & MASK)
    }

    fn signed(number: u64) -> i64 {
        ((number << (64 - BITS)) as i64) >> (64 - BITS)
    }

    #[test]
    fn every_pair_of_small_ranges_combines_soundly() {
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a, b))) {
            assert_eq!(a.meets(b), members(a).any(|x| b.contains(x)), "{a:?} {b:?}");
            assert!(members(a).filter(|&x| b.contains(x)).all(|x| a.and(b).contains(x)), "{a:?} and {b:?}");
            let is_exact = |common: Range| (0..=MASK).all(|x| common.contains(x) == (a.contains(x) && b.contains(x)));
            assert!(a.exactly_and(b).is_none_or(is_exact), "{a:?} exactly and {b:?}");
            assert!(members(a).chain(members(b)).all(|x| a.or(b).contains(x)), "{a:?} or {b:?}");
            assert!(members(a).all(|x| members(b).all(|y| a.plus(b).contains(x + y))), "{a:?} plus {b:?}");
        }
    }

    #[test]
    fn every_small_range_gives_its_ends_and_what_passes_a_test() {
        type Test = fn(u64, u64) -> bool;
        let tests: [(Op, Test); 10] = [
            (Op::Eq, |x, y| x == y),
            (Op::Ne, |x, y| x != y),
            (Op::LtU, |x, y| x < y),
            (Op::LeU, |x, y| x <= y),
            (Op::GtU, |x, y| x > y),
            (Op::GeU, |x, y| x >= y),
            (Op::LtS, |x, y| signed(x) < signed(y)),
            (Op::LeS, |x, y| signed(x) <= signed(y)),
            (Op::GtS, |x, y| signed(x) > signed(y)),
            (Op::GeS, |x, y| signed(x) >= signed(y)),
        ];
        for range in ranges() {
            let (numbers, signed_numbers) = (members(range), members(range).map(signed));
            assert_eq!(Some(range.unsigned()), numbers.clone().min().zip(numbers.clone().max()));
            assert_eq!(Some(range.signed()), signed_numbers.clone().min().zip(signed_numbers.max()));
            assert!(numbers.clone().all(|x| range.negated().contains(x.wrapping_neg())));
            assert!((0..=MASK).all(|factor| numbers.clone().all(|x| range.times(factor).contains(x * factor))));
            for ((op, test), x) in tests.into_iter().flat_map(|test| (0..=MASK).map(move |x| (test, x))) {
                let passes = range.passing(op).is_some_and(|passing| passing.contains(x));
                assert_eq!(passes, numbers.clone().any(|y| test(x, y)), "{x} {op:?} {range:?}");
            }
        }
    }
}
