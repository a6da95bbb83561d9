//! Reads a file, and tells by its content what kind of program it holds.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use sheerleg::{Declaration, FuncId, Module, ParseError};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};

use crate::cfg::graph::choices;

const WASM_MAGIC: &[u8] = b"\0asm";

/// A file's bytes.
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// What `run` and `compile` take.
pub enum Source<'a> {
    /// A module in the binary format, not yet validated.
    Wasm(Cow<'a, [u8]>),
    Ir(Module),
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input> {
        let (name, bytes) = if path == "-" {
            let mut bytes = Vec::new();
            ("<stdin>".to_owned(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), fs::read(path))
        };
        Ok(Input { bytes: bytes.with_context(|| format!("cannot read {name}"))?, name })
    }

    /// The text, in UTF-8 or as its byte-order mark says.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        ensure!(!self.bytes.starts_with(WASM_MAGIC), "{}: this is a binary WebAssembly module, not text", self.name);
        let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(&self.bytes);
        if had_errors {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let message = format!("this is neither {} text nor a binary WebAssembly module", encoding.name());
            return Err(self.error_at(&text, offset, &message));
        }
        Ok(text)
    }

    /// Takes the file as `.wasm`, `.wat` or `.sir`.
    pub fn source(&self) -> Result<Source<'_>> {
        if self.bytes.starts_with(WASM_MAGIC) {
            return Ok(Source::Wasm(Cow::Borrowed(&self.bytes)));
        }
        let text = self.text()?;
        let starts = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| text.trim_start().starts_with(prefix));
        if text.trim_start().is_empty() {
            bail!("{}: the file is empty", self.name)
        } else if self.name.ends_with(".wat") && !starts(["sir", "//"]) || starts(["(", ";;"]) {
            let encode = |buffer: ParseBuffer| parser::parse::<wast::Wat>(&buffer)?.encode();
            let bytes = wat_buffer(&text).and_then(encode).map_err(|error| self.wat_error(&text, &error))?;
            Ok(Source::Wasm(Cow::Owned(bytes)))
        } else if self.name.ends_with(".sir") || starts(["sir", "//"]) {
            text.parse().map(Source::Ir).map_err(|error: ParseError| anyhow!("{}:{error}", self.name))
        } else {
            bail!("{}: this is not WebAssembly (.wasm, .wat) or Sheerleg's IR (.sir)", self.name)
        }
    }

    /// The file's functions as IR, and the id of the one that is named, if one is.
    pub fn ir(&self, function: Option<&str>) -> Result<(Module, Option<FuncId>)> {
        let (module, wasm) = match self.source()? {
            Source::Ir(module) => (module, None),
            Source::Wasm(bytes) => (sheerleg_wasm::Module::translate(&bytes).context(self.name.clone())?, Some(bytes)),
        };
        // Only a compiled module knows its exports.
        let exported = |name| sheerleg_wasm::Module::new(wasm.as_ref()?).ok()?.find_function(name);
        let find = |name| find_in_ir(&module, name).or_else(|| exported(name)).ok_or_else(|| self.no_function(name));
        let id = function.map(find).transpose()?;
        Ok((module, id))
    }

    /// The file's functions as IR, and the one that is named or is the only one. It has a body.
    pub fn one_function(&self, function: Option<&str>) -> Result<(Module, FuncId)> {
        let (module, chosen) = self.ir(function)?;
        // The Wasm front end adds stubs of its own.
        let is_own = |declared: &Declaration| declared.body().is_some() && !declared.name().starts_with("sheerleg.");
        let defined: Vec<_> = module.iter().filter(|(_, declared)| is_own(declared)).collect();
        let id = match (chosen, &defined[..]) {
            (Some(id), _) | (None, &[(id, _)]) => id,
            (None, []) => bail!("{}: no function has a body", self.name),
            (None, _) => {
                let names = choices(defined.iter().map(|(_, declared)| declared.name()));
                bail!("{}: choose a function with --function{names}", self.name)
            }
        };
        ensure!(module[id].body().is_some(), "{}: `{}` is an import, with no body", self.name, module[id].name());
        Ok((module, id))
    }

    pub fn no_function(&self, name: &str) -> Error {
        anyhow!("{}: there is no function `{}`", self.name, name.escape_debug())
    }

    pub fn wat_error(&self, text: &str, error: &wast::Error) -> Error {
        self.error_at(text, error.span().offset(), &error.message())
    }

    fn error_at(&self, text: &str, offset: usize, message: &str) -> Error {
        let lines = text[..text.floor_char_boundary(offset)].split('\n');
        let column = lines.clone().next_back().map_or(0, |line| line.chars().count()) + 1;
        anyhow!("{}:{}:{column}: {message}", self.name, lines.count())
    }
}

/// The function with this name, or else with this index.
pub fn find_in_ir(module: &Module, name: &str) -> Option<FuncId> {
    module.find(name).or_else(|| name.parse().ok().filter(|&index| index < module.len()).map(FuncId::new))
}

/// Readies WebAssembly text for parsing, with every character that the specification allows.
pub fn wat_buffer(text: &str) -> Result<ParseBuffer<'_>, wast::Error> {
    let mut lexer = Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    ParseBuffer::new_with_lexer(lexer)
}
