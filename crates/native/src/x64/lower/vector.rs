//! Chooses instructions for vector operations. A constant is a memory operand wherever an instruction allows.

use sheerleg_ir::{Node, Op, Shape, ShapedOp, Value, VectorOp};

use super::Select;
use crate::machine::Rules;
use crate::x64::packed::{self, Packed};
use crate::x64::rule::{Cond, Rule, Source, Test, TestKind, VectorRule};
use crate::x64::shuffle::{self, Pattern};

impl Select<'_> {
    #[inline(never)]
    pub(super) fn lower_vector(&mut self, value: Value) -> Rule {
        use VectorOp::*;
        let node = self.function[value];
        let (shaped @ ShapedOp { op, shape, lane }, x, y) = (node.shaped(), node.x(), node.y());
        self.def(value);
        if let Some((is_signed, factors)) = self.widening_product(&node) {
            let factors = factors.map(|factor| self.before_shuffle(factor).unwrap_or(factor));
            factors.iter().for_each(|factor| self.read(factor.vector, Rules::REGISTER));
            return Rule::Vector(VectorRule::MultiplyLanes(is_signed, factors.map(|factor| factor.lanes)));
        }
        Rule::Vector(match op {
            AnyTrue | AllTrue => return Rule::Set(self.vector_test(&node, Cond::NOT_EQUAL)),
            Extract if shape.is_float() && lane == 0 => {
                self.read(x, Rules::TIED.and(Rules::ANYWHERE));
                return Rule::Extend(node.ty, None, Source::Operand);
            }
            Extract if shape.is_float() => {
                let dwords = if shape == Shape::F32x4 { [lane; 4] } else { [2, 3, 2, 3] };
                self.unary(packed::PSHUFD.with(shuffle::selector(&dwords)), x)
            }
            Splat => VectorRule::Splat(shape, self.lane_source(x, shape)),
            Replace => self.lower_replace(shape, lane, x, y),
            Shuffle => {
                let pattern = self.function.vector_constant(node.z()).expect("a pattern is constant");
                self.lower_shuffle(x, y, pattern.to_le_bytes())
            }
            ExtendLowS | ExtendLowU => self.lower_extension(op, shape, x),
            ConvertS | Promote if shape == Shape::F64x2 => {
                VectorRule::Unary(packed::direct(shaped).expect("it is one instruction").0, self.low_source(x, 64))
            }
            Shl | ShrS | ShrU if self.immediate(y).is_some() => {
                self.read(x, Rules::REGISTER);
                let count = self.immediate(y).unwrap_or(0) as u32 % shape.lane_bits();
                VectorRule::Shift(op, shape, count as u8)
            }
            Bitselect => {
                let mask = self.function.shaped(node.z()).filter(|mask| mask.op.is_comparison());
                self.read(y, Rules::REGISTER);
                self.read(node.z(), Rules::REGISTER);
                VectorRule::Select(mask.map(|mask| mask.shape), self.vector_source(x))
            }
            _ => match (packed::direct(shaped), node.op) {
                (Some((instruction, _)), Op::VectorUnary) => self.unary(instruction, x),
                (Some((instruction, reverses)), _) => {
                    let reverses = reverses || op.is_commutative() && self.memory_rank(x) > self.memory_rank(y);
                    if reverses { self.binary(instruction, y, x) } else { self.binary(instruction, x, y) }
                }
                (None, _) => self.lower_sequence(&node),
            },
        })
    }

    fn lower_sequence(&mut self, node: &Node) -> VectorRule {
        self.read(node.x(), Rules::REGISTER);
        let second = (node.op == Op::VectorBinary).then(|| match self.function[node.y()].op {
            Op::VectorConst => Source::Pooled(node.y()),
            _ => self.in_register(node.y()),
        });
        VectorRule::Sequence(node.shaped(), second)
    }

    pub(super) fn in_register(&mut self, value: Value) -> Source {
        self.read_int(value, Rules::REGISTER);
        Source::Operand
    }

    fn unary(&mut self, instruction: Packed, x: Value) -> VectorRule {
        VectorRule::Unary(instruction, self.vector_source(x))
    }

    fn binary(&mut self, instruction: Packed, x: Value, y: Value) -> VectorRule {
        self.read(x, Rules::REGISTER);
        // From memory, `insertps` would read the first lane instead of the one that it names.
        let is_insertion = instruction.opcode == packed::INSERTPS.opcode;
        VectorRule::Binary(instruction, if is_insertion { self.in_register(y) } else { self.vector_source(y) })
    }

    fn memory_rank(&self, value: Value) -> u8 {
        if self.function[value].op == Op::VectorConst { 2 } else { self.is_fusable_load(value).into() }
    }

    /// Adds the operand that may be in memory, of an instruction that reads all of it.
    fn vector_source(&mut self, value: Value) -> Source {
        match self.function[value].op {
            Op::VectorConst => Source::Pooled(value),
            _ => self.source(value, Rules::REGISTER),
        }
    }

    /// Whether a scalar is a load of just one lane's bytes, which the instruction being selected may perform.
    fn is_lane_load(&self, value: Value, shape: Shape) -> bool {
        let node = &self.function[value];
        self.is_fusable_load(value) && node.access().bits(node.ty) == shape.lane_bits()
    }

    pub(super) fn lane_source(&mut self, value: Value, shape: Shape) -> Source {
        match self.function[value].op {
            Op::Const => Source::Pooled(value),
            _ if self.is_lane_load(value, shape) => self.fuse_load(value, Rules::REGISTER),
            _ => self.in_register(value),
        }
    }

    /// Adds the operand of an instruction that reads only its low bits.
    fn low_source(&mut self, value: Value, bits: u32) -> Source {
        let node = self.function[value];
        if let Some(ShapedOp { op: VectorOp::Replace, shape, lane: 0 }) = self.function.shaped(value)
            && shape.lane_bits() == bits
            && self.can_absorb(value)
            && self.is_lane_load(node.y(), shape)
        {
            return self.fuse_load(node.y(), Rules::REGISTER);
        }
        self.read(value, Rules::ANYWHERE);
        Source::Operand
    }

    fn lower_extension(&mut self, op: VectorOp, to: Shape, mut x: Value) -> VectorRule {
        let mut from = packed::halved(to);
        while self.function.shaped(x) == Some(op.on(from)) && self.can_absorb(x) {
            (x, from) = (self.function[x].x(), packed::halved(from));
        }
        let source = self.low_source(x, u32::from(to.lanes()) * from.lane_bits());
        VectorRule::Unary(packed::extend(op == VectorOp::ExtendLowS, from, to), source)
    }

    fn lower_replace(&mut self, shape: Shape, lane: u8, vector: Value, scalar: Value) -> VectorRule {
        let is_in_memory = self.function[scalar].op == Op::Const || self.is_lane_load(scalar, shape);
        let is_in_vector = shape.is_float() && !is_in_memory;
        if lane == 0 && shape.lane_bits() >= 32 && !is_in_vector && self.function.vector_constant(vector) == Some(0) {
            return VectorRule::Unary(packed::move_in(shape), self.lane_source(scalar, shape));
        }
        let instruction = match (shape, lane) {
            _ if !is_in_vector => packed::insert(shape, lane),
            (Shape::F32x4, _) => packed::INSERTPS.with(lane << 4),
            (_, 0) => packed::PBLENDD.with(0b11),
            _ => packed::interleave(shape, false),
        };
        self.read(vector, Rules::REGISTER);
        VectorRule::Binary(instruction, self.lane_source(scalar, shape))
    }

    fn lower_shuffle(&mut self, x: Value, y: Value, pattern: Pattern) -> VectorRule {
        if x == y {
            let pattern = pattern.map(|index| index % 16);
            if let Some(instruction) = shuffle::of_one(&pattern) {
                return self.unary(instruction, x);
            } else if let Some(instruction) = shuffle::broadcast(&pattern) {
                return VectorRule::Unary(instruction, self.in_register(x));
            }
            self.read(x, Rules::REGISTER);
            return match shuffle::of_two(&pattern, true) {
                Some(instruction) => VectorRule::Binary(instruction, self.in_register(x)),
                None => VectorRule::PickBytes(pattern),
            };
        }
        let mut orders = [(x, y, pattern), (y, x, pattern.map(|index| index ^ 16))];
        if self.memory_rank(x) > self.memory_rank(y) {
            orders.reverse();
        }
        let is_zero = |value: Value| self.function.vector_constant(value) == Some(0);
        let single = orders.iter().find_map(|&(x, y, pattern)| Some((shuffle::of_two(&pattern, false)?, x, y)));
        let (x, y, pattern) = orders[0];
        match single {
            Some((instruction, x, y)) => self.binary(instruction, x, y),
            None if is_zero(y) => {
                self.read(x, Rules::REGISTER);
                VectorRule::PickBytes(pattern)
            }
            None => {
                self.read(x, Rules::REGISTER);
                self.read(y, Rules::REGISTER);
                VectorRule::Shuffle(pattern)
            }
        }
    }

    /// Absorbs the `extract` of a whole lane into a store.
    pub(super) fn lower_lane_store(&mut self, store: &Node) -> Option<Rule> {
        let ShapedOp { op, shape, lane } = self.function.shaped(store.y())?;
        let fits = matches!(op, VectorOp::Extract | VectorOp::ExtractS)
            && store.access().bits(store.ty) == shape.lane_bits()
            && self.can_absorb(store.y());
        fits.then(|| {
            let address = self.address(store, Rules::REGISTER);
            self.read(self.function[store.y()].x(), Rules::REGISTER);
            Rule::Vector(VectorRule::StoreLane(packed::extract(shape, lane), address))
        })
    }

    /// Compares an `any_true` or `all_true` with zero.
    pub(super) fn vector_test(&mut self, node: &Node, cond: Cond) -> Test {
        let (kind, cond) = match node.shaped().op {
            VectorOp::AnyTrue => (TestKind::AnyBit, cond),
            _ => (TestKind::AnyZeroLane, cond.negated()),
        };
        let bits = node.shaped().shape.lane_bits() as u8;
        Test { kind, bits, cond, left: self.in_register(node.x()), right: Source::Immediate(0) }
    }
}
