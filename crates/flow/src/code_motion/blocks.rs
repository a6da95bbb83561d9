//! Derives blocks from control edges.

use alloc::vec::Vec;

use super::{Role, ScheduleError, SeaOfNodes};
use crate::groups::Groups;
use crate::{Graph, Id, IdMap};

crate::define_id! {
    /// A block of a sea of nodes. Blocks are numbered depth first, first successor first, from 0 at the start.
    pub struct SeaBlock;
}

/// An edge into a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predecessor {
    /// The block that it leaves.
    pub block: SeaBlock,
    /// Its place among the region's controls, and so among the inputs of each phi.
    pub index: u32,
}

/// The reachable blocks of a sea of nodes. A terminator's successors are the regions that it controls, by ascending
/// index.
#[derive(Clone, Debug)]
pub struct SeaBlocks<N> {
    /// Each block's region and terminator.
    ends: IdMap<SeaBlock, (N, Option<N>)>,
    homes: IdMap<N, SeaBlock>,
    /// Block by block, each control tree in preorder, highest index first.
    pub(super) pinned: Vec<N>,
    successors: Groups<SeaBlock>,
    predecessors: Groups<Predecessor>,
    controlled: Groups<N>,
    regions_to_visit: Vec<N>,
    stack: Vec<N>,
    edges: Vec<(SeaBlock, N)>,
}

crate::default_fields!(SeaBlocks<N> {
    ends, homes, pinned, successors, predecessors, controlled, regions_to_visit, stack, edges
});

impl<N: Id> SeaBlocks<N> {
    /// The references in `sea` must have been checked.
    pub(super) fn compute(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized)) -> Result<(), ScheduleError<N>> {
        let controls = (0..sea.node_count()).map(N::new).flat_map(|node| {
            let count = if sea.role(node) == Role::Region { usize::MAX } else { 1 };
            sea.controls(node).iter().take(count).map(move |control| (control.index(), node))
        });
        self.controlled.fill(sea.node_count(), controls);
        self.ends.clear();
        self.homes.reset(sea.node_count(), SeaBlock::NONE);
        self.pinned.clear();
        self.edges.clear();
        self.regions_to_visit.clear();
        self.regions_to_visit.push(sea.start());
        while let Some(region) = self.regions_to_visit.pop() {
            if self.home(region).is_none() {
                let first_edge = self.edges.len();
                self.add_block(sea, region)?;
                self.regions_to_visit.extend(self.edges[first_edge..].iter().rev().map(|&(_, region)| region));
            }
        }

        let Self { ends, homes, successors, predecessors, edges, .. } = self;
        successors.fill(ends.len(), edges.iter().map(|&(from, region)| (from.index(), homes[region])));
        let homes = &*homes;
        let incoming = ends.iter().flat_map(|(to, &(region, _))| {
            let controls = sea.controls(region).iter().zip(0..);
            controls.map(move |(&control, index)| (to.index(), Predecessor { block: homes[control], index }))
        });
        predecessors.fill(ends.len(), incoming.filter(|(_, from)| from.block != SeaBlock::NONE));
        Ok(())
    }

    fn add_block(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized), region: N) -> Result<(), ScheduleError<N>> {
        let block = self.ends.push((region, None));
        self.stack.clear();
        self.stack.push(region);
        while let Some(node) = self.stack.pop() {
            self.homes[node] = block;
            self.pinned.push(node);
            let (mut branches, mut exits) = (false, sea.role(node) == Role::Exit);
            for &next in self.controlled.get(node.index()) {
                if sea.role(next) == Role::Region {
                    branches = true;
                    self.edges.push((block, next));
                } else {
                    exits &= sea.role(next) != Role::Exit;
                    self.stack.push(next);
                }
            }
            if (branches || exits)
                && let Some(other) = self.ends[block].1.replace(node)
            {
                return Err(ScheduleError::TwoTerminators(other, node));
            }
        }
        Ok(())
    }

    /// The node that begins a block.
    pub fn region(&self, block: SeaBlock) -> N {
        self.ends[block].0
    }

    /// The node that ends a block, if any. It is the block's region if that controls other regions directly.
    pub fn terminator(&self, block: SeaBlock) -> Option<N> {
        self.ends[block].1
    }

    /// The edges from reachable blocks into this one, in the order of its region's controls.
    pub fn predecessors(&self, block: SeaBlock) -> &[Predecessor] {
        self.predecessors.get(block.index())
    }

    /// The block of a reachable region or pinned node.
    pub(super) fn home(&self, node: N) -> Option<SeaBlock> {
        Some(self.homes[node]).filter(|&block| block != SeaBlock::NONE)
    }

    /// The block that a node ends, unless it also begins it.
    pub(super) fn ended_by(&self, node: N) -> Option<SeaBlock> {
        self.home(node).filter(|&block| self.terminator(block) == Some(node) && self.region(block) != node)
    }
}

impl<N: Id> Graph for SeaBlocks<N> {
    type Node = SeaBlock;

    fn node_count(&self) -> usize {
        self.ends.len()
    }

    fn successors(&self, block: SeaBlock) -> impl Iterator<Item = SeaBlock> {
        self.successors.get(block.index()).iter().copied()
    }
}
