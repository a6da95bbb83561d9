//! Writing results and messages. A reader that has gone away is no error.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// What writes a result.
trait Writer: FnOnce(&mut dyn Write) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write) -> io::Result<()>> Writer for F {}

/// Writes to standard output.
pub fn print(text: impl Display) -> Result<()> {
    print_with(|sink| write!(sink, "{text}"))
}

fn print_with(write: impl Writer) -> Result<()> {
    match write_all(io::stdout().lock(), write) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error.
pub fn report(message: impl Display) {
    _ = write_all(io::stderr().lock(), |sink| writeln!(sink, "{message}"));
}

/// Writes to a file, or to standard output for `-`. If that fails, the previous file is left as it was.
pub fn save(path: &Path, text: impl Display) -> Result<()> {
    save_with(path, |sink| write!(sink, "{text}"))
}

/// As [`save`], for what is not text.
pub fn save_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    save_with(path, |sink| sink.write_all(bytes))
}

fn save_with(path: &Path, write: impl Writer) -> Result<()> {
    if path == "-" {
        return print_with(write);
    }
    replace(path, write).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, write: impl Writer) -> io::Result<()> {
    let previous = fs::metadata(path).ok();
    if previous.as_ref().is_some_and(|previous| !previous.is_file()) {
        // A device or a pipe is written to, never replaced.
        return write_all(File::options().write(true).open(path)?, write);
    }
    let path = if previous.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = path.parent().unwrap_or(&path);
    let temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(previous) = previous {
        temporary.as_file().set_permissions(previous.permissions())?;
    }
    write_all(temporary.as_file(), write)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&path).map(drop).map_err(|failure| failure.error)
}

fn write_all(sink: impl Write, write: impl Writer) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    write(&mut sink)?;
    sink.flush()
}
