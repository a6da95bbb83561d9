//! Opens and closes blocks, and adds their parameters and edges.

use sheerleg_flow::Snapshot;

use super::{Builder, State};
use crate::function::{BlockData, EdgeData};
use crate::{Block, Edge, Function, Node, Op, Type, Value};

impl Builder {
    /// Makes an edge the first into the open block.
    pub(super) fn attach(&mut self, edge: Edge) {
        self.function.edges[edge].to = self.block;
        self.function.blocks[self.block].first_incoming = edge;
    }

    pub(super) fn open_block(&mut self, dominator: Option<Block>, cold: bool) {
        self.block_start = self.function.nodes.next_id();
        self.straight_start = self.block_start;
        let (start, first_edge) = (self.block_start.index() as u32, self.function.edges.len() as u32);
        let first_incoming = Edge::NONE;
        let data =
            BlockData { start, end: start, param_count: 0, stride: 1, first_edge, edge_count: 0, first_incoming, cold };
        self.block = self.function.blocks.push(data);
        self.dominance.push(dominator);
        self.exits.push(Snapshot::NONE);
        self.state = State::Open;
    }

    pub(super) fn close_block(&mut self, terminator: Node) {
        if self.is_reachable() {
            self.function.blocks[self.block].end = self.append(terminator).index() as u32 + 1;
            if !self.recording {
                self.exits[self.block] = self.variables.seal();
            }
        }
        self.state = State::Closed;
    }

    pub(super) fn append_param(&mut self, ty: Type) -> Value {
        if self.recording {
            self.places.push(self.place.reread());
        }
        append_param(&mut self.function, self.block, ty)
    }

    pub(super) fn append_edge(&mut self, args: usize) -> Edge {
        self.function.blocks[self.block].edge_count += 1;
        self.function.edges.push(EdgeData {
            from: self.block,
            to: Block::NONE,
            args: args as u32,
            next_incoming: Edge::NONE,
        })
    }
}

#[inline]
pub(super) fn append_param(function: &mut Function, block: Block, ty: Type) -> Value {
    let count = &mut function.blocks[block].param_count;
    let node = Node::new(Op::Param, ty, [Value::new(block.index())]).with_number(*count);
    *count += 1;
    function.homes.push(block);
    function.nodes.push(node)
}

#[inline]
pub(super) fn append_phi(function: &mut Function, block: Block, inputs: &[Value]) -> Value {
    function.pool.extend(inputs.iter().copied());
    append_param(function, block, function[inputs[0]].ty)
}
