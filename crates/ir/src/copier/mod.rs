//! Feeds a function through the optimizing builder into a new one, along a [`Plan`].
//!
//! The plan's loops are found first, because the builder must know each header and what its loop assigns. A value
//! whose block has several replicas travels in a variable, so the copies rejoin with no separate repair of SSA.

mod assignments;
mod entry;
mod inline;
mod plan;
mod speculation;

use assignments::Assignments;
pub use plan::{Plan, Replica};
use sheerleg_flow::{DepthFirst, Dominators, Graph, IdMap, Loop, Loops};

use crate::builder::Entry;
use crate::error::Place;
use crate::{
    Block, BuildError, BuildErrorKind, Builder, Edge, Effect, FrameState, Function, Label, Node, Op, Order, Signature,
    StateVariable, Value, Variable,
};

/// Builds what stands for a [native](Op::is_native) operation, given its operands in the copy, and gives its value
/// (any, if it has no result). With `None` the operation is copied as it is.
pub type Expansion = fn(&mut Builder, &Node, &[Value]) -> Option<Value>;

/// Copies functions, and keeps its buffers between them.
#[derive(Default)]
pub struct Copier {
    /// If present, copying adds each original value to it, with each value that stands for it in the copy.
    pub followed: Option<Vec<(Value, Value)>>,
    /// For a target that lacks the native operations.
    pub expansion: Option<Expansion>,
    own_plan: Plan,
    search: DepthFirst<Replica>,
    loops: Loops<Replica>,
    dominators: Dominators<Replica>,
    dominance: Dominance,
    labels: IdMap<Replica, Label>,
    /// The latest copy of each value.
    copies: IdMap<Value, Value>,
    carriers: IdMap<Value, Variable>,
    replica_counts: IdMap<Block, u32>,
    assignments: Assignments,
    /// Only if a loop has several entries: the plan's dominators, and the block in which each replica ends.
    forks: Dominators<Replica>,
    last_blocks: IdMap<Replica, Block>,
    stack_offset: u32,
    args: Vec<Value>,
    arg_ranges: IdMap<Label, (u32, u32)>,
    cases: Vec<Label>,
    signature: Signature,
    /// While inlining, the arguments and where returns go.
    inlined_args: Vec<Value>,
    return_to: Option<Label>,
    caller_state: Option<FrameState>,
}

/// Recorded code has not been checked for uses that their definition fails to dominate.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Dominance {
    #[default]
    Trusted,
    /// To be checked. Code that keeps everything in variables never needs the dominators.
    Pending,
    Computed,
}

impl Copier {
    /// Builds the function that a plan describes, spending at most `phi_steps` as [`Builder::limit_phis`] counts.
    /// It also fails if the plan would carry different copies of a frame state around a loop.
    pub fn copy(
        &mut self,
        source: &Function,
        plan: &Plan,
        phi_steps: u64,
        builder: &mut Builder,
    ) -> Result<Function, BuildError> {
        builder.start(source.signature(), Order::Promised);
        builder.limit_phis(phi_steps);
        self.search.compute(plan, &[Plan::first(Function::ENTRY)]);
        self.run(source, plan, None, builder);
        builder.finish()
    }

    /// Replays what a builder recorded into that builder, which has started afresh with the same variables.
    pub(crate) fn replay(&mut self, record: &Function, places: &IdMap<Value, Place>, builder: &mut Builder) {
        let mut plan = std::mem::take(&mut self.own_plan);
        plan.reset(record);
        self.search.compute(&plan, &[Plan::first(Function::ENTRY)]);
        self.dominance = Dominance::Pending;
        self.run(record, &plan, Some(places), builder);
        self.own_plan = plan;
    }

    fn run(&mut self, source: &Function, plan: &Plan, places: Option<&IdMap<Value, Place>>, builder: &mut Builder) {
        builder.trusted = true;
        let adoption = builder.adopt_positions(source);
        self.loops.compute(&self.search);
        self.stack_offset = builder.reserve_stack(source.stack_bytes());
        self.copies.reset(source.nodes().len(), Value::NONE);
        self.declare_carriers(source, plan, builder);
        self.assignments.collect(source, plan, &self.loops, &self.carriers);
        self.make_labels(source, plan, builder);

        let irreducible =
            (0..self.loops.len()).map(|index| &self.loops[Loop::new(index)]).filter(|info| info.irreducible);
        let last_open_header = irreducible.map(|info| info.start as usize).max().unwrap_or(0);
        if last_open_header > 0 {
            self.forks.compute(&self.search);
            self.last_blocks.reset(plan.node_count(), Function::ENTRY);
        }
        for position in 0..self.loops.order().len() {
            builder.keeps_edges = position < last_open_header;
            let replica = self.loops.order()[position];
            let block = plan.source(replica);

            self.open(source, plan, block, replica, builder);
            if !builder.is_reachable() {
                if let Some(places) = places {
                    for_each_use(source, block, |user, value| {
                        builder.place = places[user];
                        self.check_dominance(source, block, value, builder);
                    });
                }
                builder.trap(crate::Trap::Unreachable);
                continue;
            }
            for value in source.body(block) {
                if let Some(places) = places {
                    builder.place = places[value];
                }
                if let Some(adoption) = adoption {
                    builder.resume_position(adoption.of(source.positions.location(value.index() as u32)));
                }
                match source[value].op.effect() {
                    Effect::Ends => self.copy_terminator(source, value, plan.exits(replica), builder),
                    _ => self.copy_node(source, block, value, builder),
                }
            }
            if position < last_open_header {
                self.last_blocks[replica] = builder.block;
            }
        }
        adoption.inspect(|adoption| builder.resume_position(adoption.call));
        self.dominance = Dominance::Trusted;
    }

    /// Declares a variable for each value that is used outside a block with several replicas.
    fn declare_carriers(&mut self, source: &Function, plan: &Plan, builder: &mut Builder) {
        self.carriers.reset(source.nodes().len(), Variable::NONE);
        if plan.node_count() == source.block_count() {
            return;
        }
        self.replica_counts.reset(source.block_count(), 0);
        for &replica in self.loops.order() {
            self.replica_counts[plan.source(replica)] += 1;
        }
        for block in source.blocks().filter(|&block| self.replica_counts[block] > 0) {
            for_each_use(source, block, |_, value| {
                if source.home(value).is_some_and(|home| home != block && self.replica_counts[home] > 1)
                    && self.carriers[value] == Variable::NONE
                {
                    let node = &source[value];
                    self.carriers[value] =
                        if node.is_state() { builder.state_variable().0 } else { builder.variable(node.ty) };
                }
            });
        }
    }

    fn make_labels(&mut self, source: &Function, plan: &Plan, builder: &mut Builder) {
        self.labels.reset(plan.node_count(), Label::NONE);

        for &replica in &self.loops.order()[1..] {
            let block = plan.source(replica);
            self.signature.params.clear();
            self.signature.params.extend(source.params(block).map(|param| source[param].ty));
            self.labels[replica] = builder.label_with(&self.signature.params);
            self.arg_ranges.resize(self.arg_ranges.len().max(self.labels[replica].index() + 1), (0, 0));
            if source.is_cold(block) {
                builder.mark_cold(self.labels[replica]);
            }
        }
    }

    #[inline]
    fn check_dominance(&mut self, record: &Function, block: Block, value: Value, builder: &mut Builder) {
        if self.dominance != Dominance::Trusted
            && let Some(home) = record.home(value)
            && home != block
        {
            if std::mem::replace(&mut self.dominance, Dominance::Computed) == Dominance::Pending {
                self.dominators.compute(&self.search);
            }
            if !self.dominators.dominates(Plan::first(home), Plan::first(block)) {
                builder.fail_undefined_value();
            }
        }
    }

    fn open(&mut self, source: &Function, plan: &Plan, block: Block, replica: Replica, builder: &mut Builder) {
        self.args.clear();
        let label = self.labels[replica];
        match self.loops.innermost(replica).filter(|&inner| self.loops[inner].header == replica) {
            _ if block == Function::ENTRY && self.return_to.is_some() => self.args.append(&mut self.inlined_args),
            _ if label == Label::NONE => {
                self.args.extend(source.params(block).map(|param| builder.param(source[param].number() as usize)))
            }
            None => self.args.extend_from_slice(builder.bind(label)),
            Some(inner) => {
                let fork = self.loops[inner].irreducible.then(|| self.forks.immediate(replica)).flatten();
                let entry = fork.map_or(Entry::HeaderOnly, |fork| Entry::Several(self.last_blocks[fork]));
                builder.loop_changes = self.classes_changed(source, plan, inner);
                let assigned = self.assignments.list(&self.loops, inner, fork, builder);
                self.args.extend_from_slice(builder.bind_header(label, assigned, entry));
                builder.loop_changes = None;
                if !builder.keeps_edges {
                    self.assignments.forget_headers();
                }
            }
        }
        for (index, param) in source.params(block).enumerate() {
            self.define(param, self.args[index], builder);
        }
    }

    #[inline]
    fn follow(&mut self, original: Value, copy: Value) -> Value {
        if let Some(followed) = &mut self.followed {
            followed.push((original, copy));
        }
        copy
    }

    #[inline]
    fn define(&mut self, value: Value, copy: Value, builder: &mut Builder) {
        self.copies[value] = self.follow(value, copy);
        match self.carriers[value] {
            Variable::NONE => {}
            carrier if builder.holds_state(carrier) => builder.set_state(StateVariable(carrier), FrameState(copy)),
            carrier => builder.set(carrier, copy),
        }
    }

    #[inline]
    fn operand(&mut self, source: &Function, block: Block, value: Value, builder: &mut Builder) -> Value {
        self.check_dominance(source, block, value, builder);
        if self.carriers[value] != Variable::NONE && source.home(value) != Some(block) {
            let carrier = self.carriers[value];
            let copy = if source[value].is_state() {
                builder.get_state(StateVariable(carrier)).0
            } else {
                builder.get(carrier)
            };
            return self.follow(value, copy);
        }
        if self.copies[value] == Value::NONE {
            let node = &source[value];
            self.copies[value] = match source.constant(value) {
                Some(constant) => builder.constant(constant),
                None if node.op == Op::StackAddress => builder.stack_address(self.stack_offset + node.number()),
                None if node.op == Op::FunctionAddress => builder.function_address(node.callee()),
                // Its block turned out to be unreachable, and so will this one.
                None => builder.constant(crate::Datum::new(node.ty, 0)),
            };
        }
        self.copies[value]
    }

    fn copy_operands(&mut self, source: &Function, block: Block, user: Value, builder: &mut Builder) {
        self.args.clear();
        for &value in source.operands(user) {
            let copy = self.operand(source, block, value, builder);
            self.args.push(copy);
        }
    }

    fn copy_node(&mut self, source: &Function, block: Block, value: Value, builder: &mut Builder) {
        let node = &source[value];
        if let Some(expand) = self.expansion.filter(|_| node.op.is_native()) {
            self.copy_operands(source, block, value, builder);
            if let Some(copy) = expand(builder, node, &self.args) {
                return self.define(value, copy, builder);
            }
        }
        // The two commonest kinds need no list of operands.
        if node.op == Op::GetVariable && !node.is_state() {
            let copy = builder.get(Variable::new(node.number() as usize));
            return self.define(value, copy, builder);
        } else if node.op.is_arithmetic() && node.op.arity() == Some(2) {
            let (x, y) =
                (self.operand(source, block, node.x(), builder), self.operand(source, block, node.y(), builder));
            let copy = builder.binary(node.op, x, y);
            return self.define(value, copy, builder);
        }
        self.copy_operands(source, block, value, builder);
        let copy = match (node.op, self.args.as_slice()) {
            (Op::Select, &[condition, x, y]) => builder.select(condition, x, y),
            (Op::Load | Op::MemoryLoad, &[address]) => builder.read(node.op, node.ty, address, node.access()),
            (Op::Store | Op::MemoryStore, &[address, x]) => return builder.write(node.op, address, x, node.access()),
            (Op::VectorUnary | Op::VectorBinary | Op::VectorTernary, operands) => {
                builder.vector(node.shaped(), operands)
            }
            (Op::FrameToken, _) => {
                if self.return_to.is_some() {
                    builder
                        .fail(BuildErrorKind::Control, "a function that uses `frame_token` cannot be inlined".into());
                }
                builder.frame_token()
            }
            (Op::Fma, &[x, y, z]) => builder.fma(x, y, z),
            (Op::Fence, _) => return builder.fence(),
            (Op::DataAddress, _) => builder.data_address(node.data()),
            (op, operands) if op.is_atomic() => builder.atomic(op, node.ty, operands, node.narrow()),
            (Op::GetPinned, _) => builder.get_pinned(node.pinned()),
            (Op::SetPinned, &[x]) => return builder.set_pinned(node.pinned(), x),
            (Op::ProbeStack, _) => return builder.probe_stack(node.number()),
            (Op::Call | Op::CallIndirect | Op::Intrinsic, _) => return self.copy_call(source, value, builder),
            (Op::Result, _) => return,
            (Op::TrapIf, &[condition]) => return builder.trap_if(condition, node.trap()),
            (op, _)
                if op.is_speculative() || node.is_state() || op == Op::SetVariable && source[node.x()].is_state() =>
            {
                return self.copy_speculation(source, value, builder);
            }

            (Op::SetVariable, &[x]) => return builder.set(Variable::new(node.number() as usize), x),
            (op, &[x]) => builder.convert(op, node.ty, x),

            (op, _) => unreachable!("`{}` is not in a block's body", op.name()),
        };
        self.define(value, copy, builder);
    }

    fn copy_call(&mut self, source: &Function, call: Value, builder: &mut Builder) {
        let node = &source[call];
        let address = self.args.pop_if(|_| matches!(node.op, Op::CallIndirect | Op::TailCallIndirect));
        let signature = &mut self.signature;
        signature.convention = node.convention();
        signature.params.clear();
        signature.params.extend(source.operands(call)[..self.args.len()].iter().map(|&arg| source[arg].ty));
        signature.results.clear();
        signature.results.extend(source.result_types(call));
        let stays_last = node.op.is_tail_call() && self.return_to.is_none();
        let results = match address {
            Some(address) if stays_last => return builder.tail_call_indirect(address, signature, &self.args),
            None if stays_last => return builder.tail_call(node.callee(), signature, &self.args),
            Some(address) => builder.call_indirect(address, signature, &self.args),
            None if node.op == Op::Intrinsic => builder.intrinsic(node.intrinsic(), &self.args, &signature.results),
            None => builder.call(node.callee(), signature, &self.args),
        };
        self.args.clear();
        self.args.extend_from_slice(results);
        for (index, result) in source.results(call).enumerate() {
            self.define(result, self.args[index], builder);
        }
    }

    fn copy_terminator(&mut self, source: &Function, value: Value, exits: &[(Edge, Replica)], builder: &mut Builder) {
        let (node, block) = (&source[value], source.homes[value]);
        self.copy_operands(source, block, value, builder);
        if node.op.is_tail_call() {
            // When inlined, it becomes a plain call and a return.
            self.copy_call(source, value, builder);
            return self.return_to.into_iter().for_each(|done| builder.jump(done.with(&self.args)));
        }
        for &(edge, to) in exits {
            let start = self.args.len() as u32;
            for (_, arg) in source.arguments(edge) {
                let copy = self.operand(source, block, arg, builder);
                self.args.push(copy);
            }
            self.arg_ranges[self.labels[to]] = (start, self.args.len() as u32);
        }
        let args = |label: Label| &self.args[self.arg_ranges[label].0 as usize..self.arg_ranges[label].1 as usize];
        let label = |exit: usize| self.labels[exits[exit].1];
        let target = |exit: usize| label(exit).with(args(label(exit)));
        match node.op {
            Op::Return => match self.return_to {
                Some(done) => builder.jump(done.with(&self.args)),
                None => builder.ret(&self.args),
            },
            Op::Trap => builder.trap(node.trap()),
            _ if exits.len() == 1 => builder.jump(target(0)),
            Op::Branch => builder.fork(self.args[0], target(0), target(1), node.hint()),
            _ => {
                self.cases.clear();
                self.cases.extend(source.cases(value).iter().map(|&exit| label(exit as usize)));
                let (default, cases) = self.cases.split_last().expect("a switch has a default");
                builder.switch_with(self.args[0], cases, *default, args);
            }
        }
    }
}

/// Calls `visit` with each user in a block and each value it uses. A terminator uses its edges' arguments.
fn for_each_use(function: &Function, block: Block, mut visit: impl FnMut(Value, Value)) {
    for user in function.body(block) {
        function.operands(user).iter().for_each(|&value| visit(user, value));
    }
    for (_, value) in function.outgoing(block).flat_map(|edge| function.arguments(edge)) {
        visit(function.terminator(block), value);
    }
}
