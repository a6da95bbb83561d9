//! The nodes that copy or fill a short run of bytes, and the loads and stores that they stand for.
//!
//! The operands are the destination, and the source or the byte. The node's number is the size, and its detail holds
//! the class of both runs, as an access's does. Its type is `v128`, the widest that it may need a register for.

use crate::{Access, AliasClass, Narrow, Node, Op, Type, Value};

impl Op {
    /// Whether it copies or fills.
    #[inline]
    pub const fn is_bulk(self) -> bool {
        matches!(self, Op::CopyBytes | Op::FillBytes | Op::MemoryCopy | Op::MemoryFill)
    }

    /// Whether it is a copy of either kind.
    #[inline]
    pub const fn is_copy(self) -> bool {
        matches!(self, Op::CopyBytes | Op::MemoryCopy)
    }

    /// The load and the store that reach the same bytes as a copy or fill.
    #[inline]
    pub const fn load_and_store(self) -> [Op; 2] {
        match self {
            Op::MemoryCopy | Op::MemoryFill => [Op::MemoryLoad, Op::MemoryStore],
            _ => [Op::Load, Op::Store],
        }
    }
}

impl Node {
    /// The most bytes that one node copies or fills.
    pub const MAX_BULK_BYTES: u32 = 128;

    pub(crate) fn bulk(op: Op, operands: [Value; 2], size: u32, class: AliasClass) -> Node {
        Node::new(op, Type::V128, operands).with_detail(Access::default().class(class).pack()).with_number(size)
    }

    /// How many bytes a copy or fill writes, from 4 to [`MAX_BULK_BYTES`](Node::MAX_BULK_BYTES).
    #[inline]
    pub fn byte_count(&self) -> u32 {
        self.number()
    }

    /// The load of 2, 4 or 8 bytes that starts where this load does.
    pub fn widened(&self, bytes: u32) -> Node {
        let (ty, piece) = pieces(bytes, bytes, self.access().class).next().expect("one piece covers them");
        Node { ty, ..self.with_detail(piece.pack()) }
    }

    /// For each piece of a copy or fill, the load from its second operand and the store to its first. Every load must
    /// come before every store, and the stores in this order. A store's second operand means nothing.
    pub fn pieces(&self) -> impl DoubleEndedIterator<Item = [Node; 2]> + ExactSizeIterator + Clone + use<> {
        let (node, [load, store]) = (*self, self.op.load_and_store());
        pieces(self.byte_count(), 16, self.access().class).map(move |(ty, access)| {
            [(load, node.y()), (store, node.x())].map(|(op, address)| {
                Node::new(op, ty, [address, node.y()]).with_detail(access.pack()).with_number(access.offset)
            })
        })
    }
}

/// Covers a run with accesses of one width, of which the last two may overlap. They go from the end down, so that if
/// any store is out of bounds the first one is, and nothing is written.
pub(crate) fn pieces(
    size: u32,
    widest: u32,
    class: AliasClass,
) -> impl DoubleEndedIterator<Item = (Type, Access)> + ExactSizeIterator + Clone {
    let width = widest.min(1 << size.max(1).ilog2());
    let (ty, narrow) = match width {
        1 => (Type::I32, Some(Narrow::U8)),
        2 => (Type::I32, Some(Narrow::U16)),
        4 => (Type::I32, None),
        8 => (Type::I64, None),
        _ => (Type::V128, None),
    };
    let offsets = (0..size.div_ceil(width)).rev().map(move |index| (index * width).min(size - width));
    offsets.map(move |offset| (ty, Access { narrow, ..Access::at(offset).class(class) }))
}
