//! Takes control flow from DOT as compilers write it.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::labels::Label;
use super::parser::{self, Attributes, Digraph, Scope};
use crate::cfg::graph::{Block, Cfg};
use crate::names::choices;

/// The blocks of one function, or else of the whole file.
pub fn read(source: &str, function: Option<&str>) -> Result<Cfg> {
    let graphs = parser::parse(source)?;
    let (mut blocks, mut found) = (Vec::new(), false);
    for graph in &graphs {
        let mut chosen = vec![false; graph.nodes.len()];
        let is_chosen =
            |scope: &&Scope| function.map_or(scope.depth == 0, |wanted| names(scope).any(|name| name == wanted));
        for scope in graph.scopes.iter().filter(is_chosen) {
            graph.mentions[scope.mentions.clone()].iter().for_each(|&node| chosen[node as usize] = true);
            found = true;
        }
        add_blocks(graph, &chosen, &mut blocks);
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

fn add_blocks(graph: &Digraph, chosen: &[bool], blocks: &mut Vec<Block>) {
    let mut places = Vec::new();
    for ((name, attributes), &is_chosen) in graph.nodes.iter().zip(chosen) {
        places.push(is_chosen.then(|| {
            let label = attributes.label.as_ref().map(|label| Label::new(label, attributes.is_record, name));
            let Label { lines, ports } = label.unwrap_or_default();
            blocks.push(Block { name: name.to_string(), lines, successors: Vec::new() });
            (blocks.len() - 1, ports)
        }));
    }
    for (from, to, attributes) in graph.edges.iter().filter(|(_, _, attributes)| !attributes.is_invisible) {
        if let (Some((from, ports)), Some((to, _))) = (&places[*from as usize], &places[*to as usize]) {
            let port = attributes.tail_port.as_ref().and_then(|port| ports.get(&*port.text));
            blocks[*from].successors.push((*to as u32, condition(attributes, port)));
        }
    }
}

/// Most write a label. LLVM names the port that an edge leaves, and GCC colours the two ways out of a test.
fn condition(edge: &Attributes, port: Option<&String>) -> Option<String> {
    let colored = match edge.color.as_ref().map(|color| &*color.text) {
        Some("forestgreen") => Some("true".to_owned()),
        Some("darkorange") => Some("false".to_owned()),
        _ => None,
    };
    let label = edge.label.as_ref().map(|label| Label::new(label, false, "").lines.join(" ").trim().to_owned());
    let parts: Vec<String> =
        [port.cloned().or(colored), label].into_iter().flatten().filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}
