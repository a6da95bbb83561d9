//! The way from generated code back to the host, and to its stack.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use crate::activation::{Activation, Stop, displace_quick_call};
use crate::os::{self, FloatMode};
use crate::stacks::Stack;
use crate::{HostError, Trap};

/// Runs the body of a host function, and gives 0 if it succeeded. It gives 1 if the body failed or panicked, or the
/// call's [`Interrupt`](crate::Interrupt) is raised.
///
/// On 1, the host function must return, and the generated code that called it must trap, with any reason:
/// [`enter`](crate::enter) then returns the body's error or resumes its panic. Outside `enter`, the error is dropped.
///
/// The body runs on the thread's own stack if `enter` was called there with [`HOST_RESERVE`](crate::HOST_RESERVE)
/// bytes left, and otherwise on the generated code's. It may suspend a coroutine that has a stack of its own.
#[inline(always)]
pub fn catch_host<F: FnOnce() -> Result<(), HostError>>(body: F) -> u32 {
    unsafe extern "C" fn run<F: FnOnce() -> Result<(), HostError>>(
        body: usize,
        _: usize,
        _: usize,
        _: usize,
        call: HostCall,
    ) -> u32 {
        // SAFETY: `catch_host` passes the address of a body that it does not drop.
        call.catch(unsafe { ptr::with_exposed_provenance::<F>(body).read() })
    }

    // SAFETY: this frame is at that address.
    if unsafe { Stack::holding(os::stack_pointer()) }.is_none() {
        return attempt(body).is_err().into();
    }
    let mut body = ManuallyDrop::new(body);
    // SAFETY: this is a stack of generated code, and `run` takes the body.
    unsafe { os::gate((&raw mut body).expose_provenance(), 0, 0, 0, run::<F>) }
}

/// The call of generated code that waits for a host function. With [`HostCall::gate`], it is the quickest way to do
/// what [`catch_host`] does, for code that only ever runs within [`enter`](crate::enter).
#[repr(transparent)]
pub struct HostCall<'a>(&'a Activation);

impl HostCall<'_> {
    /// The address of a C function that takes four integers and the address of another, and returns an `i32`. It calls
    /// that other on the stack where `catch_host` would run a body, with the four integers and a `HostCall`.
    ///
    /// Only generated code within `enter` may call it, and the function that it calls must do all its work in
    /// [`catch`](Self::catch).
    pub fn gate() -> *const u8 {
        os::gate as *const u8
    }

    /// Runs the host function's body, and gives what `catch_host` would.
    #[inline(always)]
    pub fn catch(self, body: impl FnOnce() -> Result<(), HostError>) -> u32 {
        let activation = self.0;
        if !activation.is_quick.get() {
            #[expect(clippy::redundant_closure, reason = "only the new closure then needs a place in memory")]
            return catch_and_restore(activation, move || body());
        }
        match attempt(body) {
            Ok(()) if activation.is_quick.get() && !activation.is_interrupted() => {
                FloatMode::DEFAULT.set();
                0
            }
            Ok(()) => resume_quick_call(activation, None, None),
            Err(Stop::Error(error)) => resume_quick_call(activation, Some(error), None),
            Err(Stop::Panic(payload)) => resume_quick_call(activation, None, Some(payload)),
        }
    }
}

/// The body may run other guests, or let other coroutines run theirs.
#[inline(never)]
fn catch_and_restore(activation: &Activation, body: impl FnOnce() -> Result<(), HostError>) -> u32 {
    let (depth, host_mode) = (activation.depth.get(), activation.host_mode.get());
    // SAFETY: generated code has run, so the host was checked.
    let memory_base = unsafe { os::memory_base() };
    let was_in_host = activation.in_host.replace(true);
    host_mode.inspect(|mode| mode.set());
    let outcome = attempt(body);
    host_mode.inspect(|_| FloatMode::DEFAULT.set());
    activation.in_host.set(was_in_host);
    displace_quick_call();
    // SAFETY: the base was read above.
    unsafe { resume(activation, depth, memory_base) };
    report(activation, outcome.err())
}

#[cold]
fn resume_quick_call(activation: &Activation, error: Option<HostError>, panic: Option<Box<dyn Any + Send>>) -> u32 {
    FloatMode::DEFAULT.set();
    if !activation.is_quick.replace(true) {
        // SAFETY: the call that displaced this one read the base.
        unsafe { resume(activation, 1, activation.displaced_base.get()) };
    }
    report(activation, error.map(Stop::Error).or(panic.map(Stop::Panic)))
}

/// # Safety
/// [`os::memory_base`] must have given the base.
#[inline]
unsafe fn resume(activation: &Activation, depth: usize, memory_base: usize) {
    if activation.depth.get() != depth {
        resumed_out_of_order();
    }
    // SAFETY: the caller's promise is the same.
    unsafe { os::restore_memory_base(memory_base) };
}

#[inline(always)]
fn attempt(body: impl FnOnce() -> Result<(), HostError>) -> Result<(), Stop> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(Stop::Panic)?.map_err(Stop::Error)
}

/// Gives 1 if the caller must stop, and keeps the reason.
#[inline]
fn report(activation: &Activation, stop: Option<Stop>) -> u32 {
    let stop = stop.or_else(|| activation.is_interrupted().then(|| Stop::Error(Trap::Interrupted.into())));
    stop.map(|stop| activation.stop.set(Some(stop))).is_some().into()
}

/// Calls from the thread's own stack are taken to be nested, so going on would overwrite a later call's frames.
#[cold]
fn resumed_out_of_order() -> ! {
    eprintln!("sheerleg: coroutines that share the thread's own stack resumed their host functions out of order");
    std::process::abort()
}
