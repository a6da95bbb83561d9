//! Arithmetic that sets the flags or takes a carry.

use sheerleg_ir::{Op, Value};

use super::Select;
use crate::aarch64::abi::ZERO;
use crate::aarch64::rule::Rule;
use crate::aarch64::word::{ADCS, ADDS, CMP, Cond, Field, SBCS, SUBS, is_wide};
use crate::flags::{Flag, FlagSource};

impl Select<'_> {
    /// The condition under which a test holds, if the flags of the instruction before can answer it.
    #[inline]
    pub(super) fn kept_flags(&mut self, test: Value, runs_once: bool) -> Option<Cond> {
        let (flag, holds) = self.flag_for(test, runs_once)?;
        let cond = match flag {
            Flag::SignedOverflow => Cond::VS,
            Flag::ProductOverflow => Cond::NE,
            Flag::Carry => Cond::HS,
            Flag::Borrow => Cond::LO,
        };
        Some(if holds { cond } else { cond.negated() })
    }

    pub(super) fn lower_flag_source(&mut self, source: FlagSource) -> Rule {
        let FlagSource { op, x, y, result, carry } = source;
        if let (Op::Sub, Some(y), None) = (op, y, result) {
            return Rule::Effect(self.arithmetic(CMP.wide(is_wide(self.function[x].ty)), x, y));
        }
        let ty = self.def_result(&source);
        let Some(carry) = carry else {
            let y = y.expect("only a carry stands in for an operand");
            if matches!(op, Op::Add | Op::Sub) {
                return Rule::Compute(self.arithmetic(if op == Op::Add { ADDS } else { SUBS }.wide(is_wide(ty)), x, y));
            }
            self.read_int(x);
            self.read_int(y);
            return Rule::Product(op == Op::MulOverflowsS, ty);
        };
        let word = if op == Op::Add { ADCS } else { SBCS }.wide(is_wide(ty));
        let second = y.map_or(word.m(ZERO).into(), |y| self.input_or_zero(word, Field::M, y));
        let template = self.input_or_zero(second, Field::N, x);
        self.precede_with(self.carry_source(carry));
        Rule::Compute(template)
    }
}
