//! Locals, as variables or, where those would need too many phis, as parts of one stack slot.

use sheerleg::{Access, Datum, Value, Variable};

use super::{Environment, Translator};

/// The room for a local in a slot, which suits any type.
const LOCAL_BYTES: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// Each local is the variable with its index.
    Variables,
    Slot(Value),
}

impl<E: Environment> Translator<'_, E> {
    pub(super) fn declare_locals(&mut self, param_count: usize, in_memory: bool) {
        let count = self.local_types.len();
        self.storage = if in_memory {
            Storage::Slot(self.builder.stack_slot(LOCAL_BYTES * count as u32))
        } else {
            Storage::Variables
        };
        let mut zeros = [None; sheerleg::Type::ALL.len()];
        for index in 0..count {
            let ty = self.local_types[index];
            let value = match index < param_count {
                true => self.builder.param(index),
                false => *zeros[ty as usize].get_or_insert_with(|| self.builder.constant(Datum::new(ty, 0))),
            };
            if !in_memory {
                self.builder.variable(ty);
            }
            self.set_local(index as u32, value);
        }
    }

    #[inline]
    pub(super) fn visit_local_get(&mut self, local: u32) {
        let value = match self.storage {
            Storage::Variables => self.builder.get(Variable::new(local as usize)),
            Storage::Slot(slot) => self.builder.load(self.local_types[local as usize], slot, Self::word(local)),
        };
        self.push(value);
    }

    #[inline]
    pub(super) fn visit_local_set(&mut self, local: u32) {
        let value = self.pop();
        self.set_local(local, value);
    }

    #[inline]
    pub(super) fn visit_local_tee(&mut self, local: u32) {
        self.set_local(local, self.stack[self.stack.len() - 1]);
    }

    #[inline]
    fn set_local(&mut self, local: u32, value: Value) {
        match self.storage {
            Storage::Variables => self.builder.set(Variable::new(local as usize), value),
            Storage::Slot(slot) => self.builder.store(slot, value, Self::word(local)),
        }
    }

    fn word(local: u32) -> Access {
        Access::at(LOCAL_BYTES * local).class(E::LOCALS)
    }
}
