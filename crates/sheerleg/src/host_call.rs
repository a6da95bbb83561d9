//! The way from generated code back to the host, and to its stack.
//!
//! [`os::gate`] switches stacks. For a [quick](Activation::is_quick) call it runs the host function itself, and comes
//! here only if something has happened meanwhile.

use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use crate::activation::{Activation, Stop, displace_quick_call};
use crate::os::{self, FloatMode, HostBody};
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
        return (!matches!(panic::catch_unwind(AssertUnwindSafe(body)), Ok(Ok(())))).into();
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

    /// Runs the host function's body. The function must return what this gives, and the gate then gives what
    /// `catch_host` would.
    #[inline(always)]
    pub fn catch(self, body: impl FnOnce() -> Result<(), HostError>) -> u32 {
        match panic::catch_unwind(AssertUnwindSafe(body)) {
            Ok(Ok(())) => 0,
            Ok(Err(error)) => self.fail(error),
            Err(payload) => self.keep_panic(payload),
        }
    }

    #[cold]
    fn fail(self, error: HostError) -> u32 {
        self.0.stop.set(Some(Stop::Error(error)));
        1
    }

    #[cold]
    fn keep_panic(self, payload: Box<dyn std::any::Any + Send>) -> u32 {
        self.0.stop.set(Some(Stop::Panic(payload)));
        1
    }
}

/// Runs a host function for a call that is not quick, or whose host has a float mode of its own. The function may run
/// other guests, or let other coroutines do so.
///
/// # Safety
/// The function must be sound to call with these arguments.
pub(crate) unsafe extern "C" fn call_and_restore(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    activation: &Activation,
    function: HostBody,
) -> u32 {
    let (depth, was_in_host) = (activation.depth.get(), activation.in_host.replace(true));
    if activation.is_guest.get() {
        activation.host_mode.get().set();
    }
    // SAFETY: generated code has run, so the host was checked. The caller vouches for the function.
    unsafe {
        let memory_base = os::memory_base();
        let failed = function(a, b, c, d, HostCall(activation));
        activation.in_host.set(was_in_host);
        displace_quick_call();
        resume(activation, depth, memory_base, failed)
    }
}

/// Follows a host function of a quick call that may have been displaced or interrupted.
pub(crate) extern "C" fn resume_quick_call(failed: u32, activation: &Activation) -> u32 {
    // SAFETY: generated code has run, so the host was checked. A call that displaced this one has read the base.
    unsafe {
        let was_displaced = !activation.is_quick.replace(true);
        resume(activation, 1, if was_displaced { activation.displaced_base.get() } else { os::memory_base() }, failed)
    }
}

/// Readies the thread for generated code again, and gives 1 if that must stop.
///
/// # Safety
/// [`os::memory_base`] must have given the base.
#[inline]
unsafe fn resume(activation: &Activation, depth: usize, memory_base: usize, failed: u32) -> u32 {
    if activation.depth.get() != depth {
        resumed_out_of_order();
    }
    if activation.is_guest.get() {
        FloatMode::DEFAULT.set();
    }
    // SAFETY: the caller's promise is the same.
    unsafe { os::restore_memory_base(memory_base) };
    if failed == 0 && activation.is_interrupted() {
        HostCall(activation).fail(Trap::Interrupted.into())
    } else {
        failed
    }
}

/// Calls from the thread's own stack are taken to be nested, so going on would overwrite a later call's frames.
#[cold]
fn resumed_out_of_order() -> ! {
    eprintln!("sheerleg: coroutines that share the thread's own stack resumed their host functions out of order");
    std::process::abort()
}
