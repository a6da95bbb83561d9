//! Value numbering: a pure node is reused where an equal one dominates.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::Builder;
use crate::{Effect, Node, Op, Value};

#[derive(Default)]
pub(super) struct Numbering {
    table: HashTable<Value>,
    hasher: NodeHasher,
}

impl Numbering {
    /// Clearing costs the table's capacity, so a table left by a huge function is dropped.
    const KEPT_CAPACITY: usize = 4096;

    pub fn clear(&mut self) {
        if self.table.capacity() > Self::KEPT_CAPACITY {
            self.table = HashTable::with_capacity(Self::KEPT_CAPACITY / 2);
        }
        self.table.clear();
    }
}

/// Hashes nodes with a random key, so that input cannot choose constants that collide. The order of a table never
/// shows in the code.
#[derive(Clone, Copy)]
pub(super) struct NodeHasher(u64);

impl Default for NodeHasher {
    fn default() -> Self {
        NodeHasher(RandomState::new().hash_one(()))
    }
}

impl NodeHasher {
    #[inline]
    pub fn hash(self, node: &Node) -> u64 {
        let [x, y, z] = node.args.map(|word| word.index() as u64);
        let head = node.op as u64 | (node.ty as u64) << 8 | z << 32;
        let product = u128::from((x | y << 32) ^ self.0) * u128::from(head ^ 0xd1b5_4a32_d192_ed03);
        product as u64 ^ (product >> 64) as u64
    }
}

impl Builder {
    /// Appends a constant or pure node, unless an equal one will do.
    #[inline]
    pub(super) fn number(&mut self, node: Node) -> Value {
        if self.recording {
            return self.append(node);
        }
        let is_constant = node.op.effect() == Effect::Constant;
        let oldest =
            if !is_constant && self.is_cheaper_than_a_register(&node) { self.straight_start } else { Value::new(0) };
        let (nodes, hash) = (&self.function.nodes, |node| self.numbering.hasher.hash(node));
        match self.numbering.table.entry(hash(&node), |&known| nodes[known] == node, |&known| hash(&nodes[known])) {
            Entry::Vacant(entry) => {
                entry.insert(nodes.next_id());
            }
            Entry::Occupied(mut entry) => {
                let known = *entry.get();
                let dominates = || self.dominators.is_ancestor(self.function.homes[known], self.block);
                if is_constant || known >= oldest && (known >= self.block_start || dominates()) {
                    return known;
                }
                *entry.get_mut() = nodes.next_id();
            }
        }
        self.append(node)
    }

    /// These fuse into their users or take one short instruction, so they are not kept across blocks or calls.
    #[inline]
    fn is_cheaper_than_a_register(&self, node: &Node) -> bool {
        match node.op {
            Op::Add => self.function[node.y()].op == Op::Const,
            Op::Wrap | Op::ExtendU | Op::ExtendS => true,
            // These must not be, as a call may move the object.
            Op::AddressOf | Op::ReferenceAt => true,
            op => op.is_test(),
        }
    }
}
