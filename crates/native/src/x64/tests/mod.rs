//! The encoder against iced-x86's decoder. Instructions are added one after another, so a wrong length shows too.

mod jumps;
mod scalar;
mod vector;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::abi::RSP;
use super::assembler::{Memory, Mode, Rm};
use super::relax::Stream;
use crate::Code;
use crate::registers::Reg;

const DISPLACEMENTS: [i32; 8] = [0, 1, -1, 127, 128, -128, -129, i32::MIN];
const MODES: [Mode; 3] = [Mode::Flat, Mode::Gs, Mode::WrappingGs];
/// The one constant in the data of every listing.
const DATUM: u128 = 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Register(Register),
    Memory {
        is_gs: bool,
        base: Register,
        index: Register,
        scale: u32,
        displacement: i32,
        bits: u32,
    },
    /// A reference to [`DATUM`].
    Datum {
        bits: u32,
    },
    Immediate(u64),
}

/// What was encoded, and what each instruction must decode to.
struct Listing {
    out: Stream,
    wanted: Vec<(String, Vec<Operand>)>,
}

impl Listing {
    fn new() -> Self {
        let mut out = Stream::default();
        out.reset(0);
        assert_eq!(out.pool(DATUM, 16), 0);
        Listing { out, wanted: Vec::new() }
    }

    fn add(&mut self, mnemonic: &str, operands: &[Operand], encode: impl FnOnce(&mut Stream)) {
        encode(&mut self.out);
        self.wanted.push((mnemonic.into(), operands.into()));
    }

    fn check(mut self) {
        let mut code = Code::default();
        self.out.finish(&mut code).unwrap();
        let mut decoded = decode(&code);
        for (name, operands) in &self.wanted {
            let instruction = decoded.next().expect("an instruction is missing");
            let found: Vec<_> = (0..instruction.op_count()).map(|index| operand(&instruction, index, &code)).collect();
            let bytes = &code.bytes[instruction.ip() as usize..][..instruction.len()];
            assert_eq!((&mnemonic(&instruction), &found), (name, operands), "{bytes:02x?}");
        }
        assert!(decoded.next().is_none() && !self.wanted.is_empty());
    }
}

fn decode(code: &Code) -> impl Iterator<Item = Instruction> {
    Decoder::new(64, &code.bytes[..code.data_start as usize], DecoderOptions::NONE).into_iter()
}

fn mnemonic(instruction: &Instruction) -> String {
    format!("{:?}", instruction.mnemonic()).to_lowercase()
}

fn operand(instruction: &Instruction, index: u32, code: &Code) -> Operand {
    let bits = 8 * instruction.memory_size().size() as u32;
    match instruction.op_kind(index) {
        OpKind::Register => Operand::Register(instruction.op_register(index)),
        OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
            assert_eq!(code.bytes[instruction.ip_rel_memory_address() as usize..], DATUM.to_le_bytes());
            Operand::Datum { bits }
        }
        OpKind::Memory => Operand::Memory {
            is_gs: instruction.memory_segment() == Register::GS,
            base: instruction.memory_base(),
            index: instruction.memory_index(),
            scale: instruction.memory_index_scale(),
            displacement: instruction.memory_displacement32() as i32,
            bits,
        },
        _ => Operand::Immediate(instruction.immediate(index)),
    }
}

fn ints() -> impl Iterator<Item = Reg> + Clone {
    (0..16).map(Reg)
}

fn vectors() -> impl Iterator<Item = Reg> + Clone {
    (16..32).map(Reg)
}

/// A register as an operand of so many bits, which a vector register ignores.
fn named(reg: Reg, bits: u32) -> Register {
    let number = u32::from(reg.0);
    match (number, bits) {
        _ if reg == Reg::NONE => Register::None,
        (16.., _) => Register::XMM0 + (number - 16),
        (..4, 8) => Register::AL + number,
        (_, 8) => Register::SPL + (number - 4),
        (_, 16) => Register::AX + number,
        (_, 32) => Register::EAX + number,
        _ => Register::RAX + number,
    }
}

fn sized(operand: impl Into<Rm>, bits: u32) -> Operand {
    match operand.into() {
        Rm::Reg(reg) => Operand::Register(named(reg, bits)),
        Rm::Memory(Memory { mode: Mode::Data, .. }) => Operand::Datum { bits },
        Rm::Memory(Memory { mode, base, index, scale, displacement }) => {
            let [base, index] = [base, index].map(|reg| named(reg, if mode == Mode::WrappingGs { 32 } else { 64 }));
            Operand::Memory { is_gs: mode != Mode::Flat, base, index, scale: 1 << scale, displacement, bits }
        }
    }
}

/// Every base, index, scale and segment, with each size of displacement.
fn all_addresses() -> impl Iterator<Item = Memory> {
    let scaled = ints().filter(|&index| index != RSP).flat_map(|index| (0..4).map(move |scale| (index, scale)));
    scaled.chain([(Reg::NONE, 0)]).flat_map(|(index, scale)| {
        ints().chain([Reg::NONE]).flat_map(move |base| {
            let displaced =
                move |mode| DISPLACEMENTS.map(|displacement| Memory { mode, base, index, scale, displacement });
            MODES.into_iter().flat_map(displaced)
        })
    })
}

/// Each base with no index, a low one and a high one, with the other parts taken in turn.
fn some_addresses() -> impl Iterator<Item = Rm> + Clone {
    let pairs = ints().chain([Reg::NONE]).flat_map(|base| [Reg::NONE, Reg(5), Reg(12)].map(|index| (base, index)));
    pairs.enumerate().map(|(turn, (base, index))| {
        let scale = if index == Reg::NONE { 0 } else { turn as u8 % 4 };
        Memory { mode: MODES[turn / 4 % 3], base, index, scale, displacement: DISPLACEMENTS[turn % 8] }.into()
    })
}

fn pairs<A: Copy, B>(
    firsts: impl Iterator<Item = A>,
    seconds: impl Iterator<Item = B> + Clone,
) -> impl Iterator<Item = (A, B)> {
    firsts.flat_map(move |first| seconds.clone().map(move |second| (first, second)))
}
