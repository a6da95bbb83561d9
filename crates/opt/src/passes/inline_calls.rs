//! Inlines calls among the functions of a module. A front end without modules asks the [`Inliner`] as it builds.

use sheerleg_ir::Op;

use super::Edit;
use crate::inline::{Inliner, Site};

pub(super) fn run(edit: &mut Edit) {
    let Some(member) = edit.member else { return };
    let (f, loops) = (edit.function, edit.loops);
    let mut inliner = Inliner::new(member.module, member.id, f.nodes().len(), edit.is_mostly_cold());
    let has_work = f.blocks().any(|block| {
        let site = Site { loop_depth: loops.depth(block), is_cold: f.is_cold(block) || f.ends_in_a_trap(block) };
        f.body(block).any(|call| match f[call].op {
            Op::Call => inliner.choose(f[call].callee(), site).is_some(),
            Op::CallIndirect => inliner.improves_indirect(f, call, site),
            _ => false,
        })
    });
    if has_work && edit.rewrite().is_some() {
        edit.copy(Some(&mut inliner));
    }
}
