//! What selection tells the emitter. Each rule lists its operands, in the order in which they are added.

use sheerleg_ir::{Convention, DataId, FuncId, Op, Pinned, ShapedOp, Trap, Type, Value};

use super::word::{Cond, Field, Transfer, Word};
use crate::calls::Area;

/// An instruction that lacks only registers. Its operands go into these fields in turn.
#[derive(Clone, Copy)]
pub(crate) struct Template {
    pub word: Word,
    fields: [Field; 3],
    count: u8,
}

impl Template {
    #[inline]
    pub fn reading(mut self, field: Field) -> Template {
        self.fields[usize::from(self.count)] = field;
        self.count += 1;
        self
    }

    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields[..usize::from(self.count)]
    }
}

impl From<Word> for Template {
    #[inline]
    fn from(word: Word) -> Template {
        Template { word, fields: [Field::D; 3], count: 0 }
    }
}

/// What a conditional branch looks at.
#[derive(Clone, Copy)]
pub(crate) enum Test {
    /// The flags, after this instruction or else as the one before left them.
    Flags(Option<Template>, Cond),
    /// One operand, which this branch tests itself.
    Register(Word),
}

#[derive(Clone, Copy)]
pub(crate) enum Address {
    /// pointer. The number is the offset.
    Memory(u32),
    /// This far from the memory base.
    FixedMemory(u32),
    /// base. The number is the offset.
    Raw(i32),
    /// base. The number is an offset that is too large for the other kind.
    FarRaw(u32),
    StackArea(i32),
    Passed(Area, i32),
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// The parameters that come in registers.
    Entry,
    /// result, the template's
    Compute(Template),
    /// result, each template's. The first sets the flags or a scratch register.
    Chain(Template, Template),
    /// The template's.
    Effect(Template),
    /// result, x, the template's. The result starts as a copy of x.
    Modify(Type, Template),
    /// result, x. Either may be of either class.
    Copy(Type),
    /// result, address
    Load(Transfer, Address),
    /// address, and the value unless it is zero
    Store {
        transfer: Transfer,
        address: Address,
        is_zero: bool,
        may_straddle: bool,
    },
    /// result, x, y. The flags say "not equal" if it overflowed, as a signed product if it says so.
    Product(bool, Type),
    /// result, x, y
    Divide(Op, Type),
    /// result, x
    DivideByConstant(Op, Value),
    /// result, x
    CountOnes(Type),
    /// result, x. The types are the operand's and the result's.
    Truncate(Op, Type, Type),
    /// result, x, y
    CopySign(Type),
    /// result, the operation's
    Vector(ShapedOp),
    /// result, x, y. It multiplies two 32-bit lanes of each, which are signed if it says so.
    MultiplyLanes(bool, [[u8; 2]; 2]),
    /// result, the template's, if true, if false
    SelectVector(Option<Template>, Cond),
    /// x
    SetPinned(Pinned),
    /// The old value unless it is a store, a temporary if it is an update, and the node's operands.
    /// The number is the width in bits.
    Atomic(Op, u8),
    /// result
    DataAddress(DataId),
    ProbeStack(u32),
    /// The results and arguments that are in registers, and the address if there is no callee. The callee pops
    /// so many bytes.
    Call(Option<FuncId>, Convention, u32),
    /// The same, with the bytes of the incoming area that stay.
    TailCall(Option<FuncId>, u32),
    /// result
    FrameToken,
    /// test. Like the next three, it has the index of its exit.
    Guard(Test, u32),
    Exit(u32),
    /// result, the template's
    CheckedSum(Template, u32),
    /// result, x, y
    CheckedProduct(Type, u32),
    /// result
    IsRetired,
    /// test
    TrapIf(Test, Trap),
    Jump,
    /// test
    Branch(Test),
    /// index
    SwitchByComparing(Value),
    /// temporary, index. The table is padded to a length that the index is known to stay below, if any.
    SwitchByTable(Value, Option<u16>),
    Return,
    Trap(Trap),
}
