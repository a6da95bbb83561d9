//! A finished function: flat arrays of nodes, blocks and edges.

use std::ops::{Index, Range};

use sheerleg_flow::{Graph, IdMap, define_id};

use crate::slots::Slots;
use crate::{Datum, Effect, Node, NodePositions, Op, ShapedOp, Signature, Type};

define_id! {
    /// A node of a function, and the value that it computes.
    pub struct Value;
}
define_id! {
    /// A basic block. Every edge leads to a later block, but for those that close a loop.
    pub struct Block;
}
define_id! {
    /// An edge between two blocks. No two edges join the same pair.
    pub struct Edge;
}
define_id! {
    /// A function, as its callers name it.
    pub struct FuncId;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockData {
    /// Its nodes are `start..end`: parameters, then the body, then the terminator.
    pub start: u32,
    pub end: u32,
    pub param_count: u32,
    /// How far apart in the pool one edge's arguments lie. A merge makes its phis' inputs a phi at a time.
    pub stride: u32,
    pub first_edge: u32,
    pub edge_count: u32,
    pub first_incoming: Edge,
    pub cold: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct EdgeData {
    pub from: Block,
    pub to: Block,
    pub args: u32,
    pub next_incoming: Edge,
}

/// A function in SSA form. Operands precede their users, and every block is reachable.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) signature: Signature,
    pub(crate) nodes: IdMap<Value, Node>,
    pub(crate) blocks: IdMap<Block, BlockData>,
    pub(crate) edges: IdMap<Edge, EdgeData>,
    pub(crate) pool: Vec<Value>,
    pub(crate) cases: Vec<u32>,
    pub(crate) vectors: Vec<u128>,
    pub(crate) homes: IdMap<Value, Block>,
    pub(crate) use_counts: IdMap<Value, u8>,
    pub(crate) slots: Slots,
    pub(crate) stack_bytes: u32,
    pub(crate) sets_pinned: bool,
    pub(crate) has_guards: bool,
    pub(crate) has_late_constants: bool,
    pub(crate) positions: NodePositions,
}

impl Function {
    /// The block where execution starts. It has no predecessors, and its parameters are the function's.
    pub const ENTRY: Block = Block::new(0);

    /// What it takes and returns.
    #[inline]
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The size of the area that `stack_address` points into, which is aligned to 16.
    #[inline]
    pub fn stack_bytes(&self) -> u32 {
        self.stack_bytes
    }

    /// Whether it may set a pinned register.
    #[inline]
    pub fn sets_pinned(&self) -> bool {
        self.sets_pinned
    }

    /// Whether it was built with frame states.
    #[inline]
    pub fn has_guards(&self) -> bool {
        self.has_guards
    }

    /// Whether arithmetic or a branch got a constant operand only after it was built, so that a copy would fold it.
    #[inline]
    pub fn has_late_constants(&self) -> bool {
        self.has_late_constants
    }

    /// The source position of each node, by its index.
    #[inline]
    pub fn positions(&self) -> &NodePositions {
        &self.positions
    }

    /// Every node by its index, removed ones included.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        self.nodes.values()
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The room that its lists take: operands of calls and frame states, edges' arguments, and cases.
    pub fn listed_operands(&self) -> usize {
        self.pool.len() + self.cases.len()
    }

    /// The number of edges.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Every block, each after its dominators.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// Whether the client said that the block seldom runs.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block].cold
    }

    /// The block in which a node was made, unless it is a constant.
    #[inline]
    pub fn home(&self, value: Value) -> Option<Block> {
        Some(self.homes[value]).filter(|&block| block != Block::NONE)
    }

    /// How often a value is an operand or an edge's argument, up to 255.
    #[inline]
    pub fn use_count(&self, value: Value) -> u8 {
        self.use_counts[value]
    }

    /// The indices in [`nodes`](Function::nodes) from a block's parameters to its terminator. Constants and removed
    /// nodes lie among them.
    #[inline]
    pub fn range(&self, block: Block) -> Range<usize> {
        self.blocks[block].start as usize..self.blocks[block].end as usize
    }

    /// A block's parameters.
    #[inline]
    pub fn params(&self, block: Block) -> impl Iterator<Item = Value> + Clone {
        let data = &self.blocks[block];
        span(data.start, data.start + data.param_count).filter(|&param| self[param].op == Op::Param)
    }

    /// A block's nodes after its parameters, with the terminator last. Constants belong to no block.
    #[inline]
    pub fn body(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + Clone {
        let data = &self.blocks[block];
        span(data.start + data.param_count, data.end)
            .filter(|&value| self[value].op != Op::Nop && self[value].op.effect() != Effect::Constant)
    }

    /// The node that ends a block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        Value::new(self.blocks[block].end as usize - 1)
    }

    /// A node's operands. Those of a phi are on its block's incoming edges.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        match node.op.arity() {
            Some(arity) => &node.args[..arity],
            None => &self.pool[node.x().index()..][..node.y().index()],
        }
    }

    /// The bits of a value that is a vector constant.
    #[inline]
    pub fn vector_constant(&self, value: Value) -> Option<u128> {
        let node = &self.nodes[value];
        (node.op == Op::VectorConst).then(|| self.vectors[node.number() as usize])
    }

    /// The number or vector that a value is, if it is constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Datum> {
        self.nodes[value].constant().or_else(|| self.vector_constant(value).map(Datum::from))
    }

    /// The vector operation that computes a value, if one does.
    #[inline]
    pub fn shaped(&self, value: Value) -> Option<ShapedOp> {
        let node = &self.nodes[value];
        node.op.is_vector().then(|| node.shaped())
    }

    /// The `result` nodes of a call, used or not.
    #[inline]
    pub fn results(&self, call: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        let first = call.index() + 1;
        let count = self.nodes()[first..].iter().take_while(|node| node.op == Op::Result).count();
        (first..first + count).map(Value::new)
    }

    /// A call's arguments: its operands, less the address of an indirect one.
    #[inline]
    pub fn call_arguments(&self, call: Value) -> &[Value] {
        let operands = self.operands(call);
        &operands[..operands.len() - usize::from(matches!(self[call].op, Op::CallIndirect | Op::TailCallIndirect))]
    }

    /// The signature that a call expects of its callee.
    pub fn call_signature(&self, call: Value) -> Signature {
        Signature {
            params: self.call_arguments(call).iter().map(|&arg| self[arg].ty).collect(),
            results: self.result_types(call).collect(),
            convention: self[call].convention(),
        }
    }

    /// Compares [`call_signature`](Function::call_signature) without allocating.
    pub(crate) fn call_matches(&self, call: Value, signature: &Signature) -> bool {
        self[call].convention() == signature.convention
            && self.call_arguments(call).iter().map(|&arg| &self[arg].ty).eq(&signature.params)
            && self.result_types(call).eq(signature.results.iter().copied())
    }

    /// The types of what a callee returns. After a tail call, those are the function's own results.
    pub(crate) fn result_types(&self, call: Value) -> impl Iterator<Item = Type> {
        let own = if self[call].op.is_tail_call() { &self.signature.results[..] } else { &[] };
        self.results(call).map(|result| self[result].ty).chain(own.iter().copied())
    }

    /// For each case of a `switch`, and last for its default, the index of the outgoing edge that it takes.
    #[inline]
    pub fn cases(&self, switch: Value) -> &[u32] {
        let node = &self.nodes[switch];
        &self.cases[node.y().index()..][..node.z().index()]
    }

    /// The edges that leave a block, in the order that its terminator defines.
    #[inline]
    pub fn outgoing(&self, block: Block) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        let data = &self.blocks[block];
        (data.first_edge..data.first_edge + data.edge_count).map(|index| Edge::new(index as usize))
    }

    /// The blocks that a block's edges lead to.
    #[inline]
    pub fn successors_of(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.outgoing(block).map(|edge| self.target(edge))
    }

    /// The edges for true and for false, if a block ends in a `branch`.
    #[inline]
    pub fn branch_edges(&self, block: Block) -> Option<[Edge; 2]> {
        let first = self.blocks[block].first_edge as usize;
        (self[self.terminator(block)].op == Op::Branch).then(|| [first, first + 1].map(Edge::new))
    }

    /// Whether a block's terminator is a `trap`.
    #[inline]
    pub fn ends_in_a_trap(&self, block: Block) -> bool {
        self[self.terminator(block)].op == Op::Trap
    }

    /// The edges that enter a block.
    #[inline]
    pub fn incoming(&self, block: Block) -> impl Iterator<Item = Edge> + Clone {
        self.chain(self.blocks[block].first_incoming)
    }

    #[inline]
    pub(crate) fn chain(&self, mut next: Edge) -> impl Iterator<Item = Edge> + Clone {
        std::iter::from_fn(move || {
            let edge = next;
            next = self.edges.get(edge)?.next_incoming;
            Some(edge)
        })
    }

    /// The block that an edge leaves.
    #[inline]
    pub fn source(&self, edge: Edge) -> Block {
        self.edges[edge].from
    }

    /// The block that an edge enters.
    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.edges[edge].to
    }

    /// What an edge passes to a parameter of its target.
    #[inline]
    pub fn argument(&self, edge: Edge, param: Value) -> Value {
        self.pool[self.argument_index(edge, param)]
    }

    #[inline]
    pub(crate) fn argument_index(&self, edge: Edge, param: Value) -> usize {
        let edge = &self.edges[edge];
        let block = &self.blocks[edge.to];
        edge.args as usize + (param.index() - block.start as usize) * block.stride as usize
    }

    /// Where in the pool a phi's inputs lie.
    #[inline]
    pub(crate) fn inputs(&self, phi: Value) -> impl Iterator<Item = usize> {
        let block = &self.blocks[self[phi].block()];
        let (offset, mut next) = (self[phi].number() as usize * block.stride as usize, block.first_incoming);
        std::iter::from_fn(move || {
            let edge = self.edges.get(next)?;
            next = edge.next_incoming;
            Some(edge.args as usize + offset)
        })
    }

    /// Each parameter of an edge's target, with what the edge passes to it.
    #[inline]
    pub fn arguments(&self, edge: Edge) -> impl Iterator<Item = (Value, Value)> {
        self.params(self.target(edge)).map(move |param| (param, self.argument(edge, param)))
    }

    /// Empties the largest tables, with room for about what another function has.
    pub(crate) fn make_room_for(&mut self, other: &Function) {
        self.reset(&other.signature);
        self.nodes.reserve(other.nodes.len());
        self.homes.reserve(other.nodes.len());
        self.blocks.reserve(other.blocks.len());
        self.edges.reserve(other.edges.len());
        self.pool.reserve(other.edges.len());
    }

    /// Empties the function and keeps its buffers.
    pub(crate) fn reset(&mut self, signature: &Signature) {
        self.signature.params.clone_from(&signature.params);
        self.signature.results.clone_from(&signature.results);
        self.signature.convention = signature.convention;
        self.nodes.clear();
        self.blocks.clear();
        self.edges.clear();
        self.pool.clear();
        self.cases.clear();
        self.vectors.clear();
        self.homes.clear();
        self.slots.clear();
        (self.stack_bytes, self.sets_pinned, self.has_guards, self.has_late_constants) = (0, false, false, false);
        self.positions.clear();
    }
}

#[inline]
pub(crate) fn span(start: u32, end: u32) -> impl DoubleEndedIterator<Item = Value> + Clone {
    (start..end).map(|index| Value::new(index as usize))
}

impl Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl Graph for Function {
    type Node = Block;

    #[inline]
    fn node_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.successors_of(block)
    }
}
