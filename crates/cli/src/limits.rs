//! Answers that are quadratic in a deep nest, and so are refused past a size that no real graph reaches.

use anyhow::{Context, Result, ensure};
use sheerleg_flow::{DepthFirst, Dominators, Frontiers, Id, Regions};

fn most_entries(nodes: usize) -> usize {
    2_000_000 + 16 * nodes
}

pub fn frontiers<N: Id>(walk: &DepthFirst<N>, dominators: &Dominators<N>) -> Result<Frontiers<N>> {
    let most = most_entries(dominators.node_count());
    Frontiers::at_most(most, walk, dominators).with_context(|| format!("the frontiers have more than {most} entries"))
}

pub fn check_exits(regions: &Regions<u32>, nodes: usize) -> Result<()> {
    let (most, mut exits) = (most_entries(nodes), regions.iter().flat_map(|region| regions.exits(region)));
    ensure!(exits.nth(most).is_none(), "the regions have more than {most} exits; only JSON lists them all");
    Ok(())
}
