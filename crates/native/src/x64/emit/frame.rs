//! Prologues and epilogues. There is no frame pointer: the unwind table gives the depth of the stack.

use sheerleg_ir::{Convention, FuncId, Type};

use super::Emitter;
use crate::registers::Reg;
use crate::stream::Reference;
use crate::x64::abi::{R11, RAX, RCX, RSP, XMM15};
use crate::x64::assembler::{Memory, Prefix, extension};
use crate::x64::rule::{Alu, Cond};

const PAGE: u32 = 4096;

impl Emitter<'_> {
    /// What the prologue subtracts after its pushes. A call has left the stack pointer eight short of alignment.
    fn frame_bytes(&self) -> u32 {
        let (frame, above) = (self.p.frame, 8 + 8 * self.p.frame.saved.count() as u32);
        if frame.needs_alignment { (above + frame.bytes).next_multiple_of(16) - above } else { frame.bytes }
    }

    pub(super) fn frame_depth(&self) -> u32 {
        8 * self.p.frame.saved.count() as u32 + self.frame_bytes()
    }

    pub(super) fn prologue(&mut self) {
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
    }

    pub(super) fn touch(&mut self, memory: Memory) {
        self.out.op(false, 0x84, RAX, memory);
    }

    /// Makes room for the arguments of every tail call, by moving the return address down.
    pub(super) fn take_arguments(&mut self) {
        let (popped, grown) = (self.p.frame.popped, self.p.frame.grown);
        if grown > 0 {
            self.out.set_popped(popped - grown);
            self.probe(grown);
            self.move_return_address(-(grown as i32));
        }
        self.out.set_popped(popped);
    }

    fn move_return_address(&mut self, distance: i32) {
        self.copy(Type::I64, XMM15, Memory::at(RSP, 0).into());
        self.out.alu_immediate(Alu::Add, 64, RSP, distance);
        self.write(Type::I64, Memory::at(RSP, 0), XMM15);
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
            Err(_) => {
                self.move_return_address(self.p.frame.popped as i32);
                self.out.byte(0xc3);
            }
        }
    }

    pub(super) fn tail_call(&mut self, callee: Option<FuncId>, kept: u32) {
        if self.p.frame.covers(self.block) {
            self.epilogue(false);
        }
        if kept < self.p.frame.popped {
            self.move_return_address((self.p.frame.popped - kept) as i32);
        }
        match callee {
            Some(callee) => {
                self.out.byte(0xe9);
                self.out.refer(Reference::Function(callee));
            }
            None => self.out.op(false, 0xff, extension(4), R11),
        }
    }

    fn epilogue(&mut self, is_rcx_free: bool) {
        self.move_saved_vectors(0x110);
        match self.frame_bytes() {
            0 => {}
            8 if is_rcx_free => self.out.short_form(false, 0x58, RCX),
            bytes => self.out.alu_immediate(Alu::Add, 64, RSP, bytes as i32),
        }
        let mut saved = self.p.frame.saved;
        while let Some(reg) = saved.iter().last() {
            self.out.short_form(false, 0x58, reg);
            saved -= reg;
        }
    }
}
