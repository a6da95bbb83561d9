//! Integer arithmetic.

use sheerleg_ir::{Narrow, Node, Op, Type, Value};

use super::Select;
use crate::aarch64::abi::{SCRATCH, ZERO};
use crate::aarch64::immediates::integer_cost;
use crate::aarch64::rule::{Rule, Template};
use crate::aarch64::word::{
    ADD, AND, CLZ, CMP, CSNEG, Cond, EOR, Extend, Field, MADD, MOV, MSUB, MUL, NEG, ORR, RBIT, SBFM, SMULH, SMULL, SUB,
    Shift, Transfer, UBFM, UMULH, UMULL, Word, is_wide, reverse_bytes, shift_by, shift_by_register,
};
use crate::machine::Rules;

impl Select<'_> {
    #[inline]
    pub(super) fn lower_integer(&mut self, node: &Node) -> Rule {
        let (x, y, wide) = (node.x(), node.y(), is_wide(node.ty));
        Rule::Compute(match node.op {
            Op::Add => return self.lower_add(node),
            Op::Sub => match self.product(y) {
                Some(product) => self.multiply_into(MSUB.wide(wide), product, x),
                None => self.arithmetic(SUB.wide(wide), x, y),
            },
            Op::Mul => match self.signed(y).filter(|&factor| factor > 1 && (factor as u64 - 1).is_power_of_two()) {
                Some(factor) => self.binary(ADD.wide(wide).shifted(Shift::Left, (factor - 1).ilog2()), x, x),
                None => self.binary(MUL.wide(wide), x, y),
            },
            Op::And => self.extract(node).unwrap_or_else(|| self.logical(AND.wide(wide), x, y)),
            Op::Or => self.logical(ORR.wide(wide), x, y),
            Op::Xor if self.signed(y) == Some(-1) => self.input(ORR.wide(wide).inverted().n(ZERO), Field::M, x),
            Op::Xor => self.logical(EOR.wide(wide), x, y),
            Op::Shl | Op::ShrS | Op::ShrU | Op::Rotl | Op::Rotr => return self.lower_shift(node),
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => return self.lower_division(node),
            Op::MulHighS | Op::MulHighU if wide => {
                self.binary(if node.op == Op::MulHighS { SMULH } else { UMULH }, x, y)
            }
            Op::MulHighS | Op::MulHighU => {
                let product = if node.op == Op::MulHighS { SMULL } else { UMULL };
                return Rule::Chain(
                    self.binary(product.d(SCRATCH), x, y),
                    shift_by(Shift::Right, true, 32).n(SCRATCH).into(),
                );
            }
            Op::Bswap => self.unary(reverse_bytes(node.ty.bits() / 8), x),
            Op::BitReverse => self.unary(RBIT.wide(wide), x),
            Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => return self.lower_extreme(node),
            Op::Abs => {
                let flags = self.unary(CMP.wide(wide).m(ZERO), x);
                return Rule::Chain(flags, self.binary(CSNEG.wide(wide).when(Cond::GE), x, x));
            }
            Op::Clz => self.unary(CLZ.wide(wide), x),
            Op::Ctz => return Rule::Chain(self.unary(RBIT.wide(wide).d(SCRATCH), x), CLZ.wide(wide).n(SCRATCH).into()),
            Op::Popcnt => {
                self.read_int(x);
                return Rule::CountOnes(node.ty);
            }
            Op::Sext8 => return self.extend(node, Narrow::S8),
            Op::Sext16 => return self.extend(node, Narrow::S16),
            Op::ExtendS => return self.extend(node, Narrow::S32),
            Op::ExtendU => {
                self.read(x, Rules::TIED);
                return Rule::Copy(Type::I32);
            }
            Op::Wrap => self.input(MOV, Field::M, x),
            op => unreachable!("`{}` is not integer arithmetic", op.name()),
        })
    }

    #[inline]
    fn lower_add(&mut self, node: &Node) -> Rule {
        let (x, y, add) = (node.x(), node.y(), ADD.wide(is_wide(node.ty)));
        if let Some(constant) = self.signed(y) {
            if let Some(word) = add.immediate(constant) {
                return Rule::Compute(self.unary(word, x));
            }
            if let Some((high, low)) = add.immediate(constant / 4096 * 4096).zip(add.immediate(constant % 4096))
                && integer_cost(constant as u64 & node.ty.mask()) > 1
            {
                return Rule::Chain(self.unary(high.d(SCRATCH), x), low.n(SCRATCH).into());
            }
        }
        let product = self.product(y).map(|product| (product, x)).or_else(|| Some((self.product(x)?, y)));
        Rule::Compute(match product {
            Some((product, term)) => self.multiply_into(MADD.wide(is_wide(node.ty)), product, term),
            None if self.shifted(x).is_some() || self.extended(x).is_some() => self.arithmetic(add, y, x),
            None => self.arithmetic(add, x, y),
        })
    }

    #[inline]
    fn product(&self, value: Value) -> Option<(Value, Value)> {
        let node = &self.function[value];
        (node.op == Op::Mul && self.can_absorb(value)).then(|| (node.x(), node.y()))
    }

    fn multiply_into(&mut self, word: Word, (x, y): (Value, Value), term: Value) -> Template {
        let product = self.binary(word, x, y);
        self.input_or_zero(product, Field::A, term)
    }

    /// Adds the operands of an addition, subtraction or comparison.
    #[inline]
    pub(super) fn arithmetic(&mut self, word: Word, x: Value, y: Value) -> Template {
        if let Some(word) = self.signed(y).and_then(|constant| word.immediate(constant)) {
            return self.unary(word, x);
        }
        let shift = self.shifted(y).filter(|&(_, shift, _)| shift != Shift::Rotate);
        let extension = match shift {
            Some((inner, Shift::Left, count @ ..=4)) => self.extended(inner).map(|extension| (extension, count)),
            _ => self.extended(y).map(|extension| (extension, 0)),
        };
        if let Some(((inner, extend), count)) = extension {
            return self.binary(word.extended(extend, count), x, inner);
        }
        self.with_shift(word, x, y, shift)
    }

    /// Adds the operands of a bitwise instruction.
    #[inline]
    pub(super) fn logical(&mut self, word: Word, x: Value, y: Value) -> Template {
        if let Some(word) = self.signed(y).and_then(|constant| word.mask(constant as u64)) {
            return self.unary(word, x);
        }
        let (x, y) = if self.is_inversion(x) || self.shifted(x).is_some() { (y, x) } else { (x, y) };
        let (word, y) = if self.is_inversion(y) { (word.inverted(), self.function[y].x()) } else { (word, y) };
        self.with_shift(word, x, y, self.shifted(y))
    }

    #[inline]
    fn with_shift(&mut self, word: Word, x: Value, y: Value, shift: Option<(Value, Shift, u32)>) -> Template {
        let (word, y) = shift.map_or((word, y), |(inner, shift, count)| (word.shifted(shift, count), inner));
        let first = self.input_or_zero(word, Field::N, x);
        self.input(first, Field::M, y)
    }

    #[inline]
    fn is_inversion(&self, value: Value) -> bool {
        let node = &self.function[value];
        node.op == Op::Xor && self.signed(node.y()) == Some(-1) && self.can_absorb(value)
    }

    /// A shift or rotation by a constant, and its count below the width.
    #[inline]
    fn constant_shift(&self, node: &Node) -> Option<(Shift, u32)> {
        let shift = shift_of(node.op)?;
        let count = self.signed(node.y())? as u32;
        Some((shift, if node.op == Op::Rotl { count.wrapping_neg() } else { count } % node.ty.bits()))
    }

    /// A value as a shift that its user can do.
    #[inline]
    fn shifted(&self, value: Value) -> Option<(Value, Shift, u32)> {
        let node = &self.function[value];
        let (shift, count) = self.constant_shift(node)?;
        self.can_absorb(value).then(|| (node.x(), shift, count))
    }

    /// A value as an extension that its user can do.
    #[inline]
    fn extended(&self, value: Value) -> Option<(Value, Extend)> {
        let node = &self.function[value];
        let extend = match node.op {
            Op::Sext8 => Extend::Sxtb,
            Op::Sext16 => Extend::Sxth,
            Op::ExtendS if !self.can_absorb_load(node.x()) => Extend::Sxtw,
            Op::ExtendU if self.function[node.x()].op == Op::Wrap => Extend::Uxtw,
            Op::And if self.signed(node.y()) == Some(0xff) => Extend::Uxtb,
            Op::And if self.signed(node.y()) == Some(0xffff) => Extend::Uxth,
            _ => return None,
        };
        self.can_absorb(value).then(|| (node.x(), extend))
    }

    /// The number of ones in a mask of low bits.
    fn low_mask(&self, and: &Node) -> Option<u32> {
        let mask = self.function[and.y()].constant()?.bits();
        (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.count_ones())
    }

    /// (x >> a) & mask
    #[inline]
    fn extract(&mut self, and: &Node) -> Option<Template> {
        let (x, Shift::Right, count) = self.shifted(and.x())? else { return None };
        let top = (count + self.low_mask(and)?).min(and.ty.bits()) - 1;
        Some(self.unary(UBFM.bit_field(is_wide(and.ty), count, top), x))
    }

    fn extend(&mut self, node: &Node, narrow: Narrow) -> Rule {
        // A wider load must still fault on its upper bytes, so only one of this very width is fused.
        let load = self.function[node.x()];
        if self.can_absorb_load(node.x()) && load.access().bits(load.ty) == narrow.bits() {
            self.absorb_load(node.x());
            return self.lower_load(&load, Transfer::load_as(node.ty, Some(narrow)));
        }
        Rule::Compute(self.unary(SBFM.bit_field(is_wide(node.ty), 0, narrow.bits() - 1), node.x()))
    }

    fn lower_shift(&mut self, node: &Node) -> Rule {
        let (x, wide, width) = (node.x(), is_wide(node.ty), node.ty.bits());
        let Some((shift, count)) = self.constant_shift(node) else {
            let word = shift_by_register(shift_of(node.op).expect("it is a shift")).wide(wide);
            if node.op != Op::Rotl {
                return Rule::Compute(self.binary(word, x, node.y()));
            }
            return Rule::Chain(self.input(NEG.d(SCRATCH), Field::M, node.y()), self.unary(word.m(SCRATCH), x));
        };
        let inner = self.function[x];
        let (word, x) = match (shift, self.shifted(x)) {
            (Shift::Rotate, _) => return Rule::Compute(self.binary(shift_by(shift, wide, count), x, x)),
            // (x << a) >> b keeps the low bits of x, and moves them by the difference.
            (Shift::Right | Shift::Signed, Some((source, Shift::Left, left))) => {
                let word = if shift == Shift::Signed { SBFM } else { UBFM };
                (word.bit_field(wide, count.wrapping_sub(left) % width, width - 1 - left), source)
            }
            (Shift::Left, _) if inner.op == Op::And && self.can_absorb(x) && self.low_mask(&inner).is_some() => {
                let kept = self.low_mask(&inner).unwrap_or(width).min(width - count);
                (UBFM.bit_field(wide, count.wrapping_neg() % width, kept - 1), inner.x())
            }
            _ => (shift_by(shift, wide, count), x),
        };
        Rule::Compute(self.unary(word, x))
    }

    fn lower_division(&mut self, node: &Node) -> Rule {
        if self.has_reciprocal(node) {
            self.read(node.x(), Rules::LATE);
            return Rule::DivideByConstant(node.op, node.y());
        }
        self.read_int(node.x());
        self.read_int(node.y());
        Rule::Divide(node.op, node.ty)
    }
}

#[inline]
fn shift_of(op: Op) -> Option<Shift> {
    Some(match op {
        Op::Shl => Shift::Left,
        Op::ShrU => Shift::Right,
        Op::ShrS => Shift::Signed,
        Op::Rotl | Op::Rotr => Shift::Rotate,
        _ => return None,
    })
}
