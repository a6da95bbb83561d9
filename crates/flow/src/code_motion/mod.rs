//! Global code motion (Click, "Global code motion, global value numbering", 1995).
//!
//! A floating node may go anywhere on the dominator path from its earliest block, the deepest of its inputs', to its
//! latest, the common dominator of its uses. Given the nodes with inputs first, each bound takes one sweep and no use
//! lists.

mod blocks;
mod cheapest;
mod schedule;
mod sea;
mod sorter;

use alloc::vec::Vec;
use core::fmt;

use crate::groups::Groups;
use crate::id::NONE;
use crate::{Dominators, Id};
pub use blocks::{Predecessor, SeaBlock, SeaBlocks};
pub use cheapest::CheapestBlocks;
pub use schedule::Schedule;
pub use sea::{Role, ScheduleError, SeaNode, SeaOfNodes};

/// Nodes to place in blocks.
pub trait Program {
    /// An operation, with an index below [`node_count`](Self::node_count).
    type Node: Id;
    /// A node of the control-flow graph.
    type Block: Id;

    /// One more than the largest index of a node.
    fn node_count(&self) -> usize;

    /// The block of a node that cannot move. Phis are pinned.
    fn pinned(&self, node: Self::Node) -> Option<Self::Block>;

    /// The nodes that must come before this one. A phi has none.
    fn inputs(&self, node: Self::Node) -> impl Iterator<Item = Self::Node>;

    /// A phi's inputs, each with the predecessor that uses it. Other nodes have none.
    fn phi_inputs(&self, node: Self::Node) -> impl Iterator<Item = (Self::Node, Self::Block)>;

    /// The uses by nodes that are left out of the order, each as a value, the block that needs it and the user.
    fn other_uses(&self) -> impl Iterator<Item = (Self::Node, Self::Block, Self::Node)> {
        core::iter::empty()
    }

    /// Picks a floating node's block on the dominator path from `earliest` down to `latest`, which may be the same
    /// block. Users are chosen before their inputs.
    fn choose(&mut self, node: Self::Node, earliest: Self::Block, latest: Self::Block) -> Self::Block;
}

/// A value that cannot be placed so as to dominate one of its uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misplaced<N> {
    /// The input.
    pub value: N,
    /// The node that uses it.
    pub user: N,
}

impl<N: fmt::Debug> fmt::Display for Misplaced<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} cannot dominate its use by {:?}", self.value, self.user)
    }
}

impl<N: fmt::Debug> core::error::Error for Misplaced<N> {}

/// The block of every live node, and the nodes of every block.
///
/// This is for clients that have blocks and an order. [`Schedule`] finds both for those that do not.
#[derive(Clone, Debug)]
pub struct CodeMotion<N, B> {
    bounds: Vec<Bounds>,
    /// Input, predecessor and phi.
    phi_uses: Vec<(N, B, N)>,
    nodes: Groups<N>,
}

crate::default_fields!(CodeMotion<N, B> { bounds, phi_uses, nodes });

/// Once a node is placed, `earliest` is its block.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    /// `NONE` for a node that is not being placed.
    earliest: u32,
    /// `NONE` before the first use, and `PINNED` for a node that cannot move.
    latest: u32,
}

const PINNED: u32 = NONE - 1;

impl<N: Id, B: Id> CodeMotion<N, B> {
    /// Places the nodes of `order`, which lists the live ones with inputs before their users, phis aside.
    ///
    /// A client may leave out pinned nodes, and give their [uses](Program::other_uses) instead. Any other input that
    /// is left out is available everywhere. A floating node with no other input may rise as far as `entry`, and one
    /// with no use stays in its earliest block. Uses in unreachable blocks are ignored.
    pub fn place(
        &mut self,
        program: &mut impl Program<Node = N, Block = B>,
        dominators: &Dominators<B>,
        entry: B,
        order: &[N],
    ) -> Result<(), Misplaced<N>> {
        self.bounds.clear();
        self.bounds.resize(program.node_count(), Bounds { earliest: NONE, latest: NONE });
        self.phi_uses.clear();
        for &node in order {
            self.bounds[node.index()] = if let Some(block) = program.pinned(node) {
                program.phi_inputs(node).for_each(|(input, from)| self.phi_uses.push((input, from, node)));
                Bounds { earliest: block.index() as u32, latest: PINNED }
            } else {
                let (mut earliest, mut depth) = (entry.index() as u32, 0);
                program.inputs(node).for_each(|input| {
                    let block = match self.bounds[input.index()].earliest {
                        NONE => program.pinned(input).map_or(NONE, |block| block.index() as u32),
                        block => block,
                    };
                    if block != NONE && block != earliest {
                        let input_depth = dominators.depth(B::new(block as usize));
                        if input_depth >= depth {
                            (earliest, depth) = (block, input_depth);
                        }
                    }
                });
                Bounds { earliest, latest: NONE }
            };
        }

        for (value, from, user) in self.phi_uses.iter().copied().chain(program.other_uses()) {
            if !self.bounds[value.index()].add_use(from, dominators) {
                return Err(Misplaced { value, user });
            }
        }
        for &user in order.iter().rev() {
            let Bounds { earliest, latest } = self.bounds[user.index()];
            let mut block = B::new(earliest as usize);
            if latest != PINNED {
                block = program.choose(user, block, if latest == NONE { block } else { B::new(latest as usize) });
                self.bounds[user.index()].earliest = block.index() as u32;
            }
            program.inputs(user).try_for_each(|value| match self.bounds[value.index()].add_use(block, dominators) {
                true => Ok(()),
                false => Err(Misplaced { value, user }),
            })?;
        }

        let placed = order.iter().map(|&node| (self.bounds[node.index()].earliest as usize, node));
        self.nodes.fill(dominators.node_count(), placed);
        Ok(())
    }

    /// The block of a node that was placed.
    #[inline]
    pub fn block(&self, node: N) -> Option<B> {
        let block = self.bounds.get(node.index())?.earliest;
        (block != NONE).then(|| B::new(block as usize))
    }

    /// The nodes of a block, in the sequence of `order`.
    #[inline]
    pub fn nodes(&self, block: B) -> &[N] {
        self.nodes.get(block.index())
    }
}

impl Bounds {
    /// Makes the value available in `block`, if it can be.
    #[inline]
    fn add_use<B: Id>(&mut self, block: B, dominators: &Dominators<B>) -> bool {
        let index = block.index() as u32;
        if self.earliest == NONE || self.latest == index {
            return true;
        }
        if self.earliest != index && !dominators.dominates(B::new(self.earliest as usize), block) {
            return !dominators.is_reachable(block);
        }
        if self.latest == NONE {
            self.latest = index;
        } else if self.latest != PINNED && self.latest != self.earliest {
            let common = dominators.common(B::new(self.latest as usize), block);
            self.latest = common.map_or(self.earliest, |common| common.index() as u32);
        }
        true
    }
}
