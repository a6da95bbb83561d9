//! The two ways in which a call fails: an error number for the guest, or the end of the guest.

use std::{fmt, io};

pub use rustix::io::Errno;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a call does not return to the guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The guest called `proc_exit` with this status.
    Exit(u32),
    /// The host interrupted the guest.
    Interrupted,
    /// The guest must trap.
    Fault(Fault),
}

/// A pointer that a call needed and could not use, or an argument outside its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    OutOfBounds { address: u32, size: u64 },
    Misaligned { address: u32, alignment: u32 },
    Undefined { kind: &'static str, value: u64 },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutOfBounds { address, size } => write!(f, "{size} bytes at {address:#x} are out of bounds"),
            Self::Misaligned { address, alignment } => write!(f, "{address:#x} is not aligned to {alignment} bytes"),
            Self::Undefined { kind, value } => write!(f, "{value:#x} is not a valid {kind}"),
        }
    }
}

pub enum Failure {
    /// In the host's numbering, until [`guest_errno`].
    Errno(Errno),
    Stop(Stop),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Stop(Stop::Fault(fault))
    }
}

impl From<std::num::TryFromIntError> for Failure {
    fn from(_: std::num::TryFromIntError) -> Self {
        Errno::OVERFLOW.into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Errno(Errno::from_io_error(&error).unwrap_or(match error.kind() {
            // How cap-std reports a path that leaves its folder.
            io::ErrorKind::PermissionDenied => Errno::PERM,
            io::ErrorKind::InvalidInput => Errno::INVAL,
            _ => Errno::IO,
        }))
    }
}

/// WASI's number for a host error. One that WASI lacks becomes `io`.
pub fn guest_errno(host: Errno) -> u16 {
    ERRNOS.iter().position(|&errno| errno == host).map_or_else(|| guest_errno(Errno::IO), |index| index as u16 + 1)
}

macro_rules! errnos {
    ($($name:ident,)*) => { const ERRNOS: &[Errno] = &[$(Errno::$name),*]; };
}

// WASI numbers POSIX's errors in this order, from 1.
errnos! {
    TOOBIG, ACCESS, ADDRINUSE, ADDRNOTAVAIL, AFNOSUPPORT, AGAIN, ALREADY, BADF, BADMSG, BUSY, CANCELED, CHILD,
    CONNABORTED, CONNREFUSED, CONNRESET, DEADLK, DESTADDRREQ, DOM, DQUOT, EXIST, FAULT, FBIG, HOSTUNREACH, IDRM,
    ILSEQ, INPROGRESS, INTR, INVAL, IO, ISCONN, ISDIR, LOOP, MFILE, MLINK, MSGSIZE, MULTIHOP, NAMETOOLONG, NETDOWN,
    NETRESET, NETUNREACH, NFILE, NOBUFS, NODEV, NOENT, NOEXEC, NOLCK, NOLINK, NOMEM, NOMSG, NOPROTOOPT, NOSPC,
    NOSYS, NOTCONN, NOTDIR, NOTEMPTY, NOTRECOVERABLE, NOTSOCK, NOTSUP, NOTTY, NXIO, OVERFLOW, OWNERDEAD, PERM, PIPE,
    PROTO, PROTONOSUPPORT, PROTOTYPE, RANGE, ROFS, SPIPE, SRCH, STALE, TIMEDOUT, TXTBSY, XDEV,
}
