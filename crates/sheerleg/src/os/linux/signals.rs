//! The handler that turns faults in generated code into traps, and passes every other signal on.

use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use libc::{c_int, c_void, siginfo_t};

use super::processor;
use crate::activation::recover;

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL];

static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; _];

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

pub(super) fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
            // SAFETY: zeros are a valid `sigaction`, and `handle` has the type that `SA_SIGINFO` calls for.
            // The calls fail only for a bad signal or pointer.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut action);
                previous.get_or_init(|| action);
                // The previous handler's mask and flags stay, as it still runs under them.
                action.sa_sigaction = handle as Handler as usize;
                action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    });
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes this thread's signal and context. There is a landing only if `call` made one.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let fault = processor::fault(registers, (signal != libc::SIGILL).then(|| (*info).si_addr().addr()));
        // Codes up to zero mean that a process sent the signal.
        let was_sent = (*info).si_code <= 0;
        let Some(landing) = (if was_sent { None } else { recover(&fault) }) else {
            return forward(signal, info, context, was_sent);
        };
        processor::resume_at(registers, landing);
    }
}

/// # Safety
/// The arguments must be those of the signal being handled.
unsafe fn forward(signal: c_int, info: *mut siginfo_t, context: *mut c_void, was_sent: bool) {
    let Some(previous) = SIGNALS.iter().zip(&PREVIOUS).find(|row| *row.0 == signal).and_then(|row| row.1.get()) else {
        return;
    };
    // SAFETY: the previous handler is called as its flags say that the kernel would call it.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault happens again on return, and then ends the process.
                libc::signal(signal, libc::SIG_DFL);
                if was_sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if previous.sa_flags & libc::SA_RESETHAND != 0 {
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
