//! The operations that end a block, and `trap_if`.

use std::collections::BTreeSet;

use super::{Builder, JumpTarget, Label, Operand};
use crate::{Node, Op, Trap, Type, Value};

/// A label of a switch that gets more values than this is checked only at its first case.
const RECHECKED_ARGUMENTS: usize = 4;

impl Builder {
    /// Goes to a label.
    #[inline]
    #[track_caller]
    pub fn jump<'a>(&mut self, target: impl Into<JumpTarget<'a>>) {
        self.enter();
        let target = self.check_target(target.into());
        self.go(target);
    }

    /// Goes to `if_true` unless the `i32` condition is zero, else to `if_false`.
    #[inline]
    #[track_caller]
    pub fn branch<'a>(
        &mut self,
        condition: impl Operand,
        if_true: impl Into<JumpTarget<'a>>,
        if_false: impl Into<JumpTarget<'a>>,
    ) {
        let condition = condition.to_value(self, Some(Type::I32));
        self.enter();
        self.fork(condition, if_true.into(), if_false.into(), None);
    }

    /// A [`branch`](Builder::branch) whose condition is mostly `likely`. That edge gets the registers; for an edge
    /// that is hardly ever taken, use [`mark_cold`](Builder::mark_cold).
    #[track_caller]
    pub fn branch_hinted<'a>(
        &mut self,
        condition: impl Operand,
        if_true: impl Into<JumpTarget<'a>>,
        if_false: impl Into<JumpTarget<'a>>,
        likely: bool,
    ) {
        let condition = condition.to_value(self, Some(Type::I32));
        self.enter();
        self.fork(condition, if_true.into(), if_false.into(), Some(likely));
    }

    /// Goes to the case at an unsigned `i32` index, or to the default if there is none.
    #[track_caller]
    pub fn switch(&mut self, index: impl Operand, cases: &[Label], default: Label) {
        self.switch_with(index, cases, default, |_| &[]);
    }

    /// A [`switch`](Builder::switch) that passes values to its labels.
    #[track_caller]
    pub fn switch_with<'a>(
        &mut self,
        index: impl Operand,
        cases: &[Label],
        default: Label,
        args: impl Fn(Label) -> &'a [Value],
    ) {
        let index = index.to_value(self, Some(Type::I32));
        self.enter();
        let index = self.expect(index, Type::I32, "the index of a switch");
        let labels = cases.iter().copied().chain([default]);
        let mut checked = BTreeSet::new();
        for target in labels.clone().map(|label| label.with(args(label))) {
            if target.args.len() <= RECHECKED_ARGUMENTS || checked.insert(target.label) {
                _ = self.check_target(target);
            }
        }
        let only = match self.constant_of(index).filter(|_| !self.recording && !self.keeps_edges) {
            Some(known) => Some(*cases.get(known.bits() as usize).unwrap_or(&default)),
            None => cases.iter().all(|&case| self.accept(case) == self.accept(default)).then_some(default),
        };
        if only.is_some() || !self.is_open() {
            let label = only.unwrap_or(default);
            return self.go(self.accept(label).with(args(label)));
        }
        let (first_case, first_edge) = (self.out.function.cases.len(), self.out.function.edges.len());
        for issued in labels {
            let label = self.accept(issued);
            if !(first_edge..self.out.function.edges.len()).contains(&self.labels[label].last_edge.index()) {
                self.link(label.with(args(issued)));
            }
            self.out.function.cases.push(self.labels[label].last_edge.index().wrapping_sub(first_edge) as u32);
        }
        self.close_block(Node::new(
            Op::Switch,
            Type::I32,
            [index, Value::new(first_case), Value::new(cases.len() + 1)],
        ));
    }

    /// Returns from the function.
    #[track_caller]
    pub fn ret(&mut self, values: &[Value]) {
        self.enter();
        let wanted = std::mem::take(&mut self.out.function.signature.results);
        self.expect_all(values, &wanted, "the returned values");
        self.out.function.signature.results = wanted;
        self.is_open();
        let node = self.append_list(Op::Return, values);
        self.close_block(node);
    }

    /// Stops the program.
    #[track_caller]
    pub fn trap(&mut self, trap: Trap) {
        self.enter();
        self.is_open();
        self.close_block(Node::new(Op::Trap, Type::I32, []).with_detail(trap.code()));
    }

    /// Stops the program unless the `i32` condition is zero. The block stays open.
    #[track_caller]
    pub fn trap_if(&mut self, condition: impl Operand, trap: Trap) {
        let condition = condition.to_value(self, Some(Type::I32));
        self.enter();
        let condition = self.expect(condition, Type::I32, "a condition");
        self.append_check(Node::new(Op::TrapIf, Type::I32, [condition]).with_detail(trap.code()), false);
    }

    /// Adds a guard or `trap_if`, which goes on only where its condition is `truth`.
    pub(super) fn append_check(&mut self, check: Node, truth: bool) {
        match self.is_open() {
            true if self.recording => _ = self.append(check),
            true => self.out.check(check, truth),
            false => {}
        }
    }

    fn go(&mut self, target: JumpTarget) {
        if self.is_open() {
            self.link(target);
        }
        self.close_block(Node::new(Op::Jump, Type::I32, []));
    }

    #[track_caller]
    pub(crate) fn fork(&mut self, condition: Value, if_true: JumpTarget, if_false: JumpTarget, hint: Option<bool>) {
        let condition = self.expect(condition, Type::I32, "a condition");
        let (if_true, if_false) = (self.check_target(if_true), self.check_target(if_false));
        let may_fold = self.is_reachable() && !self.recording && !self.keeps_edges;
        match may_fold.then(|| self.out.known_condition(condition)).flatten() {
            _ if !self.is_open() => self.go(if_true),
            Some(true) => self.go(if_true),
            Some(false) => self.go(if_false),
            None if if_true.label == if_false.label => {
                let choices = if_true.args.iter().zip(if_false.args);
                let args: Vec<_> = choices.map(|(&x, &y)| self.select(condition, x, y)).collect();
                self.go(if_true.label.with(&args));
            }
            None => {
                self.link(if_true);
                self.link(if_false);
                let detail = hint.map_or(0, |likely| if likely { 1 } else { 2 });
                self.close_block(Node::new(Op::Branch, Type::I32, [condition]).with_detail(detail));
            }
        }
    }
}
