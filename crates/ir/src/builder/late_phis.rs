//! Phis that were made after their block had ended, and the renumbering that puts them among its parameters.

use std::mem;

use sheerleg_flow::IdMap;

use crate::function::span;
use crate::{Block, Function, Node, Op, Value};

/// The number of a `param` that its block does not count yet.
const UNPLACED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct LatePhis {
    phis: Vec<LatePhi>,
    inputs: Vec<Value>,
    /// The old ids in their new order, and the new id of each.
    order: Vec<Value>,
    new_ids: IdMap<Value, Value>,
    nodes: IdMap<Value, Node>,
    homes: IdMap<Value, Block>,
}

struct LatePhi {
    block: Block,
    value: Value,
    first_input: u32,
}

impl LatePhis {
    pub fn clear(&mut self) {
        self.phis.clear();
        self.inputs.clear();
        self.new_ids.clear();
    }

    /// Makes the node of a phi that has the type of one of its inputs.
    pub fn reserve(function: &mut Function, block: Block, input: Value) -> Value {
        let node = Node::new(Op::Param, function[input].ty, [Value::new(block.index())]).with_number(UNPLACED);
        function.homes.push(block);
        function.nodes.push(node)
    }

    /// Gives a reserved phi an input for each edge into its block.
    pub fn add(&mut self, block: Block, value: Value, inputs: &[Value]) {
        self.phis.push(LatePhi { block, value, first_input: self.inputs.len() as u32 });
        self.inputs.extend_from_slice(inputs);
    }

    /// What [`place`](Self::place) has made of an id.
    pub fn new_id(&self, old: Value) -> Value {
        self.new_ids.get(old).copied().unwrap_or(old)
    }

    /// Makes each phi a parameter of its block. Every block must have ended.
    pub fn place(&mut self, function: &mut Function) {
        if self.phis.is_empty() {
            return;
        }
        self.phis.sort_unstable_by_key(|phi| (phi.block, phi.value));
        self.order_nodes(function);
        self.new_ids.reset(self.order.len(), Value::NONE);
        self.order.iter().enumerate().for_each(|(new, &old)| self.new_ids[old] = Value::new(new));
        self.move_nodes(function);
        self.pass_arguments(function);
    }

    /// Finds the new order, and moves the blocks' bounds to suit it.
    fn order_nodes(&mut self, function: &mut Function) {
        let is_placed = |&old: &Value| function.nodes[old].op != Op::Param || function.nodes[old].number() != UNPLACED;
        let mut next = 0;
        let mut keep_up_to = |order: &mut Vec<Value>, end: u32| {
            order.extend(span(mem::replace(&mut next, end), end).filter(is_placed));
            order.len() as u32
        };
        let mut phis = &self.phis[..];
        self.order.clear();
        for block in function.blocks.ids() {
            let data = &mut function.blocks[block];
            let start = keep_up_to(&mut self.order, data.start);
            keep_up_to(&mut self.order, data.start + data.param_count);
            self.order.extend(take_phis(&mut phis, block).iter().map(|phi| phi.value));
            (data.start, data.end) = (start, keep_up_to(&mut self.order, data.end));
        }
        keep_up_to(&mut self.order, function.nodes.len() as u32);
    }

    fn move_nodes(&mut self, function: &mut Function) {
        self.nodes.assign(self.order.iter().map(|&old| {
            let mut node = function.nodes[old];
            let operands = match node.op.arity() {
                Some(arity) => &mut node.args[..arity],
                None => &mut function.pool[node.x().index()..][..node.y().index()],
            };
            operands.iter_mut().for_each(|operand| *operand = self.new_ids[*operand]);
            node
        }));
        self.homes.assign(self.order.iter().map(|&old| function.homes[old]));
        mem::swap(&mut function.nodes, &mut self.nodes);
        mem::swap(&mut function.homes, &mut self.homes);
        if !function.positions.is_empty() {
            function.positions.reorder(self.order.iter().map(|old| old.index() as u32));
        }
    }

    /// Renumbers the edges' arguments. A block that gains phis gets its inputs laid out afresh, a phi at a time.
    fn pass_arguments(&self, function: &mut Function) {
        let (mut phis, mut pool) = (&self.phis[..], mem::take(&mut function.pool));
        for block in function.blocks() {
            let (data, late) = (function.blocks[block], take_phis(&mut phis, block));
            let first_input = pool.len();
            for index in span(data.start, data.start + data.param_count).flat_map(|phi| function.inputs(phi)) {
                pool[index] = self.new_ids[pool[index]];
                if !late.is_empty() {
                    pool.push(pool[index]);
                }
            }
            if late.is_empty() {
                continue;
            }
            let (mut edge, mut edge_count) = (data.first_incoming, 0);
            while let Some(incoming) = function.edges.get_mut(edge) {
                incoming.args = (first_input + edge_count) as u32;
                (edge, edge_count) = (incoming.next_incoming, edge_count + 1);
            }
            for (number, phi) in (data.param_count..).zip(late) {
                let inputs = &self.inputs[phi.first_input as usize..][..edge_count];
                pool.extend(inputs.iter().map(|&input| self.new_ids[input]));
                let node = &mut function.nodes[self.new_ids[phi.value]];
                *node = node.with_number(number);
            }
            let data = &mut function.blocks[block];
            (data.param_count, data.stride) = (data.param_count + late.len() as u32, edge_count as u32);
        }
        function.pool = pool;
    }
}

/// Splits one block's phis off the front of a sorted list.
fn take_phis<'a>(phis: &mut &'a [LatePhi], block: Block) -> &'a [LatePhi] {
    let (own, rest) = phis.split_at(phis.iter().take_while(|phi| phi.block == block).count());
    *phis = rest;
    own
}
