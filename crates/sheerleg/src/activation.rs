//! Calls that may trap: the way in, and the ways out.
//!
//! A stack has the [`Activation`] of its innermost call, which says where to land. The signal handler records the trap
//! there and resumes at the landing. A host function never jumps anywhere: it leaves its error in the activation and
//! returns, and its generated caller traps. So only generated frames are ever skipped.

use std::any::Any;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::image::Site;
use crate::interrupt::Listener;
use crate::os::{self, Fault, FloatMode, Landing, Registers, Returned};
use crate::speculation::Link;
use crate::stacks::{Place, Stack};
use crate::{Backtrace, GuardedMemory, HostError, Interrupt, RunError, Target, Trap};

#[derive(Default)]
pub(crate) struct Activation {
    landing: Cell<Landing>,
    /// How many calls its stack has, this one included.
    pub depth: Cell<usize>,
    /// The place in the thread's own stack below which host functions run, or zero if they stay on this one.
    pub host_top: Cell<usize>,
    /// Where the frames end, while the call waits for a host function.
    pub waiting_at: Cell<usize>,
    /// Set while a Rust frame may lie between here and any generated code that runs.
    pub in_host: Cell<bool>,
    pub interrupt: Cell<Flag>,
    pub is_guest: Cell<bool>,
    /// For a guest, the float mode of its host.
    pub host_mode: Cell<FloatMode>,
    /// Set while a host function can be called without saving the memory base: this is a guest in the
    /// [usual](Place::usual) place, and no other call has [displaced](displace_quick_call) it.
    pub is_quick: Cell<bool>,
    pub displaced_base: Cell<usize>,
    pub stop: Cell<Option<Stop>>,
    trap: Cell<Option<Trap>>,
}

/// The flag of the interrupt that a call heeds.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Flag(*const AtomicBool);

/// Why a host function stopped its caller.
pub(crate) enum Stop {
    Error(HostError),
    Panic(Box<dyn Any + Send>),
}

/// Where a stack's latest trap was.
#[derive(Clone)]
pub(crate) struct Trace {
    /// One more than is kept, to show that there were more.
    addresses: [Cell<usize>; Backtrace::MAX_FRAMES + 1],
    len: Cell<usize>,
    is_cut: Cell<bool>,
}

/// Calls generated code on a guarded stack, and turns a trap into an error. Calls may nest. After a trap the pinned
/// registers are as they were here. A panic that [`catch_host`](crate::catch_host) caught is resumed here.
///
/// The function gets `args` as its first integer parameters, and its integer result, if any, is returned. Call any
/// other kind through an adapter.
///
/// # Safety
/// `code` must be a function of an [`Image`](crate::Image), in the C convention, that takes at most these integers
/// and has at most one result. Running it must be sound, and every image that it runs must live until this returns.
/// A host function that it calls may run generated code only within `catch_host` or through another `enter`.
#[inline]
pub unsafe fn enter<const N: usize>(code: *const u8, args: [u64; N]) -> Result<u64, RunError> {
    // SAFETY: the caller's promise is the same.
    unsafe { enter_with(code, Registers::of(args), None) }.map(|returned| returned.int)
}

/// [`enter`], for a guest whose results must not depend on its host. An interrupt, if one is given, can stop it.
///
/// The guest runs in the [default float mode](crate::DefaultFloatMode), and the bodies of
/// [`catch_host`](crate::catch_host) in the caller's. The function need not restore the pinned registers, so it can
/// leave the memory base set for its next call: on x86-64 setting that takes as long as all the rest.
///
/// # Safety
/// As for [`enter`] or, with an interrupt, for [`Interrupt::enter`].
#[inline(always)]
pub unsafe fn enter_guest<const N: usize>(
    code: *const u8,
    args: [u64; N],
    interrupt: Option<&Interrupt>,
) -> Result<u64, RunError> {
    // SAFETY: the caller's promise is the same.
    let returned = unsafe { activate(Request { code, interrupt, is_guest: true }, || Registers::of(args)) };
    returned.map(|returned| returned.int)
}

/// [`enter`] with floats as well.
///
/// # Safety
/// As for [`enter_guest`].
#[inline]
pub(crate) unsafe fn enter_with(
    code: *const u8,
    registers: Registers,
    interrupt: Option<&Interrupt>,
) -> Result<Returned, RunError> {
    // SAFETY: the caller's promise is the same.
    unsafe { activate(Request { code, interrupt, is_guest: false }, || registers) }
}

#[derive(Clone, Copy)]
struct Request<'a> {
    code: *const u8,
    interrupt: Option<&'a Interrupt>,
    is_guest: bool,
}

/// Makes a call in the usual place, whose activation is idle and needs little set. Other calls take a detour.
///
/// # Safety
/// As for [`enter_guest`].
#[inline(always)]
unsafe fn activate(request: Request, registers: impl FnOnce() -> Registers) -> Result<Returned, RunError> {
    let is_usual = |place: &Place| request.interrupt.is_none() || Listener::is_ready(place.stack);
    let Some(place) = Place::usual().filter(is_usual) else {
        // SAFETY: the caller's promise is the same.
        return unsafe { activate_anywhere(request.code, request.interrupt, request.is_guest, registers()) };
    };
    let (stack, activation) = (place.stack, &place.stack.activation);
    activation.depth.set(1);
    activation.is_quick.set(request.is_guest);
    // SAFETY: the caller's promise is the same.
    let returned = unsafe { run(&place, request, registers(), true) };
    activation.depth.set(0);
    activation.is_quick.set(false);
    if activation.has_failed() || stack.went_deep() {
        // SAFETY: the caller keeps alive every image that ran.
        unsafe { conclude(stack, activation, ptr::null()) }?;
    }
    Ok(returned)
}

/// Makes any call, and keeps the stack's outer activation aside meanwhile.
///
/// # Safety
/// As for [`enter_guest`].
#[cold]
unsafe fn activate_anywhere(
    code: *const u8,
    interrupt: Option<&Interrupt>,
    is_guest: bool,
    registers: Registers,
) -> Result<Returned, RunError> {
    let place = Place::find()?;
    let (activation, is_alone) = (&place.stack.activation, Stack::primary().is_none_or(Stack::is_idle));
    displace_quick_call();
    let (other, links) = (Activation::default(), place.stack.links.get());
    interrupt.inspect(|_| Listener::prepare(place.stack));
    other.depth.set(activation.depth.get() + 1);
    other.host_top.set(if place.top.is_none() { activation.host_top.get() } else { 0 });

    activation.swap(&other);
    let request = Request { code, interrupt, is_guest };
    // SAFETY: the caller's promise is the same.
    let returned = unsafe { run(&place, request, registers, is_alone && place.top.is_some()) };
    activation.swap(&other);
    // SAFETY: the caller keeps alive every image that ran.
    unsafe { conclude(place.stack, &other, links) }.map(|()| returned)
}

/// Runs the call that a stack's activation, and its listener if there is an interrupt, are set up for.
///
/// # Safety
/// As for [`enter_guest`].
#[inline(always)]
unsafe fn run(place: &Place, request: Request, registers: Registers, may_leave_base: bool) -> Returned {
    let (stack, activation) = (place.stack, &place.stack.activation);
    activation.interrupt.set(request.interrupt.map_or_else(Flag::default, |heeded| Flag(heeded.flag())));
    let _watch = request.interrupt.zip(stack.listener.get()).map(|(interrupt, listener)| interrupt.watch(listener));
    if request.interrupt.is_some() && activation.is_interrupted() {
        activation.trap.set(Some(Trap::Interrupted));
        return Returned::default();
    }
    activation.is_guest.set(request.is_guest);
    if request.is_guest {
        FloatMode::save(&activation.host_mode);
        FloatMode::DEFAULT.set();
    }
    let unused = Cell::new(0);
    let host_top = if place.can_host { &activation.host_top } else { &unused };
    // SAFETY: the caller vouches for the code. A stack exists, so the host was checked, and it is free below `top`.
    unsafe {
        let returned = os::call(request.code, registers, place.top, activation.landing.as_ptr(), host_top.as_ptr());
        let base = activation.landing.get().memory_base;
        if request.is_guest && !(may_leave_base && GuardedMemory::could_be_base(base)) {
            os::restore_memory_base(base);
        }
        if request.is_guest && !activation.host_mode.get().is_default() {
            activation.host_mode.get().set();
        }
        returned
    }
}

/// Gives up the stack of a call that has ended, and says why it did not return, if it did not.
///
/// # Safety
/// The images that it ran must still be alive.
#[cold]
unsafe fn conclude(stack: &'static Stack, ended: &Activation, outer_links: *const Link) -> Result<(), RunError> {
    // A trap may have skipped frames that held links.
    stack.links.set(outer_links);
    let (trap, stop) = (ended.trap.take(), ended.stop.take());
    let trace = trap.map(|_| stack.trace.take());
    stack.leave(trap == Some(Trap::StackOverflow));
    let Some((trap, trace)) = trap.zip(trace) else { return Ok(()) };
    let error = match stop {
        Some(Stop::Panic(payload)) => std::panic::resume_unwind(payload),
        Some(Stop::Error(error)) => RunError::from(error),
        None => RunError::from(trap),
    };
    let addresses = &trace.addresses[..trace.len.get()];
    // SAFETY: the caller's promise.
    let sites = addresses.iter().filter_map(|pc| unsafe { Site::at(pc.get()) });
    let frames = sites.flat_map(|site| site.frames(trace.is_cut.get())).collect();
    Err(error.through(Backtrace { frames, truncated: trace.is_cut.get() || addresses.len() > Backtrace::MAX_FRAMES }))
}

/// Must come before any other call on this thread runs, since a quick one has not saved its memory base.
pub(crate) fn displace_quick_call() {
    if let Some(quick) = Stack::primary().map(|stack| &stack.activation).filter(|call| call.is_quick.take()) {
        // SAFETY: a stack exists, so the host was checked.
        quick.displaced_base.set(unsafe { os::memory_base() });
    }
}

/// If a fault is a trap, records it and says where to resume. It takes no lock and does not allocate.
///
/// # Safety
/// The fault must be the one that interrupted this thread.
pub(crate) unsafe fn recover(fault: &Fault) -> Option<Landing> {
    // SAFETY: the caller's promise is the same.
    let (site, stack) = unsafe { locate(fault) }?;
    let overflow = fault.address.filter(|address| stack.guard().contains(address)).map(|_| Trap::StackOverflow);
    stack.activation.trap.set(Some(Target::default().trap_at(site.code()).or(overflow)?));
    // SAFETY: the fault is in generated code on this stack.
    unsafe { stack.trace.record(stack, fault) };
    Some(stack.activation.landing.get())
}

/// If a signal has found generated code running that should stop, records the trap and says where to resume.
///
/// # Safety
/// As for [`recover`].
pub(crate) unsafe fn abandon(place: &Fault) -> Option<Landing> {
    // SAFETY: the caller's promise is the same.
    let (_, stack) = unsafe { locate(place) }.filter(|(_, stack)| stack.activation.is_interrupted())?;
    stack.activation.trap.set(Some(Trap::Interrupted));
    // The unwind tables hold only at calls and faults, so the callers cannot be found from here.
    stack.trace.addresses[0].set(place.pc);
    stack.trace.len.set(1);
    stack.trace.is_cut.set(true);
    Some(stack.activation.landing.get())
}

/// Where a signal arrived, if only generated frames lie between there and the innermost call on its stack.
///
/// # Safety
/// As for [`recover`]. The results last until the handler returns.
unsafe fn locate(fault: &Fault) -> Option<(Site<'_>, &Stack)> {
    // SAFETY: code that is running is alive, and so are its frames.
    unsafe { Site::at(fault.pc).zip(Stack::holding(fault.sp).filter(|stack| !stack.activation.in_host.get())) }
}

impl Activation {
    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        // SAFETY: a call borrows its interrupt for as long as it runs, and only then is this asked.
        unsafe { &*self.interrupt.get().0 }.load(Ordering::SeqCst)
    }

    #[inline(always)]
    fn has_failed(&self) -> bool {
        // SAFETY: nothing changes the cell while this looks at it.
        self.trap.get().is_some() || unsafe { &*self.stop.as_ptr() }.is_some()
    }

    fn swap(&self, other: &Activation) {
        macro_rules! swap {
            ($($field:ident)*) => {
                let Activation { $($field),* } = self;
                $($field.swap(&other.$field);)*
            };
        }
        swap!(landing depth host_top waiting_at in_host interrupt is_guest host_mode is_quick displaced_base stop trap);
    }
}

impl Default for Flag {
    #[inline(always)]
    fn default() -> Self {
        static NEVER_RAISED: AtomicBool = AtomicBool::new(false);
        Flag(&NEVER_RAISED)
    }
}

impl Trace {
    /// Gives a copy, and leaves this empty.
    fn take(&self) -> Trace {
        let copy = self.clone();
        self.len.set(0);
        self.is_cut.set(false);
        copy
    }

    /// # Safety
    /// The fault must be in the innermost frame of this stack.
    unsafe fn record(&self, stack: &Stack, &Fault { mut pc, mut sp, mut link, .. }: &Fault) {
        for slot in &self.addresses {
            // SAFETY: code that is waiting for a call to return is alive.
            let Some(site) = (unsafe { Site::at(pc) }) else { break };
            slot.set(pc);
            self.len.update(|len| len + 1);
            if let Some(link) = link.take().filter(|_| site.depth() == 0) {
                (pc, sp) = (link.wrapping_sub(1), sp + site.popped());
                continue;
            }
            if !stack.range().contains(&(sp + site.depth())) {
                break;
            }
            // SAFETY: the frame is here with this stack pointer, and its return address lies in the stack.
            (pc, sp) = unsafe { site.caller(sp) };
            pc = pc.wrapping_sub(1);
        }
    }
}

impl Default for Trace {
    fn default() -> Self {
        Trace { addresses: [const { Cell::new(0) }; _], len: Cell::new(0), is_cut: Cell::new(false) }
    }
}
