//! Inlines small leaf functions where a loop calls them.

use std::collections::HashMap;

use sheerleg::{Function, Op};

use super::{Environment, Translator};
use crate::decode::Bodies;

/// The largest body that is translated to see whether it is a small leaf.
const MAX_BYTES: usize = 160;
const MAX_NODES: usize = 40;

/// Translates callees on demand, each once.
pub(super) struct Leaves<'m, E> {
    bodies: &'m Bodies<'m>,
    translator: Translator<'m, E>,
    known: HashMap<u32, Option<Function>>,
}

impl<'m, E: Environment + Clone> Translator<'m, E> {
    /// Makes this translator inline.
    pub fn with_leaves(self, bodies: &'m Bodies) -> Self {
        let translator = Translator::new(self.module, self.environment.clone());
        Translator { leaves: Some(Box::new(Leaves { bodies, translator, known: HashMap::new() })), ..self }
    }
}

impl<E: Environment> Leaves<'_, E> {
    /// The function, if it should be inlined. An invalid one is left to be reported in its own turn.
    pub fn get(&mut self, function: u32) -> Option<&Function> {
        if (function as usize) < self.translator.module.imported_functions || self.bodies.size(function) > MAX_BYTES {
            return None;
        }
        let translate = || self.translator.translate(self.bodies, function).ok()?.ok().filter(is_small_leaf);
        self.known.entry(function).or_insert_with(translate).as_ref()
    }
}

/// It must not trap, because a backtrace would lack its frame.
fn is_small_leaf(function: &Function) -> bool {
    let ops = || function.blocks().flat_map(|block| function.body(block)).map(|value| function[value].op);
    ops().nth(MAX_NODES).is_none()
        && ops().all(|op| !op.is_required() || matches!(op, Op::Jump | Op::Branch | Op::Return | Op::Store))
}
