//! Encodes single instructions, as volume 2 of Intel's manual defines them.

use std::hint::select_unpredictable;

use super::abi::RSP;
use super::linking::GS_PREFIX;
use super::packed::Packed;
use super::relax::Stream;
use super::rule::{Alu, Cond};
use crate::registers::Reg;
use crate::stream::Reference;

/// How a memory operand's sum becomes an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Flat,
    Gs,
    /// With the address-size prefix, which wraps the sum at 32 bits before the segment's base is added.
    WrappingGs,
    /// The displacement is an offset in the function's data.
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Memory {
    pub mode: Mode,
    pub base: Reg,
    pub index: Reg,
    pub scale: u8,
    pub displacement: i32,
}

impl Memory {
    pub fn at(base: Reg, displacement: i32) -> Memory {
        Memory { mode: Mode::Flat, base, index: Reg::NONE, scale: 0, displacement }
    }

    pub fn indexed(base: Reg, index: Reg, scale: u8) -> Memory {
        Memory { index, scale, ..Memory::at(base, 0) }
    }

    pub fn data(offset: u32) -> Memory {
        Memory { mode: Mode::Data, ..Memory::at(Reg::NONE, offset as i32) }
    }

    /// The encoding that rbp and r13 would have without a displacement is taken.
    #[inline(always)]
    fn displacement_bytes(self) -> usize {
        let is_long = (self.base == Reg::NONE) | i8::try_from(self.displacement).is_err();
        select_unpredictable(is_long, 4, usize::from((self.displacement != 0) | (low(self.base) == 5)))
    }
}

/// A register or memory operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rm {
    Reg(Reg),
    Memory(Memory),
}

impl From<Reg> for Rm {
    fn from(reg: Reg) -> Rm {
        Rm::Reg(reg)
    }
}

impl From<Memory> for Rm {
    fn from(memory: Memory) -> Rm {
        Rm::Memory(memory)
    }
}

impl Rm {
    /// The X and B bits of a REX prefix.
    #[inline]
    fn extensions(self) -> u8 {
        match self {
            Rm::Reg(reg) => high(reg),
            Rm::Memory(memory) => high(memory.index) << 1 | high(memory.base),
        }
    }
}

#[inline]
fn high(reg: Reg) -> u8 {
    u8::from(reg != Reg::NONE) & reg.0 >> 3
}

#[inline]
fn low(reg: Reg) -> u8 {
    reg.0 & 7
}

/// Without a REX prefix, the numbers of spl, bpl, sil and dil name ah, ch, dh and bh.
#[inline]
fn needs_rex_as_byte(reg: Reg) -> bool {
    (4..8).contains(&reg.0)
}

/// A mandatory prefix, numbered as VEX does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prefix {
    None,
    P66,
    F3,
    F2,
}

/// An opcode extension, in the place of a register.
pub(super) const fn extension(number: u8) -> Reg {
    Reg(number)
}

/// The opcode extensions of shifts, and of `neg`.
pub(super) const SHIFT_LEFT: u8 = 4;
pub(super) const SHIFT_RIGHT: u8 = 5;
pub(super) const SHIFT_SIGNED: u8 = 7;
pub(super) const NEGATE: u8 = 3;

/// An instruction up to its displacement, built from the end. That is at most eight bytes, the first of them lowest.
#[derive(Clone, Copy)]
struct Head {
    bytes: u64,
    len: usize,
}

impl Head {
    /// The ModR/M byte, and the SIB byte if there is one.
    #[inline(always)]
    fn ending_in(reg: Reg, rm: Rm) -> Head {
        let (reg, alone) = (low(reg) << 3, |byte: u8| Head { bytes: byte.into(), len: 1 });
        let memory @ Memory { mode, base, index, scale, .. } = match rm {
            Rm::Reg(other) => return alone(0xc0 | reg | low(other)),
            Rm::Memory(memory) => memory,
        };
        let scaled_index = scale << 6 | low(if index == Reg::NONE { RSP } else { index }) << 3;
        if base == Reg::NONE {
            return if mode == Mode::Data { alone(reg | 5) } else { alone(scaled_index | 5).after(reg | 4) };
        }
        let start = (memory.displacement_bytes().min(2) as u8) << 6 | reg;
        // The encoding that rsp and r12 would have without an index is taken.
        let has_sib = (index != Reg::NONE) | (low(base) == 4);
        alone(select_unpredictable(has_sib, scaled_index, start) | low(base)).after_if(has_sib, start | 4)
    }

    #[inline(always)]
    fn after(self, byte: u8) -> Head {
        Head { bytes: self.bytes << 8 | u64::from(byte), len: self.len + 1 }
    }

    #[inline(always)]
    fn after_if(self, is_present: bool, byte: u8) -> Head {
        let bytes = select_unpredictable(is_present, self.after(byte).bytes, self.bytes);
        Head { bytes, len: self.len + usize::from(is_present) }
    }
}

impl Stream {
    #[inline]
    pub(super) fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub(super) fn dword(&mut self, value: i32) {
        self.bytes.extend_from_slice(&value.to_le_bytes());
    }

    /// Adds the low bytes of a word. A store of all eight needs no branch.
    #[inline(always)]
    fn low_bytes(&mut self, word: u64, count: usize) {
        let end = self.bytes.len() + count;
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(end);
    }

    /// Adds an instruction with its operand's prefixes and displacement.
    #[inline(always)]
    fn complete(&mut self, head: Head, rm: Rm) {
        let Rm::Memory(memory @ Memory { mode, displacement, .. }) = rm else {
            return self.low_bytes(head.bytes, head.len);
        };
        let is_in_gs = matches!(mode, Mode::Gs | Mode::WrappingGs);
        let head = head.after_if(mode == Mode::WrappingGs, 0x67).after_if(is_in_gs, GS_PREFIX);
        self.low_bytes(head.bytes, head.len);
        match mode {
            Mode::Data => self.refer(Reference::Data(displacement as u32)),
            _ => self.low_bytes(displacement as u64, memory.displacement_bytes()),
        }
    }

    /// An opcode above 0xff starts with the escape 0x0f.
    #[inline(always)]
    fn legacy(&mut self, prefix: Prefix, wide: bool, force_rex: bool, opcode: u16, reg: Reg, rm: Rm) {
        let rex = u8::from(wide) << 3 | high(reg) << 2 | rm.extensions();
        let head = Head::ending_in(reg, rm)
            .after(opcode as u8)
            .after_if(opcode > 0xff, 0x0f)
            .after_if((rex != 0) | force_rex, 0x40 | rex)
            .after_if(prefix != Prefix::None, [0, 0x66, 0xf3, 0xf2][prefix as usize]);
        self.complete(head, rm);
    }

    /// An instruction on 32 or 64 bits.
    #[inline]
    pub(super) fn op(&mut self, wide: bool, opcode: u16, reg: Reg, rm: impl Into<Rm>) {
        match rm.into() {
            Rm::Reg(other) => self.op_on_register(wide, opcode, reg, other),
            Rm::Memory(memory) => self.op_on_memory(wide, opcode, reg, memory),
        }
    }

    #[inline(never)]
    fn op_on_register(&mut self, wide: bool, opcode: u16, reg: Reg, other: Reg) {
        self.legacy(Prefix::None, wide, false, opcode, reg, other.into());
    }

    #[inline(never)]
    fn op_on_memory(&mut self, wide: bool, opcode: u16, reg: Reg, memory: Memory) {
        self.legacy(Prefix::None, wide, false, opcode, reg, memory.into());
    }

    pub(super) fn prefixed(&mut self, prefix: Prefix, wide: bool, opcode: u16, reg: Reg, rm: Rm) {
        self.legacy(prefix, wide, false, opcode, reg, rm);
    }

    /// An instruction whose r/m operand alone is a byte.
    pub(super) fn op_on_byte(&mut self, wide: bool, opcode: u16, reg: Reg, rm: Rm) {
        self.legacy(Prefix::None, wide, matches!(rm, Rm::Reg(byte) if needs_rex_as_byte(byte)), opcode, reg, rm);
    }

    /// An instruction of any width, whose byte form has the opcode's lowest bit clear.
    #[inline]
    pub(super) fn sized(&mut self, bits: u8, opcode: u16, reg: Reg, rm: Rm) {
        match bits {
            8 => {
                let force_rex = needs_rex_as_byte(reg) || matches!(rm, Rm::Reg(byte) if needs_rex_as_byte(byte));
                self.legacy(Prefix::None, false, force_rex, opcode & !1, reg, rm);
            }
            16 => self.prefixed(Prefix::P66, false, opcode, reg, rm),
            _ => self.op(bits == 64, opcode, reg, rm),
        }
    }

    /// A scalar or 128-bit VEX instruction. The opcode's high byte is its map: 1, 2 or 3 for 0f, 0f38 or 0f3a.
    pub(super) fn vex(&mut self, prefix: Prefix, wide: bool, opcode: u16, reg: Reg, other: Reg, rm: Rm) {
        let [map, opcode] = opcode.to_be_bytes();
        let other = if other == Reg::NONE { 0 } else { other.0 & 15 };
        let tail = (!other & 15) << 3 | prefix as u8;
        let head = Head::ending_in(reg, rm).after(opcode);
        let head = if map == 1 && !wide && rm.extensions() == 0 {
            head.after((high(reg) ^ 1) << 7 | tail).after(0xc5)
        } else {
            head.after(u8::from(wide) << 7 | tail).after(!(high(reg) << 2 | rm.extensions()) << 5 | map).after(0xc4)
        };
        self.complete(head, rm);
    }

    /// A VEX instruction with its immediate, if it has one.
    pub(super) fn packed(&mut self, instruction: Packed, reg: Reg, other: Reg, mut rm: Rm) {
        if let (Rm::Memory(Memory { mode: Mode::Data, displacement, .. }), Some(_)) = (&mut rm, instruction.immediate) {
            // The distance counts from the end of the instruction, which is a byte past the end of its field.
            *displacement -= 1;
        }
        self.vex(instruction.prefix, instruction.wide, instruction.opcode, reg, other, rm);
        self.bytes.extend(instruction.immediate);
    }

    /// An instruction with its register in the opcode.
    #[inline]
    pub(super) fn short_form(&mut self, wide: bool, opcode: u8, reg: Reg) {
        if wide || high(reg) != 0 {
            self.byte(0x40 | u8::from(wide) << 3 | high(reg));
        }
        self.byte(opcode | low(reg));
    }

    #[inline]
    pub(super) fn immediate(&mut self, bits: u8, value: i32) {
        match bits {
            8 => self.byte(value as u8),
            16 => self.bytes.extend_from_slice(&(value as u16).to_le_bytes()),
            _ => self.dword(value),
        }
    }

    /// Copies, unless the two are one register.
    #[inline]
    pub(super) fn mov(&mut self, wide: bool, to: Reg, from: impl Into<Rm>) {
        let from = from.into();
        if from != Rm::Reg(to) {
            self.op(wide, 0x8b, to, from);
        }
    }

    pub(super) fn move_if(&mut self, cond: Cond, wide: bool, to: Reg, from: impl Into<Rm>) {
        self.op(wide, 0x0f40 | u16::from(cond.0), to, from);
    }

    /// `movbe`, which reverses the bytes that it loads or stores.
    pub(super) fn move_swapped(&mut self, is_store: bool, wide: bool, reg: Reg, memory: Rm) {
        let rex = u8::from(wide) << 3 | high(reg) << 2 | memory.extensions();
        let head = Head::ending_in(reg, memory).after(0xf0 | u8::from(is_store)).after(0x38).after(0x0f);
        self.complete(head.after_if(rex != 0, 0x40 | rex), memory);
    }

    /// Leaves the flags alone.
    pub(super) fn mov_immediate(&mut self, to: Reg, value: u64) {
        if let Ok(unsigned) = u32::try_from(value) {
            self.short_form(false, 0xb8, to);
            self.dword(unsigned as i32);
        } else if let Ok(signed) = i32::try_from(value as i64) {
            self.op(true, 0xc7, extension(0), to);
            self.dword(signed);
        } else {
            self.short_form(true, 0xb8, to);
            self.bytes.extend_from_slice(&value.to_le_bytes());
        }
    }

    #[inline]
    pub(super) fn alu(&mut self, op: Alu, wide: bool, to: Reg, from: impl Into<Rm>) {
        self.op(wide, (op as u16) << 3 | 3, to, from);
    }

    pub(super) fn alu_immediate(&mut self, op: Alu, bits: u8, to: impl Into<Rm>, value: i32) {
        let (is_short, to) = (bits == 8 || i8::try_from(value).is_ok(), to.into());
        match bits {
            8 => self.op_on_byte(false, 0x80, extension(op as u8), to),
            _ => self.sized(bits, if is_short { 0x83 } else { 0x81 }, extension(op as u8), to),
        }
        self.immediate(if is_short { 8 } else { bits }, value);
    }

    /// `kind` is the opcode extension.
    pub(super) fn shift_immediate(&mut self, kind: u8, wide: bool, reg: Reg, count: u8) {
        self.op(wide, if count == 1 { 0xd1 } else { 0xc1 }, extension(kind), reg);
        if count != 1 {
            self.byte(count);
        }
    }

    pub(super) fn multiply_immediate(&mut self, wide: bool, to: Reg, from: impl Into<Rm>, factor: i32) {
        let is_short = i8::try_from(factor).is_ok();
        self.op(wide, if is_short { 0x6b } else { 0x69 }, to, from);
        self.immediate(if is_short { 8 } else { 32 }, factor);
    }
}
