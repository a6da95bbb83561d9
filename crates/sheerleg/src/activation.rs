//! Calls that may trap: the way in, and the ways out.
//!
//! Each call in progress has an [`Activation`], which says where to land. The signal handler records the trap there
//! and resumes at the landing. A host function never jumps anywhere: it leaves its error in the activation and
//! returns, and its generated caller traps. So only generated frames are ever skipped.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use crate::image::Site;
use crate::os::{self, Fault, Landing, Registers, Stack};
use crate::speculation::Links;
use crate::{Backtrace, HostError, Interrupt, RunError, Target, Trap};

/// The size of the stack on which [`enter`] runs code.
pub const STACK_SIZE: usize = 8 << 20;
/// The size of the guard below that stack. It bounds what [`probe_stack`](crate::Builder::probe_stack) can show.
pub(crate) const STACK_GUARD: u32 = 256 << 10;
/// The room that a host function should have: pass it to [`probe_stack`](crate::Builder::probe_stack) before the call.
pub const HOST_RESERVE: u32 = 128 << 10;

/// What a nested entry needs in order to reach generated code, where an overflow is a trap, and to report one.
const ENTRY_RESERVE: usize = 32 << 10;

struct Activation {
    landing: UnsafeCell<Landing>,
    stack: Range<usize>,
    /// Set while a Rust frame lies between here and any generated code that runs.
    in_host: Cell<bool>,
    /// Null, or what the call heeds.
    interrupt: *const Interrupt,
    stop: Cell<Option<Stop>>,
    trap: Cell<Option<Trap>>,
    /// One more than is kept, to show that there were more.
    trace: [Cell<MaybeUninit<usize>>; Backtrace::MAX_FRAMES + 1],
    trace_len: Cell<usize>,
    trace_is_cut: Cell<bool>,
}

enum Stop {
    Error(HostError),
    Panic(Box<dyn Any + Send>),
}

thread_local! {
    static INNERMOST: Cell<*const Activation> = const { Cell::new(ptr::null()) };
    static IDLE_STACK: Cell<Option<Stack>> = const { Cell::new(None) };
}

/// Calls generated code on this thread's guarded stack, and turns a trap into an error. Calls may nest. After a trap
/// the pinned registers are as they were here. A panic that [`catch_host`] caught is resumed here.
///
/// The function gets `args` as its first integer parameters, and its integer result, if any, is returned. Call any
/// other kind through an adapter.
///
/// # Safety
/// `code` must be a function of an [`Image`](crate::Image), in the C convention, that takes at most these integers
/// and has at most one result. Running it must be sound, and every image that it runs must live until this returns.
/// A host function that it calls may run generated code only within [`catch_host`] or through another `enter`.
#[inline]
pub unsafe fn enter<const N: usize>(code: *const u8, args: [u64; N]) -> Result<u64, RunError> {
    // SAFETY: the caller's promise is the same.
    unsafe { enter_with(code, &mut Registers::of(args), None) }
}

/// [`enter`] with floats as well. A float result is left in its first register.
///
/// # Safety
/// As for [`enter`] or, with an interrupt, for [`Interrupt::enter`].
#[inline]
pub(crate) unsafe fn enter_with(
    code: *const u8,
    registers: &mut Registers,
    interrupt: Option<&Interrupt>,
) -> Result<u64, RunError> {
    let _watch = interrupt.map(Interrupt::watch).transpose()?;
    let (outer, links) = (INNERMOST.get(), Links::now());
    let here = ptr::from_ref(&outer).addr();
    // SAFETY: an activation is reachable from `INNERMOST` only while its frame is live.
    let running_on = unsafe { outer.as_ref() }.map(|outer| outer.stack.clone()).filter(|stack| stack.contains(&here));
    let (stack, taken) = match running_on {
        Some(stack) if here - stack.start < ENTRY_RESERVE => return Err(Trap::StackOverflow.into()),
        Some(stack) => (stack, None),
        None => {
            let stack = IDLE_STACK.try_with(Cell::take).ok().flatten().map_or_else(Stack::new, Ok)?;
            (stack.range(), Some(stack))
        }
    };
    let top = taken.as_ref().map(|_| stack.end);
    let activation = Activation {
        landing: UnsafeCell::default(),
        stack,
        in_host: Cell::new(false),
        interrupt: interrupt.map_or(ptr::null(), ptr::from_ref),
        stop: Cell::new(None),
        trap: Cell::new(None),
        trace: [const { Cell::new(MaybeUninit::uninit()) }; _],
        trace_len: Cell::new(0),
        trace_is_cut: Cell::new(false),
    };
    INNERMOST.set(&activation);
    // SAFETY: the caller vouches for the code. A stack exists, so the host was checked, and one that was taken is idle.
    unsafe { os::call(code, registers, top, activation.landing.get()) };
    INNERMOST.set(outer);
    if taken.is_some() {
        // If the thread is ending, the stack is dropped instead.
        _ = IDLE_STACK.try_with(|idle| idle.set(taken));
    }
    let Some(trap) = activation.trap.get() else { return Ok(registers.ints[0]) };
    // SAFETY: the frames that held links before the call are its callers. The caller keeps alive every image that ran.
    unsafe {
        links.restore();
        Err(activation.conclude(trap))
    }
}

/// Runs the body of a host function, and gives 0 if it succeeded. It gives 1 if the body failed or panicked, or the
/// call's [`Interrupt`] is raised.
///
/// On 1, the host function must return, and the generated code that called it must trap, with any reason:
/// [`enter`] then returns the body's error or resumes its panic. Outside `enter`, the error is dropped.
#[inline]
pub fn catch_host(body: impl FnOnce() -> Result<(), HostError>) -> u32 {
    // SAFETY: an activation is reachable from `INNERMOST` only while its frame is live, and that frame is a caller.
    let activation = unsafe { INNERMOST.get().as_ref() };
    let was_in_host = activation.is_some_and(|activation| activation.in_host.replace(true));
    let stop = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => activation.is_some_and(Activation::is_interrupted).then(|| Stop::Error(Trap::Interrupted.into())),
        Ok(Err(error)) => Some(Stop::Error(error)),
        Err(payload) => Some(Stop::Panic(payload)),
    };
    let failed = stop.is_some();
    if let Some(activation) = activation {
        activation.in_host.set(was_in_host);
        if failed {
            activation.stop.set(stop);
        }
    }
    u32::from(failed)
}

/// If a fault is a trap, records it and says where to resume. It takes no lock and does not allocate.
///
/// # Safety
/// The fault must be the one that interrupted this thread.
pub(crate) unsafe fn recover(fault: &Fault) -> Option<Landing> {
    // SAFETY: the caller's promise is the same.
    let (site, activation) = unsafe { locate(fault) }?;
    let overflow = fault.address.filter(|address| activation.guard().contains(address)).map(|_| Trap::StackOverflow);
    activation.trap.set(Some(Target::default().trap_at(site.code()).or(overflow)?));
    // SAFETY: the fault is in the activation's own generated code, and `os::call` filled in the landing before that.
    unsafe {
        activation.record_trace(fault);
        Some(*activation.landing.get())
    }
}

/// If a signal has found generated code running that should stop, records the trap and says where to resume.
///
/// # Safety
/// As for [`recover`].
pub(crate) unsafe fn abandon(place: &Fault) -> Option<Landing> {
    // SAFETY: the caller's promise is the same.
    let (_, activation) = unsafe { locate(place) }.filter(|(_, activation)| activation.is_interrupted())?;
    activation.trap.set(Some(Trap::Interrupted));
    // The unwind tables hold only at calls and faults, so the callers cannot be found from here.
    activation.trace[0].set(MaybeUninit::new(place.pc));
    activation.trace_len.set(1);
    activation.trace_is_cut.set(true);
    // SAFETY: the activation's generated code is running, and `os::call` filled in the landing before that.
    Some(unsafe { *activation.landing.get() })
}

/// Where a signal arrived, if only generated frames lie between there and the innermost activation.
///
/// # Safety
/// As for [`recover`]. The results last until the handler returns.
unsafe fn locate(fault: &Fault) -> Option<(Site<'_>, &Activation)> {
    // SAFETY: code that is running is alive.
    let site = unsafe { Site::at(fault.pc) }?;
    // SAFETY: an activation is reachable from `INNERMOST` only while its frame is live.
    let activation = unsafe { INNERMOST.get().as_ref() }.filter(|activation| !activation.in_host.get())?;
    (activation.guard().start..=activation.stack.end).contains(&fault.sp).then_some((site, activation))
}

impl Activation {
    fn guard(&self) -> Range<usize> {
        self.stack.start - STACK_GUARD as usize..self.stack.start
    }

    #[inline]
    fn is_interrupted(&self) -> bool {
        // SAFETY: `enter_with` borrows the interrupt for as long as it has the activation.
        unsafe { self.interrupt.as_ref() }.is_some_and(Interrupt::is_raised)
    }

    /// # Safety
    /// The fault must be in this activation's innermost frame.
    unsafe fn record_trace(&self, &Fault { mut pc, mut sp, mut link, .. }: &Fault) {
        for slot in &self.trace {
            // SAFETY: code that is waiting for a call to return is alive.
            let Some(site) = (unsafe { Site::at(pc) }) else { break };
            slot.set(MaybeUninit::new(pc));
            self.trace_len.update(|len| len + 1);
            if let Some(link) = link.take().filter(|_| site.depth() == 0) {
                (pc, sp) = (link.wrapping_sub(1), sp + site.popped());
                continue;
            }
            if !(self.stack.start..=self.stack.end - size_of::<usize>()).contains(&(sp + site.depth())) {
                break;
            }
            // SAFETY: the frame is here with this stack pointer, and its return address lies in the stack.
            (pc, sp) = unsafe { site.caller(sp) };
            pc = pc.wrapping_sub(1);
        }
    }

    /// # Safety
    /// The images in the trace must still be alive.
    #[cold]
    unsafe fn conclude(&self, trap: Trap) -> RunError {
        let error = match self.stop.take() {
            Some(Stop::Panic(payload)) => panic::resume_unwind(payload),
            Some(Stop::Error(error)) => RunError::from(error),
            None => RunError::from(trap),
        };
        let trace = &self.trace[..self.trace_len.get()];
        // SAFETY: the signal handler wrote these slots, and the caller keeps their images alive.
        let frames = trace.iter().filter_map(|pc| unsafe { Site::at(pc.get().assume_init()) }?.frame()).collect();
        error.through(Backtrace { frames, truncated: self.trace_is_cut.get() || trace.len() > Backtrace::MAX_FRAMES })
    }
}
