//! What selection tells the emitter. Each rule lists its operands, in the order in which they are added.

use sheerleg_ir::{Convention, DataId, FuncId, Narrow, Op, Pinned, Shape, ShapedOp, Trap, Type, Value, VectorOp};

use super::assembler::Rm;
use super::packed::Packed;
use super::relax::Stream;
use super::shuffle::Pattern;
use crate::calls::Area;
use crate::registers::Reg;

/// A condition code, numbered as the processor does, or one of two that take a pair of jumps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cond(pub u8);

impl Cond {
    pub const OVERFLOW: Cond = Cond(0);
    pub const BELOW: Cond = Cond(2);
    pub const ABOVE_EQUAL: Cond = Cond(3);
    pub const EQUAL: Cond = Cond(4);
    pub const NOT_EQUAL: Cond = Cond(5);
    pub const BELOW_EQUAL: Cond = Cond(6);
    pub const ABOVE: Cond = Cond(7);
    pub const SIGN: Cond = Cond(8);
    pub const PARITY: Cond = Cond(10);
    pub const LESS: Cond = Cond(12);
    pub const GREATER_EQUAL: Cond = Cond(13);
    pub const LESS_EQUAL: Cond = Cond(14);
    pub const GREATER: Cond = Cond(15);
    pub const FLOAT_EQUAL: Cond = Cond(16);
    pub const FLOAT_NOT_EQUAL: Cond = Cond(17);

    pub fn negated(self) -> Cond {
        Cond(self.0 ^ 1)
    }
}

/// The classic two-operand instructions, numbered as their opcodes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alu {
    Add = 0,
    Or = 1,
    Adc = 2,
    Sbb = 3,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Raw,
    /// The memory base, with a 64-bit sum.
    Memory,
    /// The memory base, with a sum that wraps at 32 bits.
    WrappingMemory,
    StackArea,
    OutgoingArguments,
    IncomingArguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    None,
    Register,
    /// A register, after a temporary for a displacement that is unsigned and too large to encode.
    Far,
}

/// Its operands are the base and the index, where present.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub space: Space,
    pub base: Base,
    /// The index's shift.
    pub scale: Option<u8>,
    pub displacement: i32,
}

impl Address {
    pub fn passed(area: Area, displacement: i32) -> Address {
        let space = match area {
            Area::Outgoing => Space::OutgoingArguments,
            Area::Incoming => Space::IncomingArguments,
        };
        Address { space, base: Base::None, scale: None, displacement }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    /// The next operand.
    Operand,
    Immediate(i32),
    Memory(Address),
    /// A constant, in the data.
    Pooled(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TestKind {
    Compare,
    And,
    Float,
    /// No instruction and no operands: the instruction before has set the flags.
    Kept,
    /// The same, where that is a select that made this very test.
    Repeated,
    /// Of the bit of the left operand that the right one numbers.
    Bit,
    /// Of a vector, with no right operand. The width is a lane's.
    AnyBit,
    AnyZeroLane,
}

/// An instruction that sets the flags. Its operands are the left's, then the right's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub kind: TestKind,
    pub bits: u8,
    pub cond: Cond,
    pub left: Source,
    pub right: Source,
}

impl Test {
    pub fn without_operands(kind: TestKind, cond: Cond) -> Test {
        Test { kind, bits: 0, cond, left: Source::Immediate(0), right: Source::Immediate(0) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// The parameters that come in registers.
    Entry,
    /// result, source. Also a plain load or copy.
    Extend(Type, Option<Narrow>, Source),
    /// result, address
    LoadAddress(Type, Address),
    /// address, source. The number is the width in bits.
    Store(Type, u8, Address, Source),
    /// result, source, which is in memory
    LoadSwapped(Type, Source),
    /// address, x
    StoreSwapped(Type, Address),
    /// result, source. It exchanges the two low bytes, and clears the others.
    SwapTwoBytes(Source),
    /// address, source
    Update(Alu, u8, Address, Source),
    /// result, x, source
    Alu(Alu, Type, Source),
    /// result, x, source
    Multiply(Type, Source),
    /// result, source
    MultiplyImmediate(Type, Source, i32),
    /// result, x. It adds x to x shifted left, or subtracts it.
    ShiftAndCombine(Alu, Type, u8),
    /// result, x. The number is the opcode extension.
    LowestBit(u8, Type),
    /// result, inverted x, source
    AndNot(Type, Source),
    /// result, x
    Negate(Type),
    /// result, x
    Invert(Type),
    /// result, x
    ShiftImmediate(Op, Type, u8),
    /// result, count, source
    Shift(Op, Type, Source),
    /// In rax, by rcx.
    Rotate(Op, Type),
    /// result, source
    CountBits(Op, Type, Source),
    /// result, and up to three temporaries and uses. For an operation that needs no rule of its own, the function
    /// writes the instructions, given whether they are wide.
    Sequence(Type, fn(&mut Stream, bool, Reg, [Rm; 3])),
    /// rax by rdx, into both. It is signed if it says so.
    MultiplyWide(bool, Type),
    /// result, x, source. The next instruction may read its flags. Without an operation it is a signed product.
    WithFlags(Option<Alu>, Type, Source),
    /// test, for the next instruction
    Compare(Test),
    /// result, x, y. The result is x if the condition holds of them, else y.
    Extreme(Cond, Type),
    /// result, z, x, source
    MultiplyAdd(Type, Source),
    /// The old value or a temporary, the address, and the other operands. The number is the width in bits.
    Atomic(Op, u8),
    /// address, x
    AtomicInPlace(Alu, u8),
    Fence,
    /// result
    DataAddress(DataId),
    /// rax by rcx, into rax or rdx.
    Divide(Op, Type),
    /// rdx by the reciprocal of a constant, into rdx.
    MultiplyByReciprocal(Op, Value),
    /// result, temporary, x, and what the rule above gives if it is needed
    DivideByConstant(Op, Value),
    /// result, test
    Set(Test),
    /// result, test, if true, if false
    Select(Type, Test),
    /// result, temporary, test, if true, if false
    Blend(Type, Test),
    /// result, x, source, if true, if false. The test is of the second type.
    BlendByComparing(Type, Op, Type, Source),
    /// result, x, source. The result is x if that is less, or else if it is greater, and otherwise the source.
    FloatExtreme(bool, Type, Source),
    /// result, x, source
    FloatBinary(Op, Type, Source),
    /// result, x. The type is the operand's.
    FloatUnary(Op, Type),
    /// result, temporary, x
    Truncate(Op, Type, Type),
    /// result, a temporary if from an unsigned `i64` to an `f32`, x
    ToFloat(Op, Type, Type),
    /// result, x. The type is the result's.
    Bitcast(Type),
    Vector(VectorRule),
    /// result
    GetPinned(Pinned),
    /// x
    SetPinned(Pinned),
    ProbeStack(u32),
    /// The results and arguments that are in registers, and r11 if there is no callee. It pops so many bytes.
    Call(Option<FuncId>, Convention, u32),
    /// The arguments that are in registers, and r11 if there is no callee. So many bytes of them are on the stack.
    TailCall(Option<FuncId>, u32),
    /// test
    TrapIf(Test, Trap),
    /// test. The number is an exit's index.
    Guard(Test, u32),
    Exit(u32),
    /// result, x, source
    Checked(Option<Alu>, Type, Source, u32),
    /// result
    IsRetired,
    Jump,
    /// test
    Branch(Test),
    /// index
    SwitchByComparing(Value),
    /// Two temporaries, index. The table is padded to a length that the index is known to stay below, if any.
    SwitchByTable(Value, Option<u16>),
    Return,
    Trap(Trap),
}

const _: () = assert!(size_of::<Rule>() <= 32);

#[derive(Clone, Copy, Debug)]
pub(crate) enum VectorRule {
    /// result
    Zero,
    /// result, source
    Unary(Packed, Source),
    /// result, x, source
    Binary(Packed, Source),
    /// result, source
    Splat(Shape, Source),
    /// address, x
    StoreLane(Packed, Address),
    /// result, x
    Shift(VectorOp, Shape, u8),
    /// result, if clear, mask, source if set. The shape is that of a mask whose lanes are all ones or all zeros.
    Select(Option<Shape>, Source),
    /// result, x. A number past 15 gives zero.
    PickBytes(Pattern),
    /// result, x, y
    Shuffle(Pattern),
    /// result, x, y. It multiplies two 32-bit lanes of each, which are signed if it says so.
    MultiplyLanes(bool, [[u8; 2]; 2]),
    /// result, x, and a second operand in a register or in the data
    Sequence(ShapedOp, Option<Source>),
}
