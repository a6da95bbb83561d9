//! Locals, as variables or, where those would need too many phis, as parts of one stack slot.

use std::cmp::Reverse;

use sheerleg::{Access, Datum, Type, Value, Variable};
use wasmparser::FunctionBody;

use super::survey::{self, Usage};
use super::{Environment, Translator};

/// A body that declares this many more locals than it has bytes gets only those that it names.
const SPARE_LOCALS: usize = 64;
/// How many locals that need phis stay variables when the others go to memory. A processor has no more registers.
const HOT_LOCALS: usize = 32;

/// Which locals go to memory. Each choice is tried only if the one before needs too many phis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InMemory {
    None,
    /// Those that may need phis, but for the most used.
    Cold,
    All,
}

/// Where the locals are.
#[derive(Default)]
pub(super) struct Locals {
    pub types: Vec<Type>,
    /// Whether each local is simply the variable with its index. The fields below serve only if not.
    pub are_variables: bool,
    /// The locals that the body names, in order.
    homes: Vec<(u32, Home)>,
    /// `Value::NONE` if no local is in memory.
    slot: Value,
}

#[derive(Clone, Copy)]
enum Home {
    Variable(Variable),
    /// At this offset in the slot.
    Memory(u32),
}

impl Locals {
    pub fn are_any_in_memory(&self) -> bool {
        self.slot != Value::NONE
    }

    /// The variables of those among some locals that have one.
    #[cold]
    pub fn variables(&self, locals: &[Variable]) -> Vec<Variable> {
        let homes = locals.iter().filter_map(|local| self.home(local.index() as u32));
        homes.filter_map(|home| if let Home::Variable(variable) = home { Some(variable) } else { None }).collect()
    }

    fn home(&self, local: u32) -> Option<Home> {
        Some(self.homes[self.homes.binary_search_by_key(&local, |&(local, _)| local).ok()?].1)
    }
}

impl<E: Environment> Translator<'_, E> {
    pub(super) fn declare_locals(&mut self, body: &FunctionBody, param_count: usize, in_memory: InMemory) {
        let local_count = self.locals.types.len();
        self.locals.slot = Value::NONE;
        self.locals.are_variables =
            in_memory == InMemory::None && local_count <= param_count + body.as_bytes().len() + SPARE_LOCALS;
        if !self.locals.are_variables {
            return self.give_homes(survey::usage(body, local_count), param_count, in_memory);
        }
        let mut zeros = [None; Type::ALL.len()];
        for (index, &ty) in self.locals.types.iter().enumerate() {
            let value = match index < param_count {
                true => self.builder.param(index),
                false => *zeros[ty as usize].get_or_insert_with(|| self.builder.constant(Datum::new(ty, 0))),
            };
            let variable = self.builder.variable(ty);
            self.builder.set(variable, value);
        }
    }

    #[cold]
    fn give_homes(&mut self, mut named: Vec<Usage>, param_count: usize, in_memory: InMemory) {
        named.sort_by_key(|usage| (!usage.may_need_phis(), Reverse(usage.weight)));
        let with_phis = named.partition_point(Usage::may_need_phis);
        let stored: Vec<Usage> = match in_memory {
            InMemory::None => Vec::new(),
            InMemory::Cold => named.drain(with_phis.min(HOT_LOCALS)..with_phis).collect(),
            InMemory::All => std::mem::take(&mut named),
        };
        self.locals.homes.clear();
        for &Usage { local, may_read_initial, .. } in &named {
            let ty = self.locals.types[local as usize];
            let variable = self.builder.variable(ty);
            self.locals.homes.push((local, Home::Variable(variable)));
            if may_read_initial {
                let initial = match (local as usize) < param_count {
                    true => self.builder.param(local as usize),
                    false => self.builder.constant(Datum::new(ty, 0)),
                };
                self.builder.set(variable, initial);
            }
        }
        if !stored.is_empty() {
            self.fill_slot(stored, param_count);
        }
        self.locals.homes.sort_unstable_by_key(|&(local, _)| local);
    }

    /// Packs locals into the slot. Those that must start as zero come first, to be cleared eight bytes at a time.
    fn fill_slot(&mut self, mut stored: Vec<Usage>, param_count: usize) {
        let Locals { types, homes, slot, .. } = &mut self.locals;
        let bytes = |usage: &Usage| types[usage.local as usize].bits() / 8;
        let is_zeroed = |usage: &Usage| usage.may_read_initial && usage.local as usize >= param_count;
        stored.sort_by_key(|usage| (!is_zeroed(usage), Reverse(bytes(usage))));
        let (first, mut end, mut zeroed) = (homes.len(), 0u32, 0);
        for usage in &stored {
            let offset = end.next_multiple_of(bytes(usage));
            homes.push((usage.local, Home::Memory(offset)));
            end = offset + bytes(usage);
            zeroed = if is_zeroed(usage) { end } else { zeroed };
        }
        *slot = self.builder.stack_slot(end.next_multiple_of(8));
        for offset in (0..zeroed).step_by(8) {
            self.builder.store(*slot, 0i64, Self::access(offset));
        }
        for &(local, home) in homes[first..].iter().filter(|&&(local, _)| (local as usize) < param_count) {
            if let Home::Memory(offset) = home {
                self.builder.store(*slot, self.builder.param(local as usize), Self::access(offset));
            }
        }
    }

    #[inline]
    pub(super) fn visit_local_get(&mut self, local: u32) {
        let value = match self.locals.are_variables {
            true => self.builder.get(Variable::new(local as usize)),
            false => self.get_from_home(local),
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
        match self.locals.are_variables {
            true => self.builder.set(Variable::new(local as usize), value),
            false => self.set_at_home(local, value),
        }
    }

    #[cold]
    fn get_from_home(&mut self, local: u32) -> Value {
        let Locals { types, slot, .. } = &self.locals;
        match self.locals.home(local).expect("the survey read what validation did") {
            Home::Variable(variable) => self.builder.get(variable),
            Home::Memory(offset) => self.builder.load(types[local as usize], *slot, Self::access(offset)),
        }
    }

    #[cold]
    fn set_at_home(&mut self, local: u32, value: Value) {
        match self.locals.home(local).expect("the survey read what validation did") {
            Home::Variable(variable) => self.builder.set(variable, value),
            Home::Memory(offset) => self.builder.store(self.locals.slot, value, Self::access(offset)),
        }
    }

    fn access(offset: u32) -> Access {
        Access::at(offset).class(E::LOCALS)
    }
}
