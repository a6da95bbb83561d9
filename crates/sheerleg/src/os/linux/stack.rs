//! A thread's stacks for generated code and for signals.

use std::ops::Range;
use std::ptr;

use super::{Mapping, check, check_host, signals};
use crate::Error;
use crate::activation::{STACK_GUARD, STACK_SIZE};
use crate::os::Protection;

const GUARD: usize = STACK_GUARD as usize;
/// Room for the kernel's frame, which grows with the vector registers, and for a foreign handler.
const SIGNAL_STACK: Range<usize> = GUARD..GUARD + (128 << 10);
const CODE_STACK: Range<usize> = SIGNAL_STACK.end + GUARD..SIGNAL_STACK.end + GUARD + STACK_SIZE;
const NO_SIGNAL_STACK: libc::stack_t = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

/// Both stacks, each above a guard. It must be dropped on the thread that made it.
pub(crate) struct Stack(Mapping);

impl Stack {
    /// Maps the stacks, and readies this thread to take traps.
    #[cold]
    pub fn new() -> Result<Self, Error> {
        check_host()?;
        signals::FAULTS.into_iter().for_each(signals::receive);
        let stack = Stack(Mapping::new(CODE_STACK.end, Protection::None)?);
        stack.0.protect(CODE_STACK, Protection::Write)?;
        if signal_stack().ss_size < SIGNAL_STACK.len() {
            stack.0.protect(SIGNAL_STACK, Protection::Write)?;
            let ours = libc::stack_t { ss_sp: stack.signal_start(), ss_flags: 0, ss_size: SIGNAL_STACK.len() };
            // SAFETY: the pages are writable, and `drop` withdraws them before they are unmapped.
            check(unsafe { libc::sigaltstack(&ours, ptr::null_mut()) } == 0, "set a signal stack")?;
        }
        Ok(stack)
    }

    /// The addresses that generated code may use.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        let start = self.0.start().expose_provenance();
        start + CODE_STACK.start..start + CODE_STACK.end
    }

    fn signal_start(&self) -> *mut libc::c_void {
        self.0.start().wrapping_add(SIGNAL_STACK.start).cast()
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // The one that it replaced is not put back, as its owner may have unmapped it by now.
        if signal_stack().ss_sp == self.signal_start() {
            // SAFETY: disabling the signal stack refers to no memory.
            unsafe { libc::sigaltstack(&NO_SIGNAL_STACK, ptr::null_mut()) };
        }
    }
}

fn signal_stack() -> libc::stack_t {
    let mut current = NO_SIGNAL_STACK;
    // SAFETY: this only writes to `current`.
    unsafe { libc::sigaltstack(ptr::null(), &mut current) };
    current
}
