//! Linux, on x86-64 or AArch64.

mod files;
mod mapping;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;
mod signals;
mod stack;
mod timer;

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use files::append_to_own_file;
pub(crate) use mapping::Mapping;
pub(crate) use processor::{CONTEXT_REGISTER, call, check_host, publish_code};
pub(crate) use stack::Stack;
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

/// A number that changes in the child of each `fork`, if forks can be watched.
pub(crate) fn fork_count() -> Option<usize> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count() {
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the handler only touches an atomic, which is allowed in a forked child.
    static WATCHING: LazyLock<bool> = LazyLock::new(|| unsafe { libc::pthread_atfork(None, None, Some(count)) } == 0);
    WATCHING.then(|| COUNT.load(Ordering::Relaxed))
}

/// Turns the failure of the latest system call into an error.
fn check(succeeded: bool, action: &'static str) -> Result<(), Error> {
    if succeeded { Ok(()) } else { Err(Error::System { action, error: io::Error::last_os_error() }) }
}
