//! The keys of a table that lie outside its array: a chained scatter table with Brent's variation.
//!
//! A library's map would not do. When this one fills up decides when the array is resized, and so what `#t` finds.

use crate::value::Value;

#[derive(Clone, Copy)]
struct Node {
    /// It stays when the value becomes nil.
    key: i64,
    value: Value,
    next: Option<u32>,
    is_used: bool,
}

#[derive(Default)]
pub struct Sparse {
    nodes: Vec<Node>,
    /// No node from here on is unused.
    unused_below: usize,
}

impl Sparse {
    pub fn with_room(count: usize) -> Self {
        let size = if count == 0 { 0 } else { count.next_power_of_two() };
        Sparse { nodes: vec![Node { key: 0, value: Value::NIL, next: None, is_used: false }; size], unused_below: size }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }

    pub fn entries(&self) -> impl Iterator<Item = (i64, Value)> {
        self.nodes.iter().filter(|node| !node.value.is_nil()).map(|node| (node.key, node.value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.nodes.iter_mut().map(|node| &mut node.value)
    }

    fn home(&self, key: i64) -> usize {
        key as usize % ((self.nodes.len() - 1) | 1)
    }

    fn chain(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&at| self.nodes[at].next.map(|next| next as usize))
    }

    pub fn find(&mut self, key: i64) -> Option<&mut Value> {
        let at = self.chain(self.home(key)).find(|&at| self.nodes[at].key == key && self.nodes[at].is_used)?;
        Some(&mut self.nodes[at].value)
    }

    /// Adds a new key, unless there is no room.
    pub fn insert(&mut self, key: i64, value: Value) -> bool {
        let home = self.home(key);
        let (occupant, new) = (self.nodes[home], |next| Node { key, value, next, is_used: true });
        if occupant.value.is_nil() {
            self.nodes[home] = new(occupant.next);
            return true;
        }
        let Some(free) = self.nodes[..self.unused_below].iter().rposition(|node| !node.is_used) else { return false };
        self.unused_below = free;
        let owner = self.home(occupant.key);
        if owner == home {
            self.nodes[free] = new(occupant.next);
            self.nodes[home].next = Some(free as u32);
        } else {
            // The occupant belongs to another chain, so it makes way.
            let before = self.chain(owner).find(|&at| self.nodes[at].next == Some(home as u32)).expect("a link to it");
            self.nodes[before].next = Some(free as u32);
            (self.nodes[free], self.nodes[home]) = (occupant, new(None));
        }
        true
    }
}
