//! Finds the few nodes that code motion may move, so that it need not visit the others.
//!
//! A pure node floats if it is invariant in its loop, or if nothing that stays in its block uses it.

use std::hint::select_unpredictable;

use sheerleg_flow::{IdMap, Loops};
use sheerleg_ir::{Block, Effect, Function, Value};

use crate::listing::Listing;

/// The reasons why a node may float.
const MAY_SINK: u8 = 1;
const MAY_RISE: u8 = 2;

#[derive(Default)]
pub(crate) struct Floating {
    /// In the order in which they were made.
    pub nodes: Vec<Value>,
    /// At least each use of one by a node that stays: the value, the block that needs it, and the user.
    pub uses: Vec<(Value, Block, Value)>,
    reasons: IdMap<Value, u8>,
}

impl Floating {
    pub fn find(&mut self, function: &Function, loops: &Loops<Block>, listing: &Listing) {
        self.nodes.clear();
        self.uses.clear();
        self.reasons.assign(function.nodes().iter().map(|node| u8::from(node.op.effect() == Effect::Pure) * MAY_SINK));
        if !loops.is_empty() {
            self.find_invariants(function, loops, listing);
        }
        let mut sweep =
            Sweep { reasons: self.reasons.values_mut(), uses: &mut self.uses, block: Block::NONE, start: 0 };
        for block in function.blocks().skip(1).filter(|&block| !listing.params(block).is_empty()) {
            for edge in function.incoming(block) {
                sweep.enter(function, function.source(edge));
                listing.params(block).iter().for_each(|&phi| sweep.note_use(function.argument(edge, phi), phi));
            }
        }
        for block in function.blocks().rev() {
            sweep.enter(function, block);
            for &user in listing.nodes(block).iter().rev() {
                let node = &function[user];
                if sweep.reasons[user.index()] != 0 {
                    self.nodes.push(user);
                } else if let Some(arity @ ..=2) = node.op.arity() {
                    // The user stands in for the operands that it lacks, which spares a loop of varying length.
                    sweep.note_use(select_unpredictable(arity > 0, node.x(), user), user);
                    sweep.note_use(select_unpredictable(arity > 1, node.y(), user), user);
                } else {
                    function.operands(user).iter().for_each(|&operand| sweep.note_use(operand, user));
                }
            }
        }
        self.nodes.reverse();
    }

    #[inline]
    pub fn contains(&self, node: Value) -> bool {
        self.reasons[node] != 0
    }

    fn find_invariants(&mut self, function: &Function, loops: &Loops<Block>, listing: &Listing) {
        for (block, id) in function.blocks().filter_map(|block| Some((block, loops.innermost(block)?))) {
            for &node in listing.nodes(block) {
                let is_invariant = |&operand: &Value| {
                    self.reasons[operand] & MAY_RISE != 0
                        || function.home(operand).is_none_or(|home| home != block && !loops.contains(id, home))
                };
                if self.reasons[node] != 0 && function.operands(node).iter().all(is_invariant) {
                    self.reasons[node] |= MAY_RISE;
                }
            }
        }
    }
}

/// Visits the uses by nodes that stay.
struct Sweep<'a> {
    reasons: &'a mut [u8],
    uses: &'a mut Vec<(Value, Block, Value)>,
    block: Block,
    /// The index of the block's first node.
    start: usize,
}

impl Sweep<'_> {
    #[inline]
    fn enter(&mut self, function: &Function, block: Block) {
        (self.block, self.start) = (block, function.range(block).start);
    }

    #[inline(always)]
    fn note_use(&mut self, value: Value, user: Value) {
        let reasons = &mut self.reasons[value.index()];
        *reasons &= !(u8::from(value.index() >= self.start) * MAY_SINK);
        if *reasons != 0 {
            self.uses.push((value, self.block, user));
        }
    }
}
