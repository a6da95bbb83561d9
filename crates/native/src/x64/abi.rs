//! Registers and calling conventions. `Convention::C` follows the System V AMD64 ABI.

use sheerleg_ir::{Convention, Type};

use crate::registers::{Reg, RegSet, RegisterFile};

pub(super) const RAX: Reg = Reg(0);
pub(super) const RCX: Reg = Reg(1);
pub(super) const RDX: Reg = Reg(2);
const RBX: Reg = Reg(3);
pub(super) const RSP: Reg = Reg(4);
const RBP: Reg = Reg(5);
const RSI: Reg = Reg(6);
const RDI: Reg = Reg(7);
const R8: Reg = Reg(8);
const R9: Reg = Reg(9);
const R10: Reg = Reg(10);
/// Carries no argument and is not preserved, so it holds an indirect call's target and a stack probe's cursor.
pub(super) const R11: Reg = Reg(11);
pub(super) const CONTEXT: Reg = Reg(15);

const XMM0: u8 = 16;
pub(super) const XMM14: Reg = Reg(XMM0 + 14);
pub(super) const XMM15: Reg = Reg(XMM0 + 15);

const INTS: RegSet = RegSet(0xffff & !(1 << RSP.0));
const FLOATS: RegSet = RegSet(0x3fff << XMM0);
const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, Reg(12), Reg(13), Reg(14), CONTEXT]);
pub(super) const CALL_CLOBBERS: RegSet = RegSet((INTS.0 | FLOATS.0) & !CALLEE_SAVED.0);

pub(super) fn is_float(reg: Reg) -> bool {
    reg.0 >= XMM0
}

pub(super) fn register_file(reserves_context: bool) -> RegisterFile {
    let ints = if reserves_context { INTS - CONTEXT } else { INTS };
    RegisterFile {
        ints,
        floats: FLOATS,
        callee_saved: CALLEE_SAVED & ints,
        swappable: INTS,
        temporary: XMM14,
        scratch: XMM15,
    }
}

/// Where an argument or result goes.
#[derive(Clone, Copy)]
pub(super) enum Passed {
    In(Reg),
    /// This many bytes above the caller's stack pointer. Results overwrite arguments.
    OnStack(i32),
}

/// Deals out places for a list of arguments or results.
#[derive(Clone)]
pub(super) struct Places {
    ints: std::slice::Iter<'static, Reg>,
    floats: std::ops::Range<u8>,
    pub stack_bytes: i32,
}

impl Places {
    pub fn for_arguments(convention: Convention) -> Self {
        let ints: &[Reg] = match convention {
            Convention::C => &[RDI, RSI, RDX, RCX, R8, R9],
            Convention::Fast => &[RDI, RSI, RDX, RCX, R8, R9, R10, RAX],
        };
        Places { ints: ints.iter(), floats: XMM0..XMM0 + 8, stack_bytes: 0 }
    }

    pub fn for_results() -> Self {
        Places { ints: [RAX, RDX].iter(), floats: XMM0..XMM0 + 2, stack_bytes: 0 }
    }

    #[inline]
    pub fn next(&mut self, ty: Type) -> Passed {
        let reg = if ty.is_float() { self.floats.next().map(Reg) } else { self.ints.next().copied() };
        reg.map(Passed::In).unwrap_or_else(|| {
            self.stack_bytes += 8;
            Passed::OnStack(self.stack_bytes - 8)
        })
    }
}
