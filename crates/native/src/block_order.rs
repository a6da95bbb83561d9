//! Numbers the blocks that the back end works on: those of the loop order, less the ones that only pass control on.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Edge, Function};
use sheerleg_opt::Schedule;

#[derive(Default)]
pub(crate) struct BlockOrder {
    pub blocks: Vec<Block>,
    /// For each position in the loop order and for its end, how many blocks before it are kept.
    kept_before: Vec<u32>,
    places: IdMap<Block, Place>,
}

#[derive(Clone, Copy)]
enum Place {
    At(u32),
    /// It has nothing but these two edges.
    Bypassed {
        incoming: Edge,
        outgoing: Edge,
    },
}

impl BlockOrder {
    pub fn compute(&mut self, function: &Function, schedule: &Schedule) {
        self.blocks.clear();
        self.kept_before.clear();
        self.places.reset(function.block_count(), Place::At(0));
        for &block in schedule.loops().order() {
            let position = self.blocks.len() as u32;
            self.kept_before.push(position);
            let is_empty = (schedule.nodes(block).len() == 1) & (function.outgoing(block).len() == 1);
            self.places[block] = if is_empty
                && let Some((incoming, outgoing)) = only(function.incoming(block)).zip(only(function.outgoing(block)))
            {
                Place::Bypassed { incoming, outgoing }
            } else {
                self.blocks.push(block);
                Place::At(position)
            };
        }
        self.kept_before.push(self.blocks.len() as u32);
    }

    /// The position that stands for one in the loop order.
    #[inline]
    pub fn renumbered(&self, position: u32) -> u32 {
        self.kept_before[position as usize]
    }

    /// Follows an edge to a block that is kept. Gives the last edge, and that block's position.
    #[inline]
    pub fn arrival(&self, function: &Function, mut edge: Edge) -> (Edge, u32) {
        loop {
            match self.places[function.target(edge)] {
                Place::At(position) => return (edge, position),
                Place::Bypassed { outgoing, .. } => edge = outgoing,
            }
        }
    }

    /// Follows an edge back to the one that leaves a block that is kept.
    #[inline]
    pub fn departure(&self, function: &Function, mut edge: Edge) -> Edge {
        while let Place::Bypassed { incoming, .. } = self.places[function.source(edge)] {
            edge = incoming;
        }
        edge
    }
}

fn only(mut edges: impl Iterator<Item = Edge>) -> Option<Edge> {
    edges.next().filter(|_| edges.next().is_none())
}
