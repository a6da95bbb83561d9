//! Prologues and epilogues. There is no frame pointer: the unwind table gives the depth of the stack.

use sheerleg_ir::{Convention, FuncId};

use super::Emitter;
use crate::frame::STACK_MARGIN;
use crate::registers::Reg;
use crate::stream::Reference;
use crate::x64::abi::{R11, RAX, RCX, RSP};
use crate::x64::assembler::{Memory, Prefix, extension};
use crate::x64::rule::{Alu, Cond};

const PAGE: u32 = 4096;
/// A read at a round distance from the stack pointer stalls on a Zen 5, as if it depended on the latest push. With a
/// distance of 62 KiB in their prologues, QuickJS and SQLite ran about 15% slower. With these low bits in the
/// displacement, no loss could be measured.
const QUIET_OFFSET: u32 = 0x1a8;
const ALIAS_PERIOD: u32 = 1024;
const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

impl Emitter<'_> {
    /// What the prologue subtracts after its pushes. A call has left the stack pointer eight short of alignment.
    fn frame_bytes(&self) -> u32 {
        let (frame, above) = (self.p.frame, 8 + 8 * self.p.frame.saved.count() as u32);
        if frame.needs_alignment { (above + frame.bytes).next_multiple_of(16) - above } else { frame.bytes }
    }

    pub(super) fn frame_depth(&self) -> u32 {
        8 * self.p.frame.saved.count() as u32 + self.frame_bytes()
    }

    /// What comes first in a function, before any path needs a frame.
    pub(super) fn open_function(&mut self) {
        let (popped, grown) = (self.p.frame.popped, self.p.frame.grown);
        if popped > 0 {
            self.out.set_popped(popped - grown);
        }
        if self.p.frame.has_landing_pads {
            ENDBR64.into_iter().for_each(|byte| self.out.byte(byte));
        }
        if grown > 0 {
            self.grow_arguments(grown);
            self.out.set_popped(popped);
        }
    }

    pub(super) fn prologue(&mut self) {
        if self.p.frame.has_call {
            self.keep_margin(0);
        }
        for reg in self.p.frame.saved.iter() {
            self.out.short_form(false, 0x50, reg);
            self.deepen(8);
        }
        let bytes = self.frame_bytes();
        if bytes + 8 > PAGE {
            self.probe(bytes);
        }
        match bytes {
            0 => {}
            8 => self.out.short_form(false, 0x50, RAX),
            _ => self.out.alu_immediate(Alu::Sub, 64, RSP, bytes as i32),
        }
        self.deepen(bytes);
        self.move_saved_vectors(0x111);
    }

    fn move_saved_vectors(&mut self, opcode: u16) {
        for (reg, offset) in self.p.frame.saved_vectors.iter().zip((self.p.frame.vector_area as i32..).step_by(16)) {
            self.out.vex(Prefix::None, false, opcode, reg, Reg::NONE, Memory::at(RSP, offset).into());
        }
    }

    fn deepen(&mut self, bytes: u32) {
        self.set_depth(self.depth + bytes);
    }

    /// Touches each page of a large frame from the top, so that none of it can lie beyond the stack's guard.
    fn probe(&mut self, bytes: u32) {
        if bytes >= PAGE {
            self.out.alu(Alu::Xor, false, R11, R11);
            let again = self.out.label();
            self.out.bind(again);
            self.out.alu_immediate(Alu::Sub, 64, R11, PAGE as i32);
            self.touch(Memory::indexed(RSP, R11, 0));
            self.out.alu_immediate(Alu::Cmp, 64, R11, -((bytes / PAGE * PAGE) as i32));
            self.out.jump_if(Cond::NOT_EQUAL, again);
        }
        self.touch(Memory::at(RSP, -(bytes as i32)));
        self.keep_margin(bytes);
    }

    fn keep_margin(&mut self, frame_bytes: u32) {
        if self.p.frame.has_margin {
            self.touch_ahead(frame_bytes + STACK_MARGIN);
        }
    }

    /// Reads the stack so many bytes down, or less than [`ALIAS_PERIOD`] further.
    pub(super) fn touch_ahead(&mut self, bytes: u32) {
        let distance = (bytes + QUIET_OFFSET).next_multiple_of(ALIAS_PERIOD) - QUIET_OFFSET;
        self.touch(Memory::at(RSP, -(distance as i32)));
    }

    pub(super) fn touch(&mut self, memory: Memory) {
        self.out.op(false, 0x84, RAX, memory);
    }

    /// Makes room for the arguments of every tail call, by moving the return address down.
    fn grow_arguments(&mut self, grown: u32) {
        self.probe(grown);
        self.toggle_saved();
        self.out.alu_immediate(Alu::Sub, 64, RSP, grown as i32 - 8);
        self.note_depth(grown - 8);
        // push
        self.out.op(false, 0xff, extension(6), Memory::at(RSP, grown as i32 - 8));
        self.note_depth(0);
        self.toggle_saved();
    }

    /// Pops all but `kept` bytes of the arguments from above the return address, then leaves as `finish` does.
    fn drop_arguments(&mut self, kept: u32, finish: impl FnOnce(&mut Self)) {
        let Some(rest) = (self.p.frame.popped - kept).checked_sub(8) else { return finish(self) };
        self.toggle_saved();
        // pop
        self.out.op(false, 0x8f, extension(0), Memory::at(RSP, rest as i32));
        self.note_popped(kept);
        self.note_depth(rest);
        self.out.alu_immediate(Alu::Add, 64, RSP, rest as i32);
        self.note_depth(0);
        self.toggle_saved();
        finish(self);
        self.note_popped(self.p.frame.popped);
    }

    pub(super) fn leave(&mut self) {
        if self.p.frame.covers(self.block) {
            if self.reuses_epilogue(self.p.frame.saved.count() > 2) {
                return;
            }
            self.epilogue(self.p.function.signature().convention != Convention::PreserveAll);
        }
        match u16::try_from(self.p.frame.popped) {
            Ok(0) => self.out.byte(0xc3),
            Ok(popped) => {
                self.out.byte(0xc2);
                self.out.immediate(16, popped.into());
            }
            Err(_) => self.drop_arguments(0, |emitter| emitter.out.byte(0xc3)),
        }
    }

    pub(super) fn tail_call(&mut self, callee: Option<FuncId>, kept: u32) {
        if self.p.frame.covers(self.block) {
            self.epilogue(false);
        }
        self.drop_arguments(kept, |emitter| match callee {
            Some(callee) => {
                emitter.out.byte(0xe9);
                emitter.out.refer(Reference::Function(callee));
            }
            None => emitter.out.op(false, 0xff, extension(4), R11),
        });
    }

    fn epilogue(&mut self, is_rcx_free: bool) {
        self.move_saved_vectors(0x110);
        match self.frame_bytes() {
            0 => {}
            8 if is_rcx_free => self.out.short_form(false, 0x58, RCX),
            bytes => self.out.alu_immediate(Alu::Add, 64, RSP, bytes as i32),
        }
        let mut saved = self.p.frame.saved;
        self.note_depth(8 * saved.count() as u32);
        while let Some(reg) = saved.iter().last() {
            self.out.short_form(false, 0x58, reg);
            saved -= reg;
            self.note_depth(8 * saved.count() as u32);
        }
    }
}
