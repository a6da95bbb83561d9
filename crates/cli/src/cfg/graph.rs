//! A control-flow graph with names, from whatever source.

use anyhow::{Context, Result};
use sheerleg_flow::{DepthFirst, Edge, Graph, IdMap};

use crate::names::choices;

pub struct Block {
    pub name: String,
    /// Its instructions, if they are known.
    pub lines: Vec<String>,
    /// Each with the condition under which it is taken, if that is known.
    pub successors: Vec<(u32, Option<String>)>,
}

pub struct Cfg {
    pub blocks: IdMap<u32, Block>,
    pub roots: Vec<u32>,
    pub walk: DepthFirst<u32>,
}

impl Cfg {
    pub fn new(blocks: Vec<Block>) -> Self {
        Self { blocks: blocks.into_iter().collect(), roots: Vec::new(), walk: DepthFirst::default() }
    }

    /// Starts from the named nodes, or else those with no predecessor, or else the first. Whatever they do not reach
    /// loses its edges.
    pub fn with_roots(mut self, names: &[String]) -> Result<Self> {
        let find = |name: &String| {
            let found = self.blocks.ids().find(|&node| self.name(node) == name);
            found.with_context(|| {
                format!("there is no node `{name}`{}", choices(self.blocks.ids().map(|node| self.name(node))))
            })
        };
        self.roots = names.iter().map(find).collect::<Result<_>>()?;
        if names.is_empty() {
            let mut is_target = vec![false; self.blocks.len()];
            self.blocks.ids().flat_map(|node| self.successors(node)).for_each(|to| is_target[to as usize] = true);
            self.roots = self.blocks.ids().filter(|&node| !is_target[node as usize]).collect();
        }
        if self.roots.is_empty() {
            self.roots.extend(self.blocks.ids().next());
        }
        self.walk = DepthFirst::of(&self, &self.roots);
        for node in self.blocks.ids().filter(|&node| !self.walk.is_reachable(node)) {
            self.blocks[node].successors.clear();
        }
        Ok(self)
    }

    /// The reachable nodes, in the order of the file.
    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        self.blocks.ids().filter(|&node| self.walk.is_reachable(node))
    }

    pub fn name(&self, node: u32) -> &str {
        &self.blocks[node].name
    }

    /// When an edge is taken: in the source's own words, or else as its place among several.
    pub fn condition(&self, edge: Edge<u32>) -> Option<String> {
        let successors = &self.blocks[edge.from].successors;
        successors[edge.condition as usize]
            .1
            .clone()
            .or_else(|| (successors.len() > 1).then(|| format!("#{}", edge.condition)))
    }
}

impl Graph for Cfg {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.blocks.len()
    }

    fn successors(&self, node: u32) -> impl Iterator<Item = u32> {
        self.blocks[node].successors.iter().map(|&(to, _)| to)
    }
}
