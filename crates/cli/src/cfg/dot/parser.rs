//! DOT's grammar.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Error, Result};

use super::attributes::Attributes;
use super::budget::Budget;
use super::lexer::{Id, Lexer, Token};

#[derive(Default)]
pub struct Digraph<'a> {
    pub nodes: Vec<(Cow<'a, str>, Attributes<'a>)>,
    pub edges: Vec<(u32, u32, Attributes<'a>)>,
    /// Every subgraph, and last the graph itself.
    pub scopes: Vec<Scope<'a>>,
    /// Each node, as often as it is written.
    pub mentions: Vec<u32>,
}

pub struct Scope<'a> {
    pub name: Option<Cow<'a, str>>,
    pub label: Option<Rc<Id<'a>>>,
    pub mentions: Range<usize>,
    pub depth: usize,
    /// A subgraph may be opened again, under the same name and in the same parent. Its parts share this number.
    pub subgraph: usize,
    /// The bytes of the source between its braces.
    pub body: Range<usize>,
}

/// A graph or subgraph whose `}` is still to come.
#[derive(Default)]
struct Open<'a> {
    name: Option<Cow<'a, str>>,
    subgraph: usize,
    body_start: usize,
    first_mention: usize,
    own: Attributes<'a>,
    node_defaults: Attributes<'a>,
    edge_defaults: Attributes<'a>,
    /// The statement in progress.
    operands: Vec<Operand<'a>>,
}

/// A node and its port.
type End<'a> = (u32, Option<Rc<Id<'a>>>);

/// One side of an edge statement.
enum Operand<'a> {
    Nodes(Vec<End<'a>>),
    /// A subgraph's number.
    Subgraph(usize),
}

pub fn parse<'a>(source: &'a str, budget: &mut Budget) -> Result<Vec<Digraph<'a>>> {
    let mut lexer = Lexer::new(source);
    let (mut token, mut graphs) = (lexer.next()?, Vec::new());
    loop {
        let mut parser = Parser {
            lexer,
            token,
            budget,
            graph: Digraph::default(),
            scope: Open::default(),
            outer: Vec::new(),
            indices: HashMap::new(),
            named_subgraphs: HashMap::new(),
            parts: Vec::new(),
            strict_edges: None,
        };
        parser.digraph()?;
        graphs.push(parser.graph);
        (lexer, token) = (parser.lexer, parser.token);
        if token == Token::End {
            return Ok(graphs);
        }
    }
}

struct Parser<'a, 'b> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    budget: &'b mut Budget,
    graph: Digraph<'a>,
    scope: Open<'a>,
    /// The scopes around it, starting with the file's.
    outer: Vec<Open<'a>>,
    indices: HashMap<Cow<'a, str>, u32>,
    /// Each subgraph's number, by its parent's number and its name.
    named_subgraphs: HashMap<(usize, Cow<'a, str>), usize>,
    /// The scopes that make up each subgraph.
    parts: Vec<Vec<usize>>,
    /// In a strict graph, the one edge between each pair.
    strict_edges: Option<HashMap<(u32, u32), usize>>,
}

impl<'a> Parser<'a, '_> {
    fn digraph(&mut self) -> Result<()> {
        self.strict_edges = self.accept("strict")?.then(HashMap::new);
        if self.token == Token::Symbol("graph") {
            return Err(self.lexer.error("this graph is undirected, but control flow needs a `digraph`"));
        }
        self.expect("digraph")?;
        self.open_scope()?;
        while !self.outer.is_empty() {
            if self.scope.operands.is_empty() {
                self.start_statement()?;
            } else if self.accept("->")? {
                let name = self.optional_id()?;
                self.operand(name, "a node after `->`")?;
            } else {
                self.end_statement()?;
            }
        }
        self.accept(";").map(drop)
    }

    /// An optional name, and a brace.
    fn open_scope(&mut self) -> Result<()> {
        let (name, mut subgraph) = (self.optional_id()?.map(|id| id.text), self.parts.len());
        if let Some(name) = name.clone().filter(|_| !self.outer.is_empty()) {
            subgraph = *self.named_subgraphs.entry((self.scope.subgraph, name)).or_insert(subgraph);
        }
        if subgraph == self.parts.len() {
            self.parts.push(Vec::new());
        }
        let inner = Open {
            name,
            subgraph,
            body_start: self.lexer.token_start() + 1,
            first_mention: self.graph.mentions.len(),
            node_defaults: self.scope.node_defaults.clone(),
            edge_defaults: self.scope.edge_defaults.clone(),
            ..Open::default()
        };
        self.outer.push(mem::replace(&mut self.scope, inner));
        self.expect("{")
    }

    fn close_scope(&mut self, body_end: usize) {
        let Open { name, subgraph, body_start, first_mention, own, .. } =
            mem::replace(&mut self.scope, self.outer.pop().unwrap_or_default());
        let (mentions, body) = (first_mention..self.graph.mentions.len(), body_start..body_end);
        self.parts[subgraph].push(self.graph.scopes.len());
        self.graph.scopes.push(Scope { name, label: own.label, mentions, depth: self.outer.len(), subgraph, body });
        self.scope.operands.push(Operand::Subgraph(subgraph));
    }

    fn start_statement(&mut self) -> Result<()> {
        let start = self.lexer.token_start();
        if self.accept("}")? {
            self.close_scope(start);
        } else if let Token::Symbol(subject @ ("graph" | "node" | "edge")) = self.token {
            self.expect(subject)?;
            let attributes = self.attributes()?;
            match subject {
                "graph" => self.scope.own.update(&attributes),
                "node" => self.scope.node_defaults.update(&attributes),
                _ => self.scope.edge_defaults.update(&attributes),
            }
        } else if !self.accept(";")? {
            match self.optional_id()? {
                Some(key) if self.accept("=")? => {
                    let value = self.id("a value")?;
                    self.scope.own.assign(&key.text, value);
                }
                first => self.operand(first, "a statement or `}`")?,
            }
        }
        Ok(())
    }

    fn end_statement(&mut self) -> Result<()> {
        if self.token == Token::Symbol("--") {
            return Err(self.lexer.error("`--` is an undirected edge; a digraph needs `->`"));
        }
        let (operands, attributes) = (mem::take(&mut self.scope.operands), self.attributes()?);
        if let [Operand::Nodes(nodes)] = &operands[..] {
            nodes.iter().for_each(|&(node, _)| self.graph.nodes[node as usize].1.update(&attributes));
        }
        let connected = operands.windows(2).try_for_each(|pair| self.connect(&pair[0], &pair[1], &attributes));
        connected.map_err(|error| self.lexer.error(error))
    }

    /// Adds a list of nodes to the statement, or opens a subgraph that will add itself.
    fn operand(&mut self, first: Option<Id<'a>>, expected: &str) -> Result<()> {
        let Some(mut name) = first else {
            let is_subgraph = self.accept("subgraph")? || self.token == Token::Symbol("{");
            return if is_subgraph { self.open_scope() } else { Err(self.unexpected(expected)) };
        };
        let mut nodes = Vec::new();
        loop {
            let node = *self.indices.entry(name.text).or_insert_with_key(|name| {
                self.graph.nodes.push((name.clone(), self.scope.node_defaults.clone()));
                self.graph.nodes.len() as u32 - 1
            });
            self.graph.mentions.push(node);
            nodes.push((node, if self.accept(":")? { Some(self.id("a port")?.into()) } else { None }));
            if self.accept(":")? {
                self.id("a compass point")?;
            }
            if !self.accept(",")? {
                self.scope.operands.push(Operand::Nodes(nodes));
                return Ok(());
            }
            name = self.id("a node after `,`")?;
        }
    }

    fn connect(&mut self, tails: &Operand<'a>, heads: &Operand<'a>, attributes: &Attributes<'a>) -> Result<()> {
        let (tails, heads) = (self.members(tails)?, self.members(heads)?);
        self.budget.spend(tails.len().saturating_mul(heads.len()))?;
        for ((from, port), &(to, _)) in tails.iter().flat_map(|tail| heads.iter().map(move |head| (tail, head))) {
            let (edges, strict) = (&mut self.graph.edges, &mut self.strict_edges);
            let index = strict.as_mut().map_or(edges.len(), |known| *known.entry((*from, to)).or_insert(edges.len()));
            if index == edges.len() {
                edges.push((*from, to, self.scope.edge_defaults.clone()));
            }
            let edge = &mut edges[index].2;
            edge.tail_port = port.clone().or(edge.tail_port.take());
            edge.update(attributes);
        }
        Ok(())
    }

    fn members(&mut self, operand: &Operand<'a>) -> Result<Vec<End<'a>>> {
        let subgraph = match operand {
            Operand::Nodes(nodes) => return Ok(nodes.clone()),
            &Operand::Subgraph(subgraph) => subgraph,
        };
        let Digraph { scopes, mentions, .. } = &self.graph;
        let parts = self.parts[subgraph].iter().map(|&part| &mentions[scopes[part].mentions.clone()]);
        self.budget.spend(parts.clone().map(|part| 1 + part.len()).sum())?;
        let mut seen = HashSet::new();
        Ok(parts.flatten().filter(|&&node| seen.insert(node)).map(|&node| (node, None)).collect())
    }

    /// Any number of attribute lists.
    fn attributes(&mut self) -> Result<Attributes<'a>> {
        let mut attributes = Attributes::default();
        while self.accept("[")? {
            while !self.accept("]")? {
                let key = self.id("an attribute or `]`")?;
                self.expect("=")?;
                attributes.assign(&key.text, self.id("a value")?);
                _ = self.accept(",")? || self.accept(";")?;
            }
        }
        Ok(attributes)
    }

    fn accept(&mut self, symbol: &'static str) -> Result<bool> {
        let found = self.token == Token::Symbol(symbol);
        if found {
            self.token = self.lexer.next()?;
        }
        Ok(found)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.accept(symbol)? { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn optional_id(&mut self) -> Result<Option<Id<'a>>> {
        match mem::replace(&mut self.token, Token::End) {
            Token::Id(id) => {
                self.token = self.lexer.next()?;
                Ok(Some(id))
            }
            other => {
                self.token = other;
                Ok(None)
            }
        }
    }

    fn id(&mut self, expected: &str) -> Result<Id<'a>> {
        self.optional_id()?.ok_or_else(|| self.unexpected(expected))
    }

    fn unexpected(&self, expected: &str) -> Error {
        self.lexer.error(format!("expected {expected}, but found {}", self.token))
    }
}
