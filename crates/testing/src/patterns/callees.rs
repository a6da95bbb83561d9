//! Small functions of a pointer and a number: for the inliner, for calls with promises, and for slots that share space.

use sheerleg_ir::Type::{I32, I64};
use sheerleg_ir::{Access, AliasClass, CallEffect, Op, Signature, Trap};

use super::Writer;
use super::memory::SHARED_CLASS;
use crate::program::{Callee, Exit, Expr, Place, Routine, Statement};

/// The most that a callee does, in order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Promise {
    Pure,
    Reads,
    Writes,
}

impl Writer {
    /// A function that touches only the 16 bytes at its pointer, and may call the earlier ones and itself.
    pub fn callee(mut self, earlier: &[Routine], promises: &[Promise]) -> (Routine, Promise) {
        let promise = self.pick(&[Promise::Pure, Promise::Reads, Promise::Writes, Promise::Writes]);
        let (pointer, x) = (Expr::Get(self.parameter(I64)), self.parameter(I64));
        let word = |address: &Expr, offset| Place {
            is_raw: true,
            address: address.clone(),
            access: Access::at(offset).class(SHARED_CLASS),
        };
        let mix = |value: Expr| Statement::Set(x, Expr::Get(x).with(Op::Mul, I64, 3).binary(Op::Add, value));
        let levels = Expr::Get(self.variable_with(I64, Expr::Get(x).with(Op::And, I64, 3)));
        let slot = self.one_in(2).then_some(Expr::Slot(0));
        if let Some(slot) = &slot {
            self.routine.slots.push(16);
            self.push(Statement::Store(word(slot, 0), I64, Expr::Get(x)));
            self.push(Statement::Store(word(slot, 8), I64, Expr::int(I64, self.between(0, 999))));
        }
        for _ in 0..self.between(1, 2) {
            let offset = self.pick(&[0, 8, 4]);
            let target = slot.as_ref().unwrap_or(&pointer);
            let suitable: Vec<_> = (0..earlier.len()).filter(|&index| promises[index] <= promise).collect();
            match self.between(0, 7) {
                0..4 if !suitable.is_empty() => {
                    let (chosen, result) = (self.pick(&suitable), self.variable(I64));
                    let callee = if self.one_in(2) { Callee::Inlined(chosen) } else { Callee::Direct(chosen) };
                    self.push(Statement::Call {
                        callee,
                        args: vec![target.clone(), Expr::Get(x)],
                        results: vec![result],
                    });
                    self.push(mix(Expr::Get(result)));
                }
                0 | 4 if promise == Promise::Writes => {
                    self.push(Statement::Store(word(&pointer, offset), I64, Expr::Get(x)))
                }
                1 | 5 if promise == Promise::Writes => {
                    let fails = Expr::Get(x).with(Op::And, I64, 15).with(Op::Eq, I64, 9);
                    self.push(Statement::TrapIf(fails, Trap::User(earlier.len() as u8)));
                }
                6 => {
                    let (deeper, rest, result) = (self.block(), self.block(), self.variable(I64));
                    self.branch(levels.clone().unary(Op::Wrap, I32), deeper, rest);
                    self.arm(deeper, rest, |w| {
                        let args = vec![target.clone(), levels.with(Op::Sub, I64, 1)];
                        w.push(Statement::Call { callee: Callee::Direct(earlier.len()), args, results: vec![result] });
                        w.push(mix(Expr::Get(result)));
                    });
                    self.open(rest);
                    break;
                }
                _ if promise > Promise::Pure => self.push(mix(Expr::Load(I64, word(&pointer, offset).into()))),
                _ => self.push(mix(Expr::int(I64, self.between(0, 99)))),
            }
        }
        if let Some(slot) = slot {
            // An index keeps the slot in memory. Nothing changes it again before the call ends.
            let index = Expr::Get(x).with(Op::And, I64, self.pick(&[0, 8, 8]));
            let access = Access { is_immutable: self.one_in(2), class: AliasClass::ANY, ..Access::default() };
            let place = Place { access, ..word(&slot.binary(Op::Add, index), 0) };
            self.push(mix(Expr::Load(I64, place.into())));
        }
        self.close(Exit::Return(vec![Expr::Get(x)]));
        (self.finish(format!("callee{}", earlier.len())), promise)
    }

    pub fn call(&mut self) {
        let chosen = self.between(0, self.promises.len() as i64 - 1) as usize;
        let callee = match (self.between(0, 4), self.promises[chosen]) {
            (4, _) => {
                let other = Expr::Function(self.between(0, self.promises.len() as i64 - 1) as usize);
                Callee::Indirect(
                    self.condition().select(Expr::Function(chosen), other),
                    Signature::new(&[I64; 2], &[I64]),
                )
            }
            (0, _) => Callee::Direct(chosen),
            (1, _) => Callee::Inlined(chosen),
            (_, Promise::Pure) => Callee::Promised(chosen, CallEffect::Pure),
            (_, Promise::Reads) => Callee::Promised(chosen, CallEffect::Reads),
            (_, Promise::Writes) => Callee::Promised(chosen, CallEffect::Writes(SHARED_CLASS)),
        };
        let args = vec![Expr::Get(self.memory.shared), self.value(I64, 0)];
        // The same call again may give the same, unless what comes between matters to it.
        for is_repeat in [false, true].into_iter().take(self.between(1, 2) as usize) {
            if is_repeat {
                self.touch_memory();
            }
            let result = self.variable(I64);
            self.push(Statement::Call { callee: callee.clone(), args: args.clone(), results: vec![result] });
            self.absorb(I64, Expr::Get(result));
        }
    }
}
