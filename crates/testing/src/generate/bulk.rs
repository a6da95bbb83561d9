//! Copies, fills and comparisons of runs that often overlap each other and the plain accesses.

use sheerleg_ir::{AliasClass, Op, Type};

use super::Generator;
use super::places::MEMORY_CLASS;
use crate::MEMORY_BYTES;
use crate::program::{Expr, Statement};

impl Generator<'_> {
    pub fn bulk(&mut self) {
        let is_raw = !self.pointers.is_empty() && self.rng.bool();
        // Only the first 48 bytes of a slot have values.
        let (ty, most) =
            if is_raw { (Type::I64, self.pick(&[15, 31])) } else { (Type::I32, self.pick(&[15, 63, 127, 255])) };
        let size = match self.rng.u8(..3) {
            0 => self.expr(ty, 0).with(Op::And, ty, most),
            _ => Expr::int(ty, self.rng.i64(0..=most + 1)),
        };
        let first = self.run_start(is_raw);
        let second = if self.one_in(4) { first.clone() } else { self.run_start(is_raw) };
        let class = if is_raw || self.rng.bool() { AliasClass::ANY } else { MEMORY_CLASS };
        let [copy, fill] = if is_raw { [Op::CopyBytes, Op::FillBytes] } else { [Op::MemoryCopy, Op::MemoryFill] };
        match self.rng.u8(..4) {
            0 => {
                let byte = if self.one_in(3) { Expr::int(Type::I32, 0) } else { self.expr(Type::I32, 1) };
                self.push(Statement::Bulk(fill, [first, byte, size], class));
            }
            1 => {
                let (result, is_ordered) = (self.variable(Type::I32), self.rng.bool());
                self.push(Statement::CompareBytes { operands: [first, second, size], is_ordered, result });
                let test = self.pick(&[Op::Eq, Op::Ne, Op::LtS, Op::Add]);
                self.absorb(Type::I32, Expr::Get(result).with(test, Type::I32, 0));
            }
            _ => self.push(Statement::Bulk(copy, [first, second, size], class)),
        }
    }

    fn run_start(&mut self, is_raw: bool) -> Expr {
        if is_raw {
            let offset = if self.rng.bool() {
                Expr::int(Type::I64, self.pick(&[0, 0, 4, 8, 16]))
            } else {
                self.expr(Type::I64, 0).with(Op::And, Type::I64, 15)
            };
            return Expr::Slot(self.rng.usize(..self.pointers.len())).binary(Op::Add, offset);
        }
        let index = self.expr(Type::I32, 0).with(Op::And, Type::I32, self.pick(&[0, 7, 127]));
        let start =
            if self.takes_risk(6) { self.pick(&[MEMORY_BYTES as i64 - 64, -16]) } else { self.pick(&[0, 0, 16]) };
        index.with(Op::Add, Type::I32, start)
    }
}
