//! Guards and exits. An exit's index is pushed. The runtime leaves `r11` zero unless the handler failed.

use sheerleg_ir::{Trap, Type};

use super::Emitter;
use crate::exits::{EXIT_RESERVE, RuntimeWord};
use crate::x64::abi::{R11, RSP};
use crate::x64::assembler::{Memory, extension};
use crate::x64::rule::{Alu, Cond, Source, Test};

impl Emitter<'_> {
    pub(super) fn guard(&mut self, test: &Test, exit: u32) {
        let (cond, stub) = (self.test(test), self.exit_label(exit));
        match cond {
            Cond::FLOAT_EQUAL => {
                self.out.jump_if(Cond::PARITY, stub);
                self.out.jump_if(Cond::NOT_EQUAL, stub);
            }
            Cond::FLOAT_NOT_EQUAL => {
                let unordered = self.out.skip_if(Cond::PARITY);
                self.out.jump_if(Cond::EQUAL, stub);
                self.out.bind(unordered);
            }
            _ => self.out.jump_if(cond.negated(), stub),
        }
    }

    pub(super) fn checked(&mut self, op: Option<Alu>, ty: Type, source: Source, exit: u32) {
        self.with_flags(op, ty, source);
        let stub = self.exit_label(exit);
        self.out.jump_if(Cond::OVERFLOW, stub);
    }

    pub(super) fn is_retired(&mut self) {
        let (result, flag) = (self.reg(), self.runtime_word(RuntimeWord::Retired));
        self.out.mov(true, result, Memory::data(flag));
        self.out.op(false, 0x0fb6, result, Memory::at(result, 0));
    }

    pub(super) fn name_exit(&mut self, exit: u32) {
        let (opcode, bits) = if exit < 0x80 { (0x6a, 8) } else { (0x68, 32) };
        self.out.byte(opcode);
        self.out.immediate(bits, exit as i32);
        self.note_depth(self.depth + 8);
    }

    pub(super) fn deoptimize(&mut self) {
        self.out.set_depth(self.depth + 8);
        self.touch(Memory::at(RSP, -(EXIT_RESERVE as i32)));
        let entry = self.runtime_word(RuntimeWord::Deoptimize);
        self.out.op(false, 0xff, extension(2), Memory::data(entry));
        self.out.alu_immediate(Alu::Add, 64, RSP, 8);
        self.out.set_depth(self.depth);
        self.out.op(false, 0x85, R11, R11);
        self.trap_if(Cond::NOT_EQUAL, Trap::Unreachable);
        self.leave();
    }
}
