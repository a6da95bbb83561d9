//! Timers that keep signalling one thread.

use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use libc::{c_int, c_void, pid_t, siginfo_t};

use super::forks::{fork_count, forks_seen};
use super::{check, signals};
use crate::Error;

/// Programs ignore it by default and debuggers pass it on, so a stray one does no harm.
pub(super) const SIGNAL: c_int = libc::SIGURG;
/// A signal can arrive just before the host returns or starts to wait. Then the next one does the job.
const PERIOD: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };
/// Its address tells these timers' signals from any others.
static MARK: u8 = 0;

/// A thread, whose number other threads may read.
#[derive(Debug, Default)]
pub(crate) struct Thread {
    id: AtomicI32,
    /// One more than the count of forks when the id was found, since a forked child's thread has another.
    known_at: AtomicUsize,
}

impl Thread {
    #[inline(always)]
    pub fn is_known(&self) -> bool {
        self.known_at.load(Relaxed) == forks_seen() + 1
    }

    /// Makes this stand for the calling thread, and readies that for the signal.
    pub fn become_current(&self) {
        signals::receive(SIGNAL);
        // SAFETY: `gettid` has no precondition.
        self.id.store(unsafe { libc::syscall(libc::SYS_gettid) } as pid_t, Relaxed);
        self.known_at.store(fork_count().map_or(0, |forks| forks + 1), Relaxed);
    }
}

/// Signals a thread at once, and then at each period until it is dropped.
#[derive(Debug)]
pub(crate) struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the process, and its id is never dereferenced here.
unsafe impl Send for Timer {}

impl Timer {
    pub fn start(thread: &Thread) -> Result<Self, Error> {
        let (action, mut id) = ("start a timer to interrupt a thread", ptr::null_mut());
        // SAFETY: zeros are a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, thread.id.load(Relaxed));
        (event.sigev_signo, event.sigev_value.sival_ptr) = (SIGNAL, mark());
        // SAFETY: both pointers are to locals. The kernel checks that the thread is this process's.
        check(unsafe { libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id) } == 0, action)?;
        let timer = Timer(id);
        let times = libc::itimerspec { it_value: libc::timespec { tv_nsec: 1, ..PERIOD }, it_interval: PERIOD };
        // SAFETY: the timer exists, and the old times are not asked for.
        check(unsafe { libc::timer_settime(timer.0, 0, &times, ptr::null_mut()) } == 0, action).map(|()| timer)
    }

    /// Whether one of these sent a signal.
    pub(super) fn sent(info: &siginfo_t) -> bool {
        // SAFETY: a timer's signal has a value.
        info.si_code == libc::SI_TIMER && unsafe { info.si_value() }.sival_ptr == mark()
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is this value's own.
        unsafe { libc::timer_delete(self.0) };
    }
}

fn mark() -> *mut c_void {
    (&raw const MARK).cast_mut().cast()
}
