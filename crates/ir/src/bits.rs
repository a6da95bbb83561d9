//! What a node alone shows of its result's bits.

use crate::{Datum, Function, Op, Type, Value};

impl Function {
    /// The bits that may be set in an integer.
    pub fn possible_bits(&self, value: Value) -> u64 {
        let node = &self[value];
        let all = node.ty.mask();
        let constant = || self[node.y()].constant().map(Datum::bits);
        match node.op {
            Op::And => constant().unwrap_or(all),
            Op::ShrU => constant().map_or(all, |count| all >> (count % u64::from(node.ty.bits()))),
            Op::ExtendU if self[node.x()].op.is_test() => 1,
            Op::ExtendU => Type::I32.mask(),
            Op::Load | Op::MemoryLoad => match node.access().narrow {
                Some(narrow) if !narrow.is_signed() => (1 << narrow.bits()) - 1,
                _ => all,
            },
            op if op.is_test() => 1,
            _ => all,
        }
    }
}
