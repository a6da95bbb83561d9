//! Vector constants and operations as text.

use std::fmt;

use super::body::Body;
use super::lexer::{Cursor, Parsed};
use crate::{Shape, ShapedOp, Value, VectorOp};

fn shape_named(text: &str) -> Option<Shape> {
    Shape::ALL.into_iter().find(|shape| shape.name() == text)
}

/// Recognizes a name such as `add.i32x4`.
pub(super) fn operation_named(text: &str) -> Option<ShapedOp> {
    let (name, shape) = text.split_once('.')?;
    Some(VectorOp::ALL.iter().find(|op| op.name() == name)?.on(shape_named(shape)?))
}

/// Writes a constant as lanes of an integer shape.
pub(super) fn write(f: &mut fmt::Formatter, bits: u128, shape: Shape) -> fmt::Result {
    write!(f, "{}(", shape.name())?;
    for index in 0..shape.lanes() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        match shape.lane(bits, index) {
            small @ ..256 => write!(f, "{small}")?,
            large => write!(f, "{large:#x}")?,
        }
    }
    f.write_str(")")
}

impl Cursor<'_> {
    pub fn at_vector(mut self) -> bool {
        self.take(shape_named).is_some() && self.eat("(")
    }

    /// Reads a constant such as `f64x2(0.5, 1)`.
    pub fn vector(&mut self) -> Parsed<u128> {
        let (token, shape) = (self.next, self.require("a vector such as `i32x4(1, 2, 3, 4)`", shape_named)?);
        self.expect("(")?;
        let lanes = self.list(|cursor| {
            let (token, lane) = (cursor.next, cursor.literal(shape.lane_type())?);
            let (most, number) = (i128::from(shape.lane_mask()), lane.ty().signed(lane.bits()).into());
            match (-most / 2 - 1..=most).contains(&number) {
                true => Ok(lane.bits()),
                false => cursor.error(token, format!("{token} does not fit a lane of {}", shape.name())),
            }
        })?;
        if lanes.len() != usize::from(shape.lanes()) {
            return self.error(token, format!("{token} has {} lanes, not {}", shape.lanes(), lanes.len()));
        }
        Ok(shape.collect(|index| lanes[usize::from(index)]))
    }
}

impl Body<'_, '_> {
    /// Reads the operands of a vector operation, and then its lane if it has one.
    pub fn vector_operation(&mut self, mut shaped: ShapedOp) -> Parsed<Value> {
        let mut operands = Vec::new();
        for &ty in shaped.operands() {
            if !operands.is_empty() {
                self.cursor.expect(",")?;
            }
            operands.push(self.operand(Some(ty))?);
        }
        if shaped.op.has_lane() {
            self.cursor.expect(",")?;
            self.cursor.expect("lane")?;
            shaped.lane = self.cursor.count(u64::from(shaped.shape.lanes()) - 1)? as u8;
        }
        Ok(self.builder.vector(shaped, &operands))
    }
}
