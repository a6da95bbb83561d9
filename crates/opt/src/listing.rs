//! The live nodes of each block, in the order in which they run.

use sheerleg_flow::{CodeMotion, IdMap};
use sheerleg_ir::{Block, Edge, Effect, Function, Op, Value};

/// How many nodes at the end of a block are searched for a counter's step.
const MAX_DELAY: u32 = 64;

#[derive(Default)]
pub(crate) struct Listing {
    nodes: Vec<Value>,
    blocks: IdMap<Block, Share>,
}

/// A block's part of the list.
#[derive(Clone, Copy)]
struct Share {
    start: u32,
    end: u32,
    param_count: u32,
    calls: bool,
    is_outdated: bool,
}

impl Listing {
    /// Lists each node where it was made.
    pub fn list(&mut self, function: &Function) {
        self.blocks.clear();
        self.nodes.resize(function.nodes().len(), Value::NONE);
        let (list, mut end) = (&mut self.nodes[..], 0);
        for block in function.blocks() {
            let (range, start, mut param_count, mut calls) = (function.range(block), end, 0, false);
            for (node, index) in function.nodes()[range.clone()].iter().zip(range) {
                list[end] = Value::new(index);
                end += usize::from((node.op != Op::Nop) & (node.op.effect() != Effect::Constant));
                param_count += u32::from(node.op == Op::Param);
                calls |= matches!(node.op, Op::Call | Op::CallIndirect);
            }
            self.blocks.push(Share { start: start as u32, end: end as u32, param_count, calls, is_outdated: false });
        }
        self.nodes.truncate(end);
    }

    /// Lists anew each block that one of these nodes has left or entered.
    pub fn follow(&mut self, function: &Function, floating: &[Value], motion: &CodeMotion<Value, Block>) {
        let moves = floating.iter().flat_map(|&node| function.home(node).zip(motion.block(node)));
        let touched = moves.filter(|(from, to)| from != to).flat_map(|(from, to)| [from, to]);
        touched.clone().for_each(|block| self.blocks[block].is_outdated = true);
        for block in touched {
            if std::mem::take(&mut self.blocks[block].is_outdated) {
                self.list_again(block, motion);
            }
        }
    }

    /// Between the parameters and the terminator, nodes keep the order in which they were made.
    fn list_again(&mut self, block: Block, motion: &CodeMotion<Value, Block>) {
        let (share, nodes) = (&mut self.blocks[block], &mut self.nodes);
        let (start, body, last) = (nodes.len(), (share.start + share.param_count) as usize, share.end as usize - 1);
        nodes.extend_from_within(share.start as usize..body);
        let mut placed = motion.nodes(block).iter().copied().peekable();
        for index in body..last {
            let node = nodes[index];
            nodes.extend(std::iter::from_fn(|| placed.next_if(|&other| other < node)));
            nodes.extend(motion.block(node).is_none().then_some(node));
        }
        nodes.extend(placed.chain([nodes[last]]));
        (share.start, share.end) = (start as u32, nodes.len() as u32);
    }

    /// Moves the steps of a loop's counters down to their first users. Ahead of a use of the old value, a step would
    /// need a second register, and a move on the way back.
    pub fn delay_steps(&mut self, function: &Function, back_edge: Edge) {
        let share = self.blocks[function.source(back_edge)];
        let start = (share.start + share.param_count).max(share.end.saturating_sub(MAX_DELAY));
        let nodes = &mut self.nodes[start as usize..share.end as usize];
        let terminator = nodes[nodes.len() - 1];
        let is_step = |&(phi, next): &(Value, Value)| {
            function[next].op == Op::Add && function[next].x() == phi && function[function[next].y()].op == Op::Const
        };
        for (_, step) in function.arguments(back_edge).filter(is_step).take(MAX_DELAY as usize) {
            let Some(from) = nodes.iter().rposition(|&node| node == step) else { continue };
            // A test stays next to its branch.
            let must_follow = |&node: &Value| {
                function.operands(node).contains(&step)
                    || node == terminator
                    || function.operands(terminator).first() == Some(&node)
            };
            let passed = nodes[from + 1..].iter().take_while(|node| !must_follow(node)).count();
            nodes[from..=from + passed].rotate_left(1);
        }
    }

    #[inline]
    pub fn nodes(&self, block: Block) -> &[Value] {
        let share = &self.blocks[block];
        &self.nodes[share.start as usize..share.end as usize]
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        let share = &self.blocks[block];
        &self.nodes[share.start as usize..][..share.param_count as usize]
    }

    /// Whether a block contains a call.
    #[inline]
    pub fn calls(&self, block: Block) -> bool {
        self.blocks[block].calls
    }
}
