//! Stops running code from another thread, with no polls in that code.
//!
//! Raising starts a timer that signals each thread in a call, again and again, until the call has ended. A signal that
//! finds generated code running is a trap. One that finds the host only breaks off its system call, and
//! [`catch_host`](crate::catch_host) looks at the flag as the host returns.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::activation::enter_with;
use crate::os::{Registers, Thread, Timer};
use crate::{Error, RunError, Trap};

/// Stops calls of generated code from any thread. Clones share it, and any number of calls may heed it.
///
/// ```
/// use sheerleg::{Hosts, Interrupt, Module, Program, Trap};
///
/// let module: Module = "sir 1\nfunction spin() fast {\n tail_call spin()\n}".parse()?;
/// let interrupt = Interrupt::new();
/// let spin = Program::new(&module, &Hosts::new())?.typed::<(), ()>(module.find("spin").unwrap())?;
/// let spin = spin.with_interrupt(&interrupt);
///
/// let running = std::thread::spawn(move || spin.call(()));
/// interrupt.raise()?;
/// assert_eq!(running.join().unwrap().unwrap_err().trap(), Some(Trap::Interrupted));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<State>);

#[derive(Debug, Default)]
struct State {
    /// Changes only while `callers` is locked.
    is_raised: AtomicBool,
    callers: Mutex<Vec<Caller>>,
}

/// A thread with calls in progress.
#[derive(Debug)]
struct Caller {
    thread: Thread,
    calls: usize,
    timer: Option<Timer>,
}

/// Counts as a call until it is dropped.
pub(crate) struct Watch<'a>(&'a Interrupt, Thread);

impl Interrupt {
    /// One that is not raised.
    pub fn new() -> Self {
        Interrupt::default()
    }

    /// Ends every call that heeds it with [`Trap::Interrupted`], and every later one until it is
    /// [cleared](Self::clear). It does not wait for them.
    ///
    /// A host function is never cut off: its caller stops when it returns. Until then its system calls may fail with
    /// `EINTR`, and one that waits should ask [`is_raised`](Self::is_raised).
    ///
    /// # Errors
    /// The system refused a timer, so some call may run on. Raising again tries again.
    pub fn raise(&self) -> Result<(), Error> {
        let mut callers = self.callers();
        self.0.is_raised.store(true, Ordering::SeqCst);
        for caller in callers.iter_mut().filter(|caller| caller.timer.is_none()) {
            caller.timer = Some(Timer::start(caller.thread)?);
        }
        Ok(())
    }

    /// Lets calls run again, including any that has not stopped yet.
    pub fn clear(&self) {
        let mut callers = self.callers();
        self.0.is_raised.store(false, Ordering::SeqCst);
        callers.iter_mut().for_each(|caller| caller.timer = None);
    }

    /// Whether it has been raised and not cleared.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::SeqCst)
    }

    /// The address of a byte that is not zero while it is raised, valid while a clone lives. Code that spends its time
    /// in host functions without [`catch_host`](crate::catch_host) can read it, as signals would seldom find it running.
    pub fn flag_address(&self) -> *const u8 {
        self.0.is_raised.as_ptr().cast()
    }

    /// [`enter`](crate::enter), for a call that this can stop. Calls nested in it heed only their own.
    ///
    /// # Safety
    /// As for `enter`, and it must be sound to abandon the generated code at any instruction.
    #[inline]
    pub unsafe fn enter<const N: usize>(&self, code: *const u8, args: [u64; N]) -> Result<u64, RunError> {
        // SAFETY: the caller's promise is the same.
        unsafe { enter_with(code, &mut Registers::of(args), Some(self)) }
    }

    /// Notes that this thread starts a call, unless it must not.
    pub(crate) fn watch(&self) -> Result<Watch<'_>, Trap> {
        let (thread, mut callers) = (Thread::current(), self.callers());
        if self.is_raised() {
            return Err(Trap::Interrupted);
        }
        match callers.iter_mut().find(|caller| caller.thread == thread) {
            Some(caller) => caller.calls += 1,
            None => callers.push(Caller { thread, calls: 1, timer: None }),
        }
        Ok(Watch(self, thread))
    }

    fn callers(&self) -> MutexGuard<'_, Vec<Caller>> {
        self.0.callers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.0.callers().retain_mut(|caller| {
            caller.calls -= usize::from(caller.thread == self.1);
            caller.calls > 0
        });
    }
}
