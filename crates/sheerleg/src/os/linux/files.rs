//! Files in a folder that other users can write to.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// Opens or creates a private file. It refuses a link, a pipe or another user's file that waits under the name.
pub(crate) fn append_to_own_file(path: &str) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(flags).open(path)?;
    let found = file.metadata()?;
    // SAFETY: `geteuid` has no precondition.
    let is_own = found.is_file() && found.nlink() == 1 && found.uid() == unsafe { libc::geteuid() };
    if is_own { Ok(file) } else { Err(io::Error::other(format!("{path} is not this user's own plain file"))) }
}

/// Whether the process has another descriptor for the same file.
pub(crate) fn is_open_elsewhere(file: &File) -> bool {
    let identity = |found: io::Result<fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    let (own_number, own) = (file.as_raw_fd().to_string(), identity(file.metadata()));
    let mut descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    descriptors.any(|other| other.file_name() != *own_number && identity(fs::metadata(other.path())) == own)
}
