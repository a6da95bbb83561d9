//! Splits source into tokens. It works on bytes, so comments may be in any encoding.

use std::ffi::CString;

use crate::error::Error;
use crate::value::Value;

#[derive(Clone, Copy)]
pub enum Class {
    Name,
    Number(Value),
    /// A keyword, a symbol or the end.
    Fixed,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub line: u32,
}

pub const END: &str = "<eof>";

const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local", "nil",
    "not", "or", "repeat", "return", "then", "true", "until", "while",
];

/// Each comes before its prefixes.
const SYMBOLS: [&str; 33] = [
    "...", "..", "::", "<<", ">>", "//", "==", "~=", "<=", ">=", "+", "-", "*", "/", "%", "^", "#", "&", "~", "|", "<",
    ">", "=", "(", ")", "{", "}", "[", "]", ";", ":", ",", ".",
];

pub fn tokens(source: &[u8]) -> Result<Vec<Token<'_>>, Error> {
    if matches!(source, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(Error::at(1, "the file is in UTF-16; save it as UTF-8"));
    }
    let mut lexer = Lexer { rest: source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source), line: 1 };
    if lexer.rest.starts_with(b"#") {
        lexer.skip_line();
    }
    let mut tokens = Vec::new();
    loop {
        lexer.skip_blanks()?;
        let (class, text) = lexer.token()?;
        tokens.push(Token { class, text, line: lexer.line });
        if text == END {
            return Ok(tokens);
        }
    }
}

struct Lexer<'a> {
    rest: &'a [u8],
    line: u32,
}

impl<'a> Lexer<'a> {
    fn token(&mut self) -> Result<(Class, &'a str), Error> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        match *self.rest {
            [] => Ok((Class::Fixed, END)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let exponent = if matches!(self.rest, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
                let is_sign = |last: u8, byte| last.to_ascii_lowercase() == exponent && matches!(byte, b'+' | b'-');
                let text = self.take(|last, byte| is_word(byte) || byte == b'.' || is_sign(last, byte));
                let value = number(text).ok_or_else(|| Error::at(self.line, format!("malformed number near '{text}'")));
                Ok((Class::Number(value?), text))
            }
            [first, ..] if is_word(first) => {
                let text = self.take(|_, byte| is_word(byte));
                Ok((if KEYWORDS.contains(&text) { Class::Fixed } else { Class::Name }, text))
            }
            [b'"' | b'\'', ..] | [b'[', b'[' | b'=', ..] => Err(Error::unsupported(self.line, "string")),
            [first, ..] => {
                let Some(symbol) = SYMBOLS.into_iter().find(|symbol| self.rest.starts_with(symbol.as_bytes())) else {
                    return Err(Error::at(self.line, format!("unexpected symbol near '{}'", first.escape_ascii())));
                };
                self.rest = &self.rest[symbol.len()..];
                Ok((Class::Fixed, symbol))
            }
        }
    }

    /// Takes one ASCII byte, then each that may follow the one before it.
    fn take(&mut self, follows: impl Fn(u8, u8) -> bool) -> &'a str {
        let length = 1 + self.rest.windows(2).take_while(|pair| follows(pair[0], pair[1])).count();
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        str::from_utf8(text).expect("tokens are ASCII")
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            match self.rest {
                [b' ' | b'\t'..=b'\r', ..] => self.skip_character(),
                [b'-', b'-', b'[', rest @ ..] => {
                    let level = rest.iter().take_while(|&&byte| byte == b'=').count();
                    if rest.get(level) == Some(&b'[') { self.skip_long_comment(level)? } else { self.skip_line() }
                }
                [b'-', b'-', ..] => self.skip_line(),
                _ => return Ok(()),
            }
        }
    }

    fn skip_long_comment(&mut self, level: usize) -> Result<(), Error> {
        let (closer, start) = (format!("]{}]", "=".repeat(level)), self.line);
        while !self.rest.starts_with(closer.as_bytes()) {
            if self.rest.is_empty() {
                return Err(Error::at(self.line, format!("unfinished long comment (starting at line {start})")));
            }
            self.skip_character();
        }
        self.rest = &self.rest[closer.len()..];
        Ok(())
    }

    fn skip_line(&mut self) {
        while !matches!(self.rest, [] | [b'\n' | b'\r', ..]) {
            self.skip_character();
        }
    }

    fn skip_character(&mut self) {
        self.line += u32::from(matches!(self.rest[0], b'\n' | b'\r'));
        let is_pair = matches!(self.rest, [b'\r', b'\n', ..] | [b'\n', b'\r', ..]);
        self.rest = &self.rest[1 + usize::from(is_pair)..];
    }
}

/// A hexadecimal integer wraps, and a decimal one that does not fit is a float.
fn number(text: &str) -> Option<Value> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X")).filter(|digits| !digits.is_empty());
    let append = |sum: i64, digit: char| Some(sum << 4 | i64::from(digit.to_digit(16)?));
    if let Some(int) = hex.and_then(|digits| digits.chars().try_fold(0, append)).or(text.parse().ok()) {
        return Some(Value::int(int));
    }
    let (text, mut end) = (CString::new(text).ok()?, std::ptr::null_mut());
    // SAFETY: the text ends in NUL, and `strtod` leaves `end` within it.
    let (float, next) = unsafe { (libc::strtod(text.as_ptr(), &mut end), *end) };
    (next == 0).then(|| Value::float(float))
}
