//! Stops running code from another thread, with no polls in that code.
//!
//! Raising starts a timer that signals each thread in a call, again and again, until the call has ended. A signal that
//! finds generated code running is a trap. One that finds the host only breaks off its system call, and
//! [`catch_host`](crate::catch_host) looks at the flag as the host returns.
//!
//! A call takes no lock and has no fence. It names its interrupt in its stack's [`Listener`] and then reads the flag,
//! and does the same as it ends. Raising sets the flag, fences every other thread, and then reads the listeners. So
//! one of the two always sees what the other did.

use std::collections::HashMap;
use std::sync::atomic::{self, AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::activation::enter_with;
use crate::os::{self, Registers, Thread, Timer};
use crate::stacks::Stack;
use crate::{Error, RunError};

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
    is_raised: AtomicBool,
    /// By the address of a listener.
    timers: Mutex<HashMap<usize, Timer>>,
}

/// What other threads may know of the calls on one stack.
#[derive(Default)]
pub(crate) struct Listener {
    /// Null, or the interrupt of the innermost call that has one. Other threads only compare it.
    heeded: AtomicPtr<State>,
    thread: Thread,
}

static LISTENERS: Mutex<Vec<Weak<Listener>>> = Mutex::new(Vec::new());

/// Counts as a call until it is dropped.
pub(crate) struct Watch<'a> {
    state: &'a State,
    listener: &'a Listener,
    outer: Option<&'a State>,
}

impl Interrupt {
    /// One that is not raised.
    pub fn new() -> Self {
        Interrupt::default()
    }

    /// Ends every call that heeds it with [`Trap::Interrupted`](crate::Trap), and every later one until it is
    /// [cleared](Self::clear). It does not wait for them.
    ///
    /// A host function is never cut off: its caller stops when it returns. Until then its system calls may fail with
    /// `EINTR`, and one that waits should ask [`is_raised`](Self::is_raised).
    ///
    /// # Errors
    /// The system refused a timer or `membarrier`, so some call may run on. Raising again tries again.
    pub fn raise(&self) -> Result<(), Error> {
        self.0.is_raised.store(true, Ordering::SeqCst);
        // A process's first fence takes about 15 ms, for which the calls that can be seen already need not wait.
        self.0.update_timers()?;
        os::fence_other_threads()?;
        self.0.update_timers()
    }

    /// Lets calls run again, including any that has not stopped yet.
    pub fn clear(&self) {
        let mut timers = lock(&self.0.timers);
        self.0.is_raised.store(false, Ordering::SeqCst);
        timers.clear();
    }

    /// Whether it has been raised and not cleared.
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.is_raised()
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
        unsafe { enter_with(code, Registers::of(args), Some(self)) }.map(|returned| returned.int)
    }

    #[inline(always)]
    pub(crate) fn flag(&self) -> &AtomicBool {
        &self.0.is_raised
    }

    /// Notes that a call starts on a [ready](Listener::is_ready) listener's stack. The caller must then look at the flag.
    #[inline(always)]
    pub(crate) fn watch<'a>(&'a self, listener: &'a Listener) -> Watch<'a> {
        // SAFETY: a stack's calls end innermost first, so the watch that borrows this state outlives the new one.
        let outer = unsafe { listener.heeded.load(Ordering::Relaxed).as_ref() };
        listener.heed(Some(&self.0));
        Watch { state: &self.0, listener, outer }
    }
}

impl State {
    #[inline(always)]
    fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::SeqCst)
    }

    /// Gives a timer to each call that should stop, and to no other.
    #[cold]
    fn update_timers(&self) -> Result<(), Error> {
        let mut timers = lock(&self.timers);
        let mut old = std::mem::take(&mut *timers);
        let listeners = lock(&LISTENERS);
        let should_stop = |listener: &Arc<Listener>| self.is_raised() && listener.heeds(self);
        let mut outcome = Ok(());
        for listener in listeners.iter().filter_map(Weak::upgrade).filter(should_stop) {
            let start = || Timer::start(&listener.thread);
            match old.remove(&listener.key()).map_or_else(start, Ok) {
                Ok(timer) => _ = timers.insert(listener.key(), timer),
                // Its thread may have ended meanwhile.
                Err(error) if listener.heeds(self) => outcome = Err(error),
                Err(_) => {}
            }
        }
        outcome
    }

    /// Follows a call that heeded this, and gives its stack's timer to the outer call's interrupt if that is raised.
    #[cold]
    fn hand_over(&self, listener: &Listener, outer: Option<&State>) {
        if listener.heeds(self) {
            return;
        }
        if self.is_raised() {
            lock(&self.timers).remove(&listener.key());
        }
        // Without a timer, the outer call still stops when its host function returns.
        _ = outer.filter(|outer| outer.is_raised()).map(State::update_timers);
    }
}

impl Listener {
    /// Whether a stack of this thread has a listener that knows the thread.
    #[inline(always)]
    pub fn is_ready(stack: &Stack) -> bool {
        stack.listener.get().is_some_and(|listener| listener.thread.is_known())
    }

    pub fn prepare(stack: &Stack) {
        if !Self::is_ready(stack) {
            stack.listener.get_or_init(Self::register).thread.become_current();
        }
    }

    fn register() -> Arc<Self> {
        let (listener, mut all) = (Arc::default(), lock(&LISTENERS));
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
        }
        all.push(Arc::downgrade(&listener));
        listener
    }

    #[inline(always)]
    fn heed(&self, state: Option<&State>) {
        self.heeded.store(state.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Ordering::Release);
        atomic::compiler_fence(Ordering::SeqCst);
    }

    fn heeds(&self, state: &State) -> bool {
        std::ptr::eq(self.heeded.load(Ordering::Acquire), state)
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Drop for Watch<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.listener.heed(self.outer);
        if self.outer.is_some() || self.state.is_raised() {
            self.state.hand_over(self.listener, self.outer);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
