//! Standard input, output and error.
//!
//! The host and other processes may share what is behind a stream. So its flags are kept here and never reach the
//! host's descriptor, and the guest can go back neither over output nor to input that came before its own.

use std::io::IsTerminal;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, SeekFrom};

use super::abi::{FdFlags, FileType, Rights};
use super::error::{Errno, Result};

#[derive(Debug)]
pub struct Stream {
    source: Source,
    role: Role,
    /// If it is a regular file, the position that it had at first. To the guest, an input file starts there.
    origin: Option<u64>,
    flags: FdFlags,
}

#[derive(Debug)]
pub enum Source {
    /// Empty input, or discarded output.
    Nothing,
    Given(OwnedFd),
    Inherited(BorrowedFd<'static>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Input,
    Output,
    Error,
}

impl Stream {
    pub fn new(source: Source, role: Role) -> Self {
        let mut stream = Stream { source, role, origin: None, flags: FdFlags::empty() };
        let is_file = |host: &_| fs::fstat(host).is_ok_and(|stat| fs::FileType::from_raw_mode(stat.st_mode).is_file());
        stream.origin = stream.host().filter(is_file).and_then(|host| fs::tell(host).ok());
        stream
    }

    pub fn host(&self) -> Option<BorrowedFd<'_>> {
        match &self.source {
            Source::Nothing => None,
            Source::Given(host) => Some(host.as_fd()),
            Source::Inherited(host) => Some(*host),
        }
    }

    pub fn direction(&self) -> Rights {
        if self.role == Role::Input { Rights::FD_READ } else { Rights::FD_WRITE }
    }

    /// The file that is the input, and its origin. No other stream has positions.
    pub fn input_file(&self) -> Result<(BorrowedFd<'_>, u64)> {
        Ok(self.host().zip(self.origin).filter(|_| self.role == Role::Input).ok_or(Errno::SPIPE)?)
    }

    pub fn rights(&self) -> Rights {
        let positions = if self.input_file().is_ok() { Rights::FD_SEEK | Rights::FD_TELL } else { Rights::empty() };
        self.direction() | positions
    }

    /// wasi-libc takes a character device that cannot seek for a terminal.
    pub fn file_type(&self) -> FileType {
        match self.host() {
            _ if self.input_file().is_ok() => FileType::RegularFile,
            Some(host) if host.is_terminal() => FileType::CharacterDevice,
            _ => FileType::Unknown,
        }
    }

    pub fn seek(&self, target: SeekFrom) -> Result<u64> {
        let (host, origin) = self.input_file()?;
        let position = match target {
            SeekFrom::Start(offset) => origin.checked_add(offset),
            SeekFrom::Current(offset) => fs::tell(host)?.checked_add_signed(offset),
            SeekFrom::End(offset) => fs::fstat(host)?.st_size.cast_unsigned().max(origin).checked_add_signed(offset),
            _ => None,
        };
        let position = position.filter(|&position| position >= origin).ok_or(Errno::INVAL)?;
        Ok(fs::seek(host, SeekFrom::Start(position))?.saturating_sub(origin))
    }

    pub fn flags(&self) -> FdFlags {
        self.flags
    }

    pub fn set_flags(&mut self, flags: FdFlags) -> Result<()> {
        if !FdFlags::CHANGEABLE.contains(flags) {
            return Err(Errno::INVAL.into());
        }
        // Go's runtime asks for this whenever it starts, and then aborts if its own message meets a full pipe.
        if self.role == Role::Error && flags.contains(FdFlags::NONBLOCK) {
            return Err(Errno::NOTSUP.into());
        }
        self.flags = flags;
        Ok(())
    }

    /// Whether a transfer must fail where it would wait. As on Linux, a regular file never does.
    pub fn refuses_to_wait(&self) -> bool {
        self.flags.contains(FdFlags::NONBLOCK) && self.origin.is_none()
    }
}
