//! The text form, `.sir`, which `docs/ir.md` describes.

mod atomics;
mod body;
mod bulk;
mod data;
mod instructions;
mod lexer;
mod listing;
mod literals;
mod parse;
mod print;
mod speculation;
mod vectors;

use std::fmt;

pub use listing::{Listing, Token};

use crate::{Narrow, Pinned};

/// The version that a file's first line states.
const VERSION: u32 = 1;

const PINNED: [(Pinned, &str); 2] = [(Pinned::Context, "context"), (Pinned::MemoryBase, "memory_base")];

fn narrow_name(narrow: Narrow) -> String {
    format!("{}{}", if narrow.is_signed() { 's' } else { 'u' }, narrow.bits())
}

fn narrow_named(name: &str) -> Option<Narrow> {
    Narrow::ALL.into_iter().find(|&narrow| narrow_name(narrow) == name)
}

/// The first mistake in a `.sir` text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    line: usize,
    column: usize,
    offset: usize,
    message: String,
}

impl ParseError {
    fn new(text: &str, offset: usize, message: String) -> Self {
        let before = text[..offset].trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = before.split(['\n', '\r']);
        let column = lines.clone().next_back().map_or(0, |line| line.chars().count()) + 1;
        ParseError { line: lines.count(), column, offset, message }
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column, in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The same place, in bytes from the start of the text.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

fn hint_name(likely: bool) -> &'static str {
    if likely { "likely" } else { "unlikely" }
}
