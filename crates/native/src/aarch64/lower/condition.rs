//! Fuses tests into the branches, selects and traps that use them. A test with several users is repeated for each.

use sheerleg_ir::{Node, Op, Type, Typing, Value};

use super::Select;
use crate::aarch64::abi::ZERO;
use crate::aarch64::rule::{Rule, Template, Test};
use crate::aarch64::word::{
    CBZ, CMP, CSEL, CSINC, CSINV, Cond, FCMP, FCMP_ZERO, FCSEL, Field, TST, Word, is_wide, tbz,
};
use crate::machine::Rules;

/// `x op y`, where no `y` means zero, or the opposite of that.
#[derive(Clone, Copy)]
struct Comparison {
    op: Op,
    x: Value,
    y: Option<Value>,
    is_negated: bool,
    /// The node that it comes from, and whether nothing else repeats that.
    test: Option<(Value, bool)>,
}

/// An instruction that reads the flags, after the one that sets them unless they are kept.
fn after(flags: Option<Template>, user: Template) -> Rule {
    flags.map_or(Rule::Compute(user), |flags| Rule::Chain(flags, user))
}

impl Select<'_> {
    pub(super) fn lower_set(&mut self, value: Value) -> Rule {
        let (flags, cond) = self.flags(self.comparison(value));
        after(flags, CSINC.n(ZERO).m(ZERO).when(cond.negated()).into())
    }

    pub(super) fn lower_extreme(&mut self, node: &Node) -> Rule {
        let (x, y, wide) = (node.x(), node.y(), is_wide(node.ty));
        let flags = match self.signed(y).and_then(|constant| CMP.wide(wide).immediate(constant)) {
            Some(word) => self.unary(word, x),
            None => self.binary(CMP.wide(wide), x, y),
        };
        let keeps_first = condition_code(node.op.choosing_test().expect("it is an extreme"));
        let first = self.unary(CSEL.wide(wide).when(keeps_first), x);
        Rule::Chain(flags, self.input_or_zero(first, Field::M, y))
    }

    pub(super) fn lower_select(&mut self, node: &Node) -> Rule {
        let (flags, mut cond) = self.flags(self.comparison(node.x()));
        let (mut chosen, mut other, wide) = (node.y(), node.z(), is_wide(node.ty));
        if node.ty == Type::V128 {
            [chosen, other].into_iter().for_each(|choice| self.read(choice, Rules::TIED));
            return Rule::SelectVector(flags, cond);
        }
        if node.ty.is_float() {
            return after(flags, self.binary(FCSEL.double(wide).when(cond), chosen, other));
        }
        if matches!(self.signed(chosen), Some(1 | -1)) {
            (cond, chosen, other) = (cond.negated(), other, chosen);
        }
        let finish = |word: Word| word.wide(wide).when(cond);
        let template = match self.signed(other) {
            Some(1) => finish(CSINC).m(ZERO).into(),
            Some(-1) => finish(CSINV).m(ZERO).into(),
            _ => self.input_or_zero(finish(CSEL), Field::M, other),
        };
        after(flags, self.input_or_zero(template, Field::N, chosen))
    }

    /// Adds the operands of a branch that is taken if an `i32` is not zero.
    #[inline]
    pub(super) fn test(&mut self, condition: Value) -> Test {
        let comparison = self.comparison(condition);
        if let Some(cond) = self.kept_condition(comparison) {
            return Test::Flags(None, cond);
        }
        let Some((word, x)) = self.register_test(comparison) else {
            let (flags, cond) = self.compare(comparison);
            return Test::Flags(Some(flags), cond);
        };
        self.read_int(x);
        Test::Register(if comparison.is_negated { word.negated() } else { word })
    }

    #[inline]
    fn comparison(&self, condition: Value) -> Comparison {
        let mut found = Comparison { op: Op::Ne, x: condition, y: None, is_negated: false, test: None };
        // A float test has no opposite, so one may lie under a comparison with zero.
        for _ in 0..2 {
            let node = &self.function[found.x];
            if found.y.is_some()
                || !matches!(found.op, Op::Eq | Op::Ne)
                || !node.op.is_test()
                || !self.is_local(found.x)
            {
                break;
            }
            let (op, x, y) = match node.op.swapped().filter(|_| self.function[node.x()].op == Op::Const) {
                Some(swapped) => (swapped, node.y(), node.x()),
                None => (node.op, node.x(), node.y()),
            };
            let runs_once = self.function.use_count(found.x) == 1 && found.test.is_none_or(|(_, once)| once);
            let (y, test) = ((!self.is_zero(y)).then_some(y), Some((found.x, runs_once)));
            found = Comparison { op, x, y, is_negated: found.op == Op::Eq, test };
        }
        found
    }

    /// The branch that needs no flags, and what it tests.
    #[inline]
    fn register_test(&self, Comparison { op, x, y, .. }: Comparison) -> Option<(Word, Value)> {
        let node = &self.function[x];
        let sign = || tbz(node.ty.bits() - 1);
        let (if_zero, tested) = match (op, y) {
            (Op::Eq | Op::Ne, None) if node.op == Op::And && self.can_absorb(x) => {
                let mask = self.function[node.y()].constant().filter(|mask| mask.bits().is_power_of_two())?;
                (tbz(mask.bits().trailing_zeros()), node.x())
            }
            (Op::Eq | Op::Ne, None) => (CBZ.wide(is_wide(node.ty)), x),
            (Op::GeS | Op::LtS, None) => (sign(), x),
            (Op::GtS | Op::LeS, Some(y)) if self.signed(y) == Some(-1) => (sign(), x),
            _ => return None,
        };
        Some((if matches!(op, Op::Eq | Op::GeS | Op::GtS) { if_zero } else { if_zero.negated() }, tested))
    }

    /// Adds the operands of the instruction that sets the flags, unless the one before does that.
    #[inline]
    fn flags(&mut self, comparison: Comparison) -> (Option<Template>, Cond) {
        if let Some(cond) = self.kept_condition(comparison) {
            return (None, cond);
        }
        let (flags, cond) = self.compare(comparison);
        (Some(flags), cond)
    }

    #[inline]
    fn kept_condition(&mut self, Comparison { test, is_negated, .. }: Comparison) -> Option<Cond> {
        let cond = test.and_then(|(test, runs_once)| self.kept_flags(test, runs_once))?;
        Some(if is_negated { cond.negated() } else { cond })
    }

    #[inline]
    fn compare(&mut self, Comparison { op, x, y, is_negated, .. }: Comparison) -> (Template, Cond) {
        let (node, cond) = (self.function[x], condition_code(op));
        let wide = is_wide(node.ty);
        let template = match (op.typing(), y) {
            (Typing::FloatTest, None) => self.unary(FCMP_ZERO.double(wide), x),
            (Typing::FloatTest, Some(y)) => self.binary(FCMP.double(wide), x, y),
            (Typing::Equality, None) if node.op == Op::And && self.can_absorb(x) => {
                self.logical(TST.wide(wide), node.x(), node.y())
            }
            (_, None) => self.unary(CMP.wide(wide).m(ZERO), x),
            (_, Some(y)) => self.arithmetic(CMP.wide(wide), x, y),
        };
        (template, if is_negated { cond.negated() } else { cond })
    }
}

/// After a comparison with NaN, the conditions for floats are false but for `NE`.
fn condition_code(op: Op) -> Cond {
    match op {
        Op::Eq | Op::FEq => Cond::EQ,
        Op::Ne | Op::FNe => Cond::NE,
        Op::LtS => Cond::LT,
        Op::LeS => Cond::LE,
        Op::GtS | Op::FGt => Cond::GT,
        Op::GeS | Op::FGe => Cond::GE,
        Op::LtU => Cond::LO,
        Op::LeU | Op::FLe => Cond::LS,
        Op::GtU => Cond::HI,
        Op::GeU => Cond::HS,
        Op::FLt => Cond::MI,
        _ => unreachable!("`{}` is not a test", op.name()),
    }
}
