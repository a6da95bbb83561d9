//! Lua's registers as the builder's variables. A value whose kind is known keeps only the word that varies.

use sheerleg::{Access, AliasClass, Datum, Type, Value};

use super::{Step, Translator};
use crate::bytecode::{Count, FunctionId, Operand, Register};
use crate::value::{self, Kind, tag};

/// Values in memory never overlap the headers of tables or the machine's other fields.
const VALUES: AliasClass = AliasClass(1);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Any,
    Is(Kind),
    Callee(FunctionId),
}

impl Known {
    pub const NIL: Known = Known::Is(Kind::Nil);
    pub const INT: Known = Known::Is(Kind::Int);
    pub const FLOAT: Known = Known::Is(Kind::Float);
    pub const TABLE: Known = Known::Is(Kind::Table);

    pub fn is_number(self) -> bool {
        matches!(self, Known::INT | Known::FLOAT)
    }
}

#[derive(Clone, Copy)]
pub struct Typed {
    pub known: Known,
    /// A `ref`, which the collector sees.
    pub tag: Value,
    /// An `f64` if this is known to be a float, else an `i64`.
    pub bits: Value,
}

impl Typed {
    pub fn any([tag, bits]: [Value; 2]) -> Self {
        Typed { known: Known::Any, tag, bits }
    }
}

impl Translator<'_> {
    pub(super) fn tag(&mut self, tag: u64) -> Value {
        self.b.constant(Datum::new(Type::Ref, tag))
    }

    pub(super) fn tag_above(&mut self, tag: Value, bound: u64) -> Value {
        let word = self.b.address_of(tag);
        self.b.gt_u(word, bound)
    }

    pub(super) fn constant(&mut self, constant: value::Value) -> Typed {
        let ty = if constant.kind() == Kind::Float { Type::F64 } else { Type::I64 };
        let bits = self.b.constant(Datum::new(ty, constant.bits));
        Typed { known: Known::Is(constant.kind()), tag: self.tag(constant.tag), bits }
    }

    /// An `i64` as an integer, or an `f64` as a float.
    pub(super) fn number(&mut self, bits: Value) -> Typed {
        let is_float = self.b.type_of(bits) == Some(Type::F64);
        Typed { bits, ..self.constant(if is_float { value::Value::float(0.0) } else { value::Value::int(0) }) }
    }

    /// A value that is certain to have this kind.
    pub(super) fn narrow(&mut self, value: Typed, kind: Kind) -> Typed {
        match kind {
            _ if value.known != Known::Any => value,
            Kind::Int => self.number(value.bits),
            Kind::Float => {
                let float = self.b.bitcast(Type::F64, value.bits);
                self.number(float)
            }
            Kind::Nil => self.constant(value::Value::NIL),
            Kind::Bool | Kind::Table => Typed { known: Known::Is(kind), tag: value.tag, bits: self.b.constant(0u64) },
        }
    }

    pub(super) fn widen(&mut self, Typed { known, tag, bits }: Typed) -> Typed {
        Typed::any([tag, if known == Known::FLOAT { self.b.bitcast(Type::I64, bits) } else { bits }])
    }

    pub(super) fn slot(&self, register: Register) -> usize {
        self.at.frame.base + usize::from(register)
    }

    pub(super) fn read(&mut self, operand: Operand) -> Typed {
        match operand.register() {
            Some(register) => self.read_slot(self.slot(register)),
            None => self.constant(self.input.program.constant(operand)),
        }
    }

    pub(super) fn read_list(&mut self, first: Register, count: Count) -> Vec<Typed> {
        let first = self.slot(first);
        let end = count.map_or(self.at.known.len(), |count| first + usize::from(count));
        (first..end).map(|slot| self.read_slot(slot)).collect()
    }

    pub(super) fn read_slot(&mut self, slot: usize) -> Typed {
        let known = self.at.known.get(slot).copied().unwrap_or(Known::NIL);
        let [tag, bits, float] = [0, 1, 2].map(|part| move |it: &mut Self| it.b.get(it.variables[slot][part]));
        match known {
            Known::Any => Typed::any([tag(self), bits(self)]),
            Known::INT => Typed { known, tag: self.tag(tag::INT), bits: bits(self) },
            Known::FLOAT => Typed { known, tag: self.tag(tag::FLOAT), bits: float(self) },
            Known::NIL => self.constant(value::Value::NIL),
            Known::Is(Kind::Bool | Kind::Table) => Typed { known, tag: tag(self), bits: self.b.constant(0u64) },
            Known::Callee(function) => self.known_callee(function),
        }
    }

    pub(super) fn known_callee(&mut self, function: FunctionId) -> Typed {
        let bits = self.b.constant(u64::from(function));
        Typed { known: Known::Callee(function), tag: self.tag(tag::FUNCTION), bits }
    }

    pub(super) fn write(&mut self, register: Register, value: Typed) -> Step {
        self.write_slot(self.slot(register), value);
        Some(())
    }

    /// Replaces everything from a slot on.
    pub(super) fn write_list(&mut self, first: usize, values: &[Typed]) {
        self.at.known.resize(first, Known::NIL);
        (first..).zip(values).for_each(|(slot, &value)| self.write_slot(slot, value));
    }

    pub(super) fn write_slot(&mut self, slot: usize, value: Typed) {
        while self.variables.len() <= slot {
            self.variables.push([Type::Ref, Type::I64, Type::F64].map(|ty| self.b.variable(ty)));
        }
        self.at.known.resize(self.at.known.len().max(slot + 1), Known::NIL);
        self.at.known[slot] = value.known;
        let [tag, bits, float] = self.variables[slot];
        if matches!(value.known, Known::Any | Known::Is(Kind::Bool | Kind::Table)) {
            self.b.set(tag, value.tag);
        }
        match value.known {
            Known::Any | Known::INT => self.b.set(bits, value.bits),
            Known::FLOAT => self.b.set(float, value.bits),
            _ => {}
        }
    }

    /// Notes what has been learnt about a slot. Only a float changes its variable.
    pub(super) fn narrow_slot(&mut self, slot: usize, value: Typed) {
        match self.at.known.get_mut(slot) {
            Some(Known::Any) if value.known == Known::FLOAT => self.write_slot(slot, value),
            Some(known) => *known = value.known,
            None => {}
        }
    }

    pub(super) fn load_value(&mut self, address: Value, offset: usize) -> Typed {
        let [tag, bits] = words(offset);
        Typed::any([self.b.load(Type::Ref, address, tag), self.b.load(Type::I64, address, bits)])
    }

    pub(super) fn store_value(&mut self, address: Value, offset: usize, value: Typed) {
        let [tag, bits] = words(offset);
        self.b.store(address, value.tag, tag);
        self.b.store(address, value.bits, bits);
    }
}

/// How to reach the two words of a value in memory.
pub fn words(offset: usize) -> [Access; 2] {
    [0, 8].map(|word| Access::at((offset + word) as u32).class(VALUES))
}
