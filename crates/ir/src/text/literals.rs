//! Numbers as text, in both directions, with every bit kept.

use std::fmt;

use super::lexer::{Cursor, Kind, Parsed};
use crate::{Datum, Shape, Type};

/// The masks of a float's sign, exponent and fraction.
fn float_fields(ty: Type) -> (u64, u64, u64) {
    let digits = if ty == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let (sign, fraction) = (1 << (ty.bits() - 1), (1 << (digits - 1)) - 1);
    (sign, (sign - 1) & !fraction, fraction)
}

fn quiet_bit(fraction: u64) -> u64 {
    fraction / 2 + 1
}

pub(super) fn write(f: &mut fmt::Formatter, datum: Datum) -> fmt::Result {
    let (ty, bits) = (datum.ty(), datum.bits());
    if ty == Type::V128 {
        return super::vectors::write(f, datum.wide_bits(), Shape::I32x4);
    } else if !ty.is_float() {
        return write!(f, "{datum}");
    }
    let (sign, exponent, fraction) = float_fields(ty);
    let (minus, payload) = (if bits & sign != 0 { "-" } else { "" }, bits & fraction);
    match (bits & exponent == exponent && payload != 0, ty) {
        (true, _) if payload == quiet_bit(fraction) => write!(f, "{minus}nan"),
        (true, _) => write!(f, "{minus}nan({payload:#x})"),
        (false, Type::F32) => write!(f, "{:?}", f32::from_bits(bits as u32)),
        (false, _) => write!(f, "{:?}", f64::from_bits(bits)),
    }
}

fn integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).replace('_', "");
    let magnitude = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    magnitude.ok().map(|magnitude| i128::from(magnitude) * if text.starts_with('-') { -1 } else { 1 })
}

impl Cursor<'_> {
    /// Reads a whole number from 0 to `most`.
    pub fn count(&mut self, most: u64) -> Parsed<u64> {
        match self.take(|text| integer(text).and_then(|n| u64::try_from(n).ok()).filter(|&n| n <= most)) {
            Some(count) => Ok(count),
            None => self.expected(format_args!("a number from 0 to {most}")),
        }
    }

    pub fn literal(&mut self, ty: Type) -> Parsed<Datum> {
        if ty == Type::V128 {
            return self.vector().map(Datum::from);
        } else if self.next.kind != Kind::Number {
            return self.expected("a number");
        }
        let token = self.advance();
        let bits = if !ty.is_float() {
            let range = -(1 << (ty.bits() - 1))..=i128::from(ty.mask());
            integer(token.text).filter(|number| range.contains(number)).map(|number| number as u64)
        } else {
            self.float(token.text, ty)?
        };
        match bits {
            Some(bits) => Ok(Datum::new(ty, bits)),
            None => self.error(token, format!("{token} is not a number that {ty} can hold")),
        }
    }

    fn float(&mut self, text: &str, ty: Type) -> Parsed<Option<u64>> {
        let (sign, exponent, fraction) = float_fields(ty);
        let magnitude = match text.strip_prefix(['-', '+']).unwrap_or(text) {
            "inf" => Some(exponent),
            "nan" if self.eat("(") => {
                let payload = self.count(fraction)?;
                self.expect(")")?;
                (payload != 0).then_some(exponent | payload)
            }
            "nan" => Some(exponent | quiet_bit(fraction)),
            digits => {
                let digits = digits.replace('_', "");
                let bits = match ty {
                    Type::F32 => digits.parse().map(|number: f32| number.to_bits().into()),
                    _ => digits.parse().map(f64::to_bits),
                };
                bits.ok().filter(|bits| bits & exponent != exponent)
            }
        };
        Ok(magnitude.map(|bits| if text.starts_with('-') { bits | sign } else { bits }))
    }
}
