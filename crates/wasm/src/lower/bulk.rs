//! `memory.copy` and `memory.fill`, whose sizes are mostly small. Those are the IR's own copies and fills, and long
//! runs go to the C library.

use sheerleg::{Builder, Narrow, Node, Op, Signature, Trap, Type, Value};

use super::{Lowering, MEMORY, field, word};
use crate::layout::{BYTES_AT_ONCE, INTERRUPT_FLAG, Layout, MEMMOVE, MEMSET};
use crate::runtime::Builtin;

/// A run of up to this many bytes moves in words. It is often a record whose fields were just stored or will soon be
/// loaded, and a word can be forwarded where a vector cannot.
const WORDWISE_BYTES: u32 = 32;
/// The largest size for which a stub does not call the C library.
const SHORT_BYTES: u32 = 256;

/// Builds a copy or fill in place, if its size is a small constant. An empty one has no byte to find it out of bounds.
pub(super) fn in_place(b: &mut Builder, op: Op, operands @ [to, what, size]: [Value; 3]) -> bool {
    match b.constant_of(size).map(|size| size.bits() as u32) {
        Some(size @ 1..=WORDWISE_BYTES) => b.bulk_in_pieces(op, [to, what], size, MEMORY, 8),
        Some(1..=Node::MAX_BULK_BYTES) => copy_or_fill(b, op, operands),
        _ => return false,
    }
    true
}

fn copy_or_fill(b: &mut Builder, op: Op, [to, what, size]: [Value; 3]) {
    if op.is_copy() { b.memory_copy(to, what, size, MEMORY) } else { b.memory_fill(to, what, size, MEMORY) }
}

/// Returns from a stub if its run is short but not empty.
fn finish_if_short(b: &mut Builder, op: Op, operands @ [.., size]: [Value; 3]) {
    let last = b.sub(size, 1);
    let is_short = b.lt_u(last, SHORT_BYTES);
    b.if_then(is_short, |b| {
        copy_or_fill(b, op, operands);
        b.ret(&[]);
    });
}

impl Lowering<'_> {
    pub(super) fn memory_copy_stub(&self, b: &mut Builder) {
        let [to, from, size] = [0, 1, 2].map(|index| b.param(index));
        finish_if_short(b, Op::MemoryCopy, [to, from, size]);
        self.check_run(b, to, size);
        self.check_run(b, from, size);
        return_if_empty(b, size);
        self.divert(b, Builtin::LongCopy, [to, from, size]);
        let args = [self.host_address(b, to), self.host_address(b, from), b.extend_u(size)];
        self.finish_in_c(b, MEMMOVE, args);
    }

    pub(super) fn memory_fill_stub(&self, b: &mut Builder) {
        let [to, byte, size] = [0, 1, 2].map(|index| b.param(index));
        finish_if_short(b, Op::MemoryFill, [to, byte, size]);
        self.check_run(b, to, size);
        return_if_empty(b, size);
        self.divert(b, Builtin::LongFill, [to, byte, size]);
        let args = [self.host_address(b, to), byte, b.extend_u(size)];
        self.finish_in_c(b, MEMSET, args);
    }

    /// The C library cannot be interrupted, so a builtin takes a run that is very long or comes after an interrupt.
    /// Leaves the block for the other runs open.
    fn divert(&self, b: &mut Builder, builtin: Builtin, operands @ [.., size]: [Value; 3]) {
        let (diverted, not_long, usual) = (b.label(), b.label(), b.label());
        b.mark_cold(diverted);
        let is_long = b.gt_u(size, BYTES_AT_ONCE as u32);
        b.branch(is_long, diverted, not_long);

        b.bind(not_long);
        let store = self.read(b, Type::I64, Layout::STORE);
        let flag = b.load(Type::I64, store, word(INTERRUPT_FLAG));
        let is_interrupted = b.load(Type::I32, flag, field(0).narrow(Narrow::U8));
        b.branch(is_interrupted, diverted, usual);

        b.bind(diverted);
        self.call_instruction(b, builtin, &operands);
        b.ret(&[]);
        b.bind(usual);
    }

    /// Calls the C function whose address is in this word of the store, and returns.
    fn finish_in_c(&self, b: &mut Builder, function: usize, args: [Value; 3]) {
        let store = self.read(b, Type::I64, Layout::STORE);
        let (code, params) =
            (b.load(Type::I64, store, word(function)), args.map(|arg| b.type_of(arg).unwrap_or_default()));
        b.probe_stack(Builtin::STACK_BYTES);
        b.call_indirect(code, &Signature::new(&params, &[]), &args);
        b.ret(&[]);
    }

    fn check_run(&self, b: &mut Builder, start: Value, size: Value) {
        let (start, size) = (b.extend_u(start), b.extend_u(size));
        let (end, limit) = (b.add(start, size), self.read(b, Type::I64, Layout::MEMORY_BYTES));
        let outside = b.gt_u(end, limit);
        b.trap_if(outside, Trap::MemoryOutOfBounds);
    }

    fn host_address(&self, b: &mut Builder, address: Value) -> Value {
        let (base, offset) = (self.read(b, Type::I64, Layout::MEMORY_BASE), b.extend_u(address));
        b.add(base, offset)
    }
}

fn return_if_empty(b: &mut Builder, size: Value) {
    let is_empty = b.eq(size, 0);
    b.if_then(is_empty, |b| b.ret(&[]));
}
