//! What is particular to x86-64: its features, and the ways into and out of generated code.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::{MaybeUninit, offset_of};
use std::sync::LazyLock;

use libc::{REG_RIP, REG_RSP, mcontext_t};

use crate::activation::Activation;
use crate::host_call::{call_and_restore, resume_quick_call};
use crate::os::{Fault, HostBody, Landing, Registers, Returned, SavedRegisters};
use crate::stacks::{SPACING, Stack, TOP};
use crate::{Error, speculation};

/// The number of [`Pinned::Context`](crate::Pinned)'s register.
pub(crate) const CONTEXT_REGISTER: usize = 15;

/// Checks that the processor and the kernel offer what generated code assumes.
pub(crate) fn check_host() -> Result<(), Error> {
    static MISSING: LazyLock<Vec<&str>> = LazyLock::new(missing_features);
    if MISSING.is_empty() {
        return Ok(());
    }
    Err(Error::UnsupportedHost(format!(
        "generated code needs an x86-64-v3 processor and Linux 5.9 or later, and this host lacks {}",
        MISSING.join(", ")
    )))
}

fn missing_features() -> Vec<&'static str> {
    const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;
    // SAFETY: `getauxval` has no precondition.
    let fsgsbase = ("fsgsbase", unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0);
    macro_rules! detect {
        ($($name:tt)*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    let features = detect!("sse4.2" "popcnt" "avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe");
    features.into_iter().chain([fsgsbase]).filter(|(_, present)| !present).map(|(name, _)| name).collect()
}

/// The processor keeps instruction fetches coherent with stores.
pub(crate) fn publish_code(_: &[u8]) -> Result<(), Error> {
    Ok(())
}

pub(super) fn fault(context: &mcontext_t, address: Option<usize>) -> Fault {
    let [pc, sp] = [REG_RIP, REG_RSP].map(|register| context.gregs[register as usize] as usize);
    Fault { pc, sp, link: None, address }
}

/// # Safety
/// [`call`] must have filled in the landing.
pub(super) unsafe fn resume_at(context: &mut mcontext_t, landing: Landing) {
    // SAFETY: the return address of `switch_stacks` lies just below the landing.
    context.gregs[REG_RIP as usize] = unsafe { *std::ptr::with_exposed_provenance::<i64>(landing.sp).sub(1) };
    context.gregs[REG_RSP as usize] = landing.sp as i64;
    // SAFETY: `call` has read the GS base. It is no part of the context, and stays as set here.
    unsafe { restore_memory_base(landing.memory_base) };
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let sp;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// The GS base, which unlike a callee-saved register is shared by all that runs on the thread.
///
/// # Safety
/// [`check_host`] must have passed.
#[inline(always)]
pub(crate) unsafe fn memory_base() -> usize {
    let base;
    // SAFETY: the kernel allows the instruction.
    unsafe { asm!("rdgsbase {}", out(reg) base, options(nomem, nostack, preserves_flags)) };
    base
}

/// # Safety
/// [`memory_base`] must have given this base.
#[inline(always)]
pub(crate) unsafe fn restore_memory_base(base: usize) {
    // SAFETY: the kernel allows both instructions. Reading takes 0.7 ns on a Zen 5, and writing 11.
    unsafe {
        if memory_base() != base {
            asm!("wrgsbase {}", in(reg) base, options(nostack, preserves_flags));
        }
    }
}

/// A value of MXCSR.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub(crate) struct FloatMode(u32);

impl FloatMode {
    /// Every exception is masked, and the other controls are zero. Nearly any code raises the inexact flag, so with
    /// that raised already, setting this mode again seldom changes a bit.
    pub const DEFAULT: Self = FloatMode(0x1f80 | 0x20);
    /// These bits only record the exceptions that have occurred.
    const FLAGS: u32 = 0x3f;

    /// This takes 2 ns on a Zen 5, and as long again if the result is needed at once.
    #[inline(always)]
    pub fn save(place: &Cell<Self>) {
        // SAFETY: this only writes to the cell.
        unsafe { asm!("stmxcsr [{}]", in(reg) place.as_ptr(), options(nostack, preserves_flags)) };
    }

    #[inline(always)]
    pub fn is_default(self) -> bool {
        self.0 | Self::FLAGS == Self::DEFAULT.0 | Self::FLAGS
    }

    /// This takes 0.3 ns on a Zen 5, so the mode is not compared first.
    #[inline(always)]
    pub fn set(&self) {
        // SAFETY: the value is the default, or one that the host had chosen.
        unsafe { asm!("ldmxcsr [{}]", in(reg) self, options(nostack, readonly)) };
    }
}

/// Fills in `landing`, moves to the stack that ends at `top` if one is given, and calls a System V function.
/// It returns as usual if the thread resumes at the landing instead, whatever the other registers then hold.
/// Until it returns, the caller's stack is unused below the address that it writes to `free_below`.
///
/// # Safety
/// The call must be sound, the stack idle, and both pointers writable. [`check_host`] must have passed.
#[inline(always)]
pub(crate) unsafe fn call(
    code: *const u8,
    Registers { ints, floats }: Registers,
    top: Option<usize>,
    landing: *mut Landing,
    free_below: *mut usize,
) -> Returned {
    let (int, float);
    // SAFETY: on both ways out the stack pointer is restored, `rbx` and `rbp` are popped, and every other register is
    // declared as clobbered. The stack is aligned on entry, and two pushes keep it so.
    unsafe {
        asm!(
            "push rbp",
            "push rbx",
            "mov [r11 + {sp}], rsp",
            "rdgsbase rbx",
            "mov [r11 + {memory_base}], rbx",
            // The return address of `switch_stacks` will lie just below the landing.
            "lea rbx, [rsp - 16]",
            "mov [r12], rbx",
            "mov rbx, rsp",
            "call {switch}",
            "pop rbx",
            "pop rbp",
            switch = sym switch_stacks,
            sp = const offset_of!(Landing, sp),
            memory_base = const offset_of!(Landing, memory_base),
            inout("rax") code.expose_provenance() as u64 => int,
            in("r10") top.unwrap_or(0),
            in("r11") landing,
            inout("r12") free_below => _,
            in("rdi") ints[0], in("rsi") ints[1], in("rdx") ints[2], in("rcx") ints[3], in("r8") ints[4],
            in("r9") ints[5],
            inout("xmm0") floats[0] => float, in("xmm1") floats[1], in("xmm2") floats[2], in("xmm3") floats[3],
            in("xmm4") floats[4], in("xmm5") floats[5], in("xmm6") floats[6], in("xmm7") floats[7],
            lateout("r13") _, lateout("r14") _, lateout("r15") _,
            clobber_abi("sysv64"),
        );
        Returned { int, float: MaybeUninit::assume_init(float) }
    }
}

/// Calls `rax` on the stack at `r10`, unless that is zero. It is apart from [`call`] so that it can have unwind
/// information, which leads a debugger back to the old stack and past the two registers that were pushed there.
/// Only at a signal's frame does a debugger let the stack go on at a lower address.
#[unsafe(naked)]
unsafe extern "C" fn switch_stacks() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_signal_frame",
        ".cfi_def_cfa rbx, 16",
        ".cfi_offset rbp, -8",
        ".cfi_offset rbx, -16",
        ".cfi_offset rip, -24",
        "sub rsp, 8",
        "test r10, r10",
        "cmovnz rsp, r10",
        "call rax",
        "lea rsp, [rbx - 8]",
        "ret",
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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r9, r8",
        "mov r8, rsp",
        "and r8, {start}",
        "add r8, {activation}",
        "mov [r8 + {waiting_at}], rsp",
        "cmp byte ptr [r8 + {is_quick}], 0",
        "je 4f",
        "mov eax, [r8 + {host_mode}]",
        "xor eax, {default_mode}",
        "cmp eax, {flags}",
        "ja 4f",
        "mov rsp, [r8 + {host_top}]",
        "call r9",
        "ldmxcsr [rip + 5f]",
        "mov rsi, rbp",
        "and rsi, {start}",
        "mov rcx, [rsi + {activation} + {interrupt}]",
        "movzx ecx, byte ptr [rcx]",
        // Only a call that is still quick, and not interrupted, passes.
        "cmp [rsi + {activation} + {is_quick}], cl",
        "jbe 3f",
        "2:",
        ".cfi_remember_state",
        "mov rsp, rbp",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_restore_state",
        "3:",
        "mov edi, eax",
        "add rsi, {activation}",
        "call {resume_quick_call}",
        "jmp 2b",
        "4:",
        "mov rax, [r8 + {host_top}]",
        "test rax, rax",
        "cmovnz rsp, rax",
        "call {call_and_restore}",
        "jmp 2b",
        ".pushsection .rodata",
        ".balign 4",
        "5: .long {default_mode}",
        ".popsection",
        ".cfi_endproc",
        is_quick = const offset_of!(Activation, is_quick),
        interrupt = const offset_of!(Activation, interrupt),
        resume_quick_call = sym resume_quick_call,
        call_and_restore = sym call_and_restore,
        default_mode = const FloatMode::DEFAULT.0,
        flags = const FloatMode::FLAGS,
        host_mode = const offset_of!(Activation, host_mode),
        start = const -(SPACING as isize),
        activation = const TOP + offset_of!(Stack, activation),
        waiting_at = const offset_of!(Activation, waiting_at),
        host_top = const offset_of!(Activation, host_top),
    )
}

/// What an exit calls, with its index pushed.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn exit() {
    naked_asm!(
        "sub rsp, {size}",
        ".set .Lsheerleg_at, 0",
        ".irp register, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15",
        "mov [rsp + .Lsheerleg_at], \\register",
        ".set .Lsheerleg_at, .Lsheerleg_at + 16",
        ".endr",
        ".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "vmovups [rsp + 16 * (16 + \\number)], xmm\\number",
        ".endr",
        "mov rbx, rsp",
        "mov rdi, rsp",
        "mov esi, [rsp + {size} + 8]",
        "mov rdx, [rsp + {size}]",
        "lea rcx, [rsp + {size} + 8]",
        "and rsp, -16",
        "call {deoptimize}",
        "mov rsp, rbx",
        "mov [rsp + 16 * 11], rax",
        ".set .Lsheerleg_at, 0",
        ".irp register, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15",
        "mov \\register, [rsp + .Lsheerleg_at]",
        ".set .Lsheerleg_at, .Lsheerleg_at + 16",
        ".endr",
        ".irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
        "vmovups xmm\\number, [rsp + 16 * (16 + \\number)]",
        ".endr",
        "add rsp, {size}",
        "ret",
        size = const size_of::<SavedRegisters>(),
        deoptimize = sym speculation::deoptimize,
    )
}

/// What an adapter calls, with the address of its link.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn link() {
    naked_asm!("mov rsi, [rsp]", "lea rdx, [rsp + 8]", "jmp {link}", link = sym speculation::link)
}
