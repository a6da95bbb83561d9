//! Branches that can be removed: cheap diamonds, intervals, constants that reach a test, and implied conditions.

use sheerleg_ir::Type::I32;
use sheerleg_ir::{Op, Type};

use super::{Focus, TESTS, Writer, edge};
use crate::program::{Exit, Expr};

impl Writer {
    pub fn choice(&mut self, depth: u32) {
        let (first, second, join) = (self.block(), self.block(), self.block());
        match self.between(if self.focus == Focus::Facts { 6 } else { 0 }, 9) {
            0 | 1 => {
                self.branch(self.condition(), first, second);
                let (ty, place) = self.place();
                let mut other = if self.one_in(4) { self.place() } else { (ty, place.clone()) };
                other.1.access.offset += u32::from(self.one_in(8));
                self.arm(first, join, |w| w.store(ty, place));
                self.arm(second, join, |w| w.store(other.0, other.1));
            }
            2 | 3 => {
                let ty = self.int_type();
                let (tested, anchor) = match self.one_in(2) {
                    true => (self.subject(ty), self.anchors[ty as usize]),
                    false => (self.value(ty, 1).with(Op::And, ty, 7).with(Op::Sub, ty, 3), 0),
                };
                let tested = Expr::Get(self.variable_with(ty, tested));
                let [low, high] = [(); 2].map(|()| self.test_near(ty, tested.clone(), anchor));
                let way = self.variable_with(I32, Expr::int(I32, 1));
                self.branch(low, first, join);
                self.open(first);
                // The two ways out may bring different values.
                self.set(way, Expr::int(I32, self.pick(&[1, 1, 2])));
                self.branch(high, second, join);
                self.arm(second, join, |w| w.item(depth));
                self.open(join);
                return self.absorb(I32, Expr::Get(way));
            }
            4 | 5 => self.flag(depth, [first, second, join]),
            6 | 7 => {
                self.branch(self.condition(), first, join);
                self.arm(first, join, |w| (0..w.between(1, 2)).for_each(|_| w.item(depth)));
                self.arm(second, join, |_| {});
            }
            _ => {
                self.branch(self.condition(), first, second);
                [first, second].into_iter().for_each(|arm| self.arm(arm, join, |w| w.item(depth)));
            }
        }
        self.open(join);
    }

    /// Sets a variable, mostly to constants, on paths that meet where it is tested.
    fn flag(&mut self, depth: u32, [first, second, join]: [usize; 3]) {
        let flag = self.variable(I32);
        self.set_flag(flag, 2);
        if self.has_guards && self.one_in(3) {
            self.state();
        }
        let tested = match self.between(0, 3) {
            0 => Expr::Get(flag).with(self.pick(&[Op::Add, Op::And]), I32, self.between(-1, 2)),
            1 => Expr::Get(flag).with(self.pick(&TESTS), I32, self.between(0, 2)),
            _ => Expr::Get(flag),
        };
        match self.one_in(3) {
            true => self.close(Exit::Switch(
                tested,
                [first, second, join].map(edge).into(),
                vec![1, 0, 2, self.pick(&[0, 0, 1, 2])],
            )),
            false => self.branch(tested, first, second),
        }
        self.arm(first, join, |w| w.item(depth));
        self.arm(second, join, |w| w.absorb(I32, Expr::Get(flag)));
    }

    fn set_flag(&mut self, flag: usize, depth: u32) {
        if depth < 2 && (depth == 0 || !self.one_in(3)) {
            let value = if self.one_in(5) { self.condition() } else { Expr::int(I32, self.between(-1, 4)) };
            if self.one_in(3) {
                self.touch_memory();
            }
            return self.set(flag, value);
        }
        let (first, second, join) = (self.block(), self.block(), self.block());
        self.branch(self.condition(), first, second);
        [first, second].into_iter().for_each(|arm| self.arm(arm, join, |w| w.set_flag(flag, depth - 1)));
        self.open(join);
    }

    /// Checks something that a loop does not change, and that other conditions may imply.
    pub fn check_subjects(&mut self) {
        let ty = self.int_type();
        match self.between(0, 5) {
            0 => {
                let other = if self.one_in(3) { self.subject(ty) } else { Expr::int(ty, self.between(-3, 3)) };
                let result =
                    self.without_overflow(self.pick(&[Op::Add, Op::Sub, Op::Mul]), ty, self.subject(ty), other);
                self.absorb(ty, result);
            }
            1 => {
                let op = self.pick(&[Op::DivS, Op::DivU, Op::RemS, Op::RemU]);
                self.absorb(ty, self.subject(ty).binary(op, self.subject(ty)));
            }
            2 => self.check(self.load(ty).with(Op::And, ty, 15).with(Op::Ne, ty, 3)),
            _ => self.check(self.relation(ty)),
        }
    }

    /// An `i32` that is about as often zero as not.
    pub fn condition(&self) -> Expr {
        let ty = self.int_type();
        match self.between(if self.focus == Focus::Facts { 2 } else { 0 }, 7) {
            4 if !self.loops.is_empty() => {
                let counter = self.pick(&self.loops);
                Expr::Get(counter.variable).binary(self.pick(&TESTS), counter.on_trip(self.between(0, 9)))
            }
            0..3 => self.value(ty, 1).with(Op::And, ty, self.pick(&[1, 2, 3])).with(Op::Ne, ty, 0),
            3 => self.relation(ty).binary(self.pick(&[Op::And, Op::Or]), self.relation(ty)),
            _ => self.relation(ty),
        }
    }

    /// A test of the subjects. There are so few that one often settles another.
    fn relation(&self, ty: Type) -> Expr {
        let is_new = self.relations.borrow().is_empty() || !self.one_in(3);
        let relation = if is_new { self.new_relation(ty) } else { self.pick(&self.relations.borrow()) };
        self.relations.borrow_mut().push(relation.clone());
        relation
    }

    fn new_relation(&self, ty: Type) -> Expr {
        // Mostly of one type, so that they meet.
        let ty = if self.one_in(4) { ty } else { self.favourite_type };
        let (x, anchor, step) = (self.subject(ty), self.anchors[ty as usize], self.between(-2, 2));
        match self.between(0, 7) {
            0..3 => x.binary(self.pick(&TESTS), self.subject(ty)),
            3 => self.test_near(ty, x.with(Op::Add, ty, step), anchor),
            4 => x.with(Op::Or, ty, 2).with(Op::And, ty, 7).with(self.pick(&[Op::Eq, Op::Ne]), ty, self.between(0, 7)),
            _ => self.test_near(ty, x, anchor),
        }
    }

    fn test_near(&self, ty: Type, x: Expr, anchor: i64) -> Expr {
        x.with(self.pick(&TESTS), ty, anchor.wrapping_add(self.between(-3, 3)))
    }
}
