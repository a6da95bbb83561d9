//! A thread's own stack, and its stack for signals.

use std::ops::Range;
use std::{mem, ptr};

use super::{Mapping, check, check_host, signals};
use crate::Error;
use crate::os::Protection;

/// A page of any size.
const GUARD: usize = 64 << 10;
/// Room for the kernel's frame, which grows with the vector registers, and for a foreign handler.
const SIGNAL_STACK: Range<usize> = GUARD..GUARD + (128 << 10);
const NO_SIGNAL_STACK: libc::stack_t = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
/// Without a limit, the main thread's stack is said to reach the next mapping, and later ones may come between.
const MOST_OWN_STACK: usize = 4 << 30;

/// The signal stack that replaced a smaller one, if any did. It must be dropped on the thread that made it.
pub(crate) struct SignalStack(Option<Mapping>);

/// Readies this thread to take traps. They work without a signal stack too, as they must in the destructors of
/// thread-locals, before which Rust disables it. But a small one would be used, and might overflow.
pub(crate) fn receive_faults() -> Result<SignalStack, Error> {
    check_host()?;
    signals::FAULTS.into_iter().for_each(signals::receive);
    let current = signal_stack();
    if current.ss_size >= SIGNAL_STACK.len() || current.ss_flags & libc::SS_ONSTACK != 0 {
        return Ok(SignalStack(None));
    }
    let pages = Mapping::new(SIGNAL_STACK.end, Protection::None)?;
    pages.protect(SIGNAL_STACK, Protection::Write)?;
    let ours = libc::stack_t { ss_sp: signal_start(&pages), ss_flags: 0, ss_size: SIGNAL_STACK.len() };
    // SAFETY: the pages are writable, and `drop` withdraws them before they are unmapped.
    check(unsafe { libc::sigaltstack(&ours, ptr::null_mut()) } == 0, "set a signal stack")?;
    Ok(SignalStack(Some(pages)))
}

/// The addresses of the stack that this thread started on.
pub(crate) fn own_stack() -> Option<Range<usize>> {
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the pointers are to locals, and the attributes are used only once they are initialized.
    unsafe {
        let mut attributes = mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    let end = start.addr() + size;
    Some(end - size.min(MOST_OWN_STACK)..end)
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // The one that it replaced is not put back, as its owner may have unmapped it by now.
        if self.0.as_ref().is_some_and(|pages| signal_stack().ss_sp == signal_start(pages)) {
            // SAFETY: disabling the signal stack refers to no memory.
            unsafe { libc::sigaltstack(&NO_SIGNAL_STACK, ptr::null_mut()) };
        }
    }
}

fn signal_start(pages: &Mapping) -> *mut libc::c_void {
    pages.start().wrapping_add(SIGNAL_STACK.start).cast()
}

fn signal_stack() -> libc::stack_t {
    let mut current = NO_SIGNAL_STACK;
    // SAFETY: this only writes to `current`.
    unsafe { libc::sigaltstack(ptr::null(), &mut current) };
    current
}
