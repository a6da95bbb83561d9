//! Control flow. Every cycle passes a counter that only falls, so programs end.

use sheerleg_ir::{Op, Type};

use super::Generator;
use super::expressions::exact;
use crate::program::{Edge, Exit, Expr, Statement, Var};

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
    fn region(&mut self, block: usize, nesting: u32, end: impl FnOnce(&mut Self)) {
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
    fn label(&mut self) -> usize {
        let count = if self.one_in(3) && self.lasting > 0 { self.rng.usize(1..4) } else { 0 };
        let params = (0..count).map(|_| self.scope[self.rng.usize(..self.lasting)]).collect();
        self.block(params)
    }

    fn labels(&mut self, most: usize) -> Vec<usize> {
        (0..self.rng.usize(2..=most)).map(|_| self.label()).collect()
    }

    fn edge(&mut self, block: usize) -> Edge {
        let types: Vec<_> = self.routine.blocks[block].params.iter().map(|&v| self.routine.variables[v]).collect();
        Edge { block, args: self.exprs(&types) }
    }

    fn jump(&mut self, block: usize) {
        let edge = self.edge(block);
        self.close(Exit::Jump(edge));
    }

    fn branch(&mut self, condition: Expr, targets: [usize; 2]) {
        let edges = targets.map(|block| self.edge(block));
        self.close(Exit::Branch(condition, edges));
    }

    fn branch_at_random(&mut self, targets: [usize; 2]) {
        let depth = self.rng.u32(..2);
        let condition = self.condition(depth);
        self.branch(condition, targets);
    }

    /// Switches among blocks, of which the last is the default.
    fn dispatch(&mut self, index: Expr, cases: &[usize]) {
        let mut targets = cases.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let cases = cases.iter().map(|case| targets.partition_point(|target| target < case)).collect();
        let edges = targets.into_iter().map(|block| self.edge(block)).collect();
        self.close(Exit::Switch(index, edges, cases));
    }

    fn dispatch_at_random(&mut self, targets: &[usize]) {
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

    /// Sets a new counter, runs `body` as code that repeats, and opens the block after it.
    fn repeated(&mut self, most_trips: i64, body: impl FnOnce(&mut Self, Var, usize)) {
        let (ty, trips) = (self.int_type(), self.rng.i64(1..=most_trips));
        let (counter, done) = (self.variable(ty), self.label());
        let start = if self.one_in(3) { self.unknown(ty).with(Op::RemU, ty, trips + 1) } else { Expr::int(ty, trips) };
        self.push(Statement::Set(counter, start));
        let (frequency, escapes) = (self.frequency, self.escapes.len());
        self.frequency *= trips as u64 + 1;
        self.escapes.push(done);
        body(self, counter, done);
        self.frequency = frequency;
        self.escapes.truncate(escapes);
        self.open(done);
    }

    /// Lowers a counter, and goes to `again` unless it has run out.
    fn count_down(&mut self, counter: Var, again: usize, done: usize) {
        let ty = self.routine.variables[counter];
        self.push(Statement::Set(counter, Expr::Get(counter).with(Op::Sub, ty, 1)));
        match self.rng.bool() {
            true => self.branch(Expr::Get(counter).with(Op::GeS, ty, 0), [again, done]),
            false => self.branch(Expr::Get(counter).with(Op::LeS, ty, 0), [done, again]),
        }
    }

    /// A loop with its test at the top or at the bottom.
    fn counted_loop(&mut self, nesting: u32) {
        self.repeated(5, |g, counter, done| {
            let header = g.label();
            g.jump(header);
            if g.rng.bool() {
                return g.region(header, nesting, |g| {
                    g.absorb(g.routine.variables[counter], Expr::Get(counter));
                    g.count_down(counter, header, done);
                });
            }
            let body = g.label();
            g.open(header);
            g.count_down(counter, body, done);
            g.escapes.push(header);
            g.region(body, nesting, |g| g.jump(header));
        });
    }

    /// A loop whose way back is never taken, so that it can nest at no cost.
    fn idle_loop(&mut self, nesting: u32) {
        let (header, done) = (self.label(), self.label());
        self.jump(header);
        self.escapes.push(done);
        self.region(header, nesting, |g| {
            g.item(nesting);
            let never = g.unknown(Type::I32).unary(Op::Popcnt, Type::I32).with(Op::GtU, Type::I32, 32);
            g.branch(never, [header, done]);
        });
        self.escapes.pop();
        self.open(done);
    }

    /// A tight loop over an array, as unrolling and hoisting want it.
    fn array_loop(&mut self) {
        self.repeated(7, |g, counter, done| {
            let (header, ty) = (g.block(Vec::new()), g.ty());
            g.jump(header);
            g.open(header);
            let [from, to] = [(); 2].map(|()| g.element(counter));
            let invariant = g.expr(ty, 1);
            let value = g.mix(ty, Expr::Load(ty, Box::new(from)), invariant);
            if g.rng.bool() {
                g.push(Statement::Store(to, ty, exact(ty, value)));
            } else if let Some(sum) = g.variable_of(ty) {
                let value = g.mix(ty, Expr::Get(sum), value);
                g.push(Statement::Set(sum, value));
            }
            g.count_down(counter, header, done);
        });
    }

    /// Handlers that each set the next state, mostly to a constant, and go back to a switch.
    fn state_machine(&mut self, nesting: u32) {
        self.repeated(4, |g, counter, done| {
            let (state, dispatcher, mut cases) = (g.variable(Type::I32), g.block(Vec::new()), g.labels(6));
            let handlers = cases.clone();
            cases.push(done);
            let first = if g.rng.bool() { Expr::int(Type::I32, 0) } else { g.condition(0) };
            g.push(Statement::Set(state, first));
            g.jump(dispatcher);
            g.open(dispatcher);
            g.dispatch(Expr::Get(state), &cases);
            for (index, &handler) in handlers.iter().enumerate() {
                g.region(handler, nesting, |g| {
                    let next = g.rng.usize(..cases.len());
                    let is_constant = !g.one_in(5);
                    let value = if is_constant { Expr::int(Type::I32, next as i64) } else { g.condition(0) };
                    g.push(Statement::Set(state, value));
                    if is_constant && next > index {
                        g.jump(dispatcher)
                    } else {
                        g.count_down(counter, dispatcher, done)
                    }
                });
            }
        });
    }

    /// Blocks that go to each other at random, with several ways in.
    fn tangle(&mut self, nesting: u32) {
        self.routine.may_be_irreducible = true;
        self.repeated(4, |g, counter, done| {
            let (doors, mut nodes) = (g.labels(3), g.labels(5));
            if g.rng.bool() {
                g.branch_at_random([doors[0], doors[1]])
            } else {
                g.dispatch_at_random(&doors)
            }
            for door in doors {
                let inside = g.pick(&nodes);
                g.region(door, u32::MAX, |g| g.jump(inside));
            }
            nodes.push(done);
            for index in 0..nodes.len() - 1 {
                let (anywhere, later) = (g.pick(&nodes), [g.pick(&nodes[index + 1..]), nodes[index + 1]]);
                g.region(nodes[index], nesting, |g| match g.rng.u8(..6) {
                    0 => g.branch_at_random(later),
                    1 => {
                        let hub = g.label();
                        g.count_down(counter, hub, later[0]);
                        g.open(hub);
                        g.dispatch_at_random(&nodes);
                    }
                    _ => g.count_down(counter, anywhere, later[1]),
                });
            }
        });
    }
}
