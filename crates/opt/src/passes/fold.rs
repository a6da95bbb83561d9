//! Folds what the builder could not know at a loop's header, because the back edges had yet to come.
//!
//! A phi that only ever got one constant has become that constant, and its users are simplified by any copy. A mask of
//! a phi is constant if every input agrees on those bits, as the tags of a dynamic language's integers do.

use sheerleg_ir::{Copying, Datum, Function, Op, Rewrite, Value};

use super::Edit;

pub(super) fn run(edit: &mut Edit) {
    let function = edit.function;
    let has_known_mask =
        || edit.inner_loops().any(|inner| inner.nodes().any(|value| known_mask(function, value).is_some()));
    let is_worth_a_copy = !edit.is_mostly_cold() || !edit.survey.is_empty();
    if (function.has_late_constants() && is_worth_a_copy || has_known_mask()) && edit.rewrite().is_some() {
        edit.copy(Some(&mut KnownMasks));
    }
}

#[inline]
fn known_mask(function: &Function, value: Value) -> Option<Datum> {
    let node = &function[value];
    let is_mask_of_phi = node.op == Op::And && function[node.x()].op == Op::Param && function[node.y()].op == Op::Const;
    is_mask_of_phi.then(|| function.known_bits_through_phis(value).constant())?.map(|bits| Datum::new(node.ty, bits))
}

struct KnownMasks;

impl Rewrite for KnownMasks {
    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        let Some(number) = known_mask(copy.source(), value) else { return false };
        let constant = copy.builder().constant(number);
        copy.define(value, constant);
        true
    }
}
