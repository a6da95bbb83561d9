//! Reads a file, and checks that it is of a kind that the command takes.

mod kind;
mod program;
pub mod wat;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use sheerleg_wasm::Budget;

pub use self::kind::Kind;
pub use self::program::{Source, find_in_ir};

/// The WebAssembly JavaScript API's limit on a module. It also keeps every count of a text's parts within 32 bits.
const MOST_BYTES: u64 = 1 << 30;

/// A file's bytes.
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub bytes: Vec<u8>,
    /// What compiling it may cost if it is WebAssembly, unless that is the default.
    pub budget: Option<Budget>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input> {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        let bytes = if path == "-" { read_all(io::stdin(), 0) } else { read_file(path) };
        Ok(Input { bytes: bytes.with_context(|| format!("cannot read {name}"))?, name, budget: None })
    }

    /// The file's kind, which must be one of these, and its text if it has any.
    pub fn one_of(&self, wanted: &[Kind]) -> Result<(Kind, Cow<'_, str>)> {
        let refusal = |found: &str| anyhow!("{}: this is {found}, not {}", self.name, kind::any_of(wanted));
        let foreign = || {
            let format = infer::get(&self.bytes)?.extension().to_uppercase();
            Some(refusal(&format!("a file in the {format} format")))
        };
        let kind = Kind::of_binary(&self.bytes);
        let text = if kind.is_some() { "".into() } else { self.text().map_err(|error| foreign().unwrap_or(error))? };
        let kind = match (kind.or_else(|| Kind::of_text(&text)), kind::after_comments(&text).lines().next()) {
            (Some(kind), _) => kind,
            _ if text.trim().is_empty() => bail!("{}: the file is empty", self.name),
            (None, None) => bail!("{}: the file holds only comments", self.name),
            _ if text.contains('\0') => return Err(foreign().unwrap_or_else(|| refusal("a binary file"))),
            (None, Some(line)) => Kind::of_name(&self.name)
                .filter(|kind| wanted.contains(kind))
                .ok_or_else(|| refusal(&format!("text that starts with {:?}", format!("{line:.40}"))))?,
        };
        ensure!(wanted.contains(&kind), refusal(kind.description()));
        Ok((kind, text))
    }

    /// The text, in UTF-8 or as its byte-order mark says.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(&self.bytes);
        if had_errors {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(self.error_at(&text, offset, &format!("this is not {} text", encoding.name())));
        }
        Ok(text)
    }

    fn error_at(&self, text: &str, offset: usize, message: &str) -> Error {
        let lines = text[..text.floor_char_boundary(offset)].split('\n');
        let column = lines.clone().next_back().map_or(0, |line| line.chars().count()) + 1;
        anyhow!("{}:{}:{column}: {message}", self.name, lines.count())
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "it is a folder");
    read_all(file, metadata.len())
}

/// A pipe or a device has the size 0, and may never end.
fn read_all(source: impl Read, size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= MOST_BYTES {
        bytes.try_reserve_exact(size as usize)?;
        source.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(size.max(bytes.len() as u64) <= MOST_BYTES, "it is larger than {} GiB", MOST_BYTES >> 30);
    Ok(bytes)
}
