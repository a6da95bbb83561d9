//! The JSON form of json-pipeline.

use std::fmt;
use std::io::{self, Write};

use anyhow::Result;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::numbering::{Numbered, Row};
use super::pipeline::{Pipeline, compact};

#[derive(Deserialize)]
#[serde(expecting = "an object with a list of nodes")]
struct Input<'a> {
    #[serde(borrow, deserialize_with = "read_nodes")]
    nodes: Pipeline<'a>,
}

pub fn read(source: &str) -> Result<Pipeline<'_>> {
    Ok(serde_json::from_str::<Input>(source)?.nodes)
}

fn read_nodes<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Pipeline<'a>, D::Error> {
    deserializer.deserialize_seq(Pipeline::default())
}

impl<'a> Visitor<'a> for Pipeline<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of nodes")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut nodes: A) -> Result<Self, A::Error> {
        while let Some(node) = nodes.next_element()? {
            self.push(node);
        }
        Ok(self)
    }
}

/// Writes one node or block to a line. The keys are written as they stand, which saves scanning each for escapes.
pub fn write<W: Write>(schedule: &Numbered, out: &mut W) -> io::Result<()> {
    let (mut row, blocks) = (Row::default(), 0..schedule.block_count());
    list(out, r#"{"nodes":["#, 0..schedule.node_count(), |out, node| {
        schedule.read(node, &mut row);
        out.write_all(b"\n{\"opcode\":")?;
        serde_json::to_writer(&mut *out, row.opcode)?;
        list(out, r#","control":["#, row.control.iter().copied(), number)?;
        list(out, r#","literals":["#, row.literals.iter(), |out, literal| write!(out, "{}", compact(literal)))?;
        list(out, r#","inputs":["#, row.inputs.iter().copied(), number)?;
        out.write_all(b"}")
    })?;
    list(out, ",\n\"cfg\":{\"blocks\":[", blocks.clone(), |out, block| {
        write!(out, "\n{{\"node\":{block}")?;
        list(out, r#","successors":["#, schedule.successors(block), number)?;
        list(out, r#","nodes":["#, schedule.nodes(block), number)?;
        out.write_all(b"}")
    })?;
    list(out, "},\n\"dominance\":{\"blocks\":[", blocks, |out, block| {
        write!(out, "\n{{\"node\":{block},\"parent\":")?;
        serde_json::to_writer(&mut *out, &schedule.parent(block))?;
        list(out, r#","frontier":["#, schedule.frontier(block), number)?;
        out.write_all(b"}")
    })?;
    out.write_all(b"}}\n")
}

/// Writes an array, whose bracket ends `opening`.
#[inline]
fn list<W: Write, T>(
    out: &mut W,
    opening: &str,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(opening.as_bytes())?;
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(b"]")
}

fn number(out: &mut impl Write, number: u32) -> io::Result<()> {
    out.write_all(itoa::Buffer::new().format(number).as_bytes())
}
