//! What is particular to AArch64: the ways into and out of generated code, and the instruction cache.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::{MaybeUninit, offset_of};

use libc::mcontext_t;

use super::{check, membarrier};
use crate::activation::Activation;
use crate::host_call::{call_and_restore, resume_quick_call};
use crate::os::{Fault, HostBody, Landing, Registers, Returned, SavedRegisters};
use crate::stacks::{SPACING, Stack, TOP};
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
    let register = libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE;
    check(membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, register), "make other threads see new code")
}

pub(super) fn fault(context: &mcontext_t, address: Option<usize>) -> Fault {
    Fault { pc: context.pc as usize, sp: context.sp as usize, link: Some(context.regs[30] as usize), address }
}

/// # Safety
/// [`call`] must have filled in the landing.
pub(super) unsafe fn resume_at(context: &mut mcontext_t, landing: Landing) {
    (context.pc, context.sp) = (landing.pc as u64, landing.sp as u64);
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let sp;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// The memory base is in a callee-saved register here, so there is nothing to keep.
#[inline(always)]
pub(crate) unsafe fn memory_base() -> usize {
    0
}

#[inline(always)]
pub(crate) unsafe fn restore_memory_base(_: usize) {}

/// A value of FPCR, in which every control is zero by default.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub(crate) struct FloatMode(u64);

impl FloatMode {
    pub const DEFAULT: Self = FloatMode(0);

    #[inline(always)]
    pub fn save(place: &Cell<Self>) {
        place.set(Self::current());
    }

    #[inline(always)]
    fn current() -> Self {
        let bits;
        // SAFETY: this only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)) };
        FloatMode(bits)
    }

    #[inline(always)]
    pub fn is_default(self) -> bool {
        self.0 == Self::DEFAULT.0
    }

    /// A write may wait for the instructions before it, so the mode is compared first.
    #[inline(always)]
    pub fn set(&self) {
        if Self::current().0 != self.0 {
            // SAFETY: the value is the default, or one that the host had chosen.
            unsafe { asm!("msr fpcr, {}", in(reg) self.0, options(nostack, preserves_flags)) };
        }
    }
}

/// Fills in `landing`, moves to the stack that ends at `top` if one is given, and calls an AAPCS64 function.
/// It returns as usual if the thread resumes at the landing instead, whatever the other registers then hold.
/// Until it returns, the caller's stack is unused below the address that it writes to `free_below`.
///
/// # Safety
/// The call must be sound, the stack idle, and both pointers writable.
#[inline(always)]
pub(crate) unsafe fn call(
    code: *const u8,
    Registers { ints, floats }: Registers,
    top: Option<usize>,
    landing: *mut Landing,
    free_below: *mut usize,
) -> Returned {
    let (int, float);
    // SAFETY: on both ways out the stack pointer is restored, `x19` and `x29` are popped, and every other register is
    // declared as clobbered. The stack stays aligned.
    unsafe {
        asm!(
            "stp x19, x29, [sp, #-16]!",
            "adr x19, 2f",
            "str x19, [x11, #{pc}]",
            "mov x19, sp",
            "str x19, [x11, #{sp}]",
            "str x19, [x12]",
            "cmp x10, #0",
            "csel x10, x10, x19, ne",
            "bl {switch}",
            "2:",
            "ldp x19, x29, [sp], #16",
            switch = sym switch_stacks,
            pc = const offset_of!(Landing, pc),
            sp = const offset_of!(Landing, sp),
            in("x9") code, in("x10") top.unwrap_or(0), in("x11") landing, in("x12") free_below,
            inout("x0") ints[0] => int, in("x1") ints[1], in("x2") ints[2], in("x3") ints[3], in("x4") ints[4],
            in("x5") ints[5],
            inout("d0") floats[0] => float, in("d1") floats[1], in("d2") floats[2], in("d3") floats[3],
            in("d4") floats[4], in("d5") floats[5], in("d6") floats[6], in("d7") floats[7],
            lateout("x20") _, lateout("x21") _, lateout("x22") _, lateout("x23") _, lateout("x24") _,
            lateout("x25") _, lateout("x26") _, lateout("x27") _, lateout("x28") _,
            clobber_abi("C"),
        );
        Returned { int: MaybeUninit::assume_init(int), float: MaybeUninit::assume_init(float) }
    }
}

/// Calls `x9` on the stack at `x10`. It is apart from [`call`] so that it can have unwind information, which leads a
/// debugger back to the old stack and past the two registers that were pushed there. Only at a signal's frame does a
/// debugger let the stack go on at a lower address.
#[unsafe(naked)]
unsafe extern "C" fn switch_stacks() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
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

/// Calls `body` with the same four arguments and the stack's activation, below its `host_top` unless that is zero.
///
/// # Safety
/// The caller must be on a [`Stack`], and the call sound.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn gate(_: usize, _: usize, _: usize, _: usize, body: HostBody) -> u32 {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov x5, x4",
        "and x4, x29, #{start}",
        "add x4, x4, #({activation} >> 12), lsl #12",
        "add x4, x4, #({activation} & 0xfff)",
        "str x29, [x4, #{waiting_at}]",
        "ldr x10, [x4, #{host_top}]",
        "ldrb w11, [x4, #{is_quick}]",
        "cbz w11, 4f",
        "ldr x11, [x4, #{host_mode}]",
        "cbnz x11, 4f",
        "mov sp, x10",
        "blr x5",
        "and x1, x29, #{start}",
        "add x1, x1, #({activation} >> 12), lsl #12",
        "add x1, x1, #({activation} & 0xfff)",
        "ldr x10, [x1, #{interrupt}]",
        "ldrb w10, [x10]",
        "ldrb w11, [x1, #{is_quick}]",
        "mrs x12, fpcr",
        // Only a call that is still quick, not interrupted, and in the default mode passes.
        "orr x10, x10, x12",
        "cmp x11, x10",
        "b.ls 3f",
        "2:",
        ".cfi_remember_state",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_restore_state",
        "3:",
        "bl {resume_quick_call}",
        "b 2b",
        "4:",
        "cmp x10, #0",
        "csel x10, x10, x29, ne",
        "mov sp, x10",
        "bl {call_and_restore}",
        "b 2b",
        ".cfi_endproc",
        is_quick = const offset_of!(Activation, is_quick),
        interrupt = const offset_of!(Activation, interrupt),
        resume_quick_call = sym resume_quick_call,
        call_and_restore = sym call_and_restore,
        host_mode = const offset_of!(Activation, host_mode),
        start = const -(SPACING as isize),
        activation = const TOP + offset_of!(Stack, activation),
        waiting_at = const offset_of!(Activation, waiting_at),
        host_top = const offset_of!(Activation, host_top),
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
