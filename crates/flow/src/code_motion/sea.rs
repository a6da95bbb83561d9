//! A program with control edges but no blocks, and what can be wrong with one.

use core::fmt;

use crate::{Id, Misplaced};

/// What a node means for control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Begins a block. Its controls are the terminators of its predecessors, and its inputs are ignored.
    Region,
    /// Takes input k when its block is entered through control k of its region.
    Phi,
    /// Ends its block even if it controls no region, unless it controls another exit.
    Exit,
    /// Anything else. It ends its block if it controls a region.
    Plain,
}

/// A sea of nodes. A node with controls is pinned to the block of the first, and the rest float.
pub trait SeaOfNodes {
    /// An operation, with an index below [`node_count`](Self::node_count).
    type Node: Id;

    /// One more than the largest index of a node.
    fn node_count(&self) -> usize;

    /// The region at which the program starts.
    fn start(&self) -> Self::Node;

    /// What a node means for control flow.
    fn role(&self, node: Self::Node) -> Role;

    /// The nodes that this one follows.
    fn controls(&self, node: Self::Node) -> &[Self::Node];

    /// The nodes whose values this one uses.
    fn inputs(&self, node: Self::Node) -> &[Self::Node];

    /// The cost of running a node in the block that `region` begins, which lies in so many natural loops.
    fn cost(&self, region: Self::Node, loop_depth: u32) -> u64 {
        let _ = region;
        loop_depth.into()
    }
}

/// Why a sea of nodes has no schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleError<N> {
    /// The start is missing, is not a region, or has a control.
    BadStart,
    /// A node refers to one that does not exist.
    Dangling {
        /// The node at fault.
        node: N,
        /// The index that it names.
        reference: usize,
    },
    /// This node depends on itself, with no phi on the way.
    Cycle(N),
    /// This phi has no control.
    FloatingPhi(N),
    /// A phi does not have one input for each control of its region.
    PhiArity {
        /// The phi.
        phi: N,
        /// The number of controls.
        wanted: usize,
        /// The number of inputs.
        found: usize,
    },
    /// Both nodes end the same block.
    TwoTerminators(N, N),
    /// A node would have to follow the end of its block.
    AfterTerminator {
        /// The node.
        node: N,
        /// The terminator on which it depends.
        terminator: N,
    },
    /// An input cannot dominate its use.
    Misplaced(Misplaced<N>),
}

impl<N: Copy> ScheduleError<N> {
    /// The message, with the client's names for nodes.
    pub fn describe<D: fmt::Display>(self, name: impl Fn(N) -> D) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::BadStart => write!(f, "the program must start with a region that has no control"),
            Self::Dangling { node, reference } => {
                write!(f, "{} refers to node {reference}, which does not exist", name(node))
            }
            Self::Cycle(node) => write!(f, "{} depends on itself through a cycle with no phi", name(node)),
            Self::FloatingPhi(phi) => write!(f, "{} is a phi with no control", name(phi)),
            Self::PhiArity { phi, wanted, found } => {
                write!(f, "{} needs one input for each predecessor: expected {wanted}, found {found}", name(phi))
            }
            Self::TwoTerminators(a, b) => write!(f, "{} and {} both end the same block", name(a), name(b)),
            Self::AfterTerminator { node, terminator } => {
                write!(f, "{} must follow {}, which ends its block", name(node), name(terminator))
            }
            Self::Misplaced(Misplaced { value, user }) => {
                write!(f, "{} cannot dominate its use by {}", name(value), name(user))
            }
        })
    }
}

impl<N: Id> fmt::Display for ScheduleError<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe(|node| fmt::from_fn(move |f| write!(f, "node {}", node.index()))).fmt(f)
    }
}

impl<N: Id + fmt::Debug> core::error::Error for ScheduleError<N> {}

/// A node of the ready-made sea: a slice of these, which starts at its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SeaNode<'a> {
    /// What it means for control flow.
    pub role: Role,
    /// The indices of the nodes that it follows.
    pub controls: &'a [u32],
    /// The indices of the nodes whose values it uses.
    pub inputs: &'a [u32],
}

impl SeaOfNodes for [SeaNode<'_>] {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.len()
    }

    fn start(&self) -> u32 {
        0
    }

    fn role(&self, node: u32) -> Role {
        self[node as usize].role
    }

    fn controls(&self, node: u32) -> &[u32] {
        self[node as usize].controls
    }

    fn inputs(&self, node: u32) -> &[u32] {
        self[node as usize].inputs
    }
}
