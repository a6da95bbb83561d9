//! Value numbering: a pure node is reused where an equal one dominates.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::Reducer;
use crate::{Node, Op, Value};

#[derive(Default)]
pub(super) struct Numbering {
    table: HashTable<Value>,
    hasher: NodeHasher,
    recent: Recent,
}

/// The latest node for each of a few hashes. It is quicker than the table, and enough for nodes that are soon forgotten.
struct Recent([Value; 128]);

impl Default for Recent {
    fn default() -> Self {
        Recent([Value::NONE; _])
    }
}

impl Recent {
    /// The hash has no key, since a collision shows in the code.
    #[inline(always)]
    fn place(&mut self, node: &Node) -> &mut Value {
        let hash = (node.x().index() * 5 + node.y().index() * 19 + node.op as usize) as u32;
        &mut self.0[(hash.wrapping_mul(0x9e37_79b9) >> (32 - self.0.len().ilog2())) as usize]
    }
}

impl Numbering {
    /// Clearing costs the table's capacity, so a table left by a huge function is dropped.
    const KEPT_CAPACITY: usize = 4096;

    pub fn clear(&mut self) {
        if self.table.capacity() > Self::KEPT_CAPACITY {
            self.table = HashTable::with_capacity(Self::KEPT_CAPACITY / 2);
        }
        self.table.clear();
        self.recent = Recent::default();
    }
}

/// Hashes nodes with a random key, so that input cannot choose constants that collide. The order of a table never
/// shows in the code.
#[derive(Clone, Copy)]
pub(crate) struct NodeHasher(u64);

impl Default for NodeHasher {
    fn default() -> Self {
        NodeHasher(RandomState::new().hash_one(()))
    }
}

impl NodeHasher {
    #[inline]
    pub fn hash(self, node: &Node) -> u64 {
        let [x, y, z] = node.args.map(|word| word.index() as u64);
        // Either order of a commutative operation's operands must find the other.
        let (x, y) = (x.min(y), x.max(y));
        let head = node.op as u64 | (node.ty as u64) << 8 | z << 32;
        self.mix(x | y << 32, head)
    }

    #[inline]
    pub fn mix(self, first: u64, second: u64) -> u64 {
        let product = u128::from(first ^ self.0) * u128::from(second ^ 0xd1b5_4a32_d192_ed03);
        product as u64 ^ (product >> 64) as u64
    }
}

impl Reducer {
    /// Appends a constant or pure node, unless an equal one will do.
    pub fn number(&mut self, node: Node) -> Value {
        self.number_in_line(node)
    }

    /// The same for the commonest callers, whose node would else stall on its way through memory.
    #[inline(always)]
    pub(super) fn number_in_line(&mut self, node: Node) -> Value {
        let is_cheap = self.is_cheaper_than_a_register(&node);
        if !is_cheap && node.op != Op::Const {
            return self.look_up(node);
        }
        let known = *self.numbering.recent.place(&node);
        if self.function.nodes.get(known) == Some(&node) && (!is_cheap || known >= self.straight_start) {
            return known;
        }
        let value = if is_cheap { self.append(node) } else { self.look_up(node) };
        *self.numbering.recent.place(&node) = value;
        value
    }

    #[inline(always)]
    fn look_up(&mut self, node: Node) -> Value {
        let (nodes, hash) = (&self.function.nodes, |node| self.numbering.hasher.hash(node));
        let is_equal = |&known: &Value| nodes[known] == node || is_commuted(&nodes[known], &node);
        match self.numbering.table.entry(hash(&node), is_equal, |&known| hash(&nodes[known])) {
            Entry::Vacant(entry) => _ = entry.insert(nodes.next_id()),
            Entry::Occupied(entry) if self.dominance.covers(self.function.homes[*entry.get()]) => return *entry.get(),
            Entry::Occupied(mut entry) => *entry.get_mut() = nodes.next_id(),
        }
        self.append(node)
    }

    /// These fuse into their users or take one short instruction, so they are not kept across blocks or calls.
    #[inline(always)]
    fn is_cheaper_than_a_register(&self, node: &Node) -> bool {
        match node.op {
            Op::Add => self.function[node.y()].op == Op::Const || self.is_scaled_index(&self.function[node.y()]),
            Op::Shl => self.is_scaled_index(node),
            Op::Wrap | Op::ExtendU | Op::ExtendS => true,
            // These must not be, as a call may move the object.
            Op::AddressOf | Op::ReferenceAt => true,
            op => op.is_test(),
        }
    }

    #[inline(always)]
    fn is_scaled_index(&self, node: &Node) -> bool {
        node.op == Op::Shl && self.function[node.y()].constant().is_some_and(|count| count.bits() <= 3)
    }
}

/// Floats are left out: which of two NaNs a sum gives depends on the order.
#[inline]
fn is_commuted(a: &Node, b: &Node) -> bool {
    (a.op, a.ty, a.x(), a.y()) == (b.op, b.ty, b.y(), b.x()) && a.ty.is_int() && a.op.swapped() == Some(a.op)
}
