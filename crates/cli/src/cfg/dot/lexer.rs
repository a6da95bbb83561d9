//! DOT's tokens.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Error, Result, anyhow};

const KEYWORDS: [&str; 6] = ["strict", "graph", "digraph", "subgraph", "node", "edge"];
const PUNCTUATION: [&str; 10] = ["->", "--", "{", "}", "[", "]", "=", ";", ",", ":"];

/// An identifier, number, quoted string or HTML string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Id<'a> {
    /// Keeps its backslashes, except before a quotation mark or a line break.
    pub text: Cow<'a, str>,
    pub is_html: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Id(Id<'a>),
    /// Punctuation, or a keyword in lower case.
    Symbol(&'static str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "`{:.40}`", id.text.escape_debug().to_string()),
            Self::Symbol(symbol) => write!(f, "`{symbol}`"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}

pub struct Lexer<'a> {
    source: &'a str,
    rest: &'a str,
    /// Where the last token starts.
    start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, rest: source, start: 0 }
    }

    /// The offset of the last token.
    pub fn token_start(&self) -> usize {
        self.start
    }

    /// An error at the last token.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        anyhow!("line {}: {message}", self.source[..self.start].matches('\n').count() + 1)
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        if let Some(symbol) = PUNCTUATION.into_iter().find(|symbol| self.rest.starts_with(symbol)) {
            self.take(symbol.len());
            return Ok(Token::Symbol(symbol));
        }
        // Graphviz would take a no-break space for a letter, which is never what was meant.
        let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii() && !c.is_whitespace();
        let text = match first {
            '"' => self.quoted()?,
            '<' => self.html()?.replace("\r\n", "\n").into(),
            _ if is_letter(first) => {
                let word = self.take_while(0, |c| is_letter(c) || c.is_ascii_digit());
                if let Some(keyword) = KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word)) {
                    return Ok(Token::Symbol(keyword));
                }
                word.into()
            }
            '-' | '.' | '0'..='9' => {
                // Graphviz would split `0x1f` in two with a warning, which is never what was meant.
                let word = self.take_while(1, |c| is_letter(c) || c.is_ascii_digit() || c == '.');
                if word.contains(is_letter) || word.parse::<f64>().is_err() {
                    return Err(self.error(format!("`{word}` is not a number, so it needs quotation marks")));
                }
                word.into()
            }
            _ => return Err(self.error(format!("unexpected character `{}`", first.escape_debug()))),
        };
        if !text.is_empty() && first != '"' && self.rest.starts_with('.') {
            return Err(self.error(format!("a name with a dot after `{text}` needs quotation marks")));
        }
        Ok(Token::Id(Id { text, is_html: first == '<' }))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn take_while(&mut self, skip: usize, test: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.len() - self.rest[skip..].trim_start_matches(test).len())
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.rest = self.rest.trim_start();
            self.start = self.source.len() - self.rest.len();
            if self.rest.starts_with("//") || self.rest.starts_with('#') {
                self.take_while(0, |c| c != '\n' && c != '\r');
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").ok_or_else(|| self.error("this comment is never closed"))?.1;
            } else {
                return Ok(());
            }
        }
    }

    /// One quoted string, or several joined by `+`.
    fn quoted(&mut self) -> Result<Cow<'a, str>> {
        let (mut text, start) = (String::new(), self.start);
        while let Some(inside) = self.rest.strip_prefix('"') {
            self.rest = inside;
            loop {
                text += &self.take_while(0, |c| c != '"' && c != '\\').replace("\r\n", "\n");
                let (bytes, meaning) = match self.rest.as_bytes() {
                    [] => return Err(self.error("this string is never closed")),
                    [b'"', ..] => break,
                    [_, b'"', ..] => (2, "\""),
                    [_, b'\\', ..] => (2, "\\\\"),
                    [_, b'\n', ..] => (2, ""),
                    [_, b'\r', b'\n', ..] => (3, ""),
                    _ => (1, "\\"),
                };
                self.take(bytes);
                text += meaning;
            }
            self.take(1);
            self.skip_blanks()?;
            if !self.rest.starts_with('+') {
                self.start = start;
                return Ok(text.into());
            }
            self.take(1);
            self.skip_blanks()?;
        }
        Err(self.error("expected a quoted string after `+`"))
    }

    fn html(&mut self) -> Result<&'a str> {
        let mut depth = 0;
        let end = self.rest.bytes().position(|byte| {
            depth += isize::from(byte == b'<') - isize::from(byte == b'>');
            depth == 0
        });
        let end = end.ok_or_else(|| self.error("this `<` is never closed"))?;
        Ok(&self.take(end + 1)[1..end])
    }
}
