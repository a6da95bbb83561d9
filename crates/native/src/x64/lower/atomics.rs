//! Atomic accesses.

use sheerleg_ir::{Op, Value};

use super::Select;
use crate::machine::Rules;
use crate::registers::RegSet;
use crate::x64::abi::{R11, RAX, RCX, RDX};
use crate::x64::rule::Rule;

impl Select<'_> {
    pub(super) fn lower_atomic(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        let gives_old = self.is_needed(value);
        match node.op {
            Op::AtomicLoad => {
                self.def(value);
                self.read(node.x(), Rules::REGISTER);
            }
            Op::AtomicAdd | Op::AtomicSub | Op::AtomicAnd | Op::AtomicOr | Op::AtomicXor if !gives_old => {
                self.read(node.x(), Rules::REGISTER);
                self.read(node.y(), Rules::REGISTER);
                return Rule::AtomicInPlace(super::integer::alu(node.op.applied()), node.atomic_bits() as u8);
            }
            Op::AtomicStore => {
                self.temp();
                self.read(node.x(), Rules::REGISTER);
                self.read(node.y(), Rules::REGISTER);
            }
            Op::AtomicAdd | Op::AtomicSub | Op::AtomicSwap => {
                self.def(value);
                self.read(node.x(), Rules::LATE);
                self.read(node.y(), Rules::TIED);
            }
            Op::AtomicCompareSwap => {
                self.def_in(value, RAX);
                self.read_in(node.x(), RCX);
                self.read_in(node.y(), RAX);
                self.read_in(node.z(), RDX);
            }
            _ => {
                self.def_in(value, RAX);
                self.read_in(node.x(), RCX);
                self.read_in(node.y(), RDX);
                self.clobber(RegSet::from(R11));
            }
        }
        Rule::Atomic(node.op, node.atomic_bits() as u8)
    }
}
