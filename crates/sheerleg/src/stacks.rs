//! The stacks on which generated code runs, and the choice of one for each call.
//!
//! Calls from a thread's own stack use its *primary* one. Such a call, if a host function makes it, goes on below the
//! frames that wait, so one budget covers any recursion through the host. A call from anywhere else, as from a
//! coroutine, takes a stack from the thread's pool, so those may finish in any order.
//!
//! Each stack starts at a multiple of [`SPACING`] and ends in its [`Stack`] record. A stack pointer thus leads to the
//! call that is running, with no thread-local for a coroutine to outdate or a signal handler to read.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sheerleg_native::STACK_MARGIN;

use crate::activation::{Activation, Trace};
use crate::interrupt::Listener;
use crate::os::{self, Mapping, Protection, SignalStack};
use crate::speculation::Link;
use crate::{Error, RunError, Trap};

/// The stack that generated code may use in a call of [`enter`](crate::enter), with the calls nested in it.
pub const STACK_SIZE: usize = 8 << 20;
/// The room that a host function should have: pass it to [`probe_stack`](crate::Builder::probe_stack) before the call.
pub const HOST_RESERVE: u32 = 128 << 10;
/// The size of the guard below a stack. It bounds what [`probe_stack`](crate::Builder::probe_stack) can show.
pub(crate) const STACK_GUARD: u32 = 256 << 10;

/// Offsets in a stack's mapping, which ends at a multiple of any page size.
const BOTTOM: usize = STACK_GUARD as usize;
const END: usize = (BOTTOM + STACK_MARGIN as usize + STACK_SIZE).next_multiple_of(64 << 10);
pub(crate) const TOP: usize = END - size_of::<Stack>();
pub(crate) const SPACING: usize = END.next_power_of_two();
/// An idle stack keeps the pages above this. Touching the others again costs about as much as the calls that fill them.
const KEPT: usize = END - (512 << 10);
/// The words just below [`KEPT`] that are read after each call, to see if it came so far.
const WATCHED_WORDS: usize = 32;
const MOST_IDLE_STACKS: usize = 16;
/// On a thread with less stack than this, recursion through the host goes on in the generated code's stack.
const SMALL_THREAD: usize = 4 * HOST_RESERVE as usize;

/// A bit for each multiple of [`SPACING`] in 48 bits of addresses, set while a stack starts there.
static HAS_STACK: [AtomicU64; 1 << (48 - SPACING.ilog2() - u64::BITS.ilog2())] = [const { AtomicU64::new(0) }; _];

/// The record at the top of a stack. A reference to it lasts until the stack is given back.
#[repr(align(64))]
pub(crate) struct Stack {
    /// The innermost call on it.
    pub activation: Activation,
    pub links: Cell<*const Link>,
    pub listener: OnceCell<Arc<Listener>>,
    pub trace: Trace,
    /// While it is in the pool: the next idle stack, and how many there are from that one on.
    next_idle: Cell<(Option<&'static Stack>, usize)>,
    mapping: Mapping,
}

/// Where a call runs.
pub(crate) struct Place {
    pub stack: &'static Stack,
    /// Where its frames start, unless the caller is on this stack already.
    pub top: Option<usize>,
    /// Whether the caller is on the thread's own stack, with room for host functions.
    pub can_host: bool,
}

/// It has no destructor, so it serves those of other thread-locals too.
struct Pool {
    /// The start and size of the thread's own stack, once it is ready for calls and if they can be found.
    own: Cell<(usize, usize)>,
    is_ready: Cell<bool>,
    primary: Cell<Option<&'static Stack>>,
    idle: Cell<Option<&'static Stack>>,
    /// Whether the [`Owner`] is there to free the stacks that are kept.
    has_owner: Cell<bool>,
    all: ManuallyDrop<RefCell<Vec<&'static Stack>>>,
}

/// Empties the pool when the thread ends. A stack that is still in use is freed when its call returns.
struct Owner(OnceCell<SignalStack>);

thread_local! {
    static POOL: Pool = const {
        Pool {
            own: Cell::new((0, 0)),
            is_ready: Cell::new(false),
            primary: Cell::new(None),
            idle: Cell::new(None),
            has_owner: Cell::new(false),
            all: ManuallyDrop::new(RefCell::new(Vec::new())),
        }
    };
    static OWNER: Owner = const { Owner(OnceCell::new()) };
}

impl Place {
    /// The usual place: the top of the primary stack, if that is idle and the thread's own has room for the host.
    #[inline(always)]
    pub fn usual() -> Option<Place> {
        let pool = Pool::own();
        let stack = pool.primary.get().filter(|stack| stack.is_idle() && pool.can_host(os::stack_pointer()))?;
        Some(Place { stack, top: Some(stack.range().end), can_host: true })
    }

    /// Finds room for any call that is made here.
    pub fn find() -> Result<Place, RunError> {
        let (pool, here) = (Pool::own(), os::stack_pointer());
        // SAFETY: this thread is running at that address.
        if let Some(stack) = unsafe { Stack::holding(here) } {
            return stack.check_room(here).map(|()| Place { stack, top: None, can_host: false });
        }
        pool.prepare()?;
        let ((own_start, own_size), can_host) = (pool.own.get(), pool.can_host(here));
        let is_own = here.wrapping_sub(own_start) < own_size;
        let stack = pool.primary.get().filter(|_| is_own).map_or_else(|| pool.take(), Ok)?;
        if is_own {
            pool.primary.set(Some(stack));
        }
        if stack.is_idle() {
            return Ok(Place { stack, top: Some(stack.range().end), can_host });
        }
        if !can_host && own_size >= SMALL_THREAD {
            return Err(Trap::StackOverflow.into());
        }
        let top = stack.activation.waiting_at.get();
        stack.check_room(top).map(|()| Place { stack, top: Some(top), can_host })
    }
}

impl Stack {
    /// The stack that holds an address, or whose guard does. It takes no lock.
    ///
    /// # Safety
    /// A frame of this thread must lie at the address, and outlive the result.
    #[inline(always)]
    pub unsafe fn holding(address: usize) -> Option<&'static Stack> {
        let (word, bit) = Self::mark(address)?;
        let is_within = word.load(Ordering::Relaxed) & bit != 0 && address % SPACING <= TOP;
        // SAFETY: a marked stack has its record there, and one with a frame in it is lent to this thread.
        is_within.then(|| unsafe { &*ptr::with_exposed_provenance(address - address % SPACING + TOP) })
    }

    /// The stack for calls from this thread's own, once there has been one.
    pub fn primary() -> Option<&'static Stack> {
        Pool::own().primary.get()
    }

    /// Each stack of this thread in turn, the newest first.
    pub fn all() -> impl Iterator<Item = &'static Stack> {
        let all = &Pool::own().all;
        (0..all.borrow().len()).rev().filter_map(|index| all.borrow().get(index).copied())
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.activation.depth.get() == 0
    }

    /// The addresses that frames may have.
    #[inline(always)]
    pub fn range(&self) -> Range<usize> {
        let top = ptr::from_ref(self).addr();
        top - (TOP - BOTTOM)..top
    }

    pub fn guard(&self) -> Range<usize> {
        self.range().start - BOTTOM..self.range().start
    }

    #[inline(always)]
    fn mark(address: usize) -> Option<(&'static AtomicU64, u64)> {
        let (index, bits) = (address / SPACING, u64::BITS as usize);
        Some((HAS_STACK.get(index / bits)?, 1 << (index % bits)))
    }

    fn map() -> Result<&'static Stack, Error> {
        let mapping = Mapping::aligned(END, SPACING)?;
        mapping.protect(BOTTOM..END, Protection::Write)?;
        mapping.refuse_huge_pages();
        let start = mapping.start().expose_provenance();
        let record = ptr::with_exposed_provenance_mut::<Stack>(start + TOP);
        let (word, bit) = Self::mark(start).expect("Linux maps nothing above 48 bits unless asked to");
        word.fetch_or(bit, Ordering::Relaxed);
        // SAFETY: the record's place is writable and aligned, and stays mapped until `unmap`.
        unsafe {
            record.write(Stack {
                activation: Activation::default(),
                links: Cell::new(ptr::null()),
                listener: OnceCell::new(),
                trace: Trace::default(),
                next_idle: Cell::new((None, 0)),
                mapping,
            });
            Ok(&*record)
        }
    }

    /// # Safety
    /// The stack must be idle, and never be used again.
    unsafe fn unmap(record: *const Stack) {
        Self::mark(record.addr()).inspect(|&(word, bit)| _ = word.fetch_and(!bit, Ordering::Relaxed));
        // SAFETY: the caller's promise. The record moves out of the mapping before that is dropped.
        drop(unsafe { record.read() });
    }

    /// Follows each call, though one in the [usual](Place::usual) place needs it only if it went deep.
    pub fn leave(&'static self, has_overflowed: bool) {
        if self.is_idle() {
            if has_overflowed || self.went_deep() {
                self.mapping.discard(BOTTOM..KEPT);
            }
            Pool::own().give_back(self);
        }
    }

    /// Checks that a call can start below frames that end here.
    fn check_room(&self, end: usize) -> Result<(), RunError> {
        if end < self.range().start + STACK_MARGIN as usize { Err(Trap::StackOverflow.into()) } else { Ok(()) }
    }

    /// Pages that were given back are zero, and frames leave return addresses. Only a frame that is larger than the
    /// watched words, and writes none of them, can pass unseen. Asking the kernel would take ten times a whole call.
    #[inline(always)]
    pub fn went_deep(&self) -> bool {
        #[repr(align(64))]
        struct Watched([u64; WATCHED_WORDS]);
        let end = ptr::with_exposed_provenance::<Watched>(self.range().end - (TOP - KEPT));
        // SAFETY: the words are in the stack, which is idle.
        let words = unsafe { &(*end.sub(1)).0 };
        (0..WATCHED_WORDS).fold(0, |bits, index| bits | words[index]) != 0
    }
}

impl Pool {
    #[inline(always)]
    fn own() -> &'static Pool {
        // SAFETY: a thread-local without a destructor outlasts its thread's code, and no reference can leave that.
        unsafe { &*POOL.with(ptr::from_ref) }
    }

    /// Whether an address is in the thread's own stack, with room for a host function below it.
    #[inline(always)]
    fn can_host(&self, address: usize) -> bool {
        let (start, size) = self.own.get();
        (HOST_RESERVE as usize..size).contains(&address.wrapping_sub(start))
    }

    fn prepare(&self) -> Result<(), Error> {
        if !self.is_ready.get() {
            let signal_stack = os::receive_faults()?;
            self.has_owner.set(OWNER.try_with(|owner| owner.0.set(signal_stack)).is_ok());
            self.own.set(os::own_stack().map_or((0, 0), |own| (own.start, own.len())));
            self.is_ready.set(true);
        }
        Ok(())
    }

    fn take(&self) -> Result<&'static Stack, Error> {
        let Some(stack) = self.idle.get() else { return Stack::map().inspect(|new| self.all.borrow_mut().push(new)) };
        self.idle.set(stack.next_idle.get().0);
        Ok(stack)
    }

    fn give_back(&self, stack: &'static Stack) {
        let idle_count = self.idle.get().map_or(0, |next| next.next_idle.get().1 + 1);
        let is_primary = self.primary.get().is_some_and(|primary| ptr::eq(primary, stack));
        match (self.has_owner.get(), is_primary) {
            (true, true) => {}
            (true, false) if idle_count < MOST_IDLE_STACKS => {
                stack.next_idle.set((self.idle.replace(Some(stack)), idle_count));
            }
            _ => self.free(stack),
        }
    }

    #[cold]
    fn free(&self, stack: *const Stack) {
        let mut all = self.all.borrow_mut();
        self.primary.update(|primary| primary.filter(|&primary| !ptr::eq(primary, stack)));
        all.retain(|&other| !ptr::eq(other, stack));
        if all.is_empty() {
            all.shrink_to_fit();
        }
        // SAFETY: no call is using it, and the pool no longer lists it.
        unsafe { Stack::unmap(stack) };
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let pool = Pool::own();
        pool.has_owner.set(false);
        pool.idle.set(None);
        Stack::all().filter(|stack| stack.is_idle()).for_each(|stack| pool.free(stack));
    }
}
