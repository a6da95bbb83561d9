//! References from code to symbols.
//!
//! A call goes through the procedure linkage table and an address comes from the global offset table. That suits
//! programs and shared libraries alike, gives a function one address everywhere, and linkers undo it where they can.

use object::write::{Object, Relocation, SectionId, SymbolId};
use object::{RelocationFlags, elf};
use sheerleg_native::Target;

use super::failure;
use crate::Error;

/// Makes the reference at an offset in the code stand for a symbol. It is to a function unless `is_data`.
pub(super) fn link(
    file: &mut Object,
    target: Target,
    (text, offset): (SectionId, u64),
    symbol: SymbolId,
    is_data: bool,
) -> Result<(), Error> {
    let (before, code) = file.section_mut(text).data_mut().split_at_mut(offset as usize);
    if target == Target::X86_64 {
        const MOV: u8 = 0x8b;
        let kind = match before {
            // A `lea` or `mov` relative to rip.
            [.., opcode, operands] if *operands & 0xc7 == 5 => {
                *opcode = MOV;
                elf::R_X86_64_REX_GOTPCRELX
            }
            _ => elf::R_X86_64_PLT32,
        };
        return add(file, text, offset, kind, symbol, -4);
    }
    const B: u32 = 0x1400_0000;
    const BL: u32 = 0x9400_0000;
    const ADRP: u32 = 0x9000_0000;
    const LDR: u32 = 0xf940_0000;
    const NOP: u32 = 0xd503_201f;
    let words = code.as_chunks_mut().0;
    match u32::from_le_bytes(words[0]) {
        B => add(file, text, offset, elf::R_AARCH64_JUMP26, symbol, 0),
        BL => add(file, text, offset, elf::R_AARCH64_CALL26, symbol, 0),
        // Three instructions make an address, and for data a fourth loads from there.
        _ => {
            let register = u32::from_le_bytes(words[2]) & 31;
            let load = [ADRP | register, LDR | register << 5 | register, NOP, NOP].map(u32::to_le_bytes);
            let count = 3 + usize::from(is_data);
            words[..count].copy_from_slice(&load[..count]);
            add(file, text, offset, elf::R_AARCH64_ADR_GOT_PAGE, symbol, 0)?;
            add(file, text, offset + 4, elf::R_AARCH64_LD64_GOT_LO12_NC, symbol, 0)
        }
    }
}

/// Makes eight bytes of data hold a symbol's address.
pub(super) fn point(file: &mut Object, target: Target, at: (SectionId, u64), symbol: SymbolId) -> Result<(), Error> {
    let kind = if target == Target::X86_64 { elf::R_X86_64_64 } else { elf::R_AARCH64_ABS64 };
    add(file, at.0, at.1, kind, symbol, 0)
}

pub(super) fn add(
    file: &mut Object,
    section: SectionId,
    offset: u64,
    r_type: elf::RelocationType,
    symbol: SymbolId,
    addend: i64,
) -> Result<(), Error> {
    let flags = RelocationFlags::Elf { r_type };
    file.add_relocation(section, Relocation { offset, symbol, addend, flags }).map_err(failure)
}
