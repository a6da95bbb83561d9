//! Chooses the loops that the passes will look at, once for each version of a function.
//!
//! A loop pass copies the whole function. Code that a client compiles piece by piece is taken to be hot, and always
//! worth that. In a whole program most loops are cold, so there they must make up enough of their function.

use sheerleg_flow::{Loop, Loops};
use sheerleg_ir::{Block, Function};

use super::InnerLoop;

/// In a whole program, a function of at most this many nodes is copied for any loop.
const SMALL_FUNCTION: usize = 120;
/// A larger one may have this many for each nested loop that no optimizer has rotated. Allowing that for every loop
/// made optimized C and Rust programs take 1.4 times as long to compile, and run no faster.
const NODES_PER_PLAIN_LOOP: usize = 100;

/// The chosen loops, with their sizes.
#[derive(Default)]
pub(crate) struct Survey(Vec<(Loop, usize)>);

impl Survey {
    /// `is_mostly_cold` is for the function as it was given. Once it has been found worth a copy, it stays so.
    pub fn take(&mut self, function: &Function, loops: &Loops<Block>, is_mostly_cold: bool) {
        let inner_loops = || loops.iter().filter_map(|(id, _)| InnerLoop::of(function, loops, id));
        let warm_loops = inner_loops().filter(|inner| !is_mostly_cold || !inner.calls());
        let plain_loops =
            inner_loops().filter(|inner| inner.depth() > 1 && inner.is_tested_at_the_top() && !inner.calls());
        let nodes = function.nodes().len();
        self.0.clear();
        if !is_mostly_cold || nodes <= SMALL_FUNCTION || nodes <= NODES_PER_PLAIN_LOOP * plain_loops.count() {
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
