//! All that is specific to an operating system.

use std::mem::MaybeUninit;

#[cfg_attr(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")), path = "linux/mod.rs")]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod host;

pub(crate) use host::{
    CONTEXT_REGISTER, FloatMode, Mapping, SignalStack, Thread, Timer, append_to_own_file, between_forks, call,
    exit_entry, fence_other_threads, fork_count, gate, is_open_elsewhere, link_entry, memory_base, own_stack,
    page_size, publish_code, receive_faults, restore_memory_base, stack_pointer,
};

use crate::{Error, HostCall, Target};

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
pub(crate) struct Registers {
    pub ints: [MaybeUninit<u64>; Registers::INTS],
    pub floats: [MaybeUninit<u64>; Registers::FLOATS],
}

/// The bits in its first result registers.
#[derive(Default)]
pub(crate) struct Returned {
    pub int: u64,
    pub float: u64,
}

impl Registers {
    pub const INTS: usize = 6;
    pub const FLOATS: usize = 8;

    #[inline(always)]
    pub fn of<const N: usize>(args: [u64; N]) -> Self {
        const { assert!(N <= Registers::INTS, "`enter` passes at most six arguments") };
        let int = |index: usize| args.get(index).map_or(MaybeUninit::uninit(), |&arg| MaybeUninit::new(arg));
        Registers { ints: [int(0), int(1), int(2), int(3), int(4), int(5)], floats: [MaybeUninit::uninit(); _] }
    }
}

/// The registers at a failed guard, by the compiler's numbers.
pub(crate) type SavedRegisters = [[u8; 16]; 64];

/// The state in which [`call`] resumes after a trap.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Landing {
    #[cfg(target_arch = "aarch64")]
    pc: usize,
    sp: usize,
    /// What [`memory_base`] gave when the call began.
    pub memory_base: usize,
}

/// What [`gate`] calls.
pub(crate) type HostBody = unsafe extern "C" fn(usize, usize, usize, usize, HostCall) -> u32;

/// An instruction that the processor refused, or at which a signal arrived.
pub(crate) struct Fault {
    pub pc: usize,
    pub sp: usize,
    /// The link register, if there is one. It holds the return address of a function at depth zero.
    pub link: Option<usize>,
    /// The address that it touched, if that was the reason.
    pub address: Option<usize>,
}
