//! How a pass changes nodes while its plan is copied.

use super::{Copier, Replica};
use crate::{Block, Builder, Function, Value, Variable};

/// What a pass does besides editing a [`Plan`](super::Plan). Nothing is asked about a replica that is not reached.
///
/// The builder checks types and dominance throughout, so a mistake here fails the copy.
pub trait Rewrite {
    /// Whether it may inline a function.
    fn inlines(&self) -> bool {
        false
    }

    /// Called first, with the entry block open. This is the place to declare variables.
    fn start(&mut self, _copy: &mut Copying) {}

    /// Adds each of the pass's own variables that it will set in a replica of a block, or in a gate before it.
    fn assigned(&self, _source: &Function, _replica: Replica, _block: Block, _variables: &mut Vec<Variable>) {}

    /// Builds the code of a [gate](super::Plan::gate), and gives its condition if it has two ways on.
    fn gate(&mut self, _copy: &mut Copying) -> Option<Value> {
        None
    }

    /// Called as a replica starts, when its phis have their copies.
    fn enter(&mut self, _copy: &mut Copying) {}

    /// Builds what stands for a node and [defines](Copying::define) its result, or gives false to have it copied.
    fn node(&mut self, _copy: &mut Copying, _value: Value) -> bool {
        false
    }

    /// Called before a replica's terminator is copied.
    fn leave(&mut self, _copy: &mut Copying) {}
}

/// A copy in progress. An *original* is a value of the function that is being copied.
pub struct Copying<'a, 's> {
    pub(super) copier: &'a mut Copier,
    pub(super) builder: &'a mut Builder,
    pub(super) source: &'s Function,
    pub(super) replica: Replica,
    pub(super) block: Block,
    pub(super) is_gate: bool,
}

impl<'s> Copying<'_, 's> {
    /// The function that is being copied.
    #[inline]
    pub fn source(&self) -> &'s Function {
        self.source
    }

    /// The replica or gate that is open.
    #[inline]
    pub fn replica(&self) -> Replica {
        self.replica
    }

    /// The block that it copies or leads to.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// How many of the plan's loops are around it.
    #[inline]
    pub fn loop_depth(&self) -> u32 {
        self.copier.loops.depth(self.replica)
    }

    /// The builder of the copy.
    #[inline]
    pub fn builder(&mut self) -> &mut Builder {
        self.builder
    }

    /// What stands for an original here. One of another block must have a use outside its own.
    #[inline]
    pub fn value(&mut self, original: Value) -> Value {
        self.copier.operand(self.source, self.user_block(), original, self.builder)
    }

    /// Makes a value stand for an original from here on.
    pub fn define(&mut self, original: Value, copy: Value) {
        self.builder.expect_all(&[copy], &[self.source[original].ty], "what stands for a value");
        self.copier.define(original, copy, self.builder);
    }

    /// Copies a node here as it is.
    pub fn node(&mut self, original: Value) {
        self.copier.copy_node(self.source, self.user_block(), original, self.builder);
    }

    /// Builds a node like an original, with these operands, and gives its value if it has one. It defines nothing.
    pub fn rebuild(&mut self, original: Value, operands: &[Value]) -> Value {
        self.copier.args.clear();
        self.copier.args.extend_from_slice(operands);
        self.copier.resume_position(self.source, original, self.builder);
        self.copier.build(self.source, original, self.builder).unwrap_or(Value::NONE)
    }

    /// In a gate, what is being passed to a phi of its block.
    pub fn passed(&self, phi: Value) -> Value {
        self.copier.passed[self.source[phi].number() as usize]
    }

    /// In a gate, passes something else to a phi.
    pub fn pass(&mut self, phi: Value, value: Value) {
        self.copier.passed[self.source[phi].number() as usize] = value;
    }

    fn user_block(&self) -> Block {
        if self.is_gate { Block::NONE } else { self.block }
    }
}
