//! One depth-first walk, kept in the form that dominators and loops both need.
//!
//! Reachable nodes become *vertices*, numbered in preorder from 1. Vertex 0 is a virtual root whose successors are
//! the caller's roots.

use alloc::vec::Vec;
use core::iter;
use core::marker::PhantomData;
use core::sync::atomic::AtomicBool;

use crate::id::NONE;
use crate::{Cancelled, Graph, Id, IdMap, cancel};

/// A depth-first spanning forest, with the predecessors of every reachable node.
///
/// ```
/// use sheerleg_flow::{DepthFirst, EdgeList};
///
/// let walk = DepthFirst::of(&EdgeList::<u32>::new(&[(0, 2), (0, 1), (2, 1), (3, 1)]), &[0]);
/// assert!(walk.preorder().eq([0, 2, 1]) && walk.postorder().eq([1, 2, 0]));
/// assert_eq!(walk.predecessors(1).count(), 2);
/// ```
#[derive(Clone, Debug)]
pub struct DepthFirst<N> {
    /// Each node's vertex, or `NONE`.
    pub(crate) numbers: Vec<u32>,
    pub(crate) vertices: IdMap<u32, Vertex>,
    /// Vertices, without the virtual root.
    pub(crate) postorder: Vec<u32>,
    edges: IdMap<u32, Edge>,
    node: PhantomData<fn(N) -> N>,
}

crate::default_fields!(DepthFirst<N> { numbers, vertices, postorder, edges, node });

#[derive(Clone, Copy, Debug)]
pub(crate) struct Vertex {
    pub node: u32,
    pub parent: u32,
    /// One past the last descendant. During the walk, the next edge to follow.
    pub end: u32,
    edges_end: u32,
    /// The list of incoming edges other than the one from `parent` that found this vertex.
    incoming: u32,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    /// The target node until the edge is followed, then the source vertex.
    other: u32,
    next: u32,
}

impl<N: Id> DepthFirst<N> {
    /// Walks a graph from its roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut walk = Self::default();
        walk.compute(graph, roots);
        walk
    }

    /// Walks a graph from each root in turn, first successors first.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, roots: &[N]) {
        let Ok(()) = self.run(graph, roots, cancel::never);
    }

    /// Like [`compute`](Self::compute), but stops soon after `flag` is set, and then nothing is reachable.
    pub fn compute_cancellable(
        &mut self,
        graph: &impl Graph<Node = N>,
        roots: &[N],
        flag: &AtomicBool,
    ) -> Result<(), Cancelled> {
        self.run(graph, roots, cancel::polling(flag)).inspect_err(|_| self.compute(graph, &[]))
    }

    #[inline]
    fn run<E>(
        &mut self,
        graph: &impl Graph<Node = N>,
        roots: &[N],
        mut poll: impl FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { numbers, vertices, postorder, edges, .. } = self;
        numbers.clear();
        numbers.resize(graph.node_count(), NONE);
        vertices.clear();
        vertices.reserve(graph.node_count() + 1);
        postorder.clear();
        edges.clear();

        let edge_to = |node: N| Edge { other: node.index() as u32, next: NONE };
        for &root in roots {
            edges.push(edge_to(root));
        }
        let (mut current, mut cursor, mut limit) = (0, 0, edges.next_id());
        vertices.push(Vertex { node: NONE, parent: NONE, end: 0, edges_end: limit, incoming: NONE });
        loop {
            while cursor < limit {
                poll()?;
                let edge = &mut edges[cursor];
                let node = edge.other;
                let number = &mut numbers[node as usize];
                if *number == NONE {
                    vertices[current].end = cursor + 1;
                    cursor = edges.next_id();
                    graph.successors(N::new(node as usize)).for_each(|successor| {
                        edges.push(edge_to(successor));
                    });
                    limit = edges.next_id();
                    current = vertices.push(Vertex { node, parent: current, end: 0, edges_end: limit, incoming: NONE });
                    *number = current;
                } else {
                    let incoming = &mut vertices[*number].incoming;
                    *edge = Edge { other: current, next: *incoming };
                    *incoming = cursor;
                    cursor += 1;
                }
            }
            vertices[current].end = vertices.next_id();
            if current == 0 {
                return Ok(());
            }
            postorder.push(current);
            current = vertices[current].parent;
            (cursor, limit) = (vertices[current].end, vertices[current].edges_end);
        }
    }

    /// Whether a root reaches `node`.
    #[inline]
    pub fn is_reachable(&self, node: N) -> bool {
        self.numbers.get(node.index()).is_some_and(|&number| number != NONE)
    }

    /// The reachable nodes, in the order that the walk found them.
    pub fn preorder(&self) -> impl DoubleEndedIterator<Item = N> + ExactSizeIterator + Clone {
        self.vertices.values().iter().skip(1).map(|vertex| N::new(vertex.node as usize))
    }

    /// The reachable nodes, in the order that the walk left them.
    pub fn postorder(&self) -> impl DoubleEndedIterator<Item = N> + ExactSizeIterator + Clone {
        self.postorder.iter().map(|&vertex| self.node(vertex))
    }

    /// The node from which the walk found `node`.
    pub fn parent(&self, node: N) -> Option<N> {
        let parent = self.vertices.get(*self.numbers.get(node.index())?)?.parent;
        (parent != 0).then(|| self.node(parent))
    }

    /// The source of each edge into `node` from a reachable node, in no particular order.
    pub fn predecessors(&self, node: N) -> impl Iterator<Item = N> {
        let number = self.numbers.get(node.index()).copied().filter(|&number| number != NONE);
        number.into_iter().flat_map(|vertex| self.sources(vertex)).filter(|&from| from != 0).map(|from| self.node(from))
    }

    #[inline]
    pub(crate) fn node(&self, vertex: u32) -> N {
        N::new(self.vertices[vertex].node as usize)
    }

    /// The source of every edge into a vertex.
    #[inline]
    pub(crate) fn sources(&self, vertex: u32) -> impl Iterator<Item = u32> {
        iter::once(self.vertices[vertex].parent).chain(self.other_sources(vertex))
    }

    /// The source of every edge into a vertex but its tree edge.
    #[inline]
    pub(crate) fn other_sources(&self, vertex: u32) -> impl Iterator<Item = u32> {
        let mut next = self.vertices[vertex].incoming;
        iter::from_fn(move || {
            let edge = self.edges.get(next)?;
            next = edge.next;
            Some(edge.other)
        })
    }
}
