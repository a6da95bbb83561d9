//! Keeps the signals that a guest's write can raise from reaching the host.
//!
//! Linux sends SIGPIPE to a thread that writes to a closed pipe, and SIGXFSZ to one that makes a file pass
//! `ulimit -f`. By default either ends the process, and their handlers are the host's to choose. So they are blocked
//! on this thread during the call, and taken if they came. The guest still gets `pipe` or `fbig`.

#![expect(unsafe_code, reason = "neither std nor rustix wraps signal masks")]

use std::{mem, ptr};

use libc::{SIG_BLOCK, SIG_SETMASK, SIGPIPE, SIGXFSZ, c_int, sigset_t};

const SIGNALS: [c_int; 2] = [SIGPIPE, SIGXFSZ];

/// Makes a system call. `is_whole` says whether it did all that was asked, in which case it raised no signal.
pub fn without_signals<T>(call: impl FnOnce() -> T, is_whole: impl FnOnce(&T) -> bool) -> T {
    let (mut mask, mut pending) = (set_of([]), set_of([]));
    // SAFETY: both sets are valid, and the mask is restored below.
    unsafe { libc::pthread_sigmask(SIG_BLOCK, &set_of(SIGNALS), &mut mask) };
    // A host that blocks one of them may have its own waiting.
    if SIGNALS.iter().any(|&signal| contains(&mask, signal)) {
        // SAFETY: the set is valid.
        unsafe { libc::sigpending(&mut pending) };
    }
    let result = call();
    if !is_whole(&result) {
        let ours = set_of(SIGNALS.into_iter().filter(|&signal| !contains(&pending, signal)));
        // SAFETY: the set is valid, a `timespec` of zeros means not to wait, and the details may be left out.
        unsafe { libc::sigtimedwait(&ours, ptr::null_mut(), &mem::zeroed()) };
    }
    // SAFETY: this is the mask that the thread had.
    unsafe { libc::pthread_sigmask(SIG_SETMASK, &mask, ptr::null_mut()) };
    result
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: a set is plain integers, and these calls write nothing else.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn contains(set: &sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is valid.
    unsafe { libc::sigismember(set, signal) == 1 }
}
