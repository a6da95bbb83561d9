//! Opening, creating, linking and removing by path.
//!
//! Every path goes to a `cap_std::fs::Dir`, which refuses absolute paths and any `..` or symbolic link that leads
//! outside it.

use std::os::unix::ffi::OsStrExt;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::Guest;
use super::abi::{FdFlags, LookupFlags, OpenFlags, Rights};
use super::descriptor::{Descriptor, Directory, Fd, File};
use super::error::{Errno, Result};
use super::file::host_flags;
use super::memory::Span;

impl Guest<'_> {
    /// A directory and a path beneath it.
    pub fn place(&self, fd: Fd, path: Span) -> Result<(&Dir, &str)> {
        Ok((self.wasi.descriptors.dir(fd)?, self.memory.path(path)?))
    }
}

#[expect(clippy::too_many_arguments, reason = "WASI's signature")]
pub fn path_open(
    guest: &mut Guest,
    fd: Fd,
    lookup: LookupFlags,
    path: Span,
    how: OpenFlags,
    rights: Rights,
    _inheriting: Rights,
    flags: FdFlags,
) -> Result<Fd> {
    if let Descriptor::File(_) = guest.wasi.descriptors.get(fd)? {
        return Err(Errno::NOTDIR.into());
    }
    let (dir, path) = guest.place(fd, path)?;
    let wants_directory = how.contains(OpenFlags::DIRECTORY);
    if wants_directory && !(how - OpenFlags::DIRECTORY).is_empty() {
        return Err(Errno::INVAL.into());
    }

    // As in Wasmtime, creating or truncating implies writing, and not asking to write implies reading.
    let mut access = Rights::empty();
    access.set(Rights::FD_READ, rights.contains(Rights::FD_READ) || !rights.contains(Rights::FD_WRITE));
    access.set(
        Rights::FD_WRITE,
        rights.contains(Rights::FD_WRITE) || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE),
    );
    let mut extra = host_flags(flags) | OFlags::NOCTTY;
    if wants_directory {
        // Do not wait for a named pipe only to refuse it.
        extra |= OFlags::NONBLOCK;
    }
    let mut options = OpenOptions::new();
    options
        .read(access.contains(Rights::FD_READ))
        .write(access.contains(Rights::FD_WRITE))
        .create(how.contains(OpenFlags::CREATE))
        .create_new(how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE))
        .truncate(how.contains(OpenFlags::TRUNCATE))
        .follow(FollowSymlinks::follow(lookup.contains(LookupFlags::FOLLOW)))
        .custom_flags(extra.bits().cast_signed());
    let host = guest.interrupt.retry(|| Ok(dir.open_with(path, &options)?))?;

    let descriptor = if host.metadata()?.is_dir() {
        Descriptor::Directory(Directory {
            host: Dir::from_std_file(host.into_std()),
            preopened_as: None,
            listing: None,
        })
    } else if wants_directory {
        return Err(Errno::NOTDIR.into());
    } else {
        Descriptor::File(File { host, access, flags })
    };
    Ok(guest.wasi.descriptors.insert(descriptor))
}

pub fn path_create_directory(guest: &mut Guest, fd: Fd, path: Span) -> Result<()> {
    let (dir, path) = guest.place(fd, path)?;
    Ok(dir.create_dir(path)?)
}

pub fn path_remove_directory(guest: &mut Guest, fd: Fd, path: Span) -> Result<()> {
    let (dir, path) = guest.place(fd, path)?;
    // cap-std would read `name/` as `name/.`, which cannot be removed.
    let name = path.trim_end_matches('/');
    Ok(dir.remove_dir(if name.is_empty() { path } else { name })?)
}

pub fn path_unlink_file(guest: &mut Guest, fd: Fd, path: Span) -> Result<()> {
    let (dir, path) = guest.place(fd, path)?;
    Ok(dir.remove_file(path)?)
}

pub fn path_rename(guest: &mut Guest, old_fd: Fd, old_path: Span, new_fd: Fd, new_path: Span) -> Result<()> {
    let ((old_dir, old_path), (new_dir, new_path)) = (guest.place(old_fd, old_path)?, guest.place(new_fd, new_path)?);
    // A slash after either name asks for a directory, but cap-std heeds only the first.
    let slash = if new_path.ends_with('/') && !old_path.is_empty() { "/" } else { "" };
    Ok(old_dir.rename([old_path, slash].concat(), new_dir, new_path)?)
}

pub fn path_link(
    guest: &mut Guest,
    old_fd: Fd,
    lookup: LookupFlags,
    old_path: Span,
    new_fd: Fd,
    new_path: Span,
) -> Result<()> {
    let ((old_dir, old_path), (new_dir, new_path)) = (guest.place(old_fd, old_path)?, guest.place(new_fd, new_path)?);
    // The kernel would follow the link without confining it. Wasmtime refuses too.
    if lookup.contains(LookupFlags::FOLLOW) {
        return Err(Errno::INVAL.into());
    }
    Ok(old_dir.hard_link(old_path, new_dir, new_path)?)
}

pub fn path_symlink(guest: &mut Guest, target: Span, fd: Fd, path: Span) -> Result<()> {
    let (dir, path) = guest.place(fd, path)?;
    Ok(dir.symlink(guest.memory.path(target)?, path)?)
}

/// A target that does not fit is cut short.
pub fn path_readlink(guest: &mut Guest, fd: Fd, path: Span, buffer: Span) -> Result<u32> {
    let (dir, path) = guest.place(fd, path)?;
    let target = dir.read_link(path)?;
    let target = target.as_os_str().as_bytes();
    let part = &target[..target.len().min(buffer.count as usize)];
    guest.memory.store(buffer.address, part)?;
    Ok(part.len().try_into()?)
}
