//! Opens and closes blocks, and adds their parameters and edges.

use sheerleg_flow::Snapshot;

use super::{Builder, State};
use crate::function::EdgeData;
use crate::{Block, Edge, Function, Node, Op, Type, Value};

impl Builder {
    /// Makes an edge the first into the open block.
    pub(super) fn attach(&mut self, edge: Edge) {
        self.out.function.edges[edge].to = self.out.block;
        self.out.function.blocks[self.out.block].first_incoming = edge;
    }

    pub(super) fn open_block(&mut self, dominator: Option<Block>, cold: bool) {
        self.out.open_block(dominator, cold);
        self.exits.push(Snapshot::NONE);
        self.state = State::Open;
    }

    pub(super) fn close_block(&mut self, terminator: Node) {
        if self.is_reachable() {
            self.out.function.blocks[self.out.block].end = self.append(terminator).index() as u32 + 1;
            if !self.recording {
                self.exits[self.out.block] = self.variables.seal();
            }
        }
        self.state = State::Closed;
    }

    pub(super) fn append_param(&mut self, ty: Type) -> Value {
        if self.recording {
            self.places.push(self.place.reread());
        }
        append_param(&mut self.out.function, self.out.block, ty)
    }

    pub(super) fn append_edge(&mut self, args: usize) -> Edge {
        self.out.function.blocks[self.out.block].edge_count += 1;
        self.out.function.edges.push(EdgeData {
            from: self.out.block,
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
