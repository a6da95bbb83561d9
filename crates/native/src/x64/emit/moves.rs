//! Copies, loads, stores and constants.

use sheerleg_ir::{Narrow, Op, Type, Value};

use super::{Emitter, is_wide};
use crate::allocate::{Move, Place};
use crate::registers::Reg;
use crate::stream::Reference;
use crate::x64::abi::{RSP, XMM15, is_float};
use crate::x64::assembler::{Memory, Prefix, Rm, extension};
use crate::x64::rule::{Address, Alu, Source};

/// The prefix that makes a scalar float instruction work on a type's width.
pub(super) fn scalar(ty: Type) -> Prefix {
    if is_wide(ty) { Prefix::F2 } else { Prefix::F3 }
}

/// The prefix that makes a move between memory and a vector register take a type's width.
fn moving(ty: Type) -> Prefix {
    if ty == Type::V128 { Prefix::None } else { scalar(ty) }
}

impl Emitter<'_> {
    pub(super) fn step(&mut self, step: &Move) {
        match (step.to, step.from) {
            (Place::Reg(a), Place::Reg(b)) if step.is_swap => self.out.op(true, 0x87, a, b),
            (Place::Reg(to), Place::Reg(from)) => self.copy(step.ty, to, from.into()),
            (Place::Reg(to), Place::Slot(from)) => self.copy(step.ty, to, self.slot(from).into()),
            (Place::Reg(to), Place::Constant(constant)) => self.materialize(to, constant),
            (Place::Slot(to), Place::Reg(from)) => self.write(step.ty, self.slot(to), from),
            (Place::Slot(to), Place::Constant(constant)) => self.store_constant(self.slot(to), constant),
            (Place::Slot(_), Place::Slot(_)) | (Place::Constant(_), _) => {
                unreachable!("the resolver makes no such move")
            }
        }
    }

    /// Copies into a register of either class, from either class or from memory.
    #[inline]
    pub(super) fn copy(&mut self, ty: Type, to: Reg, from: Rm) {
        let wide = is_wide(ty);
        match (is_float(to), from) {
            (false, Rm::Reg(from)) if is_float(from) => {
                self.out.vex(Prefix::P66, wide, 0x17e, from, Reg::NONE, to.into())
            }
            (false, _) => self.out.mov(wide, to, from),
            (true, Rm::Memory(_)) => self.out.vex(moving(ty), false, 0x110, to, Reg::NONE, from),
            (true, Rm::Reg(reg)) if reg == to => {}
            (true, Rm::Reg(reg)) if is_float(reg) => self.out.vex(Prefix::None, false, 0x128, to, Reg::NONE, from),
            (true, Rm::Reg(_)) => self.out.vex(Prefix::P66, wide, 0x16e, to, Reg::NONE, from),
        }
    }

    #[inline]
    pub(super) fn write(&mut self, ty: Type, to: Memory, from: Reg) {
        if is_float(from) {
            self.out.vex(moving(ty), false, 0x111, from, Reg::NONE, to.into());
        } else {
            self.out.op(is_wide(ty), 0x89, from, to);
        }
    }

    pub(super) fn zero_float(&mut self, reg: Reg) {
        self.out.vex(Prefix::None, false, 0x157, reg, reg, reg.into());
    }

    fn materialize(&mut self, to: Reg, constant: Value) {
        let node = &self.p.function[constant];
        match (node.constant().map(|constant| constant.bits()), is_float(to)) {
            (Some(0), false) if self.own.flag_source != Some(self.index) => self.out.alu(Alu::Xor, false, to, to),
            (Some(bits), false) => self.out.mov_immediate(to, bits),
            (Some(0), true) => self.zero_float(to),
            (Some(bits), true) => {
                let pooled = self.pooled(node.ty, bits);
                self.copy(node.ty, to, pooled);
            }
            (None, true) => self.load_vector(to, self.p.function.vector_constant(constant).expect("it is no address")),
            (None, _) if node.op == Op::StackAddress => {
                self.out.op(true, 0x8d, to, Memory::at(RSP, (self.p.frame.stack_area + node.number()) as i32));
            }
            (None, _) => self.refer_from_rip(0x8d, to, Reference::Function(node.callee())),
        }
    }

    /// A `lea` or `mov` from a place that the linker chooses.
    pub(super) fn refer_from_rip(&mut self, opcode: u8, to: Reg, reference: Reference) {
        self.out.bytes.extend_from_slice(&[0x48 | to.0 >> 3 << 2, opcode, (to.0 & 7) << 3 | 5]);
        self.out.refer(reference);
    }

    fn store_constant(&mut self, to: Memory, constant: Value) {
        let ty = self.p.function[constant].ty;
        match self.p.function[constant].constant().map(|constant| i32::try_from(ty.signed(constant.bits()))) {
            Some(Ok(small)) => self.store_immediate(ty.bits() as u8, to, small),
            Some(Err(_)) => {
                self.materialize(XMM15, constant);
                self.write(ty, to, XMM15);
            }
            None if ty == Type::V128 => {
                self.materialize(XMM15, constant);
                self.write(ty, to, XMM15);
            }
            None => {
                // An address needs an integer register, and none is reserved.
                let borrowed = Reg(0);
                self.copy(ty, XMM15, borrowed.into());
                self.materialize(borrowed, constant);
                self.write(ty, to, borrowed);
                self.copy(ty, borrowed, XMM15.into());
            }
        }
    }

    fn store_immediate(&mut self, bits: u8, to: Memory, value: i32) {
        self.out.sized(bits, 0xc7, extension(0), to.into());
        self.out.immediate(bits, value);
    }

    #[inline]
    pub(super) fn extend(&mut self, ty: Type, narrow: Option<Narrow>, source: Source) {
        let (result, from, wide) = (self.reg(), self.source(source), is_wide(ty));
        match narrow {
            None => self.copy(ty, result, from),
            Some(Narrow::U8) => self.out.op_on_byte(false, 0x0fb6, result, from),
            Some(Narrow::S8) => self.out.op_on_byte(wide, 0x0fbe, result, from),
            Some(Narrow::U16) => self.out.op(false, 0x0fb7, result, from),
            Some(Narrow::S16) => self.out.op(wide, 0x0fbf, result, from),
            Some(Narrow::U32) => self.out.op(false, 0x8b, result, from),
            Some(Narrow::S32) => self.out.op(true, 0x63, result, from),
        }
    }

    #[inline]
    pub(super) fn store(&mut self, ty: Type, bits: u8, address: Address, source: Source) {
        let to = self.memory(address);
        if let Source::Immediate(value) = source {
            return self.store_immediate(bits, to, value);
        }
        let from = self.reg();
        if ty.is_float_or_vector() { self.write(ty, to, from) } else { self.out.sized(bits, 0x89, from, to.into()) }
    }

    pub(super) fn update(&mut self, op: Alu, bits: u8, address: Address, source: Source) {
        let to = self.memory(address);
        if let Source::Immediate(value) = source {
            return self.out.alu_immediate(op, bits, to, value);
        }
        let from = self.reg();
        self.out.sized(bits, (op as u16) << 3 | 1, from, to.into());
    }
}
