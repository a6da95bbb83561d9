//! Takes control flow from DOT as compilers write it.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};

use super::attributes::Attributes;
use super::budget::Budget;
use super::labels::Label;
use super::parser::{self, Digraph, Scope};
use crate::cfg::graph::{Block, Cfg};
use crate::names::choices;

/// The blocks of one function, or else of the whole file.
pub fn read(source: &str, function: Option<&str>) -> Result<Cfg> {
    let budget = &mut Budget::new(source);
    let graphs = parser::parse(source, budget)?;
    let (mut blocks, mut found) = (Vec::new(), false);
    for graph in &graphs {
        let mut chosen = vec![false; graph.nodes.len()];
        let is_chosen =
            |scope: &&Scope| function.map_or(scope.depth == 0, |wanted| names(scope).any(|name| name == wanted));
        for scope in graph.scopes.iter().filter(is_chosen) {
            budget.spend(scope.mentions.len())?;
            graph.mentions[scope.mentions.clone()].iter().for_each(|&node| chosen[node as usize] = true);
            found = true;
        }
        add_blocks(graph, &chosen, &mut blocks, budget)?;
    }
    if let Some(function) = function.filter(|_| !found) {
        let outermost = graphs.iter().flat_map(|graph| {
            let depth = usize::from(graph.scopes.iter().any(|scope| scope.depth == 1 && scope.name.is_some()));
            graph.scopes.iter().filter(move |scope| scope.depth == depth)
        });
        bail!("there is no function `{function}`{}", choices(outermost.filter_map(|scope| names(scope).next())));
    }
    let mut seen = HashSet::new();
    for Block { name, .. } in &blocks {
        ensure!(seen.insert(name), "two graphs have a node `{name}`; choose one with --function");
    }
    Ok(Cfg::new(blocks))
}

/// What a user may call a graph or subgraph. GCC writes `cluster_f` with the label `f ()`, and LLVM writes
/// `CFG for 'f' function`.
fn names<'a>(scope: &'a Scope) -> impl Iterator<Item = &'a str> {
    let written = [scope.name.as_deref(), scope.label.as_ref().map(|label| &*label.text)].into_iter().flatten();
    written.flat_map(|name| {
        let llvm = || name.strip_prefix("CFG for '")?.strip_suffix("' function");
        name.strip_prefix("cluster_").or(name.strip_suffix(" ()")).or_else(llvm).into_iter().chain([name])
    })
}

fn add_blocks(graph: &Digraph, chosen: &[bool], blocks: &mut Vec<Block>, budget: &mut Budget) -> Result<()> {
    let mut places = Vec::new();
    for ((name, attributes), &is_chosen) in graph.nodes.iter().zip(chosen) {
        let Label { lines, ports } = match &attributes.label {
            Some(label) if is_chosen => Label::new(label, attributes.is_record == Some(true), name, budget)?,
            _ => Label::default(),
        };
        places.push(is_chosen.then_some((blocks.len(), ports)));
        blocks.extend(is_chosen.then(|| Block { name: name.to_string(), lines, successors: Vec::new() }));
    }
    for (from, to, attributes) in graph.edges.iter().filter(|(_, _, edge)| edge.is_invisible != Some(true)) {
        if let (Some((from, ports)), Some((to, _))) = (&places[*from as usize], &places[*to as usize]) {
            blocks[*from].successors.push((*to as u32, condition(attributes, ports, budget)?));
        }
    }
    Ok(())
}

/// Most write a label. LLVM names the port that an edge leaves, and GCC colours the two ways out of a test.
fn condition(edge: &Attributes, ports: &HashMap<String, String>, budget: &mut Budget) -> Result<Option<String>> {
    let port_name = edge.tail_port.as_ref().map(|port| &*port.text);
    let port = port_name.and_then(|name| ports.get(name)).map(String::as_str);
    budget.copy([port_name, port].into_iter().flatten().map(str::len).sum())?;
    let colored = match edge.color.as_ref().map(|color| &*color.text) {
        Some("forestgreen") => "true",
        Some("darkorange") => "false",
        _ => "",
    };
    let label = edge.label.as_ref().map(|label| Label::new(label, false, "", budget)).transpose()?;
    let condition = format!("{} {}", port.unwrap_or(colored), label.unwrap_or_default().lines.join(" ").trim());
    Ok(Some(condition.trim()).filter(|condition| !condition.is_empty()).map(String::from))
}
