//! Scalar instructions, named and laid out as in the Arm Architecture Reference Manual. Each constant is the narrow
//! form with its operand fields zero.

use sheerleg_ir::{Narrow, Type};

use crate::registers::Reg;

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word(pub u32);

/// Where a register's number goes. `D` is also what a load, store or branch transfers or tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    D = 0,
    N = 5,
    A = 10,
    M = 16,
}

/// A condition on the flags, numbered as the processor does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cond(u8);

impl Cond {
    pub const EQ: Cond = Cond(0);
    pub const NE: Cond = Cond(1);
    pub const HS: Cond = Cond(2);
    pub const LO: Cond = Cond(3);
    pub const MI: Cond = Cond(4);
    pub const VS: Cond = Cond(6);
    pub const HI: Cond = Cond(8);
    pub const LS: Cond = Cond(9);
    pub const GE: Cond = Cond(10);
    pub const LT: Cond = Cond(11);
    pub const GT: Cond = Cond(12);
    pub const LE: Cond = Cond(13);

    pub fn negated(self) -> Cond {
        Cond(self.0 ^ 1)
    }
}

/// The branch on a condition.
impl From<Cond> for Word {
    #[inline]
    fn from(cond: Cond) -> Word {
        B_COND.or(cond.0.into())
    }
}

/// What the last operand of an arithmetic or logical instruction goes through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    Left,
    Right,
    Signed,
    Rotate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extend {
    Uxtb,
    Uxth,
    Uxtw,
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
}

pub(super) const ADD: Word = Word(0x0b00_0000);
pub(super) const SUB: Word = Word(0x4b00_0000);
pub(super) const ADDS: Word = Word(0x2b00_0000);
pub(super) const SUBS: Word = Word(0x6b00_0000);
pub(super) const ADCS: Word = Word(0x3a00_0000);
pub(super) const SBCS: Word = Word(0x7a00_0000);
pub(super) const CMP: Word = SUBS.or(31);
pub(super) const AND: Word = Word(0x0a00_0000);
pub(super) const ORR: Word = Word(0x2a00_0000);
pub(super) const EOR: Word = Word(0x4a00_0000);
pub(super) const TST: Word = Word(0x6a00_001f);
/// From the register in `M`.
pub(super) const MOV: Word = Word(0x2a00_03e0);
pub(super) const NEG: Word = Word(0x4b00_03e0);
pub(super) const MOVN: Word = Word(0x1280_0000);
pub(super) const MOVZ: Word = Word(0x5280_0000);
pub(super) const MOVK: Word = Word(0x7280_0000);
pub(super) const SBFM: Word = Word(0x1300_0000);
pub(super) const UBFM: Word = Word(0x5300_0000);
pub(super) const EXTR: Word = Word(0x1380_0000);
pub(super) const UDIV: Word = Word(0x1ac0_0800);
pub(super) const SDIV: Word = Word(0x1ac0_0c00);
pub(super) const RBIT: Word = Word(0x5ac0_0000);
pub(super) const CLZ: Word = Word(0x5ac0_1000);
pub(super) const MADD: Word = Word(0x1b00_0000);
pub(super) const MSUB: Word = Word(0x1b00_8000);
pub(super) const MUL: Word = Word(0x1b00_7c00);
pub(super) const SMULL: Word = Word(0x9b20_7c00);
pub(super) const UMULL: Word = Word(0x9ba0_7c00);
pub(super) const SMULH: Word = Word(0x9b40_7c00);
pub(super) const UMULH: Word = Word(0x9bc0_7c00);
pub(super) const CSEL: Word = Word(0x1a80_0000);
pub(super) const CSINC: Word = Word(0x1a80_0400);
pub(super) const CSINV: Word = Word(0x5a80_0000);
pub(super) const CSNEG: Word = Word(0x5a80_0400);
/// Compares with 1, or else clears the flags.
pub(super) const CCMP_ONE: Word = Word(0x7a41_0800);

pub(super) const ADR: Word = Word(0x1000_0000);
pub(super) const B: Word = Word(0x1400_0000);
pub(super) const BL: Word = Word(0x9400_0000);
pub(super) const B_COND: Word = Word(0x5400_0000);
pub(super) const CBZ: Word = Word(0x3400_0000);
pub(super) const BR: Word = Word(0xd61f_0000);
pub(super) const BLR: Word = Word(0xd63f_0000);
pub(super) const RET: Word = Word(0xd65f_03c0);
pub(super) const DMB_ISH: Word = Word(0xd503_3bbf);
pub(super) const BTI_C: Word = Word(0xd503_245f);
pub(super) const BTI_J: Word = Word(0xd503_249f);
pub(super) const NOP: Word = Word(0xd503_201f);
pub(super) const LDR_LITERAL_X: Word = Word(0x5800_0000);

pub(super) const FMUL: Word = Word(0x1e20_0800);
pub(super) const FMADD: Word = Word(0x1f00_0000);
pub(super) const FDIV: Word = Word(0x1e20_1800);
pub(super) const FADD: Word = Word(0x1e20_2800);
pub(super) const FSUB: Word = Word(0x1e20_3800);
pub(super) const FMAX: Word = Word(0x1e20_4800);
pub(super) const FMIN: Word = Word(0x1e20_5800);
pub(super) const FABS: Word = Word(0x1e20_c000);
pub(super) const FNEG: Word = Word(0x1e21_4000);
pub(super) const FSQRT: Word = Word(0x1e21_c000);
pub(super) const FCVT_TO_SINGLE: Word = Word(0x1e22_4000);
pub(super) const FCVT_TO_DOUBLE: Word = Word(0x1e22_c000);
pub(super) const FRINTN: Word = Word(0x1e24_4000);
pub(super) const FRINTP: Word = Word(0x1e24_c000);
pub(super) const FRINTM: Word = Word(0x1e25_4000);
pub(super) const FRINTZ: Word = Word(0x1e25_c000);
pub(super) const FCMP: Word = Word(0x1e20_2000);
pub(super) const FCMP_ZERO: Word = Word(0x1e20_2008);
pub(super) const FCSEL: Word = Word(0x1e20_0c00);
pub(super) const FMOV_IMMEDIATE: Word = Word(0x1e20_1000);
pub(super) const SCVTF: Word = Word(0x1e22_0000);
pub(super) const UCVTF: Word = Word(0x1e23_0000);
pub(super) const FCVTZS: Word = Word(0x1e38_0000);
pub(super) const FCVTZU: Word = Word(0x1e39_0000);
pub(super) const FMOV_TO_INT: Word = Word(0x1e26_0000);
pub(super) const FMOV_FROM_INT: Word = Word(0x1e27_0000);

#[inline]
pub(super) fn is_wide(ty: Type) -> bool {
    ty.bits() == 64
}

impl Word {
    #[inline]
    pub(super) const fn bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }

    #[inline]
    pub(super) const fn or(self, bits: u32) -> Word {
        Word(self.0 | bits)
    }

    #[inline]
    pub(super) const fn with(self, field: Field, reg: Reg) -> Word {
        self.or((reg.0 as u32 & 31) << field as u32)
    }

    #[inline]
    pub(super) const fn d(self, reg: Reg) -> Word {
        self.with(Field::D, reg)
    }

    #[inline]
    pub(super) const fn n(self, reg: Reg) -> Word {
        self.with(Field::N, reg)
    }

    #[inline]
    pub(super) const fn m(self, reg: Reg) -> Word {
        self.with(Field::M, reg)
    }

    #[inline]
    pub(super) const fn a(self, reg: Reg) -> Word {
        self.with(Field::A, reg)
    }

    /// The form on 64-bit integers, if asked for.
    #[inline]
    pub(super) const fn wide(self, wide: bool) -> Word {
        self.or((wide as u32) << 31)
    }

    /// The form on doubles, if asked for.
    #[inline]
    pub(super) const fn double(self, double: bool) -> Word {
        self.or((double as u32) << 22)
    }

    #[inline]
    pub(super) const fn when(self, cond: Cond) -> Word {
        self.or((cond.0 as u32) << 12)
    }

    #[inline]
    pub(super) const fn shifted(self, shift: Shift, count: u32) -> Word {
        self.or((shift as u32) << 22 | count << 10)
    }

    /// An addition, subtraction or comparison that extends `M`, then shifts it by up to 4. Its `N` cannot be zero.
    #[inline]
    pub(super) const fn extended(self, extend: Extend, count: u32) -> Word {
        self.or(1 << 21 | (extend as u32) << 13 | count << 10)
    }

    /// A logical instruction that complements `M`.
    #[inline]
    pub(super) const fn inverted(self) -> Word {
        self.or(1 << 21)
    }

    /// An addition, subtraction or comparison with a constant for `M`, if it can be encoded. Its `N` cannot be zero.
    #[inline]
    pub(super) fn immediate(self, value: i64) -> Option<Word> {
        let (word, magnitude) = (self.0 ^ 0x1a00_0000 ^ u32::from(value < 0) << 30, value.unsigned_abs());
        if magnitude < 1 << 12 {
            Some(Word(word | (magnitude as u32) << 10))
        } else {
            (magnitude & !0xff_f000 == 0).then_some(Word(word | 1 << 22 | magnitude as u32 >> 2))
        }
    }

    /// A logical instruction with a constant for `M`, if it can be encoded.
    #[inline]
    pub(super) fn mask(self, bits: u64) -> Option<Word> {
        let repeated = if self.0 >> 31 == 1 { bits } else { (bits & 0xffff_ffff) * 0x1_0000_0001 };
        super::immediates::bitmask(repeated).map(|fields| Word(self.0 ^ 0x1800_0000 | fields << 10))
    }

    /// A move of 16 bits into one of a register's quarters.
    #[inline]
    pub(super) const fn quarter(self, index: u32, bits: u16) -> Word {
        self.or(index << 21 | (bits as u32) << 5)
    }

    /// A bit-field move that rotates right, and takes the bits up to `top`. Also `extr`, with no rotation.
    #[inline]
    pub(super) const fn bit_field(self, wide: bool, rotation: u32, top: u32) -> Word {
        self.wide(wide).double(wide).or(rotation << 16 | top << 10)
    }

    /// The conditional branch that is taken exactly when this one is not.
    #[inline]
    pub(super) fn negated(self) -> Word {
        Word(self.0 ^ if self.0 >> 24 == B_COND.0 >> 24 { 1 } else { 1 << 24 })
    }
}

/// Shifts `N` by the count in `M`.
pub(super) fn shift_by_register(shift: Shift) -> Word {
    Word(0x1ac0_2000 | (shift as u32) << 10)
}

/// Shifts `N` by less than its width. A rotation needs `N` in `M` as well.
#[inline]
pub(super) fn shift_by(shift: Shift, wide: bool, count: u32) -> Word {
    let top = if wide { 63 } else { 31 };
    match shift {
        Shift::Left => UBFM.bit_field(wide, count.wrapping_neg() & top, top - count),
        Shift::Right => UBFM.bit_field(wide, count, top),
        Shift::Signed => SBFM.bit_field(wide, count, top),
        Shift::Rotate => EXTR.bit_field(wide, 0, count),
    }
}

/// Reverses the bytes of `N` within each group of 2, 4 or 8.
pub(super) fn reverse_bytes(group: u32) -> Word {
    Word(0x5ac0_0000 | group.ilog2() << 10).wide(group == 8)
}

/// Branches if one bit of `D` is zero.
pub(super) fn tbz(bit: u32) -> Word {
    Word(0x3600_0000 | bit >> 5 << 31 | (bit & 31) << 19)
}

/// Loads a float register from the data.
pub(super) fn load_literal(ty: Type) -> Word {
    Word(0x1c00_0000 | (ty.bits() / 32).ilog2() << 30)
}

/// How a pair's address changes its base.
#[derive(Clone, Copy)]
pub(super) enum Indexing {
    After = 1,
    Never = 2,
    Before = 3,
}

/// Loads or stores `D` and `A`, which have a type of 64 or 128 bits, at a small multiple of that from `N`.
pub(super) fn pair(is_load: bool, ty: Type, indexing: Indexing, offset: i32) -> Word {
    let (kind, bytes) = match ty {
        Type::V128 => (0xac00_0000, 16),
        Type::F64 => (0x6c00_0000, 8),
        _ => (0xa800_0000, 8),
    };
    debug_assert!((-64..64).contains(&(offset / bytes)) && offset % bytes == 0);
    Word(kind | (indexing as u32) << 23 | u32::from(is_load) << 22 | ((offset / bytes) as u32 & 127) << 15)
}

/// A load or store of one register, before its addressing mode is chosen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    /// The instruction's top ten bits.
    top: u16,
    /// The logarithm of its bytes.
    pub(super) scale: u8,
}

impl Transfer {
    #[inline]
    fn new(is_float: bool, bits: u32, kind: u16) -> Transfer {
        let scale = (bits / 8).trailing_zeros() as u16;
        Transfer {
            top: (scale & 3) << 8 | 0xe0 | u16::from(is_float) << 4 | kind | scale >> 2 << 1,
            scale: scale as u8,
        }
    }

    #[inline]
    pub(super) fn store(is_float: bool, bits: u32) -> Transfer {
        Transfer::new(is_float, bits, 0)
    }

    #[inline]
    pub(super) fn load(is_float: bool, bits: u32) -> Transfer {
        Transfer::new(is_float, bits, 1)
    }

    /// Loads a value of a type, perhaps from fewer bytes.
    #[inline]
    pub(super) fn load_as(ty: Type, narrow: Option<Narrow>) -> Transfer {
        match narrow.filter(|narrow| narrow.bits() < ty.bits()) {
            Some(narrow) if narrow.is_signed() => Transfer::new(false, narrow.bits(), if is_wide(ty) { 2 } else { 3 }),
            Some(narrow) => Transfer::load(false, narrow.bits()),
            None => Transfer::load(ty.is_float_or_vector(), ty.bits()),
        }
    }

    #[inline]
    pub(super) fn bytes(self) -> u32 {
        1 << self.scale
    }

    /// At an offset from `N`, if that can be encoded.
    #[inline]
    pub(super) fn at(self, offset: i64) -> Option<Word> {
        let (word, units) = (Word(u32::from(self.top) << 22), offset >> self.scale);
        if units << self.scale == offset && (0..1 << 12).contains(&units) {
            Some(word.or(1 << 24 | (units as u32) << 10))
        } else {
            (-256..256).contains(&offset).then(|| word.or((offset as u32 & 511) << 12))
        }
    }

    /// At `N` plus `M`, which is extended and perhaps multiplied by the bytes.
    #[inline]
    pub(super) fn indexed(self, extend: Extend, is_scaled: bool) -> Word {
        Word(u32::from(self.top) << 22 | 0x20_0800 | (extend as u32) << 13 | u32::from(is_scaled) << 12)
    }
}
