//! Makes a graph reducible without copying a node: each loop with several entries gets a dispatcher as its header.
//!
//! An edge into such a loop, or back to its old header, sets a selector and goes to the dispatcher. A target deep in
//! a nest is reached through one dispatcher after another. Selectors are numbered in loop order, so that a whole
//! inner loop is one range of them, and the cases of all dispatchers together stay linear.

use alloc::vec::Vec;

use super::nesting::LoopForest;
use crate::groups::Groups;
use crate::id::NONE;
use crate::{DepthFirst, Graph, Id, IdMap, Loop, Loops};

/// An edge of the reducible graph.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arc {
    pub to: u32,
    /// The positions of the nodes that it is bound for: one, except from a dispatcher to another.
    pub start: u32,
    pub end: u32,
}

/// The vertices are the reachable nodes, by their position in loop order, and then a dispatcher for each loop that is
/// used only if the loop needs it. Parallel edges are one arc.
#[derive(Clone, Debug)]
pub(super) struct Reducible<N> {
    walk: DepthFirst<N>,
    loops: Loops<N>,
    forest: LoopForest,
    list: Vec<(u32, Arc)>,
    arcs: Groups<Arc>,
    /// By position, the depth of the outermost dispatcher that is asked for the node.
    asked: IdMap<u32, u32>,
    /// The least of that over each loop.
    asked_inside: IdMap<Loop, u32>,
    /// By position, the source of the last arc to the node. Later, the number of selectors before it.
    selectors: IdMap<u32, u32>,
}

crate::default_fields!(Reducible<N> { walk, loops, forest, list, arcs, asked, asked_inside, selectors });

impl<N: Id> Reducible<N> {
    /// The entry becomes vertex 0.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, entry: N) {
        let Self { walk, loops, forest, list, arcs, asked, asked_inside, selectors } = self;
        walk.compute(graph, &[entry]);
        loops.compute(walk);
        forest.compute(loops);
        let count = loops.order().len();
        let dispatcher = |id: Loop| (count + id.index()) as u32;
        list.clear();
        asked.reset(count, NONE);
        selectors.reset(count, NONE);
        for (from, &source) in (0..).zip(loops.order()) {
            for (target, start) in graph.successors(source).filter_map(|to| Some((to, loops.position(to)? as u32))) {
                if core::mem::replace(&mut selectors[start], from) == from {
                    continue;
                }
                let entered =
                    if start <= from { loops.innermost(target) } else { forest.between(loops, target, source) };
                let to = entered.filter(|&id| loops[id].irreducible).map_or(start, |id| {
                    asked[start] = asked[start].min(loops[id].depth);
                    dispatcher(id)
                });
                list.push((from, Arc { to, start, end: start + 1 }));
            }
        }

        asked_inside.reset(loops.len(), NONE);
        for (start, &node) in loops.order().iter().enumerate().rev() {
            let Some(mut id) = loops.innermost(node) else { continue };
            let start = start as u32;
            let (mut depth, arc) = (asked[start], Arc { to: start, start, end: start + 1 });
            let mut offer = |id: Loop, depth: u32, arc: Arc| {
                asked_inside[id] = asked_inside[id].min(depth);
                if loops[id].irreducible && depth <= loops[id].depth {
                    list.push((dispatcher(id), arc));
                }
                asked_inside[id]
            };
            depth = offer(id, depth, arc);
            let info = loops[id];
            if let Some(parent) = info.parent.filter(|_| info.start == start) {
                let arc = if info.irreducible { Arc { to: dispatcher(id), start, end: info.end } } else { arc };
                id = parent;
                offer(id, depth, arc);
            }
        }
        let first_case = list.partition_point(|&(from, _)| (from as usize) < count);
        list[first_case..].reverse();
        arcs.fill(count + loops.len(), list.iter().map(|&(from, arc)| (from as usize, arc)));

        selectors.reset(1, 0);
        for (position, &depth) in asked.iter() {
            selectors.push(selectors[position] + u32::from(depth != NONE));
        }
    }

    /// The node of a vertex that is not a dispatcher.
    pub fn node(&self, vertex: u32) -> Option<N> {
        self.loops.order().get(vertex as usize).copied()
    }

    /// The node that an arc is bound for, or the first of them.
    pub fn target(&self, arc: Arc) -> N {
        self.loops.order()[arc.start as usize]
    }

    pub fn arcs(&self, vertex: u32) -> &[Arc] {
        self.arcs.get(vertex as usize)
    }

    /// The first and last selector of an arc to or from a dispatcher.
    pub fn selectors(&self, arc: Arc) -> (u32, u32) {
        (self.selectors[arc.start], self.selectors[arc.end] - 1)
    }
}

impl<N: Id> Graph for Reducible<N> {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.arcs.len()
    }

    /// Last first, so that reverse postorder keeps the client's order where it can.
    fn successors(&self, vertex: u32) -> impl Iterator<Item = u32> {
        self.arcs(vertex).iter().rev().map(|arc| arc.to)
    }
}
