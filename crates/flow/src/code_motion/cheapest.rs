//! Finds the cheapest block on a dominator path without walking it.

use alloc::vec::Vec;

use crate::{Ancestry, Dominators, Id, IdMap};

/// Answers [`Program::choose`](crate::Program::choose) in logarithmic time when each block has a fixed cost.
///
/// ```
/// use sheerleg_flow::{CheapestBlocks, Dominators, EdgeList};
///
/// let dominators = Dominators::of(&EdgeList::<u32>::new(&[(0, 1), (1, 2), (2, 2)]), &[0]);
/// let mut cheapest = CheapestBlocks::default();
/// cheapest.compute(&dominators, |block| if block == 2 { 8 } else { 1 });
/// assert_eq!(cheapest.between(0, 2), 1);
/// ```
#[derive(Clone, Debug)]
pub struct CheapestBlocks<B, C> {
    /// Links each block to its nearest dominator that costs less, in the dominator tree's preorder.
    cheaper: Ancestry<u32>,
    blocks: Vec<Costed<B, C>>,
    positions: IdMap<B, u32>,
}

crate::default_fields!(CheapestBlocks<B, C> { cheaper, blocks, positions });

#[derive(Clone, Copy, Debug)]
struct Costed<B, C> {
    block: B,
    cost: C,
    depth: u32,
}

impl<B: Id, C: Ord> CheapestBlocks<B, C> {
    /// Asks the cost of every reachable block.
    pub fn compute(&mut self, dominators: &Dominators<B>, mut cost: impl FnMut(B) -> C) {
        self.cheaper.clear();
        self.blocks.clear();
        self.positions.reset(dominators.node_count(), u32::MAX);
        for &block in dominators.preorder() {
            let cost = cost(block);
            let cheaper = dominators.immediate(block).and_then(|parent| {
                self.cheaper.nearest(self.positions[parent], |above| self.blocks[above as usize].cost < cost)
            });
            self.positions[block] = self.cheaper.push(cheaper);
            self.blocks.push(Costed { block, cost, depth: dominators.depth(block) });
        }
    }

    /// The latest block of least cost on the dominator path from `earliest` down to `latest`.
    pub fn between(&self, earliest: B, latest: B) -> B {
        self.blocks.get(self.positions[earliest] as usize).map_or(latest, |top| self.below(top.depth, latest))
    }

    /// The same among the dominators of `latest` that are at least `depth` deep; `latest` if there are none.
    pub(super) fn below(&self, depth: u32, latest: B) -> B {
        let allowed = |above: u32| self.blocks.get(above as usize).is_some_and(|above| above.depth >= depth);
        self.cheaper.farthest(self.positions[latest], allowed).map_or(latest, |found| self.blocks[found as usize].block)
    }
}
