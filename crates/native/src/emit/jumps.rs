//! Where control goes: along edges, through switches, to epilogues and to traps.

use sheerleg_ir::{Op, Trap, Value};

use super::{Emitter, Isa, Program};
use crate::layout::Piece;
use crate::stream::Label;
use crate::switch::comparisons;

/// A block that ends in a wide switch is repeated in the jumps back to it, if it has at most this many instructions.
const REPEATED_INSTRUCTIONS: usize = 12;
/// On Zen 5, an interpreter with five handlers gains 6% from that.
const WIDE_SWITCH: usize = 5;
/// A switch's first case is tested for before the table if it takes this share of the frequency.
const USUAL_CASE: f32 = 0.9;
/// A return that runs less often than this jumps to an earlier epilogue.
const RARE_RETURN: f32 = 0.2;

impl<T: Isa> Emitter<'_, T> {
    /// Where to jump in order to trap.
    pub fn trap_label(&mut self, trap: Trap) -> Label {
        let location = self.tracer.trap_location(self.p.function);
        let site = (trap, self.depth, location);
        let known = self.traps.iter().rev().take_while(|known| known.0.2 == location).find(|known| known.0 == site);
        known.map(|known| known.1).unwrap_or_else(|| {
            let label = self.out.label();
            self.traps.push((site, label));
            label
        })
    }

    pub fn trap_if(&mut self, condition: impl Into<T::Form>, trap: Trap) {
        let label = self.trap_label(trap);
        self.out.jump_if(condition, label);
    }

    /// A rare return jumps to an earlier epilogue if that is long. Otherwise one starts here, and this is false.
    pub fn reuses_epilogue(&mut self, is_long: bool) -> bool {
        let is_rare = self.p.machine.blocks[self.block as usize].frequency < RARE_RETURN;
        if let Some(epilogue) = self.epilogue.filter(|_| is_rare && is_long) {
            self.out.jump(epilogue);
            return true;
        }
        let epilogue = self.out.label();
        self.out.bind(*self.epilogue.insert(epilogue));
        false
    }

    #[inline]
    pub fn first_edge(&self) -> usize {
        self.p.machine.blocks[self.block as usize].outgoing.start as usize
    }

    #[inline]
    fn start_of(&self, edge: usize) -> Piece {
        self.p.layout.start_of(self.p.machine, edge)
    }

    #[inline]
    pub fn go_to(&mut self, piece: Piece) {
        if piece != self.following {
            self.out.jump(Label(piece.0));
        }
    }

    /// An edge's own code, and the jump to its target.
    pub fn take_edge(&mut self, edge: usize) {
        let (frame, info) = (self.p.frame, &self.p.machine.edges[edge]);
        if frame.covers(info.to) && !frame.covers(info.from) {
            self.tracer.start_other(self.out.mark(), Some(self.block), None);
            T::prologue(self);
        }
        for step in &self.p.allocation.moves[self.p.allocation.on_edge[edge].range()] {
            T::step(self, step);
        }
        let target = self.p.layout.end_of(self.p.machine, edge);
        let is_hot = !self.p.machine.blocks[self.block as usize].cold;
        let may_return = target != self.following && (self.depth == 0 || info.frequency >= RARE_RETURN);
        if target.0 <= self.block && self.is_repeatable(target.0) && is_hot || may_return && self.only_returns(target.0)
        {
            self.block = target.0;
            T::start_piece(self, target);
            return self.instructions();
        }
        self.go_to(target);
    }

    /// Whether a block does nothing but return, which takes little more than the jump to it.
    fn only_returns(&self, block: u32) -> bool {
        let Program { function, machine, blocks, .. } = self.p;
        machine.blocks[block as usize].insts.len() == 1
            && function[function.terminator(blocks[block as usize])].op == Op::Return
    }

    /// Whether a block is an interpreter's dispatch, a copy of which saves each handler a jump.
    #[inline]
    fn is_repeatable(&self, block: u32) -> bool {
        let info = &self.p.machine.blocks[block as usize];
        info.outgoing.len() >= WIDE_SWITCH
            && info.loop_end != 0
            && info.insts.len() <= REPEATED_INSTRUCTIONS
            && !info.has_call
            && self.p.machine.exits.list.is_empty()
    }

    /// Whether a branch should negate its condition, where it then jumps, and where it goes otherwise.
    #[inline]
    pub fn branch_targets(&self) -> (bool, Piece, Piece) {
        let (edge, edges) = (self.first_edge(), &self.p.machine.edges);
        let (taken, other) = (self.start_of(edge), self.start_of(edge + 1));
        if taken == self.following || other != self.following && edges[edge].frequency < edges[edge + 1].frequency {
            (true, other, taken)
        } else {
            (false, taken, other)
        }
    }

    /// `test` compares the index with a number by `eq`, `lt_u` or the opposite of one, and gives the condition to look
    /// for.
    pub fn compare_cases(&mut self, switch: Value, test: impl Fn(&mut Self, Op, u32) -> T::Form) {
        let (cases, first_edge) = (self.p.function.cases(switch), self.first_edge());
        let (mut otherwise, mut tests) =
            (self.start_of(first_edge + cases[cases.len() - 1] as usize), comparisons(cases).peekable());
        while let Some((mut op, number, case)) = tests.next() {
            let mut taken = self.start_of(first_edge + case as usize);
            if taken == self.following && tests.peek().is_none() {
                (op, taken, otherwise) = (op.negated().expect("it is a test of integers"), otherwise, taken);
            }
            let condition = test(self, op, number);
            self.out.jump_if(condition, Label(taken.0));
        }
        self.go_to(otherwise);
    }

    /// Sends an index past a switch's table to the default, unless the table is padded, and gives the table's offset
    /// in the data. `reaches` compares the index with a bound, and gives the condition that it is not below.
    pub fn case_table(
        &mut self,
        switch: Value,
        padded: Option<u16>,
        reaches: impl Fn(&mut Self, u32) -> T::Form,
    ) -> u32 {
        let (p, first_edge) = (self.p, self.first_edge());
        let label = move |&case: &u32| Label(p.layout.start_of(p.machine, first_edge + case as usize).0);
        let (default, cases) = p.function.cases(switch).split_last().expect("a switch has a default");
        let frequency = |case: u32| p.machine.edges[first_edge + case as usize].frequency;
        if frequency(cases[0]) >= USUAL_CASE * p.machine.blocks[self.block as usize].frequency {
            let (condition, others) = (reaches(self, 1), self.out.label());
            self.out.jump_if(condition, others);
            self.out.jump(label(&cases[0]));
            self.out.bind(others);
        }
        if padded.is_none() {
            let condition = reaches(self, cases.len() as u32);
            self.out.jump_if(condition, label(default));
        }
        let entries = cases.iter().chain(std::iter::repeat(default)).take(padded.map_or(cases.len(), usize::from));
        if let Some(&(_, table)) = self.tables.iter().rev().take(8).find(|&&(known, _)| known == switch) {
            return table;
        }
        let table = self.out.table(entries.map(label));
        if self.is_repeatable(self.block) {
            self.tables.push((switch, table));
        }
        table
    }
}
