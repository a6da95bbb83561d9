//! The conversions that a trip through memory makes, for passes that keep memory in registers.

use super::Builder;
use crate::{BuildErrorKind, Narrow, Type, Value};

impl Builder {
    /// The low bits of a number as another type of number, with zeros above if that is wider.
    #[doc(hidden)]
    #[track_caller]
    pub fn reinterpreted(&mut self, value: Value, ty: Type) -> Value {
        self.through_memory(value, Some(ty), None)
    }

    /// What a narrow load gives after a store of this integer.
    #[doc(hidden)]
    #[track_caller]
    pub fn narrowed(&mut self, value: Value, narrow: Narrow) -> Value {
        self.through_memory(value, None, Some(narrow))
    }

    #[track_caller]
    fn through_memory(&mut self, value: Value, to: Option<Type>, narrow: Option<Narrow>) -> Value {
        self.enter();
        let value = self.accept(value);
        let from = self.operand(value);
        let to = to.unwrap_or(from);
        let fits = narrow.is_none_or(|narrow| to.is_int() && narrow.bits() < to.bits());
        if self.recording || !fits || ![from, to].iter().all(|ty| Type::NUMBERS.contains(ty)) {
            self.fail(BuildErrorKind::Type, format!("{from} cannot be read back as {to} here"));
        }
        let result = if self.is_open() { self.out.read_back(value, 0, to, narrow) } else { self.placeholder(to) };
        self.issue(result)
    }
}
