//! Lists, a graph and a set that change in constant time, for [`DynamicDominators`](crate::DynamicDominators).

use alloc::vec::Vec;
use core::{iter, mem};

use crate::id::NONE;
use crate::{Graph, IdMap};

/// Doubly linked lists of dense items, each with a value. An item is in at most one list.
#[derive(Clone, Debug, Default)]
pub(super) struct Lists<V> {
    first: IdMap<u32, u32>,
    links: IdMap<u32, Link<V>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Link<V> {
    previous: u32,
    next: u32,
    value: V,
}

impl<V: Copy + Default> Lists<V> {
    pub fn clear(&mut self) {
        self.first.clear();
        self.links.clear();
    }

    pub fn add_list(&mut self) {
        self.first.push(NONE);
    }

    pub fn add_item(&mut self) -> u32 {
        self.links.push(Link::default())
    }

    /// Forgets the items of one list.
    pub fn empty(&mut self, list: u32) {
        self.first[list] = NONE;
    }

    #[inline]
    pub fn is_empty(&self, list: u32) -> bool {
        self.first[list] == NONE
    }

    /// Tells whether the item is the list's only one.
    #[inline]
    pub fn insert(&mut self, list: u32, item: u32, value: V) -> bool {
        let next = mem::replace(&mut self.first[list], item);
        self.links[item] = Link { previous: NONE, next, value };
        if let Some(next) = self.links.get_mut(next) {
            next.previous = item;
        }
        next == NONE
    }

    /// Tells whether the item was the list's only one.
    #[inline]
    pub fn remove(&mut self, list: u32, item: u32) -> bool {
        let Link { previous, next, .. } = self.links[item];
        match self.links.get_mut(previous) {
            Some(previous) => previous.next = next,
            None => self.first[list] = next,
        }
        if let Some(next) = self.links.get_mut(next) {
            next.previous = previous;
        }
        previous == NONE && next == NONE
    }

    #[inline]
    pub fn iter(&self, list: u32) -> impl Iterator<Item = (u32, V)> {
        let (mut next, links) = (self.first[list], self.links.values());
        iter::from_fn(move || links.get(next as usize).map(|link| (mem::replace(&mut next, link.next), link.value)))
    }
}

/// Each edge is in a list at either end, with the other end as its value.
#[derive(Clone, Debug, Default)]
pub(super) struct EditableGraph {
    outgoing: Lists<u32>,
    incoming: Lists<u32>,
    unused: Vec<u32>,
}

impl EditableGraph {
    pub fn clear(&mut self) {
        self.outgoing.clear();
        self.incoming.clear();
        self.unused.clear();
    }

    pub fn add_vertex(&mut self) {
        self.outgoing.add_list();
        self.incoming.add_list();
    }

    pub fn insert(&mut self, from: u32, to: u32) {
        let edge = self.unused.pop().unwrap_or_else(|| {
            self.outgoing.add_item();
            self.incoming.add_item()
        });
        self.outgoing.insert(from, edge, to);
        self.incoming.insert(to, edge, from);
    }

    /// Removes one edge between these vertices, and tells whether there was one.
    pub fn remove(&mut self, from: u32, to: u32) -> bool {
        let Some(edge) = self.find(from, to) else { return false };
        self.outgoing.remove(from, edge);
        self.incoming.remove(to, edge);
        self.unused.push(edge);
        true
    }

    /// Searches both ends in step, and so costs the lesser degree.
    #[inline]
    pub fn find(&self, from: u32, to: u32) -> Option<u32> {
        let mut both = self.outgoing.iter(from).zip(self.incoming.iter(to));
        both.find_map(|(out, into)| (out.1 == to).then_some(out.0).or((into.1 == from).then_some(into.0)))
    }

    #[inline]
    pub fn targets(&self, from: u32) -> impl Iterator<Item = u32> {
        self.outgoing.iter(from).map(|(_, to)| to)
    }

    #[inline]
    pub fn sources(&self, to: u32) -> impl Iterator<Item = u32> {
        self.incoming.iter(to).map(|(_, from)| from)
    }
}

/// A set of vertices, numbered in the order of their arrival, that empties in constant time.
#[derive(Clone, Debug, Default)]
pub(super) struct Subset {
    pub members: IdMap<u32, u32>,
    numbers: IdMap<u32, u32>,
}

impl Subset {
    /// Empties the set, and makes room for every vertex of a graph.
    pub fn restart(&mut self, graph: &impl Graph) {
        self.numbers.resize(graph.node_count(), 0);
        self.members.clear();
    }

    #[inline]
    pub fn number(&self, vertex: u32) -> Option<u32> {
        self.numbers.get(vertex).copied().filter(|&number| self.members.get(number) == Some(&vertex))
    }

    /// The vertex's number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, vertex: u32) -> (u32, bool) {
        let number = &mut self.numbers[vertex];
        let is_new = self.members.get(*number) != Some(&vertex);
        if is_new {
            *number = self.members.push(vertex);
        }
        (*number, is_new)
    }
}
