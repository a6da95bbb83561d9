//! Runs as many of a loop's trips as it can in a version without checks, several trips at a time.
//!
//! ```text
//! entry:  end = the trips that are sure to pass every check, rounded down to a multiple of n
//!         if end == 0, go to the original loop
//! start:  k = 0
//! fast:   n trips, with no exit test, bounds check or overflow check, and with addresses that count from k
//! latch:  k += n; if k != end, go to fast
//! finish: go to the original loop, with each induction variable k trips on
//! ```
//!
//! The original loop runs the remainder, and so it is what leaves, traps or deoptimizes, on the right trip and with
//! memory as it should be. A check that cannot be counted stays in both versions.

mod addresses;
mod analysis;
mod rewrite;

use analysis::FastLoop;
use rewrite::FastLoops;

use super::Edit;

/// A loop of at most this many instructions is bound by its taken branch, even if its trips cannot be counted.
const TIGHT: usize = 5;

pub(super) fn run(edit: &mut Edit) {
    let mut fast_loops = FastLoops::default();
    for inner in edit.inner_loops().filter(|inner| !inner.calls()) {
        // An optimizer that has rotated a loop has also removed its checks, and unrolled it as it saw fit.
        let is_done = edit.is_mostly_cold() && !inner.is_tested_at_the_top();
        let fast = (!is_done)
            .then(|| edit.strides.find(&inner, |_| false))
            .and_then(|()| FastLoop::analyze(inner, edit.strides));
        if let Some(fast) = fast {
            edit.rewrite().into_iter().zip([fast]).for_each(|(plan, fast)| fast_loops.add(plan, fast));
        } else if inner.size <= TIGHT
            && let Some(plan) = edit.rewrite()
        {
            let second = inner.add_trip(plan);
            inner.original_trip().continue_at(plan, second.header());
        }
    }
    edit.copy(Some(&mut fast_loops));
}
