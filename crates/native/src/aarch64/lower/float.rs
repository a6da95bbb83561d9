//! Float arithmetic and conversions.

use sheerleg_ir::{Node, Op};

use super::Select;
use crate::aarch64::rule::Rule;
use crate::aarch64::word::{self, is_wide};
use crate::machine::Rules;

impl Select<'_> {
    pub(super) fn lower_float(&mut self, node: &Node) -> Rule {
        let (op, from) = (node.op, self.function[node.x()].ty);
        let (from_wide, to_wide) = (is_wide(from), is_wide(node.ty));
        let word = match op {
            Op::FAdd => word::FADD,
            Op::FSub => word::FSUB,
            Op::FMul => word::FMUL,
            Op::FDiv => word::FDIV,
            Op::FMin => word::FMIN,
            Op::FMax => word::FMAX,
            Op::FNeg => word::FNEG,
            Op::FAbs => word::FABS,
            Op::FSqrt => word::FSQRT,
            Op::FCeil => word::FRINTP,
            Op::FFloor => word::FRINTM,
            Op::FTrunc => word::FRINTZ,
            Op::FNearest => word::FRINTN,
            Op::Promote => word::FCVT_TO_DOUBLE,
            Op::Demote => word::FCVT_TO_SINGLE,
            Op::TruncSatS => word::FCVTZS.wide(to_wide),
            Op::TruncSatU => word::FCVTZU.wide(to_wide),
            Op::ConvertS | Op::ConvertU => {
                let word = if op == Op::ConvertS { word::SCVTF } else { word::UCVTF };
                return Rule::Compute(self.unary(word.wide(from_wide).double(to_wide), node.x()));
            }
            Op::FCopysign => {
                self.read(node.x(), Rules::TIED);
                self.read(node.y(), Rules::REGISTER);
                return Rule::CopySign(from);
            }
            Op::TruncS | Op::TruncU | Op::Bitcast => {
                self.read_int(node.x());
                return if op == Op::Bitcast { Rule::Copy(node.ty) } else { Rule::Truncate(op, from, node.ty) };
            }
            _ => unreachable!("`{}` is not float arithmetic", op.name()),
        };
        Rule::Compute(match op.arity() {
            Some(2) => self.binary(word.double(from_wide), node.x(), node.y()),
            _ => self.unary(word.double(from_wide), node.x()),
        })
    }
}
