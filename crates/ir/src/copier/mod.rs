//! Feeds a function through the optimizing builder into a new one, along a [`Plan`].
//!
//! The plan's loops are found first, because the builder must know each header and what its loop assigns. A value
//! whose block has several replicas travels in a variable, so the copies rejoin with no separate repair of SSA.

mod assignments;
mod entry;
mod inline;
mod nodes;
mod plan;
mod rewrite;
mod speculation;

use assignments::Assignments;
pub use plan::{Plan, Replica};
pub use rewrite::{Copying, Rewrite};
use sheerleg_flow::{DepthFirst, Dominators, Graph, IdMap, Loop, Loops};

use crate::builder::Entry;
use crate::error::Place;
use crate::positions::Adoption;
use crate::{
    Block, BuildError, BuildErrorKind, Builder, Effect, FrameState, Function, Label, Node, Order, Signature, StackSlot,
    Value, Variable,
};

/// Builds what stands for a [native](crate::Op::is_native) operation, given its operands in the copy, and gives its
/// value (any, if it has no result). With `None` the operation is copied as it is.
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
    /// What the source's stack slots and positions have become.
    first_slot: StackSlot,
    adoption: Option<Adoption>,
    /// What the open gate passes to each parameter of its block, by its number.
    passed: Vec<Value>,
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
        self.rewrite(source, plan, None, phi_steps, builder)
    }

    /// A [`copy`](Self::copy) in which a pass has its say.
    pub fn rewrite(
        &mut self,
        source: &Function,
        plan: &Plan,
        rewrite: Option<&mut dyn Rewrite>,
        phi_steps: u64,
        builder: &mut Builder,
    ) -> Result<Function, BuildError> {
        builder.start(source.signature(), Order::Promised);
        builder.limit_phis(phi_steps);
        // The copy is not checked for dominance, which follows from the plan's paths being the source's.
        if !plan.fits(source) {
            builder.fail(BuildErrorKind::Control, "the plan was made for another function".into());
            return builder.finish();
        }
        self.find_loops(plan, Plan::first(Function::ENTRY));
        self.run_whole(source, plan, None, rewrite, builder);
        let copy = builder.finish();
        self.followed.iter_mut().flatten().for_each(|(_, value)| *value = builder.finished_id(*value));
        copy
    }

    /// Replays what a builder recorded into that builder, which has started afresh with the same variables.
    pub(crate) fn replay(&mut self, record: &Function, places: &IdMap<Value, Place>, builder: &mut Builder) {
        let mut plan = std::mem::take(&mut self.own_plan);
        plan.reset(record);
        self.find_loops(&plan, Plan::first(Function::ENTRY));
        self.dominance = Dominance::Pending;
        self.run_whole(record, &plan, Some(places), None, builder);
        self.own_plan = plan;
    }

    fn find_loops(&mut self, plan: &Plan, root: Replica) {
        self.search.compute(plan, &[root]);
        self.loops.compute(&self.search);
    }

    /// Copies a function into a builder that has just started.
    fn run_whole(
        &mut self,
        source: &Function,
        plan: &Plan,
        places: Option<&IdMap<Value, Place>>,
        rewrite: Option<&mut dyn Rewrite>,
        builder: &mut Builder,
    ) {
        self.first_slot = builder.out.function.slots.adopt(&source.slots);
        builder.out.keeps_pinned = !source.sets_pinned();
        self.run(source, plan, places, rewrite, builder);
    }

    fn run(
        &mut self,
        source: &Function,
        plan: &Plan,
        places: Option<&IdMap<Value, Place>>,
        mut rewrite: Option<&mut dyn Rewrite>,
        builder: &mut Builder,
    ) {
        let outer = (builder.trusted, builder.is_lent, builder.keeps_edges, std::mem::take(&mut builder.stamp));
        (builder.trusted, builder.is_lent) = (true, builder.is_lent || rewrite.is_some() || self.expansion.is_some());
        self.adoption = builder.adopt_positions(source);
        self.copies.reset(source.nodes().len(), Value::NONE);
        self.declare_carriers(source, plan, builder);
        if let Some(rewrite) = &mut rewrite {
            if rewrite.inlines() {
                builder.out.function.slots.widen_scopes(self.first_slot);
            }
            rewrite.start(&mut self.at(source, plan, self.loops.order()[0], builder));
        }
        self.assignments.collect(source, plan, &self.loops, &self.carriers, rewrite.as_deref());
        self.make_labels(source, plan, builder);

        let irreducible =
            (0..self.loops.len()).map(|index| &self.loops[Loop::new(index)]).filter(|info| info.irreducible);
        let last_open_header = irreducible.map(|info| info.start as usize).max().unwrap_or(0);
        if last_open_header > 0 {
            self.forks.compute(&self.search);
            self.last_blocks.reset(plan.node_count(), Function::ENTRY);
        }
        for position in 0..self.loops.order().len() {
            builder.keeps_edges = outer.2 || position < last_open_header;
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
            match &mut rewrite {
                _ if plan.is_gate(replica) => self.copy_gate(source, plan, replica, rewrite.as_deref_mut(), builder),
                Some(rewrite) => self.rewrite_body(source, plan, replica, *rewrite, builder),
                None => self.copy_body(source, plan, replica, places, builder),
            }
            if position < last_open_header {
                self.last_blocks[replica] = builder.out.block;
            }
        }
        self.adoption.inspect(|adoption| builder.resume_position(adoption.call));
        self.dominance = Dominance::Trusted;
        (builder.trusted, builder.is_lent, builder.keeps_edges, builder.stamp) = outer;
    }

    #[inline]
    fn copy_body(
        &mut self,
        source: &Function,
        plan: &Plan,
        replica: Replica,
        places: Option<&IdMap<Value, Place>>,
        builder: &mut Builder,
    ) {
        let block = plan.source(replica);
        for value in source.body(block) {
            if let Some(places) = places {
                builder.place = places[value];
            }
            self.resume_position(source, value, builder);
            match source[value].op.effect() {
                Effect::Ends => self.copy_terminator(source, value, plan.exits(replica), builder),
                _ => self.copy_node(source, block, value, builder),
            }
        }
    }

    fn rewrite_body(
        &mut self,
        source: &Function,
        plan: &Plan,
        replica: Replica,
        rewrite: &mut dyn Rewrite,
        builder: &mut Builder,
    ) {
        let (block, mut copy) = (plan.source(replica), self.at(source, plan, replica, builder));
        rewrite.enter(&mut copy);
        for value in source.body(block) {
            copy.copier.resume_position(source, value, copy.builder);
            if source[value].op.effect() == Effect::Ends {
                rewrite.leave(&mut copy);
                copy.copier.copy_terminator(source, value, plan.exits(replica), copy.builder);
            } else if !rewrite.node(&mut copy, value) {
                copy.copier.copy_node(source, block, value, copy.builder);
            }
        }
    }

    /// Without a condition, a gate takes its last way.
    fn copy_gate<'r>(
        &mut self,
        source: &Function,
        plan: &Plan,
        gate: Replica,
        rewrite: Option<&mut (dyn Rewrite + 'r)>,
        builder: &mut Builder,
    ) {
        let condition = rewrite.and_then(|rewrite| rewrite.gate(&mut self.at(source, plan, gate, builder)));
        self.args.clear();
        self.args.extend(source.params(plan.source(gate)).map(|phi| self.passed[source[phi].number() as usize]));
        let target = |&(_, to): &(_, Replica)| self.labels[to].with(&self.args);
        match (plan.exits(gate), condition) {
            ([if_true, if_false], Some(condition)) => builder.fork(condition, target(if_true), target(if_false), None),
            (exits, _) => builder.jump(target(&exits[exits.len() - 1])),
        }
    }

    #[inline]
    fn at<'a, 's>(
        &'a mut self,
        source: &'s Function,
        plan: &Plan,
        replica: Replica,
        builder: &'a mut Builder,
    ) -> Copying<'a, 's> {
        Copying { copier: self, builder, source, replica, block: plan.source(replica), is_gate: plan.is_gate(replica) }
    }

    #[inline]
    fn resume_position(&self, source: &Function, value: Value, builder: &mut Builder) {
        if let Some(adoption) = self.adoption {
            builder.resume_position(adoption.of(source.positions.location(value.index() as u32)));
        }
    }

    /// Declares a variable for each value that is used outside a block with several replicas.
    fn declare_carriers(&mut self, source: &Function, plan: &Plan, builder: &mut Builder) {
        self.carriers.reset(source.nodes().len(), Variable::NONE);
        if plan.node_count() == source.block_count() {
            return;
        }
        self.replica_counts.reset(source.block_count(), 0);
        for &replica in self.loops.order() {
            self.replica_counts[plan.source(replica)] += u32::from(!plan.is_gate(replica));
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
        self.passed.clear();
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
                let assigned = self.assignments.list(&self.loops, inner, fork, builder);
                self.args.extend_from_slice(builder.bind_header(label, assigned, entry));
                if !builder.keeps_edges {
                    self.assignments.forget_headers();
                }
            }
        }
        for (index, param) in source.params(block).enumerate() {
            if plan.is_gate(replica) {
                self.passed.resize(source[param].number() as usize + 1, Value::NONE);
                self.passed[source[param].number() as usize] = self.args[index];
            } else {
                self.define(param, self.args[index], builder);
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
