//! A graph and a forest that change in constant time, for [`DynamicDominators`](crate::DynamicDominators).

use alloc::vec::Vec;
use core::{iter, mem};

use crate::id::NONE;
use crate::{Graph, IdMap};

/// Doubly linked lists of dense items. An item is in at most one list.
#[derive(Clone, Debug, Default)]
pub(super) struct Lists {
    first: IdMap<u32, u32>,
    /// Previous and next.
    links: IdMap<u32, (u32, u32)>,
}

impl Lists {
    pub fn clear(&mut self) {
        self.first.clear();
        self.links.clear();
    }

    pub fn add_list(&mut self) {
        self.first.push(NONE);
    }

    pub fn insert(&mut self, list: u32, item: u32) {
        if self.links.len() <= item as usize {
            self.links.resize(item as usize + 1, (NONE, NONE));
        }
        let next = mem::replace(&mut self.first[list], item);
        self.links[item] = (NONE, next);
        if let Some(next) = self.links.get_mut(next) {
            next.0 = item;
        }
    }

    pub fn remove(&mut self, list: u32, item: u32) {
        let (previous, next) = self.links[item];
        *self.links.get_mut(previous).map_or(&mut self.first[list], |previous| &mut previous.1) = next;
        if let Some(next) = self.links.get_mut(next) {
            next.0 = previous;
        }
    }

    #[inline]
    pub fn iter(&self, list: u32) -> impl Iterator<Item = u32> {
        let mut next = self.first[list];
        iter::from_fn(move || self.links.get(next).map(|links| mem::replace(&mut next, links.1)))
    }
}

/// Lists of children, read as a tree.
impl Graph for Lists {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.first.len()
    }

    fn successors(&self, node: u32) -> impl Iterator<Item = u32> {
        self.iter(node)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct EditableGraph {
    ends: IdMap<u32, (u32, u32)>,
    unused: Vec<u32>,
    outgoing: Lists,
    incoming: Lists,
}

impl EditableGraph {
    pub fn clear(&mut self) {
        self.ends.clear();
        self.unused.clear();
        self.outgoing.clear();
        self.incoming.clear();
    }

    /// Vertices plus edges.
    pub fn size(&self) -> usize {
        self.outgoing.node_count() + self.ends.len() - self.unused.len()
    }

    pub fn add_vertex(&mut self) {
        self.outgoing.add_list();
        self.incoming.add_list();
    }

    pub fn insert(&mut self, from: u32, to: u32) {
        let edge = self.unused.pop().unwrap_or_else(|| self.ends.push((from, to)));
        self.ends[edge] = (from, to);
        self.outgoing.insert(from, edge);
        self.incoming.insert(to, edge);
    }

    /// Removes an edge and returns its ends.
    pub fn remove(&mut self, edge: u32) -> (u32, u32) {
        let (from, to) = self.ends[edge];
        self.outgoing.remove(from, edge);
        self.incoming.remove(to, edge);
        self.unused.push(edge);
        (from, to)
    }

    /// Searches both ends in step, and so costs the lesser degree.
    pub fn find(&self, from: u32, to: u32) -> Option<u32> {
        let both = self.outgoing.iter(from).zip(self.incoming.iter(to));
        both.flat_map(<[u32; 2]>::from).find(|&edge| self.ends[edge] == (from, to))
    }

    /// Each edge out of a vertex, with its target.
    #[inline]
    pub fn edges(&self, from: u32) -> impl Iterator<Item = (u32, u32)> {
        self.outgoing.iter(from).map(|edge| (edge, self.ends[edge].1))
    }

    #[inline]
    pub fn sources(&self, to: u32) -> impl Iterator<Item = u32> {
        self.incoming.iter(to).map(|edge| self.ends[edge].0)
    }
}

/// A set of vertices, numbered in the order of their arrival, that empties in constant time.
#[derive(Clone, Debug, Default)]
pub(super) struct Subset {
    pub members: IdMap<u32, u32>,
    numbers: IdMap<u32, u32>,
}

impl Subset {
    /// Leaves only `first`, in a graph of `vertex_count`.
    pub fn restart(&mut self, vertex_count: usize, first: u32) {
        self.numbers.resize(vertex_count, 0);
        self.members.clear();
        self.insert(first);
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
