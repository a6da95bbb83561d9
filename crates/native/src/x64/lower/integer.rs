//! Integer arithmetic.

use sheerleg_ir::{Narrow, Node, Op, Type, Value};

use super::Select;
use super::address::Sum;
use super::condition::condition_code;
use crate::division::magnitude;
use crate::machine::Rules;
use crate::registers::Reg;
use crate::x64::abi::{RAX, RCX, RDX};
use crate::x64::rule::{Alu, Rule, Source, Space};
use crate::x64::sequences;

const TIED: Rules = Rules::TIED.and(Rules::ANYWHERE);

pub(in crate::x64) fn alu(op: Op) -> Alu {
    match op {
        Op::Add => Alu::Add,
        Op::Sub => Alu::Sub,
        Op::And => Alu::And,
        Op::Or => Alu::Or,
        Op::Xor => Alu::Xor,
        _ => unreachable!("`{}` is not a two-operand instruction", op.name()),
    }
}

impl Select<'_> {
    #[inline]
    pub(super) fn lower_integer(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        match node.op {
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => return self.lower_division(value),
            Op::Rotl | Op::Rotr if self.function[node.y()].op != Op::Const => {
                self.def_in(value, RAX);
                self.read_in(node.x(), RAX);
                self.read_in(node.y(), RCX);
                return Rule::Rotate(node.op, node.ty);
            }
            _ => self.def(value),
        }
        match node.op {
            Op::Add => self.lower_add(&node),
            Op::Sub | Op::And | Op::Or | Op::Xor => self.lower_alu(&node),
            Op::Mul => self.lower_multiply(&node),
            Op::Shl | Op::ShrS | Op::ShrU | Op::Rotl | Op::Rotr => self.lower_shift(&node),
            Op::Clz | Op::Ctz | Op::Popcnt => Rule::CountBits(node.op, node.ty, self.source(node.x(), Rules::REGISTER)),
            Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
                [node.x(), node.y()].into_iter().for_each(|operand| self.read_int(operand, TIED));
                Rule::Extreme(condition_code(node.op.choosing_test().expect("it is an extreme")), node.ty)
            }
            Op::Abs => {
                self.read_int(node.x(), Rules::LATE.and(Rules::ANYWHERE));
                Rule::Sequence(node.ty, sequences::absolute_value)
            }
            Op::Bswap if self.is_whole_load(node.x()) => {
                Rule::LoadSwapped(node.ty, self.fuse_load(node.x(), Rules::REGISTER))
            }
            Op::Bswap => {
                self.read_int(node.x(), TIED);
                Rule::Sequence(node.ty, sequences::swap_bytes)
            }
            Op::BitReverse => {
                self.temp();
                self.read_int(node.x(), TIED);
                Rule::Sequence(node.ty, sequences::reverse_bits)
            }
            Op::Sext8 => self.extend(node.ty, Narrow::S8, node.x()),
            Op::Sext16 => self.extend(node.ty, Narrow::S16, node.x()),
            Op::ExtendS => self.extend(node.ty, Narrow::S32, node.x()),
            Op::ExtendU if self.is_fusable_load(node.x()) => {
                let narrow = self.function[node.x()].access().narrow;
                Rule::Extend(Type::I32, narrow, self.fuse_load(node.x(), Rules::REGISTER))
            }
            Op::ExtendU => {
                self.read(node.x(), TIED);
                Rule::Extend(Type::I32, None, Source::Operand)
            }
            Op::Wrap => match self.split(node.x(), Type::I32, 0) {
                Sum { base: Some(base), index: None, displacement: 0 } => self.extend(Type::I64, Narrow::U32, base),
                sum => Rule::LoadAddress(Type::I32, self.add_sum(Space::Raw, sum, Rules::REGISTER)),
            },
            op => unreachable!("`{}` is not integer arithmetic", op.name()),
        }
    }

    fn extend(&mut self, ty: Type, narrow: Narrow, x: Value) -> Rule {
        Rule::Extend(ty, Some(narrow), self.narrow_source(x, narrow.bits()))
    }

    /// Adds the operand of an instruction that reads only its low bits.
    fn narrow_source(&mut self, x: Value, bits: u32) -> Source {
        // A wider load must still fault on its upper bytes, so only one of this very width is fused.
        let node = &self.function[x];
        if self.is_fusable_load(x) && node.access().bits(node.ty) == bits {
            return self.fuse_load(x, Rules::REGISTER);
        }
        self.read_int(x, Rules::ANYWHERE);
        Source::Operand
    }

    #[inline]
    fn lower_add(&mut self, node: &Node) -> Rule {
        let is_composite = |term: Value| match self.function[term].op {
            Op::Add => self.can_absorb(term),
            op => op == Op::Shl && !self.is_needed(term),
        };
        if is_composite(node.x()) || is_composite(node.y()) {
            let sum = match self.immediate(node.y()) {
                Some(constant) => self.split(node.x(), node.ty, constant),
                None => self.split_addition(node, node.ty, 0),
            };
            let is_plain = |(_, scale): (Value, u8)| scale == 0 && sum.displacement == 0;
            if sum.index.is_some_and(|index| !is_plain(index)) {
                return Rule::LoadAddress(node.ty, self.add_sum(Space::Raw, sum, Rules::REGISTER));
            }
        }
        self.lower_alu(node)
    }

    #[inline]
    fn operands_by_rank(&self, node: &Node) -> (Value, Value) {
        if node.op != Op::Sub && self.prefers_right(node.x(), node.y()) {
            (node.y(), node.x())
        } else {
            (node.x(), node.y())
        }
    }

    #[inline]
    fn lower_alu(&mut self, node: &Node) -> Rule {
        let ((x, y), ty) = (self.operands_by_rank(node), node.ty);
        match (node.op, self.function[y].constant().map(|constant| constant.bits())) {
            (Op::And, Some(0xff)) => return self.extend(Type::I32, Narrow::U8, x),
            (Op::And, Some(0xffff)) => return self.extend(Type::I32, Narrow::U16, x),
            (Op::And, Some(0xffff_ffff)) => return self.extend(Type::I64, Narrow::U32, x),
            (Op::Xor, Some(bits)) if bits == ty.mask() => {
                self.read_int(x, TIED);
                return Rule::Invert(ty);
            }
            (Op::Sub, None) if self.immediate(x) == Some(0) => {
                self.read_int(y, TIED);
                return Rule::Negate(ty);
            }
            (Op::And, None) => {
                if let Some((kind, x)) =
                    [(x, y), (y, x)].into_iter().find_map(|(x, y)| Some((self.lowest_bit(x, y)?, x)))
                {
                    self.read_int(x, Rules::ANYWHERE);
                    return Rule::LowestBit(kind, ty);
                }
                if let Some((inverted, other)) = [(x, y), (y, x)].into_iter().find(|&(term, _)| self.is_inversion(term))
                {
                    self.read_int(self.function[inverted].x(), Rules::REGISTER);
                    return Rule::AndNot(ty, self.source(other, Rules::REGISTER));
                }
            }
            _ => {}
        }
        self.read_int(x, TIED);
        Rule::Alu(alu(node.op), ty, self.second_operand(node.op, y))
    }

    /// The result may take the register of a commutative operation's second operand, but not of its address.
    #[inline]
    pub(super) fn second_operand(&mut self, op: Op, y: Value) -> Source {
        if self.may_wait_for_store(y) {
            self.read_int(y, if op == Op::Sub { Rules::LATE } else { Rules::TIED });
            return Source::Operand;
        }
        let is_late = op == Op::Sub || self.is_whole_load(y);
        self.source_or_immediate(y, if is_late { Rules::LATE } else { Rules::TIED })
    }

    /// The opcode extension of `blsr` for `x & (x - 1)`, or of `blsi` for `x & -x`.
    fn lowest_bit(&self, x: Value, other: Value) -> Option<u8> {
        let node = &self.function[other];
        let kind = match node.op {
            Op::Add if node.x() == x && self.immediate(node.y()) == Some(-1) => 1,
            Op::Sub if node.y() == x && self.immediate(node.x()) == Some(0) => 3,
            _ => return None,
        };
        self.can_absorb(other).then_some(kind)
    }

    fn is_inversion(&self, value: Value) -> bool {
        let node = &self.function[value];
        node.op == Op::Xor && self.immediate(node.y()) == Some(-1) && self.can_absorb(value)
    }

    fn lower_multiply(&mut self, node: &Node) -> Rule {
        let (x, y) = self.operands_by_rank(node);
        match self.immediate(y) {
            Some(factor @ (3 | 5 | 9)) => {
                let sum = Sum { base: Some(x), index: Some((x, (factor - 1).ilog2() as u8)), displacement: 0 };
                Rule::LoadAddress(node.ty, self.add_sum(Space::Raw, sum, Rules::REGISTER))
            }
            // A shift and a sum take a cycle less than a product.
            Some(factor @ 7..) if [factor - 1, factor.wrapping_add(1)].map(i32::count_ones).contains(&1) => {
                self.read_int(x, Rules::LATE);
                let (op, power) =
                    if factor % 4 == 1 { (Alu::Add, factor as u32 - 1) } else { (Alu::Sub, factor as u32 + 1) };
                Rule::ShiftAndCombine(op, node.ty, power.ilog2() as u8)
            }
            Some(factor) => Rule::MultiplyImmediate(node.ty, self.source(x, Rules::REGISTER), factor),
            None => {
                self.read_int(x, TIED);
                Rule::Multiply(node.ty, self.second_operand(Op::Mul, y))
            }
        }
    }

    fn lower_shift(&mut self, node: &Node) -> Rule {
        let Some(count) = self.function[node.y()].constant() else {
            self.read_int(node.y(), Rules::REGISTER);
            return Rule::Shift(node.op, node.ty, self.source(node.x(), Rules::REGISTER));
        };
        let count = count.bits() as u32 % node.ty.bits();
        // (x << 24) >> 24 is how compilers without sign extension spell it.
        let inner = &self.function[node.x()];
        let narrow =
            Narrow::ALL.into_iter().find(|narrow| narrow.is_signed() && narrow.bits() + count == node.ty.bits());
        if let Some(narrow) = narrow.filter(|_| node.op == Op::ShrS && inner.op == Op::Shl && inner.y() == node.y())
            && self.can_absorb(node.x())
            && count > 0
        {
            return self.extend(node.ty, narrow, inner.x());
        }
        if (node.op, node.ty, count, inner.op) == (Op::ShrU, Type::I32, 16, Op::Bswap) && self.can_absorb(node.x()) {
            return Rule::SwapTwoBytes(self.narrow_source(inner.x(), 16));
        }
        self.read_int(node.x(), TIED);
        Rule::ShiftImmediate(node.op, node.ty, count as u8)
    }

    pub(super) fn lower_remainder(&mut self, remainder: Value, quotient: Value) {
        let (node, product) = (self.function[remainder], self.fresh(self.function[remainder].ty));
        self.def(remainder);
        self.read_int(node.x(), TIED);
        self.read_fresh(product, Rules::LATE);
        self.emit(Rule::Alu(Alu::Sub, node.ty, Source::Operand));
        self.def_fresh(product, Reg::NONE);
        self.read(quotient, TIED);
        let rule = match self.immediate(node.y()) {
            Some(divisor) => Rule::MultiplyImmediate(node.ty, Source::Operand, divisor),
            None => {
                self.read_int(node.y(), TIED);
                Rule::Multiply(node.ty, Source::Operand)
            }
        };
        self.emit(rule);
    }

    fn lower_division(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        let is_remainder = matches!(node.op, Op::RemS | Op::RemU);
        if !self.has_reciprocal(&node) {
            self.def_in(value, if is_remainder { RDX } else { RAX });
            self.read_in(node.x(), RAX);
            self.read_in(node.y(), RCX);
            self.clobber(RDX.into());
            return Rule::Divide(node.op, node.ty);
        }
        self.def(value);
        self.temp();
        self.read(node.x(), Rules::LATE);
        let is_shift = matches!(node.op, Op::DivS | Op::RemS)
            && self.function[node.y()].constant().is_some_and(|divisor| magnitude(divisor, true).is_power_of_two());
        if node.ty == Type::I32 || is_shift {
            return Rule::DivideByConstant(node.op, node.y());
        }
        // Only the multiplication needs fixed registers.
        let high = self.fresh(Type::I64);
        self.read_fresh(high, Rules::TIED);
        self.emit(Rule::DivideByConstant(node.op, node.y()));
        self.def_fresh(high, RDX);
        self.read_in(node.x(), RDX);
        self.clobber(RAX.into());
        Rule::MultiplyByReciprocal(node.op, node.y())
    }
}
