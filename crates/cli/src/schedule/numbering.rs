//! A schedule in the numbers and orders that json-pipeline writes.

use std::mem;

use anyhow::{Result, anyhow};
use serde_json::value::RawValue;
use sheerleg_flow::{EdgeList, Graph, IdMap, Predecessor, Role, Schedule, SeaBlock, SeaOfNodes};

use super::pipeline::Pipeline;
use crate::limits;

const START: SeaBlock = SeaBlock::new(0);

/// Block k is node k, and the other nodes follow block by block.
pub struct Numbered<'a> {
    pub pipeline: &'a Pipeline<'a>,
    schedule: Schedule<u32>,
    blocks: IdMap<u32, SeaBlock>,
    /// The input's index for each number, and the reverse.
    originals: IdMap<u32, u32>,
    numbers: IdMap<u32, u32>,
    /// Where each block's nodes start, then where the last one's end.
    starts: IdMap<u32, u32>,
    /// By the number of the predecessor. The text form has no other way to tell which input of a phi is which.
    predecessors: IdMap<SeaBlock, Vec<Predecessor>>,
    children: EdgeList,
    frontiers: EdgeList,
}

/// One node of the output.
#[derive(Default)]
pub struct Row<'a> {
    pub opcode: &'a str,
    pub control: Vec<u32>,
    pub literals: &'a [&'a RawValue],
    pub inputs: Vec<u32>,
}

impl<'a> Numbered<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>) -> Result<Self> {
        pipeline.check_start()?;
        let mut schedule = Schedule::default();
        schedule.compute(pipeline).map_err(|error| anyhow!("{}", error.describe(|node| pipeline.describe(node))))?;
        let (graph, dominators) = (schedule.blocks(), schedule.dominators());

        let blocks = number_blocks(&schedule);
        let mut originals: IdMap<u32, u32> = blocks.values().iter().map(|&block| graph.region(block)).collect();
        let mut starts = IdMap::from_iter([originals.next_id()]);
        for &block in blocks.values() {
            schedule.nodes(block).iter().for_each(|&node| _ = originals.push(node));
            starts.push(originals.next_id());
        }
        let mut numbers = IdMap::default();
        numbers.resize(pipeline.node_count(), u32::MAX);
        originals.iter().for_each(|(number, &node)| numbers[node] = number);
        let number = |block: SeaBlock| numbers[graph.region(block)];

        let sorted = |block| {
            let mut predecessors = graph.predecessors(SeaBlock::new(block)).to_vec();
            predecessors.sort_by_key(|from| number(from.block));
            predecessors
        };
        let predecessors = (0..blocks.len()).map(sorted).collect();

        let listing = claiming_postorder(graph);
        let child = |&block: &SeaBlock| Some((number(dominators.immediate(block)?), number(block)));
        let children = EdgeList::new(&listing.iter().filter_map(child).collect::<Vec<_>>());
        let mut ranks = vec![0; listing.len()];
        listing.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        let (found, mut pairs) = (limits::frontiers(schedule.walk(), dominators)?, Vec::new());
        for &block in blocks.values() {
            let mut frontier = found.get(block).to_vec();
            frontier.sort_unstable_by_key(|join| ranks[join.index()]);
            pairs.extend(frontier.into_iter().map(|join| (number(block), number(join))));
        }
        let frontiers = EdgeList::new(&pairs);
        Ok(Self { pipeline, schedule, blocks, originals, numbers, starts, predecessors, children, frontiers })
    }

    pub fn block_count(&self) -> u32 {
        self.blocks.next_id()
    }

    pub fn node_count(&self) -> u32 {
        self.originals.next_id()
    }

    pub fn nodes(&self, block: u32) -> std::ops::Range<u32> {
        self.starts[block]..self.starts[block + 1]
    }

    pub fn successors(&self, block: u32) -> impl Iterator<Item = u32> {
        self.schedule.blocks().successors(self.blocks[block]).map(|to| self.number(to))
    }

    pub fn parent(&self, block: u32) -> Option<u32> {
        self.schedule.dominators().immediate(self.blocks[block]).map(|parent| self.number(parent))
    }

    pub fn children(&self, block: u32) -> impl Iterator<Item = u32> {
        self.children.successors(block)
    }

    pub fn frontier(&self, block: u32) -> impl Iterator<Item = u32> {
        self.frontiers.successors(block)
    }

    /// Overwrites `row` with a node, whose references are to numbers.
    pub fn read(&self, number: u32, row: &mut Row<'a>) {
        let index = self.originals[number];
        let (role, controls, inputs) =
            (self.pipeline.role(index), self.pipeline.controls(index), self.pipeline.inputs(index));
        let all = |list: &'a [u32]| list.iter().map(|&other| self.numbers[other]);
        let per_predecessor = |list: &'a [u32]| {
            let predecessors = self.schedule.block(index).into_iter().flat_map(|block| &self.predecessors[block]);
            predecessors.map(|from| self.numbers[list[from.index as usize]])
        };
        (row.opcode, row.literals) = (self.pipeline.opcode(index), self.pipeline.literals(index));
        row.control.clear();
        row.inputs.clear();
        if role == Role::Region {
            row.literals = &[];
            row.control.extend(per_predecessor(controls));
            return;
        }
        row.control.extend(all(controls));
        if role == Role::Phi {
            row.inputs.extend(per_predecessor(inputs));
        } else {
            row.inputs.extend(all(inputs));
        }
    }

    fn number(&self, block: SeaBlock) -> u32 {
        self.numbers[self.schedule.blocks().region(block)]
    }
}

/// Depth first, except that a block waits for its predecessors along edges that do not retreat.
fn number_blocks(schedule: &Schedule<u32>) -> IdMap<u32, SeaBlock> {
    let graph = schedule.blocks();
    let mut finished = vec![0; graph.node_count()];
    schedule.walk().postorder().enumerate().for_each(|(rank, block)| finished[block.index()] = rank);
    let advances = |from: SeaBlock, to: SeaBlock| finished[from.index()] > finished[to.index()];
    let awaited = |to| graph.predecessors(to).iter().filter(|from| advances(from.block, to)).count();
    // `None` once numbered.
    let mut waiting: IdMap<SeaBlock, _> = (0..graph.node_count()).map(SeaBlock::new).map(awaited).map(Some).collect();

    let (mut order, mut stack) = (IdMap::default(), vec![START]);
    while let Some(block) = stack.pop() {
        if waiting[block].take_if(|count| *count == 0).is_some() {
            order.push(block);
            let first = stack.len();
            stack.extend(graph.successors(block).filter(|&to| advances(block, to)));
            stack[first..].iter().for_each(|&to| waiting[to] = waiting[to].map(|count| count - 1));
            stack[first..].reverse();
        }
    }
    order
}

/// The postorder of a walk in which each block claims all its unclaimed successors, then descends into them.
fn claiming_postorder(graph: &impl Graph<Node = SeaBlock>) -> Vec<SeaBlock> {
    let mut claimed = vec![false; graph.node_count()];
    let (mut order, mut stack) = (Vec::new(), vec![(START, false)]);
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            order.push(block);
            continue;
        }
        stack.push((block, true));
        let first = stack.len();
        stack.extend(
            graph.successors(block).filter(|to| !mem::replace(&mut claimed[to.index()], true)).map(|to| (to, false)),
        );
        stack[first..].reverse();
    }
    order
}
