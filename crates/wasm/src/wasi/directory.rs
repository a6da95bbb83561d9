//! Finding the preopened folders, and listing a directory.

use std::os::unix::ffi::OsStringExt;

use cap_std::fs::{Dir, MetadataExt};
use rustix::fs::DirEntryExt;

use super::Guest;
use super::abi::FileType;
use super::descriptor::{Descriptor, Directory, Fd};
use super::error::{Errno, Result};
use super::memory::{Span, Word};

/// Returns a `prestat`: the tag 0 for a folder, and the length of its name.
pub fn fd_prestat_get(guest: &mut Guest, fd: Fd) -> Result<[u32; 2]> {
    let name = preopened_as(guest.wasi.descriptors.get(fd)?).ok_or(Errno::BADF)?;
    Ok([0, name.len().try_into()?])
}

pub fn fd_prestat_dir_name(guest: &mut Guest, fd: Fd, buffer: Span) -> Result<()> {
    let name = preopened_as(guest.wasi.descriptors.get(fd)?).ok_or(Errno::NOTDIR)?;
    if name.len() > buffer.count as usize {
        return Err(Errno::NAMETOOLONG.into());
    }
    guest.memory.store(buffer.address, name.as_bytes())
}

fn preopened_as(descriptor: &Descriptor) -> Option<&str> {
    match descriptor {
        Descriptor::Directory(directory) => directory.preopened_as.as_deref(),
        _ => None,
    }
}

/// Fills the buffer, cutting the last entry short: only the end of the listing leaves room.
pub fn fd_readdir(guest: &mut Guest, fd: Fd, buffer: Span, cookie: u64) -> Result<u32> {
    let Descriptor::Directory(Directory { host, listing, .. }) = guest.wasi.descriptors.get_mut(fd)? else {
        return Err(Errno::BADF.into());
    };
    let listing = match listing {
        Some(listing) if cookie != 0 => listing,
        _ => listing.insert(Listing::of(host)?),
    };
    let rest = listing.starts.get(usize::try_from(cookie)?).map_or(&[][..], |&start| &listing.dirents[start..]);
    let part = &rest[..rest.len().min(buffer.count as usize)];
    guest.memory.store(buffer.address, part)?;
    Ok(part.len().try_into()?)
}

/// A directory as it was when the guest last asked for cookie 0. Reading it in parts therefore takes linear
/// time, and a guest that removes entries as it goes misses none.
#[derive(Debug, Default)]
pub struct Listing {
    /// Each `dirent`, followed by its name.
    dirents: Vec<u8>,
    /// Where each begins. A cookie is an index here.
    starts: Vec<usize>,
}

impl Listing {
    fn of(dir: &Dir) -> Result<Self> {
        let mut listing = Self::default();
        let inode = dir.dir_metadata()?.ino();
        listing.push(inode, FileType::Directory, b".");
        // The parent may lie outside the sandbox, so it is not described.
        listing.push(inode, FileType::Directory, b"..");
        for entry in dir.entries()? {
            let entry = entry?;
            listing.push(entry.ino(), entry.file_type()?.into(), &entry.file_name().into_vec());
        }
        Ok(listing)
    }

    fn push(&mut self, inode: u64, kind: FileType, name: &[u8]) {
        self.starts.push(self.dirents.len());
        let mut dirent = [0; 24];
        [self.starts.len() as u64, inode, name.len() as u64 | (kind as u64) << 32].store(&mut dirent);
        self.dirents.extend(dirent.iter().chain(name));
    }
}
