//! Labels, and the merging of their edges when they are bound.
//!
//! A label becomes a block only if something reaches it, and not even then if it merely continues the latest block.

use sheerleg_flow::{LoopHeader, Snapshot, define_id};

use super::{Builder, Progress, State};
use crate::error::Place;
use crate::function::{BlockData, EdgeData};
use crate::{Block, BuildErrorKind, Cancel, Edge, Function, Node, Op, Type, Value, Variable};

define_id! {
    /// A place to jump to.
    pub struct Label;
}

impl Label {
    /// This label with values for the parameters that [`Builder::label_with`] gave it.
    #[inline]
    pub fn with(self, args: &[Value]) -> JumpTarget<'_> {
        JumpTarget { label: self, args }
    }
}

/// A label and the values to pass to it. A plain label converts to one that passes none.
#[derive(Clone, Copy, Debug)]
pub struct JumpTarget<'a> {
    pub(super) label: Label,
    pub(super) args: &'a [Value],
}

impl From<Label> for JumpTarget<'_> {
    #[inline]
    fn from(label: Label) -> Self {
        label.with(&[])
    }
}

/// How control comes into a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    HeaderOnly,
    /// By other ways too, all of which pass through this block.
    Several(Block),
}

#[derive(Clone, Copy)]
enum Binding {
    Unbound,
    /// Bound while recording.
    Recorded(Block),
    /// Takes no more edges.
    Passed,
    Loop(Block, LoopHeader, Entry),
}

#[derive(Clone, Copy)]
pub(super) struct LabelData {
    binding: Binding,
    first_type: u32,
    type_count: u32,
    first_edge: Edge,
    pub last_edge: Edge,
    cold: bool,
    pub declared_at: Place,
}

impl LabelData {
    fn types(&self) -> std::ops::Range<usize> {
        self.first_type as usize..(self.first_type + self.type_count) as usize
    }
}

impl Builder {
    /// Makes a label, to jump to and to [`bind`](Builder::bind).
    #[inline]
    #[track_caller]
    pub fn label(&mut self) -> Label {
        self.label_with(&[])
    }

    /// Makes a label to which each jump passes values of these types. Variables do the same job; this suits
    /// stack machines.
    #[inline]
    #[track_caller]
    pub fn label_with(&mut self, params: &[Type]) -> Label {
        self.enter();
        let first_type = self.label_types.len() as u32;
        self.label_types.extend(params.iter().copied());
        self.labels.push(LabelData {
            binding: Binding::Unbound,
            first_type,
            type_count: params.len() as u32,
            first_edge: Edge::NONE,
            last_edge: Edge::NONE,
            cold: false,
            declared_at: self.place.reread(),
        })
    }

    /// Says, before it is bound, that a label is seldom reached. Its code moves out of line and takes the spills.
    #[track_caller]
    pub fn mark_cold(&mut self, label: Label) {
        self.enter();
        if self.unbound(label).is_some() {
            self.labels[label].cold = true;
        }
    }

    /// Opens the block that starts at a label, and gives the values passed to it.
    #[track_caller]
    pub fn bind(&mut self, label: Label) -> &[Value] {
        self.enter();
        self.check_closed();
        let Some(data) = self.unbound(label) else { return self.bind_unreachable(label) };
        self.labels[label].binding = Binding::Passed;
        self.received.clear();
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) && self.error.is_none() {
            self.fail(BuildErrorKind::Cancelled, "the function was cancelled".into());
        }
        if self.error.is_some() {
            return self.bind_unreachable(label);
        } else if self.recording {
            self.open_block(None, data.cold);
            self.labels[label].binding = Binding::Recorded(self.block);
            self.receive_params(&data);
        } else if data.first_edge == Edge::NONE {
            return self.bind_unreachable(label);
        } else if data.first_edge == data.last_edge {
            // The edge may go, and another take its id.
            self.labels[label].last_edge = Edge::NONE;
            self.follow(&data);
        } else if !self.merge(label, &data) {
            return self.bind_unreachable(label);
        }
        &self.received
    }

    /// Binds a label that later code will jump back to. With [`Order::Promised`](super::Order), `assigned` lists
    /// each variable that has a value now and will be set before the last such jump; otherwise this is `bind`.
    #[track_caller]
    pub fn bind_loop(&mut self, label: Label, assigned: &[Variable]) -> &[Value] {
        self.bind_header(label, assigned, Entry::HeaderOnly)
    }

    /// Binds a label that later code will jump back to, in a loop that has other entries too. With
    /// [`Order::Promised`](super::Order) every variable gets a phi, and those entries must lie beyond the last branch
    /// that all earlier jumps to the label pass through; otherwise this is `bind`.
    #[track_caller]
    pub fn bind_irreducible_loop(&mut self, label: Label) -> &[Value] {
        self.bind(label);
        let fork = self.dominators.parent(self.block).unwrap_or(Function::ENTRY);
        self.open_header(label, self.declared.ids(), Entry::Several(fork))
    }

    #[track_caller]
    pub(crate) fn bind_header(&mut self, label: Label, assigned: &[Variable], entry: Entry) -> &[Value] {
        self.bind(label);
        for &variable in assigned {
            self.variable_type(variable);
        }
        if !self.trusted && !self.recording && self.is_reachable() {
            self.promise_loop(label, assigned);
        }
        self.open_header(label, assigned.iter().copied(), entry)
    }

    fn open_header(
        &mut self,
        label: Label,
        assigned: impl ExactSizeIterator<Item = Variable> + Clone,
        entry: Entry,
    ) -> &[Value] {
        if self.recording || !self.is_reachable() || !self.can_afford(assigned.len()) {
            return &self.received;
        }
        // The block that `bind` opened is the preheader.
        let (data, preheader) = (self.labels[label], self.block);
        let edge = self.append_edge(self.function.pool.len());
        self.close_block(Node::new(Op::Jump, Type::I32, []));
        self.function.pool.append(&mut self.received);

        self.open_block(Some(if let Entry::Several(fork) = entry { fork } else { preheader }), data.cold);
        self.attach(edge);
        self.receive_params(&data);
        self.known_loads.enter_loop(self.loop_changes.take(), self.block_start);

        self.variables.begin(&[self.progress[preheader].exit], |_, _| None);

        if self.has_state_variables() {
            self.drop_states(label, assigned.clone());
        }
        let (function, block) = (&mut self.function, self.block);
        let header = self.variables.open_loop(assigned, |_, value| append_phi(function, block, &[value]));
        self.labels[label] = LabelData { binding: Binding::Loop(block, header, entry), last_edge: edge, ..data };
        &self.received
    }

    fn bind_unreachable(&mut self, label: Label) -> &[Value] {
        self.state = State::Unreachable;
        let types = std::mem::take(&mut self.label_types);
        let range = self.labels.get(label).map_or(0..0, LabelData::types);
        self.receive_placeholders(types[range].iter().copied());
        self.label_types = types;
        &self.received
    }

    fn receive_params(&mut self, data: &LabelData) {
        for index in data.types() {
            let param = self.append_param(self.label_types[index]);
            self.received.push(param);
        }
    }

    /// Binds a label with one edge.
    fn follow(&mut self, data: &LabelData) {
        let EdgeData { from, args, .. } = self.function.edges[data.first_edge];
        self.received.extend(self.passed[args as usize..][..data.type_count as usize].iter().copied());
        self.variables.begin(&[self.progress[from].exit], |_, _| None);
        if from == self.block && self.function.blocks[from].edge_count == 1 && !data.cold {
            let jump = self.function.terminator(from);
            self.function.nodes[jump].op = Op::Nop;
            self.function.edges.truncate(data.first_edge.index());
            self.function.blocks[from].edge_count = 0;
            self.state = State::Open;
        } else {
            self.open_block(Some(from), data.cold);
            self.attach(data.first_edge);
        }
    }

    /// Binds a label with several edges, if the budget allows.
    fn merge(&mut self, label: Label, data: &LabelData) -> bool {
        self.snapshots.clear();
        let mut dominator = self.function.source(data.first_edge);
        for edge in self.function.chain(data.first_edge) {
            let from = self.function.source(edge);
            self.snapshots.push(self.progress[from].exit);
            dominator = self.dominators.common(dominator, from).unwrap_or(Function::ENTRY);
        }
        if !self.can_afford(self.snapshots.len() * self.declared.len()) {
            return false;
        }
        self.open_block(Some(dominator), data.cold);
        let (function, block) = (&mut self.function, self.block);
        let mut args = function.pool.len();

        for index in 0..data.type_count as usize {
            let mut inputs = std::mem::take(&mut function.pool);
            let start = inputs.len();
            inputs
                .extend(function.chain(data.first_edge).map(|e| self.passed[function.edges[e].args as usize + index]));
            let first = inputs[start];
            let differ = inputs[start..].iter().any(|&input| input != first);
            inputs.truncate(if differ { inputs.len() } else { start });
            function.pool = inputs;
            self.received.push(if differ { append_param(function, block, function[first].ty) } else { first });
        }
        self.variables.begin(&self.snapshots, |variable, inputs| match function[inputs[0]].op {
            Op::FrameState => Some(self.states.postpone(variable, inputs)),
            _ => Some(append_phi(function, block, inputs)),
        });
        let first_input = args;

        function.blocks[block].stride = self.snapshots.len() as u32;
        function.blocks[block].first_incoming = data.first_edge;
        let mut edge = data.first_edge;
        while let Some(incoming) = function.edges.get_mut(edge) {
            (incoming.to, incoming.args) = (block, args as u32);
            (edge, args) = (incoming.next_incoming, args + 1);
        }
        self.merge_states(label, first_input);
        if self.variables.is_exhausted() {
            self.refuse_phis();
        }
        self.error.is_none()
    }

    /// Makes an edge the first into the open block.
    fn attach(&mut self, edge: Edge) {
        self.function.edges[edge].to = self.block;
        self.function.blocks[self.block].first_incoming = edge;
    }

    pub(super) fn open_block(&mut self, dominator: Option<Block>, cold: bool) {
        self.block_start = self.function.nodes.next_id();
        self.straight_start = self.block_start;
        let (start, first_edge) = (self.block_start.index() as u32, self.function.edges.len() as u32);
        let first_incoming = Edge::NONE;
        let data =
            BlockData { start, end: start, param_count: 0, stride: 1, first_edge, edge_count: 0, first_incoming, cold };
        self.block = self.function.blocks.push(data);
        self.dominators.push(dominator);
        self.progress.push(Progress { exit: Snapshot::NONE, dominates: self.block });
        self.state = State::Open;
    }

    pub(super) fn close_block(&mut self, terminator: Node) {
        if self.is_reachable() {
            self.function.blocks[self.block].end = self.append(terminator).index() as u32 + 1;
            if !self.recording {
                self.progress[self.block].exit = self.variables.seal();
            }
        }
        self.state = State::Closed;
    }

    pub(super) fn append_param(&mut self, ty: Type) -> Value {
        if self.recording {
            self.places.push(self.place.reread());
        }
        append_param(&mut self.function, self.block, ty)
    }

    fn append_edge(&mut self, args: usize) -> Edge {
        self.function.blocks[self.block].edge_count += 1;
        self.function.edges.push(EdgeData {
            from: self.block,
            to: Block::NONE,
            args: args as u32,
            next_incoming: Edge::NONE,
        })
    }

    #[inline]
    pub(super) fn check_target(&mut self, target: JumpTarget) {
        match self.labels.get(target.label) {
            None => self.fail_foreign_label(),
            Some(data) if data.type_count == 0 && target.args.is_empty() => {}
            Some(data) => {
                let (range, types) = (data.types(), std::mem::take(&mut self.label_types));
                self.expect_all(target.args, &types[range], "the values passed to the label");
                self.label_types = types;
            }
        }
    }

    /// Adds an edge from the open block to a checked target.
    pub(super) fn link(&mut self, JumpTarget { label, args }: JumpTarget) {
        let edge = match self.labels[label].binding {
            _ if self.recording => {
                self.function.pool.extend_from_slice(args);
                self.append_edge(self.function.pool.len() - args.len())
            }
            Binding::Unbound => {
                self.passed.extend(args.iter().copied());
                self.append_edge(self.passed.len() - args.len())
            }
            Binding::Loop(block, header, entry) => self.close_loop(label.with(args), block, header, entry),
            Binding::Passed | Binding::Recorded(_) => {
                let message =
                    format!("label {} is already bound, and not by `bind_loop` in reachable code", label.index());
                return self.fail(BuildErrorKind::Order, message);
            }
        };
        let data = &mut self.labels[label];
        match self.function.edges.get_mut(std::mem::replace(&mut data.last_edge, edge)) {
            Some(previous) => previous.next_incoming = edge,
            None => data.first_edge = edge,
        }
    }

    fn close_loop(&mut self, target: JumpTarget, block: Block, header: LoopHeader, entry: Entry) -> Edge {
        if !self.trusted {
            self.check_loop_promise(target.label);
            let gate = if let Entry::Several(fork) = entry { fork } else { block };
            if !self.dominators.is_ancestor(gate, self.block) {
                self.fail(
                    BuildErrorKind::Order,
                    format!("loop {} has a second entry that was not promised", target.label.index()),
                );
            }
        }
        self.can_afford(0);
        let edge = self.append_edge(self.function.pool.len());
        self.function.edges[edge].to = block;
        self.function.pool.extend_from_slice(target.args);
        let phis = (self.function.blocks[block].start as usize + target.args.len()..).map(Value::new);
        let entry_edge = self.function.blocks[block].first_incoming;
        for (phi, (variable, value)) in phis.zip(self.variables.back_edge(header)) {
            let value = value.unwrap_or_else(|| {
                self.loops.partial_phis.push((phi, variable));
                // Not the entry's value or the phi, so that the phi stays and its uses show.
                Value::NONE
            });
            self.function.pool.push(value);
        }
        if !self.loops.partial_phis.is_empty() {
            self.fill_missing_arguments(edge, entry_edge);
        }
        edge
    }

    /// Gives a fresh constant to each phi that a back edge has no value for.
    fn fill_missing_arguments(&mut self, edge: Edge, entry_edge: Edge) {
        let (first, entry_first) =
            (self.function.edges[edge].args as usize, self.function.edges[entry_edge].args as usize);
        for index in first..self.function.pool.len() {
            if self.function.pool[index] == Value::NONE {
                let ty = self.function[self.function.pool[entry_first + index - first]].ty;
                self.function.pool[index] = self.append(Node::new(Op::Const, ty, []));
            }
        }
    }

    pub(super) fn recorded_block(&self, label: Label) -> Option<Block> {
        if let Binding::Recorded(block) = self.labels.get(label)?.binding { Some(block) } else { None }
    }

    fn unbound(&mut self, label: Label) -> Option<LabelData> {
        match self.labels.get(label) {
            Some(data) if matches!(data.binding, Binding::Unbound) => return Some(*data),
            Some(_) => self.fail(BuildErrorKind::Control, format!("label {} is already bound", label.index())),
            None => self.fail_foreign_label(),
        }
        None
    }

    #[cold]
    fn fail_foreign_label(&mut self) {
        self.fail(BuildErrorKind::Type, "the label is not one of this function's".into());
    }

    /// Also points recorded edges at their blocks.
    pub(super) fn check_labels_bound(&mut self) {
        for label in self.labels.ids() {
            let data = &self.labels[label];
            match data.binding {
                Binding::Unbound if data.first_edge != Edge::NONE => {
                    self.place = data.declared_at;
                    self.fail(BuildErrorKind::Control, format!("label {} is jumped to but never bound", label.index()));
                }
                Binding::Recorded(block) => {
                    let mut edge = data.first_edge;
                    self.function.blocks[block].first_incoming = edge;
                    while let Some(incoming) = self.function.edges.get_mut(edge) {
                        (incoming.to, edge) = (block, incoming.next_incoming);
                    }
                }
                _ => {}
            }
        }
    }
}

#[inline]
fn append_param(function: &mut Function, block: Block, ty: Type) -> Value {
    let count = &mut function.blocks[block].param_count;
    let node = Node::new(Op::Param, ty, [Value::new(block.index())]).with_number(*count);
    *count += 1;
    function.homes.push(block);
    function.nodes.push(node)
}

#[inline]
pub(super) fn append_phi(function: &mut Function, block: Block, inputs: &[Value]) -> Value {
    function.pool.extend(inputs.iter().copied());
    append_param(function, block, function[inputs[0]].ty)
}
