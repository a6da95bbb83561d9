//! Inlining: the copier feeds a callee's body into the block that its caller has open.

use sheerleg_flow::Graph;

use super::{Copier, Plan, Rewrite};
use crate::{Builder, FrameState, FuncId, Function, Label, Value};

impl Builder {
    /// Does what a call to `callee` would, by copying its body here, and gives its results. Constant arguments fold
    /// through the copy. A trap in it is reported as this function's own.
    #[track_caller]
    pub fn inline(&mut self, callee: &Function, args: &[Value]) -> &[Value] {
        self.inline_with(callee, args, None, None)
    }

    /// [`inline`](Builder::inline) for a callee with guards. Its outermost frame states get `caller` as their parent,
    /// and its `is_retired` asks about this function.
    #[track_caller]
    pub fn inline_at(&mut self, callee: &Function, args: &[Value], caller: FrameState) -> &[Value] {
        self.inline_with(callee, args, Some(caller), None)
    }

    /// [`inline`](Builder::inline) for the function with this id, which keeps its frame in backtraces. The rewrite is
    /// asked about each of its nodes.
    #[doc(hidden)]
    #[track_caller]
    pub fn inline_call(
        &mut self,
        id: FuncId,
        callee: &Function,
        args: &[Value],
        rewrite: &mut dyn Rewrite,
    ) -> &[Value] {
        self.inline_with(callee, args, None, Some((id, rewrite)))
    }

    #[track_caller]
    fn inline_with(
        &mut self,
        callee: &Function,
        args: &[Value],
        caller: Option<FrameState>,
        call: Option<(FuncId, &mut dyn Rewrite)>,
    ) -> &[Value] {
        let done = self.label_with(&callee.signature().results);
        self.expect_all(args, &callee.signature().params, "the arguments");
        let caller = caller.map(|state| self.check_state(state));
        if self.is_open() && self.has_room(callee.nodes().len() + callee.listed_operands() + callee.slots().len()) {
            let (mut copier, position) =
                (self.spare_copiers.pop().unwrap_or_default(), self.out.function.positions.current());
            call.iter().for_each(|&(id, _)| self.start_inlined_frame(id));
            copier.caller_state = caller;
            copier.inline(callee, args, done, call.map(|(_, rewrite)| rewrite), self);
            self.resume_position(position);
            self.spare_copiers.push(copier);
        } else {
            self.trap(crate::Trap::Unreachable);
        }
        self.bind(done)
    }
}

impl Copier {
    fn inline(
        &mut self,
        callee: &Function,
        args: &[Value],
        done: Label,
        rewrite: Option<&mut dyn Rewrite>,
        builder: &mut Builder,
    ) {
        let mut plan = std::mem::take(&mut self.own_plan);
        // Most callees are one block, like the one before, and then the graph is the same.
        if (plan.node_count(), callee.block_count()) != (1, 1) {
            plan.reset(callee);
            self.find_loops(&plan, Plan::first(Function::ENTRY));
        }
        self.inlined_args.extend(args.iter().map(|&arg| builder.accept(arg)));
        self.return_to = Some(builder.accept(done));

        self.first_slot = builder.out.function.slots.start_call(&callee.slots);
        builder.check_stack_bytes();
        self.run(callee, &plan, None, rewrite, builder);
        builder.out.function.slots.end_call(&callee.slots, self.first_slot);

        (self.return_to, self.caller_state) = (None, None);
        self.own_plan = plan;
    }
}
