//! Remembers which checks have passed, so that one which an equal check dominates is dropped.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::Builder;
use super::numbering::NodeHasher;
use crate::{Effect, Node, Op, Type, Value};

/// How deeply operands are compared by their structure.
const DEPTH: usize = 3;

/// Each key is a node as it would be if every equal value had one name.
#[derive(Default)]
pub(super) struct KnownChecks(HashTable<(Node, Value)>, NodeHasher);

impl KnownChecks {
    const KEPT_CAPACITY: usize = 1024;

    pub fn clear(&mut self) {
        if self.0.capacity() > Self::KEPT_CAPACITY {
            self.0 = HashTable::new();
        }
        self.0.clear();
    }

    fn entry(&mut self, key: Node) -> Entry<'_, (Node, Value)> {
        self.0.entry(self.1.hash(&key), |(known, _)| *known == key, |(known, _)| self.1.hash(known))
    }
}

impl Builder {
    /// Appends a guard or `trap_if`, which goes on only where its condition is `truth`, unless that is known.
    pub(super) fn append_check(&mut self, check: Node, truth: bool) {
        if self.recording {
            self.append(check);
            return;
        }
        let test = self.function[check.x()];
        let (op, x, y, truth) = match test.op.negated() {
            _ if !test.op.is_test() => (Op::Guard, check.x(), check.x(), truth),
            Some(negated) if !truth => (negated, test.x(), test.y(), true),
            _ => (test.op, test.x(), test.y(), truth),
        };
        self.append_once(check, Node::new(op, Type::I32, [x, y]).with_number(1 + u32::from(truth)));
    }

    /// Appends a node, unless one that showed the same of `key`'s two operands dominates.
    pub(super) fn append_once(&mut self, node: Node, mut key: Node) -> Value {
        (key.args[0], key.args[1]) = (self.common_name(key.x(), DEPTH), self.common_name(key.y(), DEPTH));
        let next = self.function.nodes.next_id();
        let mut entry = self.known_checks.entry(key).or_insert((key, next));
        let known = &mut entry.get_mut().1;
        if *known != next && self.dominance.covers(self.function.homes[*known]) {
            return *known;
        }
        *known = next;
        self.append(node)
    }

    /// Numbering leaves some equal nodes apart, to keep their lives short. This gives the first of them.
    fn common_name(&mut self, value: Value, depth: usize) -> Value {
        let mut node = self.function[value];
        if depth == 0 || node.op.effect() != Effect::Pure || !node.op.is_arithmetic() {
            return value;
        }
        for index in 0..node.op.arity().unwrap_or(0) {
            node.args[index] = self.common_name(node.args[index], depth - 1);
        }
        self.known_checks.entry(node).or_insert((node, value)).get().1
    }
}
