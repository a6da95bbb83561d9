//! Prologues and epilogues. There is no frame pointer: the unwind table gives the depth of the stack.
//!
//! A function with any frame saves the link register in its top word, just where an x86-64 call leaves the return
//! address. So a depth of zero means that there is no frame, and that the return address is still in its register.

use sheerleg_ir::{FuncId, Type};

use super::Emitter;
use crate::aarch64::abi::{FAR_SCRATCH, INTS, LINK, SCRATCH, SP, V30, ZERO, is_float};
use crate::aarch64::word::{ADD, BTI_C, CBZ, Extend, Indexing, RET, SUB, Transfer, Word, pair};
use crate::frame::STACK_MARGIN;
use crate::registers::{Reg, RegSet};

const PAGE: u32 = 4096;
/// The most by which a callee's first store lies below the stack pointer.
const MAX_SAVED_BYTES: u32 = 512;

impl Emitter<'_> {
    fn has_frame(&self) -> bool {
        let frame = self.p.frame;
        frame.needs_alignment || frame.bytes > 0 || !frame.saved.is_empty()
    }

    fn saved_bytes(&self) -> u32 {
        let saved = self.p.frame.saved;
        16 * ((saved - INTS).count().div_ceil(2) + (saved & INTS | LINK).count().div_ceil(2)) as u32
    }

    fn frame_bytes(&self) -> u32 {
        self.p.frame.bytes.next_multiple_of(16)
    }

    pub(super) fn frame_depth(&self) -> u32 {
        if self.has_frame() { self.saved_bytes() + self.frame_bytes() - 8 } else { 0 }
    }

    /// How far above the stack pointer the frame ends.
    pub(super) fn frame_top(&self) -> u32 {
        if self.depth == 0 { 0 } else { self.depth + 8 }
    }

    pub(super) fn prologue(&mut self) {
        if !self.has_frame() {
            return;
        }
        if self.p.frame.has_call {
            self.keep_margin(0);
        }
        let (saved, bytes) = (self.saved_bytes(), self.frame_bytes());
        self.toggle_saved();
        for (offset, regs) in (0..).step_by(16).zip(saved_pairs(self.p.frame.saved)) {
            let (indexing, offset) =
                if offset == 0 { (Indexing::Before, -(saved as i32)) } else { (Indexing::Never, offset) };
            self.put(pair_on_stack(false, regs, indexing, offset));
            self.note_depth(saved - 8);
        }
        self.toggle_saved();
        if bytes + MAX_SAVED_BYTES > PAGE {
            self.set_depth(saved - 8);
            self.probe(bytes);
        }
        self.move_stack_pointer(-i64::from(bytes));
        self.set_depth(saved + bytes - 8);
        self.move_saved_vectors(Transfer::store(true, 128));
    }

    fn move_saved_vectors(&mut self, transfer: Transfer) {
        for (reg, offset) in self.p.frame.saved_vectors.iter().zip((self.p.frame.vector_area.into()..).step_by(16)) {
            self.access(transfer, reg, SP, offset);
        }
    }

    /// What comes first in a function, before any path needs a frame. It makes room for every tail call's arguments.
    pub(super) fn open_function(&mut self) {
        let (popped, grown) = (self.p.frame.popped, self.p.frame.grown);
        if popped > 0 {
            self.out.set_popped(popped - grown);
        }
        if self.p.frame.has_landing_pads {
            self.put(BTI_C);
            self.find_cases();
        }
        if grown > 0 {
            self.probe(grown);
            self.move_stack_pointer(-i64::from(grown));
            self.out.set_popped(popped);
        }
    }

    /// Touches each page of a large frame from the top, so that none of it can lie beyond the stack's guard.
    fn probe(&mut self, bytes: u32) {
        if bytes >= PAGE {
            let (offset, pages_left) = (SCRATCH, FAR_SCRATCH);
            self.integer(offset, 0);
            self.integer(pages_left, (bytes / PAGE).into());
            let again = self.out.label();
            self.out.bind(again);
            self.with_constant(SUB.wide(true).d(offset).n(offset), PAGE.into());
            self.put(Transfer::load(false, 8).indexed(Extend::Uxtx, false).d(ZERO).n(SP).m(offset));
            self.with_constant(SUB.d(pages_left).n(pages_left), 1);
            self.out.jump_if(CBZ.negated().d(pages_left), again);
        }
        self.touch(bytes);
        self.keep_margin(bytes);
    }

    fn keep_margin(&mut self, frame_bytes: u32) {
        if self.p.frame.has_margin {
            self.touch(frame_bytes + STACK_MARGIN);
        }
    }

    /// Reads the byte that lies so far below the stack pointer.
    pub(super) fn touch(&mut self, bytes: u32) {
        self.access(Transfer::load(false, 8), ZERO, SP, -i64::from(bytes));
    }

    pub(super) fn move_stack_pointer(&mut self, bytes: i64) {
        if bytes != 0 {
            self.with_constant(ADD.wide(true).d(SP).n(SP), bytes);
        }
    }

    pub(super) fn leave(&mut self) {
        if self.depth > 0 {
            if self.reuses_epilogue(self.p.frame.saved.count() > 1) {
                return;
            }
            self.epilogue();
        }
        self.drop_arguments(0, |emitter| emitter.put(RET));
    }

    pub(super) fn tail_call(&mut self, callee: Option<FuncId>, kept: u32) {
        if self.depth > 0 {
            self.epilogue();
        }
        self.drop_arguments(kept, |emitter| emitter.transfer_control(callee, false));
    }

    /// Pops all but `kept` bytes of the arguments, then leaves as `finish` does.
    fn drop_arguments(&mut self, kept: u32, finish: impl FnOnce(&mut Self)) {
        let popped = self.p.frame.popped;
        if popped == kept {
            return finish(self);
        }
        self.move_stack_pointer((popped - kept).into());
        self.note_popped(kept);
        finish(self);
        self.note_popped(popped);
    }

    fn epilogue(&mut self) {
        self.move_saved_vectors(Transfer::load(true, 128));
        self.move_stack_pointer(self.frame_bytes().into());
        self.note_depth(self.saved_bytes() - 8);
        let mut pairs = saved_pairs(self.p.frame.saved);
        let lowest = pairs.next().expect("the link register is saved");
        for (offset, regs) in (16..).step_by(16).zip(pairs) {
            self.put(pair_on_stack(true, regs, Indexing::Never, offset));
        }
        self.put(pair_on_stack(true, lowest, Indexing::After, self.saved_bytes() as i32));
        self.note_depth(0);
    }
}

/// The saved registers from the bottom up. Where a class has an odd number, one that nothing needs joins them.
fn saved_pairs(saved: RegSet) -> impl Iterator<Item = (Reg, Reg)> {
    let class = |regs: RegSet, filler: Reg| (regs.count() % 2 == 1).then_some(filler).into_iter().chain(regs.iter());
    let mut regs = class(saved - INTS, V30).chain(class(saved & INTS | LINK, ZERO));
    std::iter::from_fn(move || regs.next().zip(regs.next()))
}

/// The top of a frame and its saved registers, as a [`FrameRow`](crate::FrameRow) has them. A frame of one pair always
/// holds the link register.
pub(crate) fn describe_frame(depth: u32, held: Option<RegSet>) -> (u32, Vec<(u16, u32)>) {
    let pairs = held.or((depth == 8).then_some(RegSet::EMPTY)).filter(|_| depth > 0).into_iter().flat_map(saved_pairs);
    let regs: Vec<_> = pairs.flat_map(<[Reg; 2]>::from).collect();
    let saved = regs.into_iter().rev().zip((8..).step_by(8)).filter(|&(reg, _)| reg != ZERO && reg != V30);
    let number = |reg: Reg| u16::from(reg.0) + if is_float(reg) { 32 } else { 0 };
    (if depth == 0 { 0 } else { depth + 8 }, saved.map(|(reg, below)| (number(reg), below)).collect())
}

fn pair_on_stack(is_load: bool, (low, high): (Reg, Reg), indexing: Indexing, offset: i32) -> Word {
    pair(is_load, if is_float(low) { Type::F64 } else { Type::I64 }, indexing, offset).d(low).a(high).n(SP)
}
