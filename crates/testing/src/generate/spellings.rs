//! Operations as front ends spell them by hand, and near misses of those, for idioms and fused selection to meet.

use sheerleg_ir::{Access, Narrow, Op, Type};

use super::Generator;
use crate::MEMORY_BYTES;
use crate::program::{Expr, Place, Statement};

const ORDERS: [Op; 8] = [Op::LtS, Op::LeS, Op::GtS, Op::GeS, Op::LtU, Op::LeU, Op::GtU, Op::GeU];

impl Generator<'_> {
    pub fn spelled_operation(&mut self) {
        let ty = self.int_type();
        let [x, y] = [(); 2].map(|()| self.operand(ty));
        let value = match self.rng.u8(..19) {
            0..3 => return self.overflow(ty, x, y),
            3..6 => return self.carry_chain(ty, x, y),
            6 => {
                let high = self.pick(&[Op::MulHighS, Op::MulHighU]);
                let mut halves = [self.commuted(Op::Mul, &x, &y), self.commuted(high, &x, &y)];
                self.rng.shuffle(&mut halves);
                return halves.into_iter().for_each(|half| self.absorb(ty, half));
            }
            7 => {
                let (order, (x, y)) = (self.pick(&ORDERS), self.either_way(x, y));
                let (first, second) = self.either_way(x.clone(), y.clone());
                x.binary(order, y).select(first, second)
            }
            10 => {
                let (condition, other) = (self.condition(1), self.int_type());
                let (condition, [p, q]) = (self.name(Type::I32, condition), [(); 2].map(|()| self.operand(other)));
                let first = self.name(ty, condition.clone().select(x, y));
                self.absorb(other, condition.select(p, q));
                first
            }
            14 => {
                let mut all = x.clone().binary(Op::ShrU, y.clone()).with(Op::And, ty, 1).with(Op::Ne, ty, 0);
                for _ in 0..self.rng.u8(1..4) {
                    let other = if self.one_in(3) {
                        self.operand(Type::I32).with(Op::And, Type::I32, 1)
                    } else {
                        self.condition(1)
                    };
                    all = self.commuted(Op::And, &all, &other);
                }
                all.select(x, self.constant(ty))
            }
            15 => {
                let ops = if self.rng.bool() { [Op::DivS, Op::RemS] } else { [Op::DivU, Op::RemU] };
                let divisor = match self.rng.u8(..3) {
                    0 => Expr::int(ty, self.pick(&[10, -7, 16, 1 << 30, 1_000_000_007, (1 << 40) + 3])),
                    _ if self.takes_risk(3) => y.with(Op::Or, ty, -2),
                    _ => y.with(Op::Or, ty, 2).with(Op::And, ty, -2),
                };
                let divisor = self.name(ty, divisor);
                for _ in 0..self.rng.u8(2..4) {
                    let op = self.pick(&ops);
                    let op = self.mostly(op, Op::RemU);
                    self.absorb(ty, x.clone().binary(op, divisor.clone()));
                }
                return;
            }
            16 => {
                let whole = self.pick(&[0, 32, 64, 64, 33]);
                let (up, down) = self.either_way(y.clone(), Expr::int(ty, whole).binary(Op::Sub, y.clone()));
                let low = self.mostly(x.clone(), y).binary(Op::ShrU, down);
                self.commuted(Op::Or, &x.binary(Op::Shl, up), &low)
            }
            17 | 18 => self.number_from_bytes(ty),
            11 => {
                let one = Expr::int(ty, self.mostly(1, 3));
                let number = if self.rng.bool() { y } else { Expr::int(ty, self.rng.i64(0..70)) };
                let bit = match self.pick(&[Op::Shl, Op::ShrS, Op::ShrU]) {
                    Op::Shl => self.commuted(Op::And, &x, &one.binary(Op::Shl, number)),
                    shift => x.clone().binary(shift, number).binary(Op::And, one),
                };
                let test = bit.with(self.pick(&[Op::Eq, Op::Ne]), ty, 0);
                return self.use_test(test, ty, x);
            }
            12 => {
                let (source, step) = (self.mostly(x.clone(), y), self.mostly(-1, 1));
                let other = if self.rng.bool() {
                    source.with(Op::Add, ty, step)
                } else {
                    Expr::int(ty, 0).binary(Op::Sub, source)
                };
                self.commuted(Op::And, &x, &other)
            }
            13 if self.rng.bool() => x.with(Op::Mul, ty, (1 << self.rng.u32(1..34)) + self.rng.i64(-2..=2)),
            13 => {
                let step = self.pick(&[-3, 1, 2, 1 << 28, -1 << 29]);
                x.with(Op::Add, ty, step).with(Op::Shl, ty, self.rng.i64(1..4)).binary(Op::Add, y)
            }
            8 => self.absolute_value(ty, x, y),
            _ => {
                let x = if self.one_in(5) { x.unary(Op::Bswap, ty) } else { x };
                self.byte_swap(ty, x, y)
            }
        };
        self.absorb(ty, value);
    }

    /// A value that can be named again, as a load or a late value could not.
    fn operand(&mut self, ty: Type) -> Expr {
        let value = self.expr(ty, 1);
        self.name(ty, value)
    }

    fn name(&mut self, ty: Type, value: Expr) -> Expr {
        let variable = self.variable(ty);
        self.push(Statement::Set(variable, value));
        Expr::Get(variable)
    }

    fn either_way(&mut self, x: Expr, y: Expr) -> (Expr, Expr) {
        if self.rng.bool() { (x, y) } else { (y, x) }
    }

    fn commuted(&mut self, op: Op, x: &Expr, y: &Expr) -> Expr {
        match op.swapped().filter(|_| self.rng.bool()) {
            Some(swapped) => y.clone().binary(swapped, x.clone()),
            None => x.clone().binary(op, y.clone()),
        }
    }

    /// Mostly what the idiom needs.
    fn mostly<T>(&mut self, right: T, wrong: T) -> T {
        if self.one_in(12) { wrong } else { right }
    }

    fn overflow(&mut self, ty: Type, x: Expr, y: Expr) {
        let op = self.pick(&[Op::Add, Op::Sub, Op::Mul]);
        let result = self.commuted(op, &x, &y);
        let (result, zero) = (self.name(ty, result), Expr::int(ty, 0));
        if self.one_in(4) {
            self.absorb(ty, result.clone());
        }
        let (x, y) = self.mostly((x.clone(), y.clone()), (y, x));
        let unequal = self.pick(&[Op::Ne, Op::Eq]);
        let test = match (op, self.rng.u8(..4)) {
            (Op::Add, 0) => self.commuted(Op::AddOverflowsS, &x, &y),
            (Op::Sub, 0) => x.binary(Op::SubOverflowsS, y),
            (Op::Mul, 0) => self.commuted(Op::MulOverflowsS, &x, &y),
            (Op::Mul, 1) => self.commuted(Op::MulOverflowsU, &x, &y),
            (Op::Mul, 2) => self.commuted(Op::MulHighU, &x, &y).binary(unequal, zero),
            (Op::Mul, _) => {
                let count = i64::from(ty.bits()) - self.mostly(1, 2);
                let high = self.commuted(Op::MulHighS, &x, &y);
                self.commuted(unequal, &high, &result.clone().with(Op::ShrS, ty, count))
            }
            (_, 1) => {
                let [first, second] = [(); 2].map(|()| self.pick(&[Op::LtS, Op::GtS]));
                let (moved, differ) = (self.commuted(first, &result, &x), self.pick(&[Op::Xor, unequal]));
                self.commuted(differ, &moved, &y.binary(second, zero))
            }
            (_, 2) => self.overflow_by_signs(op, ty, [&x, &y, &result]),
            _ => {
                let order = self.pick(&ORDERS[4..]);
                if op == Op::Add { self.commuted(order, &result, &x) } else { self.commuted(order, &x, &y) }
            }
        };
        self.use_test(test, ty, result);
    }

    fn overflow_by_signs(&mut self, op: Op, ty: Type, [x, y, result]: [&Expr; 3]) -> Expr {
        let (shared, other) = if (op == Op::Add) == self.mostly(true, false) { (result, x) } else { (x, result) };
        let xors = [self.commuted(Op::Xor, shared, other), self.commuted(Op::Xor, shared, y)];
        let (sign, bound) = (self.pick(&[Op::LtS, Op::GeS]), self.mostly(0, 1));
        self.commuted(Op::And, &xors[0], &xors[1]).with(sign, ty, bound)
    }

    /// Gives a test one user or two, of the kinds that read flags.
    fn use_test(&mut self, test: Expr, ty: Type, result: Expr) {
        let test = if self.one_in(4) { test.with(Op::Eq, Type::I32, 0) } else { test };
        let test = self.name(Type::I32, test);
        for _ in 0..1 + u8::from(self.one_in(4)) {
            match self.rng.u8(..4) {
                0 if self.takes_risk(4) => {
                    let trap = self.trap();
                    self.push(Statement::TrapIf(test.clone(), trap));
                }
                0 => self.absorb(Type::I32, test.clone()),
                1 if self.rng.bool() => self.absorb(ty, test.clone().select(Expr::int(ty, 0), result.clone())),
                1 => {
                    let other = self.unknown(ty).with(Op::LtS, ty, 9);
                    let both = self.commuted(Op::And, &test, &other);
                    self.absorb(ty, both.select(result.clone(), Expr::int(ty, 0)));
                }
                _ => {
                    let ty = self.ty();
                    let chosen = test.clone().select(self.expr(ty, 0), self.expr(ty, 0));
                    self.absorb(ty, chosen);
                }
            }
        }
        self.absorb(ty, result);
    }

    /// A sum or difference of numbers in two parts, with its terms in any order.
    fn carry_chain(&mut self, ty: Type, x: Expr, y: Expr) {
        let (op, upper) = (self.pick(&[Op::Add, Op::Sub]), self.int_type());
        let [p, q] = [(); 2].map(|()| self.operand(upper));
        let low = self.commuted(op, &x, &y);
        let low = self.name(ty, low);
        if self.one_in(6) {
            self.absorb(ty, low.clone());
        }
        let carry = if op == Op::Add { self.commuted(Op::LtU, &low, &x) } else { self.commuted(Op::LtU, &x, &y) };
        let carry = if upper == Type::I64 { carry.unary(Op::ExtendU, upper) } else { carry };
        let op = self.mostly(op, if op == Op::Add { Op::Sub } else { Op::Add });
        let (second, third) = self.either_way(q.clone(), carry);
        let (first, second) =
            if op == Op::Add || self.one_in(8) { self.either_way(p.clone(), second) } else { (p.clone(), second) };
        let high = match self.rng.u8(..5) {
            0 => first.binary(op, third),
            1 => first.binary(op, second.binary(Op::Add, third)),
            _ => first.binary(op, second).binary(op, third),
        };
        let high = self.name(upper, high);
        if self.rng.bool() {
            let test = self.overflow_by_signs(op, upper, [&p, &q, &high]);
            self.use_test(test, upper, high);
        } else {
            self.absorb(upper, high);
        }
        self.absorb(ty, low);
    }

    fn absolute_value(&mut self, ty: Type, x: Expr, other: Expr) -> Expr {
        let sign = self.mostly(x.clone(), other).with(Op::ShrS, ty, i64::from(ty.bits()) - self.mostly(1, 2));
        match self.rng.u8(..3) {
            0 => self.commuted(Op::Xor, &x, &sign).binary(Op::Sub, sign),
            1 => self.commuted(Op::Add, &x, &sign).binary(Op::Xor, sign),
            _ => {
                let (first, second) = self.either_way(Expr::int(ty, 0).binary(Op::Sub, x.clone()), x.clone());
                x.with(self.pick(&ORDERS[..4]), ty, self.pick(&[0, 0, -1, 1, -2])).select(first, second)
            }
        }
    }

    /// Moves each of the low bytes to its place by a shift or a rotation, with the mask before or after.
    fn byte_swap(&mut self, ty: Type, x: Expr, other: Expr) -> Expr {
        let (width, bytes) = (i64::from(ty.bits()), 1 << self.rng.u32(1..=ty.bits().ilog2() - 3));
        let parts = Vec::from_iter((0..bytes).map(|byte: i64| {
            let (from, to) = (8 * byte, 8 * (bytes - 1 - byte));
            let (op, count) = match self.rng.u8(..4) {
                0 => (Op::Rotl, (to - from).rem_euclid(width)),
                1 => (Op::Rotr, (from - to).rem_euclid(width)),
                _ if to > from => (Op::Shl, to - from),
                _ => (Op::ShrU, from - to),
            };
            match self.rng.u32(..12 * bytes as u32) {
                0 => other.clone().with(op, ty, count).with(Op::And, ty, 0xff << to),
                1 => x.clone().with(op, ty, count),
                2 => x.clone().with(op, ty, count).with(Op::And, ty, 0x7f << to),
                3 => x.clone().with(op, ty, count + 8).with(Op::And, ty, 0xff << to),
                kind if kind % 2 == 0 => x.clone().with(Op::And, ty, 0xff << from).with(op, ty, count),
                _ => x.clone().with(op, ty, count).with(Op::And, ty, 0xff << to),
            }
        }));
        self.joined(parts)
    }

    /// Puts together neighbouring bytes of a slot or of the memory, in either order.
    fn number_from_bytes(&mut self, ty: Type) -> Expr {
        let (count, is_swapped) = (self.pick(&[2, 3, 4, ty.bits() / 8]), self.rng.bool());
        let is_raw = !self.pointers.is_empty() && self.rng.bool();
        let (address_type, start) = match is_raw {
            true => (Type::I64, self.slot_address(0, 0)),
            false if self.takes_risk(8) => (Type::I32, Expr::int(Type::I32, MEMORY_BYTES as i64 - 3)),
            false => (Type::I32, self.operand(Type::I32).with(Op::And, Type::I32, 31)),
        };
        let (start, adds) = (self.name(address_type, start), self.one_in(3));
        let parts = (0..count).map(|byte| {
            let (offset, narrow) = match self.rng.u32(..12 * count) {
                0 => (byte / 2, Narrow::U8),
                1 => (byte, Narrow::S8),
                _ => (byte, Narrow::U8),
            };
            let address = start.clone().with(Op::Add, address_type, if adds { offset.into() } else { 0 });
            let access = Access::at(if adds { 0 } else { offset }).narrow(narrow);
            let loaded = self.pick(&[ty, Type::I32]);
            let load = Expr::Load(loaded, Box::new(Place { is_raw, address, access }));
            let load = if loaded == ty { load } else { load.unary(Op::ExtendU, ty) };
            load.with(Op::Shl, ty, 8 * i64::from(if is_swapped { count - 1 - byte } else { byte }))
        });
        let parts = parts.collect();
        self.joined(parts)
    }

    /// An `or` of all the parts, in any grouping.
    fn joined(&mut self, mut parts: Vec<Expr>) -> Expr {
        while let [.., _, _] = parts[..] {
            let [x, y] = [(); 2].map(|()| parts.swap_remove(self.rng.usize(..parts.len())));
            parts.push(x.binary(Op::Or, y));
        }
        parts.remove(0)
    }
}
