//! Edges between subgraphs multiply, and a default label is copied to each node or edge. So a short file could ask for
//! any amount of time and memory.

use anyhow::{Context, Result};

/// Beyond one for each byte of the file, which covers whatever it spells out.
const SPARE_STEPS: usize = 2_000_000;
const TEXT_BYTES_PER_STEP: usize = 16;

/// A step makes an edge, finds a node in a subgraph, or copies a little text.
pub struct Budget(usize);

impl Budget {
    pub fn new(source: &str) -> Self {
        Self(SPARE_STEPS + source.len())
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        let message = "the graph is too large once its edges between subgraphs and its default labels are spelled out";
        self.0 = self.0.checked_sub(steps).context(message)?;
        Ok(())
    }

    pub fn copy(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes / TEXT_BYTES_PER_STEP)
    }
}
