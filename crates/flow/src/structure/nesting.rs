//! The skeleton of both the region tree and structured code: the dominator tree, with whatever follows a natural
//! loop hung under that loop and not under one of its blocks.
//!
//! Each edge belongs to one *scope*, which encloses its source: a back edge to its loop's own scope, and any other
//! edge to the scope that holds its target.

use alloc::vec::Vec;

use crate::groups::Groups;
use crate::{Ancestry, DepthFirst, Dominators, Graph, Id, IdMap, Loop, Loops};

/// Of two scopes around one node, the outer is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope(pub u32);

impl Scope {
    /// Holds the roots of the dominator forest.
    pub const TOP: Self = Self(0);

    /// Holds what follows the loop of the node with this rank.
    pub fn after_loop(rank: u32) -> Self {
        Self(3 * rank + 1)
    }

    /// Holds nothing, but owns the back edges to the node.
    pub fn repeat(rank: u32) -> Self {
        Self(3 * rank + 2)
    }

    /// Holds what the node immediately dominates within its loop.
    pub fn after_node(rank: u32) -> Self {
        Self(3 * rank + 3)
    }
}

/// Finds the outermost loop that an edge enters or leaves.
#[derive(Clone, Debug, Default)]
pub(super) struct LoopForest(Ancestry<Loop>);

impl LoopForest {
    pub fn compute<N: Id>(&mut self, loops: &Loops<N>) {
        self.0.clear();
        loops.iter().for_each(|(_, info)| _ = self.0.push(info.parent));
    }

    /// The outermost loop that contains `inside` but not `outside`.
    pub fn between<N: Id>(&self, loops: &Loops<N>, inside: N, outside: N) -> Option<Loop> {
        self.0.farthest(loops.innermost(inside)?, |id| !loops.contains(id, outside))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Nesting<N> {
    pub dominators: Dominators<N>,
    /// Reverse postorder. A node's place in it is its rank.
    pub order: IdMap<u32, N>,
    pub ranks: IdMap<N, u32>,
    /// By rank, the scope that holds each node.
    pub holders: Vec<Scope>,
    walk: DepthFirst<N>,
    loops: Loops<N>,
    forest: LoopForest,
    children: Groups<u32>,
}

crate::default_fields!(Nesting<N> { dominators, order, ranks, holders, walk, loops, forest, children });

impl<N: Id> Nesting<N> {
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, roots: &[N]) {
        let Self { dominators, order, ranks, holders, walk, loops, forest, children } = self;
        walk.compute(graph, roots);
        dominators.compute(walk);
        loops.compute_natural(walk, dominators);
        forest.compute(loops);
        order.clear();
        holders.clear();
        ranks.reset(graph.node_count(), 0);
        for node in walk.postorder().rev() {
            ranks[node] = order.push(node);
            holders.push(dominators.immediate(node).map_or(Scope::TOP, |parent| {
                match forest.between(loops, parent, node) {
                    Some(left) => Scope::after_loop(ranks[loops[left].header]),
                    None => Scope::after_node(ranks[parent]),
                }
            }));
        }
        children.fill(3 * order.len() + 1, holders.iter().zip(0..).map(|(scope, rank)| (scope.0 as usize, rank)));
    }

    /// The ranks that a scope holds, ascending.
    pub fn children(&self, scope: Scope) -> &[u32] {
        self.children.get(scope.0 as usize)
    }

    pub fn is_header(&self, rank: u32) -> bool {
        let node = self.order[rank];
        self.loops.innermost(node).is_some_and(|id| self.loops[id].header == node)
    }

    pub fn dominates(&self, above: u32, below: u32) -> bool {
        above <= below && self.dominators.dominates(self.order[above], self.order[below])
    }

    /// The scope of an edge between two ranks.
    pub fn owner(&self, from: u32, to: u32) -> Scope {
        if self.dominates(to, from) { Scope::repeat(to) } else { self.holders[to as usize] }
    }
}
