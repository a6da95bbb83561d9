//! Copies frame states and guards.

use sheerleg_flow::Loop;

use super::{Copier, Plan};
use crate::{AliasClass, BuildErrorKind, Builder, FrameState, Function, Op, StateVariable, Value, Variable};

impl Copier {
    /// Copies a node for which [`Op::is_speculative`] holds, or a variable's use with a state. The operands have been
    /// copied.
    pub(super) fn copy_speculation(&mut self, source: &Function, value: Value, builder: &mut Builder) {
        let node = &source[value];
        let variable = || StateVariable(Variable::new(node.number() as usize));
        let copy = match (node.op, self.args.as_slice()) {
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
            (Op::SetVariable, &[state]) => return builder.set_state(variable(), FrameState(state)),
            (Op::Guard, &[condition, state]) => return builder.guard(condition, FrameState(state), node.reason()),
            (Op::AddressOf, &[x]) => builder.address_of(x),
            (Op::ReferenceAt, &[x]) => builder.reference_at(x),
            (op, &[x, y, state]) => builder.checked(op, x, y, FrameState(state), node.reason()),
            _ => builder.is_retired(),
        };
        self.define(value, copy, builder);
    }

    /// Only innermost loops are looked into, which keeps the copy linear.
    pub(super) fn classes_changed(&self, source: &Function, plan: &Plan, inner: Loop) -> Option<Vec<AliasClass>> {
        let (loops, next) = (&self.loops, Loop::new(inner.index() + 1));
        if loops[inner].irreducible || next.index() < loops.len() && loops[next].parent == Some(inner) {
            return None;
        }
        source.classes_changed_by_guarded_loop(loops.members(inner).iter().map(|&replica| plan.source(replica)))
    }
}
