//! Statements that leave control where it is.

use sheerleg_ir::{Convention, Op, Signature, Trap, Type};

use super::Generator;
use super::expressions::exact;
use crate::program::{Callee, Exit, Expr, Statement, Var};

/// The most statements that one call site may run, over all its executions.
const CALL_BUDGET: u64 = 1500;

impl Generator<'_> {
    pub fn statement(&mut self) {
        if self.settings.guards && self.one_in(3) {
            return self.speculate();
        }
        let (ty, depth) = (self.ty(), self.rng.u32(1..4));
        let is_idiom = self.settings.mostly_idioms && !self.one_in(8);
        match if is_idiom { self.pick(&[26, 27, 28, 28, 28, 28]) } else { self.rng.u8(..32) } {
            0..4 => {
                let (place, value) = (self.place(ty, depth / 2), self.expr(ty, depth - 1));
                self.push(Statement::Store(place, ty, exact(ty, value)));
            }
            4 | 5 => self.modify_in_place(),
            6..10 => self.call(),
            10 | 11 => self.rotate(ty),
            12 => {
                let (condition, trap) = (self.rare_condition(), self.trap());
                self.push(Statement::TrapIf(condition, trap));
            }
            13 if !self.pointers.is_empty() => {
                let (pointer, slot) = (self.pick(&self.pointers.clone()), self.rng.usize(..self.pointers.len()));
                let address = self.slot_address(slot, 1);
                self.push(Statement::Set(pointer, address));
            }
            14 if self.settings.context => self.with_other_context(),
            15 if self.one_in(4) => {
                let bytes = self.pick(&[8, 4096, 20_000]);
                self.push(Statement::ProbeStack(bytes));
            }
            30 | 31 if self.settings.atomics && !self.pointers.is_empty() => self.atomic(),
            26 if self.settings.vectors => {
                let product = self.lane_product(depth - 1);
                self.absorb(Type::V128, product);
            }
            27 if self.settings.vectors => self.bulk(),
            28 | 29 => self.spelled_operation(),
            16..22 => {
                let value = self.expr(ty, depth);
                let variable = self.destination(ty);
                self.push(Statement::Set(variable, value));
            }
            _ => {
                let mixed = self.expr(ty, depth);
                self.absorb(ty, mixed);
            }
        }
    }

    /// Mixes a value into a variable, so that both stay observable.
    pub fn absorb(&mut self, ty: Type, value: Expr) {
        let statement = match self.variable_of(ty) {
            Some(variable) => Statement::Set(variable, self.mix(ty, Expr::Get(variable), value)),
            None => Statement::Set(self.destination(ty), value),
        };
        self.push(statement);
    }

    /// An old variable, or a new one that the caller must set at once.
    pub fn destination(&mut self, ty: Type) -> Var {
        self.variable_of(ty).filter(|_| !self.one_in(3)).unwrap_or_else(|| {
            let variable = self.variable(ty);
            self.scope.push(variable);
            variable
        })
    }

    /// A condition that is seldom true, and never unless the program may trap.
    pub fn rare_condition(&mut self) -> Expr {
        let ty = self.int_type();
        let x = self.expr(ty, 1);
        match self.rng.u8(..3) {
            _ if self.takes_risk(5) => self.condition(1),
            _ if self.takes_risk(2) => x.with(Op::And, ty, 31).with(Op::Eq, ty, 13),
            0 => x.with(Op::Or, ty, 4).with(Op::And, ty, 6).with(Op::Eq, ty, 0),
            1 => x.with(Op::ShrU, ty, 20).with(Op::GeU, ty, 1 << (ty.bits() - 20)),
            _ => x.unary(Op::Popcnt, ty).with(Op::LtS, ty, 0),
        }
    }

    pub fn trap(&mut self) -> Trap {
        let user = Trap::User(self.rng.u8(..));
        self.pick(&[Trap::Unreachable, Trap::TableOutOfBounds, Trap::NullCall, user])
    }

    /// Load, operate and store at one address. Sometimes another statement comes between, or the old value is kept.
    fn modify_in_place(&mut self) {
        let ty = self.int_type();
        let place = self.place(ty, 0);
        let mut old = Expr::Load(ty, Box::new(place.clone()));
        if self.one_in(3) {
            let variable = self.destination(ty);
            self.push(Statement::Set(variable, std::mem::replace(&mut old, Expr::Get(variable))));
            if self.rng.bool() {
                self.statement();
            }
        }
        let (op, other) = (self.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Shl]), self.rng.u32(..2));
        let other = self.expr(ty, other);
        let new = if self.one_in(4) { other.binary(op, old) } else { old.binary(op, other) };
        self.push(Statement::Store(place, ty, new));
    }

    /// Permutes variables, which in a loop makes cycles of moves.
    fn rotate(&mut self, ty: Type) {
        let ring: Vec<_> = (0..self.rng.usize(2..6)).filter_map(|_| self.variable_of(ty)).collect();
        let spare = [self.variable(ty)];
        if !ring.is_empty() {
            for (&to, &from) in spare.iter().chain(&ring).zip(ring.iter().chain(&spare)) {
                self.push(Statement::Set(to, Expr::Get(from)));
            }
        }
    }

    fn with_other_context(&mut self) {
        let (saved, other) = (self.variable(Type::I64), self.expr(Type::I64, 1));
        self.push(Statement::Set(saved, Expr::Context));
        self.push(Statement::SetContext(other));
        self.call();
        self.absorb(Type::I64, Expr::Context);
        self.push(Statement::SetContext(Expr::Get(saved)));
    }

    fn call(&mut self) {
        let Some((mut callee, signature)) = self.callee(|_| true) else { return };
        // A failed guard ends the function that it has been inlined into, which the evaluator does not know.
        if let Callee::Direct(chosen) = callee
            && (1..30).contains(&self.callees[chosen].blocks.len())
            && !self.settings.guards
            && self.one_in(3)
        {
            callee = Callee::Inlined(chosen);
        }
        let args = self.exprs(&signature.params);
        let results = signature.results.iter().map(|&ty| self.destination(ty)).collect();
        self.push(Statement::Call { callee, args, results });
    }

    /// A tail call, if the function may make one.
    pub fn tail_call(&mut self) -> Option<Exit> {
        let own = Some(self.routine.signature.clone()).filter(|own| own.convention == Convention::Fast)?;
        let (callee, signature) =
            self.callee(|other| other.convention == own.convention && other.results == own.results)?;
        Some(Exit::TailCall(callee, self.exprs(&signature.params)))
    }

    fn callee(&mut self, suits: impl Fn(&Signature) -> bool) -> Option<(Callee, Signature)> {
        let callees = self.callees;
        let is_allowed = |&callee: &usize| {
            (self.settings.host_calls || !callees[callee].blocks.is_empty())
                && suits(&callees[callee].signature)
                && self.callee_costs[callee] * self.frequency <= CALL_BUDGET
        };
        let allowed: Vec<_> = (0..callees.len()).filter(is_allowed).collect();
        let chosen = *self.rng.choice(&allowed)?;
        let signature = &callees[chosen].signature;
        let twin = *allowed.iter().find(|&&twin| callees[twin].signature == *signature).unwrap_or(&chosen);
        self.cost += self.frequency * self.callee_costs[chosen].max(self.callee_costs[twin]);
        let callee = match self.one_in(3) {
            true => {
                let address = self.condition(0).select(Expr::Function(chosen), Expr::Function(twin));
                Callee::Indirect(address, signature.clone())
            }
            false => Callee::Direct(chosen),
        };
        Some((callee, signature.clone()))
    }

    /// Mostly leaves, as arguments and results are.
    pub fn exprs(&mut self, types: &[Type]) -> Vec<Expr> {
        let shallow = |&ty| {
            let depth = self.one_in(4).into();
            self.expr(ty, depth)
        };
        types.iter().map(shallow).collect()
    }
}
