//! The table of vector operations. A row yields the name, the form of the operands, and the lane shapes that it takes.

use std::fmt;

use crate::{Op, Type};

/// How a `v128` divides into lanes. Lane 0 has the lowest bits, and the lowest address in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shape {
    I8x16,
    I16x8,
    I32x4,
    I64x2,
    F32x4,
    F64x2,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Shape; 6] = [Shape::I8x16, Shape::I16x8, Shape::I32x4, Shape::I64x2, Shape::F32x4, Shape::F64x2];

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        ["i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2"][self as usize]
    }

    /// The width of a lane.
    #[inline]
    pub const fn lane_bits(self) -> u32 {
        [8, 16, 32, 64, 32, 64][self as usize]
    }

    /// The number of lanes.
    #[inline]
    pub const fn lanes(self) -> u8 {
        (128 / self.lane_bits()) as u8
    }

    /// The type that holds one lane.
    #[inline]
    pub const fn lane_type(self) -> Type {
        [Type::I32, Type::I32, Type::I32, Type::I64, Type::F32, Type::F64][self as usize]
    }

    /// Whether the lanes are floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Shape::F32x4 | Shape::F64x2)
    }

    /// A word with a lane's bits all set.
    #[inline]
    pub const fn lane_mask(self) -> u64 {
        u64::MAX >> (64 - self.lane_bits())
    }

    /// One lane of a vector, zero-extended.
    #[inline]
    pub const fn lane(self, vector: u128, index: u8) -> u64 {
        (vector >> (index as u32 * self.lane_bits())) as u64 & self.lane_mask()
    }

    /// The vector whose lanes are the low bits of what `lane` gives for each index.
    #[inline]
    pub fn collect(self, mut lane: impl FnMut(u8) -> u64) -> u128 {
        let placed = |index: u8| u128::from(lane(index) & self.lane_mask()) << (u32::from(index) * self.lane_bits());
        (0..self.lanes()).map(placed).sum()
    }

    /// The vector with these bits in every lane.
    #[inline]
    pub fn splat(self, bits: u64) -> u128 {
        u128::from(bits & self.lane_mask()) * (u128::MAX / u128::from(self.lane_mask()))
    }
}

/// The types of a vector operation's operands and result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Unary,
    Binary,
    /// Binary, with the same result either way round.
    Symmetric,
    Ternary,
    Shift,
    Test,
    FromLane,
    ToLane,
    WithLane,
}

const I8: u8 = 1 << Shape::I8x16 as u8;
const I16: u8 = 1 << Shape::I16x8 as u8;
const I32: u8 = 1 << Shape::I32x4 as u8;
const I64: u8 = 1 << Shape::I64x2 as u8;
const F32: u8 = 1 << Shape::F32x4 as u8;
const F64: u8 = 1 << Shape::F64x2 as u8;
const SMALL: u8 = I8 | I16;
const SHORT: u8 = SMALL | I32;
const WIDENED: u8 = I16 | I32 | I64;
const INTS: u8 = SHORT | I64;
const FLOATS: u8 = F32 | F64;
const ANY: u8 = INTS | FLOATS;

macro_rules! vector_operations {
    ($($op:ident $name:literal $form:ident $shapes:expr, $doc:literal;)*) => {
        /// An operation on vectors, with WebAssembly's result. Where lanes change, its shape is the result's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum VectorOp {
            $(#[doc = $doc] $op,)*
        }

        impl VectorOp {
            /// Every vector operation.
            pub const ALL: &[VectorOp] = &[$(VectorOp::$op,)*];
        }

        const ROWS: [(&str, Form, u8); VectorOp::ALL.len()] = [$(($name, Form::$form, $shapes),)*];
    };
}

vector_operations! {
    Splat "splat" FromLane ANY, "A scalar in every lane.";
    Extract "extract" ToLane ANY, "One lane, zero-extended.";
    ExtractS "extract_s" ToLane SMALL, "One lane, sign-extended.";
    Replace "replace" WithLane ANY, "The vector with one lane set to a scalar.";
    Shuffle "shuffle" Ternary I8, "The bytes of two vectors that a constant third numbers, from 0 to 31.";
    Swizzle "swizzle" Binary I8, "The bytes of a vector that a second numbers, or zero for a number past 15.";
    Not "not" Unary ANY, "Bitwise complement.";
    And "and" Symmetric ANY, "Bitwise and.";
    AndNot "and_not" Binary ANY, "The bits of the first operand that the second lacks.";
    Or "or" Symmetric ANY, "Bitwise or.";
    Xor "xor" Symmetric ANY, "Bitwise exclusive or.";
    Bitselect "bitselect" Ternary ANY, "The first operand's bits where the third has ones, else the second's.";
    AnyTrue "any_true" Test ANY, "1 if any bit is set, else 0.";
    AllTrue "all_true" Test INTS, "1 if no lane is zero, else 0.";
    Bitmask "bitmask" Test INTS, "Each lane's sign, as one bit of an `i32`.";
    Add "add" Symmetric ANY, "Sum. Integers wrap.";
    Sub "sub" Binary ANY, "Difference.";
    Mul "mul" Symmetric ANY & !I8, "Product.";
    Div "div" Binary FLOATS, "Quotient.";
    Neg "neg" Unary ANY, "Negation.";
    Abs "abs" Unary ANY, "Magnitude.";
    AddSatS "add_sat_s" Symmetric SMALL, "Signed sum, clamped.";
    AddSatU "add_sat_u" Symmetric SMALL, "Unsigned sum, clamped.";
    SubSatS "sub_sat_s" Binary SMALL, "Signed difference, clamped.";
    SubSatU "sub_sat_u" Binary SMALL, "Unsigned difference, clamped.";
    AverageU "average_u" Symmetric SMALL, "Unsigned mean, rounded up.";
    MulQ15 "mul_q15" Symmetric I16, "Product of fractions with 15 bits, rounded and clamped.";
    Popcnt "popcnt" Unary I8, "Count of ones.";
    MinS "min_s" Symmetric SHORT, "The signed lesser.";
    MinU "min_u" Symmetric SHORT, "The unsigned lesser.";
    MaxS "max_s" Symmetric SHORT, "The signed greater.";
    MaxU "max_u" Symmetric SHORT, "The unsigned greater.";
    Min "min" Symmetric FLOATS, "As [`Op::FMin`].";
    Max "max" Symmetric FLOATS, "As [`Op::FMax`].";
    PseudoMin "pseudo_min" Binary FLOATS, "The second operand if it is less, else the first.";
    PseudoMax "pseudo_max" Binary FLOATS, "The second operand if it is greater, else the first.";
    Sqrt "sqrt" Unary FLOATS, "Square root.";
    Ceil "ceil" Unary FLOATS, "Rounds up.";
    Floor "floor" Unary FLOATS, "Rounds down.";
    Trunc "trunc" Unary FLOATS, "Rounds toward zero.";
    Nearest "nearest" Unary FLOATS, "Rounds to the nearest integer, ties to even.";
    Shl "shl" Shift INTS, "Left shift. Like the other shifts, it takes an `i32` count modulo the lane's width.";
    ShrS "shr_s" Shift INTS, "Right shift that copies the sign.";
    ShrU "shr_u" Shift INTS, "Right shift that brings in zeros.";
    Eq "eq" Symmetric ANY, "Equal. Like every comparison, it gives lanes of all ones or all zeros.";
    Ne "ne" Symmetric ANY, "Not equal.";
    LtS "lt_s" Binary INTS, "Signed less.";
    LeS "le_s" Binary INTS, "Signed less or equal.";
    GtS "gt_s" Binary INTS, "Signed greater.";
    GeS "ge_s" Binary INTS, "Signed greater or equal.";
    LtU "lt_u" Binary SHORT, "Unsigned less.";
    LeU "le_u" Binary SHORT, "Unsigned less or equal.";
    GtU "gt_u" Binary SHORT, "Unsigned greater.";
    GeU "ge_u" Binary SHORT, "Unsigned greater or equal.";
    Lt "lt" Binary FLOATS, "Float less.";
    Le "le" Binary FLOATS, "Float less or equal.";
    Gt "gt" Binary FLOATS, "Float greater.";
    Ge "ge" Binary FLOATS, "Float greater or equal.";
    NarrowS "narrow_s" Binary SMALL, "The signed lanes, twice as wide, of two vectors, clamped as signed.";
    NarrowU "narrow_u" Binary SMALL, "The signed lanes, twice as wide, of two vectors, clamped as unsigned.";
    ExtendLowS "extend_low_s" Unary WIDENED, "The signed lanes, half as wide, of the low half.";
    ExtendLowU "extend_low_u" Unary WIDENED, "The unsigned lanes, half as wide, of the low half.";
    ExtendHighS "extend_high_s" Unary WIDENED, "The signed lanes, half as wide, of the high half.";
    ExtendHighU "extend_high_u" Unary WIDENED, "The unsigned lanes, half as wide, of the high half.";
    MulLowS "mul_low_s" Symmetric WIDENED, "Product after `extend_low_s` of both.";
    MulLowU "mul_low_u" Symmetric WIDENED, "Product after `extend_low_u` of both.";
    MulHighS "mul_high_s" Symmetric WIDENED, "Product after `extend_high_s` of both.";
    MulHighU "mul_high_u" Symmetric WIDENED, "Product after `extend_high_u` of both.";
    AddPairsS "add_pairs_s" Unary I16 | I32, "Sums of neighbouring signed lanes, half as wide.";
    AddPairsU "add_pairs_u" Unary I16 | I32, "Sums of neighbouring unsigned lanes, half as wide.";
    Dot "dot" Symmetric I32, "Sums of neighbouring products of signed 16-bit lanes.";
    TruncSatS "trunc_sat_s" Unary I32, "An `f32x4` as signed integers, clamped. NaN gives zero.";
    TruncSatU "trunc_sat_u" Unary I32, "An `f32x4` as unsigned integers, clamped. NaN gives zero.";
    TruncSatF64S "trunc_sat_f64_s" Unary I32, "An `f64x2` as signed integers, clamped, and two zeros.";
    TruncSatF64U "trunc_sat_f64_u" Unary I32, "An `f64x2` as unsigned integers, clamped, and two zeros.";
    ConvertS "convert_s" Unary FLOATS, "The floats nearest to the first lanes of a signed `i32x4`.";
    ConvertU "convert_u" Unary FLOATS, "The floats nearest to the first lanes of an unsigned `i32x4`.";
    Demote "demote" Unary F32, "An `f64x2` rounded to singles, and two zeros.";
    Promote "promote" Unary F64, "The first two lanes of an `f32x4` as doubles.";
}

impl VectorOp {
    /// This operation on lanes of a shape.
    #[inline]
    pub const fn on(self, shape: Shape) -> ShapedOp {
        ShapedOp { op: self, shape, lane: 0 }
    }

    /// The name in the text form, before the shape.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].0
    }

    /// Whether it names one lane.
    #[inline]
    pub const fn has_lane(self) -> bool {
        matches!(self.form(), Form::ToLane | Form::WithLane)
    }

    /// Whether its two operands may be exchanged.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        matches!(self.form(), Form::Symmetric)
    }

    /// Whether it compares lanes, and gives all ones or all zeros in each.
    #[inline]
    pub const fn is_comparison(self) -> bool {
        VectorOp::Eq as u8 <= self as u8 && self as u8 <= VectorOp::Ge as u8
    }

    #[inline]
    const fn form(self) -> Form {
        ROWS[self as usize].1
    }
}

/// A vector operation with its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapedOp {
    /// The operation.
    pub op: VectorOp,
    /// The shape of its lanes.
    pub shape: Shape,
    /// The lane that it extracts or replaces, or else zero.
    pub lane: u8,
}

impl ShapedOp {
    /// Every valid combination.
    pub fn all() -> impl Iterator<Item = ShapedOp> {
        let shaped = VectorOp::ALL.iter().flat_map(|op| Shape::ALL.map(|shape| op.on(shape)));
        shaped.flat_map(|shaped| (0..16).map(move |lane| shaped.at(lane))).filter(|shaped| shaped.is_valid())
    }

    /// The same operation on another lane.
    #[inline]
    pub const fn at(self, lane: u8) -> ShapedOp {
        ShapedOp { lane, ..self }
    }

    /// Whether the operation takes this shape and lane.
    #[inline]
    pub const fn is_valid(self) -> bool {
        let lanes = if self.op.has_lane() { self.shape.lanes() } else { 1 };
        ROWS[self.op as usize].2 >> self.shape as u8 & 1 == 1 && self.lane < lanes
    }

    /// The types of its operands.
    #[inline]
    pub fn operands(self) -> &'static [Type] {
        use Type::{F32, F64, I32, I64, V128};
        let with_lane = &[[V128, I32], [V128, I32], [V128, I32], [V128, I64], [V128, F32], [V128, F64]];
        match self.op.form() {
            Form::Unary | Form::Test | Form::ToLane => &[V128],
            Form::Binary | Form::Symmetric => &[V128; 2],
            Form::Ternary => &[V128; 3],
            Form::Shift => &[V128, I32],
            Form::FromLane => &with_lane[self.shape as usize][1..],
            Form::WithLane => &with_lane[self.shape as usize],
        }
    }

    /// The type of its result.
    #[inline]
    pub fn result(self) -> Type {
        match self.op.form() {
            Form::Test => Type::I32,
            Form::ToLane => self.shape.lane_type(),
            _ => Type::V128,
        }
    }

    /// The kind of node that carries it.
    #[inline]
    pub(crate) fn carrier(self) -> Op {
        [Op::VectorUnary, Op::VectorBinary, Op::VectorTernary][self.operands().len() - 1]
    }

    #[inline]
    pub(crate) fn pack(self) -> u16 {
        self.op as u16 | (self.shape as u16) << 8 | u16::from(self.lane) << 12
    }

    #[inline]
    pub(crate) fn unpack(packed: u16) -> ShapedOp {
        let (op, shape) = (VectorOp::ALL[usize::from(packed & 0xff)], Shape::ALL[usize::from(packed >> 8 & 15)]);
        ShapedOp { op, shape, lane: (packed >> 12) as u8 }
    }
}

/// The name in the text form, such as `add.i32x4`, which leaves out the lane.
impl fmt::Display for ShapedOp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.op.name(), self.shape.name())
    }
}

/// Whether a constant is fit to be the third operand of a shuffle.
pub(crate) fn is_shuffle_pattern(pattern: u128) -> bool {
    pattern & Shape::I8x16.splat(!31) == 0
}
