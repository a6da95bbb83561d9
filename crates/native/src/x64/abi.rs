//! Registers and calling conventions. `Convention::C` follows the System V AMD64 ABI.

use crate::calls::{Abi, Places};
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
const FLOAT_ARGUMENTS: &[Reg] = &[Reg(16), Reg(17), Reg(18), Reg(19), Reg(20), Reg(21), Reg(22), Reg(23)];

pub(super) const ABI: Abi = Abi {
    c_arguments: Places::new(&[RDI, RSI, RDX, RCX, R8, R9], FLOAT_ARGUMENTS),
    fast_arguments: Places::new(&[RDI, RSI, RDX, RCX, R8, R9, R10, RAX], FLOAT_ARGUMENTS),
    hidden_arguments: Places::new(&[RAX, RDI, RSI, RDX, RCX, R8, R9], FLOAT_ARGUMENTS),
    results: Places::new(&[RAX, RDX], FLOAT_ARGUMENTS.split_at(2).0),
    call_target: R11,
    call_clobbers: RegSet((INTS.0 | FLOATS.0) & !CALLEE_SAVED.0),
    context: CONTEXT,
};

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

/// The top of a frame and its saved registers, as a [`FrameRow`](crate::FrameRow) has them.
pub(crate) fn describe_frame(depth: u32, saved: RegSet) -> (u32, Vec<(u16, u32)>) {
    const RETURN_ADDRESS: u16 = 16;
    let number = |reg: Reg| [0, 2, 1, 3, 7, 6, 4, 5].get(reg.index()).copied().unwrap_or(reg.0.into());
    let pushed = [RETURN_ADDRESS].into_iter().chain(saved.iter().map(number));
    (depth + 8, pushed.zip((8..=depth + 8).step_by(8)).collect())
}
