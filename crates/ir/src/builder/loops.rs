//! Loop headers and their back edges, and the checks on what clients promise about them.

use sheerleg_flow::{IdMap, LoopHeader};

use super::blocks::append_phi;
use super::labels::{Binding, LabelData};
use super::{Builder, JumpTarget, Label};
use crate::error::Place;
use crate::{Block, BuildErrorKind, Edge, Node, Op, Type, Value, Variable};

/// How control comes into a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    HeaderOnly,
    /// By other ways too, all of which pass through this block.
    Several(Block),
}

/// Catches a loop that sets a variable which its header did not list, at constant cost per write.
#[derive(Default)]
pub(super) struct LoopPromises {
    pub bound: u32,
    /// Headers, with their ordinal, since which only listed variables have been set.
    kept: Vec<(u32, Label)>,
    /// For each other header, the write that makes a further back edge an error.
    broken: IdMap<Label, Option<(Variable, Place)>>,
    /// Phis that a back edge brings no value for, which can happen in a loop with several entries.
    partial_phis: Vec<(Value, Variable)>,
}

impl LoopPromises {
    pub fn clear(&mut self) {
        self.bound = 0;
        self.kept.clear();
        self.broken.clear();
        self.partial_phis.clear();
    }
}

impl Builder {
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
        let fork = self.dominance.parent(self.block);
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

        self.variables.begin(&[self.exits[preheader]], |_, _| None);

        if self.has_state_variables() {
            self.drop_states(label, assigned.clone());
        }
        let (function, block) = (&mut self.function, self.block);
        let header = self.variables.open_loop(assigned, |_, value| append_phi(function, block, &[value]));
        self.labels[label] = LabelData { binding: Binding::Loop(block, header, entry), last_edge: edge, ..data };
        &self.received
    }

    pub(super) fn close_loop(&mut self, target: JumpTarget, block: Block, header: LoopHeader, entry: Entry) -> Edge {
        if !self.trusted {
            self.check_loop_promise(target.label);
            let gate = if let Entry::Several(fork) = entry { fork } else { block };
            if !self.dominance.covers(gate) {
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

    #[inline]
    pub(super) fn note_write(&mut self, variable: Variable, now: u32) {
        let before = std::mem::replace(&mut self.declared[variable].set_after, now);
        if self.loops.kept.last().is_some_and(|&(ordinal, _)| ordinal >= before)
            && self.variables.get(variable).is_some()
        {
            self.loops.broken.resize(self.labels.len(), None);
            while let Some((_, header)) = self.loops.kept.pop_if(|&mut (ordinal, _)| ordinal >= before) {
                self.loops.broken[header] = Some((variable, self.place));
            }
        }
    }

    fn promise_loop(&mut self, header: Label, assigned: &[Variable]) {
        let ordinal = self.loops.bound;
        self.loops.bound += 1;
        for &variable in assigned {
            self.note_write(variable, self.loops.bound);
        }
        self.loops.kept.push((ordinal, header));
    }

    fn check_loop_promise(&mut self, header: Label) {
        if let Some(&Some((variable, place))) = self.loops.broken.get(header) {
            let (variable, header) = (variable.index(), header.index());
            self.place = place;
            self.fail(
                BuildErrorKind::Order,
                format!("variable {variable} is set in loop {header}, which does not list it"),
            );
        }
    }

    pub(super) fn check_partial_phis(&mut self) {
        let Some(&(_, variable)) = self.loops.partial_phis.iter().find(|&&(phi, _)| self.function.use_count(phi) > 0)
        else {
            return;
        };
        let is_read = |node: &Node| node.op == Op::GetVariable && node.number() as usize == variable.index();
        if let Some(read) = self.replay.as_ref().and_then(|replay| replay.1.nodes().iter().position(is_read)) {
            self.place = self.places.get(Value::new(read)).copied().unwrap_or(self.place);
        }
        self.fail_unset(variable);
    }
}
