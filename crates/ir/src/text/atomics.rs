//! Reads atomic accesses.

use super::body::Body;
use super::lexer::{Parsed, Token};
use super::narrow_named;
use crate::{Op, Type, Value};

impl Body<'_, '_> {
    pub(super) fn atomic(&mut self, op: Op, token: Token, stated: Option<Type>) -> Parsed<Option<Value>> {
        let mut operands = vec![self.operand(Some(Type::I64))?];
        let mut ty = stated;
        while Some(operands.len()) < op.arity() {
            self.cursor.expect(",")?;
            let operand = self.operand(ty)?;
            ty = self.builder.type_of(operand);
            operands.push(operand);
        }
        let Some(ty) = ty else {
            return self
                .cursor
                .error(token, format!("{token} needs its result's type, as in `x: i64 = atomic_load p`"));
        };
        let narrow =
            self.cursor.eat(",").then(|| self.cursor.require("a width such as `u8`", narrow_named)).transpose()?;
        Ok(Some(self.builder.atomic(op, ty, &operands, narrow)).filter(|_| op != Op::AtomicStore))
    }
}
