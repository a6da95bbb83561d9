//! Signals that are not traps go where they went before.

use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{SIGBUS, SIGILL, SIGSEGV, c_int};
use sheerleg::{GuardedMemory, Hosts, Trap};

use crate::{Compiled, DIVIDE, in_own_process};

fn take_a_trap() {
    let error = Compiled::new(DIVIDE).typed::<(i32, i32), i32>("divide").call((1, 0)).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::DivisionByZero));
}

fn set_handler(signal: c_int, handler: usize, flags: c_int) {
    // SAFETY: zeros are a valid `sigaction`, and each caller's flags suit its handler.
    unsafe {
        let action = libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..std::mem::zeroed() };
        assert_eq!(libc::sigaction(signal, &action, std::ptr::null_mut()), 0);
    }
}

fn raise(signal: c_int) {
    // SAFETY: `raise` has no precondition.
    unsafe { libc::raise(signal) };
}

#[test]
fn a_previous_handler_gets_sent_signals_and_no_traps() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: c_int) {
        SEEN.fetch_add(1, Relaxed);
    }
    let status = in_own_process(|| {
        set_handler(SIGILL, count as *const () as usize, 0);
        set_handler(SIGBUS, libc::SIG_IGN, 0);
        take_a_trap();
        raise(SIGILL);
        raise(SIGBUS);
        take_a_trap();
        assert_eq!(SEEN.load(Relaxed), 1);
    });
    assert!(status.success());
}

#[test]
fn a_previous_handler_can_repair_a_fault_in_a_host_function_or_at_a_raw_address() {
    static REPAIRED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn repair(_: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: the kernel passes the fault, and the test faults only at the start of its own pages.
        unsafe { libc::mprotect((*info).si_addr(), 4096, libc::PROT_READ) };
        REPAIRED.fetch_add(1, Relaxed);
    }
    let status = in_own_process(|| {
        set_handler(SIGSEGV, repair as *const () as usize, libc::SA_SIGINFO);
        let (mut hosts, memory) = (Hosts::new(), GuardedMemory::reserve().unwrap());
        // SAFETY: the handler makes the page readable.
        hosts.add("host", |page: *const i32| unsafe { page.read_volatile() });
        let text = "import host(i64) -> i32
            function f(p: i64) -> i32 {\n x = call host(p)\n y: i32 = load p, offset 4096\n z = or x, y\n return z\n}";
        // SAFETY: as above.
        let function = unsafe { Compiled::with_hosts(text, &hosts).unwrap().unchecked::<*mut u8, i32>("f") };
        assert_eq!((function.call(memory.base()).unwrap(), REPAIRED.load(Relaxed)), (0, 2));
    });
    assert!(status.success());
}

#[test]
fn a_fault_in_the_host_still_ends_the_process() {
    let status = in_own_process(|| {
        set_handler(SIGSEGV, libc::SIG_DFL, 0);
        take_a_trap();
        // SAFETY: the page is inaccessible, so the process ends here.
        unsafe { GuardedMemory::reserve().unwrap().base().write_volatile(1) };
    });
    assert_eq!(status.signal(), Some(SIGSEGV));
}

#[test]
fn a_sent_signal_still_ends_the_process() {
    let status = in_own_process(|| {
        take_a_trap();
        raise(SIGILL);
    });
    assert_eq!(status.signal(), Some(SIGILL));
}

#[test]
fn rust_still_reports_its_own_stack_overflow() {
    fn descend(depth: u64) -> u64 {
        if std::hint::black_box(depth) == u64::MAX { 0 } else { std::hint::black_box(descend(depth + 1)) + 1 }
    }
    let status = in_own_process(|| {
        take_a_trap();
        descend(0);
    });
    assert_eq!(status.signal(), Some(libc::SIGABRT));
}
