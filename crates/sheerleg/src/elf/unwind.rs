//! The `.eh_frame` section.

use gimli::write::{
    Address, CallFrameInstruction, CieId, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry,
    FrameTable, RelocateWriter, Relocation,
};
use gimli::{AArch64, Encoding, Format, LittleEndian, Register, X86_64};
use object::write::{Object, SectionId};
use object::{SectionKind, elf};
use sheerleg_native::{FrameRow, Target};

use super::{failure, references};
use crate::Error;

pub(crate) struct UnwindTable {
    table: FrameTable,
    common: CieId,
    target: Target,
    /// The code's section, if a linker will place that. Otherwise addresses are absolute.
    text: Option<SectionId>,
}

impl UnwindTable {
    pub fn new(target: Target, text: Option<SectionId>) -> Self {
        let is_x64 = target == Target::X86_64;
        let (stack, link) = if is_x64 { (X86_64::RSP, X86_64::RA) } else { (AArch64::SP, AArch64::X30) };
        // A row may start within a call's last byte, so code is counted in bytes on both processors.
        let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
        let mut common = CommonInformationEntry::new(encoding, 1, -8, link);
        if text.is_some() {
            common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        }
        common.add_instruction(CallFrameInstruction::Cfa(stack, if is_x64 { 8 } else { 0 }));
        if is_x64 {
            common.add_instruction(CallFrameInstruction::Offset(link, -8));
        }
        let mut table = FrameTable::default();
        let common = table.add_cie(common);
        UnwindTable { table, common, target, text }
    }

    /// Describes the instructions at an address. Without rows, they never touch the stack.
    pub fn add(&mut self, start: u64, len: u32, rows: &[FrameRow]) {
        let relative = Address::Symbol { symbol: 0, addend: start as i64 };
        let mut entry = FrameDescriptionEntry::new(self.text.map_or(Address::Constant(start), |_| relative), len);
        let (mut top, mut saved) = (None, &[][..]);
        for row in rows {
            let mut add = |instruction| entry.add_instruction(row.offset, instruction);
            if top.replace(row.top) != Some(row.top) {
                add(CallFrameInstruction::CfaOffset(row.top as i32));
            }
            for &(register, _) in saved.iter().filter(|old: &&(u16, u32)| row.saved.iter().all(|new| new.0 != old.0)) {
                add(CallFrameInstruction::Restore(Register(register)));
            }
            for &(register, below) in row.saved.iter().filter(|new| !saved.contains(new)) {
                add(CallFrameInstruction::Offset(Register(register), -(below as i32)));
            }
            saved = &row.saved;
        }
        self.table.add_fde(self.common, entry);
    }

    pub fn write(self, file: &mut Object) -> Result<(), Error> {
        let mut out = EhFrame(Output { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        self.table.write_eh_frame(&mut out).map_err(failure)?;
        let section = file.add_section(Vec::new(), b".eh_frame".into(), SectionKind::ReadOnlyData);
        file.append_section_data(section, out.0.bytes.slice(), 8);
        let Some(text) = self.text.map(|text| file.section_symbol(text)) else { return Ok(()) };
        let kind = if self.target == Target::X86_64 { elf::R_X86_64_PC32 } else { elf::R_AARCH64_PREL32 };
        out.0.relocations.iter().try_for_each(|&Relocation { offset, addend, .. }| {
            references::add(file, section, offset as u64, kind, text, addend)
        })
    }
}

struct Output {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
