//! The forms with legacy prefixes.

use sheerleg_ir::Trap;

use super::{Listing, Operand, all_addresses, ints, pairs, sized, some_addresses};
use crate::x64::assembler::{Memory, Prefix, Rm, extension};
use crate::x64::linking::trap_instruction;
use crate::x64::rule::{Alu, Cond};

const ALU: [(Alu, &str); 8] = [
    (Alu::Add, "add"),
    (Alu::Adc, "adc"),
    (Alu::Sbb, "sbb"),
    (Alu::Or, "or"),
    (Alu::And, "and"),
    (Alu::Sub, "sub"),
    (Alu::Xor, "xor"),
    (Alu::Cmp, "cmp"),
];
const IMMEDIATES: [i32; 9] = [0, 1, -1, 127, 128, -128, -129, i32::MAX, i32::MIN];

fn operands() -> impl Iterator<Item = Rm> + Clone {
    ints().map(Rm::Reg).chain(some_addresses())
}

#[test]
fn every_address() {
    let mut listing = Listing::new();
    for (memory, reg) in all_addresses().zip(ints().chain(ints().skip(1)).cycle()) {
        listing.add("mov", &[sized(reg, 64), sized(memory, 64)], |out| out.mov(true, reg, memory));
        listing.add("mov", &[sized(memory, 8), sized(reg, 8)], |out| out.sized(8, 0x89, reg, memory.into()));
    }
    listing.check();
}

#[test]
fn two_operands_at_each_width() {
    let mut listing = Listing::new();
    for (reg, rm) in pairs(ints(), operands().chain([Memory::data(0).into()])) {
        for bits in [8, 16, 32, 64] {
            listing.add("mov", &[sized(rm, bits), sized(reg, bits)], |out| out.sized(bits as u8, 0x89, reg, rm));
        }
        for (wide, bits) in [(false, 32), (true, 64)] {
            let both = [sized(reg, bits), sized(rm, bits)];
            ALU.iter().for_each(|&(op, name)| listing.add(name, &both, |out| out.alu(op, wide, reg, rm)));
            listing.add("imul", &both, |out| out.op(wide, 0x0faf, reg, rm));
            listing.add("cmovs", &both, |out| out.move_if(Cond::SIGN, wide, reg, rm));
            if matches!(rm, Rm::Memory(_)) {
                listing.add("movbe", &both, |out| out.move_swapped(false, wide, reg, rm));
                listing.add("movbe", &[both[1], both[0]], |out| out.move_swapped(true, wide, reg, rm));
            }
            listing.add("popcnt", &both, |out| out.prefixed(Prefix::F3, wide, 0x0fb8, reg, rm));
            listing.add("movsx", &[sized(reg, bits), sized(rm, 8)], |out| out.op_on_byte(wide, 0x0fbe, reg, rm));
        }
    }
    listing.check();
}

#[test]
fn immediates_at_each_width() {
    let mut listing = Listing::new();
    for ((rm, value), &(op, name)) in pairs(operands(), IMMEDIATES.into_iter()).zip(ALU[1..].iter().chain(&ALU).cycle())
    {
        for bits in [8, 16, 32, 64] {
            // The decoder extends the sign of an immediate only if it is narrower than its operand.
            let is_extended = bits == 64 || bits > 8 && i8::try_from(value).is_ok();
            let wanted = Operand::Immediate(value as u64 & u64::MAX >> if is_extended { 0 } else { 64 - bits });
            listing.add(name, &[sized(rm, bits), wanted], |out| out.alu_immediate(op, bits as u8, rm, value));
        }
        for reg in ints() {
            let wanted = [sized(reg, 64), sized(rm, 64), Operand::Immediate(value as u64)];
            listing.add("imul", &wanted, |out| out.multiply_immediate(true, reg, rm, value));
        }
    }
    listing.check();
}

#[test]
fn one_register() {
    let mut listing = Listing::new();
    for reg in ints() {
        listing.add("push", &[sized(reg, 64)], |out| out.short_form(false, 0x50, reg));
        listing.add("pop", &[sized(reg, 64)], |out| out.short_form(false, 0x58, reg));
        listing.add("sete", &[sized(reg, 8)], |out| out.op_on_byte(false, 0x0f94, extension(0), reg.into()));
        listing.add("jmp", &[sized(reg, 64)], |out| out.op(false, 0xff, extension(4), reg));
        for value in [0, 1 << 31, u32::MAX.into(), 1 << 32, u64::MAX, !0 << 31, (!0 << 31) - 1, 1 << 63] {
            let wanted = [sized(reg, if value >> 32 == 0 { 32 } else { 64 }), Operand::Immediate(value)];
            listing.add("mov", &wanted, |out| out.mov_immediate(reg, value));
        }
        for ((kind, name), count) in pairs([(4, "shl"), (5, "shr"), (7, "sar")].into_iter(), [1, 2, 31].into_iter()) {
            for (wide, bits) in [(false, 32), (true, 64)] {
                let wanted = [sized(reg, bits), Operand::Immediate(count.into())];
                listing.add(name, &wanted, |out| out.shift_immediate(kind, wide, reg, count));
            }
        }
        // This adds nothing.
        listing.out.mov(true, reg, reg);
    }
    listing.check();
}

#[test]
fn each_trap_is_an_invalid_instruction_of_its_own_length() {
    for trap in (0..=u16::MAX).filter_map(Trap::from_code) {
        let bytes = trap_instruction(trap);
        let instruction = iced_x86::Decoder::new(64, &bytes, iced_x86::DecoderOptions::NONE).decode();
        assert_eq!((&*super::mnemonic(&instruction), instruction.len()), ("ud1", bytes.len()));
    }
}
