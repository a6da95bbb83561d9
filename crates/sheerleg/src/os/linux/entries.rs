//! The two ways from generated code into the runtime that need more than the C convention gives.

use std::arch::naked_asm;

use crate::os::SavedRegisters;
use crate::speculation;

/// The number of [`Pinned::Context`](crate::Pinned)'s register.
pub(crate) const CONTEXT_REGISTER: usize = 15;

/// What an exit calls, with its index pushed.
pub(crate) fn exit_entry() -> usize {
    exit as unsafe extern "C" fn() as usize
}

/// What an adapter calls, with the address of its link.
pub(crate) fn link_entry() -> usize {
    link as unsafe extern "C" fn() as usize
}

#[unsafe(naked)]
unsafe extern "C" fn exit() {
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

#[unsafe(naked)]
unsafe extern "C" fn link() {
    naked_asm!("mov rsi, [rsp]", "lea rdx, [rsp + 8]", "jmp {link}", link = sym speculation::link)
}
