//! Remembers what memory holds, so that a load can reuse an earlier load or store.
//!
//! Blocks are built in an order where every path between two nodes runs through nodes made between them, unless it
//! closes a loop. So a fact holds if its node dominates, and no store, call or loop header has been made since.

use crate::{AliasClass, Node, Op, Value};

/// A small direct-mapped cache: a fact seldom outlives a few stores.
const FACTS: usize = 32;
/// Classes that share a clock merely forget each other's facts.
const CLOCKS: usize = 32;

#[derive(Clone, Copy)]
struct Fact {
    load: Node,
    value: Value,
    /// The load or store that showed it.
    witness: Value,
}

#[derive(Default)]
pub(super) struct KnownLoads {
    facts: [Option<Fact>; FACTS],
    /// The latest write to each class, to any class at all, and to all of them.
    written: [u32; CLOCKS],
    written_any: u32,
    written_all: u32,
}

impl KnownLoads {
    pub fn clear(&mut self) {
        *self = KnownLoads::default();
    }

    /// The value that a load would give, if the witness dominates it.
    #[inline]
    pub fn find(&self, load: &Node) -> Option<(Value, Value)> {
        let fact = self.facts[slot(load)].as_ref().filter(|fact| fact.load == *load)?;
        let written = match load.access().class {
            AliasClass::ANY => self.written_any,
            class => self.written[usize::from(class.0) % CLOCKS].max(self.written_all),
        };
        (fact.witness.index() as u32 >= written).then_some((fact.value, fact.witness))
    }

    #[inline]
    pub fn learn(&mut self, load: Node, value: Value, witness: Value) {
        debug_assert!(matches!(load.op, Op::Load | Op::MemoryLoad));
        self.facts[slot(&load)] = Some(Fact { load, value, witness });
    }

    /// Forgets what may not hold at a loop's header: everything, unless the classes that the loop changes are known.
    pub fn enter_loop(&mut self, changed: Option<Vec<AliasClass>>, now: Value) {
        let Some(changed) = changed else { return self.forget(AliasClass::ANY, now) };
        self.written_any = now.index() as u32;
        changed.into_iter().for_each(|class| self.forget(class, now));
    }

    /// Forgets what was known of a class before this node.
    #[inline]
    pub fn forget(&mut self, class: AliasClass, now: Value) {
        self.written_any = now.index() as u32;
        match class {
            AliasClass::ANY => self.written_all = self.written_any,
            class => self.written[usize::from(class.0) % CLOCKS] = self.written_any,
        }
    }
}

#[inline]
fn slot(load: &Node) -> usize {
    (load.x().index() * 5 + load.number() as usize / 4) % FACTS
}
