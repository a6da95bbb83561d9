//! ELF files: objects for a linker, and descriptions of images for a debugger.

mod module;
mod references;
mod unwind;

pub use module::to_object;
use object::write::{Object, SectionId, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SymbolFlags, SymbolKind, SymbolScope};
use sheerleg_native::Target;
pub(crate) use unwind::UnwindTable;

use crate::Error;

pub(crate) fn empty_file(target: Target) -> Object<'static> {
    let architecture = if target == Target::X86_64 { Architecture::X86_64 } else { Architecture::Aarch64 };
    Object::new(BinaryFormat::Elf, architecture, Endianness::Little)
}

/// A symbol that is not yet defined.
pub(crate) fn symbol(name: &str, kind: SymbolKind, scope: SymbolScope) -> Symbol {
    let (name, section) = (name.into(), SymbolSection::Undefined);
    Symbol { name, value: 0, size: 0, kind, scope, weak: false, section, flags: SymbolFlags::None }
}

pub(crate) fn placed(symbol: Symbol, section: SectionId, value: u64, size: u64) -> Symbol {
    Symbol { section: SymbolSection::Section(section), value, size, ..symbol }
}

pub(crate) fn failure(error: impl std::fmt::Display) -> Error {
    Error::Link(format!("cannot write an ELF file: {error}"))
}
