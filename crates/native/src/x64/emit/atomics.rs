//! Atomic accesses. Every write is locked, so a plain load is sequentially consistent, as C compilers also assume.

use sheerleg_ir::Op;

use super::Emitter;
use crate::registers::Reg;
use crate::x64::abi::{R11, RSP};
use crate::x64::assembler::{Memory, Rm, extension};
use crate::x64::rule::{Alu, Cond};

const LOCK: u8 = 0xf0;
const XCHG: u16 = 0x87;
const XADD: u16 = 0x0fc1;
const CMPXCHG: u16 = 0x0fb1;

impl Emitter<'_> {
    pub(super) fn atomic(&mut self, op: Op, bits: u8) {
        let (old, memory) = (self.reg(), Memory::at(self.reg(), 0).into());
        if op == Op::AtomicLoad {
            return self.zero_extend(bits, old, memory);
        }
        let operand = self.reg();
        match op {
            Op::AtomicStore | Op::AtomicSwap => {
                self.out.mov(true, old, operand);
                self.out.sized(bits, XCHG, old, memory);
            }
            Op::AtomicAdd | Op::AtomicSub => {
                self.out.mov(true, old, operand);
                if op == Op::AtomicSub {
                    self.out.op(true, 0xf7, extension(3), old);
                }
                self.locked(bits, XADD, old, memory);
            }
            Op::AtomicCompareSwap => {
                let new = self.reg();
                self.locked(bits, CMPXCHG, new, memory);
            }
            _ => {
                self.zero_extend(bits, old, memory);
                let again = self.out.label();
                self.out.bind(again);
                self.out.mov(true, R11, old);
                self.out.alu(crate::x64::lower::alu(op.applied()), true, R11, operand);
                self.locked(bits, CMPXCHG, R11, memory);
                self.out.jump_if(Cond::NOT_EQUAL, again);
            }
        }
        // A successful `cmpxchg` leaves even the upper half of rax alone.
        if op != Op::AtomicStore && (bits < 32 || bits == 32 && op == Op::AtomicCompareSwap) {
            self.zero_extend(bits, old, old.into());
        }
    }

    /// An update whose old value nothing needs.
    pub(super) fn atomic_in_place(&mut self, op: Alu, bits: u8) {
        let (address, operand) = (self.reg(), self.reg());
        self.locked(bits, (op as u16) << 3 | 1, operand, Memory::at(address, 0).into());
    }

    /// Any locked instruction is a full barrier, and quicker than `mfence`.
    pub(super) fn fence(&mut self) {
        self.out.byte(LOCK);
        self.out.alu_immediate(Alu::Or, 32, Memory::at(RSP, 0), 0);
    }

    fn locked(&mut self, bits: u8, opcode: u16, reg: Reg, memory: Rm) {
        self.out.byte(LOCK);
        self.out.sized(bits, opcode, reg, memory);
    }

    fn zero_extend(&mut self, bits: u8, to: Reg, from: Rm) {
        match bits {
            8 => self.out.op_on_byte(false, 0x0fb6, to, from),
            16 => self.out.op(false, 0x0fb7, to, from),
            _ => self.out.op(bits == 64, 0x8b, to, from),
        }
    }
}
