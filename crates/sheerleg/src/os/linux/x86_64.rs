//! What is particular to x86-64: its features, and the ways into and out of generated code.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;
use std::sync::LazyLock;

use libc::{REG_RIP, REG_RSP, mcontext_t};

use crate::os::{Fault, Landing, Registers, SavedRegisters};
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
    context.gregs[REG_RIP as usize] = landing.pc as i64;
    context.gregs[REG_RSP as usize] = landing.sp as i64;
    // SAFETY: `call` has read the GS base, so it can be written. It is no part of the context, and stays as set here.
    unsafe { asm!("wrgsbase {}", in(reg) landing.memory_base, options(nostack, preserves_flags)) };
}

/// Fills in `landing`, moves to the stack that ends at `top` if one is given, and calls a System V function.
/// It returns as usual if the thread resumes at the landing instead, whatever the other registers then hold.
///
/// # Safety
/// The call must be sound, the stack idle, and `landing` writable. [`check_host`] must have passed.
#[inline]
pub(crate) unsafe fn call(code: *const u8, registers: &mut Registers, top: Option<usize>, landing: *mut Landing) {
    let Registers { ints, floats } = registers;
    // SAFETY: on both ways out the stack pointer is restored, `rbx` and `rbp` are popped, and every other register is
    // declared as clobbered. The stack is aligned on entry, and two pushes keep it so.
    unsafe {
        asm!(
            "push rbp",
            "push rbx",
            "lea rbx, [rip + 2f]",
            "mov [r11 + {pc}], rbx",
            "mov [r11 + {sp}], rsp",
            "rdgsbase rbx",
            "mov [r11 + {memory_base}], rbx",
            "mov rbx, rsp",
            "call {switch}",
            "2:",
            "pop rbx",
            "pop rbp",
            switch = sym switch_stacks,
            pc = const offset_of!(Landing, pc),
            sp = const offset_of!(Landing, sp),
            memory_base = const offset_of!(Landing, memory_base),
            inout("rax") code.expose_provenance() as u64 => ints[0],
            in("r10") top.unwrap_or(0),
            in("r11") landing,
            in("rdi") ints[0], in("rsi") ints[1], in("rdx") ints[2], in("rcx") ints[3], in("r8") ints[4],
            in("r9") ints[5],
            inout("xmm0") floats[0], in("xmm1") floats[1], in("xmm2") floats[2], in("xmm3") floats[3],
            in("xmm4") floats[4], in("xmm5") floats[5], in("xmm6") floats[6], in("xmm7") floats[7],
            lateout("r12") _, lateout("r13") _, lateout("r14") _, lateout("r15") _,
            clobber_abi("sysv64"),
        );
    }
}

/// Calls `rax` on the stack at `r10`, unless that is zero. It is apart from [`call`] so that it can have unwind
/// information, which leads a debugger back to the old stack and past the two registers that were pushed there.
#[unsafe(naked)]
unsafe extern "C" fn switch_stacks() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa rbx, 16",
        ".cfi_offset rbp, -8",
        ".cfi_offset rbx, -16",
        ".cfi_offset rip, -24",
        "push rax",
        "test r10, r10",
        "cmovnz rsp, r10",
        "call rax",
        "lea rsp, [rbx - 8]",
        "ret",
        ".cfi_endproc",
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
