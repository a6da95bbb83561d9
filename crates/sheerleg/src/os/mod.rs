//! All that is specific to an operating system.

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux/mod.rs")]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod host;

pub(crate) use host::{
    CONTEXT_REGISTER, Mapping, Stack, Thread, Timer, append_to_own_file, call, exit_entry, fork_count, link_entry,
    page_size, publish_code,
};

use crate::{Error, Target};

/// The least size of a page.
pub(crate) const PAGE: usize = 4096;

/// Checks that this host can run code for a target.
pub(crate) fn check_target(target: Target) -> Result<(), Error> {
    host::check_host()?;
    let own = Target::default();
    if target == own { Ok(()) } else { Err(Error::UnsupportedHost(format!("code for {target} cannot run on {own}"))) }
}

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

    #[inline]
    pub fn of<const N: usize>(args: [u64; N]) -> Self {
        const { assert!(N <= Registers::INTS, "`enter` passes at most six arguments") };
        let mut registers = Registers::default();
        registers.ints[..N].copy_from_slice(&args);
        registers
    }
}

/// The registers at a failed guard, by the compiler's numbers.
pub(crate) type SavedRegisters = [[u8; 16]; 64];

/// The state in which [`call`] resumes after a trap.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Landing {
    pc: usize,
    sp: usize,
    #[cfg(target_arch = "x86_64")]
    memory_base: usize,
}

/// An instruction that the processor refused, or at which a signal arrived.
pub(crate) struct Fault {
    pub pc: usize,
    pub sp: usize,
    /// The link register, if there is one. It holds the return address of a function at depth zero.
    pub link: Option<usize>,
    /// The address that it touched, if that was the reason.
    pub address: Option<usize>,
}
