//! The order of the code: blocks in the loop order with the cold ones last, and a stub for each critical edge that
//! has moves. Blocks that only jump are left out.

use crate::allocate::Allocation;
use crate::frame::Frame;
use crate::machine::Machine;

/// A stub for an edge with less than this fraction of an even share of its block's frequency goes with the cold code.
const RARE: f32 = 0.04;

/// A block by its position, or else an edge's stub by the block count plus the edge's index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece(pub u32);

#[derive(Default)]
pub(crate) struct Layout {
    pub order: Vec<Piece>,
    /// For each block, the first with any code that control reaches from it.
    landings: Vec<u32>,
    has_stub: Vec<bool>,
    blocks: Vec<u32>,
    /// Stubs that wait for a place where nothing falls through, and those that wait for the end.
    waiting: Vec<u32>,
    rare: Vec<u32>,
}

impl Layout {
    /// Where a branch goes to take an edge.
    #[inline]
    pub fn start_of(&self, machine: &Machine, edge: usize) -> Piece {
        if self.has_stub[edge] { self.stub(edge as u32) } else { self.end_of(machine, edge) }
    }

    /// Where an edge goes after its moves.
    #[inline]
    pub fn end_of(&self, machine: &Machine, edge: usize) -> Piece {
        Piece(self.landings[machine.edges[edge].to as usize])
    }

    #[inline]
    fn stub(&self, edge: u32) -> Piece {
        Piece(self.landings.len() as u32 + edge)
    }

    pub fn plan(&mut self, machine: &Machine, allocation: &Allocation, frame: &Frame) {
        self.has_stub.clear();
        self.has_stub.extend(
            machine
                .edges
                .iter()
                .zip(&allocation.on_edge)
                .map(|(edge, moves)| !moves.is_empty() || frame.covers(edge.to) != frame.covers(edge.from)),
        );
        self.landings.clear();
        self.landings.extend(0..machine.blocks.len() as u32);
        for (block, info) in machine.blocks.iter().enumerate().rev().filter(|(_, info)| info.outgoing.len() == 1) {
            let edge = info.outgoing.start as usize;
            let is_empty = info.insts.len() == 1 && allocation.before(info.insts.start as usize).is_empty();
            // A lone edge's code goes in its block.
            if !std::mem::take(&mut self.has_stub[edge]) && is_empty && info.loop_end == 0 && block != 0 {
                self.landings[block] = self.landings[machine.edges[edge].to as usize];
            }
        }

        self.blocks.clear();
        for cold in [false, true] {
            let kept = (0..)
                .zip(&machine.blocks)
                .filter(|&(block, info)| info.cold == cold && self.landings[block as usize] == block);
            self.blocks.extend(kept.map(|(block, _)| block));
        }
        self.order.clear();
        for index in 0..self.blocks.len() {
            self.place(machine, self.blocks[index], Piece(self.blocks.get(index + 1).copied().unwrap_or(u32::MAX)));
        }
        while let Some(edge) = self.rare.pop() {
            self.order.push(self.stub(edge));
        }
    }

    fn place(&mut self, machine: &Machine, block: u32, next: Piece) {
        self.order.push(Piece(block));
        let info = &machine.blocks[block as usize];
        let (edges, frequency) = (info.outgoing.range(), |edge: usize| machine.edges[edge].frequency);
        if self.waiting.is_empty() && !self.has_stub[edges.clone()].iter().any(|&has_stub| has_stub) {
            return;
        }
        // The edge that the block falls into: the one to the next block, unless a stub is hotter.
        let value = |edge: usize| match (self.end_of(machine, edge) == next, self.has_stub[edge]) {
            (true, _) => 1.01 * frequency(edge),
            (false, true) => frequency(edge),
            (false, false) => 0.0,
        };
        let followed = edges.clone().filter(|_| edges.len() <= 2).max_by(|&a, &b| value(a).total_cmp(&value(b)));
        for edge in edges.clone().filter(|&edge| self.has_stub[edge]) {
            if Some(edge) == followed {
                self.order.push(self.stub(edge as u32));
            } else if frequency(edge) * (edges.len() as f32) < RARE * info.frequency {
                self.rare.push(edge as u32);
            } else {
                self.waiting.push(edge as u32);
            }
        }
        if !self.waiting.is_empty() && followed.is_none_or(|edge| self.end_of(machine, edge) != next) {
            if let Some(index) = self.waiting.iter().position(|&edge| self.end_of(machine, edge as usize) == next) {
                let last = self.waiting.len() - 1;
                self.waiting.swap(index, last);
            }
            let first_stub = self.landings.len() as u32;
            self.order.extend(self.waiting.drain(..).map(|edge| Piece(first_stub + edge)));
        }
    }
}
