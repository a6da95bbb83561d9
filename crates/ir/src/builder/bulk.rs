//! Copies and fills of memory.
//!
//! A small constant size makes one node. Any other size is spelled out here, once for every target: a short run as two
//! parts that may overlap, and a long one as a loop.

use super::{Builder, Operand};
use crate::bulk::pieces;
use crate::reduce::Reducer;
use crate::{Access, AliasClass, Narrow, Node, Op, Shape, Trap, Type, Value, VectorOp};

/// What one round of a loop moves, which is four vectors. Shorter runs need no loop.
const CHUNK: u32 = 64;

/// Copies and fills. `class` is that of every byte touched. A constant size of up to 128 bytes takes a few vector
/// moves. Any other size takes about 400 bytes of code, so call a shared function where that is rare.
impl Builder {
    /// Copies bytes between raw addresses, as `memmove` does: the two runs may overlap. The size is an `i64`.
    ///
    /// ```
    /// # use sheerleg_ir as sheerleg;
    /// use sheerleg::{AliasClass, Builder, Signature, Type};
    ///
    /// let mut b = Builder::new(&Signature::new(&[Type::I64; 2], &[]));
    /// b.copy_bytes(b.param(0), b.param(1), 72, AliasClass::ANY);
    /// b.ret(&[]);
    /// assert!(b.finish()?.to_string().contains("copy_bytes v0, v1, 72"));
    /// # Ok::<(), sheerleg_ir::BuildError>(())
    /// ```
    #[track_caller]
    pub fn copy_bytes(&mut self, to: impl Operand, from: impl Operand, size: impl Operand, class: AliasClass) {
        self.bulk_of_operands(Op::CopyBytes, to, from, size, class);
    }

    /// Sets bytes at a raw address to the low byte of an `i32`. The size is an `i64`.
    #[track_caller]
    pub fn fill_bytes(&mut self, to: impl Operand, byte: impl Operand, size: impl Operand, class: AliasClass) {
        self.bulk_of_operands(Op::FillBytes, to, byte, size, class);
    }

    /// A [`copy_bytes`](Builder::copy_bytes) within the memory, whose addresses and size are unsigned `i32`. If any
    /// byte is out of bounds, it traps and writes nothing.
    #[track_caller]
    pub fn memory_copy(&mut self, to: impl Operand, from: impl Operand, size: impl Operand, class: AliasClass) {
        self.bulk_of_operands(Op::MemoryCopy, to, from, size, class);
    }

    /// A [`fill_bytes`](Builder::fill_bytes) within the memory. It traps as [`memory_copy`](Builder::memory_copy) does.
    #[track_caller]
    pub fn memory_fill(&mut self, to: impl Operand, byte: impl Operand, size: impl Operand, class: AliasClass) {
        self.bulk_of_operands(Op::MemoryFill, to, byte, size, class);
    }

    /// The `i64` address that lies a signed number of bytes from a raw address, or from a reference's object as
    /// [`address_of`](Builder::address_of) gives that. A load or store through it needs no addition.
    #[track_caller]
    pub fn offset_address(&mut self, base: impl Operand, offset: i32) -> Value {
        let base = base.to_value(self, Some(Type::I64));
        let base = if self.type_of(base) == Some(Type::Ref) { self.address_of(base) } else { base };
        self.add(base, i64::from(offset))
    }

    #[track_caller]
    fn bulk_of_operands(
        &mut self,
        op: Op,
        to: impl Operand,
        what: impl Operand,
        size: impl Operand,
        class: AliasClass,
    ) {
        let [to_type, what_type] = op.bulk_operand_types();
        let operands = [to.to_value(self, Some(to_type)), what.to_value(self, Some(what_type))];
        let size = size.to_value(self, Some(to_type));
        self.bulk(op, operands, size, class);
    }

    #[track_caller]
    pub(crate) fn bulk(&mut self, op: Op, operands: [Value; 2], size: Value, class: AliasClass) {
        self.enter();
        let [address, what] = op.bulk_operand_types();
        self.expect_all(&[operands[0], operands[1], size], &[address, what, address], "the operands of a copy or fill");
        if !self.is_open() {
            return;
        }
        let bulk = Bulk { op, operands, class };
        match self.constant_of(size).map(|size| size.bits()).filter(|&size| size <= Node::MAX_BULK_BYTES.into()) {
            Some(size) => self.short_bulk(op, operands, size as u32, class),
            None => bulk.of_any_size(self, size),
        }
    }

    pub(crate) fn short_bulk(&mut self, op: Op, operands: [Value; 2], size: u32, class: AliasClass) {
        if size < 4 {
            self.bulk_in_pieces(op, operands, size, class, 2);
        } else if self.is_open() {
            self.reduce(Node::bulk(op, operands.map(|operand| self.accept(operand)), size, class), Reducer::effect);
        }
    }

    /// Spells out a copy or fill in loads and stores of at most `widest` bytes, which is a power of two.
    #[doc(hidden)]
    pub fn bulk_in_pieces(&mut self, op: Op, operands: [Value; 2], size: u32, class: AliasClass, widest: u32) {
        let bulk = Bulk { op, operands, class };
        let part = bulk.read(self, size, widest);
        bulk.write(self, &part);
    }

    /// Traps if a run of the memory would wrap around, so that no sum within it does.
    pub(super) fn check_run_fits(&mut self, start: Value, size: Value) {
        let (start, size) = (self.extend_u(start), self.extend_u(size));
        let end = self.add(start, size);
        let wraps = self.gt_u(end, 1u64 << 32);
        self.trap_if(wraps, Trap::MemoryOutOfBounds);
    }

    /// Traps unless the last byte of a run that is not empty lies in the memory.
    pub(super) fn touch_last_byte(&mut self, start: Value, size: Value, class: AliasClass) {
        let end = self.add(start, size);
        let last = self.sub(end, 1);
        self.memory_load(Type::I32, last, Access::default().narrow(Narrow::U8).class(class));
    }
}

impl Op {
    pub(crate) fn bulk_operand_types(self) -> [Type; 2] {
        let address = if self.load_and_store()[0] == Op::Load { Type::I64 } else { Type::I32 };
        [address, if self.is_copy() { address } else { Type::I32 }]
    }
}

#[derive(Clone, Copy)]
struct Bulk {
    op: Op,
    operands: [Value; 2],
    class: AliasClass,
}

/// Values that wait to be stored.
type Part = Vec<(Value, Access)>;

impl Bulk {
    fn of_any_size(self, b: &mut Builder, size: Value) {
        self.checked_runs().for_each(|start| b.check_run_fits(start, size));
        let (done, long) = (b.label(), b.label());
        let is_long = b.gt_u(size, CHUNK);
        b.jump_if(is_long, long);
        for half in (0..CHUNK.ilog2()).rev().map(|log| 1u32 << log) {
            let is_enough = b.ge_u(size, half);
            b.if_then(is_enough, |b| {
                let rest = b.sub(size, half);
                let halves = [self.advanced(b, rest), self].map(|bulk| (bulk, bulk.read(b, half, 16)));
                halves.iter().for_each(|(bulk, part)| bulk.write(b, part));
                b.jump(done);
            });
        }
        b.jump(done);
        b.bind(long);
        self.in_chunks(b, size);
        b.jump(done);
        b.bind(done);
    }

    /// Goes backward if the destination starts within the source. The chunk at the far end is read first and written
    /// last, and covers what the others leave.
    fn in_chunks(self, b: &mut Builder, size: Value) {
        self.checked_runs().for_each(|start| b.touch_last_byte(start, size, self.class));
        let (ty, highest) = (self.op.bulk_operand_types()[0], b.sub(size, CHUNK));
        let goes_backward = if self.op.is_copy() {
            let distance = b.sub(self.operands[0], self.operands[1]);
            b.lt_u(distance, size)
        } else {
            b.constant(0)
        };
        let (first, last) = (b.select(goes_backward, highest, 0), b.select(goes_backward, 0, highest));
        let (down, up) = (b.integer(ty, -i128::from(CHUNK)), b.integer(ty, CHUNK.into()));
        let (step, far_end) = (b.select(goes_backward, down, up), self.advanced(b, last));
        let kept = far_end.read(b, CHUNK, 16);

        let head = b.label_with(&[ty; 2]);
        b.jump(head.with(&[first, highest]));
        let &[offset, left] = b.bind_loop(head, &[]) else { return };
        let chunk = self.advanced(b, offset);
        b.bulk_in_pieces(self.op, chunk.operands, CHUNK, self.class, 16);
        let (next, has_more) = ([b.add(offset, step), b.sub(left, CHUNK)], b.gt_u(left, CHUNK));
        b.jump_if(has_more, head.with(&next));
        far_end.write(b, &kept);
    }

    /// The starts of the runs that must lie in the memory.
    fn checked_runs(self) -> impl Iterator<Item = Value> {
        let count = match self.op {
            Op::MemoryCopy => 2,
            Op::MemoryFill => 1,
            _ => 0,
        };
        self.operands.into_iter().take(count)
    }

    fn advanced(self, b: &mut Builder, offset: Value) -> Bulk {
        let [to, what] = self.operands;
        Bulk { operands: [b.add(to, offset), if self.op.is_copy() { b.add(what, offset) } else { what }], ..self }
    }

    fn read(self, b: &mut Builder, size: u32, widest: u32) -> Part {
        let (what, [load, _]) = (self.operands[1], self.op.load_and_store());
        let piece = |(ty, access)| {
            (if self.op.is_copy() { b.read(load, ty, what, access) } else { repeat(b, what, ty) }, access)
        };
        pieces(size, widest, self.class).map(piece).collect()
    }

    fn write(self, b: &mut Builder, part: &Part) {
        for &(value, access) in part {
            b.write(self.op.load_and_store()[1], self.operands[0], value, access);
        }
    }
}

/// A value with the low byte of an `i32` in each of its bytes.
fn repeat(b: &mut Builder, byte: Value, ty: Type) -> Value {
    if ty == Type::V128 {
        return b.vector(VectorOp::Splat.on(Shape::I8x16), &[byte]);
    }
    let byte = b.and(byte, 0xff);
    let byte = if ty == Type::I64 { b.extend_u(byte) } else { byte };
    b.mul(byte, ty.mask() / 0xff)
}
