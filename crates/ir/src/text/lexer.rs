//! Splits text into tokens, and steps through them.

use std::borrow::Cow;
use std::fmt;

use super::ParseError;
use crate::Type;

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Quoted,
    Number,
    Symbol,
    LineEnd,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::LineEnd => f.write_str("the end of the line"),
            Kind::End => f.write_str("the end of the file"),
            _ => write!(f, "`{}`", self.text),
        }
    }
}

/// A name, and the token that spelled it.
pub(super) struct Name<'a> {
    pub text: Cow<'a, str>,
    pub token: Token<'a>,
}

/// A place in a text. Copying it looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    source: &'a str,
    pub next: Token<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut cursor = Cursor::at(source, source.len() - source.trim_start_matches('\u{feff}').len());
        cursor.skip_blank_lines();
        cursor
    }

    fn at(source: &'a str, offset: usize) -> Self {
        Cursor { source, next: token_at(source, offset) }
    }

    /// A cursor at another offset of the same text.
    pub fn moved_to(&self, offset: usize) -> Self {
        Cursor::at(self.source, offset)
    }

    pub fn advance(&mut self) -> Token<'a> {
        let following = token_at(self.source, self.next.offset + self.next.text.len());
        std::mem::replace(&mut self.next, following)
    }

    pub fn error<T>(&self, at: Token, message: impl Into<String>) -> Parsed<T> {
        Err(ParseError::new(self.source, at.offset, message.into()))
    }

    pub fn expected<T>(&self, wanted: impl fmt::Display) -> Parsed<T> {
        match self.next.text {
            "\"" => self.error(self.next, "this quoted name is not closed on its line"),
            _ => self.error(self.next, format!("expected {wanted}, found {}", self.next)),
        }
    }

    /// Takes the next token if it is this word or symbol.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(format_args!("`{text}`")) }
    }

    /// Takes the next token if `recognize` knows it.
    pub fn take<T>(&mut self, recognize: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        recognize(self.next.text).inspect(|_| _ = self.advance())
    }

    pub fn require<T>(&mut self, wanted: &str, recognize: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        self.take(recognize).map_or_else(|| self.expected(wanted), Ok)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.require("a type (i32, i64, f32, f64, v128, ref or funcref)", type_named)
    }

    pub fn name(&mut self, wanted: impl fmt::Display) -> Parsed<Name<'a>> {
        let token = self.next;
        let text = match token.kind {
            Kind::Word if type_named(token.text).is_none() => Cow::Borrowed(token.text),
            Kind::Quoted => match unescape(&token.text[1..token.text.len() - 1]) {
                Some(text) => Cow::Owned(text),
                None => return self.error(token, r#"a quoted name may only have the escapes \\, \" and \u{HEX}"#),
            },
            Kind::Word | Kind::Number => return self.unquoted(wanted),
            _ => return self.expected(wanted),
        };
        self.advance();
        Ok(Name { text, token })
    }

    /// The error for a type or a number where a name belongs.
    pub fn unquoted<T>(&self, wanted: impl fmt::Display) -> Parsed<T> {
        let (token, text) = (self.next, self.next.text);
        self.error(token, format!("expected {wanted}, found {token}; to use that as a name, quote it: \"{text}\""))
    }

    /// Takes the type before a number. One with nothing after it was probably meant as a name.
    pub fn stated_type(&mut self) -> Option<Type> {
        let mut ahead = *self;
        let ty = ahead.take(type_named).filter(|_| !ahead.at_line_end() && ahead.next.kind != Kind::Symbol)?;
        *self = ahead;
        Some(ty)
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.next.kind, Kind::LineEnd | Kind::End)
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return self.expected("the end of the line");
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Moves to the next line that has a token, and gives the last token passed.
    pub fn skip_line(&mut self) -> Token<'a> {
        let mut last = self.advance();
        while !self.at_line_end() {
            last = self.advance();
        }
        self.skip_blank_lines();
        last
    }

    pub fn skip_blank_lines(&mut self) {
        while self.next.kind == Kind::LineEnd {
            self.advance();
        }
    }

    /// Moves past the comma after an item of a bracketed list, and says whether another item follows rather than
    /// `close`. Lines may break anywhere between items.
    pub fn has_item(&mut self, is_first: bool, close: &str) -> Parsed<bool> {
        let before = *self;
        let separated = is_first || self.eat(",");
        self.skip_blank_lines();
        match self.eat(close) {
            false if !separated => before.expected(format_args!("`,` or `{close}`")),
            closed => Ok(!closed),
        }
    }

    /// Reads items up to a closing parenthesis.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.has_item(items.is_empty(), ")")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads `name: type`.
    pub fn typed_name(&mut self) -> Parsed<(Name<'a>, Type)> {
        let name = self.name("a name")?;
        self.expect(":")?;
        Ok((name, self.ty()?))
    }
}

/// Counts lines for a cursor that only moves forward.
#[derive(Default)]
pub(super) struct Lines {
    offset: usize,
    breaks: u32,
}

impl Lines {
    /// The line of the cursor's next token, from 1.
    pub fn at(&mut self, cursor: &Cursor) -> u32 {
        let passed = &cursor.source[std::mem::replace(&mut self.offset, cursor.next.offset)..cursor.next.offset];
        self.breaks += (passed.matches(['\n', '\r']).count() - passed.matches("\r\n").count()) as u32;
        self.breaks + 1
    }
}

pub(super) fn type_named(text: &str) -> Option<Type> {
    Type::ALL.into_iter().find(|ty| ty.name() == text)
}

/// Whether a name can be written without quotes.
pub(super) fn is_plain(name: &str) -> bool {
    let token = token_at(name, 0);
    token.kind == Kind::Word && token.text == name && type_named(name).is_none()
}

fn token_at(source: &str, offset: usize) -> Token<'_> {
    let is_line_end = |c| c == '\n' || c == '\r';
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    let mut rest = source[offset..].trim_start_matches(|c: char| c.is_whitespace() && !is_line_end(c));
    if rest.starts_with("//") {
        rest = rest.trim_start_matches(|c| !is_line_end(c));
    }
    let word_end = |from: usize| rest[from..].find(|c| !is_word(c)).map_or(rest.len(), |length| from + length);
    let (kind, length) = match rest.chars().next() {
        None => (Kind::End, 0),
        Some('\n' | '\r') => (Kind::LineEnd, 1),
        Some('"') => quoted_length(rest).map_or((Kind::Symbol, 1), |length| (Kind::Quoted, length)),
        Some('-') if rest.starts_with("->") => (Kind::Symbol, 2),
        Some('-' | '+' | '0'..='9') => {
            let end = word_end(1);
            let has_signed_exponent = rest[..end].ends_with(['e', 'E']) && rest[end..].starts_with(['-', '+']);
            (Kind::Number, if has_signed_exponent { word_end(end + 1) } else { end })
        }
        Some(c) if is_word(c) => {
            let end = word_end(0);
            (if matches!(&rest[..end], "nan" | "inf") { Kind::Number } else { Kind::Word }, end)
        }
        Some(c) => (Kind::Symbol, c.len_utf8()),
    };
    Token { kind, text: &rest[..length], offset: source.len() - rest.len() }
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let mut line = text.char_indices().skip(1).take_while(|&(_, c)| c != '\n' && c != '\r');
    let (end, _) = line.find(|&(_, c)| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })?;
    Some(end + 1)
}

fn unescape(mut rest: &str) -> Option<String> {
    let mut name = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        name.push_str(plain);
        if escape.starts_with(['\\', '"']) {
            name.push_str(&escape[..1]);
            rest = &escape[1..];
        } else {
            let (digits, after) = escape.strip_prefix("u{")?.split_once('}')?;
            name.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            rest = after;
        }
    }
    Some(name + rest)
}
