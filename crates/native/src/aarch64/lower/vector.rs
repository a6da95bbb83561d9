//! Vector operations. Those of more than two instructions are left to the emitter.

use sheerleg_ir::{Node, Shape, ShapedOp, Type, VectorOp};

use super::Select;
use crate::aarch64::abi::V30;
use crate::aarch64::neon::{self, size_of};
use crate::aarch64::rule::{Rule, Template};
use crate::aarch64::word::{Field, Word};
use crate::machine::Rules;

impl Select<'_> {
    pub(super) fn lower_vector(&mut self, node: &Node) -> Rule {
        use VectorOp::*;
        let shaped @ ShapedOp { op, shape, lane } = node.shaped();
        let (x, y, size) = (node.x(), node.y(), size_of(shape));
        if let Some(word) = single(shaped) {
            return Rule::Compute(match op {
                LtS | LeS | LtU | LeU | Lt | Le => self.binary(word, y, x),
                _ if shaped.operands().len() == 2 => self.binary(word, x, y),
                _ => self.unary(word, x),
            });
        }
        if let Some((is_signed, factors)) = self.widening_product(node) {
            factors.iter().for_each(|factor| self.read(factor.vector, Rules::REGISTER));
            return Rule::MultiplyLanes(is_signed, factors.map(|factor| factor.lanes));
        }
        let then = |first: Template, second: Word| Rule::Chain(first, second.n(V30).into());
        match op {
            Shuffle => return self.lower_shuffle(node),
            Replace => {
                self.read(x, Rules::TIED);
                self.read(y, Rules::LATE);
                let word = if shape.is_float() { neon::INS_LANE } else { neon::INS_INT };
                return Rule::Modify(Type::V128, Template::from(word.lane(size, lane)).reading(Field::N));
            }
            Ne => {
                let equal = if shape.is_float() { neon::FCMEQ } else { neon::CMEQ };
                return then(self.binary(equal.on(shape).d(V30), x, y), neon::NOT);
            }
            TruncSatF64S | TruncSatF64U => {
                let (truncate, unsigned) = (neon::FCVTZS.on(Shape::F64x2).d(V30), op == TruncSatF64U);
                return then(self.unary(truncate.unsigned(unsigned), x), neon::SQXTN.size(2).half().unsigned(unsigned));
            }
            ConvertS | ConvertU => {
                let widen = neon::sxtl(2).half().unsigned(op == ConvertU).d(V30);
                return then(self.unary(widen, x), neon::SCVTF.on(shape));
            }
            Shl | ShrS | ShrU => {
                if let Some(count) = self.signed(y).map(|count| count as u32 % shape.lane_bits()) {
                    let is_left = op == Shl || count == 0;
                    let word =
                        if is_left { neon::shl(size, count) } else { neon::sshr(size, count).unsigned(op == ShrU) };
                    return Rule::Compute(self.unary(word, x));
                }
            }
            _ => {}
        }
        let rules = match op {
            Bitselect => [Rules::TIED; 3],
            NarrowS | NarrowU => [Rules::REGISTER, Rules::LATE, Rules::LATE],
            _ => [Rules::REGISTER; 3],
        };
        let operands = [x, y, node.z()].into_iter().zip(rules).take(shaped.operands().len());
        operands.for_each(|(operand, rules)| self.read(operand, rules));
        Rule::Vector(shaped)
    }
}

/// The one instruction that does an operation. Those for "less" want their operands exchanged.
fn single(ShapedOp { op, shape, lane }: ShapedOp) -> Option<Word> {
    use VectorOp::*;
    let size = size_of(shape);
    let either = |int: Word, float: Word| if shape.is_float() { float } else { int };
    let on_lanes = match op {
        Splat => return Some(either(neon::DUP_INT, neon::DUP_LANE).lane(size, 0)),
        Extract => return Some(either(neon::UMOV.whole(size == 3), neon::DUP_TO_SCALAR).lane(size, lane)),
        ExtractS => return Some(neon::SMOV.lane(size, lane)),
        Swizzle => return Some(neon::TBL),
        Not => return Some(neon::NOT),
        And => return Some(neon::AND),
        AndNot => return Some(neon::BIC),
        Or => return Some(neon::ORR),
        Xor => return Some(neon::EOR),
        Demote => return Some(neon::FCVTN.half()),
        Promote => return Some(neon::FCVTL.half()),
        TruncSatS | TruncSatU => return Some(neon::FCVTZS.unsigned(op == TruncSatU)),
        AddPairsS | AddPairsU => return Some(neon::SADDLP.size(size - 1).unsigned(op == AddPairsU)),
        ExtendLowS | ExtendLowU => return Some(neon::sxtl(size - 1).half().unsigned(op == ExtendLowU)),
        ExtendHighS | ExtendHighU => return Some(neon::sxtl(size - 1).unsigned(op == ExtendHighU)),
        MulLowS | MulLowU => return Some(neon::SMULL.size(size - 1).half().unsigned(op == MulLowU)),
        MulHighS | MulHighU => return Some(neon::SMULL.size(size - 1).unsigned(op == MulHighU)),
        Add => either(neon::ADD, neon::FADD),
        Sub => either(neon::SUB, neon::FSUB),
        Mul if shape != Shape::I64x2 => either(neon::MUL, neon::FMUL),
        Div => neon::FDIV,
        Neg => either(neon::NEG, neon::FNEG),
        Abs => either(neon::ABS, neon::FABS),
        AddSatS | AddSatU => neon::SQADD.unsigned(op == AddSatU),
        SubSatS | SubSatU => neon::SQSUB.unsigned(op == SubSatU),
        AverageU => neon::URHADD,
        MulQ15 => neon::SQRDMULH,
        Popcnt => neon::CNT,
        MinS | MinU => neon::SMIN.unsigned(op == MinU),
        MaxS | MaxU => neon::SMAX.unsigned(op == MaxU),
        Min => neon::FMIN,
        Max => neon::FMAX,
        Sqrt => neon::FSQRT,
        Ceil => neon::FRINTP,
        Floor => neon::FRINTM,
        Trunc => neon::FRINTZ,
        Nearest => neon::FRINTN,
        Eq => either(neon::CMEQ, neon::FCMEQ),
        LtS | GtS | LtU | GtU => neon::CMGT.unsigned(matches!(op, LtU | GtU)),
        LeS | GeS | LeU | GeU => neon::CMGE.unsigned(matches!(op, LeU | GeU)),
        Lt | Gt => neon::FCMGT,
        Le | Ge => neon::FCMGE,
        ConvertS | ConvertU if shape == Shape::F32x4 => neon::SCVTF.unsigned(op == ConvertU),
        _ => return None,
    };
    Some(on_lanes.on(shape))
}
