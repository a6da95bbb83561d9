//! The text form line by line, for viewers that name or link values in their own way.

use std::collections::HashMap;
use std::fmt;

use super::print::{Printer, addresses};
use crate::{Block, Function, Module, Value};

/// Sets values and blocks apart in a line. A control character in a name is escaped, so it occurs nowhere else.
const FENCE: &str = "\u{1}";

/// A part of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// Anything but the name of a value or block.
    Text(String),
    /// A value, defined or used.
    Value(Value),
    /// The target of an edge.
    Block(Block),
}

/// The lines of a function's text form.
pub struct Listing<'a> {
    function: &'a Function,
    printer: Printer<'a>,
    by_number: HashMap<u32, Value>,
}

impl<'a> Listing<'a> {
    /// The module names the function's callees, and need not hold the function itself.
    pub fn new(function: &'a Function, module: &'a Module) -> Self {
        let printer = Printer { fence: FENCE, ..Printer::new(function, Some(module)) };
        let by_number = printer.numbers.iter().map(|(value, &number)| (number, value)).collect();
        Listing { function, printer, by_number }
    }

    /// The number in a value's name. Numbers, and nodes without a result, have none.
    pub fn number(&self, value: Value) -> Option<u32> {
        self.printer.numbers.get(value).copied().filter(|&number| number != u32::MAX)
    }

    /// The constants that have lines, which come before the entry block's own.
    pub fn addresses(&self) -> impl Iterator<Item = Value> {
        addresses(self.function)
    }

    /// The line of an address, or of a node in a block's body. A call's line defines its results.
    pub fn line(&self, node: Value) -> Vec<Token> {
        let block = self.function.home(node).unwrap_or(Function::ENTRY);
        let text = fmt::from_fn(|f| self.printer.line(f, block, node)).to_string();
        let tokens = text.trim().split(FENCE).enumerate().map(|(index, part)| {
            let number = || part[1..].parse::<u32>().expect("a name ends in its number");
            match index % 2 {
                0 => Token::Text(part.to_owned()),
                _ if part.starts_with('v') => Token::Value(self.by_number[&number()]),
                _ => Token::Block(Block::new(number() as usize)),
            }
        });
        tokens.collect()
    }
}
