//! The forms with a VEX prefix.

use sheerleg_ir::{Shape, ShapedOp, VectorOp};

use super::{Listing, Operand, all_addresses, ints, pairs, sized, some_addresses, vectors};
use crate::registers::Reg;
use crate::x64::assembler::{Memory, Prefix, Rm, extension};
use crate::x64::packed::{self, Packed};

const INTEGERS: [(Shape, char); 4] =
    [(Shape::I8x16, 'b'), (Shape::I16x8, 'w'), (Shape::I32x4, 'd'), (Shape::I64x2, 'q')];

fn or_memory(regs: impl Iterator<Item = Reg> + Clone) -> impl Iterator<Item = Rm> + Clone {
    regs.map(Rm::Reg).chain(some_addresses()).chain([Memory::data(0).into()])
}

impl Listing {
    /// Adds an instruction whose operands are in the order `reg`, `other` if any, `rm`, and its immediate if any.
    fn add_packed(&mut self, name: &str, instruction: Packed, (reg, other, rm): (Reg, Reg, Rm), memory_bits: u32) {
        let register_bits = if instruction.wide { 64 } else { 32 };
        let mut operands = vec![sized(reg, register_bits)];
        operands.extend((other != Reg::NONE).then(|| sized(other, 128)));
        operands.push(sized(rm, if matches!(rm, Rm::Reg(_)) { register_bits } else { memory_bits }));
        operands.extend(instruction.immediate.map(|byte| Operand::Immediate(byte.into())));
        self.add(name, &operands, |out| out.packed(instruction, reg, other, rm));
    }
}

#[test]
fn every_address() {
    let mut listing = Listing::new();
    let regs = pairs(vectors(), vectors().chain(vectors().skip(1))).collect::<Vec<_>>();
    for (memory, &(reg, other)) in all_addresses().zip(regs.iter().cycle()) {
        listing.add_packed("vpand", packed::AND, (reg, other, memory.into()), 128);
    }
    listing.check();
}

#[test]
fn every_register_in_each_map() {
    let mut listing = Listing::new();
    let rms = vectors().map(Rm::Reg).chain([Memory::data(0).into()]);
    for ((reg, other), rm) in pairs(pairs(vectors(), vectors()), rms) {
        listing.add_packed("vpxor", packed::XOR, (reg, other, rm), 128);
        listing.add_packed("vpshufb", packed::PSHUFB, (reg, other, rm), 128);
        listing.add_packed("vpalignr", packed::PALIGNR.with(5), (reg, other, rm), 128);
    }
    for ((reg, other), rm) in pairs(pairs(ints(), ints()), ints().map(Rm::Reg).chain(some_addresses().step_by(7))) {
        for (wide, bits) in [(false, 32), (true, 64)] {
            let wanted = [sized(reg, bits), sized(other, bits), sized(rm, bits)];
            listing.add("andn", &wanted, |out| out.vex(Prefix::None, wide, 0x2f2, reg, other, rm));
        }
    }
    for (reg, rm) in pairs(vectors(), or_memory(vectors())) {
        for (prefix, name, bits) in [(Prefix::F3, "vaddss", 32), (Prefix::F2, "vaddsd", 64)] {
            let wanted = [sized(reg, 128), sized(reg, 128), sized(rm, bits)];
            listing.add(name, &wanted, |out| out.vex(prefix, false, 0x158, reg, reg, rm));
        }
    }
    listing.check();
}

#[test]
fn lanes_move_in_and_out() {
    let mut listing = Listing::new();
    for ((shape, letter), (reg, rm)) in
        pairs(INTEGERS.into_iter(), pairs(vectors(), or_memory(ints())).collect::<Vec<_>>().into_iter())
    {
        let (bits, last) = (shape.lane_bits(), shape.lanes() - 1);
        listing.add_packed(&format!("vpinsr{letter}"), packed::insert(shape, last), (reg, Reg(25), rm), bits);
        let place = sized(rm, if matches!(rm, Rm::Reg(_)) { bits.max(32) } else { bits });
        let wanted = [place, sized(reg, 128), Operand::Immediate(last.into())];
        let extract =
            |lane| move |out: &mut super::Stream| out.packed(packed::extract(shape, lane), reg, Reg::NONE, rm);
        listing.add(&format!("vpextr{letter}"), &wanted, extract(last));
        if bits >= 32 {
            listing.add(&format!("vmov{letter}"), &wanted[..2], extract(0));
            listing.add_packed(&format!("vmov{letter}"), packed::move_in(shape), (reg, Reg::NONE, rm), bits);
        }
    }
    listing.check();
}

#[test]
fn each_family_has_its_names() {
    let mut listing = Listing::new();
    for (reg, rm) in vectors().cycle().zip(or_memory(vectors())) {
        let (one, two) = ((reg, Reg::NONE, rm), (reg, Reg(29), rm));
        for (index, (shape, letter)) in INTEGERS.into_iter().enumerate() {
            listing.add_packed(&format!("vpbroadcast{letter}"), packed::broadcast(shape), one, shape.lane_bits());
            let pair = ["bw", "wd", "dq", "qdq"][index];
            listing.add_packed(&format!("vpunpckl{pair}"), packed::interleave(shape, false), two, 128);
            listing.add_packed(&format!("vpunpckh{pair}"), packed::interleave(shape, true), two, 128);
            for (&(to, wide), (signed, sign)) in
                pairs(INTEGERS[index + 1..].iter(), [(true, 's'), (false, 'z')].into_iter())
            {
                let bits = shape.lane_bits() * u32::from(to.lanes());
                listing.add_packed(
                    &format!("vpmov{sign}x{letter}{wide}"),
                    packed::extend(signed, shape, to),
                    one,
                    bits,
                );
            }
            for (op, stem) in [(VectorOp::Shl, "sll"), (VectorOp::ShrU, "srl"), (VectorOp::ShrS, "sra")] {
                if letter != 'b' && (stem, letter) != ("sra", 'q') {
                    let (name, (constant, kind)) = (format!("vp{stem}{letter}"), packed::shift_by(op, shape, 3));
                    listing.add_packed(&name, packed::shift(op, shape), two, 128);
                    let wanted = [sized(reg, 128), sized(Reg(27), 128), Operand::Immediate(3)];
                    listing.add(&name, &wanted, |out| out.packed(constant, extension(kind), reg, Reg(27).into()));
                }
            }
        }
        for (shape, name) in [(Shape::I8x16, "vpblendvb"), (Shape::F32x4, "vblendvps"), (Shape::I64x2, "vblendvpd")] {
            let wanted = [sized(Reg(20), 128), sized(Reg(29), 128), sized(rm, 128), sized(reg, 128)];
            listing.add(name, &wanted, |out| out.packed(packed::blend_by_sign(shape, reg), Reg(20), Reg(29), rm));
        }
        for (shaped, (instruction, _)) in ShapedOp::all().filter_map(|shaped| Some((shaped, packed::direct(shaped)?))) {
            let reads_half =
                matches!(shaped.op, VectorOp::ConvertS | VectorOp::Promote) && shaped.shape == Shape::F64x2;
            let operands = if shaped.operands().len() == 1 { one } else { two };
            listing.add_packed(&name_of(shaped), instruction, operands, if reads_half { 64 } else { 128 });
        }
    }
    listing.check();
}

/// The manual's name for the one instruction that an operation takes.
fn name_of(ShapedOp { op, shape, .. }: ShapedOp) -> String {
    use VectorOp::*;
    let suffix = ["b", "w", "d", "q", "ps", "pd"][shape as usize];
    let narrowed = if shape == Shape::I8x16 { "wb" } else { "dw" };
    let stem = match op {
        And | Or | Xor => return format!("vp{}", op.name()),
        AndNot => return "vpandn".into(),
        Dot => return "vpmaddwd".into(),
        Demote => return "vcvtpd2ps".into(),
        Promote => return "vcvtps2pd".into(),
        NarrowS => return format!("vpackss{narrowed}"),
        NarrowU => return format!("vpackus{narrowed}"),
        Eq | Ne | Lt | Le | Gt | Ge if shape.is_float() => "cmp",
        Mul if !shape.is_float() => "mull",
        Nearest | Floor | Ceil | Trunc => "round",
        ConvertS => "cvtdq2",
        PseudoMin => "min",
        PseudoMax => "max",
        AverageU => "avg",
        Eq => "cmpeq",
        GtS | LtS => "cmpgt",
        _ => &op.name().replace("_sat_u", "us").replace("_sat_", "").replace('_', ""),
    };
    format!("v{}{stem}{suffix}", if shape.is_float() { "" } else { "p" })
}
