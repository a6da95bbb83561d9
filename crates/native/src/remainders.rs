//! Takes a remainder from the quotient of the same operands, where a block has both.

use sheerleg_ir::{Op, Value};

use crate::select::{Lowering, Selector};

impl<R: Lowering> Selector<'_, R> {
    /// Selects a division or remainder together with its partner, if it has one, and tells whether it did. The one
    /// division goes where the earlier of the two stands.
    pub fn shares_division(&mut self, value: Value) -> bool {
        let node = &self.function[value];
        let partner = match node.op {
            Op::DivS => Op::RemS,
            Op::DivU => Op::RemU,
            Op::RemS => Op::DivS,
            _ => Op::DivU,
        };
        let earlier = self.find_recent(|op| op == partner, node.x(), node.y());
        if matches!(node.op, Op::DivS | Op::DivU) {
            // Only a signed quotient can overflow, and that trap must not come early.
            let may_rise = self.partners.is_none() && (node.op == Op::DivU || self.has_reciprocal(node));
            return earlier.filter(|_| may_rise).inspect(|&remainder| self.leave_to(remainder, value)).is_some();
        }
        let later = self.take_partner(value);
        let Some(quotient) = later.or(earlier) else { return false };
        R::lower_remainder(self, value, quotient);
        if later.is_some() {
            // It must not be left to yet another remainder.
            let earlier = std::mem::take(&mut self.earlier);
            R::lower(self, quotient);
            self.earlier = earlier;
        }
        true
    }
}
