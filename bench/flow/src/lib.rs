//! What the benchmarks share.

mod corpus;
#[path = "../../../crates/flow/tests/flow/workloads.rs"]
pub mod workloads;

use std::time::Instant;

use anyhow::{Result, ensure};

/// The edges of a graph whose entry is node 0.
pub type Edges = Vec<(u32, u32)>;

/// A name with its graphs.
pub type Suite = (String, Vec<Edges>);

/// The functions of each Wasm file on the command line.
pub fn programs() -> Result<Vec<Suite>> {
    ensure!(std::env::args().len() > 1, "name the .wasm files to measure");
    std::env::args().skip(1).map(|path| corpus::read(path.as_ref())).collect()
}

/// Each shape, small enough for the peers, some of which take quadratic time.
pub fn shapes() -> Vec<Suite> {
    workloads::SHAPES.map(|recipe| (recipe.0.to_owned(), vec![workloads::Shape::new(recipe, 10_000).edges])).into()
}

/// The seconds that a job takes.
pub fn time(job: impl FnOnce()) -> f64 {
    let start = Instant::now();
    job();
    start.elapsed().as_secs_f64()
}

/// The least of several timings.
pub fn best_of(runs: usize, mut job: impl FnMut()) -> f64 {
    (0..runs).map(|_| time(&mut job)).fold(f64::INFINITY, f64::min)
}
