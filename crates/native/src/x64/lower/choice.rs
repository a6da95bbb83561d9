//! Selects, as conditional moves and blends.

use sheerleg_ir::{Node, Op, Typing, Value};

use super::Select;
use crate::machine::Rules;
use crate::registers::Reg;
use crate::x64::rule::{Cond, Rule, Test, TestKind};

impl Select<'_> {
    pub(super) fn lower_select(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        self.def(value);
        if node.ty.is_float_or_vector() {
            return self.lower_blend(&node);
        }
        let (is_repeated, mut condition) = (self.follows_same_select(&node), node.x());
        // Each further test overwrites the choice so far, which saves making a number of its answer.
        while let Some((others, last)) = self.conjuncts(condition).filter(|_| self.function[node.z()].op == Op::Const) {
            // No arithmetic may be put off until between two of the instructions.
            let earlier = std::mem::take(&mut self.earlier);
            let (test, so_far) = (self.test(last), self.fresh(node.ty));
            self.read_fresh(so_far, Rules::TIED);
            self.read(node.z(), Rules::REGISTER);
            self.emit(Rule::Select(node.ty, test));
            self.complete(value);
            self.def_fresh(so_far, Reg::NONE);
            (condition, self.earlier) = (others, earlier);
        }
        let test = if is_repeated {
            Test::without_operands(TestKind::Repeated, Cond::NOT_EQUAL)
        } else {
            self.test(condition)
        };
        for choice in [node.y(), node.z()] {
            self.read(choice, Rules::TIED.and(Rules::ANYWHERE));
        }
        Rule::Select(node.ty, test)
    }

    /// Whether the instruction before will be a select of integers on the same condition.
    fn follows_same_select(&mut self, select: &Node) -> bool {
        let is_alike = |&previous: &Value| {
            let node = &self.function[previous];
            node.op == Op::Select && node.x() == select.x() && !node.ty.is_float_or_vector()
        };
        self.earlier.last().copied().filter(is_alike).inspect(|&previous| self.require(previous)).is_some()
    }

    /// The operands of an `and` of two answers, each 0 or 1, that has no other user.
    fn conjuncts(&self, condition: Value) -> Option<(Value, Value)> {
        let node = &self.function[condition];
        let is_answer = |value: Value| self.function.possible_bits(value) == 1 && self.function[value].op != Op::Const;
        (node.op == Op::And && self.can_absorb(condition) && is_answer(node.x()) && is_answer(node.y()))
            .then(|| (node.x(), node.y()))
    }

    /// A select of floats or vectors, which has no branch either.
    fn lower_blend(&mut self, select: &Node) -> Rule {
        let (test, choices) = (&self.function[select.x()], [select.y(), select.z()]);
        let is_in_order = [test.x(), test.y()] == choices;
        if matches!(test.op, Op::FLt | Op::FGt) && (is_in_order || [test.y(), test.x()] == choices) {
            self.read(choices[0], Rules::REGISTER);
            let is_min = (test.op == Op::FLt) == is_in_order;
            return Rule::FloatExtreme(is_min, select.ty, self.right_operand(choices[1], false));
        }
        let is_masked = test.op.typing() == Typing::FloatTest
            && self.is_local(select.x())
            && self.function[test.x()].ty.bits() >= select.ty.bits();
        let rule = if is_masked {
            self.read(test.x(), Rules::REGISTER);
            let right = self.right_operand(test.y(), self.function.use_count(select.x()) == 1);
            Rule::BlendByComparing(select.ty, test.op, self.function[test.x()].ty, right)
        } else {
            self.temp();
            Rule::Blend(select.ty, self.test(select.x()))
        };
        choices.into_iter().for_each(|choice| self.read(choice, Rules::REGISTER));
        rule
    }
}
