//! The instruction for each type, constant, arithmetic operation and access.

use sheerleg_ir::Narrow::*;
use sheerleg_ir::Type::*;
use sheerleg_ir::{Access, Datum, Narrow, Op, Type};
use wasm_encoder::{HeapType, Ieee32, Ieee64, InstructionSink, MemArg, MemArgTarget, ValType};

use crate::{Error, Target};

pub(super) fn val_type(ty: Type) -> ValType {
    match ty {
        I32 => ValType::I32,
        I64 => ValType::I64,
        F32 => ValType::F32,
        F64 => ValType::F64,
        V128 => ValType::V128,
        Ref => ValType::EXTERNREF,
        FuncRef => ValType::FUNCREF,
    }
}

pub(super) fn constant(sink: &mut InstructionSink, constant: Datum) -> Result<(), Error> {
    match (constant.ty(), constant.bits()) {
        (I32, bits) => sink.i32_const(bits as i32),
        (I64, bits) => sink.i64_const(bits as i64),
        (F32, bits) => sink.f32_const(Ieee32::new(bits as u32)),
        (F64, bits) => sink.f64_const(Ieee64::new(bits)),
        (V128, _) => sink.v128_const(constant.wide_bits() as i128),
        (Ref, 0) => sink.ref_null(HeapType::EXTERN),
        (FuncRef, 0) => sink.ref_null(HeapType::FUNC),
        (ty, _) => return Err(Target::Wasm.lacks(format!("a `const` {ty} that is not null"))),
    };
    Ok(())
}

pub(super) fn select(sink: &mut InstructionSink, ty: Type) {
    match val_type(ty) {
        reference @ ValType::Ref(_) => sink.typed_select(reference),
        _ => sink.select(),
    };
}

/// Pushes whether the value on the stack is zero or null.
pub(super) fn is_zero(sink: &mut InstructionSink, ty: Type) {
    match ty {
        I32 => sink.i32_eqz(),
        I64 => sink.i64_eqz(),
        _ => sink.ref_is_null(),
    };
}

/// The IR knows no alignment, so the hint is the natural one. A wrong hint never changes a result.
pub(super) fn memory_operand(ty: Type, access: Access) -> MemArg {
    MemArg {
        offset: access.offset.into(),
        align: (access.bits(ty) / 8).ilog2(),
        target: MemArgTarget::Memory(0),
        ordering: None,
    }
}

macro_rules! instructions {
    (
        binary { $($binary:ident: $($operands:ident $combine:ident),*;)* }
        unary { $($unary:ident: $($from:ident $to:ident $apply:ident),*;)* }
        loads { $($loaded:ident: $($load_width:pat => $load:ident),*;)* }
        stores { $($stored:ident: $($store_width:pat => $store:ident),*;)* }
    ) => {
        pub(super) fn operation(sink: &mut InstructionSink, op: Op, from: Type, to: Type) -> Result<(), Error> {
            match (op, from, to) {
                $($((Op::$binary, $operands, _) => sink.$combine(),)*)*
                $($((Op::$unary, $from, $to) => sink.$apply(),)*)*
                _ => return Err(Target::Wasm.lacks(format!("`{}` on {from}", op.name()))),
            };
            Ok(())
        }

        pub(super) fn access(sink: &mut InstructionSink, op: Op, ty: Type, access: Access) -> Result<(), Error> {
            let place = memory_operand(ty, access);
            let unsigned = [U8, U16, U32].into_iter().find(|width| Some(width.bits()) == access.narrow.map(Narrow::bits));
            match (op, ty, access.narrow, unsigned) {
                $($((Op::Load | Op::MemoryLoad, $loaded, $load_width, _) => sink.$load(place),)*)*
                $($((Op::Store | Op::MemoryStore, $stored, _, $store_width) => sink.$store(place),)*)*
                _ => return Err(Target::Wasm.lacks(format!("`{}` on {ty}", op.name()))),
            };
            Ok(())
        }
    };
}

crate::with_scalar_instructions!(instructions);
