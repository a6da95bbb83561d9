//! Copies and constants.

use sheerleg_ir::{Op, Type, Value};

use super::Emitter;
use crate::aarch64::abi::{SCRATCH, SP, V30, ZERO, is_float};
use crate::aarch64::word::{
    ADD, Extend, FMOV_FROM_INT, FMOV_IMMEDIATE, FMOV_TO_INT, MOV, Transfer, Word, is_wide, load_literal,
};
use crate::aarch64::{immediates, neon};
use crate::allocate::{Move, Place};
use crate::registers::Reg;

impl Emitter<'_> {
    pub(super) fn step(&mut self, step: &Move) {
        match (step.to, step.from) {
            (Place::Reg(a), Place::Reg(b)) if step.is_swap => {
                self.put_all([(SCRATCH, a), (a, b), (b, SCRATCH)].map(|(to, from)| MOV.wide(true).d(to).m(from)));
            }
            (Place::Reg(to), Place::Reg(from)) => self.copy(step.ty, to, from),
            (Place::Reg(to), Place::Slot(from)) => {
                self.access(Transfer::load(is_float(to), step.ty.bits()), to, SP, self.slot(from));
            }
            (Place::Reg(to), Place::Constant(constant)) => self.materialize(to, constant),
            (Place::Slot(to), Place::Reg(from)) => self.spill(step.ty, to, from),
            (Place::Slot(to), Place::Constant(constant)) => self.store_constant(step.ty, to, constant),
            (Place::Slot(_), Place::Slot(_)) | (Place::Constant(_), _) => {
                unreachable!("the resolver makes no such move")
            }
        }
    }

    #[inline]
    fn slot(&self, slot: u32) -> i64 {
        (self.p.frame.slots + 8 * slot).into()
    }

    #[inline]
    fn spill(&mut self, ty: Type, slot: u32, from: Reg) {
        self.access(Transfer::store(is_float(from), ty.bits()), from, SP, self.slot(slot));
    }

    fn store_constant(&mut self, ty: Type, slot: u32, constant: Value) {
        if self.p.function[constant].constant().is_some_and(|constant| constant.bits() == 0) {
            return self.spill(ty, slot, ZERO);
        }
        let mut holder = if ty == Type::V128 { V30 } else { SCRATCH };
        self.materialize(holder, constant);
        self.own.memory.forget_cursors();
        if Transfer::store(false, ty.bits()).at(self.slot(slot)).is_none() {
            // The offset needs the scratch register.
            self.copy(ty, V30, holder);
            holder = V30;
        }
        self.spill(ty, slot, holder);
    }

    /// Copies between registers of either class.
    #[inline]
    pub(super) fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        let wide = is_wide(ty);
        let word = match (is_float(to), is_float(from)) {
            _ if to == from => return,
            (false, false) => MOV.wide(wide).m(from),
            (true, true) => neon::ORR.n(from).m(from),
            (true, false) => FMOV_FROM_INT.wide(wide).double(wide).n(from),
            (false, true) => FMOV_TO_INT.wide(wide).double(wide).n(from),
        };
        self.put(word.d(to));
    }

    #[inline]
    fn materialize(&mut self, to: Reg, constant: Value) {
        let node = &self.p.function[constant];
        match node.constant() {
            Some(number) if is_float(to) => self.float(to, node.ty, number.bits()),
            Some(number) => self.integer(to, number.bits()),
            None if node.op == Op::StackAddress => {
                self.with_constant(ADD.wide(true).d(to).n(SP), (self.p.frame.stack_area + node.number()).into());
            }
            None => match self.p.function.vector_constant(constant) {
                Some(bits) => self.vector_constant(to, bits),
                None => self.function_address(to, node.callee()),
            },
        }
    }

    #[inline]
    pub(super) fn integer(&mut self, to: Reg, bits: u64) {
        immediates::integer(bits, |word| self.put(word.d(to)));
    }

    /// Completes an addition, subtraction or comparison with any constant.
    pub(super) fn with_constant(&mut self, word: Word, constant: i64) {
        let word = word.immediate(constant).unwrap_or_else(|| {
            self.integer(SCRATCH, constant as u64);
            word.extended(Extend::Uxtx, 0).m(SCRATCH)
        });
        self.put(word);
    }

    /// Puts a scalar of any type in a float register.
    pub(super) fn float(&mut self, to: Reg, ty: Type, bits: u64) {
        if bits == 0 {
            self.vector_constant(to, 0);
        } else if let Some(byte) = immediates::float_byte(bits, is_wide(ty)) {
            self.put(FMOV_IMMEDIATE.double(is_wide(ty)).or(u32::from(byte) << 13).d(to));
        } else if immediates::integer_cost(bits) == 1 {
            self.integer(SCRATCH, bits);
            self.copy(ty, to, SCRATCH);
        } else {
            self.literal(to, ty, bits.into());
        }
    }

    pub(super) fn vector_constant(&mut self, to: Reg, bits: u128) {
        match immediates::vector(bits) {
            Some(word) => self.put(word.d(to)),
            None => self.literal(to, Type::V128, bits),
        }
    }

    fn literal(&mut self, to: Reg, ty: Type, bits: u128) {
        let offset = self.out.pool(bits, (ty.bits() / 8) as u8);
        self.load_data(load_literal(ty).d(to), offset);
    }

    pub(super) fn load_data(&mut self, load: Word, offset: u32) {
        self.out.reach_data(load, offset);
        // If the data is far, the load takes a cursor's register.
        self.own.memory.forget_cursors();
    }
}
