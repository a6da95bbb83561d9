//! Writing results and messages. A reader that has gone away is no error.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub type Sink<'a> = BufWriter<&'a mut dyn Write>;

/// What writes a result.
pub trait Writer: FnOnce(&mut Sink) -> Result<()> {}

impl<F: FnOnce(&mut Sink) -> Result<()>> Writer for F {}

/// Writes to standard output.
pub fn print(text: impl Display) -> Result<()> {
    save(Path::new("-"), text)
}

/// As [`print`], for what comes in pieces.
pub fn print_with(write: impl Writer) -> Result<()> {
    write_all(io::stdout().lock(), write).map_err(|error| match error.is::<io::Error>() {
        true => error.context("cannot write to standard output"),
        false => error,
    })
}

/// Writes a line to standard error.
pub fn report(message: impl Display) {
    _ = write_all(io::stderr().lock(), |sink| Ok(writeln!(sink, "{message}")?));
}

/// Writes to a file, or to standard output for `-`. If that fails, the previous file is left as it was.
pub fn save(path: &Path, text: impl Display) -> Result<()> {
    save_with(path, |sink| Ok(write!(sink, "{text}")?))
}

/// As [`save`], for what is not text.
pub fn save_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    ensure!(path != "-" || !io::stdout().is_terminal(), "the output is binary; name a file with -o");
    save_with(path, |sink| Ok(sink.write_all(bytes)?))
}

fn save_with(path: &Path, write: impl Writer) -> Result<()> {
    if path == "-" {
        return print_with(write);
    }
    write_to(path, write).with_context(|| format!("cannot write {}", path.display()))
}

fn write_to(path: &Path, write: impl Writer) -> Result<()> {
    let path = follow_links(path)?;
    let previous = fs::metadata(&path);
    let descriptor = path.parent().is_some_and(is_descriptor_folder).then(|| path.file_name()?.to_str());
    match descriptor.flatten() {
        Some("1") => write_all(io::stdout().lock(), write),
        Some("2") => write_all(io::stderr().lock(), write),
        None if previous.as_ref().is_ok_and(Metadata::is_file) => {
            // Renaming alone would overwrite a file that its owner has protected.
            File::options().write(true).open(&path)?;
            replace(&path, previous.ok(), write)
        }
        None if previous.is_err_and(|error| error.kind() == ErrorKind::NotFound) => replace(&path, None, write),
        // A device, a pipe or a file that the shell opened is written to, never replaced.
        _ => write_all(File::options().append(true).open(&path)?, write),
    }
}

/// Where a write to this path would land. Unlike [`fs::canonicalize`], it needs no file there, and it stops at an open
/// descriptor, such as the one that `/dev/stdout` leads to.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        match (path.parent(), fs::read_link(&path)) {
            (Some(folder), Ok(target)) if !is_descriptor_folder(folder) => path = folder.join(target),
            _ => break,
        }
    }
    Ok(path)
}

fn is_descriptor_folder(folder: &Path) -> bool {
    is_same_file(folder, Path::new("/dev/fd"))
}

/// Whether both paths lead to one place.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((fs::canonicalize(one), fs::canonicalize(other)), (Ok(one), Ok(other)) if one == other)
}

fn replace(path: &Path, previous: Option<Metadata>, write: impl Writer) -> Result<()> {
    let temporary = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
    if let Some(previous) = previous {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Each takes a right that this user may lack.
            _ = fchown(&temporary, None, Some(previous.gid()));
            _ = fchown(&temporary, Some(previous.uid()), None);
        }
        temporary.as_file().set_permissions(previous.permissions())?;
    }
    write_all(temporary.as_file(), write)?;
    temporary.as_file().sync_all()?;
    Ok(temporary.persist(path).map(drop).map_err(|failure| failure.error)?)
}

fn write_all(mut sink: impl Write, write: impl Writer) -> Result<()> {
    let mut sink = Sink::with_capacity(1 << 16, &mut sink);
    match write(&mut sink).and_then(|()| Ok(sink.flush()?)) {
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => Ok(()),
        other => other,
    }
}
