//! Dominators, loops, SSA, code motion, structural analysis and parallel moves for any graph.
//!
//! Nothing here recurses on its input. Every analysis is a `Default` value that keeps its buffers, so one that is
//! reused allocates nothing in the steady state.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod ancestry;
mod cancel;
mod code_motion;
mod depth_first;
mod dominators;
mod graph;
mod groups;
mod id;
mod loops;
mod parallel_moves;
#[cfg(feature = "petgraph")]
mod petgraph;
mod redundant_phis;
mod structure;
mod variables;

pub use ancestry::Ancestry;
pub use cancel::Cancelled;
pub use code_motion::{
    CheapestBlocks, CodeMotion, Misplaced, Predecessor, Program, Role, Schedule, ScheduleError, SeaBlock, SeaBlocks,
    SeaNode, SeaOfNodes,
};
pub use depth_first::DepthFirst;
pub use dominators::{Dominators, DynamicDominators, Frontiers, IteratedFrontier, PostDominators};
pub use graph::{EdgeList, Graph};
pub use id::{Id, IdMap};
pub use loops::{Loop, LoopInfo, Loops};
pub use parallel_moves::{DuplicateDestination, Location, MoveTarget, ParallelMoves, Transfer, sequence_copies};
pub use redundant_phis::RedundantPhis;
pub use structure::{Edge, Label, Region, RegionKind, Regions, Step, Structured};
pub use variables::{
    CopyMap, LazyVariableTable, LoopHeader, MergeValues, Snapshot, ValueKind, ValueMerger, Variable, VariableTable,
};

/// Implements `Default` field by field, without the bounds that deriving would put on the type's parameters.
macro_rules! default_fields {
    ($name:ident<$($parameter:ident),*> { $($field:ident),* }) => {
        impl<$($parameter),*> Default for $name<$($parameter),*> {
            fn default() -> Self {
                Self { $($field: Default::default()),* }
            }
        }
    };
}
use default_fields;
