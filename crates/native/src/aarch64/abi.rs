//! Registers and calling conventions. `Convention::C` follows AAPCS64, and x18 is left to the platform.

use sheerleg_ir::Pinned;

use crate::calls::{Abi, Places, Usage};
use crate::registers::{Reg, RegSet, RegisterFile};

/// These two are never allocated, and any instruction or call may change them. Only the linker's veneers and
/// references that are out of reach take the second, so between those it serves as one of the [`MEMORY_CURSORS`].
pub(super) const SCRATCH: Reg = Reg(16);
pub(super) const FAR_SCRATCH: Reg = Reg(17);
/// They hold the memory base plus an address, for accesses with an offset.
pub(super) const MEMORY_CURSORS: [Reg; 2] = [FAR_SCRATCH, Reg(15)];
pub(super) const MEMORY_BASE: Reg = Reg(27);
pub(super) const CONTEXT: Reg = Reg(28);
pub(super) const LINK: Reg = Reg(30);
/// Which of these a field's 31 means depends on the instruction.
pub(super) const SP: Reg = Reg(31);
pub(super) const ZERO: Reg = Reg(31);

const V0: u8 = 32;
/// These two are neighbours, as a table lookup needs. v31 goes unused: its number is [`Reg::NONE`].
pub(super) const V29: Reg = Reg(V0 + 29);
pub(super) const V30: Reg = Reg(V0 + 30);

const SAVED_INTS: RegSet = RegSet(0xff << 19 | 1 << 29);
/// Only their low halves are preserved.
const SAVED_FLOATS: RegSet = RegSet(0xff << (V0 + 8));
const CALLEE_SAVED: RegSet = RegSet(SAVED_INTS.0 | SAVED_FLOATS.0);
pub(super) const INTS: RegSet = RegSet(0x7fff | SAVED_INTS.0);
const FLOATS: RegSet = RegSet(0x1fff_ffff << V0);

const FLOAT_ARGUMENTS: &[Reg] = &[Reg(32), Reg(33), Reg(34), Reg(35), Reg(36), Reg(37), Reg(38), Reg(39)];
const PLACES: Places = Places::new(&[Reg(0), Reg(1), Reg(2), Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)], FLOAT_ARGUMENTS);

pub(super) const ABI: Abi = Abi {
    c_arguments: PLACES,
    fast_arguments: PLACES,
    hidden_arguments: Places::new(
        &[Reg(8), Reg(0), Reg(1), Reg(2), Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)],
        FLOAT_ARGUMENTS,
    ),
    results: PLACES,
    call_target: Reg(9),
    call_clobbers: RegSet((INTS.0 | FLOATS.0) & !CALLEE_SAVED.0),
    context: CONTEXT,
};

#[inline]
pub(super) fn is_float(reg: Reg) -> bool {
    reg.0 >= V0
}

pub(super) fn pinned(register: Pinned) -> Reg {
    match register {
        Pinned::Context => CONTEXT,
        Pinned::MemoryBase => MEMORY_BASE,
    }
}

pub(super) fn register_file(usage: Usage) -> RegisterFile {
    let floats = if usage.has_vectors { FLOATS - SAVED_FLOATS } else { FLOATS };
    let callee_saved = CALLEE_SAVED & (INTS | floats);
    RegisterFile { ints: INTS, floats, callee_saved, swappable: INTS, temporary: V29, scratch: V30 }
}
