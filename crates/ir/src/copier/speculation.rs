//! Copies frame states and guards.

use super::Copier;
use crate::{BuildErrorKind, Builder, FrameState, Function, Op, StateVariable, Value, Variable};

impl Copier {
    /// Copies a node for which [`Op::is_speculative`] holds, or a variable's use with a state. The operands have been
    /// copied.
    pub(super) fn copy_speculation(&mut self, source: &Function, value: Value, builder: &mut Builder) -> Option<Value> {
        let node = &source[value];
        let variable = || StateVariable(Variable::new(node.number() as usize));
        Some(match (node.op, self.args.as_slice()) {
            (Op::FrameState, operands) => {
                let parts = source.state_parts(value);
                let (values, parent) = operands.split_at(parts.values.len());
                let parent = parent.first().map(|&parent| FrameState(parent)).or(self.caller_state);
                if parent.is_none() && self.return_to.is_some() {
                    let message = "a function with guards needs its caller's frame state: use `inline_at`";
                    builder.fail(BuildErrorKind::Type, message.into());
                }
                builder.frame_state(parts.function, parts.position, values, parent).0
            }
            (Op::GetVariable, _) => builder.get_state(variable()).0,
            (Op::SetVariable, &[state]) => {
                builder.set_state(variable(), FrameState(state));
                return None;
            }
            (Op::Guard, &[condition, state]) => {
                builder.guard(condition, FrameState(state), node.reason());
                return None;
            }
            (Op::AddressOf, &[x]) => builder.address_of(x),
            (Op::ReferenceAt, &[x]) => builder.reference_at(x),
            (op, &[x, y, state]) => builder.checked(op, x, y, FrameState(state), node.reason()),
            _ => builder.is_retired(),
        })
    }
}
