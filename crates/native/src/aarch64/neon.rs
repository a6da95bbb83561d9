//! Advanced SIMD instructions, on whole registers of bytes unless they are given another size.

use sheerleg_ir::Shape;

use super::word::Word;

const fn three_same(u: u32, opcode: u32) -> Word {
    Word(0x4e20_0400 | u << 29 | opcode << 11)
}

const fn two_registers(u: u32, opcode: u32) -> Word {
    Word(0x4e20_0800 | u << 29 | opcode << 12)
}

/// The bit that tells apart float instructions with one opcode.
const OTHER: u32 = 1 << 23;

pub(super) const AND: Word = three_same(0, 0b00011);
pub(super) const BIC: Word = AND.size(1);
pub(super) const ORR: Word = AND.size(2);
pub(super) const EOR: Word = three_same(1, 0b00011);
pub(super) const BSL: Word = EOR.size(1);
pub(super) const BIT: Word = EOR.size(2);
pub(super) const BIF: Word = EOR.size(3);
pub(super) const SQADD: Word = three_same(0, 0b00001);
pub(super) const URHADD: Word = three_same(1, 0b00010);
pub(super) const SQSUB: Word = three_same(0, 0b00101);
pub(super) const CMGT: Word = three_same(0, 0b00110);
pub(super) const CMGE: Word = three_same(0, 0b00111);
pub(super) const SSHL: Word = three_same(0, 0b01000);
pub(super) const SMAX: Word = three_same(0, 0b01100);
pub(super) const SMIN: Word = three_same(0, 0b01101);
pub(super) const ADD: Word = three_same(0, 0b10000);
pub(super) const SUB: Word = three_same(1, 0b10000);
pub(super) const CMEQ: Word = three_same(1, 0b10001);
pub(super) const MUL: Word = three_same(0, 0b10011);
pub(super) const UMAXP: Word = three_same(1, 0b10100);
pub(super) const SQRDMULH: Word = three_same(1, 0b10110);
pub(super) const ADDP: Word = three_same(0, 0b10111);
pub(super) const FADD: Word = three_same(0, 0b11010);
pub(super) const FSUB: Word = FADD.or(OTHER);
pub(super) const FMUL: Word = three_same(1, 0b11011);
pub(super) const FCMEQ: Word = three_same(0, 0b11100);
pub(super) const FCMGE: Word = three_same(1, 0b11100);
pub(super) const FCMGT: Word = FCMGE.or(OTHER);
pub(super) const FMAX: Word = three_same(0, 0b11110);
pub(super) const FMIN: Word = FMAX.or(OTHER);
pub(super) const FDIV: Word = three_same(1, 0b11111);

pub(super) const REV64: Word = two_registers(0, 0b00000);
pub(super) const REV32: Word = two_registers(1, 0b00000);
pub(super) const REV16: Word = two_registers(0, 0b00001);
pub(super) const SADDLP: Word = two_registers(0, 0b00010);
pub(super) const CNT: Word = two_registers(0, 0b00101);
pub(super) const NOT: Word = two_registers(1, 0b00101);
pub(super) const CMEQ_ZERO: Word = two_registers(0, 0b01001);
pub(super) const CMLT_ZERO: Word = two_registers(0, 0b01010);
pub(super) const ABS: Word = two_registers(0, 0b01011);
pub(super) const NEG: Word = two_registers(1, 0b01011);
pub(super) const FABS: Word = two_registers(0, 0b01111).or(OTHER);
pub(super) const FNEG: Word = two_registers(1, 0b01111).or(OTHER);
pub(super) const FRINTN: Word = two_registers(0, 0b11000);
pub(super) const FRINTP: Word = FRINTN.or(OTHER);
pub(super) const FRINTM: Word = two_registers(0, 0b11001);
pub(super) const FRINTZ: Word = FRINTM.or(OTHER);
pub(super) const FCVTZS: Word = two_registers(0, 0b11011).or(OTHER);
pub(super) const SCVTF: Word = two_registers(0, 0b11101);
pub(super) const FSQRT: Word = two_registers(1, 0b11111).or(OTHER);

// These change the width of lanes, and take the size of the narrower. Whole, they use the upper half.
pub(super) const XTN: Word = two_registers(0, 0b10010);
pub(super) const SQXTUN: Word = two_registers(1, 0b10010);
pub(super) const SHLL: Word = two_registers(1, 0b10011);
pub(super) const SQXTN: Word = two_registers(0, 0b10100);
pub(super) const FCVTN: Word = two_registers(0, 0b10110).size(1);
pub(super) const FCVTL: Word = two_registers(0, 0b10111).size(1);
pub(super) const SMULL: Word = Word(0x4e20_c000);
pub(super) const UMLAL: Word = Word(0x6e20_8000);

pub(super) const UMINV: Word = Word(0x6e31_a800);
pub(super) const ADDV: Word = Word(0x4e31_b800);

pub(super) const UZP1: Word = Word(0x4e00_1800);
pub(super) const UZP2: Word = Word(0x4e00_5800);
pub(super) const TRN1: Word = Word(0x4e00_2800);
pub(super) const ZIP1: Word = Word(0x4e00_3800);
/// Makes the three above take the other lanes.
pub(super) const SECOND: u32 = 0x4000;
pub(super) const TBL: Word = Word(0x4e00_0000);
pub(super) const TBL_OF_TWO: Word = TBL.or(1 << 13);

// These take a lane.
pub(super) const DUP_LANE: Word = Word(0x4e00_0400);
pub(super) const DUP_INT: Word = Word(0x4e00_0c00);
pub(super) const DUP_TO_SCALAR: Word = Word(0x5e00_0400);
/// From the first lane.
pub(super) const INS_LANE: Word = Word(0x6e00_0400);
pub(super) const INS_INT: Word = Word(0x4e00_1c00);
pub(super) const SMOV: Word = Word(0x0e00_2c00);
pub(super) const UMOV: Word = Word(0x0e00_3c00);

/// The logarithm of a lane's bytes.
#[inline]
pub(super) fn size_of(shape: Shape) -> u32 {
    (shape.lane_bits() / 8).trailing_zeros()
}

impl Word {
    pub(super) const fn size(self, size: u32) -> Word {
        self.or(size << 22)
    }

    #[inline]
    pub(super) fn on(self, shape: Shape) -> Word {
        self.size(size_of(shape) - 2 * u32::from(shape.is_float()))
    }

    /// The unsigned twin of a signed instruction, if asked for.
    pub(super) const fn unsigned(self, unsigned: bool) -> Word {
        self.or((unsigned as u32) << 29)
    }

    /// The form on whole registers, or on their low halves.
    pub(super) const fn whole(self, whole: bool) -> Word {
        Word(self.0 & !(1 << 30) | (whole as u32) << 30)
    }

    pub(super) const fn half(self) -> Word {
        self.whole(false)
    }

    pub(super) const fn lane(self, size: u32, lane: u8) -> Word {
        self.or((2 * lane as u32 + 1) << size << 16)
    }
}

pub(super) const fn shl(size: u32, count: u32) -> Word {
    Word(0x4f00_5400 | ((8 << size) + count) << 16)
}

/// Shifts left, and keeps the bits of `D` below the count.
pub(super) const fn sli(size: u32, count: u32) -> Word {
    shl(size, count).or(1 << 29)
}

/// The count is at least one.
pub(super) const fn sshr(size: u32, count: u32) -> Word {
    Word(0x4f00_0400 | ((16 << size) - count) << 16)
}

pub(super) const fn sxtl(size: u32) -> Word {
    Word(0x4f00_a400 | 8 << size << 16)
}

/// The 16 bytes of `N` and then `M` from an offset.
pub(super) const fn ext(offset: u32) -> Word {
    Word(0x6e00_0000 | offset << 11)
}

/// Any of the instructions that expand a byte into a vector.
pub(super) const fn movi(op: bool, mode: u32, byte: u8) -> Word {
    Word(0x4f00_0400 | (op as u32) << 29 | (byte as u32) >> 5 << 16 | mode << 12 | (byte as u32 & 31) << 5)
}
