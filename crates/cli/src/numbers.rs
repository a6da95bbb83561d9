//! Numbers on the command line, and their passage to and from WebAssembly values.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use sheerleg::{Datum, Type};
use sheerleg_wasm::{Val, ValType};

/// Reads one argument for each parameter of a function.
pub fn parse_arguments(function: &str, params: &[Type], args: &[OsString]) -> Result<Vec<Datum>> {
    let types: Vec<_> = params.iter().map(|ty| ty.name()).collect();
    let (wanted, given) = (types.join(", "), args.len());
    ensure!(params.len() == given, "`{function}` takes ({wanted}), but the number of arguments given is {given}");
    let values = params.iter().zip(args).zip(1..).map(|((&ty, arg), place): (_, u32)| {
        let text = arg.to_string_lossy();
        let article = if ty.name().starts_with(['i', 'f']) { "an" } else { "a" };
        parse(ty, text.trim())
            .with_context(|| format!("argument {place} of `{function}` must be {article} {ty}, not {text:?}"))
    });
    values.collect()
}

/// An integer may be decimal or hexadecimal, and in its type's signed or unsigned range.
fn parse(ty: Type, text: &str) -> Option<Datum> {
    match ty {
        Type::F32 => text.parse::<f32>().ok().map(Datum::from),
        Type::F64 => text.parse::<f64>().ok().map(Datum::from),
        Type::V128 => {
            let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
            hexadecimal.map_or_else(|| text.parse(), |digits| u128::from_str_radix(digits, 16)).ok().map(Datum::from)
        }
        Type::I32 | Type::I64 | Type::Ref | Type::FuncRef => {
            let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
            let hexadecimal = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X"));
            let magnitude = hexadecimal.map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
            let number = sign * i128::from(magnitude.ok()?);
            (-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(&number).then(|| Datum::new(ty, number as u64))
        }
    }
}

pub fn number_type(ty: ValType) -> Option<Type> {
    match ty {
        ValType::I32 => Some(Type::I32),
        ValType::I64 => Some(Type::I64),
        ValType::F32 => Some(Type::F32),
        ValType::F64 => Some(Type::F64),
        ValType::V128 => Some(Type::V128),
        _ => None,
    }
}

pub fn to_val(number: Datum) -> Val {
    match number.ty() {
        Type::I32 => Val::I32(number.bits() as i32),
        Type::I64 | Type::Ref | Type::FuncRef => Val::I64(number.bits() as i64),
        Type::V128 => Val::V128(number.wide_bits()),
        Type::F32 => Val::F32(f32::from_bits(number.bits() as u32)),
        Type::F64 => Val::F64(f64::from_bits(number.bits())),
    }
}

pub fn to_datum(value: Val) -> Option<Datum> {
    match value {
        Val::I32(number) => Some(number.into()),
        Val::I64(number) => Some(number.into()),
        Val::F32(number) => Some(number.into()),
        Val::F64(number) => Some(number.into()),
        Val::V128(vector) => Some(vector.into()),
        _ => None,
    }
}

/// A number, or a reference as `<funcref>` or `<null funcref>`.
pub fn show(value: Val) -> String {
    let null = if value == Val::zero(value.ty()) { "null " } else { "" };
    to_datum(value).map_or_else(|| format!("<{null}{}>", value.ty()), |number| number.to_string())
}
