//! Addresses in memory and in stack slots, in the shapes that addressing modes can absorb.
//!
//! They crowd into few bytes, so that accesses often overlap.

use sheerleg_ir::{Access, AliasClass, Narrow, Op, Type};

use super::Generator;
use super::expressions::exact;
use crate::MEMORY_BYTES;
use crate::outcome::USED_BYTES;
use crate::program::{Expr, Place, Statement, Var};

pub(super) const POINTER_ROOM: u32 = 16;
/// Slot `n` is in class `n + 1`.
pub(super) const MEMORY_CLASS: AliasClass = AliasClass(33);
/// With the largest index, a word at this offset ends the memory.
const LAST_OFFSET: u32 = MEMORY_BYTES as u32 - 8 - 31;

impl Generator<'_> {
    /// Declares stack slots, fills the bytes that will be used, and points variables at them.
    pub fn declare_slots(&mut self) {
        for slot in 0..if self.settings.stack_slots { self.rng.usize(..4) } else { 0 } {
            let bytes = self.pick(&[48, 49, 52, 64, 200, 5000]);
            self.routine.slots.push(bytes);
            for offset in (0..48).step_by(8) {
                let value = self.initial_value(Type::I64);
                let place = Place { is_raw: true, address: Expr::Slot(slot), access: Access::at(offset) };
                self.push(Statement::Store(place, Type::I64, value));
            }
            let pointer = self.variable(Type::I64);
            self.pointers.push(pointer);
            self.push(Statement::Set(pointer, Expr::Slot(slot)));
        }
    }

    /// A value that needs no variable.
    pub fn initial_value(&mut self, ty: Type) -> Expr {
        let place = Box::new(fixed_place(self.rng.usize(..USED_BYTES / 2)));
        match ty {
            _ if self.one_in(6) => self.constant(ty),
            _ if self.may_hide() && self.one_in(4) => Expr::Late(Box::new(self.constant(ty))),
            Type::I32 | Type::I64 | Type::V128 => Expr::Load(ty, place),
            _ => Expr::Load(Type::I32, place).with(Op::ShrS, Type::I32, 20).unary(Op::ConvertS, ty),
        }
    }

    /// Stores the lasting variables, which keeps them live and shows their values.
    pub fn publish_variables(&mut self) {
        for index in 0..self.lasting {
            let variable = self.scope[index];
            let (ty, place) =
                (self.routine.variables[variable], fixed_place(USED_BYTES + 2048 * self.callees.len() + 16 * index));
            self.push(Statement::Store(place, ty, exact(ty, Expr::Get(variable))));
        }
    }

    pub fn place(&mut self, ty: Type, depth: u32) -> Place {
        if ty == Type::V128 {
            return self.vector_place(depth);
        }
        let recent: Vec<_> = self.recent_places.iter().rev().take(3).collect();
        if let Some((recent_type, mut place)) = self.rng.choice(recent).cloned()
            && self.rng.bool()
        {
            if recent_type != ty || self.one_in(4) {
                place.access.narrow = self.narrow(ty);
            }
            return place;
        }
        let mut place = if !self.pointers.is_empty() && self.rng.bool() {
            self.slot_place(depth)
        } else {
            self.memory_place(depth)
        };
        place.access.narrow = self.narrow(ty);
        if self.rng.bool() {
            place.access.class = AliasClass::ANY;
        }
        if depth == 0 {
            self.recent_places.push((ty, place.clone()));
        }
        place
    }

    /// The element of an array in memory that a small counter indexes.
    pub fn element(&mut self, counter: Var) -> Place {
        let index = match self.routine.variables[counter] {
            Type::I32 => Expr::Get(counter),
            _ => Expr::Get(counter).unary(Op::Wrap, Type::I32),
        };
        let start = self.unknown(Type::I32).with(Op::And, Type::I32, 24);
        let address = index.with(Op::Shl, Type::I32, self.rng.i64(0..5)).binary(Op::Add, start);
        Place { is_raw: false, address, access: Access::at(self.pick(&[0, 8, 64])).class(MEMORY_CLASS) }
    }

    fn vector_place(&mut self, depth: u32) -> Place {
        if !self.pointers.is_empty() && self.one_in(3) {
            let address = Expr::Slot(self.rng.usize(..self.pointers.len()));
            return Place { is_raw: true, address, access: Access::at(self.rng.u32(..=32)) };
        }
        let mut place = self.memory_place(depth);
        if place.access.offset == LAST_OFFSET {
            place.access.offset -= 8;
        }
        place
    }

    pub fn narrow(&mut self, ty: Type) -> Option<Narrow> {
        Some(self.pick(&Narrow::ALL)).filter(|narrow| ty.is_int() && narrow.bits() < ty.bits() && self.rng.bool())
    }

    /// An address at most 32 bytes into a slot.
    pub fn slot_address(&mut self, slot: usize, depth: u32) -> Expr {
        use Type::{I32, I64};
        let index = match self.rng.u8(..4) {
            0 => return Expr::Slot(slot).with(Op::Add, I64, self.rng.i64(0..=32)),
            1 => self.expr(I32, depth).with(Op::And, I32, 3).unary(Op::ExtendU, I64),
            2 => self.expr(I64, depth).with(Op::ShrU, I64, 62),
            _ => {
                let negative = self.expr(I32, depth).with(Op::Or, I32, -4).unary(Op::ExtendS, I64);
                let scaled = negative.with(Op::Shl, I64, self.rng.i64(0..4));
                return match self.rng.bool() {
                    true => Expr::Slot(slot).binary(Op::Add, scaled).with(Op::Add, I64, 32),
                    false => Expr::Slot(slot).with(Op::Add, I64, 32).binary(Op::Add, scaled),
                };
            }
        };
        let scaled = index.with(Op::Shl, I64, self.rng.i64(0..4));
        let sum = if self.rng.bool() {
            Expr::Slot(slot).binary(Op::Add, scaled)
        } else {
            scaled.binary(Op::Add, Expr::Slot(slot))
        };
        sum.with(Op::Add, I64, self.pick(&[0, 0, 1, 8]))
    }

    fn slot_place(&mut self, depth: u32) -> Place {
        let (slot, access) = (
            self.rng.usize(..self.pointers.len()),
            Access::at(if self.rng.bool() { 0 } else { self.rng.u32(..=POINTER_ROOM - 8) }),
        );
        let (address, access) = match self.rng.u8(..8) {
            0 | 1 => (Expr::Get(self.pointers[slot]), access),
            // An offset too large for a displacement.
            2 => (Expr::Get(self.pointers[slot]).with(Op::Sub, Type::I64, 0x9000_0000), Access::at(0x9000_0000)),
            4 if self.may_hide() => {
                let far = Expr::Late(Box::new(Expr::Get(self.pointers[slot]).with(Op::Sub, Type::I64, 1 << 33)));
                (far.with(Op::Add, Type::I64, 1 << 33), access)
            }
            3 => (Expr::Slot(slot), access.class(AliasClass(slot as u8 + 1))),
            _ => (self.slot_address(slot, depth), access.class(AliasClass(slot as u8 + 1))),
        };
        Place { is_raw: true, address, access }
    }

    fn memory_place(&mut self, depth: u32) -> Place {
        use Type::{I32, I64};
        let index = self.expr(I32, depth).with(Op::And, I32, self.pick(&[1, 7, 31]));
        let mut offset = self.pick(&[0, 0, 0, 1, 4, 8, 127, 128]);
        let address = match self.rng.u8(..8) {
            _ if self.takes_risk(25) => {
                offset = self.pick(&[0, 1, 0x7fff_ffff, 0x8000_0000, u32::MAX]);
                index.with(Op::Add, I32, self.pick(&[MEMORY_BYTES as i64 - 12, -8, 0]))
            }
            0 => Expr::int(I32, self.rng.i64(0..64)),
            1 => index.with(Op::Shl, I32, self.rng.i64(1..4)).with(Op::Add, I32, self.rng.i64(0..16)),
            2 => index.binary(Op::Add, self.unknown(I32).with(Op::ShrU, I32, 28)),
            // These sums wrap at 32 bits, so they must not be done by the addressing mode.
            3 => index.with(Op::Or, I32, -64).with(Op::Add, I32, 64),
            4 => index.with(Op::Or, I32, 32).with(Op::Add, I32, -24),
            // The high half must not leak.
            5 => self.expr(I64, depth).with(Op::And, I64, -1 << 32 | 31).unary(Op::Wrap, I32),
            6 if self.one_in(4) => {
                offset = LAST_OFFSET;
                index
            }
            _ => index,
        };
        Place { is_raw: false, address, access: Access::at(offset).class(MEMORY_CLASS) }
    }
}

fn fixed_place(address: usize) -> Place {
    Place { is_raw: false, address: Expr::int(Type::I32, address as i64), access: Access::default() }
}
