//! Whether a function can be inlined without anyone telling, and what that would cost.

use std::borrow::Borrow;

use sheerleg_ir::{Convention, Function, Op};

use crate::loops::costs_an_instruction;

/// A function has at most this many nodes for each unit of weight, if it is to be looked at. Most are constants,
/// phis, jumps or dead.
const NODES_PER_WEIGHT: usize = 6;
/// A call takes instructions for its arguments, and makes its caller save registers.
const CALL: u32 = 3;
/// A caller's frame holds the slots for as long as it runs, and in each level of a recursion.
const MAX_STACK_BYTES: u32 = 512;

/// A function that can be inlined, and its weight: about how many instructions it has.
#[derive(Clone, Debug)]
pub struct Candidate<F> {
    body: F,
    weight: u32,
}

impl Candidate<&Function> {
    /// The most weight that any call allows.
    pub const MOST: u32 = super::GENEROUS[1].callee;

    /// The same, with a body of its own.
    pub fn cloned(&self) -> Candidate<Function> {
        Candidate { body: self.body.clone(), weight: self.weight }
    }
}

impl<F: Borrow<Function>> Candidate<F> {
    /// Weighs a function, unless it cannot be inlined or is far heavier than `most`.
    pub fn weigh(body: F, most: u32) -> Option<Self> {
        let f: &Function = body.borrow();
        // That convention is chosen for slow paths, to keep them out of their callers' way.
        let is_slow_path = f.signature().convention == Convention::PreserveAll;
        let size = f.nodes().len() + f.listed_operands() + f.slots().len();
        if is_slow_path || f.stack_bytes() > MAX_STACK_BYTES || size > NODES_PER_WEIGHT * (most as usize + 4) {
            return None;
        }
        let (mut weight, mut returns) = (0, false);
        for value in f.blocks().flat_map(|block| f.body(block)) {
            weight += match f[value].op {
                // These have a meaning that depends on the frame.
                Op::FrameToken | Op::TailCall | Op::TailCallIndirect | Op::SetPinned | Op::ProbeStack => return None,
                op if op.exits() || op == Op::IsRetired => return None,
                Op::Call | Op::CallIndirect => CALL,
                Op::Switch => f.cases(value).len() as u32,
                Op::Trap => 0,
                _ => costs_an_instruction(f, value).into(),
            };
            returns |= f[value].op == Op::Return;
        }
        returns.then_some(Candidate { body, weight })
    }

    /// The same, with a borrowed body.
    pub fn as_ref(&self) -> Candidate<&Function> {
        Candidate { body: self.body.borrow(), weight: self.weight }
    }

    pub(super) fn body(&self) -> &F {
        &self.body
    }

    pub(super) fn weight(&self) -> u32 {
        self.weight
    }
}
