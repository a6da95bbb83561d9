//! A graph as it was read, in flat arrays.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use sheerleg_flow::{Role, SeaOfNodes};
use smallvec::SmallVec;

/// One node on its way in.
#[derive(Default, Deserialize)]
#[serde(expecting = "a node with an opcode, control, literals and inputs")]
pub struct Node<'a> {
    #[serde(borrow)]
    pub opcode: Cow<'a, str>,
    pub control: SmallVec<[u32; 4]>,
    /// Kept as written, so that no number loses digits.
    #[serde(borrow)]
    pub literals: SmallVec<[&'a RawValue; 1]>,
    pub inputs: SmallVec<[u32; 4]>,
}

#[derive(Default)]
pub struct Pipeline<'a> {
    opcodes: Vec<Cow<'a, str>>,
    records: Vec<Record>,
    references: Vec<u32>,
    literals: Vec<&'a RawValue>,
    /// Each node's name and line, if it came from text.
    pub labels: Vec<(&'a str, usize)>,
}

struct Record {
    role: Role,
    /// Where the controls start, where the inputs start, and where those end.
    references: [u32; 3],
    literals: [u32; 2],
}

impl<'a> Pipeline<'a> {
    pub fn push(&mut self, node: Node<'a>) {
        let role = match &*node.opcode {
            "start" | "region" => Role::Region,
            "ssa:phi" => Role::Phi,
            "exit" | "return" => Role::Exit,
            _ => Role::Plain,
        };
        let references = [&[][..], &node.control, &node.inputs].map(|list| append(&mut self.references, list));
        let literals = [&[][..], &node.literals].map(|list| append(&mut self.literals, list));
        self.records.push(Record { role, references, literals });
        self.opcodes.push(node.opcode);
    }

    pub fn check_start(&self) -> Result<()> {
        let Some(first) = self.opcodes.first() else { bail!("there are no nodes; the first must be `start`") };
        ensure!(first == "start", "{} is first, and so must be `start`", self.describe(0));
        ensure!(self.controls(0).is_empty(), "{} cannot have a control", self.describe(0));
        match self.opcodes.iter().rposition(|opcode| opcode == "start") {
            Some(index @ 1..) => bail!("{} is a second `start`", self.describe(index as u32)),
            _ => Ok(()),
        }
    }

    pub fn opcode(&self, node: u32) -> &str {
        &self.opcodes[node as usize]
    }

    pub fn literals(&self, node: u32) -> &[&'a RawValue] {
        let [start, end] = self.records[node as usize].literals;
        &self.literals[start as usize..end as usize]
    }

    /// Names a node as its author would.
    pub fn describe(&self, node: u32) -> String {
        let opcode = self.opcode(node).escape_debug();
        match self.labels.get(node as usize) {
            Some((name, line)) => format!("{name} ({opcode}, line {line})"),
            None => format!("node {node} ({opcode})"),
        }
    }
}

/// A literal without the white space between its tokens, which may span lines.
pub fn compact(literal: &RawValue) -> impl Display {
    fmt::from_fn(|f| {
        if !literal.get().starts_with(['[', '{']) {
            return f.write_str(literal.get());
        }
        let (mut in_string, mut escaped) = (false, false);
        for c in literal.get().chars() {
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            if in_string || !c.is_whitespace() {
                f.write_char(c)?;
            }
        }
        Ok(())
    })
}

/// Returns the new length.
fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> u32 {
    items.iter().for_each(|&item| pool.push(item));
    pool.len() as u32
}

impl SeaOfNodes for Pipeline<'_> {
    type Node = u32;

    fn node_count(&self) -> usize {
        self.records.len()
    }

    fn start(&self) -> u32 {
        0
    }

    #[inline]
    fn role(&self, node: u32) -> Role {
        self.records[node as usize].role
    }

    #[inline]
    fn controls(&self, node: u32) -> &[u32] {
        let [start, end, _] = self.records[node as usize].references;
        &self.references[start as usize..end as usize]
    }

    #[inline]
    fn inputs(&self, node: u32) -> &[u32] {
        let [_, start, end] = self.records[node as usize].references;
        &self.references[start as usize..end as usize]
    }
}
