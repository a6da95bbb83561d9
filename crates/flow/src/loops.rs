//! Havlak's loop forest, in near-linear time (Ramalingam, "Identifying loops in almost linear time", 1999).
//!
//! A loop is a strongly connected set whose header is the node that the walk found first. Removing the header
//! exposes the loops inside. Headers are tried in reverse preorder, and each collapses its body by union-find.
//!
//! An edge that enters a loop at its side would be met again by every enclosing loop, so it is put aside until the
//! sweep reaches the common ancestor of its ends. Unlike Ramalingam we defer only those edges: reducible graphs
//! never ask for an ancestor.

use alloc::vec::Vec;
use core::mem;
use core::ops::Index;

use crate::id::NONE;
use crate::{Ancestry, DepthFirst, Dominators, Graph, Id, IdMap};

crate::define_id! {
    /// A loop. Loops are numbered by the position of their headers, so a parent comes before its children.
    pub struct Loop;
}

/// What is known about one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopInfo<N> {
    /// The member that the walk found first.
    pub header: N,
    /// The smallest loop around this one.
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The header's position in [`Loops::order`].
    pub start: u32,
    /// The position after the last member.
    pub end: u32,
    /// Whether an edge or a root enters the loop elsewhere than at its header.
    pub irreducible: bool,
}

/// The loop forest of a graph, and an order of its nodes that keeps each loop together.
///
/// ```
/// use sheerleg_flow::{EdgeList, Loops};
///
/// let graph = EdgeList::<u32>::new(&[(0, 1), (1, 2), (1, 3), (2, 1)]);
/// let loops = Loops::of(&graph, &[0]);
/// assert_eq!(loops.order(), [0, 1, 2, 3]);
/// let found = loops[loops.innermost(2).unwrap()];
/// assert_eq!((found.header, found.start..found.end, found.irreducible), (1, 1..3, false));
/// ```
#[derive(Clone, Debug)]
pub struct Loops<N> {
    order: Vec<N>,
    places: Vec<Place>,
    loops: IdMap<Loop, LoopInfo<N>>,
    finder: Finder,
}

crate::default_fields!(Loops<N> { order, places, loops, finder });

#[derive(Clone, Copy, Debug)]
struct Place {
    position: u32,
    innermost: Loop,
}

impl<N: Id> Loops<N> {
    /// The loops of a graph from these roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut loops = Self::default();
        loops.compute(&DepthFirst::of(graph, roots));
        loops
    }

    /// Replaces the contents with the loops of a walked graph.
    pub fn compute(&mut self, walk: &DepthFirst<N>) {
        self.finder.find(walk, |_, _| true);
        self.arrange(walk);
    }

    /// Finds only natural loops: a header with whatever reaches one of the edges back to it from a node that it
    /// dominates. Other cycles are not loops, and [`order`](Self::order) may go backward along them.
    pub fn compute_natural(&mut self, walk: &DepthFirst<N>, dominators: &Dominators<N>) {
        self.finder.find(walk, |source, header| dominators.dominates(walk.node(header), walk.node(source)));
        self.arrange(walk);
    }

    fn arrange(&mut self, walk: &DepthFirst<N>) {
        let members = &mut self.finder.members;
        self.loops.clear();
        self.places.clear();
        self.places.resize(walk.numbers.len(), Place { position: NONE, innermost: Loop::NONE });
        self.order.clear();
        self.order.resize(walk.postorder.len(), N::new(0));

        // Each vertex takes room for all that it heads, at its own header's cursor.
        let mut has_loops = false;
        for &vertex in walk.postorder.iter().rev() {
            let Member { header, size, is_header, .. } = members[vertex];
            let position = members[header].cursor;
            members[header].cursor += size;
            members[vertex].cursor = position + 1;
            has_loops |= is_header;
            let node = walk.node(vertex);
            self.order[position as usize] = node;
            self.places[node.index()].position = position;
        }
        if !has_loops {
            return;
        }

        let mut current = None::<Loop>;
        for (position, &node) in (0..).zip(&self.order) {
            while let Some(ended) = current.filter(|&id| self.loops[id].end == position) {
                current = self.loops[ended].parent;
            }
            let vertex = walk.numbers[node.index()];
            let member = members[vertex];
            if member.is_header {
                current = Some(self.loops.push(LoopInfo {
                    header: node,
                    parent: current,
                    depth: current.map_or(1, |parent| self.loops[parent].depth + 1),
                    start: position,
                    end: position + member.size,
                    irreducible: member.entered_from < vertex,
                }));
            }
            self.places[node.index()].innermost = current.unwrap_or(Loop::NONE);
        }
    }

    /// The reachable nodes in reverse postorder, stably regrouped so that each loop is contiguous, header first.
    /// Every edge goes forward, or to the header of a loop that contains its source.
    #[inline]
    pub fn order(&self) -> &[N] {
        &self.order
    }

    /// Where a reachable node stands in [`order`](Self::order).
    #[inline]
    pub fn position(&self, node: N) -> Option<usize> {
        let position = self.places.get(node.index())?.position;
        (position != NONE).then_some(position as usize)
    }

    /// The smallest loop that contains `node`.
    #[inline]
    pub fn innermost(&self, node: N) -> Option<Loop> {
        Some(self.places.get(node.index())?.innermost).filter(|&id| id != Loop::NONE)
    }

    /// The number of loops that contain `node`.
    #[inline]
    pub fn depth(&self, node: N) -> u32 {
        self.innermost(node).map_or(0, |id| self.loops[id].depth)
    }

    /// Whether `node` is in a loop, directly or through an inner one.
    #[inline]
    pub fn contains(&self, id: Loop, node: N) -> bool {
        let LoopInfo { start, end, .. } = self.loops[id];
        self.position(node).is_some_and(|position| (start..end).contains(&(position as u32)))
    }

    /// The nodes of a loop, header first, with those of its inner loops.
    #[inline]
    pub fn members(&self, id: Loop) -> &[N] {
        &self.order[self.loops[id].start as usize..self.loops[id].end as usize]
    }

    /// Every loop, parents first.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Loop, &LoopInfo<N>)> + ExactSizeIterator + Clone {
        self.loops.iter()
    }

    /// The number of loops.
    #[inline]
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Whether the reachable graph is acyclic.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }
}

impl<N> Index<Loop> for Loops<N> {
    type Output = LoopInfo<N>;

    #[inline]
    fn index(&self, id: Loop) -> &LoopInfo<N> {
        &self.loops[id]
    }
}

/// Finds each vertex's header.
#[derive(Clone, Debug, Default)]
struct Finder {
    members: IdMap<u32, Member>,
    pending: Vec<u32>,
    side_entries: IdMap<u32, SideEntry>,
    /// The walk's tree, built when the first side entry is met.
    tree: Ancestry<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Member {
    /// The header of the smallest loop around this vertex that it does not head; else the virtual root.
    header: u32,
    /// The union-find link toward the outermost header so far; 0 at that header.
    outer: u32,
    /// The number of vertices collapsed into this one, itself included.
    size: u32,
    /// The highest common ancestor of the ends of any side entry into what this vertex heads.
    entered_from: u32,
    /// Side entries that wait for the sweep to reach this vertex, then those that lead into what it heads.
    side_entries: u32,
    cursor: u32,
    is_header: bool,
}

#[derive(Clone, Copy, Debug)]
struct SideEntry {
    source: u32,
    target: u32,
    next: u32,
}

impl Finder {
    /// `closes_loop` says which edges from a descendant to an ancestor count.
    fn find<N: Id>(&mut self, walk: &DepthFirst<N>, closes_loop: impl Fn(u32, u32) -> bool) {
        let alone = Member {
            header: 0,
            outer: 0,
            size: 1,
            entered_from: NONE,
            side_entries: NONE,
            cursor: 0,
            is_header: false,
        };
        self.members.reset(walk.vertices.len(), alone);
        self.side_entries.clear();
        self.tree.clear();
        for header in (1..walk.vertices.next_id()).rev() {
            if self.members[header].side_entries != NONE {
                self.restore_side_entries(header);
            }
            let descendants = header..walk.vertices[header].end;
            for source in walk.other_sources(header) {
                if descendants.contains(&source) && closes_loop(source, header) {
                    self.members[header].is_header = true;
                    self.absorb(source, header);
                }
            }
            while let Some(member) = self.pending.pop() {
                self.absorb(walk.vertices[member].parent, header);
                for source in walk.other_sources(member) {
                    if descendants.contains(&source) {
                        self.absorb(source, header);
                    } else {
                        self.defer(walk, source, header);
                    }
                }
                let mut next = self.members[member].side_entries;
                while let Some(&entry) = self.side_entries.get(next) {
                    self.absorb(entry.source, header);
                    next = entry.next;
                }
            }
        }
    }

    /// Puts a vertex, with whatever loop already holds it, into the loop of `header`.
    #[inline]
    fn absorb(&mut self, vertex: u32, header: u32) {
        let outermost = self.outermost(vertex);
        if outermost != header {
            let member = &mut self.members[outermost];
            (member.header, member.outer) = (header, header);
            let Member { size, entered_from, .. } = *member;
            let header = &mut self.members[header];
            header.size += size;
            header.entered_from = header.entered_from.min(entered_from);
            self.pending.push(outermost);
        }
    }

    #[inline]
    fn outermost(&mut self, mut vertex: u32) -> u32 {
        loop {
            let outer = self.members[vertex].outer;
            if outer == 0 {
                return vertex;
            }
            let further = self.members[outer].outer;
            if further == 0 {
                return outer;
            }
            self.members[vertex].outer = further;
            vertex = further;
        }
    }

    #[cold]
    fn defer<N: Id>(&mut self, walk: &DepthFirst<N>, source: u32, target: u32) {
        if self.tree.is_empty() {
            for (number, vertex) in walk.vertices.iter() {
                self.tree.push((number != 0).then_some(vertex.parent));
            }
        }
        let ancestor = self.tree.common(source, target).unwrap_or(0);
        self.members[target].entered_from = self.members[target].entered_from.min(ancestor);
        let next = self.members[ancestor].side_entries;
        self.members[ancestor].side_entries = self.side_entries.push(SideEntry { source, target, next });
    }

    #[cold]
    fn restore_side_entries(&mut self, ancestor: u32) {
        let mut id = mem::replace(&mut self.members[ancestor].side_entries, NONE);
        while let Some(&SideEntry { target, next, .. }) = self.side_entries.get(id) {
            let target = self.outermost(target);
            self.side_entries[id].next = mem::replace(&mut self.members[target].side_entries, id);
            id = next;
        }
    }
}
