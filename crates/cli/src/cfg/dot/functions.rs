//! Finds a function among a file's graphs and subgraphs, by the names that compilers give them.
//!
//! Two functions may share a subgraph's name: GCC writes each overload of `f` as `cluster_f`, and rustc writes a
//! `const fn` twice, with the same nodes. To Graphviz that is one subgraph opened again. Here a part that brings a
//! second label starts another function.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::budget::Budget;
use super::labels::Label;
use super::parser::{Digraph, Scope};
use crate::names::choices;

/// A graph or subgraph that `--function` may name.
pub struct Function<'a> {
    /// An index into the file's graphs.
    pub graph: usize,
    pub parts: Vec<&'a Scope<'a>>,
    /// The most familiar comes first.
    names: Vec<String>,
}

pub fn all<'a>(graphs: &'a [Digraph], budget: &mut Budget) -> Result<Vec<Function<'a>>> {
    let (mut functions, mut latest) = (Vec::<Function>::new(), HashMap::<_, (usize, bool)>::new());
    for (graph, Digraph { scopes, .. }) in graphs.iter().enumerate() {
        for scope in scopes.iter().filter(|scope| scope.name.is_some() || scope.label.is_some()) {
            let (index, has_label) = latest.entry((graph, scope.subgraph)).or_insert((functions.len(), false));
            if *has_label && scope.label.is_some() {
                *index = functions.len();
            }
            *has_label |= scope.label.is_some();
            if *index == functions.len() {
                functions.push(Function { graph, parts: Vec::new(), names: Vec::new() });
            }
            functions[*index].parts.push(scope);
            functions[*index].names.extend(names(scope, budget)?);
        }
    }
    Ok(functions)
}

/// GCC writes `cluster_f` with the label `f ()`, LLVM writes `CFG for 'f' function`, and rustc's label starts with
/// the signature.
fn names(scope: &Scope, budget: &mut Budget) -> Result<Vec<String>> {
    let html = scope.label.as_ref().filter(|label| label.is_html);
    let lines = html.map(|label| Label::new(label, false, "", budget)).transpose()?.unwrap_or_default().lines;
    let written = [scope.name.as_deref(), scope.label.as_ref().map(|label| &*label.text)].into_iter().flatten();
    let others = written.flat_map(|name| {
        let llvm = || name.strip_prefix("CFG for '")?.strip_suffix("' function");
        name.strip_prefix("cluster_").or(name.strip_suffix(" ()")).or_else(llvm).into_iter().chain([name])
    });
    Ok(lines.first().and_then(|line| rust_path(line)).into_iter().chain(others).map(String::from).collect())
}

/// What stands between `fn` and the parameters. It may hold other parentheses, as in `<fn(u8) -> u8 as Tr>::go`.
fn rust_path(signature: &str) -> Option<&str> {
    let (rest, mut depth) = (signature.strip_prefix("fn")?.strip_prefix(char::is_whitespace)?, 0);
    let (end, _) = rest.char_indices().find(|&(index, c)| {
        depth += isize::from(c == '<') - isize::from(c == '>' && !rest[..index].ends_with('-'));
        c == '(' && depth == 0
    })?;
    Some(&rest[..end])
}

/// The function with this name, or else with a path that ends in it. `f#2` is the second of several.
pub fn find<'f, 'a>(functions: &'f [Function<'a>], wanted: &str) -> Result<&'f Function<'a>> {
    let numbered = || {
        let (name, number) = wanted.rsplit_once('#')?;
        named(functions, name).get(number.parse::<usize>().ok()?.checked_sub(1)?).copied()
    };
    match named(functions, wanted)[..] {
        [only] => Ok(only),
        [] => match numbered() {
            Some(function) => Ok(function),
            None => bail!("there is no function `{wanted}`{}", list(&outermost(functions))),
        },
        ref several => {
            bail!("{} functions are called `{wanted}`; choose one{}", several.len(), list_as(several, wanted))
        }
    }
}

fn named<'f, 'a>(functions: &'f [Function<'a>], wanted: &str) -> Vec<&'f Function<'a>> {
    let those = |matches: &dyn Fn(&String) -> bool| -> Vec<_> {
        functions.iter().filter(|function| function.names.iter().any(matches)).collect()
    };
    let mut found = those(&|name| name == wanted);
    if found.is_empty() {
        found = those(&|name| name.strip_suffix(wanted).is_some_and(|path| path.ends_with("::")));
    }
    // A graph that holds nothing but a cluster of its own name is the same function.
    found.dedup_by_key(|function| (function.graph, function.parts[0].mentions.clone()));
    found
}

/// The named subgraphs directly in each graph, or the graph itself if it has none.
fn outermost<'f, 'a>(functions: &'f [Function<'a>]) -> Vec<&'f Function<'a>> {
    let is_cluster = |function: &Function| function.parts[0].depth == 1 && function.parts[0].name.is_some();
    let divided: HashSet<_> = functions.iter().filter(|it| is_cluster(it)).map(|it| it.graph).collect();
    functions.iter().filter(|it| is_cluster(it) || it.parts[0].depth == 0 && !divided.contains(&it.graph)).collect()
}

fn list(functions: &[&Function]) -> String {
    let mut seen = HashSet::new();
    choices(functions.iter().map(|function| function.name()).filter(|&name| seen.insert(name)))
}

/// Lists functions that all answer to `wanted`, each in a way that picks it alone.
fn list_as(functions: &[&Function], wanted: &str) -> String {
    let mut counts = HashMap::<_, usize>::new();
    functions.iter().for_each(|function| *counts.entry(function.name()).or_default() += 1);
    let spell = |(function, number): (&&Function, usize)| match function.name() {
        name if name != wanted && counts[name] == 1 => name.to_owned(),
        _ => format!("{wanted}#{number}"),
    };
    choices(functions.iter().zip(1..).map(spell).collect::<Vec<_>>().iter().map(String::as_str))
}

impl Function<'_> {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    /// The same for functions that Graphviz takes for one subgraph.
    pub fn subgraph(&self) -> (usize, usize) {
        (self.graph, self.parts[0].subgraph)
    }
}
