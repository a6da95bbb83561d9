//! Files in a folder that other users can write to.

use std::fs::{File, OpenOptions};
use std::io;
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
