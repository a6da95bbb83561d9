//! Walks this thread's generated frames from inside the host.
//!
//! The unwind tables lead from one generated frame to the next, but not through the host's. So wherever generated
//! code calls a host that may look at the stack, it first adds a [`Link`] to a list, from which a walk starts afresh.
//! Each [`Stack`] has its own list, since coroutines finish their calls in any order.

use std::cell::Cell;
use std::ptr;

use crate::image::Site;
use crate::stacks::Stack;
use crate::{Builder, Convention, Error, Function, HOST_RESERVE, Order, Signature, Type, Value, os};

/// A generated frame that has called the host: an adapter, or a function that is deoptimizing. It has no references.
#[repr(C)]
pub(crate) struct Link {
    outer: *const Link,
    pc: usize,
    sp: usize,
}

impl Drop for Link {
    fn drop(&mut self) {
        // SAFETY: a link is dropped while its frame still waits.
        unsafe { list_at(self.sp) }.set(self.outer);
    }
}

thread_local! {
    /// The list of code that was called directly, on one of the host's stacks.
    static DIRECT: Cell<*const Link> = const { Cell::new(ptr::null()) };
}

/// The head of the list for a frame.
///
/// # Safety
/// It must be this thread's frame, with this stack pointer, and outlive the result.
unsafe fn list_at<'a>(sp: usize) -> &'a Cell<*const Link> {
    // SAFETY: the caller's promise. A thread-local without a destructor outlasts the thread's frames.
    unsafe { Stack::holding(sp).map_or_else(|| &*DIRECT.with(ptr::from_ref), |stack| &stack.links) }
}

/// Shows a moving collector each reference that this thread's generated frames will use again, to read and update.
/// Those of suspended coroutines are among them. Null references are left out, and so are constants, stack slots and the arguments of calls in progress.
///
/// # Safety
/// Each of those frames' ways into the host must be a [`define_host`](crate::Linker::define_host) function, a closure
/// of [`Hosts`](crate::Hosts) or a deoptimization handler; frames beyond any other are missed. The code must be sound
/// to resume with the references that `visit` leaves.
pub unsafe fn visit_references(mut visit: impl FnMut(&mut u64)) {
    any_frame(|site, base| {
        let offsets = site.speculation().map_or(&[][..], |tables| tables.references(site.return_offset()));
        for &offset in offsets {
            // SAFETY: the map names an aligned slot of a waiting frame, which has been written.
            let reference =
                unsafe { &mut *ptr::with_exposed_provenance_mut(base.wrapping_add_signed(offset as isize)) };
            if *reference != 0 {
                visit(reference);
            }
        }
        false
    });
}

/// Calls `test` with each waiting frame of this thread and its base, until it gives true.
pub(crate) fn any_frame(mut test: impl FnMut(&Site, usize) -> bool) -> bool {
    Stack::all().map(|stack| stack.links.get()).chain([DIRECT.get()]).any(|head| any_in_list(head, &mut test))
}

fn any_in_list(mut next: *const Link, mut test: impl FnMut(&Site, usize) -> bool) -> bool {
    // SAFETY: a link is in the list only while the frame that holds it waits for the host.
    while let Some(&Link { outer, mut pc, mut sp }) = unsafe { next.as_ref() } {
        // SAFETY: as above.
        let end = unsafe { outer.as_ref() }.map(|outer| outer.sp);
        // SAFETY: code that is waiting for a call to return is alive.
        while let Some(site) = unsafe { Site::at(pc - 1) }.filter(|_| Some(sp) != end) {
            if test(&site, sp + site.depth()) {
                return true;
            }
            // SAFETY: the frame is waiting, with this stack pointer.
            (pc, sp) = unsafe { site.caller(sp) };
        }
        next = outer;
    }
    false
}

/// Runs `body` with the frames from this one outward in the list.
///
/// # Safety
/// The frame must wait here, with this stack pointer, until this returns.
pub(super) unsafe fn with_frames<T>(pc: usize, sp: usize, body: impl FnOnce() -> T) -> T {
    // SAFETY: the caller's promise is the same.
    let list = unsafe { list_at(sp) };
    let link = Link { outer: list.get(), pc, sp };
    list.set(&link);
    body()
}

/// Fills in a link and adds it to the list. Gives the list's head, into which the adapter will put `outer` back.
///
/// # Safety
/// `link` must be writable, in the frame that `pc` and `sp` describe.
pub(crate) unsafe extern "C" fn link(link: *mut Link, pc: usize, sp: usize) -> *mut *const Link {
    // SAFETY: the caller's promise.
    unsafe {
        let list = list_at(sp);
        link.write(Link { outer: list.replace(link), pc, sp });
        list.as_ptr()
    }
}

/// A function of this signature that calls the C function at `address` with its own frame in the list.
pub(crate) fn host_adapter(signature: &Signature, address: usize) -> Result<Function, Error> {
    let mut b = Builder::default();
    b.start(signature, Order::Promised);
    let args: Vec<_> = (0..signature.params.len()).map(|index| b.param(index)).collect();
    let convention = if signature.convention == Convention::Hidden { Convention::Hidden } else { Convention::C };
    let results = call_host(&mut b, address, &signature.clone().with_convention(convention), &args);
    b.ret(&results);
    Ok(b.finish()?)
}

/// Emits a call of the host with the caller's frame in the list. Only its arguments may be references.
pub(crate) fn call_host(b: &mut Builder, address: usize, signature: &Signature, args: &[Value]) -> Vec<Value> {
    b.probe_stack(HOST_RESERVE);
    // A map of the first call would outlive its slots, so the references cross it as addresses.
    let is_reference = |index: usize| signature.params[index] == Type::Ref;
    let args: Vec<_> =
        (0..).zip(args).map(|(index, &arg)| if is_reference(index) { b.address_of(arg) } else { arg }).collect();
    let params = signature.params.iter().map(|&ty| if ty == Type::Ref { Type::I64 } else { ty }).collect();
    let (link, linker) = (b.stack_slot(size_of::<Link>() as u32), b.constant(os::link_entry() as u64));
    let head = b.call_indirect(linker, &Signature::new(&[Type::I64], &[Type::I64]), &[link])[0];
    let host = b.constant(address as u64);
    let results = b.call_indirect(host, &Signature { params, ..signature.clone() }, &args).to_vec();
    let outer = b.load(Type::I64, link, std::mem::offset_of!(Link, outer) as u32);
    b.store(head, outer, 0);
    results
}
