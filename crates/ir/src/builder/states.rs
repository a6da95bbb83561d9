//! Frame states, and the variables that hold them.
//!
//! No phi carries a state. Where different states meet, each slot that differs gets a phi, and a new state is made of
//! those. Since a block's phis come first, the new states wait until the last phi has been made.

use std::cell::Cell;
use std::collections::HashMap;

use sheerleg_flow::{MergeValues, ValueKind, ValueMerger};

use super::blocks::append_phi;
use super::{Builder, Label};
use crate::{Block, BuildErrorKind, Function, Node, Op, Type, Value, Variable};

/// What an interpreter needs in order to take over at one point: a position, values, and the frame that this one was
/// inlined into. Like a value, it may be used wherever its definition dominates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameState(pub(crate) Value);

/// A variable that holds a [`FrameState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateVariable(pub(crate) Variable);

/// For the list that [`Builder::bind_loop`] takes.
impl From<StateVariable> for Variable {
    fn from(variable: StateVariable) -> Variable {
        variable.0
    }
}

#[derive(Default)]
pub(super) struct States {
    pub has_variables: bool,
    /// The variables that hold different states at the merge in progress, and those states.
    differing: Vec<Variable>,
    inputs: Vec<Value>,
    merger: ValueMerger<Value>,
    /// Where each variable last lost its state.
    losses: HashMap<Variable, (Label, Loss)>,
}

#[derive(Clone, Copy)]
enum Loss {
    Shapes,
    Loop,
}

impl States {
    pub fn clear(&mut self) {
        self.has_variables = false;
        self.losses.clear();
    }

    /// Notes a variable for [`Builder::merge_states`], and gives it a state until then.
    pub fn postpone(&mut self, variable: Variable, inputs: &[Value]) -> Value {
        self.differing.push(variable);
        self.inputs.extend_from_slice(inputs);
        inputs[0]
    }
}

impl Builder {
    /// Describes a frame of the client's interpreter. `function` and `position` are the client's own numbers. The
    /// values may have any types, and stay wherever they are: a state takes no register and no instruction.
    #[track_caller]
    pub fn frame_state(
        &mut self,
        function: u32,
        position: u32,
        values: &[Value],
        parent: Option<FrameState>,
    ) -> FrameState {
        self.enter();
        values.iter().for_each(|&value| _ = self.operand(self.accept(value)));
        let parent = parent.map(|parent| self.check_state(parent).0);
        if !self.is_open() || !self.can_afford(0) {
            return FrameState(Value::NONE);
        }
        let state = self.append_state(function, position, values, parent);
        FrameState(self.issue(state))
    }

    /// Declares a variable for frame states.
    ///
    /// Where paths meet, states with the same functions, positions and types merge slot by slot. The variable has no
    /// state after a merge of different shapes, or at the header of a loop that sets it.
    pub fn state_variable(&mut self) -> StateVariable {
        let variable = self.declare(Type::I32);
        (self.declared[variable].holds_state, self.states.has_variables) = (true, true);
        StateVariable(self.issue(variable))
    }

    /// Writes a state variable.
    #[track_caller]
    pub fn set_state(&mut self, variable: StateVariable, state: FrameState) {
        self.enter();
        let (variable, state) = (self.check_state_variable(variable), self.check_state(state));
        self.assign(variable.0, Type::I32, state.0);
    }

    /// Reads a state variable.
    #[track_caller]
    pub fn get_state(&mut self, variable: StateVariable) -> FrameState {
        self.enter();
        let variable = self.check_state_variable(variable);
        let index = variable.0.index();
        if !self.is_open() {
            return FrameState(Value::NONE);
        } else if self.recording {
            let read = Node::new(Op::GetVariable, Type::I32, []).with_detail(1);
            return FrameState(self.read_in_place(read.with_number(index as u32)));
        } else if let Some(state) = self.variables.get(variable.0) {
            return FrameState(self.issue(state));
        }
        let cause = match self.states.losses.get(&variable.0) {
            None => "it may be read before it is set".into(),
            Some(&(label, loss)) => match (self.labels[label].declared_at.caller, loss) {
                (place, Loss::Shapes) => format!("frame states of different shapes meet at the label from {place}"),
                (place, Loss::Loop) => format!("it changes in the loop at the label from {place}"),
            },
        };
        self.fail(BuildErrorKind::Undefined, format!("state variable {index} has no frame state here: {cause}"));
        FrameState(Value::NONE)
    }

    /// Whether a state variable had a state, but has none here.
    pub(crate) fn has_lost_state(&self, variable: Variable) -> bool {
        self.is_reachable() && self.variables.get(variable).is_none() && self.states.losses.contains_key(&variable)
    }

    /// Whether any variable holds frame states.
    pub(crate) fn has_state_variables(&self) -> bool {
        self.states.has_variables
    }

    #[inline]
    pub(crate) fn holds_state(&self, variable: Variable) -> bool {
        self.declared.get(variable).is_some_and(|declared| declared.holds_state)
    }

    /// Gives the plain variable.
    fn check_state_variable(&mut self, variable: StateVariable) -> StateVariable {
        let variable = StateVariable(self.accept(variable.0));
        if !self.holds_state(variable.0) {
            self.fail(BuildErrorKind::Type, "the state variable is not one of this function's".into());
        }
        variable
    }

    /// Checks that a state may be used here, and gives the plain one. Unreachable code makes no states.
    pub(crate) fn check_state(&mut self, state: FrameState) -> FrameState {
        let state = self.accept(state.0);
        if !self.is_reachable() {
        } else if !self.out.function.nodes.get(state).is_some_and(Node::is_state) {
            self.fail(BuildErrorKind::Type, "an operand is not a frame state of this function".into());
        } else {
            self.check_dominance(state);
        }
        FrameState(state)
    }

    fn append_state(&mut self, function: u32, position: u32, values: &[Value], parent: Option<Value>) -> Value {
        self.out.function.has_guards = true;
        self.out.function.pool.push(Value::new(function as usize));
        let mut node = self.append_list(Op::FrameState, values).with_number(position);
        self.out.function.pool.extend(parent);
        node.args[1] = Value::new(values.len() + usize::from(parent.is_some()));
        self.append(node.with_detail(parent.is_some().into()))
    }

    /// No pending phi can carry a state around a loop.
    pub(super) fn drop_states(&mut self, header: Label, assigned: impl Iterator<Item = Variable>) {
        for variable in assigned.filter(|&variable| self.declared[variable].holds_state) {
            if self.variables.get(variable).is_some() {
                self.variables.unset(variable);
                self.states.losses.insert(variable, (header, Loss::Loop));
            }
        }
    }

    /// Completes the merge that has just made its other phis, whose inputs start at `first_input` in the pool.
    pub(super) fn merge_states(&mut self, label: Label, first_input: usize) {
        if self.states.differing.is_empty() {
            return;
        }
        let (function, block, width) = (&mut self.out.function, self.out.block, self.snapshots.len());
        let phis = function.pool[first_input..].chunks(width).map(<[Value]>::to_vec).zip(open_params(function, block));
        let mut merge = Merge {
            phis: phis.collect(),
            function,
            block,
            states: Vec::new(),
            is_ill_typed: false,
            steps: Cell::new(0),
        };
        let mut merged = Vec::new();
        for (variable, inputs) in self.states.differing.drain(..).zip(self.states.inputs.chunks(width)) {
            let is_complete = self.states.merger.merge(&mut merge, inputs).is_some();
            let states = std::mem::take(&mut merge.states);
            merged.push((variable, (is_complete & !std::mem::take(&mut merge.is_ill_typed)).then_some(states)));
            if merge.steps.get() > Self::MAX_SIZE {
                break;
            }
        }
        let steps = merge.steps.get();
        self.states.inputs.clear();
        self.spend_on_phis(steps);
        if steps > Self::MAX_SIZE {
            return self.refuse_phis();
        }
        for (variable, states) in merged {
            let Some(states) = states else {
                self.variables.unset(variable);
                self.states.losses.insert(variable, (label, Loss::Shapes));
                continue;
            };
            let mut parent = states[0].parent;
            for state in states {
                let model = self.out.function.state_parts(state.model);
                let made = self.append_state(model.function, model.position, &state.values, parent);
                self.variables.set(variable, made);
                parent = Some(made);
            }
        }
    }
}

fn open_params(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    (function.blocks[block].start as usize..).map(Value::new)
}

struct Merge<'a> {
    function: &'a mut Function,
    block: Block,
    /// The block's phis by their inputs, so that a slot shares one with the variable that it mirrors.
    phis: HashMap<Vec<Value>, Value>,
    /// The chain to make, outermost first. Only the first one's parent exists yet.
    states: Vec<MergedState>,
    is_ill_typed: bool,
    /// Many variables may hold the same long chains, so one merge can be quadratic.
    steps: Cell<usize>,
}

struct MergedState {
    model: Value,
    values: Vec<Value>,
    parent: Option<Value>,
}

impl MergeValues for Merge<'_> {
    type Value = Value;

    fn kind(&self, value: Value) -> ValueKind<'_, Value> {
        self.steps.update(|steps| steps + 1);
        if self.function[value].op != Op::FrameState {
            return ValueKind::Plain;
        }
        let parts = self.function.state_parts(value);
        let shape = u64::from(parts.function) << 32 | u64::from(parts.position);
        ValueKind::Compound { shape, slots: parts.values, parent: parts.parent }
    }

    fn phi(&mut self, inputs: &[Value]) -> Value {
        if inputs.iter().any(|&input| self.function[input].ty != self.function[inputs[0]].ty) {
            self.is_ill_typed = true;
            return inputs[0];
        }
        *self.phis.entry(inputs.to_vec()).or_insert_with(|| append_phi(self.function, self.block, inputs))
    }

    fn compound(&mut self, model: Value, slots: &[Value], parent: Option<Value>) -> Value {
        *self.steps.get_mut() += slots.len();
        self.states.push(MergedState { model, values: slots.to_vec(), parent });
        model
    }
}
