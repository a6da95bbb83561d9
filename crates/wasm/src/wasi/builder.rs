//! Choosing what a guest may see.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Instant;

use cap_std::fs::Dir;
use rustix::stdio;

use super::Wasi;
use super::descriptor::{Descriptor, Directory, Table};
use super::stream::{Role, Source, Stream};

/// Describes a [`Wasi`]. Nothing is opened or checked before [`Builder::build`].
#[derive(Debug, Default)]
#[must_use]
pub struct Builder {
    args: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    dirs: Vec<(PathBuf, String)>,
    stdin: Option<OwnedFd>,
    stdout: Option<OwnedFd>,
    stderr: Option<OwnedFd>,
    inherit_stdio: bool,
}

impl Builder {
    /// Appends arguments. By convention the first is the program's name.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable, replacing any earlier value.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let name = name.into();
        self.environment.retain(|(earlier, _)| *earlier != name);
        self.environment.push((name, value.into()));
        self
    }

    /// Lets the guest read and change everything beneath the folder `host`, which it knows as `guest`.
    pub fn dir(mut self, host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        self.dirs.push((host.into(), guest.into()));
        self
    }

    /// Shares this process's standard input, output and error, except those given by the methods below.
    pub fn inherit_stdio(mut self) -> Self {
        self.inherit_stdio = true;
        self
    }

    /// Takes the guest's standard input from a file or a pipe.
    pub fn stdin(mut self, source: impl Into<OwnedFd>) -> Self {
        self.stdin = Some(source.into());
        self
    }

    /// Sends the guest's standard output to a file or a pipe, unbuffered.
    pub fn stdout(mut self, sink: impl Into<OwnedFd>) -> Self {
        self.stdout = Some(sink.into());
        self
    }

    /// Sends the guest's standard error to a file or a pipe, unbuffered.
    pub fn stderr(mut self, sink: impl Into<OwnedFd>) -> Self {
        self.stderr = Some(sink.into());
        self
    }

    /// Opens the folders.
    ///
    /// # Errors
    ///
    /// Names a folder that cannot be opened, text that holds a NUL byte, or a variable whose name is empty or
    /// holds `=`.
    pub fn build(self) -> io::Result<Wasi> {
        let mut descriptors = Table::default();
        for (given, own, role) in [
            (self.stdin, stdio::stdin(), Role::Input),
            (self.stdout, stdio::stdout(), Role::Output),
            (self.stderr, stdio::stderr(), Role::Error),
        ] {
            let source = match given {
                Some(given) => Source::Given(given),
                None if self.inherit_stdio => Source::Inherited(own),
                None => Source::Nothing,
            };
            descriptors.insert(Descriptor::Stream(Stream::new(source, role)));
        }
        for (path, name) in self.dirs {
            let host = Dir::open_ambient_dir(&path, cap_std::ambient_authority())
                .map_err(|error| io::Error::new(error.kind(), format!("cannot open the folder {path:?}: {error}")))?;
            descriptors.insert(Descriptor::Directory(Directory { host, preopened_as: Some(name), listing: None }));
        }
        Ok(Wasi {
            args: self.args.iter().map(|arg| c_string("argument", arg)).collect::<Result<_, _>>()?,
            environment: self.environment.into_iter().map(assignment).collect::<Result<_, _>>()?,
            descriptors,
            started: Instant::now(),
        })
    }
}

fn assignment((name, value): (OsString, OsString)) -> io::Result<CString> {
    if name.is_empty() || name.as_bytes().contains(&b'=') {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("{name:?} cannot name an environment variable")));
    }
    c_string("environment variable", &[name, value].join(OsStr::new("=")))
}

fn c_string(role: &str, text: &OsStr) -> io::Result<CString> {
    CString::new(text.as_bytes())
        .map_err(|_| io::Error::new(ErrorKind::InvalidInput, format!("the {role} {text:?} holds a NUL byte")))
}
