//! Frame states, guards and checked arithmetic.
//!
//! Most checks count down a word of memory and fail when it reaches zero, so that an input can choose any one of them.

use sheerleg_ir::{Access, AliasClass, Op, Type};

use super::Generator;
use crate::outcome::COUNTDOWN;
use crate::program::{Expr, Place, State, Statement, Var};

/// A state variable that has been set.
#[derive(Clone)]
pub(super) struct KnownState {
    index: usize,
    /// It has its state for as long as this is in scope.
    marker: Var,
    block: usize,
    /// The loops around it.
    nesting: (u64, usize),
    types: Vec<Type>,
    parent: Option<usize>,
}

impl Generator<'_> {
    pub fn speculate(&mut self) {
        let state = self.state();
        let reason = self.next_reason;
        self.next_reason += 1;
        match self.rng.u8(..8) {
            0..4 => {
                let passes = self.count_toward_failure();
                self.push(Statement::Guard(passes, state, reason));
            }
            4 => {
                let passes =
                    if self.one_in(4) { self.condition(1) } else { self.rare_condition().with(Op::Eq, Type::I32, 0) };
                // The second is redundant, unless the statement between changes it.
                self.push(Statement::Guard(passes.clone(), state, reason));
                self.statement();
                self.push(Statement::Guard(passes, state, reason));
            }
            _ => self.checked(state, reason),
        }
    }

    fn count_toward_failure(&mut self) -> Expr {
        let place = Place {
            is_raw: false,
            address: Expr::int(Type::I32, 0),
            access: Access::at(COUNTDOWN as u32).class(AliasClass(77)),
        };
        let count = Expr::Load(Type::I32, Box::new(place.clone()));
        self.push(Statement::Store(place, Type::I32, count.clone().with(Op::Sub, Type::I32, 1)));
        count
    }

    fn checked(&mut self, state: usize, reason: u16) {
        let (ty, op) = (self.int_type(), self.pick(&[Op::CheckedAdd, Op::CheckedSub, Op::CheckedMul]));
        let half = i64::from(ty.bits() / 2 + 1);
        let (mut x, mut y) = (self.expr(ty, 0), self.expr(ty, 0));
        if !self.one_in(8) {
            let extreme = Expr::int(ty, (ty.mask() / 2 + u64::from(op == Op::CheckedSub)) as i64);
            x = self.count_toward_failure().select(x.with(Op::ShrS, ty, half), extreme);
            y = if self.rng.bool() {
                Expr::int(ty, self.rng.i64(2..300))
            } else {
                y.with(Op::ShrU, ty, half).with(Op::Or, ty, 2)
            };
        }
        let result = self.destination(ty);
        self.push(Statement::Checked { op, operands: [x, y], state, reason, result });
    }

    /// A state variable that has a state here: an old one, perhaps with new values, or a new one.
    fn state(&mut self) -> usize {
        let is_known = |state: &&KnownState| {
            self.scope.contains(&state.marker)
                && (!self.settings.irreducible || [0, self.current].contains(&state.block))
        };
        let known: Vec<_> = self.states.iter().filter(is_known).cloned().collect();
        let (old, nesting) = (self.rng.choice(known), (self.frequency, self.escapes.len()));
        let state = match old {
            Some(old) if self.rng.bool() => return old.index,
            Some(old) if old.nesting == nesting && !self.settings.irreducible && self.rng.bool() => old,
            _ => {
                let count = self.rng.usize(..=self.scope.len().min(40));
                let (types, marker) = ((0..count).map(|_| self.ty()).collect(), self.variable(Type::I32));
                self.push(Statement::Set(marker, Expr::int(Type::I32, 7)));
                self.scope.push(marker);
                let parent = old.map(|old| old.index).filter(|_| self.rng.bool());
                let state =
                    KnownState { index: self.states.len(), marker, block: self.current, nesting, types, parent };
                self.states.push(state.clone());
                state
            }
        };
        let values = self.exprs(&state.types);
        self.push(Statement::State(State { index: state.index, values, parent: state.parent }));
        self.routine.state_count = self.states.len();
        state.index
    }
}
