//! The reducers: what happens to an operation between the builder's checks and the function.
//!
//! Each operation passes down one fixed stack, and any layer may answer with a value that exists already.
//!
//! | Layer | Files | Answers with |
//! |---|---|---|
//! | Algebra | `algebra`, `bitwise`, `comparisons`, `vectors`, `idioms` | A simpler form, by named rules |
//! | Conditions | `conditions`, `checks` | What the branches and checks on this path imply |
//! | Memory | `memory` | An earlier store, load or call |
//! | Numbering | `numbering` | An equal pure node that dominates |
//! | Emitter | this file | A new node |
//!
//! A client's code goes through the stack once as it is built, and again with each copy that a pass makes. Operands
//! have been checked by then, and the block is open and reachable.

mod algebra;
mod bitwise;
mod checks;
mod comparisons;
mod conditions;
mod dominance;
mod idioms;
mod memory;
mod numbering;
mod rule;
mod vectors;

use std::collections::HashMap;

pub(crate) use numbering::NodeHasher;
pub(crate) use vectors::vector_node;

use crate::function::BlockData;
use crate::{Block, Datum, Edge, Effect, Function, Node, Op, Pinned, Signature, Type, Value};

/// The function so far, and what the reducers know at its end.
#[derive(Default)]
pub(crate) struct Reducer {
    pub function: Function,
    /// The latest block, whether or not it is still open.
    pub block: Block,
    pub dominance: dominance::Dominance,
    pub firing: rule::Firing,
    /// Set if the function is sure never to set a pinned register.
    pub keeps_pinned: bool,
    /// Set if no condition is remembered or looked into.
    pub skips_conditions: bool,
    /// Set if no [native](Op::is_native) operation may stand in for plainer ones.
    pub keeps_idioms: bool,
    /// Nodes from here on are in the open block.
    block_start: Value,
    /// Nodes from here on are in the open block, with no call after them.
    straight_start: Value,
    numbering: numbering::Numbering,
    vector_indices: HashMap<u128, u32>,
    conditions: conditions::Conditions,
    memory: memory::Memory,
}

impl Reducer {
    /// Starts a function, which has no block yet.
    pub fn start(&mut self, signature: &Signature) {
        self.function.reset(signature);
        (self.keeps_pinned, self.skips_conditions) = (false, false);
        self.dominance.clear();
        self.numbering.clear();
        self.conditions.clear();
        self.memory.clear();
    }

    /// Forgets the nodes of a function that has been taken away.
    pub fn forget_nodes(&mut self) {
        self.numbering.clear();
    }

    pub fn open_block(&mut self, dominator: Option<Block>, cold: bool) {
        if !self.function.blocks.is_empty() {
            self.memory.end_block();
        }
        self.block_start = self.function.nodes.next_id();
        self.straight_start = self.block_start;
        let (start, first_edge) = (self.block_start.index() as u32, self.function.edges.len() as u32);
        let first_incoming = Edge::NONE;
        let data =
            BlockData { start, end: start, param_count: 0, stride: 1, first_edge, edge_count: 0, first_incoming, cold };
        self.block = self.function.blocks.push(data);
        self.dominance.push(dominator);
    }

    /// Takes on the facts that the edges into the new block bring, once they are attached and its phis are made.
    #[inline]
    pub fn enter_block(&mut self) {
        let (f, block) = (&self.function, self.block);
        self.memory.enter(block, f.incoming(block).map(|edge| f.source(edge)));
        if self.skips_conditions {
            return;
        }
        let edge = f.blocks[block].first_incoming;
        let (source, is_only) = (f.source(edge), f.edges[edge].next_incoming == Edge::NONE);
        if is_only && let Some([if_true, _]) = f.branch_edges(source) {
            self.assume(f[f.terminator(source)].x(), edge == if_true);
        }
    }

    /// Like [`enter_block`](Self::enter_block) for a loop's header, whose back edges are yet to come.
    pub fn enter_loop(&mut self) {
        self.memory.enter_loop();
    }

    /// A number, in no block.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.number_in_line(Node::number_of(Datum::new(ty, bits)))
    }

    /// A number or vector.
    pub fn datum(&mut self, datum: Datum) -> Value {
        if datum.ty() == Type::V128 {
            return self.vector_constant(datum.wide_bits());
        }
        self.constant(datum.ty(), datum.bits())
    }

    /// Two-operand arithmetic, whose result has the type `ty`.
    #[inline]
    pub fn binary(&mut self, op: Op, ty: Type, x: Value, y: Value) -> Value {
        match algebra::of_binary(&self.function, op, x, y).filter(|_| self.firing.may_go_on()) {
            Some(rule) => self.apply(rule, ty),
            None => self.compute(Node::new(op, ty, [x, y])),
        }
    }

    /// `x op constant`, for an operation that keeps the type.
    pub fn with_constant(&mut self, op: Op, x: Value, bits: u64) -> Value {
        let ty = self.function[x].ty;
        let constant = self.constant(ty, bits);
        self.binary(op, ty, x, constant)
    }

    /// One-operand arithmetic, whose result has the type `ty`.
    pub fn unary(&mut self, op: Op, ty: Type, x: Value) -> Value {
        match algebra::of_unary(&self.function, op, ty, x).filter(|_| self.firing.may_go_on()) {
            Some(rule) => self.apply(rule, ty),
            None => self.compute(Node::new(op, ty, [x])),
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = self.function[if_true].ty;
        if let Some(truth) = self.known_condition(condition) {
            return if truth { if_true } else { if_false };
        }
        match algebra::of_select(&self.function, condition, if_true, if_false).filter(|_| self.firing.may_go_on()) {
            Some(rule) => self.apply(rule, ty),
            None => self.compute(Node::new(Op::Select, ty, [condition, if_true, if_false])),
        }
    }

    /// Reads a pinned register. An inlined callee gets its caller's context, and so the same addresses.
    pub fn get_pinned(&mut self, node: Node) -> Value {
        if self.keeps_pinned && node.pinned() == Pinned::Context { self.number(node) } else { self.append(node) }
    }

    /// Adds arithmetic that no rule simplifies.
    #[inline(always)]
    fn compute(&mut self, node: Node) -> Value {
        match self.recognize_idiom(node) {
            Some(value) => value,
            None if node.op.effect() == Effect::Pure => self.number_in_line(node),
            None => self.append_once(node),
        }
    }

    /// Whether a node runs on every path to the open block.
    #[inline]
    pub fn sees(&self, value: Value) -> bool {
        self.dominance.covers(self.function.homes[value])
    }

    /// The bottom of the stack.
    #[inline(always)]
    pub fn append(&mut self, node: Node) -> Value {
        self.function.homes.push(if node.op.effect() == Effect::Constant { Block::NONE } else { self.block });
        self.function.nodes.push(node)
    }
}
