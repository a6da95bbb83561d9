//! A schedule as Graphviz.

use std::io::{self, Write};

use super::numbering::{Numbered, Row};
use super::text;
use crate::cfg::dot::write::{HEADER, listing};

pub fn write(schedule: &Numbered, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "digraph schedule {{\n{HEADER}")?;
    let mut row = Row::default();
    for block in 0..schedule.block_count() {
        let mut lines = vec![format!("b{block}")];
        for node in schedule.nodes(block) {
            schedule.read(node, &mut row);
            lines.push(format!("  {}", text::line(schedule, node, &row)));
        }
        writeln!(out, "  b{block} [label={}]", listing(&lines))?;
        let branches = schedule.successors(block).nth(1).is_some();
        for (index, to) in schedule.successors(block).enumerate() {
            let label = if branches { format!(" [label=\" {index}\"]") } else { String::new() };
            writeln!(out, "  b{block} -> b{to}{label}")?;
        }
    }
    writeln!(out, "}}")
}
