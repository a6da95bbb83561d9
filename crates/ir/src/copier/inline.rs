//! Inlining: the copier feeds a callee's body into the block that its caller has open.

use super::{Copier, Plan};
use crate::{Builder, FrameState, Function, Label, Value};

impl Builder {
    /// Does what a call to `callee` would, by copying its body here, and gives its results. Constant arguments fold
    /// through the copy. A trap in it is reported as this function's own.
    #[track_caller]
    pub fn inline(&mut self, callee: &Function, args: &[Value]) -> &[Value] {
        self.inline_with(callee, args, None)
    }

    /// [`inline`](Builder::inline) for a callee with guards. Its outermost frame states get `caller` as their parent,
    /// and its `is_retired` asks about this function.
    #[track_caller]
    pub fn inline_at(&mut self, callee: &Function, args: &[Value], caller: FrameState) -> &[Value] {
        self.inline_with(callee, args, Some(caller))
    }

    #[track_caller]
    fn inline_with(&mut self, callee: &Function, args: &[Value], caller: Option<FrameState>) -> &[Value] {
        let done = self.label_with(&callee.signature().results);
        self.expect_all(args, &callee.signature().params, "the arguments");
        let caller = caller.map(|state| self.check_state(state));
        if self.is_open() && self.has_room(callee.nodes().len() + callee.listed_operands()) {
            let mut helpers = self.replay.take().unwrap_or_default();
            helpers.0.caller_state = caller;
            helpers.0.inline(callee, args, done, self);
            self.replay = Some(helpers);
        } else {
            self.trap(crate::Trap::Unreachable);
        }
        self.bind(done)
    }
}

impl Copier {
    fn inline(&mut self, callee: &Function, args: &[Value], done: Label, builder: &mut Builder) {
        let mut plan = std::mem::take(&mut self.own_plan);
        plan.reset(callee);
        self.search.compute(&plan, &[Plan::first(Function::ENTRY)]);
        self.inlined_args.extend(args.iter().map(|&arg| builder.accept(arg)));
        self.return_to = Some(builder.accept(done));

        self.run(callee, &plan, None, builder);
        (builder.trusted, builder.keeps_edges) = (false, false);

        (self.return_to, self.caller_state) = (None, None);
        self.own_plan = plan;
    }
}
