//! Shows the loop forest.

use std::io::{self, Write};

use serde::Serialize;
use sheerleg_flow::{Loop, Loops};

use super::drawing::Drawing;
use super::graph::Cfg;
use super::{Format, indent};

#[derive(Serialize)]
struct Row<'a> {
    id: usize,
    header: &'a str,
    parent: Option<usize>,
    depth: u32,
    irreducible: bool,
    /// Those that are in no inner loop.
    nodes: Vec<&'a str>,
}

impl Row<'_> {
    fn title(&self) -> String {
        let kind = if self.irreducible { "irreducible loop" } else { "loop" };
        format!("{kind} at {}, depth {}", self.header, self.depth)
    }
}

pub fn write(cfg: &Cfg, format: Format, out: &mut impl Write) -> io::Result<()> {
    let mut loops = Loops::default();
    loops.compute(&cfg.walk);
    let mut rows = Vec::new();
    for &node in loops.order() {
        let Some(id) = loops.innermost(node) else { continue };
        let info = loops[id];
        if info.header == node {
            let (header, parent) = (cfg.name(node), info.parent.map(Loop::index));
            rows.push(Row {
                id: id.index(),
                header,
                parent,
                depth: info.depth,
                irreducible: info.irreducible,
                nodes: Vec::new(),
            });
        }
        rows[id.index()].nodes.push(cfg.name(node));
    }

    match format {
        Format::Text if rows.is_empty() => writeln!(out, "no loops"),
        Format::Text => rows.iter().try_for_each(|row| {
            writeln!(out, "{}{}: {}", indent(row.depth as usize - 1), row.title(), row.nodes.join(", "))
        }),
        Format::Json => {
            serde_json::to_writer_pretty(&mut *out, &rows)?;
            writeln!(out)
        }
        Format::Dot => {
            let mut drawing = Drawing::new(cfg, out)?;
            for &node in loops.order() {
                let depth = loops.depth(node) as usize;
                if let Some(id) = loops.innermost(node).filter(|&id| loops[id].header == node) {
                    drawing.cluster(depth - 1, id.index(), &[rows[id.index()].title()])?;
                }
                drawing.block(depth, node)?;
            }
            drawing.control_flow()?;
            drawing.finish()
        }
    }
}
