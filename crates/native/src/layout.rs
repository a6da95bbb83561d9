//! The order of the code: blocks in the loop order with the cold ones last, and a stub for each critical edge that
//! has moves. Blocks that only jump are left out. A loop that is tested at the top is rotated: its header goes last,
//! so that a trip takes one branch and no jump.

use crate::allocate::Allocation;
use crate::frame::Frame;
use crate::machine::Machine;

/// A stub for an edge with less than this fraction of an even share of its block's frequency goes with the cold code.
const RARE: f32 = 0.04;

/// Only loops of a few blocks are rotated, which keeps that linear. In a longer one a jump does not show.
const MAX_ROTATED_BLOCKS: usize = 32;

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
    /// For each block, the header of the loop whose code starts there, or else any block that heads none.
    loop_tops: Vec<u32>,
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
        self.rotate_loops(machine);
        self.order.clear();
        for index in 0..self.blocks.len() {
            self.place(machine, self.blocks[index], Piece(self.blocks.get(index + 1).copied().unwrap_or(u32::MAX)));
        }
        while let Some(edge) = self.rare.pop() {
            self.order.push(self.stub(edge));
        }
    }

    /// The block whose loop, if it heads one, has its code start at this block.
    #[inline]
    pub fn header_at(&self, block: u32) -> u32 {
        self.loop_tops[block as usize]
    }

    fn rotate_loops(&mut self, machine: &Machine) {
        self.loop_tops.clear();
        self.loop_tops.extend(0..machine.blocks.len() as u32);
        for index in (0..self.blocks.len()).rev() {
            let (header, info) = (self.blocks[index], &machine.blocks[self.blocks[index] as usize]);
            if info.loop_end == 0 || info.outgoing.len() != 2 || info.cold {
                continue;
            }
            let is_member =
                |block: u32| (header..info.loop_end).contains(&block) && !machine.blocks[block as usize].cold;
            let length = self.blocks[index..].iter().take(MAX_ROTATED_BLOCKS).take_while(|&&it| is_member(it)).count();
            let members = &self.blocks[index..index + length];
            let (Some(&first), Some(&last)) = (members.get(1), members.last()) else { continue };
            let targets =
                |block: u32| machine.blocks[block as usize].outgoing.range().map(|edge| self.end_of(machine, edge).0);
            let is_top_test = targets(header).any(|to| to == first) && !targets(header).all(is_member);
            if is_top_test && targets(last).eq([header]) {
                self.blocks[index..index + length].rotate_left(1);
                self.loop_tops[header as usize] = 0;
                if machine.blocks[first as usize].loop_end == 0 && self.loop_tops[first as usize] == first {
                    self.loop_tops[first as usize] = header;
                }
            }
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
