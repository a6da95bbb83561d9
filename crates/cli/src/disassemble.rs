//! Machine code as Intel-syntax text. Addresses are offsets in their function, so a listing never depends on where
//! the code was mapped.

use std::fmt::{self, Display};
use std::rc::Rc;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, SymbolResolver, SymbolResult,
};
use sheerleg::{FuncId, Image};

/// The listing of some of an image's functions.
pub fn listing<'a>(image: &'a Image, functions: &'a [FuncId], name: impl Fn(FuncId) -> String) -> impl Display {
    let mut names = vec![String::new(); image.functions().map(|id| id.index() + 1).max().unwrap_or(0)];
    image.functions().for_each(|id| names[id.index()] = name(id).escape_debug().to_string());
    let names = Rc::<[String]>::from(names);
    fmt::from_fn(move |f| {
        functions.iter().enumerate().try_for_each(|(index, &id)| {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            write_function(f, Symbols { image: image.clone(), names: names.clone(), within: id })
        })
    })
}

fn write_function(f: &mut fmt::Formatter, symbols: Symbols) -> fmt::Result {
    let image = symbols.image.clone();
    let Some(code) = image.machine_code(symbols.within) else { return Ok(()) };
    writeln!(f, "{}:", symbols.names[symbols.within.index()])?;

    let mut formatter = IntelFormatter::with_options(Some(Box::new(symbols)), None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_space_after_operand_separator(true);
    options.set_show_branch_size(false);

    let (start, mut text) = (code.instructions.as_ptr().addr() as u64, String::new());
    for instruction in Decoder::with_ip(64, code.instructions, start, DecoderOptions::NONE) {
        let offset = (instruction.ip() - start) as usize;
        text.clear();
        formatter.format(&instruction, &mut text);
        match sheerleg::trap_at(&code.instructions[offset..]).filter(|_| instruction.mnemonic() == Mnemonic::Ud1) {
            Some(trap) => writeln!(f, "{offset:6x}:  {text}  ; {}", trap.name())?,
            None => writeln!(f, "{offset:6x}:  {text}")?,
        }
    }
    if code.is_stub {
        return writeln!(f, "{:6x}:  dq <host address>", code.instructions.len());
    }
    for (row, offset) in code.data.chunks(16).zip((code.instructions.len()..).step_by(16)) {
        let bytes: Vec<_> = row.iter().map(|byte| format!("{byte:#04x}")).collect();
        writeln!(f, "{offset:6x}:  db {}", bytes.join(", "))?;
    }
    Ok(())
}

/// Names the targets of one function's jumps, calls and references to data.
struct Symbols {
    image: Image,
    names: Rc<[String]>,
    within: FuncId,
}

impl SymbolResolver for Symbols {
    fn symbol(&mut self, at: &Instruction, _: u32, _: Option<u32>, address: u64, _: u32) -> Option<SymbolResult<'_>> {
        let is_relative = at.near_branch_target() == address || at.is_ip_rel_memory_operand();
        let text = match self.image.function_at(address as usize).filter(|_| is_relative)? {
            (id, 0) => self.names[id.index()].clone(),
            (id, offset) if id == self.within => format!(".{offset:x}"),
            (id, offset) => format!("{}+{offset:#x}", self.names[id.index()]),
        };
        Some(SymbolResult::with_string(address, text))
    }
}
