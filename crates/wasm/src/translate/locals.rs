//! Locals, as variables or, where those would need too many phis, as parts of one stack slot.

use sheerleg::{Access, Datum, Value, Variable};
use wasmparser::FunctionBody;

use super::{Environment, Translator, survey};

/// The room for a local in a slot, which suits any type.
const LOCAL_BYTES: u32 = 16;
/// A body that declares this many more locals than it has bytes gets only those that it names.
const SPARE_LOCALS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// Each local is the variable with its index.
    Variables,
    /// Each used local is the variable with its rank among those.
    Ranked,
    /// Each used local lies at its rank in this slot.
    Slot(Value),
}

impl<E: Environment> Translator<'_, E> {
    pub(super) fn declare_locals(&mut self, body: &FunctionBody, param_count: usize, in_memory: bool) {
        self.storage = Storage::Variables;
        if in_memory || self.local_types.len() > param_count + body.as_bytes().len() + SPARE_LOCALS {
            self.keep_used_locals(body, param_count, in_memory);
        }
        let mut zeros = [None; sheerleg::Type::ALL.len()];
        for index in 0..self.local_types.len() {
            let ty = self.local_types[index];
            let value = match index < param_count {
                true => self.builder.param(index),
                false => *zeros[ty as usize].get_or_insert_with(|| self.builder.constant(Datum::new(ty, 0))),
            };
            if let Storage::Slot(slot) = self.storage {
                self.builder.store(slot, value, Self::word(index));
            } else {
                let variable = self.builder.variable(ty);
                self.builder.set(variable, value);
            }
        }
    }

    #[cold]
    fn keep_used_locals(&mut self, body: &FunctionBody, param_count: usize, in_memory: bool) {
        self.used_locals = survey::used_locals(body, param_count, self.local_types.len());
        self.local_types = self.used_locals.iter().map(|&local| self.local_types[local as usize]).collect();
        let bytes = LOCAL_BYTES * self.used_locals.len() as u32;
        self.storage = if in_memory { Storage::Slot(self.builder.stack_slot(bytes)) } else { Storage::Ranked };
    }

    #[inline]
    pub(super) fn visit_local_get(&mut self, local: u32) {
        let value = match self.storage {
            Storage::Variables => self.builder.get(Variable::new(local as usize)),
            _ => self.get_by_rank(local),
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
            _ => self.set_by_rank(local, value),
        }
    }

    #[cold]
    fn get_by_rank(&mut self, local: u32) -> Value {
        match (self.storage, self.rank(local)) {
            (Storage::Slot(slot), rank) => self.builder.load(self.local_types[rank], slot, Self::word(rank)),
            (_, rank) => self.builder.get(Variable::new(rank)),
        }
    }

    #[cold]
    fn set_by_rank(&mut self, local: u32, value: Value) {
        match (self.storage, self.rank(local)) {
            (Storage::Slot(slot), rank) => self.builder.store(slot, value, Self::word(rank)),
            (_, rank) => self.builder.set(Variable::new(rank), value),
        }
    }

    fn rank(&self, local: u32) -> usize {
        self.used_locals.binary_search(&local).expect("the survey read what validation did")
    }

    fn word(rank: usize) -> Access {
        Access::at(LOCAL_BYTES * rank as u32).class(E::LOCALS)
    }
}

/// The variables of some locals, if they are [ranked](Storage::Ranked).
#[cold]
pub(super) fn ranked(locals: &[Variable], used: &[u32]) -> Vec<Variable> {
    locals.iter().flat_map(|local| used.binary_search(&(local.index() as u32))).map(Variable::new).collect()
}
