//! Atomic accesses and fences. All are sequentially consistent, and no other access moves across one.

use super::{Builder, Operand};
use crate::reduce::Reducer;
use crate::{Access, BuildErrorKind, Datum, Narrow, Node, Op, Type, Value};

macro_rules! updates {
    ($($name:ident $op:ident $doc:literal;)*) => {$(
        #[doc = $doc]
        /// Gives the old value. The address and width are as for [`atomic_load`](Builder::atomic_load).
        #[track_caller]
        pub fn $name(&mut self, address: impl Operand, operand: impl Operand, narrow: Option<Narrow>) -> Value {
            let (address, operand) = (address.to_value(self, Some(Type::I64)), operand.to_value(self, None));
            self.atomic(Op::$op, self.type_of(operand).unwrap_or_default(), &[address, operand], narrow)
        }
    )*};
}

/// Atomics.
impl Builder {
    /// Reads an integer, or fewer bits of one, at a raw `i64` address that is a multiple of that width.
    #[track_caller]
    pub fn atomic_load(&mut self, ty: Type, address: impl Operand, narrow: Option<Narrow>) -> Value {
        let address = address.to_value(self, Some(Type::I64));
        self.atomic(Op::AtomicLoad, ty, &[address], narrow)
    }

    /// Writes an integer. The address and width are as for [`atomic_load`](Builder::atomic_load).
    #[track_caller]
    pub fn atomic_store(&mut self, address: impl Operand, value: impl Operand, narrow: Option<Narrow>) {
        let (address, value) = (address.to_value(self, Some(Type::I64)), value.to_value(self, None));
        self.atomic(Op::AtomicStore, self.type_of(value).unwrap_or_default(), &[address, value], narrow);
    }

    updates! {
        atomic_add AtomicAdd "Adds to an integer in memory, wrapping around.";
        atomic_sub AtomicSub "Subtracts from an integer in memory, wrapping around.";
        atomic_and AtomicAnd "Clears the bits in memory that the operand lacks.";
        atomic_or AtomicOr "Sets the operand's bits in memory.";
        atomic_xor AtomicXor "Flips the operand's bits in memory.";
        atomic_swap AtomicSwap "Replaces an integer in memory.";
    }

    /// Writes `new` if memory holds the low bits of `expected`, and gives the old value either way. It never fails
    /// spuriously. The address and width are as for [`atomic_load`](Builder::atomic_load).
    #[track_caller]
    pub fn atomic_compare_swap(
        &mut self,
        address: impl Operand,
        expected: impl Operand,
        new: impl Operand,
        narrow: Option<Narrow>,
    ) -> Value {
        let (address, (expected, new)) = (address.to_value(self, Some(Type::I64)), self.pair(expected, new));
        self.atomic(Op::AtomicCompareSwap, self.type_of(new).unwrap_or_default(), &[address, expected, new], narrow)
    }

    /// Makes every earlier access visible to other threads before any later one.
    #[track_caller]
    pub fn fence(&mut self) {
        self.enter();
        if self.is_open() {
            self.append_barrier(Node::new(Op::Fence, Type::I32, []));
        }
    }

    /// Any atomic access, for clients that hold the operation as data. The address is the first operand. A store
    /// gives something that is not a value.
    #[track_caller]
    pub fn atomic(&mut self, op: Op, ty: Type, operands: &[Value], narrow: Option<Narrow>) -> Value {
        self.enter();
        let count = op.arity().filter(|_| op.is_atomic()).unwrap_or(0);
        if count == 0 || !ty.is_int() || narrow.is_some_and(|narrow| narrow.bits() >= ty.bits()) {
            let width = narrow.map_or(String::new(), |narrow| format!(" narrowed to {} bits", narrow.bits()));
            self.fail(BuildErrorKind::Type, format!("`{}` is no atomic access to {ty}{width}", op.name()));
        }
        self.expect_all(operands, &[Type::I64, ty, ty][..count], "the operands of an atomic access");
        if !self.is_open() {
            return self.constant(Datum::new(ty, 0));
        }
        // Back ends see only unsigned widths.
        let unsigned = narrow.map(|narrow| Narrow::ALL[narrow as usize & !1]);
        let mut node = Node::new(op, ty, []).with_detail(Access { narrow: unsigned, ..Access::default() }.pack());
        node.args.iter_mut().zip(operands).for_each(|(arg, &operand)| *arg = self.accept(operand));
        let old = self.append_barrier(node);
        match narrow.filter(|_| op != Op::AtomicStore) {
            Some(Narrow::S8) => self.sext8(old),
            Some(Narrow::S16) => self.sext16(old),
            Some(Narrow::S32) => {
                let low = self.wrap(old);
                self.extend_s(low)
            }
            _ => self.issue(old),
        }
    }

    fn append_barrier(&mut self, node: Node) -> Value {
        self.reduce(node, Reducer::effect)
    }
}

impl Op {
    /// Whether it is an atomic access. The first operand of each is the address.
    #[inline]
    pub const fn is_atomic(self) -> bool {
        Op::AtomicLoad as u8 <= self as u8 && self as u8 <= Op::AtomicCompareSwap as u8
    }

    /// The arithmetic that an atomic update applies. Any other operation gives itself.
    #[inline]
    pub const fn applied(self) -> Op {
        match self {
            Op::AtomicAdd => Op::Add,
            Op::AtomicSub => Op::Sub,
            Op::AtomicAnd => Op::And,
            Op::AtomicOr => Op::Or,
            Op::AtomicXor => Op::Xor,
            other => other,
        }
    }
}

impl Node {
    /// The width of an atomic access, if less than its type's. It is never signed.
    #[inline]
    pub fn narrow(&self) -> Option<Narrow> {
        self.access().narrow
    }

    /// How many bits an atomic access touches.
    #[inline]
    pub fn atomic_bits(&self) -> u32 {
        self.access().bits(self.ty)
    }
}
