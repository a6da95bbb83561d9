//! x86-64, in Intel's syntax.

use std::fmt;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, SymbolResolver, SymbolResult,
};
use sheerleg::Target;

use super::{Symbols, write_line};

pub(super) fn write_instructions(f: &mut fmt::Formatter, code: &[u8], symbols: Symbols) -> fmt::Result {
    let mut formatter = IntelFormatter::with_options(Some(Box::new(symbols.clone())), None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_show_branch_size(false);

    let (start, mut text) = (code.as_ptr().addr() as u64, String::new());
    for instruction in Decoder::with_ip(64, code, start, DecoderOptions::NONE) {
        let offset = (instruction.ip() - start) as usize;
        text.clear();
        formatter.format(&instruction, &mut text);
        let trap = Target::X86_64.trap_at(&code[offset..]).filter(|_| instruction.mnemonic() == Mnemonic::Ud1);
        write_line(f, &symbols, offset, &text, trap)?;
    }
    Ok(())
}

impl SymbolResolver for Symbols {
    fn symbol(&mut self, at: &Instruction, _: u32, _: Option<u32>, address: u64, _: u32) -> Option<SymbolResult<'_>> {
        let is_relative = at.near_branch_target() == address || at.is_ip_rel_memory_operand();
        self.name(address as usize).filter(|_| is_relative).map(|text| SymbolResult::with_string(address, text))
    }
}
