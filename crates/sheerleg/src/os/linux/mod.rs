//! Linux, on x86-64 or AArch64.

mod files;
mod forks;
mod mapping;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;
mod signals;
mod stack;
mod timer;

use std::io;

use libc::c_int;

pub(crate) use files::{append_to_own_file, is_open_elsewhere};
pub(crate) use forks::{between_forks, fork_count};
pub(crate) use mapping::Mapping;
pub(crate) use processor::{
    CONTEXT_REGISTER, FloatMode, call, check_host, gate, memory_base, publish_code, restore_memory_base, stack_pointer,
};
pub(crate) use stack::{SignalStack, own_stack, receive_faults};
pub(crate) use timer::{Thread, Timer};

use crate::Error;

/// What an exit calls.
pub(crate) fn exit_entry() -> usize {
    processor::exit as unsafe extern "C" fn() as usize
}

/// What an adapter calls, with the address of its link.
pub(crate) fn link_entry() -> usize {
    processor::link as unsafe extern "C" fn() as usize
}

/// The size of the kernel's pages, which on AArch64 may be up to 64 KiB.
pub(crate) fn page_size() -> usize {
    // SAFETY: `getauxval` has no precondition.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Puts a memory fence in each of the process's other threads, wherever it is.
pub(crate) fn fence_other_threads() -> Result<(), Error> {
    let (fence, register) = (libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    check(membarrier(fence, register), "make other threads see an interrupt")
}

/// Gives a command of `membarrier`, for which the process registers the first time.
fn membarrier(command: c_int, register: c_int) -> bool {
    // SAFETY: these commands refer to no memory.
    let give = |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    give(command) || give(register) && give(command)
}

/// Turns the failure of the latest system call into an error.
fn check(succeeded: bool, action: &'static str) -> Result<(), Error> {
    if succeeded { Ok(()) } else { Err(Error::System { action, error: io::Error::last_os_error() }) }
}
