//! Labels, and the merging of their edges when they are bound.
//!
//! A label becomes a block only if something reaches it, and not even then if it merely continues the latest block.

use sheerleg_flow::{LoopHeader, define_id};

use super::blocks::{append_param, append_phi};
use super::{Builder, Entry, State};
use crate::error::Place;
use crate::function::EdgeData;
use crate::{Block, BuildErrorKind, Cancel, Edge, Op, Type, Value};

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

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Unbound,
    /// Bound while recording.
    Recorded(Block),
    /// Takes no more edges.
    Passed,
    Loop(Block, LoopHeader, Entry),
}

#[derive(Clone, Copy)]
pub(super) struct LabelData {
    pub binding: Binding,
    pub first_type: u32,
    pub type_count: u32,
    pub first_edge: Edge,
    pub last_edge: Edge,
    pub cold: bool,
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
        let label = self.labels.push(LabelData {
            binding: Binding::Unbound,
            first_type,
            type_count: params.len() as u32,
            first_edge: Edge::NONE,
            last_edge: Edge::NONE,
            cold: false,
            declared_at: self.place.reread(),
        });
        self.issue(label)
    }

    /// Says, before it is bound, that a label is seldom reached. Its code moves out of line and takes the spills.
    #[track_caller]
    pub fn mark_cold(&mut self, label: Label) {
        self.enter();
        let label = self.accept(label);
        if self.unbound(label).is_some() {
            self.labels[label].cold = true;
        }
    }

    /// Opens the block that starts at a label, and gives the values passed to it.
    #[track_caller]
    pub fn bind(&mut self, label: Label) -> &[Value] {
        self.enter();
        self.open_label(self.accept(label));
        self.issue_received()
    }

    /// Binds a plain label, and leaves its values in `received`.
    #[inline]
    pub(super) fn open_label(&mut self, label: Label) {
        self.check_closed();
        let Some(data) = self.unbound(label) else { return self.bind_unreachable(label) };
        self.labels[label].binding = Binding::Passed;
        self.received.clear();
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) && self.error.is_none() {
            self.fail(BuildErrorKind::Cancelled, "the function was cancelled".into());
        }
        if self.error.is_some() {
            self.bind_unreachable(label);
        } else if self.recording {
            self.open_block(None, data.cold);
            self.labels[label].binding = Binding::Recorded(self.out.block);
            self.receive_params(&data);
        } else if data.first_edge == Edge::NONE {
            self.bind_unreachable(label);
        } else if data.first_edge == data.last_edge {
            // The edge may go, and another take its id.
            self.labels[label].last_edge = Edge::NONE;
            self.follow(&data);
        } else if !self.merge(label, &data) {
            self.bind_unreachable(label);
        }
    }

    fn bind_unreachable(&mut self, label: Label) {
        self.state = State::Unreachable;
        let types = std::mem::take(&mut self.label_types);
        let range = self.labels.get(label).map_or(0..0, LabelData::types);
        self.receive_placeholders(types[range].iter().copied());
        self.label_types = types;
    }

    pub(super) fn receive_params(&mut self, data: &LabelData) {
        for index in data.types() {
            let param = self.append_param(self.label_types[index]);
            self.received.push(param);
        }
    }

    /// Binds a label with one edge.
    fn follow(&mut self, data: &LabelData) {
        let EdgeData { from, args, .. } = self.out.function.edges[data.first_edge];
        self.received.extend(self.passed[args as usize..][..data.type_count as usize].iter().copied());
        self.variables.begin(&[self.exits[from]], |_, _| None);
        if from == self.out.block && self.out.function.blocks[from].edge_count == 1 && !data.cold {
            let jump = self.out.function.terminator(from);
            self.out.function.nodes[jump].op = Op::Nop;
            self.out.function.edges.truncate(data.first_edge.index());
            self.out.function.blocks[from].edge_count = 0;
            self.state = State::Open;
        } else {
            self.open_block(Some(from), data.cold);
            self.attach(data.first_edge);
            self.out.enter_block();
        }
    }

    /// Binds a label with several edges, if the budget allows.
    fn merge(&mut self, label: Label, data: &LabelData) -> bool {
        self.snapshots.clear();
        let mut dominator = self.out.function.source(data.first_edge);
        for edge in self.out.function.chain(data.first_edge) {
            let from = self.out.function.source(edge);
            self.snapshots.push(self.exits[from]);
            dominator = self.out.dominance.common(dominator, from);
        }
        if !self.can_afford(self.snapshots.len() * self.eager_count()) {
            return false;
        }
        self.open_block(Some(dominator), data.cold);
        let (function, block) = (&mut self.out.function, self.out.block);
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
        self.out.enter_block();
        self.merge_states(label, first_input);
        if self.variables.is_exhausted() {
            self.refuse_phis();
        }
        self.error.is_none()
    }

    /// Gives the target with its plain label.
    #[inline]
    #[must_use]
    pub(super) fn check_target<'a>(&mut self, target: JumpTarget<'a>) -> JumpTarget<'a> {
        let target = self.accept(target.label).with(target.args);
        match self.labels.get(target.label) {
            None => self.fail_foreign_label(),
            Some(data) if data.type_count == 0 && target.args.is_empty() => {}
            Some(data) => {
                let (range, types) = (data.types(), std::mem::take(&mut self.label_types));
                self.expect_all(target.args, &types[range], "the values passed to the label");
                self.label_types = types;
            }
        }
        target
    }

    /// Adds an edge from the open block to a checked target, and accepts its values.
    pub(super) fn link(&mut self, JumpTarget { label, args }: JumpTarget) {
        let edge = match self.labels[label].binding {
            _ if self.recording => {
                self.out.function.pool.extend(args.iter().map(|&arg| self.stamp.accept(arg)));
                self.append_edge(self.out.function.pool.len() - args.len())
            }
            Binding::Unbound => {
                self.passed.extend(args.iter().map(|&arg| self.stamp.accept(arg)));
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
        match self.out.function.edges.get_mut(std::mem::replace(&mut data.last_edge, edge)) {
            Some(previous) => previous.next_incoming = edge,
            None => data.first_edge = edge,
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
                    let problem = "is jumped to but never bound, or its choice or loop is never ended";
                    self.fail(BuildErrorKind::Control, format!("label {} {problem}", label.index()));
                }
                Binding::Recorded(block) => {
                    let mut edge = data.first_edge;
                    self.out.function.blocks[block].first_incoming = edge;
                    while let Some(incoming) = self.out.function.edges.get_mut(edge) {
                        (incoming.to, edge) = (block, incoming.next_incoming);
                    }
                }
                _ => {}
            }
        }
    }
}
