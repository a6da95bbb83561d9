//! DOT's grammar, and the few attributes that matter to control flow.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Error, Result};

use super::lexer::{Id, Lexer, Token};

/// Subgraphs are parsed by recursion.
const DEEPEST_SUBGRAPH: usize = 500;

/// Edges between subgraphs multiply, so a short file could otherwise ask for any amount of memory.
const MOST_EDGES: usize = 20_000_000;

#[derive(Clone, Debug, Default)]
pub struct Attributes<'a> {
    pub label: Option<Rc<Id<'a>>>,
    pub color: Option<Rc<Id<'a>>>,
    pub tail_port: Option<Rc<Id<'a>>>,
    pub is_record: bool,
    pub is_invisible: bool,
}

type Assignment<'a> = (Id<'a>, Rc<Id<'a>>);

impl<'a> Attributes<'a> {
    fn assign(&mut self, assignments: &[Assignment<'a>]) {
        for (key, value) in assignments {
            match &*key.text {
                "label" => self.label = Some(value.clone()),
                "color" => self.color = Some(value.clone()),
                "tailport" => self.tail_port = Some(value.clone()),
                "shape" => self.is_record = matches!(&*value.text, "record" | "Mrecord"),
                "style" => {
                    self.is_invisible = value.text.split([',', ' ']).any(|style| matches!(style, "invis" | "invisible"))
                }
                _ => {}
            }
        }
    }
}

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
}

/// What a scope passes to the statements in it.
#[derive(Clone, Default)]
struct Defaults<'a> {
    node: Attributes<'a>,
    edge: Attributes<'a>,
    depth: usize,
}

/// One side of an edge statement.
enum Operand<'a> {
    /// Each with its port.
    Nodes(Vec<(u32, Option<Rc<Id<'a>>>)>),
    /// An index into `scopes`.
    Subgraph(usize),
}

pub fn parse(source: &str) -> Result<Vec<Digraph<'_>>> {
    let mut lexer = Lexer::new(source);
    let (mut token, mut graphs) = (lexer.next()?, Vec::new());
    loop {
        let mut parser = Parser {
            lexer,
            token,
            graph: Digraph::default(),
            indices: HashMap::new(),
            named_scopes: HashMap::new(),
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

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    graph: Digraph<'a>,
    indices: HashMap<Cow<'a, str>, u32>,
    /// A subgraph may be opened again under the same name.
    named_scopes: HashMap<Cow<'a, str>, Vec<usize>>,
    /// In a strict graph, the one edge between each pair.
    strict_edges: Option<HashMap<(u32, u32), usize>>,
}

impl<'a> Parser<'a> {
    fn digraph(&mut self) -> Result<()> {
        self.strict_edges = self.accept("strict")?.then(HashMap::new);
        if self.token == Token::Symbol("graph") {
            return Err(self.lexer.error("this graph is undirected, but control flow needs a `digraph`"));
        }
        self.expect("digraph")?;
        self.scope(Defaults::default())?;
        self.accept(";").map(drop)
    }

    /// An optional name, then statements in braces.
    fn scope(&mut self, mut defaults: Defaults<'a>) -> Result<usize> {
        if defaults.depth > DEEPEST_SUBGRAPH {
            return Err(self.lexer.error(format!("subgraphs are nested more than {DEEPEST_SUBGRAPH} deep")));
        }
        let (name, first) = (self.optional_id()?.map(|id| id.text), self.graph.mentions.len());
        let mut own = Attributes::default();
        self.expect("{")?;
        while !self.accept("}")? {
            if self.accept("graph")? {
                own.assign(&self.assignments()?);
            } else if self.accept("node")? {
                defaults.node.assign(&self.assignments()?);
            } else if self.accept("edge")? {
                defaults.edge.assign(&self.assignments()?);
            } else if !self.accept(";")? {
                match self.optional_id()? {
                    Some(key) if self.accept("=")? => own.assign(&[(key, self.id("a value")?.into())]),
                    first => self.nodes_or_edges(first, &defaults)?,
                }
            }
        }
        let (index, mentions) = (self.graph.scopes.len(), first..self.graph.mentions.len());
        if let Some(name) = &name {
            self.named_scopes.entry(name.clone()).or_default().push(index);
        }
        self.graph.scopes.push(Scope { name, label: own.label, mentions, depth: defaults.depth });
        Ok(index)
    }

    fn nodes_or_edges(&mut self, first: Option<Id<'a>>, defaults: &Defaults<'a>) -> Result<()> {
        let mut operands = vec![self.operand(first, defaults, "a statement or `}`")?];
        while self.accept("->")? {
            let name = self.optional_id()?;
            operands.push(self.operand(name, defaults, "a node after `->`")?);
        }
        if self.token == Token::Symbol("--") {
            return Err(self.lexer.error("`--` is an undirected edge; a digraph needs `->`"));
        }
        let assignments = self.assignments()?;
        match &operands[..] {
            [Operand::Nodes(nodes)] => {
                nodes.iter().for_each(|&(node, _)| self.graph.nodes[node as usize].1.assign(&assignments));
                Ok(())
            }
            _ => {
                operands.windows(2).try_for_each(|pair| self.connect(&pair[0], &pair[1], &defaults.edge, &assignments))
            }
        }
    }

    fn operand(&mut self, first: Option<Id<'a>>, defaults: &Defaults<'a>, expected: &str) -> Result<Operand<'a>> {
        let Some(mut name) = first else {
            if !self.accept("subgraph")? && self.token != Token::Symbol("{") {
                return Err(self.unexpected(expected));
            }
            return Ok(Operand::Subgraph(self.scope(Defaults { depth: defaults.depth + 1, ..defaults.clone() })?));
        };
        let mut nodes = Vec::new();
        loop {
            let node = *self.indices.entry(name.text).or_insert_with_key(|name| {
                self.graph.nodes.push((name.clone(), defaults.node.clone()));
                self.graph.nodes.len() as u32 - 1
            });
            self.graph.mentions.push(node);
            nodes.push((node, if self.accept(":")? { Some(self.id("a port")?.into()) } else { None }));
            if self.accept(":")? {
                self.id("a compass point")?;
            }
            if !self.accept(",")? {
                return Ok(Operand::Nodes(nodes));
            }
            name = self.id("a node after `,`")?;
        }
    }

    fn connect(
        &mut self,
        tails: &Operand<'a>,
        heads: &Operand<'a>,
        defaults: &Attributes<'a>,
        assignments: &[Assignment<'a>],
    ) -> Result<()> {
        let (tails, heads) = (self.members(tails), self.members(heads));
        if self.graph.edges.len() + tails.len().saturating_mul(heads.len()) > MOST_EDGES {
            return Err(self.lexer.error(format!("the graph has more than {MOST_EDGES} edges")));
        }
        for ((from, port), &(to, _)) in tails.iter().flat_map(|tail| heads.iter().map(move |head| (tail, head))) {
            let edges = &mut self.graph.edges;
            let index = self
                .strict_edges
                .as_mut()
                .map_or(edges.len(), |known| *known.entry((*from, to)).or_insert(edges.len()));
            if index == edges.len() {
                edges.push((*from, to, defaults.clone()));
            }
            let attributes = &mut edges[index].2;
            attributes.tail_port = port.clone().or(attributes.tail_port.take());
            attributes.assign(assignments);
        }
        Ok(())
    }

    fn members(&self, operand: &Operand<'a>) -> Vec<(u32, Option<Rc<Id<'a>>>)> {
        let scope = match operand {
            Operand::Nodes(nodes) => return nodes.clone(),
            Operand::Subgraph(scope) => scope,
        };
        let Digraph { scopes, mentions, .. } = &self.graph;
        let parts = scopes[*scope].name.as_ref().map_or(std::slice::from_ref(scope), |name| &self.named_scopes[name]);
        let mut seen = HashSet::new();
        let nodes = parts.iter().flat_map(|&part| &mentions[scopes[part].mentions.clone()]);
        nodes.filter(|&&node| seen.insert(node)).map(|&node| (node, None)).collect()
    }

    /// Any number of attribute lists.
    fn assignments(&mut self) -> Result<Vec<Assignment<'a>>> {
        let mut assignments = Vec::new();
        while self.accept("[")? {
            while !self.accept("]")? {
                let key = self.id("an attribute or `]`")?;
                self.expect("=")?;
                assignments.push((key, self.id("a value")?.into()));
                _ = self.accept(",")? || self.accept(";")?;
            }
        }
        Ok(assignments)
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
