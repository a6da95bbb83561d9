//! Atomic accesses to the stack slots, among the plain ones.

use sheerleg_ir::{Access, Op, Type};

use super::Generator;
use crate::program::{Expr, Place, Statement};

impl Generator<'_> {
    pub fn atomic(&mut self) {
        let ops: Vec<_> = Op::ALL.iter().copied().filter(|op| op.is_atomic()).collect();
        let (op, ty) = (self.pick(&ops), self.int_type());
        let access = Access { narrow: self.narrow(ty), ..Access::default() };
        let (slot, bytes) = (self.rng.usize(..self.pointers.len()), i64::from(access.bits(ty) / 8));
        let offset = self.expr(Type::I64, 0).with(Op::And, Type::I64, 31 & -bytes);
        let address = Expr::Slot(slot).binary(Op::Add, offset);
        let mut operands = vec![address.clone()];
        operands.extend(self.exprs(&[ty; 2][..op.arity().unwrap_or(1) - 1]));
        if op == Op::AtomicCompareSwap && self.rng.bool() {
            operands[1] = Expr::Load(ty, Box::new(Place { is_raw: true, address, access }));
        }
        let old = (op != Op::AtomicStore && !self.one_in(4)).then(|| self.destination(ty));
        self.push(Statement::Atomic { op, ty, operands, narrow: access.narrow, old });
        if self.one_in(4) {
            self.push(Statement::Fence);
        }
    }
}
