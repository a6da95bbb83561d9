//! Loop headers and their back edges.

use std::mem;

use sheerleg_flow::LoopHeader;

use super::blocks::append_phi;
use super::labels::{Binding, LabelData};
use super::{Builder, JumpTarget, Label};
use crate::{Block, BuildErrorKind, Edge, Node, Op, Type, Value, Variable};

/// How control comes into a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    HeaderOnly,
    /// By other ways too, all of which pass through this block.
    Several(Block),
}

impl Builder {
    /// Binds a label that later code will jump back to. With [`Order::Promised`](super::Order), `assigned` lists
    /// each variable that has a value now and will be set before the last such jump; otherwise this is `bind`.
    #[track_caller]
    pub fn bind_loop(&mut self, label: Label, assigned: &[Variable]) -> &[Value] {
        self.bind_header(label, Some(assigned), Entry::HeaderOnly)
    }

    /// A [`bind_loop`](Builder::bind_loop) whose loop may set any variable. The code is as good, but for constants and
    /// frame states that variables carry into the loop.
    #[track_caller]
    pub fn bind_loop_of_all(&mut self, label: Label) -> &[Value] {
        self.bind_header(label, None, Entry::HeaderOnly)
    }

    /// Binds a label that later code will jump back to, in a loop that has other entries too. With
    /// [`Order::Promised`](super::Order) it may set any variable, and those entries must lie beyond the last branch
    /// that all earlier jumps to the label pass through; otherwise this is `bind`.
    #[track_caller]
    pub fn bind_irreducible_loop(&mut self, label: Label) -> &[Value] {
        self.enter();
        let label = self.accept(label);
        self.open_label(label);
        let fork = self.out.dominance.parent(self.out.block);
        self.open_header(label, None, Entry::Several(fork));
        self.issue_received()
    }

    /// With no list, the loop may set any variable.
    #[track_caller]
    pub(crate) fn bind_header(&mut self, label: Label, assigned: Option<&[Variable]>, entry: Entry) -> &[Value] {
        self.enter();
        let (label, mut plain) = (self.accept(label), mem::take(&mut self.listed));
        plain.clear();
        plain.extend(assigned.unwrap_or_default().iter().map(|&variable| self.accept(variable)));
        let assigned = assigned.map(|_| &plain[..]);
        self.open_label(label);
        if let Some(assigned) = assigned {
            assigned.iter().for_each(|&variable| _ = self.variable_type(variable));
            if !self.trusted && !self.recording && self.is_reachable() {
                self.promise_loop(label, assigned);
            }
        }
        self.open_header(label, assigned, entry);
        self.listed = plain;
        self.issue_received()
    }

    fn open_header(&mut self, label: Label, listed: Option<&[Variable]>, entry: Entry) {
        let unlisted = if listed.is_none() { self.eager_count() } else { 0 };
        let assigned = listed.unwrap_or_default().iter().copied().chain((0..unlisted).map(Variable::new));
        let most_phis = listed.map_or(unlisted, |listed| listed.len().min(self.eager_count()));
        if self.recording || !self.is_reachable() || !self.can_afford(most_phis) {
            return;
        }
        // The block that `bind` opened is the preheader.
        let (data, preheader) = (self.labels[label], self.out.block);
        let edge = self.append_edge(self.out.function.pool.len());
        self.close_block(Node::new(Op::Jump, Type::I32, []));
        self.out.function.pool.append(&mut self.received);

        self.open_block(Some(if let Entry::Several(fork) = entry { fork } else { preheader }), data.cold);
        self.attach(edge);
        self.receive_params(&data);
        self.out.enter_loop();

        self.variables.begin(&[self.exits[preheader]], |_, _| None);

        if self.has_state_variables() {
            self.drop_states(label, assigned.clone());
        }
        let (function, block) = (&mut self.out.function, self.out.block);
        let header = self.variables.open_loop(assigned, |_, value| append_phi(function, block, &[value]));
        self.open_loop_on_demand(listed);
        self.labels[label] = LabelData { binding: Binding::Loop(block, header, entry), last_edge: edge, ..data };
    }

    pub(super) fn close_loop(&mut self, target: JumpTarget, block: Block, header: LoopHeader, entry: Entry) -> Edge {
        if !self.trusted {
            self.check_loop_promise(target.label);
        }
        if !self.trusted || self.is_lent {
            let gate = if let Entry::Several(fork) = entry { fork } else { block };
            if !self.out.dominance.covers(gate) {
                self.fail(
                    BuildErrorKind::Order,
                    format!("loop {} has a second entry that was not promised", target.label.index()),
                );
            }
        }
        self.can_afford(0);
        let edge = self.append_edge(self.out.function.pool.len());
        self.out.function.edges[edge].to = block;
        self.out.function.pool.extend(target.args.iter().map(|&arg| self.stamp.accept(arg)));
        let phis = (self.out.function.blocks[block].start as usize + target.args.len()..).map(Value::new);
        let mut missing = Vec::new();
        for (phi, (variable, value)) in phis.zip(self.variables.back_edge(header)) {
            if value.is_none() {
                missing.push((self.out.function.pool.len(), phi, variable));
            }
            self.out.function.pool.push(value.unwrap_or(Value::NONE));
        }
        for (index, phi, variable) in missing {
            self.out.function.pool[index] = self.missing_input(phi, variable);
        }
        edge
    }

    /// Stands for what a back edge does not bring, which can happen in a loop with several entries. It is a fresh
    /// constant, so that the phi stays and its uses show.
    #[cold]
    pub(super) fn missing_input(&mut self, phi: Value, variable: Variable) -> Value {
        self.partial_phis.push((phi, variable));
        self.append(Node::new(Op::Const, self.out.function[phi].ty, []))
    }

    pub(super) fn check_partial_phis(&mut self) {
        let is_used = |&&(phi, _): &&(Value, Variable)| self.out.function.use_count(self.finished_id(phi)) > 0;
        let Some(&(_, variable)) = self.partial_phis.iter().find(is_used) else { return };
        let is_read = |node: &Node| node.op == Op::GetVariable && node.number() as usize == variable.index();
        if let Some(read) = self.replay.as_ref().and_then(|replay| replay.1.nodes().iter().position(is_read)) {
            self.place = self.places.get(Value::new(read)).copied().unwrap_or(self.place);
        }
        self.fail_unset(variable);
    }
}
