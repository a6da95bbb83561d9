//! Loops. Every cycle passes a counter that only falls, so programs end.

use sheerleg_ir::{Narrow, Op, Type};

use super::Generator;
use super::expressions::exact;
use crate::program::{Expr, Statement, Var};

impl Generator<'_> {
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
    pub fn counted_loop(&mut self, nesting: u32) {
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
    pub fn idle_loop(&mut self, nesting: u32) {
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
    pub fn array_loop(&mut self) {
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
    pub fn state_machine(&mut self, nesting: u32) {
        self.repeated(4, |g, counter, done| {
            let (state, dispatcher, mut cases) = (g.variable(Type::I32), g.block(Vec::new()), g.labels(6));
            let handlers = cases.clone();
            cases.push(done);
            // A case may also be the way back to an outer loop's header.
            cases.extend(g.rng.choice(&g.escapes));
            let first = if g.rng.bool() { Expr::int(Type::I32, 0) } else { g.condition(0) };
            g.push(Statement::Set(state, first));
            g.jump(dispatcher);
            g.open(dispatcher);
            g.dispatch(Expr::Get(state), &cases);
            for (index, &handler) in handlers.iter().enumerate() {
                g.region(handler, nesting, |g| {
                    if g.one_in(6) {
                        let rest = g.label();
                        g.count_down(counter, handler, rest);
                        g.open(rest);
                    }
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

    /// A wide switch on a byte of memory, to which each of its handlers goes back.
    pub fn interpreter(&mut self) {
        self.repeated(6, |g, counter, done| {
            let dispatcher = g.block(Vec::new());
            let mut cases: Vec<_> = (0..g.rng.usize(8..18)).map(|_| g.block(Vec::new())).collect();
            let (handlers, mut place) = (cases.clone(), g.element(counter));
            cases.push(done);
            g.jump(dispatcher);
            g.open(dispatcher);
            place.access.narrow = Some(Narrow::U8);
            let mask = g.pick(&[7, 15, 31]);
            g.dispatch(Expr::Load(Type::I32, Box::new(place)).with(Op::And, Type::I32, mask), &cases);
            for handler in handlers {
                g.region(handler, u32::MAX, |g| {
                    let again = g.block(Vec::new());
                    g.count_down(counter, again, done);
                    g.region(again, u32::MAX, |g| {
                        g.statement();
                        g.jump(dispatcher);
                    });
                });
            }
        });
    }

    /// Blocks that go to each other at random, with several ways in.
    pub fn tangle(&mut self, nesting: u32) {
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
