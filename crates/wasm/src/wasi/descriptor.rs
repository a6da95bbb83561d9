//! The guest's descriptor numbers and what they stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};

use cap_std::fs::Dir;

use super::Guest;
use super::abi::{FdFlags, Rights};
use super::directory::Listing;
use super::error::{Errno, Result};
use super::stream::Stream;

pub type Fd = u32;

#[derive(Debug)]
pub enum Descriptor {
    Stream(Stream),
    File(File),
    Directory(Directory),
}

/// Anything but a directory that the guest opened itself.
#[derive(Debug)]
pub struct File {
    pub host: cap_std::fs::File,
    /// `FD_READ`, `FD_WRITE` or both.
    pub access: Rights,
    pub flags: FdFlags,
}

/// The root of every path that is resolved against it: cap-std lets none leave.
#[derive(Debug)]
pub struct Directory {
    pub host: Dir,
    pub preopened_as: Option<String>,
    pub listing: Option<Listing>,
}

impl Descriptor {
    /// The host's descriptor, if data can move in this direction. A stream that leads nowhere has none.
    pub fn channel(&self, direction: Rights) -> Result<Option<BorrowedFd<'_>>> {
        match self {
            Self::Stream(stream) if stream.direction() == direction => Ok(stream.host()),
            Self::File(file) if file.access.contains(direction) => Ok(Some(file.host.as_fd())),
            _ => Err(Errno::BADF.into()),
        }
    }

    /// The host's descriptor and its position for one of the guest's.
    pub fn locate(&self, position: u64) -> Result<(BorrowedFd<'_>, u64)> {
        match self {
            Self::Stream(stream) => stream.input_file().map(|(host, origin)| (host, origin.saturating_add(position))),
            Self::File(file) => Ok((file.host.as_fd(), position)),
            Self::Directory(_) => Err(Errno::BADF.into()),
        }
    }
}

/// Every number below `open.len() + closed.len()` is in exactly one of the two.
#[derive(Debug, Default)]
pub struct Table {
    open: BTreeMap<Fd, Descriptor>,
    closed: BTreeSet<Fd>,
}

impl Table {
    /// Reuses the highest closed number, as Wasmtime does.
    pub fn insert(&mut self, descriptor: Descriptor) -> Fd {
        let fd = self.closed.pop_last().unwrap_or(self.open.len() as Fd);
        self.open.insert(fd, descriptor);
        fd
    }

    fn remove(&mut self, fd: Fd) -> Result<Descriptor> {
        let descriptor = self.open.remove(&fd).ok_or(Errno::BADF)?;
        self.closed.insert(fd);
        Ok(descriptor)
    }

    pub fn get(&self, fd: Fd) -> Result<&Descriptor> {
        Ok(self.open.get(&fd).ok_or(Errno::BADF)?)
    }

    pub fn get_mut(&mut self, fd: Fd) -> Result<&mut Descriptor> {
        Ok(self.open.get_mut(&fd).ok_or(Errno::BADF)?)
    }

    pub fn file(&mut self, fd: Fd) -> Result<&mut File> {
        match self.get_mut(fd)? {
            Descriptor::File(file) => Ok(file),
            _ => Err(Errno::BADF.into()),
        }
    }

    pub fn dir(&self, fd: Fd) -> Result<&Dir> {
        match self.get(fd)? {
            Descriptor::Directory(directory) => Ok(&directory.host),
            _ => Err(Errno::BADF.into()),
        }
    }
}

pub fn fd_close(guest: &mut Guest, fd: Fd) -> Result<()> {
    guest.wasi.descriptors.remove(fd).map(drop)
}

/// Both must be open. What `to` stood for is closed.
pub fn fd_renumber(guest: &mut Guest, from: Fd, to: Fd) -> Result<()> {
    let table = &mut guest.wasi.descriptors;
    table.get(to)?;
    if from != to {
        let moved = table.remove(from)?;
        table.open.insert(to, moved);
    }
    Ok(())
}
