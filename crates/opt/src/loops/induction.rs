//! Induction variables: the values that change by the same amount on every trip.
//!
//! Only that stride is worked out. A value's first term comes from building its expression again ahead of the loop,
//! with each phi's initial value, which the reducers then simplify.

use std::collections::BTreeMap;

use sheerleg_flow::IdMap;
use sheerleg_ir::{Copying, Function, Op, Value};

use super::InnerLoop;

/// The stride of each value of one loop. It keeps its buffer for the next.
#[derive(Default)]
pub(crate) struct Strides(IdMap<Value, Option<i64>>);

impl Strides {
    /// Finds the strides in a loop. `is_steady` may name further nodes that never change if their operands do not.
    ///
    /// An extension of an induction variable counts as one too, which is true until its operand wraps around. So does
    /// checked arithmetic, until it overflows.
    pub fn find(&mut self, inner: &InnerLoop, mut is_steady: impl FnMut(Value) -> bool) {
        let f = inner.function;
        self.0.resize(self.0.len().max(f.nodes().len()), None);
        for &block in inner.blocks() {
            for phi in f.params(block) {
                self.0[phi] = if block == inner.header() { stride_of_phi(inner, phi) } else { None };
            }
            for value in f.body(block) {
                let has_steady_operands = f.operands(value).iter().all(|&operand| self.is_invariant(inner, operand));
                self.0[value] = match has_steady_operands {
                    true => (is_repeatable(f, value) || is_steady(value)).then_some(0),
                    false => self.stride_of_node(inner, value).map(|stride| f[value].ty.signed(stride as u64)),
                };
            }
        }
    }

    /// How much a value grows on each trip, modulo its width, if that is constant.
    #[inline]
    pub fn of(&self, inner: &InnerLoop, value: Value) -> Option<i64> {
        if inner.defines(value) { self.0[value] } else { Some(0) }
    }

    #[inline]
    pub fn is_invariant(&self, inner: &InnerLoop, value: Value) -> bool {
        self.of(inner, value) == Some(0)
    }

    fn stride_of_node(&self, inner: &InnerLoop, value: Value) -> Option<i64> {
        let (f, node) = (inner.function, &inner.function[value]);
        let of = |operand: Value| self.of(inner, operand);
        let constant = || f[node.y()].constant().map(|constant| constant.ty().signed(constant.bits()));
        let stride = match node.op {
            Op::Add => of(node.x())?.wrapping_add(of(node.y())?),
            Op::Sub => of(node.x())?.wrapping_sub(of(node.y())?),
            Op::CheckedAdd | Op::CheckedSub => constant().and(of(node.x()))?,
            Op::Mul => of(node.x())?.wrapping_mul(constant()?),
            Op::Shl => of(node.x())? << (constant()? as u32 % node.ty.bits()),
            Op::Wrap | Op::ExtendS | Op::ExtendU => of(node.x())?,
            _ => return None,
        };
        // One that stands still only by cancelling, as `i - j` may, could not be built again without its phis.
        (node.ty.signed(stride as u64) != 0).then_some(stride)
    }
}

/// Whether a node gives the same for the same operands, and may as well run ahead of the loop.
#[inline]
fn is_repeatable(f: &Function, value: Value) -> bool {
    f.effects(value).may_move() || f[value].op == Op::DataAddress || f[value].op == Op::GetPinned && !f.sets_pinned()
}

/// The constant that every back edge adds to a header's phi.
fn stride_of_phi(inner: &InnerLoop, phi: Value) -> Option<i64> {
    let f = inner.function;
    let added = |next: Value| {
        let node = &f[next];
        let is_step = matches!(node.op, Op::Add | Op::CheckedAdd | Op::CheckedSub) && node.x() == phi;
        let step = node.ty.signed(is_step.then(|| f[node.y()].constant())??.bits());
        Some(if node.op == Op::CheckedSub { node.ty.signed(step.wrapping_neg() as u64) } else { step })
    };
    let mut strides = inner.back_edges().map(|edge| added(f.argument(edge, phi)));
    strides.next()?.filter(|&first| first != 0 && strides.all(|other| other == Some(first)))
}

/// Builds what values with a stride would be on a loop's first trip. It is for use in a gate of the loop's header.
#[derive(Default)]
pub(crate) struct FirstTrip {
    built: BTreeMap<Value, Value>,
}

impl FirstTrip {
    pub fn value(&mut self, copy: &mut Copying, inner: &InnerLoop, value: Value) -> Value {
        let (f, mut waiting) = (inner.function, vec![value]);
        while let Some(&next) = waiting.last().filter(|&&next| self.lacks(inner, next)) {
            let plain = f[next].op.unchecked();
            let wanted = &f.operands(next)[..if plain.is_some() { 2 } else { f[next].op.arity().unwrap_or(0) }];
            if let Some(&operand) = wanted.iter().find(|&&operand| self.lacks(inner, operand)) {
                waiting.push(operand);
                continue;
            }
            let operands: Vec<_> = wanted.iter().map(|&operand| self.known(copy, inner, operand)).collect();
            let first = match plain {
                Some(op) => copy.builder().binary(op, operands[0], operands[1]),
                None => copy.rebuild(next, &operands),
            };
            self.built.insert(next, first);
            waiting.pop();
        }
        self.known(copy, inner, value)
    }

    fn lacks(&self, inner: &InnerLoop, value: Value) -> bool {
        inner.defines(value) && inner.function[value].op != Op::Param && !self.built.contains_key(&value)
    }

    fn known(&self, copy: &mut Copying, inner: &InnerLoop, value: Value) -> Value {
        match inner.function[value].op {
            _ if !inner.defines(value) => copy.value(value),
            Op::Param => copy.passed(value),
            _ => self.built[&value],
        }
    }
}
