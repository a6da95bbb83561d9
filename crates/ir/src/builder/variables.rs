//! Variables.

use sheerleg_flow::IdMap;

use super::on_demand::Write;
use super::{Builder, Operand};
use crate::{BuildErrorKind, Node, Op, Type, Value, Variable};

#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub ty: Type,
    pub holds_state: bool,
    /// How many loop headers had been bound when it was last set.
    pub set_after: u32,
    /// Only for a variable that is read on demand.
    pub last_write: Write,
}

impl Builder {
    /// Declares a variable, which has no value until it is set.
    #[inline]
    pub fn variable(&mut self, ty: Type) -> Variable {
        let variable = self.declare(ty);
        self.issue(variable)
    }

    #[inline]
    pub(super) fn declare(&mut self, ty: Type) -> Variable {
        self.declared.push(Declared {
            ty,
            holds_state: false,
            set_after: self.promises.bound,
            last_write: Write::NONE,
        });
        self.variables.declare()
    }

    /// Declares a variable and sets it.
    #[track_caller]
    pub fn variable_with(&mut self, value: impl Operand) -> Variable {
        let value = value.to_value(self, None);
        let variable = self.variable(self.type_of(value).unwrap_or_default());
        self.set(variable, value);
        variable
    }

    /// Reads a variable, which every path here must have set.
    #[inline]
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        let variable = self.accept(variable);
        if !self.recording
            && self.is_reachable()
            && variable.index() < self.declared.len()
            && let Some(value) = self.variables.get(variable)
        {
            return self.issue(value);
        }
        let value = self.get_slowly(variable);
        self.issue(value)
    }

    #[track_caller]
    fn get_slowly(&mut self, variable: Variable) -> Value {
        self.enter();
        let ty = self.variable_type(variable);
        if self.holds_state(variable) {
            self.fail(BuildErrorKind::Type, "a state variable is read with `get_state`".into());
        }
        if self.is_open() {
            if self.recording {
                return self.append(Node::new(Op::GetVariable, ty, []).with_number(variable.index() as u32));
            } else if let Some(value) = self.read_on_demand(variable, self.out.block) {
                return value;
            }
            self.fail_unset(variable);
        }
        self.placeholder(ty)
    }

    /// Writes a variable.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: impl Operand) {
        let value = value.to_value(self, variable.fixed_type(self));
        self.set_value(self.accept(variable), value);
    }

    #[track_caller]
    fn set_value(&mut self, variable: Variable, value: Value) {
        self.enter();
        let ty = self.variable_type(variable);
        let value = self.expect(value, ty, "the variable's value");
        if self.holds_state(variable) {
            self.fail(BuildErrorKind::Type, "a state variable is written with `set_state`".into());
        }
        self.assign(variable, ty, value);
    }

    /// Declares the variables of a record.
    pub(super) fn redeclare(&mut self, declared: &IdMap<Variable, Declared>) {
        for variable in declared.values() {
            _ = if variable.holds_state { self.state_variable().0 } else { self.variable(variable.ty) };
        }
    }

    #[inline]
    pub(super) fn assign(&mut self, variable: Variable, ty: Type, value: Value) {
        if !self.is_open() {
            return;
        }
        if self.recording {
            self.append(Node::new(Op::SetVariable, ty, [value]).with_number(variable.index() as u32));
            return;
        }
        self.note_write(variable);
        if self.is_on_demand(variable) {
            self.write_on_demand(variable, value);
        } else {
            self.variables.set(variable, value);
        }
    }

    #[inline]
    pub(super) fn variable_type(&mut self, variable: Variable) -> Type {
        self.declared.get(variable).map(|declared| declared.ty).unwrap_or_else(|| {
            self.fail(BuildErrorKind::Type, "the variable is not one of this function's".into());
            Type::I32
        })
    }

    #[cold]
    pub(super) fn fail_unset(&mut self, variable: Variable) {
        self.fail(BuildErrorKind::Undefined, format!("variable {} may be read before it is set", variable.index()));
    }
}
