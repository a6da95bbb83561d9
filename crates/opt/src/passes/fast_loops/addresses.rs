//! Strength reduction: gives each address that walks through memory a form that costs no instruction of its own.
//!
//! Accesses that start from the same base with the same stride make one stream, and differ only in a constant. A stream
//! whose stride an addressing mode can scale counts from the trip number. Any other gets a pointer of its own.

use sheerleg_ir::{Builder, Copying, Datum, Op, Type, Value, Variable};

use crate::loops::{FirstTrip, InnerLoop};

/// How many nodes deep constants are taken out of an address.
const DEPTH: u32 = 4;

struct Stream {
    base: Value,
    stride: i64,
    pointer: Option<Variable>,
}

/// The streams of one fast loop.
#[derive(Default)]
pub(super) struct Streams {
    streams: Vec<Stream>,
    /// Each access with its stream and its constant.
    accesses: Vec<(Value, usize, i64)>,
    /// A variable for each access that may come to need a pointer.
    pub spare_pointers: Vec<(Value, Variable)>,
}

pub(super) fn is_scale(stride: i64) -> bool {
    matches!(stride, 1 | 2 | 4 | 8)
}

impl Streams {
    /// Adds an access, in the gate before the loop.
    pub fn add(&mut self, copy: &mut Copying, inner: &InnerLoop, first: &mut FirstTrip, access: Value, stride: i64) {
        let (base, constant) = split(copy, inner, first, inner.function[access].x(), DEPTH);
        let known = self.streams.iter().position(|stream| (stream.base, stream.stride) == (base, stride));
        self.accesses.push((access, known.unwrap_or(self.streams.len()), constant));
        if known.is_none() {
            let pointer = self.spare_pointers.iter().find(|spare| spare.0 == access).map(|spare| spare.1);
            pointer.inspect(|&pointer| copy.builder().set(pointer, base));
            self.streams.push(Stream { base, stride, pointer });
        }
    }

    /// Builds the address of an access, so many trips past the one that `counter` numbers.
    pub fn address(&self, b: &mut Builder, access: Value, counter: Variable, trips: usize) -> Value {
        let &(_, stream, constant) = self.accesses.iter().find(|known| known.0 == access).expect("the gate added it");
        let Stream { base, stride, pointer } = self.streams[stream];
        let start = match pointer {
            Some(pointer) => b.get(pointer),
            None => {
                let counter = b.get(counter);
                advanced(b, base, counter, stride)
            }
        };
        plus(b, start, constant.wrapping_add(stride.wrapping_mul(trips as i64)))
    }

    /// Moves each pointer on by so many trips.
    pub fn advance(&self, b: &mut Builder, trips: usize) {
        for (stream, pointer) in self.streams.iter().filter_map(|stream| Some((stream, stream.pointer?))) {
            let before = b.get(pointer);
            let after = plus(b, before, stream.stride.wrapping_mul(trips as i64));
            b.set(pointer, after);
        }
    }
}

/// `start + trips * stride`, in the type of `start`.
pub(super) fn advanced(b: &mut Builder, start: Value, trips: Value, stride: i64) -> Value {
    let ty = b.type_of(start).unwrap_or(Type::I64);
    let (trips, stride) = (b.reinterpreted(trips, ty), b.constant(Datum::new(ty, stride as u64)));
    let distance = b.mul(trips, stride);
    b.add(start, distance)
}

pub(super) fn plus(b: &mut Builder, value: Value, constant: i64) -> Value {
    let constant = b.constant(Datum::new(b.type_of(value).unwrap_or(Type::I64), constant as u64));
    b.add(value, constant)
}

/// A value on the first trip, as a sum of something that has no constant term, and a constant.
fn split(copy: &mut Copying, inner: &InnerLoop, first: &mut FirstTrip, value: Value, depth: u32) -> (Value, i64) {
    let (f, node) = (inner.function, &inner.function[value]);
    let is_linear = node.op == Op::Add || matches!(node.op, Op::Shl | Op::Mul) && f[node.y()].op == Op::Const;
    if depth == 0 || !is_linear || !inner.defines(value) {
        let (whole, b) = (first.value(copy, inner, value), copy.builder());
        let Some(number) = b.constant_of(whole) else { return (whole, 0) };
        return (b.constant(Datum::new(node.ty, 0)), node.ty.signed(number.bits()));
    }
    let [(x, a), (y, c)] = [node.x(), node.y()].map(|operand| split(copy, inner, first, operand, depth - 1));
    let b = copy.builder();
    if node.op == Op::Add {
        return (b.add(x, y), a.wrapping_add(c));
    }
    let factor = if node.op == Op::Shl { 1 << (c as u32 % node.ty.bits()) } else { c };
    let scale = b.constant(Datum::new(node.ty, factor as u64));
    (b.mul(x, scale), a.wrapping_mul(factor))
}
