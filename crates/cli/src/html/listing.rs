//! The IR at one stage, with its values named after those of the input.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use html_escape::encode_text;
use sheerleg::{Block, Function, Listing, Module, Op, Token, Value};
use sheerleg_flow::IdMap;

use super::recording::ScheduledBlock;

pub struct Stage<'a> {
    pub function: &'a Function,
    module: &'a Module,
    listing: Listing<'a>,
    /// Keeps the keys of its blocks, and of the nodes that it adds, apart from other stages'.
    number: usize,
    values: IdMap<Value, Identity>,
}

#[derive(Default)]
struct Identity {
    /// Empty if it has no result.
    name: String,
    /// Those of the input's values that it stands for, or else one of its own.
    keys: Vec<String>,
}

impl<'a> Stage<'a> {
    /// The input, with the names that `--emit ir` gives.
    pub fn first(module: &'a Module, function: &'a Function) -> Self {
        Self::new(module, function, 0, 'v')
    }

    /// The copy of this stage. The copies of `v7` are `v7`, `v7.2` and so on, and a new value is like `n7`.
    pub fn next(&self, copy: &'a Function, pairs: &[(Value, Value)]) -> Self {
        let mut next = Self::new(self.module, copy, self.number + 1, 'n');
        let (mut origins, mut counts) = (HashMap::<Value, Vec<Value>>::new(), HashMap::<Value, u32>::new());
        for &(original, value) in pairs.iter().filter(|&&(_, value)| !next.values[value].name.is_empty()) {
            origins.entry(value).or_default().push(original);
        }
        for value in next.values.ids() {
            let Some(mut originals) = origins.remove(&value) else { continue };
            let (first, name) = (originals[0], &self.values[originals[0]].name);
            originals.sort_by_key(|&original| (original != first, original));
            originals.dedup();
            let count = *counts.entry(first).and_modify(|count| *count += 1).or_insert(1);
            next.values[value] = Identity {
                name: if count == 1 { name.clone() } else { format!("{name}.{count}") },
                keys: originals.iter().flat_map(|&original| self.values[original].keys.clone()).collect(),
            };
        }
        next
    }

    fn new(module: &'a Module, function: &'a Function, number: usize, letter: char) -> Self {
        let listing = Listing::new(function, module);
        let values = (0..function.nodes().len()).map(|index| Identity {
            name: listing.number(Value::new(index)).map_or(String::new(), |number| format!("{letter}{number}")),
            keys: vec![format!("v{number}-{index}")],
        });
        Stage { function, module, number, values: values.collect(), listing }
    }

    pub fn in_block_order(&self) -> impl Display {
        fmt::from_fn(|f| {
            self.function.blocks().try_for_each(|block| self.write_block(f, block, "", self.function.body(block)))
        })
    }

    pub fn in_order(&self, schedule: &[ScheduledBlock]) -> impl Display {
        fmt::from_fn(move |f| {
            schedule.iter().try_for_each(|ScheduledBlock { block, frequency, nodes }| {
                let note = format!(" <small title=\"estimated runs for each call\">×{frequency:.2}</small>");
                self.write_block(f, *block, &note, nodes.iter().copied())
            })
        })
    }

    fn write_block(
        &self,
        f: &mut Formatter,
        block: Block,
        note: &str,
        nodes: impl Iterator<Item = Value>,
    ) -> fmt::Result {
        let params =
            self.function.params(block).map(|param| format!("{}: {}", self.value(param), self.function[param].ty));
        let params =
            params.reduce(|list, param| list + ", " + &param).map_or(String::new(), |list| format!("({list})"));
        let cold = if self.function.is_cold(block) { " cold" } else { "" };
        writeln!(f, "<div class=\"head\">{}{params}{cold}:{note}</div>", self.block(block))?;
        let addresses = (block == Function::ENTRY).then(|| self.listing.addresses()).into_iter().flatten();
        for node in addresses.chain(nodes).filter(|&node| !matches!(self.function[node].op, Op::Param | Op::Result)) {
            write!(f, "<div class=\"line\" data-keys=\"{}\">", self.keys(&[node]))?;
            self.listing.line(node).iter().try_for_each(|token| match token {
                Token::Text(text) => encode_text(text).fmt(f),
                Token::Value(value) => self.value(*value).fmt(f),
                Token::Block(block) => self.block(*block).fmt(f),
            })?;
            writeln!(f, "</div>")?;
        }
        Ok(())
    }

    /// The keys of some nodes, as an attribute's value.
    pub fn keys(&self, nodes: &[Value]) -> String {
        nodes.iter().flat_map(|&node| &self.values[node].keys).map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    pub fn has_name(&self, value: Value) -> bool {
        !self.values[value].name.is_empty()
    }

    pub fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| write!(f, "<var data-keys=\"{}\">{}</var>", self.keys(&[value]), self.values[value].name))
    }

    pub fn block_key(&self, block: Block) -> String {
        format!("b{}-{}", self.number, block.index())
    }

    pub fn block(&self, block: Block) -> impl Display {
        fmt::from_fn(move |f| write!(f, "<b data-keys=\"{}\">b{}</b>", self.block_key(block), block.index()))
    }
}
