//! Tail calls that leave an instance.
//!
//! Some frame must restore the pinned registers when the last callee returns, but one is enough for a whole chain. So
//! the first bridge in a chain stays on the stack, and notes in the store the frame token of what it calls. A later
//! bridge that has that token will return straight to the first, and may switch instance and jump.

use sheerleg::{Builder, Pinned, Signature, Type, Value};

use super::bridges::{Callee, params};
use super::{Lowering, RUNTIME, Symbol, word};
use crate::layout::{Layout, RESTORED_FRAME};

/// Stands for the token while the first bridge calls itself to learn it.
const NEXT_FRAME: u64 = u64::MAX;

impl Lowering<'_> {
    pub(super) fn tail_bridge_stub(&self, b: &mut Builder, ty: u32) {
        let signature: &Signature = &self.module.signatures[ty as usize];
        let args = params(b, signature);
        let Callee { code, context } = self.find_guest(b, ty, &args);
        let (store, place) = (self.read(b, Type::I64, Layout::STORE), word(RESTORED_FRAME).class(RUNTIME));
        let (restored, token, next) = (b.load(Type::I64, store, place), b.frame_token(), b.constant(NEXT_FRAME));
        let (is_this, is_next) = (b.eq(restored, token), b.eq(restored, next));
        let (is_restored, jump, stay) = (b.or(is_this, is_next), b.label(), b.label());
        b.branch(is_restored, jump, stay);

        b.bind(jump);
        b.store(store, token, place);
        switch_instance(b, self.context, context);
        b.tail_call_indirect(code, signature, &args);

        b.bind(stay);
        b.store(store, next, place);
        let results = b.call(Symbol::TailBridge(ty).id(self.module), signature, &args).to_vec();
        b.store(store, restored, place);
        let last = b.get_pinned(Pinned::Context);
        switch_instance(b, last, self.context);
        b.ret(&results);
    }
}

fn switch_instance(b: &mut Builder, from: Value, to: Value) {
    let [old, new] = [from, to].map(|context| b.load(Type::I64, context, word(Layout::MEMORY_BASE).class(RUNTIME)));
    let differs = b.ne(old, new);
    super::bridges::pin(b, to, new, differs);
}
