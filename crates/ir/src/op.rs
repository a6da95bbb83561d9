//! The operation table. A row yields the operation's name, typing rule, effect and builder method. The word
//! `native` marks one that WebAssembly lacks.

use crate::{Builder, Operand, Type, Value};

/// What an operation does besides computing its result, which decides where it may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Has no operands and belongs to no block.
    Constant,
    /// May run anywhere after its operands.
    Pure,
    /// Stays in place, and is dropped if unused.
    Reads,
    /// Stays in place, and may trap or deoptimize.
    Traps,
    /// Stays in place, and may change memory or a pinned register.
    Writes,
    /// Ends its block.
    Ends,
}

/// The rule that gives an operation's result type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Integers of one type, giving that type.
    Int,
    /// Floats of one type, giving that type.
    Float,
    /// Integers of one type, giving `i32` 0 or 1.
    IntTest,
    /// Integers or references of one type, giving `i32` 0 or 1.
    Equality,
    /// Floats of one type, giving `i32` 0 or 1.
    FloatTest,
    /// From the first type to the second.
    Fixed(Type, Type),
    /// From a float to the stated integer type.
    FloatToInt,
    /// From an integer to the stated float type.
    IntToFloat,
    /// To the stated type, which is the other one of the same width.
    SameWidth,
    /// Has a result, and a builder method that checks it.
    Special,
    /// Has no result.
    Void,
}

impl Typing {
    /// The result of an arithmetic operation on operands of type `from`, or `None` if it does not apply.
    /// Only conversions look at `stated`.
    #[inline]
    pub fn result(self, from: Type, stated: Type) -> Option<Type> {
        match self {
            Typing::Int => from.is_int().then_some(from),
            Typing::Float => from.is_float().then_some(from),
            Typing::IntTest => from.is_int().then_some(Type::I32),
            Typing::Equality => (from.is_int() || matches!(from, Type::Ref | Type::FuncRef)).then_some(Type::I32),
            Typing::FloatTest => from.is_float().then_some(Type::I32),
            Typing::Fixed(operand, result) => (from == operand).then_some(result),
            Typing::FloatToInt => (from.is_float() && stated.is_int()).then_some(stated),
            Typing::IntToFloat => (from.is_int() && stated.is_float()).then_some(stated),
            Typing::SameWidth => {
                let (from_int, to_int) = (from.is_int() && stated.is_float(), from.is_float() && stated.is_int());
                ((from_int || to_int) && from.bits() == stated.bits()).then_some(stated)
            }
            Typing::Special | Typing::Void => None,
        }
    }

    /// Whether the client states the result type, as [`Builder::convert`] takes it.
    pub(crate) fn is_stated(self) -> bool {
        matches!(self, Typing::FloatToInt | Typing::IntToFloat | Typing::SameWidth)
    }
}

/// A register that keeps one meaning across functions. Whoever sets one restores it before returning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pinned {
    /// A word for the client, such as a pointer to its runtime.
    Context,
    /// What `memory_load` and `memory_store` add to their address. The client reserves 8 GiB and a page there.
    /// It is aligned to a page, and the accessible bytes start there and never become fewer while code runs.
    MemoryBase,
}

pub(crate) const LIST: u8 = u8::MAX;

struct Row {
    name: &'static str,
    arity: u8,
    typing: Typing,
    effect: Effect,
    is_native: bool,
}

impl Row {
    const fn new(name: &'static str, arity: u8, typing: Typing, effect: Effect, is_native: bool) -> Row {
        Row { name, arity, typing, effect, is_native }
    }
}

/// Whether a row has the word `native`.
macro_rules! is_native {
    () => {
        false
    };
    (native) => {
        true
    };
}

macro_rules! operations {
    (
        binary { $($binary:ident $binary_name:ident $binary_typing:ident $binary_effect:ident $($binary_native:ident)? $binary_doc:literal;)* }
        unary { $($unary:ident $unary_name:ident $unary_typing:expr, $($unary_native:ident)? $unary_doc:literal;)* }
        conversions { $($cast:ident $cast_name:ident $cast_typing:ident $cast_effect:ident $($cast_native:ident)? $cast_doc:literal;)* }
        others { $($other:ident $other_name:literal $arity:tt $typing:ident $effect:ident $($other_native:ident)? $other_doc:literal;)* }
    ) => {
        /// An operation. Width and integer-or-float come from the operands' types.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = $binary_doc] $binary,)*
            $(#[doc = $unary_doc] $unary,)*
            $(#[doc = $cast_doc] $cast,)*
            $(#[doc = $other_doc] $other,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$binary,)* $(Op::$unary,)* $(Op::$cast,)* $(Op::$other,)*];
        }

        const ROWS: [Row; Op::ALL.len()] = {
            use {Effect::*, Type::*, Typing::*};
            [
                $(Row::new(stringify!($binary_name), 2, $binary_typing, $binary_effect, is_native!($($binary_native)?)),)*
                $(Row::new(stringify!($unary_name), 1, $unary_typing, Pure, is_native!($($unary_native)?)),)*
                $(Row::new(stringify!($cast_name), 1, $cast_typing, $cast_effect, is_native!($($cast_native)?)),)*
                $(Row::new($other_name, $arity, $typing, $effect, is_native!($($other_native)?)),)*
            ]
        };

        /// Arithmetic.
        impl Builder {
            $(#[doc = $binary_doc] #[inline] #[track_caller]
            pub fn $binary_name(&mut self, x: impl Operand, y: impl Operand) -> Value {
                let (x, y) = self.pair_for(Op::$binary, x, y);
                self.binary(Op::$binary, x, y)
            })*
            $(#[doc = $unary_doc] #[inline] #[track_caller]
            pub fn $unary_name(&mut self, x: impl Operand) -> Value {
                let x = self.single_for(Op::$unary, x);
                self.unary(Op::$unary, x)
            })*
            $(#[doc = $cast_doc] #[inline] #[track_caller]
            pub fn $cast_name(&mut self, to: Type, x: impl Operand) -> Value {
                let x = self.single_for(Op::$cast, x);
                self.convert(Op::$cast, to, x)
            })*
        }
    };
}

operations! {
    binary {
        Add add Int Pure "Wrapping sum.";
        Sub sub Int Pure "Wrapping difference.";
        Mul mul Int Pure "Wrapping product.";
        MulHighS mul_high_s Int Pure native "The upper half of the signed product at twice the width.";
        MulHighU mul_high_u Int Pure native "The upper half of the unsigned product at twice the width.";
        DivS div_s Int Traps "Signed quotient, toward zero. Traps on zero and on overflow.";
        DivU div_u Int Traps "Unsigned quotient. Traps on zero.";
        RemS rem_s Int Traps "Signed remainder, with the dividend's sign. Traps on zero.";
        RemU rem_u Int Traps "Unsigned remainder. Traps on zero.";
        MinS min_s Int Pure native "The lesser, as signed numbers.";
        MinU min_u Int Pure native "The lesser, as unsigned numbers.";
        MaxS max_s Int Pure native "The greater, as signed numbers.";
        MaxU max_u Int Pure native "The greater, as unsigned numbers.";
        And and Int Pure "Bitwise and.";
        Or or Int Pure "Bitwise or.";
        Xor xor Int Pure "Bitwise exclusive or.";
        Shl shl Int Pure "Left shift. Like every shift and rotation, it takes its count modulo the width.";
        ShrS shr_s Int Pure "Right shift that copies the sign.";
        ShrU shr_u Int Pure "Right shift that brings in zeros.";
        Rotl rotl Int Pure "Left rotation.";
        Rotr rotr Int Pure "Right rotation.";
        Eq eq Equality Pure "Equal.";
        Ne ne Equality Pure "Not equal.";
        LtS lt_s IntTest Pure "Signed less.";
        LeS le_s IntTest Pure "Signed less or equal.";
        GtS gt_s IntTest Pure "Signed greater.";
        GeS ge_s IntTest Pure "Signed greater or equal.";
        LtU lt_u IntTest Pure "Unsigned less.";
        LeU le_u IntTest Pure "Unsigned less or equal.";
        GtU gt_u IntTest Pure "Unsigned greater.";
        GeU ge_u IntTest Pure "Unsigned greater or equal.";
        AddOverflowsS add_overflows_s IntTest Pure native "Whether the signed sum does not fit the type.";
        SubOverflowsS sub_overflows_s IntTest Pure native "Whether the signed difference does not fit the type.";
        MulOverflowsS mul_overflows_s IntTest Pure native "Whether the signed product does not fit the type.";
        MulOverflowsU mul_overflows_u IntTest Pure native "Whether the unsigned product does not fit the type.";
        FAdd fadd Float Pure "Float sum. As in all float arithmetic, a NaN result is quiet but its other bits may vary.";
        FSub fsub Float Pure "Float difference.";
        FMul fmul Float Pure "Float product.";
        FDiv fdiv Float Pure "Float quotient.";
        FMin fmin Float Pure "The lesser, or NaN if either is. Negative zero is less than zero.";
        FMax fmax Float Pure "The greater, or NaN if either is.";
        FCopysign fcopysign Float Pure "The first operand with the second's sign.";
        FEq feq FloatTest Pure "Float equal. Every float test but `fne` is false of NaN.";
        FNe fne FloatTest Pure "Float not equal.";
        FLt flt FloatTest Pure "Float less.";
        FLe fle FloatTest Pure "Float less or equal.";
        FGt fgt FloatTest Pure "Float greater.";
        FGe fge FloatTest Pure "Float greater or equal.";
    }
    unary {
        Clz clz Int, "Count of leading zeros; the width for zero.";
        Ctz ctz Int, "Count of trailing zeros; the width for zero.";
        Popcnt popcnt Int, "Count of ones.";
        Bswap bswap Int, native "Reverses the order of the bytes.";
        BitReverse bit_reverse Int, native "Reverses the order of the bits.";
        Abs abs Int, native "The magnitude of a signed number. The least integer gives itself.";
        Sext8 sext8 Int, "Extends the sign of the low 8 bits.";
        Sext16 sext16 Int, "Extends the sign of the low 16 bits.";
        Wrap wrap Fixed(I64, I32), "The low half of an `i64`.";
        ExtendS extend_s Fixed(I32, I64), "A signed `i32` as an `i64`.";
        ExtendU extend_u Fixed(I32, I64), "An unsigned `i32` as an `i64`.";
        FNeg fneg Float, "Flips the sign bit.";
        FAbs fabs Float, "Clears the sign bit.";
        FSqrt fsqrt Float, "Square root.";
        FCeil fceil Float, "Rounds up.";
        FFloor ffloor Float, "Rounds down.";
        FTrunc ftrunc Float, "Rounds toward zero.";
        FNearest fnearest Float, "Rounds to the nearest integer, ties to even.";
        Promote promote Fixed(F32, F64), "An `f32` as an `f64`.";
        Demote demote Fixed(F64, F32), "An `f64` rounded to an `f32`.";
    }
    conversions {
        TruncS trunc_s FloatToInt Traps "A float as a signed integer. Traps on NaN and out of range.";
        TruncU trunc_u FloatToInt Traps "A float as an unsigned integer. Traps on NaN and out of range.";
        TruncSatS trunc_sat_s FloatToInt Pure "A float as a signed integer, clamped. NaN gives zero.";
        TruncSatU trunc_sat_u FloatToInt Pure "A float as an unsigned integer, clamped. NaN gives zero.";
        ConvertS convert_s IntToFloat Pure "The float nearest to a signed integer.";
        ConvertU convert_u IntToFloat Pure "The float nearest to an unsigned integer.";
        Bitcast bitcast SameWidth Pure "The same bits as another type.";
    }
    others {
        Const "const" 0 Special Constant "A number.";
        VectorConst "vector_const" 0 Special Constant "A vector, which [`Function::vector_constant`](crate::Function::vector_constant) reads.";
        StackAddress "stack_address" 0 Special Constant "The address of a byte in the function's own stack area.";
        FunctionAddress "function_address" 0 Special Constant "The address of a function.";
        Param "param" 0 Special Reads "A function's parameter, or a phi: what the edge into a block passed.";
        Select "select" 3 Special Pure "The second operand if the first is not zero, else the third.";
        Fma "fma" 3 Special Pure native "The product of two floats plus a third, rounded once.";
        VectorUnary "vector_unary" 1 Special Pure "Applies its [`ShapedOp`](crate::ShapedOp) to one operand.";
        VectorBinary "vector_binary" 2 Special Pure "Applies its `ShapedOp` to two operands.";
        VectorTernary "vector_ternary" 3 Special Pure "Applies its `ShapedOp` to three operands.";
        Load "load" 1 Special Reads "Reads at a raw `i64` address, or in the object of a reference.";
        Store "store" 2 Void Writes "Writes at a raw `i64` address, or in the object of a reference.";
        MemoryLoad "memory_load" 1 Special Traps "Reads at an `i32` distance from the memory base. Traps on a fault.";
        MemoryStore "memory_store" 2 Void Writes "Writes at an `i32` distance from the memory base. Traps on a fault.";
        CopyBytes "copy_bytes" 2 Void Writes native "Copies a [few bytes](crate::Node::byte_count) to the first raw address from the second.";
        FillBytes "fill_bytes" 2 Void Writes native "Sets a few bytes at a raw address to the low byte of an `i32`.";
        MemoryCopy "memory_copy" 2 Void Writes native "Copies a few bytes within the memory. Traps on a fault, and then writes nothing.";
        MemoryFill "memory_fill" 2 Void Writes native "Sets a few bytes of the memory. Traps on a fault, and then writes nothing.";
        AtomicLoad "atomic_load" 1 Special Writes native "Reads an integer atomically. Like every atomic access, it orders all others.";
        AtomicStore "atomic_store" 2 Void Writes native "Writes an integer atomically.";
        AtomicAdd "atomic_add" 2 Special Writes native "Adds to memory atomically, and gives the old value.";
        AtomicSub "atomic_sub" 2 Special Writes native "Subtracts from memory atomically, and gives the old value.";
        AtomicAnd "atomic_and" 2 Special Writes native "Clears bits in memory atomically, and gives the old value.";
        AtomicOr "atomic_or" 2 Special Writes native "Sets bits in memory atomically, and gives the old value.";
        AtomicXor "atomic_xor" 2 Special Writes native "Flips bits in memory atomically, and gives the old value.";
        AtomicSwap "atomic_swap" 2 Special Writes native "Writes atomically, and gives the old value.";
        AtomicCompareSwap "atomic_compare_swap" 3 Special Writes native "Writes the third operand if memory holds the second.";
        Fence "fence" 0 Void Writes native "Orders the accesses before it ahead of those after it.";
        DataAddress "data_address" 0 Special Reads native "The address of a data object.";
        GetPinned "get_pinned" 0 Special Reads "Reads a pinned register.";
        SetPinned "set_pinned" 1 Void Writes "Writes a pinned register.";
        FrameToken "frame_token" 0 Special Reads "A number that no other call in progress has. A tail call passes it on.";
        ProbeStack "probe_stack" 0 Void Traps "Touches the stack some bytes down, to trap there if that is a guard.";
        Call "call" LIST Void Writes "Calls a function. Its `result` nodes follow.";
        CallIndirect "call_indirect" LIST Void Writes "Calls the address in the last operand.";
        Intrinsic "intrinsic" LIST Void Writes "A client's own [operation](crate::Intrinsic). Its `result` nodes follow.";
        Result "result" 0 Special Reads "One result of the call or intrinsic before it.";
        TrapIf "trap_if" 1 Void Traps "Traps unless the operand is zero.";
        FrameState "frame_state" LIST Void Reads "Describes a frame for the guards that use it. It has no code.";
        Guard "guard" 2 Void Traps "Deoptimizes through the second operand if the first is zero.";
        CheckedAdd "checked_add" 3 Special Traps "Signed sum. Deoptimizes through the third operand on overflow.";
        CheckedSub "checked_sub" 3 Special Traps "Signed difference. Deoptimizes on overflow.";
        CheckedMul "checked_mul" 3 Special Traps "Signed product. Deoptimizes on overflow.";
        IsRetired "is_retired" 0 Special Reads "Whether the host has retired the function.";
        AddressOf "address_of" 1 Special Reads "Where a reference's object is until the next call.";
        ReferenceAt "reference_at" 1 Special Reads "The reference to the object at an address.";
        GetVariable "get" 0 Special Traps "Reads a variable. Never in a finished function.";
        SetVariable "set" 1 Void Writes "Writes a variable. Never in a finished function.";
        Nop "nop" 0 Void Reads "The place of a node that was removed.";
        Jump "jump" 0 Void Ends "Takes the only edge.";
        Branch "branch" 1 Void Ends "Takes the first edge unless the operand is zero, else the second.";
        Switch "switch" 1 Void Ends "Takes the edge that a table gives for the operand.";
        Return "return" LIST Void Ends "Returns the operands.";
        TailCall "tail_call" LIST Void Ends "Leaves the function, and calls another in its place.";
        TailCallIndirect "tail_call_indirect" LIST Void Ends "A tail call to the address in the last operand.";
        Trap "trap" 0 Void Ends "Traps.";
    }
}

impl Op {
    /// The name in the text form, which is also the builder's method.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// The number of operands, unless it varies.
    #[inline]
    pub const fn arity(self) -> Option<usize> {
        match ROWS[self as usize].arity {
            LIST => None,
            arity => Some(arity as usize),
        }
    }

    /// The typing rule.
    #[inline]
    pub const fn typing(self) -> Typing {
        ROWS[self as usize].typing
    }

    /// The effect.
    #[inline]
    pub const fn effect(self) -> Effect {
        ROWS[self as usize].effect
    }

    /// Whether [`eval`](crate::eval) computes it.
    #[inline]
    pub const fn is_arithmetic(self) -> bool {
        !matches!(self.typing(), Typing::Special | Typing::Void)
    }

    /// Whether it applies a [`ShapedOp`](crate::ShapedOp).
    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self, Op::VectorUnary | Op::VectorBinary | Op::VectorTernary)
    }

    /// Whether the text form writes it by [its name](Op::name).
    #[doc(hidden)]
    pub const fn is_written(self) -> bool {
        !self.is_vector() && !matches!(self, Op::Param | Op::Result | Op::Nop | Op::VectorConst)
    }

    /// Whether it is one that processors have and WebAssembly lacks.
    #[inline]
    pub const fn is_native(self) -> bool {
        ROWS[self as usize].is_native
    }

    /// Whether it is a tail call of either kind.
    #[inline]
    pub(crate) const fn is_tail_call(self) -> bool {
        matches!(self, Op::TailCall | Op::TailCallIndirect)
    }

    /// Whether it compares, and gives 0 or 1.
    #[inline]
    pub const fn is_test(self) -> bool {
        matches!(self.typing(), Typing::IntTest | Typing::Equality | Typing::FloatTest)
    }

    /// The wrapping arithmetic whose overflow it tests for, if it is such a test.
    #[inline]
    pub const fn overflowing(self) -> Option<Op> {
        match self {
            Op::AddOverflowsS => Some(Op::Add),
            Op::SubOverflowsS => Some(Op::Sub),
            Op::MulOverflowsS | Op::MulOverflowsU => Some(Op::Mul),
            _ => None,
        }
    }

    /// The test that holds where a minimum or maximum gives its first operand.
    #[inline]
    pub const fn choosing_test(self) -> Option<Op> {
        match self {
            Op::MinS => Some(Op::LtS),
            Op::MinU => Some(Op::LtU),
            Op::MaxS => Some(Op::GeS),
            Op::MaxU => Some(Op::GeU),
            _ => None,
        }
    }

    /// Whether it compares integers or references for equality or order.
    #[inline]
    pub const fn is_comparison(self) -> bool {
        Op::Eq as u8 <= self as u8 && self as u8 <= Op::GeU as u8
    }

    /// Whether it must run even if nothing uses it.
    #[inline]
    pub const fn is_required(self) -> bool {
        matches!(self.effect(), Effect::Traps | Effect::Writes | Effect::Ends)
    }

    /// The operation that gives the same result with the operands exchanged.
    #[inline]
    pub const fn swapped(self) -> Option<Op> {
        use Op::*;
        Some(match self {
            Add | Mul | And | Or | Xor | Eq | Ne | FAdd | FMul | FEq | FNe => self,
            MulHighS | MulHighU | MinS | MinU | MaxS | MaxU | AddOverflowsS | MulOverflowsS | MulOverflowsU => self,
            LtS => GtS,
            LeS => GeS,
            GtS => LtS,
            GeS => LeS,
            LtU => GtU,
            LeU => GeU,
            GtU => LtU,
            GeU => LeU,
            FLt => FGt,
            FLe => FGe,
            FGt => FLt,
            FGe => FLe,
            _ => return None,
        })
    }

    /// The test that is true exactly where this one is false.
    #[inline]
    pub const fn negated(self) -> Option<Op> {
        use Op::*;
        Some(match self {
            Eq => Ne,
            Ne => Eq,
            LtS => GeS,
            LeS => GtS,
            GtS => LeS,
            GeS => LtS,
            LtU => GeU,
            LeU => GtU,
            GtU => LeU,
            GeU => LtU,
            FEq => FNe,
            FNe => FEq,
            _ => return None,
        })
    }
}
