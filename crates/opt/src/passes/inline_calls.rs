//! Inlines calls among the functions of a module. A front end without modules asks the [`Inliner`] as it builds.

use sheerleg_ir::Op;

use super::Edit;
use crate::inline::{Inliner, Site};

pub(super) fn run(edit: &mut Edit) {
    let Some(member) = edit.member else { return };
    let (f, loops) = (edit.function, edit.loops);
    let mut inliner = Inliner::new(member.module, member.id, f.nodes().len());
    let has_work = f.blocks().any(|block| {
        let site = Site { loop_depth: loops.depth(block), is_cold: f.is_cold(block) || f.ends_in_a_trap(block) };
        f.body(block).filter(|&value| matches!(f[value].op, Op::Call | Op::CallIndirect)).any(|call| {
            let constants = f.operands(call).iter().filter(|&&arg| f.home(arg).is_none()).count();
            match f[call].op {
                Op::Call => inliner.choose(f[call].callee(), site, constants).is_some(),
                _ => inliner.improves_indirect(f, call, site, constants),
            }
        })
    });
    if has_work && edit.rewrite().is_some() {
        edit.copy(Some(&mut inliner));
    }
}
