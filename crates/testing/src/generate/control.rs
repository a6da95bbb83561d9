//! Control flow, and the constructs that only go forward.

use sheerleg_ir::{Op, Type};

use super::Generator;
use crate::program::{Edge, Exit, Expr};

/// No loop starts in a block that may run more often than this.
const MAX_FREQUENCY: u64 = 30;

impl Generator<'_> {
    /// Writes a statement or a construct, and leaves a block open.
    pub fn item(&mut self, nesting: u32) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_loop = self.frequency <= MAX_FREQUENCY;
        match self.rng.u8(..32) {
            _ if nesting >= self.settings.nesting => self.statement(),
            0..12 if self.settings.nesting > 4 && self.rng.bool() => self.idle_loop(nesting + 1),
            0..3 => self.choice(nesting + 1),
            3 => self.switch(nesting + 1),
            4..6 if may_loop => self.counted_loop(nesting + 1),
            6 if may_loop => self.state_machine(nesting + 1),
            7 | 8 if may_loop && self.settings.irreducible => self.tangle(nesting + 1),
            9 | 10 => self.escape(),
            11 if may_loop => self.array_loop(),
            12 if may_loop && self.one_in(3) => self.interpreter(),
            _ => self.statement(),
        }
    }

    pub fn ret(&mut self) {
        if self.settings.tail_calls
            && !self.one_in(4)
            && let Some(exit) = self.tail_call()
        {
            return self.close(exit);
        }
        let results = self.exprs(&self.routine.signature.results.clone());
        self.close(Exit::Return(results));
    }

    /// Opens a block, writes some items, and lets `end` close the last block. New variables then leave scope.
    pub fn region(&mut self, block: usize, nesting: u32, end: impl FnOnce(&mut Self)) {
        let before = (self.scope.len(), self.recent_exprs.len(), self.recent_places.len());
        self.open(block);
        for _ in 0..self.rng.usize(..=self.statements_left.min(5)) {
            self.item(nesting);
        }
        end(self);
        self.scope.truncate(before.0);
        self.recent_exprs.truncate(before.1);
        self.recent_places.truncate(before.2);
    }

    /// A block that may have parameters.
    pub fn label(&mut self) -> usize {
        let count = if self.one_in(3) && self.lasting > 0 { self.rng.usize(1..4) } else { 0 };
        let params = (0..count).map(|_| self.scope[self.rng.usize(..self.lasting)]).collect();
        self.block(params)
    }

    pub fn labels(&mut self, most: usize) -> Vec<usize> {
        (0..self.rng.usize(2..=most)).map(|_| self.label()).collect()
    }

    fn edge(&mut self, block: usize) -> Edge {
        let types: Vec<_> = self.routine.blocks[block].params.iter().map(|&v| self.routine.variables[v]).collect();
        Edge { block, args: self.exprs(&types) }
    }

    pub fn jump(&mut self, block: usize) {
        let edge = self.edge(block);
        self.close(Exit::Jump(edge));
    }

    pub fn branch(&mut self, condition: Expr, targets: [usize; 2]) {
        let edges = targets.map(|block| self.edge(block));
        self.close(Exit::Branch(condition, edges));
    }

    pub fn branch_at_random(&mut self, targets: [usize; 2]) {
        let depth = self.rng.u32(..2);
        let condition = self.condition(depth);
        self.branch(condition, targets);
    }

    /// Switches among blocks, of which the last is the default.
    pub fn dispatch(&mut self, index: Expr, cases: &[usize]) {
        let mut targets = cases.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let cases = cases.iter().map(|case| targets.partition_point(|target| target < case)).collect();
        let edges = targets.into_iter().map(|block| self.edge(block)).collect();
        self.close(Exit::Switch(index, edges, cases));
    }

    pub fn dispatch_at_random(&mut self, targets: &[usize]) {
        let cases: Vec<_> = (0..self.rng.usize(1..12)).map(|_| self.pick(targets)).collect();
        let index = match self.rng.u8(..6) {
            0 => self.expr(Type::I32, 1),
            1 => self.unknown(Type::I64).with(Op::And, Type::I64, -1 << 32 | 7).unary(Op::Wrap, Type::I32),
            _ => self.expr(Type::I32, 1).with(Op::And, Type::I32, 7).with(Op::Sub, Type::I32, self.rng.i64(0..2)),
        };
        self.dispatch(index, &cases);
    }

    /// An `if`, with two arms, one or none.
    fn choice(&mut self, nesting: u32) {
        let join = self.label();
        let arms = [8, 2].map(|odds| if self.one_in(odds) { join } else { self.label() });
        self.branch_at_random(arms);
        for arm in arms.into_iter().filter(|&arm| arm != join) {
            self.region(arm, nesting, |g| g.jump(join));
        }
        self.open(join);
    }

    /// A switch whose arms may fall through.
    fn switch(&mut self, nesting: u32) {
        let blocks = self.labels(6);
        let join = blocks[blocks.len() - 1];
        self.dispatch_at_random(&blocks);
        for pair in blocks.windows(2) {
            let next = if self.one_in(4) { pair[1] } else { join };
            self.region(pair[0], nesting, |g| g.jump(next));
        }
        self.open(join);
    }

    /// A conditional `break`, `continue`, `return` or trap.
    fn escape(&mut self) {
        let rest = self.label();
        if let Some(&target) = self.rng.choice(&self.escapes).filter(|_| self.rng.u8(..4) > 0) {
            let targets = if self.rng.bool() { [target, rest] } else { [rest, target] };
            self.branch_at_random(targets);
        } else {
            let (exit, condition) = (self.label(), self.rare_condition());
            let returns = self.rng.bool();
            let condition = if returns && self.one_in(4) { self.condition(0) } else { condition };
            self.branch(condition, [exit, rest]);
            self.region(exit, u32::MAX, |g| match g.trap() {
                _ if returns => g.ret(),
                trap => g.close(Exit::Trap(trap)),
            });
        }
        self.open(rest);
    }
}
