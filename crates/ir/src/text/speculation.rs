//! Reads the operations of speculation.

use super::body::Body;
use super::lexer::Parsed;
use crate::{FrameState, Op, Type, Value};

impl Body<'_, '_> {
    /// Reads the operands of an operation for which [`Op::is_speculative`] holds, and gives its result, if any.
    pub fn speculation(&mut self, op: Op, stated: Option<Type>) -> Parsed<Option<Value>> {
        Ok(Some(match op {
            Op::FrameState => self.frame_state()?.0,
            Op::IsRetired => self.builder.is_retired(),
            Op::AddressOf => self.operand(Some(Type::Ref)).map(|x| self.builder.address_of(x))?,
            Op::ReferenceAt => self.operand(Some(Type::I64)).map(|x| self.builder.reference_at(x))?,
            Op::Guard => {
                let (condition, (state, reason)) = (self.operand(Some(Type::I32))?, self.exit()?);
                self.builder.guard(condition, state, reason);
                return Ok(None);
            }
            _ => {
                let ((x, y), (state, reason)) = (self.pair(stated)?, self.exit()?);
                self.builder.checked(op, x, y, state, reason)
            }
        }))
    }

    fn frame_state(&mut self) -> Parsed<FrameState> {
        let function = self.cursor.count(u32::MAX.into())? as u32;
        self.cursor.expect(",")?;
        let position = self.cursor.count(u32::MAX.into())? as u32;
        self.cursor.expect(",")?;
        self.cursor.expect("(")?;
        let values = self.arguments(&[])?;
        let parent = self.cursor.eat(",").then(|| self.state()).transpose()?;
        Ok(self.builder.frame_state(function, position, &values, parent))
    }

    /// Reads `, state, reason`.
    fn exit(&mut self) -> Parsed<(FrameState, u16)> {
        self.cursor.expect(",")?;
        let state = self.state()?;
        self.cursor.expect(",")?;
        Ok((state, self.cursor.count(u16::MAX.into())? as u16))
    }

    fn state(&mut self) -> Parsed<FrameState> {
        self.operand(Some(Type::I64)).map(FrameState)
    }
}
