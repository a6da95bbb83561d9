//! Vector operations that take several instructions.

use sheerleg_ir::{Shape, ShapedOp, Type, VectorOp};

use super::Emitter;
use crate::aarch64::abi::{SCRATCH, V29, V30, ZERO};
use crate::aarch64::neon::{self, size_of};
use crate::aarch64::rule::{Template, Test};
use crate::aarch64::word::{AND, CMP, CSINC, CSINV, Cond, NEG, ORR, Shift, shift_by};
use crate::registers::Reg;

impl Emitter<'_> {
    pub(super) fn vector(&mut self, ShapedOp { op, shape, .. }: ShapedOp) {
        let (result, x, size) = (self.reg(), self.reg(), size_of(shape));
        match op {
            VectorOp::AnyTrue => return self.set_if_any(result, x, Cond::NE),
            VectorOp::AllTrue if shape == Shape::I64x2 => {
                self.put(neon::CMEQ_ZERO.size(size).d(V30).n(x));
                return self.set_if_any(result, V30, Cond::EQ);
            }
            VectorOp::AllTrue => {
                self.put(neon::UMINV.size(size).d(V30).n(x));
                return self.set_by_low_half(result, Cond::NE);
            }
            VectorOp::Bitmask => return self.bitmask(shape, result, x),
            _ => {}
        }
        let y = self.reg();
        match op {
            VectorOp::Shuffle => {
                let pattern = self.reg();
                self.copy(Type::V128, V29, x);
                self.copy(Type::V128, V30, y);
                self.put(neon::TBL_OF_TWO.d(result).n(V29).m(pattern));
            }
            VectorOp::Bitselect => {
                let mask = self.reg();
                self.bitselect(result, x, y, mask);
            }
            VectorOp::PseudoMin | VectorOp::PseudoMax => {
                let (greater, lesser) = if op == VectorOp::PseudoMin { (x, y) } else { (y, x) };
                let mask = if result == x || result == y { V30 } else { result };
                self.put(neon::FCMGT.on(shape).d(mask).n(greater).m(lesser));
                self.bitselect(result, y, x, mask);
            }
            VectorOp::Shl | VectorOp::ShrS | VectorOp::ShrU => {
                self.put(AND.d(SCRATCH).n(y).mask((shape.lane_bits() - 1).into()).expect("low bits make a mask"));
                if op != VectorOp::Shl {
                    self.put(NEG.d(SCRATCH).m(SCRATCH));
                }
                // Each lane takes its count from its lowest byte.
                let shift = neon::SSHL.size(size).unsigned(op == VectorOp::ShrU);
                self.put_all([neon::DUP_INT.lane(0, 0).d(V30).n(SCRATCH), shift.d(result).n(x).m(V30)]);
            }
            VectorOp::NarrowS | VectorOp::NarrowU => {
                let narrow = if op == VectorOp::NarrowS { neon::SQXTN } else { neon::SQXTUN }.size(size).d(result);
                self.put_all([narrow.half().n(x), narrow.n(y)]);
            }
            VectorOp::Dot => {
                let multiply = neon::SMULL.size(1).n(x).m(y);
                self.put_all([multiply.half().d(V29), multiply.d(V30), neon::ADDP.size(2).d(result).n(V29).m(V30)]);
            }
            // The two crossed products of halves make the upper half, and the low halves' product is added.
            VectorOp::Mul => self.put_all([
                neon::REV64.size(2).d(V30).n(y),
                neon::MUL.size(2).d(V30).n(V30).m(x),
                neon::XTN.size(2).half().d(V29).n(x),
                neon::ADDP.size(2).d(V30).n(V30).m(V30),
                neon::XTN.size(2).half().d(result).n(y),
                neon::SHLL.size(2).half().d(V30).n(V30),
                neon::UMLAL.size(2).half().d(V30).n(V29).m(result),
                neon::ORR.d(result).n(V30).m(V30),
            ]),
            _ => unreachable!("selection settles `{}`", op.name()),
        }
    }

    pub(super) fn multiply_lanes(&mut self, is_signed: bool, lanes: [[u8; 2]; 2]) {
        let result = self.reg();
        let [x, y] = [(lanes[0], V29), (lanes[1], V30)].map(|(lanes, moved)| {
            let vector = self.reg();
            let gather = match lanes {
                [0, 1] => return vector,
                [0, 2] => neon::UZP1.size(2),
                [1, 3] => neon::UZP2.size(2),
                _ => neon::ext(8),
            };
            self.put(gather.d(moved).n(vector).m(vector));
            moved
        });
        self.put(neon::SMULL.size(2).half().unsigned(!is_signed).d(result).n(x).m(y));
    }

    pub(super) fn select_vector(&mut self, flags: Option<Template>, cond: Cond) {
        let result = self.reg();
        self.test(&Test::Flags(flags, cond));
        let (if_true, if_false) = (self.reg(), self.reg());
        let mask = CSINV.d(SCRATCH).n(ZERO).m(ZERO).when(cond.negated());
        self.put_all([mask, neon::DUP_INT.lane(0, 0).d(V30).n(SCRATCH)]);
        self.bitselect(result, if_true, if_false, V30);
    }

    /// Each of the three instructions for this overwrites another operand.
    fn bitselect(&mut self, result: Reg, x: Reg, y: Reg, mask: Reg) {
        let word = if result == x {
            neon::BIF.n(y).m(mask)
        } else if result == y {
            neon::BIT.n(x).m(mask)
        } else {
            self.copy(Type::V128, result, mask);
            neon::BSL.n(x).m(y)
        };
        self.put(word.d(result));
    }

    fn set_if_any(&mut self, result: Reg, x: Reg, cond: Cond) {
        self.put(neon::UMAXP.size(2).d(V30).n(x).m(x));
        self.set_by_low_half(result, cond);
    }

    /// Compares the low half of the scratch vector with zero.
    fn set_by_low_half(&mut self, result: Reg, cond: Cond) {
        self.copy(Type::I64, SCRATCH, V30);
        self.put_all([CMP.wide(true).n(SCRATCH).m(ZERO), CSINC.d(result).n(ZERO).m(ZERO).when(cond.negated())]);
    }

    fn bitmask(&mut self, shape: Shape, result: Reg, x: Reg) {
        let size = size_of(shape);
        if shape == Shape::I64x2 {
            let sign = shift_by(Shift::Right, true, 63);
            return self.put_all([
                neon::UMOV.whole(true).lane(size, 0).d(result).n(x),
                neon::UMOV.whole(true).lane(size, 1).d(SCRATCH).n(x),
                sign.d(result).n(result),
                sign.d(SCRATCH).n(SCRATCH),
                ORR.d(result).n(result).m(SCRATCH).shifted(Shift::Left, 1),
            ]);
        }
        // Each negative lane becomes its own bit, and the lanes are summed.
        self.vector_constant(V29, shape.collect(|lane| 1 << (lane % 8)));
        self.put_all([neon::CMLT_ZERO.size(size).d(V30).n(x), neon::AND.d(V30).n(V30).m(V29)]);
        if shape == Shape::I8x16 {
            self.put_all([neon::ext(8).d(V29).n(V30).m(V30), neon::ZIP1.d(V30).n(V30).m(V29)]);
        }
        self.put(neon::ADDV.size(size.max(1)).d(V30).n(V30));
        self.copy(Type::I32, result, V30);
    }
}
