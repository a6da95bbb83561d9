//! The flags and enumerations of `wasi_snapshot_preview1`.

use bitflags::bitflags;

use super::error::{Fault, Result};

bitflags! {
    /// Only reading and writing are enforced. The rest are reported because C libraries pass them back to
    /// `path_open`, and infer `isatty` and the access mode from them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Rights: u64 {
        const FD_DATASYNC = 1 << 0;
        const FD_READ = 1 << 1;
        const FD_SEEK = 1 << 2;
        const FD_FDSTAT_SET_FLAGS = 1 << 3;
        const FD_SYNC = 1 << 4;
        const FD_TELL = 1 << 5;
        const FD_WRITE = 1 << 6;
        const FD_ADVISE = 1 << 7;
        const FD_ALLOCATE = 1 << 8;
        const PATH_CREATE_DIRECTORY = 1 << 9;
        const PATH_CREATE_FILE = 1 << 10;
        const PATH_LINK_SOURCE = 1 << 11;
        const PATH_LINK_TARGET = 1 << 12;
        const PATH_OPEN = 1 << 13;
        const FD_READDIR = 1 << 14;
        const PATH_READLINK = 1 << 15;
        const PATH_RENAME_SOURCE = 1 << 16;
        const PATH_RENAME_TARGET = 1 << 17;
        const PATH_FILESTAT_GET = 1 << 18;
        const PATH_FILESTAT_SET_SIZE = 1 << 19;
        const PATH_FILESTAT_SET_TIMES = 1 << 20;
        const FD_FILESTAT_GET = 1 << 21;
        const FD_FILESTAT_SET_SIZE = 1 << 22;
        const FD_FILESTAT_SET_TIMES = 1 << 23;
        const PATH_SYMLINK = 1 << 24;
        const PATH_REMOVE_DIRECTORY = 1 << 25;
        const PATH_UNLINK_FILE = 1 << 26;
        const POLL_FD_READWRITE = 1 << 27;
        const SOCK_SHUTDOWN = 1 << 28;
        const SOCK_ACCEPT = 1 << 29;
    }

    #[derive(Clone, Copy, Debug)]
    pub struct FdFlags: u32 {
        const APPEND = 1 << 0;
        const DSYNC = 1 << 1;
        const NONBLOCK = 1 << 2;
        const RSYNC = 1 << 3;
        const SYNC = 1 << 4;
    }

    #[derive(Clone, Copy)]
    pub struct OpenFlags: u32 {
        const CREATE = 1 << 0;
        const DIRECTORY = 1 << 1;
        const EXCLUSIVE = 1 << 2;
        const TRUNCATE = 1 << 3;
    }

    #[derive(Clone, Copy)]
    pub struct LookupFlags: u32 {
        const FOLLOW = 1 << 0;
    }

    /// `fstflags`: which times to set, and whether to the given value or to now.
    #[derive(Clone, Copy)]
    pub struct TimeFlags: u32 {
        const ACCESSED = 1 << 0;
        const ACCESSED_NOW = 1 << 1;
        const MODIFIED = 1 << 2;
        const MODIFIED_NOW = 1 << 3;
    }
}

impl FdFlags {
    /// Linux fixes the other flags when a file is opened.
    pub const CHANGEABLE: FdFlags = FdFlags::APPEND.union(FdFlags::NONBLOCK);
}

/// `filetype`. It has no name for a pipe, and cannot tell which kind of socket a path is.
#[derive(Clone, Copy, Debug)]
pub enum FileType {
    Unknown = 0,
    BlockDevice = 1,
    CharacterDevice = 2,
    Directory = 3,
    RegularFile = 4,
    SymbolicLink = 7,
}

impl From<cap_std::fs::FileType> for FileType {
    fn from(host: cap_std::fs::FileType) -> Self {
        use cap_std::fs::FileTypeExt;
        [
            (host.is_file(), Self::RegularFile),
            (host.is_dir(), Self::Directory),
            (host.is_symlink(), Self::SymbolicLink),
            (host.is_char_device(), Self::CharacterDevice),
            (host.is_block_device(), Self::BlockDevice),
        ]
        .into_iter()
        .find_map(|(matches, kind)| matches.then_some(kind))
        .unwrap_or(Self::Unknown)
    }
}

/// The case of the enumeration `kind` that an argument selects.
pub fn case<T: Copy>(kind: &'static str, cases: &[T], value: u32) -> Result<T> {
    Ok(*cases.get(value as usize).ok_or(Fault::Undefined { kind, value: value.into() })?)
}

/// A `timestamp`: nanoseconds in 64 unsigned bits. Times outside 1970 to 2554 are clamped.
pub fn timestamp(seconds: i64, nanoseconds: i64) -> u64 {
    (i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds)).clamp(0, u64::MAX.into()) as u64
}
