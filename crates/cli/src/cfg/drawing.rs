//! Draws blocks, edges and nested clusters.

use std::io::{self, Write};

use sheerleg_flow::{Edge, Graph, Loops};

use super::dot::write::{HEADER, id, listing};
use super::graph::Cfg;

const SHADES: [&str; 4] = ["#eef3fb", "#fdf6e3", "#ecf7ec", "#f9eef4"];

pub struct Drawing<'a, W> {
    cfg: &'a Cfg,
    out: &'a mut W,
    open_clusters: usize,
}

impl<'a, W: Write> Drawing<'a, W> {
    pub fn new(cfg: &'a Cfg, out: &'a mut W) -> io::Result<Self> {
        writeln!(out, "digraph cfg {{\n{HEADER}")?;
        Ok(Self { cfg, out, open_clusters: 0 })
    }

    /// Opens a cluster inside the first `depth` of those that are open.
    pub fn cluster(&mut self, depth: usize, number: usize, label: &[String]) -> io::Result<()> {
        self.close_to(depth)?;
        self.open_clusters += 1;
        let (label, shade) = (listing(label), SHADES[depth % SHADES.len()]);
        writeln!(self.out, "  subgraph cluster_{number} {{ label={label}; color=gray50; bgcolor=\"{shade}\"")
    }

    /// Draws a block inside the first `depth` open clusters.
    pub fn block(&mut self, depth: usize, node: u32) -> io::Result<()> {
        self.close_to(depth)?;
        let block = &self.cfg.blocks[node];
        let is_named =
            block.lines.first().is_some_and(|first| first.split([':', '(', ' ']).next() == Some(&block.name));
        let lines: Vec<&String> = (!is_named).then_some(&block.name).into_iter().chain(&block.lines).collect();
        writeln!(self.out, "  {} [label={}]", id(&block.name), listing(&lines))
    }

    pub fn blocks(&mut self) -> io::Result<()> {
        self.cfg.nodes().try_for_each(|node| self.block(0, node))
    }

    pub fn edge(&mut self, from: u32, to: u32, attributes: &str) -> io::Result<()> {
        self.close_to(0)?;
        writeln!(self.out, "  {} -> {} [{attributes}]", id(self.cfg.name(from)), id(self.cfg.name(to)))
    }

    /// Draws the graph's own edges, with their conditions.
    pub fn control_flow(&mut self) -> io::Result<()> {
        let (cfg, mut loops) = (self.cfg, Loops::default());
        loops.compute(&cfg.walk);
        for from in cfg.nodes() {
            for (to, condition) in cfg.successors(from).zip(0..) {
                let label = cfg
                    .condition(Edge { from, to, condition })
                    .map(|text| format!("label={}", listing(&[format!(" {text}")])));
                // Left to itself, Graphviz may turn a loop upside down.
                let rank = (loops.position(to) < loops.position(from)).then(|| "constraint=false".to_owned());
                self.edge(from, to, &[label, rank].into_iter().flatten().collect::<Vec<_>>().join(", "))?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.close_to(0)?;
        writeln!(self.out, "}}")
    }

    fn close_to(&mut self, depth: usize) -> io::Result<()> {
        (depth..std::mem::replace(&mut self.open_clusters, depth)).try_for_each(|_| writeln!(self.out, "  }}"))
    }
}
