//! `memory.copy` and `memory.fill`, whose sizes are mostly small.
//!
//! A short run is covered by a few pieces that may overlap. A copy loads them all before it stores any, so its two
//! runs may overlap too.

use sheerleg::{Access, Builder, Narrow, Signature, Trap, Type, Value};

use super::{Lowering, MEMORY, field, word};
use crate::layout::{BYTES_AT_ONCE, INTERRUPT_FLAG, Layout, MEMMOVE, MEMSET};
use crate::runtime::Builtin;

/// The largest constant size that is expanded in place.
const INLINE_BYTES: u32 = 64;
const WIDEST_PIECE: u32 = 8;
const MOST_PIECES: usize = (INLINE_BYTES / WIDEST_PIECE) as usize;
/// The largest size for which a stub does not call the C library.
const SHORT_BYTES: u32 = 32;

/// Expands a copy, if its size is a small constant.
pub(super) fn copy_inline(b: &mut Builder, [to, from, size]: [Value; 3]) -> bool {
    inline_size(b, size).map(|size| copy_runs(b, &[(to, from)], size)).is_some()
}

/// Expands a fill, if its size is a small constant.
pub(super) fn fill_inline(b: &mut Builder, [to, byte, size]: [Value; 3]) -> bool {
    inline_size(b, size).map(|size| fill_runs(b, &[to], byte, size)).is_some()
}

/// An empty run has no piece to find it out of bounds.
fn inline_size(b: &Builder, size: Value) -> Option<u32> {
    b.constant_of(size).map(|size| size.bits() as u32).filter(|size| (1..=INLINE_BYTES).contains(size))
}

impl Lowering<'_> {
    pub(super) fn memory_copy_stub(&self, b: &mut Builder) {
        let [to, from, size] = [0, 1, 2].map(|index| b.param(index));
        self.check_run(b, to, size);
        self.check_run(b, from, size);
        by_size(b, size, |b, half, rest| {
            let second = (b.add(to, rest), b.add(from, rest));
            copy_runs(b, &[(to, from), second], half);
        });
        self.divert(b, Builtin::LongCopy, [to, from, size]);
        let args = [self.host_address(b, to), self.host_address(b, from), b.extend_u(size)];
        self.finish_in_c(b, MEMMOVE, args);
    }

    pub(super) fn memory_fill_stub(&self, b: &mut Builder) {
        let [to, byte, size] = [0, 1, 2].map(|index| b.param(index));
        self.check_run(b, to, size);
        by_size(b, size, |b, half, rest| {
            let second = b.add(to, rest);
            fill_runs(b, &[to, second], byte, half);
        });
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

/// Returns from the function if the size is short, after `cover` has dealt with two runs of `half` bytes that lie
/// `rest` bytes apart. Leaves the block for longer sizes open.
fn by_size(b: &mut Builder, size: Value, cover: impl Fn(&mut Builder, u32, Value)) {
    let (long, short, limit) = (b.label(), b.label(), b.constant(SHORT_BYTES));
    let is_long = b.gt_u(size, limit);
    b.branch(is_long, long, short);
    b.bind(short);
    for half in (0..SHORT_BYTES.ilog2()).rev().map(|bits| 1u32 << bits) {
        let (fits, shorter, least) = (b.label(), b.label(), b.constant(half));
        let is_enough = b.ge_u(size, least);
        b.branch(is_enough, fits, shorter);
        b.bind(fits);
        let rest = b.sub(size, least);
        cover(b, half, rest);
        b.ret(&[]);
        b.bind(shorter);
    }
    b.ret(&[]);
    b.bind(long);
}

fn copy_runs(b: &mut Builder, runs: &[(Value, Value)], size: u32) {
    let accesses = runs.iter().flat_map(|&(to, from)| pieces(size).map(move |access| (to, from, access)));
    let mut values = [Value::NONE; MOST_PIECES];
    for (value, (_, from, access)) in values.iter_mut().zip(accesses.clone()) {
        *value = b.memory_load(Type::I64, from, access);
    }
    for (value, (to, _, access)) in values.into_iter().zip(accesses) {
        b.memory_store(to, value, access);
    }
}

fn fill_runs(b: &mut Builder, runs: &[Value], byte: Value, size: u32) {
    let (mask, ones) = (b.constant(0xff), b.constant(u64::from_le_bytes([1; 8])));
    let byte = b.and(byte, mask);
    let wide = b.extend_u(byte);
    let pattern = b.mul(wide, ones);
    for &to in runs {
        pieces(size).for_each(|access| b.memory_store(to, pattern, access));
    }
}

/// Covers a run from its end down, so that if any store is out of bounds the first one is, and nothing is written.
fn pieces(size: u32) -> impl Iterator<Item = Access> + Clone {
    let width = WIDEST_PIECE.min(1 << size.ilog2());
    let narrow = [Narrow::U8, Narrow::U16, Narrow::U32].get(width.ilog2() as usize).copied();
    let offsets = (0..size.div_ceil(width)).rev().map(move |index| (index * width).min(size - width));
    offsets.map(move |offset| Access { offset, narrow, class: MEMORY })
}
