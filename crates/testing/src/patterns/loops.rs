//! Counted loops, and checks of their counters that fail on some trip.

use sheerleg_ir::Type::{I32, I64};
use sheerleg_ir::{Op, Type};

use super::{Focus, TESTS, Writer};
use crate::program::{Expr, Statement, Var};

/// Around each factor by which a loop is unrolled, and the most trips of one that is expanded.
const TRIPS: [i64; 16] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 18, 24, 33];

#[derive(Clone)]
pub(super) struct Counter {
    pub variable: Var,
    pub ty: Type,
    pub start: i64,
    pub stride: i64,
    trips: i64,
    /// The block after the loop.
    pub done: usize,
}

impl Counter {
    pub fn on_trip(&self, trip: i64) -> Expr {
        Expr::int(self.ty, self.start.wrapping_add(self.stride.wrapping_mul(trip)))
    }
}

/// A chain of operations with constants, which keeps a value moving at a steady rate until it wraps around.
struct Derivation {
    steps: Vec<(Op, Type, i64)>,
    reverses: bool,
}

impl Derivation {
    fn apply(&self, start: Expr) -> Expr {
        self.steps.iter().fold(start, |x, &(op, ty, constant)| match op {
            Op::Wrap | Op::ExtendS | Op::ExtendU => x.unary(op, ty),
            Op::Sub => Expr::int(ty, constant).binary(op, x),
            _ => x.with(op, ty, constant),
        })
    }
}

impl Writer {
    pub fn counted_loop(&mut self) {
        let (ty, trips) = (self.int_type(), if self.loops.is_empty() { self.pick(&TRIPS) } else { self.between(0, 9) });
        let size = if self.one_in(12) {
            1 << self.between(4, ty.bits() as i64 - 1)
        } else {
            self.pick(&[1, 1, 1, 1, 2, 3, 4, 8])
        };
        let stride = ty.signed(i64::wrapping_mul(size, self.pick(&[1, 1, -1])) as u64 & ty.mask());
        // The counter starts, ends or passes where its type wraps around.
        let before = match self.focus {
            Focus::Counters => self.pick(&[trips, trips + 1, 7, 8, 15, self.between(0, trips)]),
            _ => self.pick(&[0, 0, 0, trips, trips + 1, self.between(0, 40)]),
        };
        let start = self.extreme(ty).wrapping_sub(stride.wrapping_mul(before)).wrapping_add(self.pick(&[0, 0, -1, 1]));
        let first = self.hidden(ty, Expr::int(ty, start), 0);
        let (variable, done) = (self.variable_with(ty, first), self.block());
        let counter = Counter { variable, ty, start, stride, trips, done };
        let (stays, partner) = self.exit_test(&counter);
        let (is_at_the_top, has_fuel) = (!self.one_in(3), self.one_in(5));
        let fuel = has_fuel.then(|| self.variable_with(I32, Expr::int(I32, self.between(20, 50))));
        let tagged = self.one_in(8).then(|| self.variable_with(ty, self.subject(ty).with(Op::Or, ty, 1)));
        let header = self.block();
        self.loops.push(counter.clone());
        self.enter(header);
        if self.has_guards && self.one_in(2) {
            self.state();
        }
        let known = self.states.len();
        if is_at_the_top {
            self.go_on_if(stays.clone(), done);
        }
        if let Some(fuel) = fuel {
            self.set(fuel, Expr::Get(fuel).with(Op::Sub, I32, 1));
            self.go_on_if(Expr::Get(fuel), done);
        }
        if let Some(tagged) = tagged {
            self.absorb(ty, Expr::Get(tagged).with(Op::And, ty, self.pick(&[1, 1, 3])));
            self.set(
                tagged,
                Expr::Get(tagged).with(Op::Add, ty, self.pick(&[2, 2, 1])).with(
                    self.pick(&[Op::Or, Op::Xor]),
                    ty,
                    self.pick(&[1, 1, 4]),
                ),
            );
        }
        (0..self.between(1, if self.focus == Focus::Cells { 4 } else { 3 })).for_each(|_| self.item(2));

        let go_around = |w: &mut Self, stride: i64| {
            // A test of the counter as it was before this trip's step.
            let stays = if !is_at_the_top && w.one_in(4) {
                Expr::Get(w.variable_with(I32, stays.clone()))
            } else {
                stays.clone()
            };
            w.step(&counter, stride);
            partner.inspect(|&(other, stride)| w.set(other, Expr::Get(other).with(Op::Add, ty, stride)));
            if !is_at_the_top {
                w.go_on_if(stays, done);
            }
        };
        if self.one_in(6) {
            let (early, rest) = (self.block(), self.block());
            self.branch(self.condition(), early, rest);
            self.arm(early, header, |w| go_around(w, if w.one_in(2) { stride.wrapping_mul(2) } else { stride }));
            self.open(rest);
            self.item(0);
        }
        go_around(self, stride);
        self.jump(header);
        self.loops.pop();
        self.states.truncate(known);
        self.open(done);
        self.absorb(ty, Expr::Get(variable));
    }

    fn go_on_if(&mut self, condition: Expr, otherwise: usize) {
        let rest = self.block();
        self.branch(condition, rest, otherwise);
        self.open(rest);
    }

    /// A constant, or else a parameter that has its value and up to three times `spread` more.
    fn hidden(&mut self, ty: Type, constant: Expr, spread: i64) -> Expr {
        match self.one_in(3) {
            true => constant,
            false => {
                Expr::Get(self.argument(ty, self.noise(ty, 3).with(Op::Mul, ty, spread).binary(Op::Add, constant)))
            }
        }
    }

    /// The condition under which a loop goes on, and any second counter that it has, with its stride.
    fn exit_test(&mut self, counter: &Counter) -> (Expr, Option<(Var, i64)>) {
        let ty = counter.ty;
        match self.between(0, 11) {
            0 | 1 => {
                let stride = counter.stride.wrapping_mul(self.pick(&[-1, -1, -2, 2]));
                let start = counter.on_trip(counter.trips).with(Op::Sub, ty, stride.wrapping_mul(counter.trips));
                let start = self.hidden(ty, start, 1);
                let other = self.variable_with(ty, start);
                (self.compare(Expr::Get(counter.variable), counter.stride > 0, Expr::Get(other)), Some((other, stride)))
            }
            2 | 3 => (self.limit(counter, counter.trips), None),
            _ => {
                let bound = counter.on_trip(counter.trips).with(Op::Add, ty, self.pick(&[0, 0, 0, 0, 1, -1]));
                let bound = self.hidden(ty, bound, self.pick(&[0, 1, counter.stride]));
                (self.compare(Expr::Get(counter.variable), counter.stride > 0, bound), None)
            }
        }
    }

    /// Mostly a test that `x` is below the bound, or else above it.
    fn compare(&self, x: Expr, is_below: bool, bound: Expr) -> Expr {
        let op = self.pick(&[Op::LtS, Op::LtU, Op::LeS, Op::LeU, Op::Ne]);
        let swapped = |op: Op| op.swapped().expect("it is a comparison");
        let op = if self.one_in(12) {
            self.pick(&TESTS)
        } else if is_below {
            op
        } else {
            swapped(op)
        };
        if self.one_in(3) { bound.binary(swapped(op), x) } else { x.binary(op, bound) }
    }

    /// A test of something that moves with a counter, against what that is on one trip.
    fn limit(&mut self, counter: &Counter, trip: i64) -> Expr {
        let ty = self.int_type();
        let derivation = self.derivation(counter.ty, ty);
        let (x, bound) = (derivation.apply(Expr::Get(counter.variable)), derivation.apply(counter.on_trip(trip)));
        if self.one_in(8) {
            let distance = x.binary(Op::Sub, bound);
            return if ty == I32 { distance } else { distance.unary(Op::Wrap, I32) };
        }
        let bound = self.hidden(ty, bound, self.pick(&[0, 1, -1]));
        self.compare(x, ((counter.stride > 0) != derivation.reverses) == (trip >= 0), bound)
    }

    pub fn check_counter(&mut self) {
        let counter = self.pick(&self.loops);
        let trip = self.pick(&[counter.trips + 1, counter.trips, self.between(0, 40), 50, -1, -1, -3]);
        if self.one_in(4) {
            let added = Expr::int(counter.ty, self.between(-9, 9));
            let op = self.pick(&[Op::Add, Op::Sub]);
            let sum = self.without_overflow(op, counter.ty, Expr::Get(counter.variable), added);
            return self.absorb(counter.ty, sum);
        }
        let passes = self.limit(&counter, trip);
        self.check(passes);
    }

    fn step(&mut self, counter: &Counter, stride: i64) {
        let (op, amount) = self.pick(&[(Op::Add, stride), (Op::Sub, stride.wrapping_neg())]);
        let (x, y) = (Expr::Get(counter.variable), Expr::int(counter.ty, amount));
        let next = if self.one_in(6) { self.without_overflow(op, counter.ty, x, y) } else { x.binary(op, y) };
        self.set(counter.variable, next);
    }

    /// A signed sum, difference or product, with a check that it fits.
    pub fn without_overflow(&mut self, op: Op, ty: Type, x: Expr, y: Expr) -> Expr {
        let (checked, test) = match op {
            Op::Add => (Op::CheckedAdd, Op::AddOverflowsS),
            Op::Sub => (Op::CheckedSub, Op::SubOverflowsS),
            _ => (Op::CheckedMul, Op::MulOverflowsS),
        };
        if !self.has_guards {
            self.check(x.clone().binary(test, y.clone()).with(Op::Eq, I32, 0));
            return x.binary(op, y);
        }
        let ((state, reason), result) = (self.some_state(), self.variable(ty));
        self.push(Statement::Checked { op: checked, operands: [x, y], state, reason, result });
        Expr::Get(result)
    }

    /// A value of some type that moves with a counter.
    pub fn derived(&self, counter: &Counter, ty: Type) -> Expr {
        self.derivation(counter.ty, ty).apply(Expr::Get(counter.variable))
    }

    fn derivation(&self, from: Type, to: Type) -> Derivation {
        let arithmetic = |ty: Type| match self.between(0, 9) {
            0 | 1 => Some((Op::Add, ty, self.between(-4, 4))),
            2 => Some((Op::Mul, ty, self.pick(&[3, 12, -5]))),
            3 => Some((Op::Shl, ty, self.between(1, 4))),
            4 => Some((Op::Sub, ty, self.between(-4, 40))),
            _ => None,
        };
        let (wrap, extend) = ((Op::Wrap, I32, 0), (self.pick(&[Op::ExtendS, Op::ExtendU]), I64, 0));
        let conversions = match (from, to) {
            (I32, I64) => vec![extend],
            (I64, I32) => vec![wrap],
            (I64, I64) if self.one_in(3) => vec![wrap, extend],
            _ => Vec::new(),
        };
        let steps: Vec<_> = arithmetic(from).into_iter().chain(conversions).chain(arithmetic(to)).collect();
        let reversals = steps.iter().filter(|&&(op, _, constant)| op == Op::Sub || op == Op::Mul && constant < 0);
        Derivation { reverses: reversals.count() % 2 == 1, steps }
    }
}
