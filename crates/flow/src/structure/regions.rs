//! The region tree, laid out in preorder so that each region's nodes and edges are one run.

use alloc::vec::Vec;
use core::{fmt, iter};

use super::exits::ExitFinder;
use super::nesting::Nesting;
use super::reduce::Reducer;
use crate::id::NONE;
use crate::{Graph, Id, IdMap};

crate::define_id! {
    /// A region. Regions are numbered in preorder, so a container comes before its members.
    pub struct Region;
}

/// The shape that a region's members form. Control enters a region at its first member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegionKind {
    /// One node of the graph, with no members.
    Block,
    /// Members that each lead only to the next.
    Sequence,
    /// A two-way block and one arm, with at most one place to go afterwards.
    IfThen,
    /// A two-way block and both arms, with at most one place to go afterwards.
    IfThenElse,
    /// A block with more than two targets and its arms, with at most one place to go afterwards.
    Switch,
    /// One member that leads back to itself.
    SelfLoop,
    /// A test that leaves for one place or enters the body, and a body that leads only back to the test.
    WhileLoop,
    /// Any other loop with one entry, such as one with several exits.
    NaturalLoop,
    /// Any other members without a cycle, in topological order. The root is also one when a graph has several entries.
    Acyclic,
    /// A cycle with several entries, together with the member that dominates it and whatever lies between.
    Improper,
}

impl fmt::Display for RegionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Block => "block",
            Self::Sequence => "sequence",
            Self::IfThen => "if-then",
            Self::IfThenElse => "if-then-else",
            Self::Switch => "switch",
            Self::SelfLoop => "self-loop",
            Self::WhileLoop => "while-loop",
            Self::NaturalLoop => "natural-loop",
            Self::Acyclic => "acyclic",
            Self::Improper => "improper",
        })
    }
}

/// An edge of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge<N> {
    /// The source.
    pub from: N,
    /// The target.
    pub to: N,
    /// The condition under which it is taken: its place among the source's [`successors`](Graph::successors).
    pub condition: u32,
}

/// The reachable part of a graph, reduced to one tree of regions.
///
/// ```
/// use sheerleg_flow::{EdgeList, RegionKind, Regions};
///
/// let regions = Regions::of(&EdgeList::<u32>::new(&[(0, 1), (0, 2), (1, 3), (2, 3)]), &[0]);
/// let choice = regions.container(regions.block(1).unwrap()).unwrap();
/// assert_eq!((regions.kind(choice), regions.entry(choice)), (RegionKind::IfThenElse, 0));
/// assert!(regions.exits(choice).all(|edge| edge.to == 3));
/// assert_eq!(regions.container(choice), regions.root());
/// ```
#[derive(Clone, Debug)]
pub struct Regions<N> {
    regions: IdMap<Region, Record>,
    blocks: IdMap<N, Region>,
    nodes: Vec<N>,
    edges: Vec<Edge<N>>,
    exits: ExitFinder,
    nesting: Nesting<N>,
    reducer: Reducer,
    /// The draft that follows each region being laid out.
    resume: Vec<u32>,
}

crate::default_fields!(Regions<N> { regions, blocks, nodes, edges, exits, nesting, reducer, resume });

#[derive(Clone, Copy, Debug)]
struct Record {
    kind: RegionKind,
    container: Region,
    /// The first region that is not inside this one.
    end: Region,
    first_node: u32,
    first_edge: u32,
}

impl<N: Id> Regions<N> {
    /// The regions of a graph from these roots.
    pub fn of(graph: &impl Graph<Node = N>, roots: &[N]) -> Self {
        let mut regions = Self::default();
        regions.compute(graph, roots);
        regions
    }

    /// Replaces the contents with the regions of a graph, in near-linear time.
    pub fn compute(&mut self, graph: &impl Graph<Node = N>, roots: &[N]) {
        self.nesting.compute(graph, roots);
        self.regions.clear();
        self.blocks.reset(graph.node_count(), Region::NONE);
        self.nodes.clear();
        self.edges.clear();

        let (mut next, mut container) = (self.reducer.reduce(graph, &self.nesting).unwrap_or(NONE), Region::NONE);
        loop {
            if let Some(draft) = self.reducer.drafts.get(next) {
                let (first_node, first_edge) = (self.nodes.len() as u32, self.edges.len() as u32);
                container = self.regions.push(Record {
                    kind: draft.kind,
                    container,
                    end: Region::NONE,
                    first_node,
                    first_edge,
                });
                if draft.kind == RegionKind::Block {
                    let from = self.nesting.order[draft.entry];
                    self.blocks[from] = container;
                    self.nodes.push(from);
                    self.edges.extend(graph.successors(from).zip(0..).map(|(to, condition)| Edge {
                        from,
                        to,
                        condition,
                    }));
                }
                self.resume.push(draft.next);
                next = draft.first_member;
            } else if let Some(sibling) = self.resume.pop() {
                self.regions[container].end = self.regions.next_id();
                (next, container) = (sibling, self.regions[container].container);
            } else {
                break;
            }
        }
        self.exits.fill(self.edges.iter().map(|edge| self.blocks[edge.to].index() as u32));
    }

    /// The region that holds every reachable node, if there is any.
    pub fn root(&self) -> Option<Region> {
        self.regions.ids().next()
    }

    /// Every region, in preorder.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Region> + ExactSizeIterator + use<N> {
        self.regions.ids()
    }

    /// The [`Block`](RegionKind::Block) region of a reachable node.
    pub fn block(&self, node: N) -> Option<Region> {
        self.blocks.get(node).copied().filter(|&region| region != Region::NONE)
    }

    /// The shape of a region.
    pub fn kind(&self, region: Region) -> RegionKind {
        self.regions[region].kind
    }

    /// The region of which this one is a member.
    pub fn container(&self, region: Region) -> Option<Region> {
        Some(self.regions[region].container).filter(|&container| container != Region::NONE)
    }

    /// The regions directly inside one, from its entry on.
    pub fn members(&self, region: Region) -> impl Iterator<Item = Region> {
        let inside = move |member: Region| Some(member).filter(|&member| member < self.regions[region].end);
        iter::successors(inside(Region::new(region.index() + 1)), move |&member| inside(self.regions[member].end))
    }

    /// The node at which every edge from outside arrives.
    pub fn entry(&self, region: Region) -> N {
        self.nodes(region)[0]
    }

    /// Every node in a region, at any depth.
    pub fn nodes(&self, region: Region) -> &[N] {
        let Record { first_node, end, .. } = self.regions[region];
        &self.nodes[first_node as usize..self.regions.get(end).map_or(self.nodes.len(), |end| end.first_node as usize)]
    }

    /// The edges that leave a region, each found in logarithmic time. An edge back to its entry is not among them.
    pub fn exits(&self, region: Region) -> impl Iterator<Item = Edge<N>> {
        let Record { first_edge, end, .. } = self.regions[region];
        let edges = first_edge as usize..self.regions.get(end).map_or(self.edges.len(), |end| end.first_edge as usize);
        self.exits.leaving(edges, region.index() as u32..end.index() as u32).map(|edge| self.edges[edge])
    }
}
