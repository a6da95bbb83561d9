//! Calls that wait in host functions while others run on the same thread.

use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;

use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use sheerleg::{GuardedMemory, Hosts, Sandboxed, Trap, visit_references};

use crate::{Compiled, frames, in_own_process};

thread_local!(static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(std::ptr::null()) });

fn pausing_hosts() -> Hosts {
    let mut hosts = Hosts::new();
    hosts.add("pause", || {
        let yielder = YIELDER.get();
        // SAFETY: the running coroutine set it, when it started or was last resumed.
        unsafe { &*yielder }.suspend(());
        YIELDER.set(yielder);
    });
    hosts
}

fn coroutine<R: 'static>(body: impl FnOnce() -> R + 'static) -> Coroutine<(), (), R> {
    Coroutine::new(|yielder, ()| {
        YIELDER.set(yielder);
        body()
    })
}

/// Pauses so many times, and then divides 1000 by the first word of its memory.
fn pausing_division() -> Sandboxed<u32, u32> {
    let text = "import pause()
        function divide(pauses: i32) -> i32 {\n branch pauses, wait, work
        wait:\n call pause()\n fewer = sub pauses, 1\n r = call divide(fewer)\n s = add r, 1\n return s
        work:\n x: i32 = memory_load 0\n q = div_u 1000, x\n return q\n}";
    let compiled = Compiled::with_hosts(text, &pausing_hosts()).unwrap();
    compiled.program.sandboxed(compiled.id("divide")).unwrap()
}

#[test]
fn calls_finish_in_any_order_with_their_own_memories_and_traps() {
    let divide = pausing_division();
    sheerleg_testing::for_each_seed(10, {
        let divide = std::panic::AssertUnwindSafe(divide);
        move |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            let start = |_| {
                let (divide, divisor, pauses) = (Sandboxed::clone(&divide), random.u8(0..4), random.u32(0..4));
                let call = coroutine(move || {
                    let mut memory = GuardedMemory::with_size(1 << 16).unwrap();
                    memory.bytes_mut()[0] = divisor;
                    divide.call(&mut memory, pauses).map_err(|error| (error.trap(), frames(&error).len()))
                });
                let quotient = 1000u32.checked_div(divisor.into()).map(|quotient| quotient + pauses);
                (call, quotient.ok_or((Some(Trap::DivisionByZero), pauses as usize + 1)))
            };
            let mut waiting: Vec<_> = (0..24).map(start).collect();
            while !waiting.is_empty() {
                let index = random.usize(..waiting.len());
                if let CoroutineResult::Return(outcome) = waiting[index].0.resume(()) {
                    assert_eq!(outcome, waiting.swap_remove(index).1);
                }
            }
        }
    });
}

#[test]
fn a_collector_sees_every_waiting_call_and_none_that_was_dropped() {
    let text = "import pause()
        function hold(x: i64) -> i64 {\n r = reference_at x\n call pause()\n y = address_of r\n return y\n}";
    let compiled = Compiled::with_hosts(text, &pausing_hosts()).unwrap();
    // SAFETY: it never follows the reference.
    let hold = unsafe { compiled.unchecked::<u64, u64>("hold") };
    let collect = || {
        let mut seen = Vec::new();
        // SAFETY: as above.
        unsafe { visit_references(|reference| seen.push(std::mem::replace(reference, *reference + 1))) };
        seen.sort_unstable();
        seen
    };
    let [mut first, second, mut third] = [10, 20, 30].map(|x| {
        let hold = hold.clone();
        let mut call = coroutine(move || hold.call(x).unwrap());
        call.resume(());
        call
    });
    assert_eq!(collect(), [10, 20, 30]);
    assert_eq!(first.resume(()).as_return(), Some(11));
    drop(second);
    assert_eq!(collect(), [31]);
    assert!(compiled.program.image().is_on_stack());
    assert_eq!(third.resume(()).as_return(), Some(32));
    assert!(!compiled.program.image().is_on_stack());
}

#[test]
fn coroutines_within_the_threads_own_stack_cannot_overwrite_each_others_frames() {
    struct Local(std::ops::Range<*mut u128>);
    // SAFETY: the range is aligned and writable, outlives its coroutine, and is far larger than that needs.
    unsafe impl Stack for Local {
        fn base(&self) -> StackPointer {
            StackPointer::new(self.0.end.expose_provenance()).unwrap()
        }

        fn limit(&self) -> StackPointer {
            StackPointer::new(self.0.start.expose_provenance()).unwrap()
        }
    }
    let status = in_own_process(|| {
        let (divide, mut room) = (pausing_division(), [[0; 16 << 10]; 2]);
        let [mut older, _newer] = room.each_mut().map(|stack| {
            let divide = divide.clone();
            let mut call = Coroutine::with_stack(Local(stack.as_mut_ptr_range()), move |yielder, ()| {
                YIELDER.set(yielder);
                divide.call(&mut GuardedMemory::with_size(1 << 16).unwrap(), 1).is_ok()
            });
            call.resume(());
            call
        });
        older.resume(());
    });
    assert_eq!(status.signal(), Some(libc::SIGABRT));
}
