//! Stopping code from another thread.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use sheerleg::{GuardedMemory, Hosts, Interrupt, RunError, Trap};

use crate::{Compiled, DIVIDE, frames, in_own_process};

const SPIN: &str = "function spin() {\n jump again\n again:\n jump again\n}\n";

/// Checks that a call which never returns is stopped by an interrupt that comes after so many microseconds.
#[track_caller]
fn stop<R>(interrupt: &Interrupt, delay: u64, call: impl FnOnce() -> Result<R, RunError>) -> RunError {
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_micros(delay));
            interrupt.raise().unwrap();
        });
        call()
    });
    interrupt.clear();
    let error = outcome.err().unwrap();
    assert_eq!(error.trap(), Some(Trap::Interrupted));
    error
}

#[test]
fn a_loop_stops_and_names_only_its_own_frame() {
    let (mut hosts, interrupt, (started, has_started)) = (Hosts::new(), Interrupt::new(), mpsc::channel());
    hosts.add("start", move || started.send(()));
    let text = format!("import start()\n{SPIN}function f() {{\n call start()\n call spin()\n return\n}}");
    let function = Compiled::with_hosts(&text, &hosts).unwrap().typed::<(), ()>("f").with_interrupt(&interrupt);
    // The interrupt can also come before the loop has begun.
    let in_the_loop = (0..100).map(|_| {
        let error = thread::scope(|scope| {
            let running = scope.spawn(|| function.call(()).unwrap_err());
            has_started.recv().unwrap();
            thread::sleep(Duration::from_millis(2));
            interrupt.raise().unwrap();
            running.join().unwrap()
        });
        interrupt.clear();
        error
    });
    let error = { in_the_loop }.find(|error| frames(error) == ["spin"]).unwrap();
    assert!(error.trap() == Some(Trap::Interrupted) && error.backtrace().truncated);
}

#[test]
fn calls_stop_at_any_instruction_and_leave_nothing_behind() {
    let (wide, zeros) = ((0..20).map(|n| format!("p{n}: i64, ")).collect::<String>(), "0, ".repeat(20));
    let text = format!(
        "import host(i64) -> i64
         function narrow(x: i64) fast {{\n tail_call wide({zeros}x)\n}}
         function wide({wide}x: i64) fast {{\n tail_call narrow(x)\n}}
         function hosts(x: i64) fast {{\n y = call host(x)\n tail_call hosts(y)\n}}
         function tree(x: i64) {{\n done = eq x, 0\n branch done, leaf, inner\n leaf:\n return
          inner:\n y = sub x, 1\n call tree(y)\n call tree(y)\n return\n}}\n{DIVIDE}"
    );
    let (mut hosts, interrupt) = (Hosts::new(), Interrupt::new());
    hosts.add("host", |x: i64| x + 1);
    let compiled = Compiled::with_hosts(&text, &hosts).unwrap();
    let divide = compiled.typed::<(i32, i32), i32>("divide").with_interrupt(&interrupt);
    for name in ["narrow", "hosts", "tree"] {
        let function = compiled.typed::<i64, ()>(name).with_interrupt(&interrupt);
        for delay in 0..40 {
            stop(&interrupt, 5 * delay, || function.call(100));
            assert!(!compiled.program.image().is_on_stack());
            assert_eq!(divide.call((6, 3)).unwrap(), 2);
        }
    }
}

#[test]
fn every_kind_of_handle_stops() {
    let text = format!("{SPIN}function fill() {{\n jump again\n again:\n memory_store 8, i64 7\n jump again\n}}");
    let (compiled, interrupt) = (Compiled::new(&text), Interrupt::new());
    let plain = compiled.typed::<(), ()>("spin");
    assert!(plain.is_plain());
    stop(&interrupt, 1000, || plain.with_interrupt(&interrupt).call(()));
    let dynamic = compiled.program.dynamic(compiled.id("spin")).unwrap().with_interrupt(&interrupt);
    stop(&interrupt, 1000, || dynamic.call(&[]));
    let sandboxed = compiled.program.sandboxed::<(), ()>(compiled.id("fill")).unwrap().with_interrupt(&interrupt);
    stop(&interrupt, 1000, || sandboxed.call(&mut GuardedMemory::with_size(65536).unwrap(), ()));
}

#[test]
fn it_stays_raised_and_stops_every_thread() {
    let (compiled, interrupt) = (Compiled::new(&format!("{SPIN}{DIVIDE}")), Interrupt::new());
    let spin = compiled.typed::<(), ()>("spin").with_interrupt(&interrupt);
    let divide = compiled.typed::<(i32, i32), i32>("divide");
    thread::scope(|scope| {
        let running: Vec<_> = (0..4).map(|_| scope.spawn(|| spin.call(()))).collect();
        thread::sleep(Duration::from_millis(2));
        interrupt.raise().unwrap();
        for thread in running {
            assert_eq!(thread.join().unwrap().unwrap_err().trap(), Some(Trap::Interrupted));
        }
    });
    assert_eq!(divide.call((6, 3)).unwrap(), 2);
    assert_eq!(divide.with_interrupt(&interrupt).call((6, 3)).unwrap_err().trap(), Some(Trap::Interrupted));
}

#[test]
fn a_host_function_and_the_calls_in_it_run_to_their_end() {
    let text = "function count(n: i64) -> i64 {\n jump again(n, 0)\n again(left: i64, sum: i64):
        more = xor sum, left\n next = sub left, 1\n done = eq next, 0\n branch done, end, again(next, more)
        end:\n q = div_u more, n\n return q\n}";
    let counter = Compiled::new(text);
    let (count, interrupt, finished) =
        (counter.typed::<i64, i64>("count"), Interrupt::new(), Arc::new(AtomicUsize::new(0)));
    let (mut hosts, own_interrupt, own_finished) = (Hosts::new(), interrupt.clone(), finished.clone());
    hosts.add("host", move || {
        own_interrupt.raise().unwrap();
        thread::sleep(Duration::from_millis(3));
        own_finished.store(count.call(20_000_000).unwrap() as usize, SeqCst);
    });
    let outer = Compiled::with_hosts("import host()\nfunction f() {\n call host()\n return\n}", &hosts).unwrap();
    let error = outer.typed::<(), ()>("f").with_interrupt(&interrupt).call(()).unwrap_err();
    assert_eq!((error.trap(), frames(&error), finished.load(SeqCst)), (Some(Trap::Interrupted), vec!["host", "f"], 1));
}

#[test]
fn a_thread_that_blocks_every_signal_stops_and_traps() {
    let (compiled, interrupt) = (Compiled::new(&format!("{SPIN}{DIVIDE}")), Interrupt::new());
    let run = || {
        // SAFETY: the set is a local, which `sigfillset` initializes.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        }
        stop(&interrupt, 2000, || compiled.typed::<(), ()>("spin").with_interrupt(&interrupt).call(()));
        compiled.typed::<(i32, i32), i32>("divide").call((1, 0)).unwrap_err().trap()
    };
    assert_eq!(thread::scope(|scope| scope.spawn(run).join().unwrap()), Some(Trap::DivisionByZero));
}

#[test]
fn the_hosts_own_urgent_signals_go_where_they_went() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: libc::c_int) {
        SEEN.fetch_add(1, SeqCst);
    }
    let status = in_own_process(|| {
        // SAFETY: the handler only touches an atomic.
        unsafe { libc::signal(libc::SIGURG, count as *const () as usize) };
        let interrupt = Interrupt::new();
        let spin = Compiled::new(SPIN).typed::<(), ()>("spin").with_interrupt(&interrupt);
        for round in 1..3 {
            stop(&interrupt, 2000, || spin.call(()));
            // SAFETY: `raise` has no precondition.
            unsafe { libc::raise(libc::SIGURG) };
            assert_eq!(SEEN.load(SeqCst), round);
        }
    });
    assert!(status.success());
}

#[test]
fn a_call_is_stopped_and_its_waits_are_broken_off_after_a_nested_one_that_heeds_another() {
    let (outer, inner, mut hosts, mut inner_hosts) = (Interrupt::new(), Interrupt::new(), Hosts::new(), Hosts::new());
    let (text, raised) = ("import host()\nfunction f() {\n call host()\n return\n}", outer.clone());
    inner_hosts.add("host", move || raised.raise());
    let nested = Compiled::with_hosts(text, &inner_hosts).unwrap().typed::<(), ()>("f").with_interrupt(&inner);
    hosts.add("host", move || {
        nested.call(()).unwrap();
        // SAFETY: `pause` has no precondition.
        unsafe { libc::pause() };
    });
    let function = Compiled::with_hosts(text, &hosts).unwrap().typed::<(), ()>("f").with_interrupt(&outer);
    assert_eq!(function.call(()).unwrap_err().trap(), Some(Trap::Interrupted));

    // The interrupt is still raised, but no call heeds it, so no signal cuts this wait short.
    // SAFETY: there are no descriptors.
    assert_eq!(unsafe { libc::poll(std::ptr::null_mut(), 0, 5) }, 0);
}
