//! Chooses the loops that the passes will look at, once for each version of a function.
//!
//! A loop pass copies the whole function. Code that a client compiles piece by piece is taken to be hot, and always
//! worth that. In a whole program most loops are cold, so there they must make up enough of their function.

use sheerleg_flow::{Loop, Loops};
use sheerleg_ir::{Block, Function};

use super::InnerLoop;

/// How many of a whole program's nodes may be copied for the sake of one loop, at each of its first two levels of depth.
/// A loop that is not tested at the top has been through an optimizer, which has left less to gain.
const PLAIN_LOOP_ALLOWANCE: usize = 150;
const ROTATED_LOOP_ALLOWANCE: usize = 100;

/// The chosen loops, with their sizes.
#[derive(Default)]
pub(crate) struct Survey(Vec<(Loop, usize)>);

impl Survey {
    /// `is_mostly_cold` is for the function as it was given. Once it has been found worth a copy, it stays so.
    pub fn take(&mut self, function: &Function, loops: &Loops<Block>, is_mostly_cold: bool) {
        let inner_loops = || loops.iter().filter_map(|(id, _)| InnerLoop::of(function, loops, id));
        let allowance = |inner: InnerLoop| {
            let each = if inner.is_tested_at_the_top() { PLAIN_LOOP_ALLOWANCE } else { ROTATED_LOOP_ALLOWANCE };
            each * inner.depth().min(2) as usize
        };
        let nodes = function.nodes().len();
        self.0.clear();
        let warm_loops = inner_loops().filter(|inner| !is_mostly_cold || !inner.calls());
        if !is_mostly_cold
            || inner_loops().map(allowance).sum::<usize>() >= nodes
                && warm_loops.clone().map(allowance).sum::<usize>() >= nodes
        {
            self.0.extend(warm_loops.filter_map(InnerLoop::measured).map(|inner| (inner.id, inner.size)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn loops<'a>(&'a self, function: &'a Function, loops: &'a Loops<Block>) -> impl Iterator<Item = InnerLoop<'a>> {
        self.0.iter().map(move |&(id, size)| InnerLoop { function, loops, id, size })
    }
}
