//! Variables, and the checks on what clients promise about them.

use sheerleg_flow::IdMap;

use super::{Builder, Label, Operand};
use crate::error::Place;
use crate::{BuildErrorKind, Node, Op, Type, Value, Variable};

#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub ty: Type,
    pub holds_state: bool,
    /// How many loop headers had been bound when it was last set.
    set_after: u32,
}

/// Catches a loop that sets a variable which its header did not list, at constant cost per write.
#[derive(Default)]
pub(super) struct LoopPromises {
    bound: u32,
    /// Headers, with their ordinal, since which only listed variables have been set.
    kept: Vec<(u32, Label)>,
    /// For each other header, the write that makes a further back edge an error.
    broken: IdMap<Label, Option<(Variable, Place)>>,
    /// Phis that a back edge brings no value for, which can happen in a loop with several entries.
    pub partial_phis: Vec<(Value, Variable)>,
}

impl LoopPromises {
    pub fn clear(&mut self) {
        self.bound = 0;
        self.kept.clear();
        self.broken.clear();
        self.partial_phis.clear();
    }
}

impl Builder {
    /// Declares a variable, which has no value until it is set.
    #[inline]
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.declared.push(Declared { ty, holds_state: false, set_after: self.loops.bound });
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
        if !self.recording
            && self.is_reachable()
            && variable.index() < self.declared.len()
            && let Some(value) = self.variables.get(variable)
        {
            return value;
        }
        self.get_slowly(variable)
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
        self.set_value(variable, value);
    }

    #[track_caller]
    fn set_value(&mut self, variable: Variable, value: Value) {
        self.enter();
        let ty = self.variable_type(variable);
        self.expect(value, ty, "the variable's value");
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
        } else {
            self.note_write(variable, self.loops.bound);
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

    #[inline]
    fn note_write(&mut self, variable: Variable, now: u32) {
        let before = std::mem::replace(&mut self.declared[variable].set_after, now);
        if self.loops.kept.last().is_some_and(|&(ordinal, _)| ordinal >= before)
            && self.variables.get(variable).is_some()
        {
            self.loops.broken.resize(self.labels.len(), None);
            while let Some((_, header)) = self.loops.kept.pop_if(|&mut (ordinal, _)| ordinal >= before) {
                self.loops.broken[header] = Some((variable, self.place));
            }
        }
    }

    pub(super) fn promise_loop(&mut self, header: Label, assigned: &[Variable]) {
        let ordinal = self.loops.bound;
        self.loops.bound += 1;
        for &variable in assigned {
            self.note_write(variable, self.loops.bound);
        }
        self.loops.kept.push((ordinal, header));
    }

    pub(super) fn check_loop_promise(&mut self, header: Label) {
        if let Some(&Some((variable, place))) = self.loops.broken.get(header) {
            let (variable, header) = (variable.index(), header.index());
            self.place = place;
            self.fail(
                BuildErrorKind::Order,
                format!("variable {variable} is set in loop {header}, which does not list it"),
            );
        }
    }

    pub(super) fn check_partial_phis(&mut self) {
        let Some(&(_, variable)) = self.loops.partial_phis.iter().find(|&&(phi, _)| self.function.use_count(phi) > 0)
        else {
            return;
        };
        let is_read = |node: &Node| node.op == Op::GetVariable && node.number() as usize == variable.index();
        if let Some(read) = self.replay.as_ref().and_then(|replay| replay.1.nodes().iter().position(is_read)) {
            self.place = self.places.get(Value::new(read)).copied().unwrap_or(self.place);
        }
        self.fail_unset(variable);
    }

    #[cold]
    fn fail_unset(&mut self, variable: Variable) {
        self.fail(BuildErrorKind::Undefined, format!("variable {} may be read before it is set", variable.index()));
    }
}
