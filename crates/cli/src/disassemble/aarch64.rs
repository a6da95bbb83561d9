//! AArch64, in Arm's syntax.

use std::fmt;

use sheerleg::Target;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::{Symbols, write_line};

pub(super) fn write_instructions(f: &mut fmt::Formatter, code: &[u8], symbols: &Symbols) -> fmt::Result {
    for offset in (0..code.len()).step_by(4) {
        let rest = &code[offset..];
        let instruction = InstDecoder::default().decode(&mut U8Reader::new(rest)).map_err(|_| fmt::Error)?;
        let mut text = instruction.to_string();
        // An `adr` with a `movz` after it holds only the low half of a distance.
        let is_partial = instruction.opcode == Opcode::ADR && rest.get(7) == Some(&0x52);
        for operand in instruction.operands.iter().filter(|_| !is_partial) {
            if let Operand::PCOffset(distance) = *operand
                && let Some(name) = symbols.name(rest.as_ptr().addr().wrapping_add_signed(distance as isize))
            {
                text = text.replace(&operand.to_string(), &name);
            }
        }
        write_line(
            f,
            symbols,
            offset,
            &text,
            Target::Aarch64.trap_at(rest).filter(|_| instruction.opcode == Opcode::UDF),
        )?;
    }
    Ok(())
}
