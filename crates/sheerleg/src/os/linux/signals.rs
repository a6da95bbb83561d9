//! The handler that turns faults and interruptions of generated code into traps, and passes every other signal on.

use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use libc::{c_int, c_void, siginfo_t};

use super::processor;
use super::timer::{self, Timer};
use crate::activation::{abandon, recover};

pub(super) const FAULTS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];

/// By signal: whether the handler is in place, and the action that it replaced.
static HANDLED: [(Once, OnceLock<libc::sigaction>); 32] = [const { (Once::new(), OnceLock::new()) }; _];

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Installs the handler for a signal if that is still to do, and unblocks the signal in this thread.
pub(super) fn receive(signal: c_int) {
    let (installed, previous) = &HANDLED[signal as usize];
    // SAFETY: zeros are a valid `sigaction`, and `handle` has the type that `SA_SIGINFO` calls for.
    // The calls fail only for a bad signal or pointer.
    installed.call_once(|| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        previous.get_or_init(|| action);
        // The previous handler's mask and other flags stay, as it still runs under them.
        let unwanted = libc::SA_RESETHAND | if signal == timer::SIGNAL { libc::SA_RESTART } else { 0 };
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags = action.sa_flags & !unwanted | libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, ptr::null_mut());
    });
    // SAFETY: the set is a local, which `sigemptyset` initializes.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes this thread's signal and context. There is a landing only if `call` made one.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        if Timer::sent(&*info) {
            abandon(&processor::fault(registers, None)).inspect(|&landing| processor::resume_at(registers, landing));
            return;
        }
        // Codes up to zero mean that a process sent the signal.
        let is_fault = FAULTS.contains(&signal) && (*info).si_code > 0;
        let address = (is_fault && signal != libc::SIGILL).then(|| (*info).si_addr().addr());
        match is_fault.then(|| recover(&processor::fault(registers, address))).flatten() {
            Some(landing) => processor::resume_at(registers, landing),
            None => forward(signal, info, context, is_fault),
        }
    }
}

/// # Safety
/// The arguments must be those of the signal being handled.
unsafe fn forward(signal: c_int, info: *mut siginfo_t, context: *mut c_void, is_fault: bool) {
    let Some(previous) = HANDLED[signal as usize].1.get() else { return };
    // SAFETY: the previous handler is called as its flags say that the kernel would call it.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL if signal == timer::SIGNAL => {}
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault happens again on return, and then ends the process.
                libc::signal(signal, libc::SIG_DFL);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 && signal != timer::SIGNAL {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if previous.sa_flags & libc::SA_SIGINFO != 0 {
                    mem::transmute::<usize, Handler>(handler)(signal, info, context);
                } else {
                    mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}
