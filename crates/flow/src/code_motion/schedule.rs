//! Schedules a sea of nodes: finds its blocks, its live nodes and an order for them, then runs [`CodeMotion`].

use alloc::vec::Vec;

use super::sorter::{Sorter, Visit};
use super::{CheapestBlocks, Role, ScheduleError, SeaBlock, SeaBlocks, SeaOfNodes};
use crate::groups::Groups;
use crate::{CodeMotion, DepthFirst, Dominators, Graph, Id, IdMap, Loops, Misplaced, Program};

const START: SeaBlock = SeaBlock::new(0);

/// A sea of nodes as blocks of ordered nodes.
///
/// Regions and pinned nodes that the start reaches are live, and so are their inputs, except those that a phi takes
/// from an unreachable block. A floating node goes to the latest block of least [`cost`](SeaOfNodes::cost). Within a
/// block, phis come first, nodes follow their controls and inputs, and the terminator is last.
///
/// ```
/// use sheerleg_flow::{Role::*, Schedule, SeaBlock, SeaNode};
///
/// let node = |role, controls, inputs| SeaNode { role, controls, inputs };
/// // start; return after start, of node 2; a constant; a dead constant
/// let sea = [node(Region, &[][..], &[][..]), node(Exit, &[0], &[2]), node(Plain, &[], &[]), node(Plain, &[], &[])];
/// let mut schedule = Schedule::default();
/// schedule.compute(&sea[..]).unwrap();
/// assert_eq!(schedule.nodes(SeaBlock::new(0)), [2, 1]);
/// ```
#[derive(Clone, Debug)]
pub struct Schedule<N> {
    blocks: SeaBlocks<N>,
    walk: DepthFirst<SeaBlock>,
    dominators: Dominators<SeaBlock>,
    loops: Loops<SeaBlock>,
    cheapest: CheapestBlocks<SeaBlock, u64>,
    motion: CodeMotion<N, SeaBlock>,
    sorter: Sorter<N>,
    live: Vec<N>,
    order: Vec<N>,
    /// The least dominator depth that keeps each node after the terminators whose values it needs.
    floors: IdMap<N, u32>,
    /// Regions, and phis with nothing but phis between them and their regions.
    leading: IdMap<N, bool>,
    nodes: Groups<N>,
}

crate::default_fields!(Schedule<N> {
    blocks, walk, dominators, loops, cheapest, motion, sorter, live, order, floors, leading, nodes
});

impl<N: Id> Schedule<N> {
    /// Replaces the contents with the schedule of `sea`. After an error they mean nothing.
    pub fn compute(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized)) -> Result<(), ScheduleError<N>> {
        check_references(sea)?;
        self.blocks.compute(sea)?;
        self.walk.compute(&self.blocks, &[START]);
        self.dominators.compute(&self.walk);
        self.loops.compute_natural(&self.walk, &self.dominators);
        self.cheapest.compute(&self.dominators, |block| sea.cost(self.blocks.region(block), self.loops.depth(block)));
        self.find_live(sea)?;
        self.place(sea)?;
        self.order_blocks(sea)
    }

    /// Lists the live nodes, each pinned node just after the inputs that nothing before it needed.
    fn find_live(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized)) -> Result<(), ScheduleError<N>> {
        let blocks = &self.blocks;
        let plan = |user: N, visits: &mut Vec<Visit<N>>| {
            let start = visits.len();
            dependencies(sea, user).for_each(|earlier| visits.push(Visit::Enter(earlier)));
            visits.push(Visit::List(user));
            if sea.role(user) == Role::Phi {
                let block = blocks.home(user).ok_or(ScheduleError::FloatingPhi(user))?;
                let (wanted, found) = (sea.controls(blocks.region(block)).len(), sea.inputs(user).len());
                if wanted != found {
                    return Err(ScheduleError::PhiArity { phi: user, wanted, found });
                }
                visits.extend(phi_inputs(sea, blocks, user).map(|(input, _)| Visit::Enter(input)));
            }
            for &visit in &visits[start..] {
                if let Visit::Enter(value) = visit
                    && blocks.home(value).is_none()
                    && (sea.role(value) == Role::Region || !sea.controls(value).is_empty())
                {
                    return Err(ScheduleError::Misplaced(Misplaced { value, user }));
                }
            }
            Ok(())
        };
        self.sorter.sort(sea.node_count(), blocks.pinned.iter().copied(), &mut self.live, plan, |_| Ok(()))
    }

    fn place(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized)) -> Result<(), ScheduleError<N>> {
        let Self { blocks, dominators, cheapest, motion, sorter, live, order, floors, .. } = self;
        // Going through a loop's phi may have listed a user before its input.
        let plan = |node, visits: &mut Vec<Visit<N>>| {
            dependencies(sea, node).for_each(|earlier| visits.push(Visit::Enter(earlier)));
            visits.push(Visit::List(node));
            Ok(())
        };
        sorter.sort(sea.node_count(), live.iter().copied(), order, plan, |node| Err(ScheduleError::Cycle(node)))?;

        floors.reset(sea.node_count(), 0);
        for &node in order.iter() {
            floors[node] = match blocks.home(node) {
                Some(_) => blocks.ended_by(node).map_or(0, |block| dominators.depth(block) + 1),
                None => sea.inputs(node).iter().map(|&input| floors[input]).max().unwrap_or(0),
            };
        }
        let mut program = Placing { sea, blocks, dominators, cheapest, floors };
        motion.place(&mut program, dominators, START, order).map_err(ScheduleError::Misplaced)
    }

    fn order_blocks(&mut self, sea: &(impl SeaOfNodes<Node = N> + ?Sized)) -> Result<(), ScheduleError<N>> {
        let Self { blocks, motion, sorter, live, order, leading, nodes, .. } = self;
        leading.reset(sea.node_count(), false);
        for &node in &blocks.pinned {
            leading[node] = match sea.role(node) {
                Role::Region => true,
                Role::Phi => blocks.ended_by(node).is_none() && sea.controls(node).iter().all(|&above| leading[above]),
                Role::Exit | Role::Plain => false,
            };
        }
        let is_terminator = |node| blocks.ended_by(node).is_some();
        let live = live.iter().copied();
        let roots = live.clone().filter(|&node| leading[node]).chain(live.clone().filter(|&node| !is_terminator(node)));
        let plan = |node, visits: &mut Vec<Visit<N>>| {
            for earlier in dependencies(sea, node).filter(|&earlier| motion.block(earlier) == motion.block(node)) {
                if is_terminator(earlier) {
                    return Err(ScheduleError::AfterTerminator { node, terminator: earlier });
                }
                visits.push(Visit::Enter(earlier));
            }
            visits.push(Visit::List(node));
            Ok(())
        };
        sorter.sort(sea.node_count(), roots.chain(live), order, plan, |_| Ok(()))?;

        let listed = order.iter().filter(|&&node| sea.role(node) != Role::Region);
        nodes.fill(blocks.node_count(), listed.filter_map(|&node| Some((motion.block(node)?.index(), node))));
        Ok(())
    }

    /// The control-flow graph.
    pub fn blocks(&self) -> &SeaBlocks<N> {
        &self.blocks
    }

    /// The walk of that graph from the start.
    pub fn walk(&self) -> &DepthFirst<SeaBlock> {
        &self.walk
    }

    /// Its dominators.
    pub fn dominators(&self) -> &Dominators<SeaBlock> {
        &self.dominators
    }

    /// The block of a live node.
    pub fn block(&self, node: N) -> Option<SeaBlock> {
        self.motion.block(node)
    }

    /// The nodes of a block in order, without its region.
    pub fn nodes(&self, block: SeaBlock) -> &[N] {
        self.nodes.get(block.index())
    }
}

fn check_references<S: SeaOfNodes + ?Sized>(sea: &S) -> Result<(), ScheduleError<S::Node>> {
    let (start, count) = (sea.start(), sea.node_count());
    if start.index() >= count || sea.role(start) != Role::Region || !sea.controls(start).is_empty() {
        return Err(ScheduleError::BadStart);
    }
    for node in (0..count).map(S::Node::new) {
        if let Some(missing) = sea.controls(node).iter().chain(sea.inputs(node)).find(|other| other.index() >= count) {
            return Err(ScheduleError::Dangling { node, reference: missing.index() });
        }
    }
    Ok(())
}

/// What must come before a node.
#[inline]
fn dependencies<S: SeaOfNodes + ?Sized>(sea: &S, node: S::Node) -> impl Iterator<Item = S::Node> {
    let (controls, inputs) = match sea.role(node) {
        Role::Region => (&[][..], &[][..]),
        Role::Phi => (sea.controls(node), &[][..]),
        Role::Exit | Role::Plain => (sea.controls(node), sea.inputs(node)),
    };
    controls.iter().chain(inputs).copied()
}

fn phi_inputs<S: SeaOfNodes + ?Sized>(
    sea: &S,
    blocks: &SeaBlocks<S::Node>,
    node: S::Node,
) -> impl Iterator<Item = (S::Node, SeaBlock)> {
    let block = blocks.home(node).filter(|_| sea.role(node) == Role::Phi);
    let predecessors = block.map_or(&[][..], |block| blocks.predecessors(block));
    predecessors.iter().map(move |from| (sea.inputs(node)[from.index as usize], from.block))
}

struct Placing<'a, S: SeaOfNodes + ?Sized> {
    sea: &'a S,
    blocks: &'a SeaBlocks<S::Node>,
    dominators: &'a Dominators<SeaBlock>,
    cheapest: &'a CheapestBlocks<SeaBlock, u64>,
    floors: &'a IdMap<S::Node, u32>,
}

impl<S: SeaOfNodes + ?Sized> Program for Placing<'_, S> {
    type Node = S::Node;
    type Block = SeaBlock;

    fn node_count(&self) -> usize {
        self.sea.node_count()
    }

    fn pinned(&self, node: S::Node) -> Option<SeaBlock> {
        self.blocks.home(node)
    }

    fn inputs(&self, node: S::Node) -> impl Iterator<Item = S::Node> {
        dependencies(self.sea, node)
    }

    fn phi_inputs(&self, node: S::Node) -> impl Iterator<Item = (S::Node, SeaBlock)> {
        phi_inputs(self.sea, self.blocks, node)
    }

    fn choose(&mut self, node: S::Node, earliest: SeaBlock, latest: SeaBlock) -> SeaBlock {
        self.cheapest.below(self.dominators.depth(earliest).max(self.floors[node]), latest)
    }
}
