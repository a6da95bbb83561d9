//! Inlines small leaf functions where a loop calls them.

use std::collections::HashMap;

use sheerleg::{Function, Op};

use super::{Environment, Translator};
use crate::decode::Bodies;

/// The largest body that is translated to see whether it is a small leaf.
const MAX_BYTES: usize = 160;
const MAX_NODES: usize = 40;
/// Copying it also walks its dead nodes and its lists.
const MAX_SIZE: usize = 400;
/// The most calls that one function may have inlined.
const MAX_CALLS: usize = 1000;

/// Translates callees on demand, each once.
pub(super) struct Leaves<'m, E> {
    bodies: &'m Bodies<'m>,
    translator: Translator<'m, E>,
    known: HashMap<u32, Option<Function>>,
    inlined: usize,
}

impl<'m, E: Environment + Clone> Translator<'m, E> {
    /// Makes this translator inline.
    pub fn with_leaves(self, bodies: &'m Bodies) -> Self {
        let translator = Translator::new(self.module, self.environment.clone());
        Translator { leaves: Some(Box::new(Leaves { bodies, translator, known: HashMap::new(), inlined: 0 })), ..self }
    }
}

impl<E: Environment> Leaves<'_, E> {
    pub fn start(&mut self) {
        self.inlined = 0;
    }

    /// The function, if it should be inlined. An invalid one is left to be reported in its own turn.
    pub fn get(&mut self, function: u32) -> Option<&Function> {
        if (function as usize) < self.translator.module.imported_functions || self.bodies.size(function) > MAX_BYTES {
            return None;
        }
        let translate = || self.translator.translate(self.bodies, function).ok()?.ok().filter(is_small_leaf);
        let leaf = self.known.entry(function).or_insert_with(translate).as_ref()?;
        self.inlined += 1;
        (self.inlined <= MAX_CALLS).then_some(leaf)
    }
}

/// It must not trap, because a backtrace would lack its frame.
fn is_small_leaf(function: &Function) -> bool {
    let ops = || function.blocks().flat_map(|block| function.body(block)).map(|value| function[value].op);
    function.nodes().len() + function.listed_operands() <= MAX_SIZE
        && ops().nth(MAX_NODES).is_none()
        && ops().all(|op| !op.is_required() || matches!(op, Op::Jump | Op::Branch | Op::Return | Op::Store))
}
