//! A forest whose subtrees move without a visit to each vertex.
//!
//! It is cut into downward *paths* of about √n vertices at most. A vertex knows its path and its offset there, and
//! only the path knows its depth and root. So a move relabels the path that it splits, and then takes one step for
//! each path below. A long, thin tree has few paths.

use alloc::vec::Vec;
use core::iter;

use super::editable::Lists;
use crate::id::NONE;
use crate::{Graph, IdMap};

#[derive(Clone, Copy, Debug)]
struct Place {
    parent: u32,
    /// The child on the same path.
    next: u32,
    /// The first vertex of the path, which names it.
    head: u32,
    offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    pub tail: u32,
    /// The depth of the head.
    pub depth: u32,
    root: u32,
    /// How many vertices have a child on another path.
    forks: u32,
    /// How many vertices have several incoming edges.
    pub joins: u32,
    /// The [`Forest::clock`] when the vertices, or their edges, last changed.
    pub changed: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Forest {
    places: IdMap<u32, Place>,
    /// Meaningful at heads.
    paths: IdMap<u32, Path>,
    /// The children that are heads.
    branches: Lists<()>,
    is_join: IdMap<u32, bool>,
    pub clock: u64,
    longest: u32,
    stack: Vec<u32>,
}

impl Forest {
    pub fn clear(&mut self) {
        self.places.clear();
        self.paths.clear();
        self.branches.clear();
        self.is_join.clear();
    }

    /// Adds a tree of one vertex.
    pub fn add_vertex(&mut self) -> u32 {
        let vertex = self.is_join.push(false);
        let (place, path) = self.alone(vertex);
        self.places.push(place);
        self.paths.push(path);
        self.branches.add_list();
        self.branches.add_item();
        self.longest = vertex.isqrt();
        vertex
    }

    /// Makes a vertex a tree of its own. The caller does so to all of a tree, or none.
    pub fn isolate(&mut self, vertex: u32) {
        (self.places[vertex], self.paths[vertex]) = self.alone(vertex);
        self.branches.empty(vertex);
    }

    fn alone(&mut self, vertex: u32) -> (Place, Path) {
        let (joins, changed) = (self.is_join[vertex].into(), self.tick());
        let path = Path { tail: vertex, depth: 0, root: vertex, forks: 0, joins, changed };
        (Place { parent: NONE, next: NONE, head: vertex, offset: 0 }, path)
    }

    #[inline]
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// Records that an edge came or went, and whether its target now has several.
    pub fn note_edge(&mut self, from: u32, to: u32, is_join: bool) {
        self.paths[self.places[from].head].changed = self.tick();
        let joins = &mut self.paths[self.places[to].head].joins;
        *joins = *joins + u32::from(is_join) - u32::from(self.is_join[to]);
        self.is_join[to] = is_join;
    }

    #[inline]
    pub fn is_join(&self, vertex: u32) -> bool {
        self.is_join[vertex]
    }

    #[inline]
    pub fn parent(&self, vertex: u32) -> u32 {
        self.places[vertex].parent
    }

    /// The child on the same path, or `NONE`.
    #[inline]
    pub fn next(&self, vertex: u32) -> u32 {
        self.places[vertex].next
    }

    #[inline]
    pub fn head(&self, vertex: u32) -> u32 {
        self.places[vertex].head
    }

    #[inline]
    pub fn offset(&self, vertex: u32) -> u32 {
        self.places[vertex].offset
    }

    #[inline]
    pub fn path(&self, vertex: u32) -> &Path {
        &self.paths[self.head(vertex)]
    }

    #[inline]
    pub fn root(&self, vertex: u32) -> u32 {
        self.path(vertex).root
    }

    #[inline]
    pub fn depth(&self, vertex: u32) -> u32 {
        self.path(vertex).depth + self.offset(vertex)
    }

    /// The children on other paths.
    #[inline]
    pub fn branches(&self, vertex: u32) -> impl Iterator<Item = u32> {
        self.branches.iter(vertex).map(|(head, ())| head)
    }

    #[inline]
    pub fn is_leaf(&self, vertex: u32) -> bool {
        self.next(vertex) == NONE && self.branches.is_empty(vertex)
    }

    /// Whether other paths hang only from this one's tail.
    #[inline]
    pub fn is_bare(&self, path: &Path) -> bool {
        path.forks == u32::from(!self.branches.is_empty(path.tail))
    }

    /// A vertex and those after it on its path.
    #[inline]
    pub fn onward(&self, mut vertex: u32) -> impl Iterator<Item = u32> {
        iter::from_fn(move || self.places.get(vertex).map(|place| core::mem::replace(&mut vertex, place.next)))
    }

    /// The nearest common ancestor of two vertices of one tree, and the steps taken to find it.
    pub fn common(&self, mut a: u32, mut b: u32) -> (u32, usize) {
        let mut steps = 1;
        while self.head(a) != self.head(b) {
            let lower = if self.path(a).depth > self.path(b).depth { &mut a } else { &mut b };
            *lower = self.parent(self.head(*lower));
            steps += 1;
        }
        (if self.offset(a) < self.offset(b) { a } else { b }, steps)
    }

    /// Makes a vertex the head of a path.
    pub fn split(&mut self, vertex: u32) {
        if self.head(vertex) != vertex {
            self.release(vertex);
            self.add_branch(self.parent(vertex), vertex);
        }
    }

    /// Moves a subtree. If `may_extend`, its first path becomes part of the parent's where that ends and has room.
    #[inline]
    pub fn hang(&mut self, vertex: u32, parent: u32, may_extend: bool) {
        self.release(vertex);
        self.places[vertex].parent = parent;
        let Place { next, head, offset, .. } = self.places[parent];
        let Path { depth, root, .. } = self.paths[head];
        self.settle(vertex, depth + offset + 1, root);
        let tail = self.paths[vertex].tail;
        if next != NONE || !may_extend || offset + self.offset(tail) >= self.longest {
            return self.add_branch(parent, vertex);
        }
        self.places[parent].next = vertex;
        let ((forks, joins), now) = (self.relabel(vertex, head, offset + 1), self.tick());
        let path = &mut self.paths[head];
        (path.tail, path.forks, path.joins, path.changed) = (tail, path.forks + forks, path.joins + joins, now);
    }

    /// Makes a subtree a tree of its own.
    pub fn uproot(&mut self, vertex: u32) {
        if self.parent(vertex) != NONE {
            self.release(vertex);
            self.places[vertex].parent = NONE;
            self.settle(vertex, 0, vertex);
        }
    }

    /// Leaves a vertex as a head that its parent does not list.
    #[inline]
    fn release(&mut self, vertex: u32) {
        let Place { parent, head, offset, .. } = self.places[vertex];
        if head != vertex {
            let ((forks, joins), changed) = (self.relabel(vertex, vertex, 0), self.tick());
            let path = &mut self.paths[head];
            let rest = Path { tail: path.tail, depth: path.depth + offset, root: path.root, forks, joins, changed };
            (path.tail, path.forks, path.joins, path.changed) =
                (parent, path.forks - forks, path.joins - joins, changed);
            self.paths[vertex] = rest;
            self.places[parent].next = NONE;
        } else if parent != NONE && self.branches.remove(parent, vertex) {
            self.paths[self.places[parent].head].forks -= 1;
        }
    }

    /// Gives the rest of a path to `head`, and counts its forks and joins.
    #[inline]
    fn relabel(&mut self, mut vertex: u32, head: u32, mut offset: u32) -> (u32, u32) {
        let (mut forks, mut joins) = (0, 0);
        while let Some(place) = self.places.get_mut(vertex) {
            (place.head, place.offset) = (head, offset);
            forks += u32::from(!self.branches.is_empty(vertex));
            joins += u32::from(self.is_join[vertex]);
            (vertex, offset) = (place.next, offset + 1);
        }
        (forks, joins)
    }

    #[inline]
    fn add_branch(&mut self, parent: u32, head: u32) {
        if self.branches.insert(parent, head, ()) {
            self.paths[self.places[parent].head].forks += 1;
        }
    }

    /// Gives the paths from `head` down their depths and root.
    #[inline]
    fn settle(&mut self, head: u32, depth: u32, root: u32) {
        let path = &mut self.paths[head];
        (path.depth, path.root) = (depth, root);
        if path.forks > 0 {
            self.settle_below(head);
        }
    }

    fn settle_below(&mut self, head: u32) {
        self.stack.push(head);
        while let Some(head) = self.stack.pop() {
            let path = self.paths[head];
            let mut vertex = if self.is_bare(&path) { path.tail } else { head };
            while let Some(&Place { next, offset, .. }) = self.places.get(vertex) {
                for (branch, ()) in self.branches.iter(vertex) {
                    let below = &mut self.paths[branch];
                    (below.depth, below.root) = (path.depth + offset + 1, path.root);
                    if below.forks > 0 {
                        self.stack.push(branch);
                    }
                }
                vertex = next;
            }
        }
    }
}

/// A vertex's successors are its children.
impl Graph for Forest {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.places.len()
    }

    #[inline]
    fn successors(&self, vertex: u32) -> impl Iterator<Item = u32> {
        Some(self.next(vertex)).filter(|&next| next != NONE).into_iter().chain(self.branches(vertex))
    }
}
