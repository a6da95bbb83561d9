//! Comparisons of two runs of bytes. They are spelled out in loads, which every pass knows.

use super::{Builder, Label, Operand};
use crate::bulk::pieces;
use crate::{Access, AliasClass, Narrow, Node, Op, Shape, Type, Value, VectorOp};

/// Runs of up to this many bytes are put in order without a branch, at two selects for each eight.
const MAX_SELECTED_BYTES: u32 = 32;

/// Comparisons of memory. `class` is that of every byte, and any of the bytes may be read.
impl Builder {
    /// An `i32` that is -1, 0 or 1 as the bytes at one raw address come before those at another, equal them, or come
    /// after them, in the order of `memcmp`. The size is an `i64`.
    #[track_caller]
    pub fn compare_bytes(&mut self, x: impl Operand, y: impl Operand, size: impl Operand, class: AliasClass) -> Value {
        self.runs(Op::Load, (x, y), size, class).order(self)
    }

    /// An `i32` that is 1 if two runs at raw addresses are equal. A constant size of up to 128 bytes takes no branch.
    #[track_caller]
    pub fn equal_bytes(&mut self, x: impl Operand, y: impl Operand, size: impl Operand, class: AliasClass) -> Value {
        self.runs(Op::Load, (x, y), size, class).are_equal(self)
    }

    /// A [`compare_bytes`](Builder::compare_bytes) within the memory, whose addresses and size are unsigned `i32`. It
    /// traps if any byte is out of bounds.
    #[track_caller]
    pub fn memory_compare(&mut self, x: impl Operand, y: impl Operand, size: impl Operand, class: AliasClass) -> Value {
        self.runs(Op::MemoryLoad, (x, y), size, class).order(self)
    }

    /// An [`equal_bytes`](Builder::equal_bytes) within the memory. It traps if any byte is out of bounds.
    #[track_caller]
    pub fn memory_equal(&mut self, x: impl Operand, y: impl Operand, size: impl Operand, class: AliasClass) -> Value {
        self.runs(Op::MemoryLoad, (x, y), size, class).are_equal(self)
    }

    #[track_caller]
    fn runs(&mut self, load: Op, (x, y): (impl Operand, impl Operand), size: impl Operand, class: AliasClass) -> Runs {
        let ty = if load == Op::Load { Type::I64 } else { Type::I32 };
        let (starts, size) = ([x.to_value(self, Some(ty)), y.to_value(self, Some(ty))], size.to_value(self, Some(ty)));
        self.enter();
        self.expect_all(&[starts[0], starts[1], size], &[ty; 3], "the operands of a comparison of bytes");
        Runs { load, ty, starts, size, class }
    }
}

#[derive(Clone, Copy)]
struct Runs {
    load: Op,
    /// That of the addresses and the size.
    ty: Type,
    starts: [Value; 2],
    size: Value,
    class: AliasClass,
}

impl Runs {
    fn order(self, b: &mut Builder) -> Value {
        let words = match self.constant_size(b, MAX_SELECTED_BYTES) {
            Some(size) => self.select_difference(b, size),
            None => self.find_difference(b),
        };
        let [x, y] = words.map(|word| b.bswap(word));
        let (after, before) = (b.gt_u(x, y), b.lt_u(x, y));
        b.sub(after, before)
    }

    fn are_equal(self, b: &mut Builder) -> Value {
        let Some(size) = self.constant_size(b, Node::MAX_BULK_BYTES) else {
            let [x, y] = self.find_difference(b);
            return b.eq(x, y);
        };
        let mut differences = None;
        for (ty, access) in pieces(size, 16, self.class) {
            let [x, y] = self.starts.map(|start| b.read(self.load, ty, start, access));
            let mut apply = |op, vector_op: VectorOp, x, y| match ty {
                Type::V128 => b.vector(vector_op.on(Shape::I8x16), &[x, y]),
                _ => b.binary(op, x, y),
            };
            let difference = apply(Op::Xor, VectorOp::Xor, x, y);
            differences = Some(differences.map_or(difference, |known| apply(Op::Or, VectorOp::Or, known, difference)));
        }
        let differences = match differences {
            Some(lanes) if size >= 16 => b.vector(VectorOp::AnyTrue.on(Shape::I8x16), &[lanes]),
            _ => differences.unwrap_or_else(|| b.constant(0)),
        };
        b.eq(differences, 0)
    }

    fn constant_size(self, b: &Builder, most: u32) -> Option<u32> {
        b.constant_of(self.size).map(|size| size.bits()).filter(|&size| size <= most.into()).map(|size| size as u32)
    }

    /// The first pieces of the two runs that differ, or else two equal values.
    fn select_difference(self, b: &mut Builder, size: u32) -> [Value; 2] {
        let mut later: Option<[Value; 2]> = None;
        for (ty, access) in pieces(size, 8, self.class) {
            let these = self.starts.map(|start| b.read(self.load, ty, start, access));
            later = Some(later.map_or(these, |later| {
                let differ = b.ne(these[0], these[1]);
                [0, 1].map(|run| b.select(differ, these[run], later[run]))
            }));
        }
        later.unwrap_or_else(|| [b.constant(0); 2])
    }

    /// The same for any size, by a loop over words, or over bytes if there is not one word.
    fn find_difference(self, b: &mut Builder) -> [Value; 2] {
        let (found, zero) = (b.label_with(&[Type::I64; 2]), b.constant(0i64));
        let is_empty = b.eq(self.size, 0);
        b.jump_if(is_empty, found.with(&[zero; 2]));
        for start in self.starts.into_iter().filter(|_| self.load == Op::MemoryLoad) {
            b.check_run_fits(start, self.size);
            b.touch_last_byte(start, self.size, self.class);
        }
        let (bytewise, is_short) = (b.label(), b.lt_u(self.size, 8));
        b.jump_if(is_short, bytewise);
        self.scan(b, None, found);
        b.bind(bytewise);
        self.scan(b, Some(Narrow::U8), found);
        b.bind(found).try_into().unwrap_or([zero; 2])
    }

    /// Ends by passing `found` the first pieces that differ, or else the last, which may overlap those before them.
    fn scan(self, b: &mut Builder, narrow: Option<Narrow>, found: Label) {
        let access = Access { narrow, ..Access::default().class(self.class) };
        let (width, head) = (access.bits(Type::I64) / 8, b.label_with(&[self.ty]));
        let (first, last) = (b.integer(self.ty, 0), b.sub(self.size, width));
        b.jump(head.with(&[first]));
        let offset = b.bind_loop(head, &[]).first().copied().unwrap_or(first);
        let pieces = self.starts.map(|start| {
            let address = b.add(start, offset);
            b.read(self.load, Type::I64, address, access)
        });
        let differ = b.ne(pieces[0], pieces[1]);
        b.jump_if(differ, found.with(&pieces));
        let (is_last, next) = (b.eq(offset, last), b.add(offset, width));
        b.jump_if(is_last, found.with(&pieces));
        let is_beyond = b.gt_u(next, last);
        let next = b.select(is_beyond, last, next);
        b.jump(head.with(&[next]));
    }
}
