//! One node, and how its operands and details are packed into 16 bytes.

use crate::{Access, Block, Datum, FuncId, Op, Pinned, ShapedOp, Trap, Type, Value};

/// One operation with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// The operation.
    pub op: Op,
    /// The type of the result, or of the value that a store writes.
    pub ty: Type,
    /// A packed access, trap, convention, vector operation or pinned register.
    pub(crate) detail: u16,
    /// Operands first, or the start and length of a list of them. A number, if any, is last.
    pub(crate) args: [Value; 3],
}

const _: () = assert!(size_of::<Node>() == 16);

impl Node {
    #[inline]
    pub(crate) fn new<const N: usize>(op: Op, ty: Type, operands: [Value; N]) -> Self {
        let args = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(Value::new(0)));
        Node { op, ty, detail: 0, args }
    }

    /// The `const` of a number.
    #[inline]
    pub(crate) fn number_of(number: Datum) -> Self {
        let words = [number.bits() as u32, (number.bits() >> 32) as u32].map(|word| Value::new(word as usize));
        Node::new(Op::Const, number.ty(), words)
    }

    #[inline]
    pub(crate) fn with_detail(self, detail: u16) -> Self {
        Node { detail, ..self }
    }

    #[inline]
    pub(crate) fn with_number(mut self, number: u32) -> Self {
        self.args[2] = Value::new(number as usize);
        self
    }

    /// The first operand.
    #[inline]
    pub fn x(&self) -> Value {
        self.args[0]
    }

    /// The second operand.
    #[inline]
    pub fn y(&self) -> Value {
        self.args[1]
    }

    /// The third operand.
    #[inline]
    pub fn z(&self) -> Value {
        self.args[2]
    }

    /// The index of a `param` or `result`, the offset of a `stack_address`, or the bytes of a `probe_stack`.
    #[inline]
    pub fn number(&self) -> u32 {
        self.args[2].index() as u32
    }

    /// The number, if this is a `const`.
    #[inline]
    pub fn constant(&self) -> Option<Datum> {
        let [low, high, _] = self.args.map(|word| word.index() as u64);
        (self.op == Op::Const).then(|| Datum::new(self.ty, high << 32 | low))
    }

    /// The operation of a vector node.
    #[inline]
    pub fn shaped(&self) -> ShapedOp {
        ShapedOp::unpack(self.detail)
    }

    /// How a load or store touches memory.
    #[inline]
    pub fn access(&self) -> Access {
        Access::unpack(self.detail, self.number())
    }

    /// The function of a `call`, `tail_call` or `function_address`.
    #[inline]
    pub fn callee(&self) -> FuncId {
        FuncId::new(self.args[2].index())
    }

    /// The register of a `get_pinned` or `set_pinned`.
    #[inline]
    pub fn pinned(&self) -> Pinned {
        if self.detail == Pinned::Context as u16 { Pinned::Context } else { Pinned::MemoryBase }
    }

    /// The reason of a `trap` or `trap_if`.
    pub fn trap(&self) -> Trap {
        Trap::from_code(self.detail).unwrap_or(Trap::Unreachable)
    }

    /// The block of a `param`.
    #[inline]
    pub fn block(&self) -> Block {
        Block::new(self.args[0].index())
    }
}
