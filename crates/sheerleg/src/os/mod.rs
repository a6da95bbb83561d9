//! All that is specific to an operating system.

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), path = "linux/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), path = "unsupported.rs")]
mod host;

pub(crate) use host::{CONTEXT_REGISTER, Mapping, Stack, call, check_host, exit_entry, fork_count, link_entry};

pub(crate) const PAGE: usize = 4096;

/// What pages allow. The last two allow reading as well.
#[derive(Clone, Copy)]
pub(crate) enum Protection {
    None,
    Write,
    Execute,
}

/// The bits in the C convention's argument registers.
#[derive(Default)]
pub(crate) struct Registers {
    pub ints: [u64; Registers::INTS],
    pub floats: [u64; Registers::FLOATS],
}

impl Registers {
    pub const INTS: usize = 6;
    pub const FLOATS: usize = 8;
}

/// The registers at a failed guard, by the compiler's numbers.
pub(crate) type SavedRegisters = [[u8; 16]; 64];

/// The state in which [`call`] resumes after a trap.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Landing {
    pc: usize,
    sp: usize,
    memory_base: usize,
}

/// An instruction that the processor refused.
pub(crate) struct Fault {
    pub pc: usize,
    pub sp: usize,
    /// The address that it touched, if that was the reason.
    pub address: Option<usize>,
}
