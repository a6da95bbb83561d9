//! Catches a loop that sets a variable which its header did not list, at constant cost per write.

use std::mem;

use sheerleg_flow::IdMap;

use super::labels::Binding;
use super::{Builder, Label};
use crate::error::Place;
use crate::{Block, BuildErrorKind, Variable};

#[derive(Default)]
pub(super) struct LoopPromises {
    /// How many headers have made a promise.
    pub bound: u32,
    /// Those headers, by their ordinal.
    headers: Vec<Label>,
    /// The ordinals of the headers since which only listed variables have been set.
    kept: Vec<u32>,
    /// For each other header, the write that makes a further back edge an error.
    broken: IdMap<Label, Option<(Variable, Place)>>,
    /// Asking whether a variable that is read on demand has a value would make its phis. So these writes wait until the
    /// end, when it is known which of them lie in a loop.
    suspects: Vec<Suspect>,
}

/// A variable's first write since a header that did not list it.
struct Suspect {
    variable: Variable,
    /// The ordinal of the first such header.
    since: u32,
    block: Block,
    place: Place,
}

impl LoopPromises {
    pub fn clear(&mut self) {
        self.bound = 0;
        self.headers.clear();
        self.kept.clear();
        self.broken.clear();
        self.suspects.clear();
    }
}

impl Builder {
    #[inline]
    pub(super) fn note_write(&mut self, variable: Variable) {
        let since = mem::replace(&mut self.declared[variable].set_after, self.promises.bound);
        if (since as usize) < self.promises.headers.len() {
            self.note_unlisted_write(variable, since);
        }
    }

    fn note_unlisted_write(&mut self, variable: Variable, since: u32) {
        if self.is_on_demand(variable) {
            self.promises.suspects.push(Suspect { variable, since, block: self.out.block, place: self.place });
        } else if self.variables.get(variable).is_some() {
            let promises = &mut self.promises;
            while let Some(ordinal) = promises.kept.pop_if(|&mut ordinal| ordinal >= since) {
                promises.broken.resize(self.labels.len(), None);
                promises.broken[promises.headers[ordinal as usize]] = Some((variable, self.place));
            }
        }
    }

    /// To list a variable is to write it, for the loops around.
    pub(super) fn promise_loop(&mut self, header: Label, assigned: &[Variable]) {
        self.promises.bound += 1;
        assigned.iter().for_each(|&variable| self.note_write(variable));
        self.promises.kept.push(self.promises.bound - 1);
        self.promises.headers.push(header);
    }

    pub(super) fn check_loop_promise(&mut self, header: Label) {
        if let Some(&Some((variable, place))) = self.promises.broken.get(header) {
            self.fail_promise(variable, header, place);
        }
    }

    /// Checks each waiting write against the innermost loop that goes on after it. Every block must have ended.
    pub(super) fn check_suspects(&mut self) {
        let (suspects, mut open, mut next) = (mem::take(&mut self.promises.suspects), Vec::new(), 0);
        for &Suspect { variable, since, block, place } in &suspects {
            while let Some((header, latch)) = self.extent(next).filter(|&(header, _)| header <= block) {
                open.push((next, header, latch));
                next += 1;
            }
            while open.pop_if(|&mut (_, _, latch)| latch < block).is_some() {}
            if let Some(&(ordinal, header, _)) = open.last().filter(|innermost| innermost.0 >= since as usize) {
                let preheader = self.out.function.source(self.out.function.blocks[header].first_incoming);
                if self.read_on_demand(variable, preheader).is_some() {
                    self.fail_promise(variable, self.promises.headers[ordinal], place);
                    break;
                }
            }
        }
        self.promises.suspects = suspects;
    }

    /// A promised loop's header, and the last block that jumps to it.
    fn extent(&self, ordinal: usize) -> Option<(Block, Block)> {
        let data = &self.labels[*self.promises.headers.get(ordinal)?];
        let Binding::Loop(header, ..) = data.binding else { return None };
        Some((header, self.out.function.source(data.last_edge)))
    }

    #[cold]
    fn fail_promise(&mut self, variable: Variable, header: Label, place: Place) {
        let (variable, header) = (variable.index(), header.index());
        self.place = place;
        self.fail(
            BuildErrorKind::Order,
            format!("variable {variable} is set in loop {header}, which does not list it"),
        );
    }
}
