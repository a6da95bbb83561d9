//! Shows dominators, post-dominators and frontiers.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use sheerleg_flow::{Dominators, Frontiers};

use super::Format;
use super::drawing::Drawing;
use super::graph::Cfg;

pub fn write_tree(cfg: &Cfg, tree: &Dominators<u32>, format: Format, out: &mut impl Write) -> io::Result<()> {
    let mut rows = cfg.nodes().map(|node| (cfg.name(node), tree.immediate(node).map(|parent| cfg.name(parent))));
    match format {
        Format::Text => rows.try_for_each(|(name, parent)| writeln!(out, "{name}: {}", parent.unwrap_or("(root)"))),
        Format::Json => write_map(rows, out),
        Format::Dot => {
            let mut drawing = Drawing::new(cfg, out)?;
            drawing.blocks()?;
            let mut edges = cfg.nodes().filter_map(|node| Some((tree.immediate(node)?, node)));
            edges.try_for_each(|(parent, node)| drawing.edge(parent, node, ""))?;
            drawing.finish()
        }
    }
}

pub fn write_frontiers(cfg: &Cfg, frontiers: &Frontiers<u32>, format: Format, out: &mut impl Write) -> io::Result<()> {
    let names = |node| frontiers.get(node).iter().map(|&join| cfg.name(join)).collect::<Vec<_>>();
    let mut rows = cfg.nodes().map(|node| (cfg.name(node), names(node)));
    match format {
        Format::Text => rows.try_for_each(|(name, joins)| writeln!(out, "{name}: {{{}}}", joins.join(", "))),
        Format::Json => write_map(rows, out),
        Format::Dot => {
            let mut drawing = Drawing::new(cfg, out)?;
            drawing.blocks()?;
            drawing.control_flow()?;
            let mut edges = cfg.nodes().flat_map(|node| frontiers.get(node).iter().map(move |&join| (node, join)));
            edges.try_for_each(|(node, join)| {
                drawing.edge(node, join, "style=dashed, color=firebrick, constraint=false")
            })?;
            drawing.finish()
        }
    }
}

fn write_map<'a>(rows: impl Iterator<Item = (&'a str, impl Serialize)>, out: &mut impl Write) -> io::Result<()> {
    serde_json::Serializer::pretty(&mut *out).collect_map(rows)?;
    writeln!(out)
}
