//! The instruction for each vector operation, and the loads that do the work of several nodes.

use sheerleg_ir::Shape::*;
use sheerleg_ir::{Function, Op, ShapedOp, Value, VectorOp};
use wasm_encoder::{InstructionSink, MemArg};

use super::arithmetic::memory_operand;
use super::stack::Item;

/// Whether a node puts a 32-bit or 64-bit scalar in an empty vector. Only the scalar is pushed for it.
pub(super) fn widens_scalar(function: &Function, value: Value) -> bool {
    function
        .shaped(value)
        .is_some_and(|shaped| shaped == VectorOp::Replace.on(shaped.shape) && shaped.shape.lane_bits() >= 32)
        && function.vector_constant(function[value].x()) == Some(0)
}

pub(super) fn operation(sink: &mut InstructionSink, function: &Function, value: Value) {
    let shaped = function[value].shaped();
    if shaped.op == VectorOp::Shuffle {
        sink.i8x16_shuffle(function.vector_constant(function[value].z()).expect("a pattern is constant").to_le_bytes());
    } else if widens_scalar(function, value) {
        instruction(sink, VectorOp::Splat.on(shaped.shape));
        sink.v128_const(shaped.shape.lane_mask().into()).v128_and();
    } else {
        instruction(sink, shaped);
    }
}

/// Writes one instruction for a load and the items after it, if there is one. Gives how many of those it covers.
pub(super) fn fused_load(sink: &mut InstructionSink, function: &Function, load: Value, rest: &[Item]) -> Option<usize> {
    let user = |index: usize, operand: Value| match *rest.get(index)? {
        Item::Run(user) if function.operands(user).last() == Some(&operand) => Some((user, function.shaped(user)?)),
        _ => None,
    };
    let (node, (first, shaped)) = (&function[load], user(0, load)?);
    let (bits, place) = (shaped.shape.lane_bits(), memory_operand(node.ty, node.access()));
    if node.op != Op::MemoryLoad || node.access().bits(node.ty) != bits {
        return None;
    }
    let is_widened = widens_scalar(function, first);
    let extension = user(1, first).map(|(_, second)| second).filter(|_| is_widened && bits == 64);
    if extension.is_some_and(|shaped| extending_load(sink, shaped, place)) {
        return Some(2);
    }
    match (shaped.op, bits) {
        (_, 32) if is_widened => sink.v128_load32_zero(place),
        _ if is_widened => sink.v128_load64_zero(place),
        (VectorOp::Splat, 8) => sink.v128_load8_splat(place),
        (VectorOp::Splat, 16) => sink.v128_load16_splat(place),
        (VectorOp::Splat, 32) => sink.v128_load32_splat(place),
        (VectorOp::Splat, _) => sink.v128_load64_splat(place),
        _ => return None,
    };
    Some(1)
}

macro_rules! instructions {
    (
        plain { $($op:ident: $($shape:ident $plain:ident),*;)* }
        any_shape { $($bitwise_op:ident: $bitwise:ident;)* }
        with_lane { $($lane_op:ident: $($lane_shape:ident $with_lane:ident),*;)* }
        extending_loads { $($extend:ident: $($wide:ident $load:ident),*;)* }
    ) => {
        fn instruction(sink: &mut InstructionSink, shaped: ShapedOp) {
            match (shaped.op, shaped.shape) {
                $($((VectorOp::$op, $shape) => sink.$plain(),)*)*
                $((VectorOp::$bitwise_op, _) => sink.$bitwise(),)*
                $($((VectorOp::$lane_op, $lane_shape) => sink.$with_lane(shaped.lane),)*)*
                _ => unreachable!("the builder makes no `{shaped}`"),
            };
        }

        /// Writes the load that also does this operation, and says whether there is one.
        fn extending_load(sink: &mut InstructionSink, shaped: ShapedOp, place: MemArg) -> bool {
            match (shaped.op, shaped.shape) {
                $($((VectorOp::$extend, $wide) => sink.$load(place),)*)*
                _ => return false,
            };
            true
        }
    };
}

crate::with_vector_instructions!(instructions);
