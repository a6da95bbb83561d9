//! Addressing modes, loads and stores.

use sheerleg_ir::{Node, Op, Type, Value};

use super::Select;
use super::integer::alu;
use crate::machine::Rules;
use crate::x64::rule::{Address, Base, Rule, Source, Space};

/// A value as `base + (index << scale) + displacement`.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub base: Option<Value>,
    pub index: Option<(Value, u8)>,
    pub displacement: i32,
}

impl Select<'_> {
    pub(super) fn lower_load(&mut self, load: Value) -> Rule {
        let node = self.function[load];
        self.def(load);
        Rule::Extend(node.ty, node.access().narrow, Source::Memory(self.address(&node, Rules::REGISTER)))
    }

    pub(super) fn lower_store(&mut self, store: &Node) -> Rule {
        if self.function[store.y()].op == Op::VectorUnary
            && let Some(rule) = self.lower_lane_store(store)
        {
            return rule;
        }
        let bits = store.access().bits(store.ty) as u8;
        let stored = &self.function[store.y()];
        if stored.op == Op::Bswap && store.access().narrow.is_none() && self.can_absorb(store.y()) {
            let address = self.address(store, Rules::REGISTER);
            self.read_int(stored.x(), Rules::REGISTER);
            return Rule::StoreSwapped(store.ty, address);
        }
        let update = self.find_update(store);
        let address = self.address(store, Rules::REGISTER);
        let value = update.map_or_else(|| self.low_bits_source(store.y(), bits.into()), |(_, other)| other);
        let source = self.immediate(value).map_or_else(
            || {
                self.read_int(value, Rules::REGISTER);
                Source::Operand
            },
            Source::Immediate,
        );
        match update {
            Some((op, _)) => Rule::Update(alu(op), bits, address, source),
            None => Rule::Store(store.ty, bits, address, source),
        }
    }

    /// Absorbs `load(a) op y` into a store to `a`, and gives the operation and `y`.
    fn find_update(&mut self, store: &Node) -> Option<(Op, Value)> {
        let node = self.function[store.y()];
        if !matches!(node.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor) || !self.can_absorb(store.y()) {
            return None;
        }
        let reads_target = |&(load, _): &(Value, Value)| {
            let (load_node, access) = (&self.function[load], store.access());
            self.is_fusable_load(load)
                && (load_node.access().bits(store.ty) < 32 || !self.may_wait_for_store(load))
                && load_node.x() == store.x()
                && (load_node.access().offset, load_node.access().bits(store.ty))
                    == (access.offset, access.bits(store.ty))
        };
        let orders = [(node.x(), node.y()), (node.y(), node.x())];
        let (load, other) = orders.into_iter().take(if node.op == Op::Sub { 1 } else { 2 }).find(reads_target)?;
        self.absorb_load(load);
        Some((node.op, other))
    }

    #[inline]
    pub(super) fn is_fusable_load(&self, value: Value) -> bool {
        self.can_absorb_load(value) && i32::try_from(self.function[value].access().offset).is_ok()
    }

    /// Whether a value is a load of its type's whole width, which the instruction being selected may perform.
    #[inline]
    pub(super) fn is_whole_load(&self, value: Value) -> bool {
        self.is_fusable_load(value) && self.function[value].access().narrow.is_none()
    }

    #[inline]
    pub(super) fn fuse_load(&mut self, load: Value, rules: Rules) -> Source {
        self.absorb_load(load);
        Source::Memory(self.address(&self.function[load], rules))
    }

    /// Adds the operands of a load's or store's address.
    pub(super) fn address(&mut self, access: &Node, rules: Rules) -> Address {
        let (space, sum) = self.locate(access);
        if i32::try_from(access.access().offset).is_ok() {
            return self.add_sum(space, sum, rules);
        }
        self.temp();
        Address { base: Base::Far, ..self.add_sum(space, sum, rules) }
    }

    /// Whether arithmetic had better not read a value from memory itself, lest it lengthen a chain around a loop.
    ///
    /// On Zen 4, a `mov` gets what a recent store wrote about ten times as soon as arithmetic does, unless the address
    /// has an index register. On Zen 5 both take one cycle, and the `mov` costs next to nothing.
    #[inline]
    pub(super) fn may_wait_for_store(&self, value: Value) -> bool {
        if !self.is_in_loop {
            return false;
        }
        let node = &self.function[value];
        match self.is_fusable_load(value).then(|| self.locate(node)) {
            Some((space, sum)) => sum.index.is_none() && (sum.base.is_some() || space == Space::StackArea),
            // It may have been spilled on the way round.
            None => node.op == Op::Param && self.is_loop_phi(value),
        }
    }

    #[inline]
    fn locate(&self, access: &Node) -> (Space, Sum) {
        let (pointer, offset) = (access.x(), access.access().offset);
        let space = if matches!(access.op, Op::Load | Op::Store) { Space::Raw } else { Space::Memory };
        let displacement = offset as i32;
        let whole = Sum { base: Some(pointer), index: None, displacement };
        match (space, self.function[pointer].op) {
            _ if displacement < 0 => (space, whole),
            (Space::Raw, _) => {
                let mut sum = self.split(pointer, Type::I64, displacement);
                sum.base = sum.base.map(|base| self.reference_behind(base));
                match sum.base.map(|base| &self.function[base]).filter(|base| base.op == Op::StackAddress) {
                    Some(slot) if sum.displacement.unsigned_abs() < 1 << 29 => (
                        Space::StackArea,
                        Sum { base: None, displacement: sum.displacement + slot.number() as i32, ..sum },
                    ),
                    _ => (Space::Raw, sum),
                }
            }
            (_, Op::Add | Op::Shl | Op::Wrap) if offset == 0 => match self.split(pointer, Type::I32, 0) {
                Sum { base: Some(base), .. } if base == pointer => (Space::Memory, whole),
                sum => (Space::WrappingMemory, sum),
            },
            _ => (Space::Memory, self.split_without_wrapping(pointer, displacement).unwrap_or(whole)),
        }
    }

    /// A static offset must not wrap with the address, so only a sum that is known not to can join it.
    #[inline]
    fn split_without_wrapping(&self, pointer: Value, offset: i32) -> Option<Sum> {
        if let Some(constant) = self.immediate(pointer) {
            return Some(Sum {
                base: None,
                index: None,
                displacement: offset.checked_add(constant).filter(|_| constant >= 0)?,
            });
        }
        let (index, scale) = self.scaled(pointer)?;
        (self.function.possible_bits(index) << scale <= Type::I32.mask()).then_some(Sum {
            base: None,
            index: Some((index, scale)),
            displacement: offset,
        })
    }

    pub(super) fn add_sum(&mut self, space: Space, sum: Sum, rules: Rules) -> Address {
        sum.base.into_iter().chain(sum.index.map(|(index, _)| index)).for_each(|part| self.read(part, rules));
        Address {
            space,
            base: if sum.base.is_some() { Base::Register } else { Base::None },
            scale: sum.index.map(|(_, scale)| scale),
            displacement: sum.displacement,
        }
    }

    /// Splits `value + displacement`, modulo the width of `ty`.
    #[inline]
    pub(super) fn split(&self, value: Value, ty: Type, mut displacement: i32) -> Sum {
        let rest = self.strip(value, ty, &mut displacement);
        let node = &self.function[rest];
        if node.op == Op::Add
            && self.is_spare(rest)
            && (self.function.use_count(rest) <= 3 || self.has_lasting_terms(node))
        {
            return self.split_addition(node, ty, displacement);
        }
        match self.scaled(rest) {
            Some(scaled) => {
                Sum { base: None, index: Some(self.strip_index(scaled, ty, &mut displacement)), displacement }
            }
            None => Sum { base: Some(rest), index: None, displacement },
        }
    }

    /// Whether a sum's terms are in registers throughout a loop, so that each of its many users may as well add them.
    fn has_lasting_terms(&self, add: &Node) -> bool {
        let is_lasting = |term: Value| {
            let term = self.strip_width(self.scaled(term).map_or(term, |(index, _)| index), add.ty);
            self.function[term].op == Op::Param || !self.is_local(term)
        };
        self.is_in_loop && is_lasting(add.x()) && is_lasting(add.y())
    }

    pub(super) fn split_addition(&self, add: &Node, ty: Type, mut displacement: i32) -> Sum {
        let [x, y] = [add.x(), add.y()].map(|term| self.strip(term, ty, &mut displacement));
        let (base, scaled) = match (self.scaled(x), self.scaled(y)) {
            (_, Some(scaled)) => (x, scaled),
            (Some(scaled), None) => (y, scaled),
            (None, None) => (x, (y, 0)),
        };
        Sum { base: Some(base), index: Some(self.strip_index(scaled, ty, &mut displacement)), displacement }
    }

    /// Takes a constant off an index, for the displacement to add at the index's scale.
    #[inline]
    fn strip_index(&self, (index, scale): (Value, u8), ty: Type, displacement: &mut i32) -> (Value, u8) {
        let mut constant = 0;
        let rest = self.strip(index, ty, &mut constant);
        let Some(sum) = constant.checked_mul(1 << scale).and_then(|scaled| displacement.checked_add(scaled)) else {
            return (index, scale);
        };
        *displacement = sum;
        (rest, scale)
    }

    /// Takes off added constants, and changes of width that do not matter.
    #[inline]
    fn strip(&self, value: Value, ty: Type, displacement: &mut i32) -> Value {
        let value = self.strip_width(value, ty);
        let node = &self.function[value];
        if node.op == Op::Add
            && self.is_spare(value)
            && let Some(constant) = self.immediate(node.y())
            && let Some(sum) = displacement.checked_add(constant)
        {
            *displacement = sum;
            return self.strip_width(node.x(), ty);
        }
        value
    }

    #[inline]
    fn strip_width(&self, mut value: Value, ty: Type) -> Value {
        while ty == Type::I32
            && matches!(self.function[value].op, Op::Wrap | Op::ExtendU | Op::ExtendS)
            && self.is_spare(value)
        {
            value = self.function[value].x();
        }
        value
    }

    #[inline]
    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let node = &self.function[value];
        let count = (node.op == Op::Shl && !self.is_needed(value)).then(|| self.immediate(node.y()))??;
        (1..=3).contains(&count).then_some((node.x(), count as u8))
    }
}
