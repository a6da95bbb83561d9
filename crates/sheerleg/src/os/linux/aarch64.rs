//! What is particular to AArch64: the ways into and out of generated code, and the instruction cache.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use libc::{c_int, mcontext_t};

use super::check;
use crate::os::{Fault, Landing, Registers, SavedRegisters};
use crate::{Error, speculation};

/// The number of [`Pinned::Context`](crate::Pinned)'s register.
pub(crate) const CONTEXT_REGISTER: usize = 28;

/// Every processor that runs this library has what generated code assumes.
pub(crate) fn check_host() -> Result<(), Error> {
    Ok(())
}

/// Makes new code safe to run on any of the process's threads. The instruction cache does not follow the data cache,
/// and a core that is running may have fetched ahead.
pub(crate) fn publish_code(code: &[u8]) -> Result<(), Error> {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is readable, and its contents do not change.
    unsafe { __clear_cache(range.start, range.end) };
    // SAFETY: these commands refer to no memory.
    let barrier = |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    let synchronize = || barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    check(
        synchronize() || barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) && synchronize(),
        "make other threads see new code",
    )
}

pub(super) fn fault(context: &mcontext_t, address: Option<usize>) -> Fault {
    Fault { pc: context.pc as usize, sp: context.sp as usize, link: Some(context.regs[30] as usize), address }
}

/// # Safety
/// [`call`] must have filled in the landing.
pub(super) unsafe fn resume_at(context: &mut mcontext_t, landing: Landing) {
    (context.pc, context.sp) = (landing.pc as u64, landing.sp as u64);
}

/// Fills in `landing`, moves to the stack that ends at `top` if one is given, and calls an AAPCS64 function.
/// It returns as usual if the thread resumes at the landing instead, whatever the other registers then hold.
///
/// # Safety
/// The call must be sound, the stack idle, and `landing` writable.
#[inline]
pub(crate) unsafe fn call(code: *const u8, registers: &mut Registers, top: Option<usize>, landing: *mut Landing) {
    let Registers { ints, floats } = registers;
    // SAFETY: on both ways out the stack pointer is restored, `x19` and `x29` are popped, and every other register is
    // declared as clobbered. The stack stays aligned.
    unsafe {
        asm!(
            "stp x19, x29, [sp, #-16]!",
            "adr x19, 2f",
            "str x19, [x11, #{pc}]",
            "mov x19, sp",
            "str x19, [x11, #{sp}]",
            "cmp x10, #0",
            "csel x10, x10, x19, ne",
            "bl {switch}",
            "2:",
            "ldp x19, x29, [sp], #16",
            switch = sym switch_stacks,
            pc = const offset_of!(Landing, pc),
            sp = const offset_of!(Landing, sp),
            in("x9") code, in("x10") top.unwrap_or(0), in("x11") landing,
            inout("x0") ints[0], in("x1") ints[1], in("x2") ints[2], in("x3") ints[3], in("x4") ints[4],
            in("x5") ints[5],
            inout("d0") floats[0], in("d1") floats[1], in("d2") floats[2], in("d3") floats[3],
            in("d4") floats[4], in("d5") floats[5], in("d6") floats[6], in("d7") floats[7],
            lateout("x20") _, lateout("x21") _, lateout("x22") _, lateout("x23") _, lateout("x24") _,
            lateout("x25") _, lateout("x26") _, lateout("x27") _, lateout("x28") _,
            clobber_abi("C"),
        );
    }
}

/// Calls `x9` on the stack at `x10`. It is apart from [`call`] so that it can have unwind information, which leads a
/// debugger back to the old stack and past the two registers that were pushed there.
#[unsafe(naked)]
unsafe extern "C" fn switch_stacks() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa x19, 16",
        ".cfi_offset x19, -16",
        ".cfi_offset x29, -8",
        "mov x20, x30",
        ".cfi_register x30, x20",
        "mov sp, x10",
        "blr x9",
        "mov sp, x19",
        "ret x20",
        ".cfi_endproc",
    )
}

/// What an exit calls, with its index in `x15`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn exit() {
    macro_rules! each_register {
        ($transfer:literal) => {
            concat!(
                ".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,19,20,21,22,23,24,25,26,27,28,29,30\n",
                $transfer,
                " x\\number, [sp, #16 * \\number]\n",
                ".endr\n",
                ".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28\n",
                $transfer,
                " q\\number, [sp, #16 * (32 + \\number)]\n",
                ".endr"
            )
        };
    }
    naked_asm!(
        "sub sp, sp, #{size}",
        each_register!("str"),
        "mov x0, sp",
        "mov w1, w15",
        "mov x2, x30",
        "add x3, sp, #{size}",
        "bl {deoptimize}",
        "str x0, [sp, #16 * 16]",
        each_register!("ldr"),
        "add sp, sp, #{size}",
        "ret",
        size = const size_of::<SavedRegisters>(),
        deoptimize = sym speculation::deoptimize,
    )
}

/// What an adapter calls, with the address of its link.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn link() {
    naked_asm!("mov x1, x30", "mov x2, sp", "b {link}", link = sym speculation::link)
}
