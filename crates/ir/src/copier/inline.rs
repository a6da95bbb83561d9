//! Inlining: the copier feeds a callee's body into the block that its caller has open.

use super::{Copier, Plan};
use crate::{Builder, Function, Label, Value};

impl Builder {
    /// Does what a call to `callee` would, by copying its body here, and gives its results. Constant arguments fold
    /// through the copy. A trap in it is reported as this function's own.
    #[track_caller]
    pub fn inline(&mut self, callee: &Function, args: &[Value]) -> &[Value] {
        let done = self.label_with(&callee.signature().results);
        self.expect_all(args, &callee.signature().params, "the arguments");
        if self.is_open() {
            let mut helpers = self.replay.take().unwrap_or_default();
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
        self.inlined_args.extend_from_slice(args);
        self.return_to = Some(done);
        builder.copy_root = builder.block;
        self.run(callee, &plan, None, builder);
        (builder.trusted, builder.keeps_edges, builder.copy_root) = (false, false, Function::ENTRY);

        self.return_to = None;
        self.own_plan = plan;
    }
}
