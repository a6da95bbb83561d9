//! Addressing modes, loads and stores.

use sheerleg_ir::{Node, Op, Value};

use super::Select;
use crate::aarch64::rule::{Address, Rule, Template};
use crate::aarch64::word::{Extend, Field, Transfer};
use crate::machine::{Rules, Vreg};

impl Select<'_> {
    #[inline]
    pub(super) fn lower_load(&mut self, load: &Node, transfer: Transfer) -> Rule {
        match self.indexed(load, transfer) {
            Some(template) => Rule::Compute(template),
            None => Rule::Load(transfer, self.address(load)),
        }
    }

    pub(super) fn lower_store(&mut self, store: &Node) -> Rule {
        let bits = store.access().bits(store.ty);
        let value = self.low_bits_source(store.y(), bits);
        let transfer = self.store_of(value, bits);
        if let Some(template) = self.indexed(store, transfer) {
            return Rule::Effect(self.input_or_zero(template, Field::D, value));
        }
        let (address, may_straddle) = (self.address(store), self.may_straddle(store, transfer));
        self.store_at(transfer, address, value, may_straddle)
    }

    pub(super) fn lower_piece(&mut self, store: &Node, value: Vreg, is_vector: bool) -> Rule {
        let (transfer, address) = (Transfer::store(is_vector, store.ty.bits()), self.address(store));
        self.read_fresh(value, Rules::REGISTER);
        Rule::Store { transfer, address, is_zero: false, may_straddle: self.may_straddle(store, transfer) }
    }

    fn may_straddle(&self, store: &Node, transfer: Transfer) -> bool {
        store.op == Op::MemoryStore && self.alignment(store) < u32::from(transfer.scale)
    }

    /// A zero of any scalar type comes from the zero register.
    pub(super) fn store_of(&self, value: Value, bits: u32) -> Transfer {
        Transfer::store(self.function[value].ty.is_float_or_vector() && !self.is_zero(value), bits)
    }

    pub(super) fn store_at(&mut self, transfer: Transfer, address: Address, value: Value, may_straddle: bool) -> Rule {
        let is_zero = self.is_zero(value);
        if !is_zero {
            self.read_int(value);
        }
        Rule::Store { transfer, address, is_zero, may_straddle }
    }

    /// How many low bits of an access's distance from the memory base are sure to be zero.
    fn alignment(&self, access: &Node) -> u32 {
        let (pointer, offset) = (&self.function[access.x()], access.access().offset);
        let possible = match (pointer.op, pointer.constant()) {
            (_, Some(constant)) => return (constant.bits() + u64::from(offset)).trailing_zeros(),
            (Op::Shl, _) => u64::MAX << (self.signed(pointer.y()).unwrap_or(0) & 31),
            _ => self.function.possible_bits(access.x()),
        };
        (possible | u64::from(offset)).trailing_zeros()
    }

    /// Adds the operand of an address.
    #[inline]
    fn address(&mut self, access: &Node) -> Address {
        let (mut pointer, offset) = (access.x(), access.access().offset);
        let node = &self.function[pointer];
        if matches!(access.op, Op::MemoryLoad | Op::MemoryStore) {
            if let Some(sum) = node.constant().and_then(|constant| offset.checked_add(constant.bits() as u32)) {
                return Address::FixedMemory(sum);
            }
            self.read_int(pointer);
            return Address::Memory(offset);
        }
        let Ok(mut offset) = i32::try_from(offset) else {
            self.read_int(pointer);
            return Address::FarRaw(offset);
        };
        if node.op == Op::Add
            && self.is_spare(pointer)
            && let Some(sum) = self.signed(node.y()).and_then(|term| offset.checked_add(term.try_into().ok()?))
        {
            (pointer, offset) = (node.x(), sum);
        }
        let base = &self.function[pointer];
        if base.op == Op::StackAddress && offset.unsigned_abs() < 1 << 29 {
            return Address::StackArea(offset + base.number() as i32);
        }
        self.read_int(self.reference_behind(pointer));
        Address::Raw(offset)
    }

    /// A raw access to a base plus an index, whose operands this adds.
    #[inline]
    fn indexed(&mut self, access: &Node, transfer: Transfer) -> Option<Template> {
        let sum = &self.function[access.x()];
        let is_raw = matches!(access.op, Op::Load | Op::Store) && access.access().offset == 0;
        if !is_raw || sum.op != Op::Add || !self.is_spare(access.x()) || self.signed(sum.y()).is_some() {
            return None;
        }
        let is_scaled = |term: Value| {
            let node = &self.function[term];
            node.op == Op::Shl && self.is_spare(term) && self.signed(node.y()) == Some(transfer.scale.into())
        };
        let (base, index) = if is_scaled(sum.x()) { (sum.y(), sum.x()) } else { (sum.x(), sum.y()) };
        let is_scaled = is_scaled(index);
        let index = if is_scaled { self.function[index].x() } else { index };
        let template = match self.function[index] {
            node if node.op == Op::ExtendS && self.is_spare(index) => {
                self.input(transfer.indexed(Extend::Sxtw, is_scaled), Field::M, node.x())
            }
            _ => self.input(transfer.indexed(Extend::Uxtx, is_scaled), Field::M, index),
        };
        self.read(base, Rules::REGISTER);
        Some(template.reading(Field::N))
    }
}
