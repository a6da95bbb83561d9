//! A script's arguments and expected results.

use anyhow::{Result, bail, ensure};
use sheerleg::{Datum, Shape, Type};
use sheerleg_wasm::{ExternRef, Store, Val};
use wast::core::{AbstractHeapType, HeapType, NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::{WastArg, WastRet};

use crate::numbers::{show, to_datum, to_val};

const UNSUPPORTED: &str = "only numbers, vectors, funcref and externref are supported as values";

pub fn argument(store: &mut Store, arg: &WastArg) -> Result<Val> {
    let WastArg::Core(arg) = arg else { bail!(UNSUPPORTED) };
    Ok(match *arg {
        WastArgCore::I32(number) => Val::I32(number),
        WastArgCore::I64(number) => Val::I64(number),
        WastArgCore::F32(number) => Val::F32(f32::from_bits(number.bits)),
        WastArgCore::F64(number) => Val::F64(f64::from_bits(number.bits)),
        WastArgCore::V128(ref vector) => Val::V128(u128::from_le_bytes(vector.to_le_bytes())),
        WastArgCore::RefNull(ty) => null(ty)?,
        WastArgCore::RefExtern(number) => Val::ExternRef(Some(ExternRef::new(store, number)?)),
        _ => bail!(UNSUPPORTED),
    })
}

pub fn compare(store: &Store, expected: &[WastRet], found: &[Val]) -> Result<()> {
    ensure!(expected.len() == found.len(), "expected {} results, but got ({})", expected.len(), list(found));
    for (expected, &value) in expected.iter().zip(found) {
        let WastRet::Core(expected) = expected else { bail!(UNSUPPORTED) };
        if let Some(wanted) = mismatch(store, expected, value)? {
            bail!("expected {wanted}, but got {}", describe(value));
        }
    }
    Ok(())
}

pub fn list(values: &[Val]) -> String {
    values.iter().map(|&value| describe(value)).collect::<Vec<_>>().join(", ")
}

/// What was expected, unless the value is that.
fn mismatch(store: &Store, expected: &WastRetCore, value: Val) -> Result<Option<String>> {
    let unless = |holds: bool, wanted: &str| (!holds).then(|| wanted.to_owned());
    let exactly = |wanted: Datum| (to_datum(value) != Some(wanted)).then(|| describe(to_val(wanted)));
    Ok(match *expected {
        WastRetCore::I32(number) => exactly(number.into()),
        WastRetCore::I64(number) => exactly(number.into()),
        WastRetCore::F32(NanPattern::Value(number)) => exactly(Datum::new(Type::F32, number.bits.into())),
        WastRetCore::F64(NanPattern::Value(number)) => exactly(Datum::new(Type::F64, number.bits)),
        WastRetCore::F32(ref pattern) => nan_mismatch(pattern, Datum::new(Type::F32, 0x7fc << 20), value),
        WastRetCore::F64(ref pattern) => nan_mismatch(pattern, Datum::new(Type::F64, 0x7ff8 << 48), value),
        WastRetCore::V128(ref pattern) => vector_mismatch(store, pattern, value)?,
        WastRetCore::RefNull(Some(ty)) => unless(value == null(ty)?, &show(null(ty)?)),
        WastRetCore::RefNull(None) => unless(matches!(value, Val::FuncRef(None) | Val::ExternRef(None)), "null"),
        // An index names no module, and the function may belong to any. So it is not compared, as in Wasmtime.
        WastRetCore::RefFunc(_) => unless(matches!(value, Val::FuncRef(Some(_))), "a function"),
        WastRetCore::RefExtern(None) => unless(matches!(value, Val::ExternRef(Some(_))), "an externref"),
        WastRetCore::RefExtern(Some(number)) => {
            let object = if let Val::ExternRef(Some(reference)) = value { Some(reference.data(store)?) } else { None };
            unless(object.and_then(|object| object.downcast_ref()) == Some(&number), &format!("externref {number}"))
        }
        _ => bail!(UNSUPPORTED),
    })
}

fn vector_mismatch(store: &Store, pattern: &V128Pattern, value: Val) -> Result<Option<String>> {
    let unsigned = |shape: Shape, lane: i32| WastRetCore::I32(lane & shape.lane_mask() as i32);
    let (shape, lanes): (_, Vec<_>) = match pattern {
        V128Pattern::I8x16(lanes) => (Shape::I8x16, lanes.map(|lane| unsigned(Shape::I8x16, lane.into())).into()),
        V128Pattern::I16x8(lanes) => (Shape::I16x8, lanes.map(|lane| unsigned(Shape::I16x8, lane.into())).into()),
        V128Pattern::I32x4(lanes) => (Shape::I32x4, lanes.map(WastRetCore::I32).into()),
        V128Pattern::I64x2(lanes) => (Shape::I64x2, lanes.map(WastRetCore::I64).into()),
        V128Pattern::F32x4(lanes) => (Shape::F32x4, lanes.map(WastRetCore::F32).into()),
        V128Pattern::F64x2(lanes) => (Shape::F64x2, lanes.map(WastRetCore::F64).into()),
    };
    let Val::V128(vector) = value else { return Ok(Some("a v128".into())) };
    for (index, lane) in (0..).zip(&lanes) {
        if let Some(wanted) = mismatch(store, lane, to_val(Datum::new(shape.lane_type(), shape.lane(vector, index))))? {
            return Ok(Some(format!("{wanted} in lane {index} of an {}", shape.name())));
        }
    }
    Ok(None)
}

/// A canonical NaN has just the bits of `quiet`, and either sign. An arithmetic one has at least those.
fn nan_mismatch<T>(pattern: &NanPattern<T>, quiet: Datum, value: Val) -> Option<String> {
    let (mask, kind) = match pattern {
        NanPattern::CanonicalNan => (quiet.ty().mask() >> 1, "canonical"),
        _ => (quiet.bits(), "arithmetic"),
    };
    let masked = to_datum(value).map(|found| Datum::new(found.ty(), found.bits() & mask));
    (masked != Some(quiet)).then(|| format!("{} nan:{kind}", quiet.ty()))
}

fn null(ty: HeapType) -> Result<Val> {
    match ty {
        HeapType::Abstract { ty: AbstractHeapType::Func, shared: false } => Ok(Val::FuncRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Extern, shared: false } => Ok(Val::ExternRef(None)),
        _ => bail!(UNSUPPORTED),
    }
}

fn describe(value: Val) -> String {
    to_datum(value).map_or_else(|| show(value), |number| format!("{number:?}"))
}
