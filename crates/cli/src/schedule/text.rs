//! The printable form of json-pipeline.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use sheerleg_flow::SeaOfNodes;

use super::numbering::{Numbered, Row};
use super::pipeline::{Node, Pipeline, compact};

pub fn read(source: &str) -> Result<Pipeline<'_>> {
    let is_blank = |text: &str| text.trim_start().chars().next().is_none_or(|first| first == '#');
    let mut lines =
        source.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..).filter(|(line, _)| !is_blank(line));
    let (first, mut number) = lines.next().context("the file is empty")?;
    let rest = first.strip_prefix("pipeline").and_then(|rest| rest.trim_start().strip_prefix('{'));
    ensure!(rest.is_some_and(is_blank), "line {number}: expected a line `pipeline {{`, or a JSON object");

    let (mut labels, mut bodies, mut indices) = (Vec::new(), Vec::new(), HashMap::new());
    loop {
        let line;
        (line, number) =
            lines.next().with_context(|| format!("line {number}: the file ends without a closing `}}`"))?;
        if line.strip_prefix('}').is_some_and(is_blank) {
            break;
        }
        let Some((name, body)) =
            line.split_once('=').map(|(name, body)| (name.trim_end(), body)).filter(|(name, _)| is_name(name))
        else {
            let hint = if line.starts_with('b') && line.contains('{') {
                "; a schedule with blocks is not an input"
            } else {
                ""
            };
            bail!("line {number}: expected `iN = opcode ...` or `}}`{hint}");
        };
        if let Some(earlier) = indices.insert(name, labels.len() as u32) {
            let (_, line) = labels[earlier as usize];
            bail!("line {number}: {name} is already defined on line {line}");
        }
        labels.push((name, number));
        bodies.push(body.trim_start());
    }
    if let Some((_, number)) = lines.next() {
        bail!("line {number}: unexpected text after the closing `}}`");
    }

    let mut pipeline = Pipeline::default();
    for (body, (_, line)) in bodies.iter().zip(&labels) {
        pipeline.push(read_node(body, &indices).with_context(|| format!("line {line}"))?);
    }
    pipeline.labels = labels;
    Ok(pipeline)
}

fn is_name(word: &str) -> bool {
    word.strip_prefix('i').is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

fn is_separator(c: char) -> bool {
    c == ',' || c.is_whitespace()
}

fn read_node<'a>(body: &'a str, indices: &HashMap<&str, u32>) -> Result<Node<'a>> {
    let (opcode, mut rest) = body.split_once(char::is_whitespace).unwrap_or((body, ""));
    ensure!(!opcode.is_empty(), "the opcode is missing");
    let mut node = Node { opcode: opcode.into(), ..Node::default() };
    let look_up = |name: &str| indices.get(name).copied().with_context(|| format!("{name} is not defined"));
    let ends_word = |c: char| is_separator(c) || c == '#';
    loop {
        rest = rest.trim_start_matches(is_separator);
        let mut word = rest.split(ends_word).next().unwrap_or_default();
        if word.is_empty() {
            return Ok(node);
        } else if let Some(name) = word.strip_prefix('^').filter(|name| !name.is_empty()) {
            ensure!(node.literals.is_empty() && node.inputs.is_empty(), "the control {word} must come first");
            node.control.push(look_up(name)?);
        } else if is_name(word) {
            node.inputs.push(look_up(word)?);
        } else {
            let literal = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok();
            let literal = literal.filter(|literal| rest[literal.get().len()..].chars().next().is_none_or(ends_word));
            let literal = literal.ok_or_else(|| anyhow!("`{word}` is neither a node nor a JSON literal"))?;
            word = literal.get();
            ensure!(node.inputs.is_empty(), "the literal {word} must come before the inputs");
            node.literals.push(literal);
        }
        rest = &rest[word.len()..];
    }
}

/// JSON allows opcodes that would not stay one word.
pub fn check_opcodes(pipeline: &Pipeline) -> Result<()> {
    let is_word = |opcode: &str| !opcode.is_empty() && !opcode.contains(char::is_whitespace);
    match (0..pipeline.node_count() as u32).find(|&node| !is_word(pipeline.opcode(node))) {
        Some(index) => {
            bail!("the opcode of {} is not one word, so text cannot hold it", pipeline.describe(index))
        }
        None => Ok(()),
    }
}

pub fn write(schedule: &Numbered, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "pipeline {{")?;
    let mut row = Row::default();
    for block in 0..schedule.block_count() {
        writeln!(out, "  b{block} {{")?;
        for node in schedule.nodes(block) {
            schedule.read(node, &mut row);
            writeln!(out, "    {}", line(schedule, node, &row))?;
        }
        writeln!(out, "  }}")?;
        write_arrow(out, block, "->", schedule.successors(block))?;
        write_arrow(out, block, "=>", schedule.children(block))?;
        write_arrow(out, block, "~>", schedule.frontier(block))?;
    }
    writeln!(out, "}}")
}

fn write_arrow(out: &mut impl Write, from: u32, arrow: &str, mut targets: impl Iterator<Item = u32>) -> io::Result<()> {
    let Some(first) = targets.next() else { return Ok(()) };
    write!(out, "  b{from} {arrow} b{first}")?;
    targets.try_for_each(|target| write!(out, ", b{target}"))?;
    writeln!(out)
}

/// One node, without indentation.
pub fn line(schedule: &Numbered, number: u32, row: &Row) -> impl Display {
    let name = |number: u32| {
        let instruction = number.checked_sub(schedule.block_count());
        fmt::from_fn(move |f| {
            write!(f, "{}{}", if instruction.is_some() { 'i' } else { 'b' }, instruction.unwrap_or(number))
        })
    };
    fmt::from_fn(move |f| {
        write!(f, "{} = {}", name(number), row.opcode)?;
        let mut separator = " ";
        let mut argument =
            |argument: fmt::Arguments| write!(f, "{}{argument}", std::mem::replace(&mut separator, ", "));
        row.control.iter().try_for_each(|&control| argument(format_args!("^{}", name(control))))?;
        row.literals.iter().try_for_each(|literal| argument(format_args!("{}", compact(literal))))?;
        row.inputs.iter().try_for_each(|&input| argument(format_args!("{}", name(input))))
    })
}
