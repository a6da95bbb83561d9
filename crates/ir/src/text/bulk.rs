//! Reads copies, fills and comparisons of bytes.

use super::body::Body;
use super::lexer::Parsed;
use crate::{AliasClass, Builder, Op, Type, Value};

type Method = fn(&mut Builder, Value, Value, Value, AliasClass) -> Value;

/// Each has its name, the type of its operands, and the method that spells it out.
const COMPARISONS: [(&str, Type, Method); 4] = [
    ("compare_bytes", Type::I64, Builder::compare_bytes),
    ("equal_bytes", Type::I64, Builder::equal_bytes),
    ("memory_compare", Type::I32, Builder::memory_compare),
    ("memory_equal", Type::I32, Builder::memory_equal),
];

impl Body<'_, '_> {
    pub(super) fn bulk(&mut self, op: Op) -> Parsed<()> {
        let ([to, what, size], class) = self.runs(op.bulk_operand_types())?;
        self.builder.bulk(op, [to, what], size, class);
        Ok(())
    }

    /// Reads a comparison, if one comes next.
    pub(super) fn comparison_of_bytes(&mut self) -> Parsed<Option<Value>> {
        let Some((_, ty, method)) = self.cursor.take(|text| COMPARISONS.into_iter().find(|row| row.0 == text)) else {
            return Ok(None);
        };
        let ([x, y, size], class) = self.runs([ty; 2])?;
        Ok(Some(method(self.builder, x, y, size, class)))
    }

    fn runs(&mut self, [address, second]: [Type; 2]) -> Parsed<([Value; 3], AliasClass)> {
        let operands =
            [self.operand_and_comma(address)?, self.operand_and_comma(second)?, self.operand(Some(address))?];
        if !self.cursor.eat(",") {
            return Ok((operands, AliasClass::ANY));
        }
        self.cursor.expect("class")?;
        Ok((operands, AliasClass(self.cursor.count(u8::MAX.into())? as u8)))
    }
}
