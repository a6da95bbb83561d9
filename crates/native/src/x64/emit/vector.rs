//! Vector rules: single instructions, shifts and shuffles. xmm14 and xmm15 are free for use within a rule.

use sheerleg_ir::{Shape, VectorOp};

use super::Emitter;
use crate::lane_products::Factor;
use crate::registers::Reg;
use crate::x64::abi::{XMM14, XMM15, is_float};
use crate::x64::assembler::{Memory, Rm, extension};
use crate::x64::packed::{self, Packed};
use crate::x64::rule::{Source, TestKind, VectorRule};
use crate::x64::shuffle::{self, Pattern};

impl Emitter<'_> {
    #[inline(never)]
    pub(super) fn vector(&mut self, rule: &VectorRule) {
        if let VectorRule::StoreLane(instruction, address) = *rule {
            let (to, x) = (self.memory(address), self.reg());
            return self.unary(instruction, x, to);
        }
        let result = self.reg();
        match *rule {
            VectorRule::Zero => self.zero_float(result),
            VectorRule::Unary(instruction, source) => {
                let x = self.source(source);
                self.unary(instruction, result, x);
            }
            VectorRule::Binary(instruction, source) => {
                let (x, y) = (self.reg(), self.source(source));
                self.binary(instruction, result, x, y);
            }
            VectorRule::Splat(shape, source) => {
                let mut x = self.source(source);
                if matches!(x, Rm::Reg(reg) if !is_float(reg)) {
                    self.unary(packed::move_in(shape), result, x);
                    x = result.into();
                }
                self.unary(packed::broadcast(shape), result, x);
            }
            VectorRule::Shift(op, shape, count) => {
                let x = self.reg();
                self.shift_lanes_by(op, shape, result, x, count);
            }
            VectorRule::Select(lanes, source) => {
                let (if_clear, mask, if_set) = (self.reg(), self.reg(), self.source(source));
                if let Some(shape) = lanes {
                    return self.binary(packed::blend_by_sign(shape, mask), result, if_clear, if_set);
                }
                self.binary(packed::XOR, XMM15, if_clear, if_set);
                self.binary(packed::AND, XMM15, XMM15, mask);
                self.binary(packed::XOR, result, XMM15, if_clear);
            }
            VectorRule::PickBytes(ref pattern) => {
                let x = self.reg();
                self.with_constant(packed::PSHUFB, result, x, shuffle::byte_selector(pattern, false));
            }
            VectorRule::Shuffle(ref pattern) => self.shuffle(result, pattern),
            VectorRule::MultiplyLanes(is_signed, lanes) => {
                let [x, y] = [(lanes[0], XMM14), (lanes[1], XMM15)].map(|(lanes @ [first, second], moved)| {
                    let vector = self.reg();
                    if lanes == Factor::EVEN {
                        return vector;
                    }
                    self.unary(packed::PSHUFD.with(shuffle::selector(&[first, first, second, second])), moved, vector);
                    moved
                });
                self.binary(packed::multiply_even(is_signed), result, x, y);
            }
            VectorRule::Sequence(shaped, second) => match (self.reg(), second) {
                (x, None) => self.unary_sequence(shaped, result, x),
                (x, Some(Source::Pooled(y))) if self.shortcut(shaped, result, x, y) => {}
                (x, Some(source)) => {
                    let y = self.source(source);
                    self.binary_sequence(shaped, result, x, y);
                }
            },
            VectorRule::StoreLane(..) => unreachable!("it has no result"),
        }
    }

    pub(super) fn unary(&mut self, instruction: Packed, result: Reg, x: impl Into<Rm>) {
        self.out.packed(instruction, result, Reg::NONE, x.into());
    }

    pub(super) fn binary(&mut self, instruction: Packed, result: Reg, x: Reg, y: impl Into<Rm>) {
        self.out.packed(instruction, result, x, y.into());
    }

    /// An operation that is one instruction. `x` is no register if it is unary.
    pub(super) fn lanewise(&mut self, op: VectorOp, shape: Shape, result: Reg, x: Reg, y: impl Into<Rm>) {
        let Some((instruction, false)) = packed::direct(op.on(shape)) else {
            unreachable!("`{}` is not one instruction with its operands in order", op.on(shape))
        };
        self.binary(instruction, result, x, y);
    }

    pub(super) fn pooled_vector(&mut self, bits: u128) -> Rm {
        Memory::data(self.out.pool(bits, 16)).into()
    }

    pub(super) fn with_constant(&mut self, instruction: Packed, result: Reg, x: Reg, bits: u128) {
        let constant = self.pooled_vector(bits);
        self.binary(instruction, result, x, constant);
    }

    /// An operation whose second operand has these bits in each lane.
    pub(super) fn with_splat(&mut self, op: VectorOp, shape: Shape, result: Reg, x: Reg, lane: u64) {
        let constant = self.pooled_vector(shape.splat(lane));
        self.lanewise(op, shape, result, x, constant);
    }

    pub(super) fn load_vector(&mut self, to: Reg, bits: u128) {
        match bits {
            0 => self.zero_float(to),
            u128::MAX => self.lanewise(VectorOp::Eq, Shape::I32x4, to, to, to),
            _ => {
                let constant = self.pooled_vector(bits);
                self.copy(sheerleg_ir::Type::V128, to, constant);
            }
        }
    }

    /// Leaves the zero flag clear if any bit is set, or if any lane is zero.
    pub(super) fn test_vector(&mut self, kind: TestKind, lane_bits: u8, mut x: Reg) {
        if kind == TestKind::AnyZeroLane {
            self.zero_float(XMM15);
            self.lanewise(VectorOp::Eq, Shape::ALL[lane_bits.ilog2() as usize - 3], XMM15, XMM15, x);
            x = XMM15;
        }
        self.unary(packed::PTEST, x, x);
    }

    pub(super) fn shift_lanes_by(&mut self, op: VectorOp, shape: Shape, result: Reg, x: Reg, count: u8) {
        match (op, shape) {
            (VectorOp::Shl, _) if count == 1 => self.lanewise(VectorOp::Add, shape, result, x, x),
            (VectorOp::ShrS, Shape::I8x16 | Shape::I64x2) if u32::from(count) == shape.lane_bits() - 1 => {
                self.zero_float(XMM15);
                self.lanewise(VectorOp::GtS, shape, result, XMM15, x);
            }
            (VectorOp::ShrS, Shape::I8x16 | Shape::I64x2) => {
                self.shift_lanes_by(VectorOp::ShrU, shape, result, x, count);
                let sign = self.pooled_vector(shape.splat(1 << (shape.lane_bits() - 1) >> count));
                self.extend_sign(shape, result, sign);
            }
            (_, Shape::I8x16) => {
                self.shift_lanes_by(op, Shape::I16x8, result, x, count);
                let kept = if op == VectorOp::Shl { 0xff << count } else { 0xff >> count };
                self.with_splat(VectorOp::And, shape, result, result, kept);
            }
            _ => {
                let (instruction, kind) = packed::shift_by(op, shape, count);
                self.binary(instruction, extension(kind), result, x);
            }
        }
    }

    /// Shifts by a count in an integer register.
    pub(super) fn shift_lanes(&mut self, op: VectorOp, shape: Shape, result: Reg, x: Reg, count: Rm) {
        self.unary(packed::move_in(Shape::I32x4), XMM15, count);
        self.with_constant(packed::AND, XMM15, XMM15, u128::from(shape.lane_bits() - 1));
        let is_bytes = shape == Shape::I8x16;
        let lacks_sign = op == VectorOp::ShrS && (is_bytes || shape == Shape::I64x2);
        let shift =
            packed::shift(if lacks_sign { VectorOp::ShrU } else { op }, if is_bytes { Shape::I16x8 } else { shape });
        self.binary(shift, result, x, XMM15);
        let shifted_lanes = |this: &mut Self, lane: u64| {
            this.load_vector(XMM14, if is_bytes { lane.into() } else { shape.splat(lane) });
            this.binary(shift, XMM14, XMM14, XMM15);
            if is_bytes {
                this.unary(packed::broadcast(shape), XMM14, XMM14);
            }
        };
        if is_bytes {
            shifted_lanes(self, 0xff);
            self.binary(packed::AND, result, result, XMM14);
        }
        if lacks_sign {
            shifted_lanes(self, 1 << (shape.lane_bits() - 1));
            self.extend_sign(shape, result, XMM14.into());
        }
    }

    /// Copies the bit that `sign` has in each lane to all those above, which are zero.
    fn extend_sign(&mut self, shape: Shape, x: Reg, sign: Rm) {
        self.binary(packed::XOR, x, x, sign);
        self.lanewise(VectorOp::Sub, shape, x, x, sign);
    }

    /// A shuffle of two vectors that no one instruction does.
    fn shuffle(&mut self, result: Reg, pattern: &Pattern) {
        let (x, y) = (self.reg(), self.reg());
        if shuffle::is_blend(pattern) {
            self.load_vector(XMM15, shuffle::byte_selector(pattern, false));
            return self.binary(packed::blend_by_sign(Shape::I8x16, XMM15), result, x, y);
        }
        let Some(dwords) = shuffle::lanes::<4>(pattern) else {
            self.with_constant(packed::PSHUFB, XMM15, y, shuffle::byte_selector(pattern, true));
            self.with_constant(packed::PSHUFB, result, x, shuffle::byte_selector(pattern, false));
            return self.binary(packed::OR, result, result, XMM15);
        };
        let [x, y] = [(x, XMM14, 0), (y, XMM15, 1)].map(|(vector, moved, side)| {
            if (0..).zip(dwords).all(|(place, dword)| dword / 4 != side || dword % 4 == place) {
                return vector;
            }
            self.unary(packed::PSHUFD.with(shuffle::selector(&dwords)), moved, vector);
            moved
        });
        self.binary(packed::PBLENDD.with(shuffle::from_second(&dwords)), result, x, y);
    }
}
