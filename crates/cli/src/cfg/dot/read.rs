//! Takes control flow from DOT as compilers write it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use anyhow::{Result, ensure};

use super::attributes::Attributes;
use super::budget::Budget;
use super::functions::{self, Function};
use super::labels::Label;
use super::parser::{self, Digraph};
use crate::cfg::graph::{Block, Cfg};

/// The blocks of one function, or else of the whole file.
pub fn read(source: &str, function: Option<&str>) -> Result<Cfg> {
    let budget = &mut Budget::new(source);
    let graphs = parser::parse(source, budget)?;
    let functions = functions::all(&graphs, budget)?;
    let Some(wanted) = function else { return read_whole(&graphs, &functions, budget) };
    let function = functions::find(&functions, wanted)?;
    let namesakes =
        functions.iter().filter(|&other| other.subgraph() == function.subgraph() && !ptr::eq(other, function));
    let foreign: Vec<_> = namesakes.flat_map(|other| &other.parts).map(|part| part.body.clone()).collect();
    if foreign.is_empty() {
        return read_function(&graphs[function.graph], function, budget);
    }
    // Namesakes may use the same nodes, so read the file again with their text blanked out.
    let mut alone = source.as_bytes().to_vec();
    foreign.into_iter().for_each(|body| alone[body].fill(b' '));
    read_function(&parser::parse(str::from_utf8(&alone)?, budget)?[function.graph], function, budget)
}

fn read_function(graph: &Digraph, function: &Function, budget: &mut Budget) -> Result<Cfg> {
    let (mut chosen, mut blocks) = (vec![false; graph.nodes.len()], Vec::new());
    let starts: HashSet<_> = function.parts.iter().map(|part| part.body.start).collect();
    for scope in graph.scopes.iter().filter(|scope| starts.contains(&scope.body.start)) {
        graph.mentions[scope.mentions.clone()].iter().for_each(|&node| chosen[node as usize] = true);
    }
    add_blocks(graph, &chosen, &mut blocks, budget)?;
    Ok(Cfg::new(blocks))
}

fn read_whole(graphs: &[Digraph], functions: &[Function], budget: &mut Budget) -> Result<Cfg> {
    check_namesakes_are_apart(graphs, functions, budget)?;
    let mut blocks = Vec::new();
    for graph in graphs {
        add_blocks(graph, &vec![true; graph.nodes.len()], &mut blocks, budget)?;
    }
    let mut seen = HashSet::new();
    for Block { name, .. } in &blocks {
        ensure!(seen.insert(name), "two graphs have a node `{name}`; choose one with --function");
    }
    Ok(Cfg::new(blocks))
}

fn check_namesakes_are_apart(graphs: &[Digraph], functions: &[Function], budget: &mut Budget) -> Result<()> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    functions.iter().for_each(|function| namesakes.entry(function.subgraph()).or_default().push(function));
    for group in namesakes.values().filter(|group| group.len() > 1) {
        let (graph, mut owners) = (&graphs[group[0].graph], HashMap::new());
        for (index, function) in group.iter().enumerate() {
            for &node in function.parts.iter().flat_map(|part| &graph.mentions[part.mentions.clone()]) {
                budget.spend(1)?;
                let (function, name) = (function.name(), &graph.nodes[node as usize].0);
                let is_apart = *owners.entry(node).or_insert(index) == index;
                ensure!(is_apart, "two functions called `{function}` have a node `{name}`; choose one with --function");
            }
        }
    }
    Ok(())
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
