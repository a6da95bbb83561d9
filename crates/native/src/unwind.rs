//! A function's frame at each offset, in DWARF's terms, for debuggers and object files.

use crate::code::{Unwind, unwind_rows};
use crate::registers::RegSet;
use crate::{Code, Target};

/// What [`Code::frame_rows`] needs beyond the unwind table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedRegisters {
    pub(crate) set: RegSet,
    /// Where the frame stops holding them, and starts again, in turn. Until then, it holds those within its depth.
    pub(crate) toggles: Vec<u32>,
}

/// How to find the caller's registers, from an offset in the code until the next row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameRow {
    /// Where it starts to hold.
    pub offset: u32,
    /// How far above the stack pointer the caller's will be after the return: DWARF's canonical frame address.
    pub top: u32,
    /// Each saved register's DWARF number, and how far below the top it lies. The others keep the caller's values.
    pub saved: Vec<(u16, u32)>,
}

impl Code {
    /// The frame from offset zero on. With [`Compiler::exact_unwind`](crate::Compiler::exact_unwind) the rows are
    /// true at every instruction; without, everywhere but within the sequences that change the stack pointer.
    pub fn frame_rows(&self) -> Vec<FrameRow> {
        let table = unwind_rows(&self.unwind).map(|(offset, which, bytes)| (offset, Some((which, bytes))));
        let toggles = self.saved.toggles.iter().map(|&offset| (offset, None));
        let mut changes: Vec<_> = [(0, Some((Unwind::Depth, 0)))].into_iter().chain(table).chain(toggles).collect();
        changes.sort_by_key(|change| change.0);

        let (mut rows, mut depth, mut popped, mut holds_saved) = (Vec::<FrameRow>::new(), 0, 0, true);
        for (offset, change) in changes.into_iter().filter(|change| change.0 < self.data_start) {
            match change {
                Some((Unwind::Depth, bytes)) => depth = bytes,
                Some((Unwind::Popped, bytes)) => popped = bytes,
                None => holds_saved = !holds_saved,
            }
            let (top, mut saved) = frame(self.target, depth, Some(self.saved.set).filter(|_| holds_saved));
            saved.iter_mut().for_each(|(_, below)| *below += popped);
            rows.pop_if(|row| row.offset == offset);
            rows.push(FrameRow { offset, top: top + popped, saved });
        }
        rows
    }
}

/// The top and saved registers of a frame that pops no arguments.
fn frame(target: Target, depth: u32, held: Option<RegSet>) -> (u32, Vec<(u16, u32)>) {
    match target {
        Target::X86_64 => crate::x64::describe_frame(depth, held.unwrap_or_default()),
        Target::Aarch64 => crate::aarch64::describe_frame(depth, held),
    }
}
