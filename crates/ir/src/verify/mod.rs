//! Checks everything that a finished [`Function`] promises, with none of the builder's own logic.

#[cfg(test)]
mod tests;
mod typing;

use std::fmt;

use sheerleg_flow::{Dominators, IdMap};

use crate::function::span;
use crate::{Block, Edge, Effect, Function, Op, Typing, Value};

/// A broken invariant, which is a fault in whatever made the function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}

type Verdict = Result<(), VerifyError>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(VerifyError(format!($($message)*)));
        }
    };
}
use ensure;

impl Function {
    /// Checks the layout, edges, types, dominance and use counts. Whatever a builder returns passes.
    pub fn verify(&self) -> Result<(), VerifyError> {
        check_layout(self)?;
        check_edges(self)?;
        check_uses(self)?;
        typing::check(self)
    }
}

fn check_layout(f: &Function) -> Verdict {
    let count = f.nodes.len();
    ensure!(f.block_count() > 0, "there is no entry block");
    ensure!(f.homes.len() == count && f.use_counts.len() == count, "a side table does not cover the nodes");
    let floats = |value: Value| f[value].op == Op::Nop || f[value].op.effect() == Effect::Constant;
    let mut covered = 0;
    for (block, data) in f.blocks.iter() {
        let body = data.start + data.param_count;
        ensure!(covered <= data.start && body < data.end && data.end as usize <= count, "{block:?} is out of place");
        ensure!(span(covered, data.start).all(floats), "a node before {block:?} is in no block");
        covered = data.end;
        for value in span(data.start, data.end) {
            let (node, index) = (&f[value], value.index() as u32);
            let is_last = index + 1 == data.end;
            ensure!((node.op.effect() == Effect::Ends) == is_last, "{block:?} must end at its only terminator");
            let home = (node.op.effect() != Effect::Constant).then_some(block);
            ensure!(node.op == Op::Nop || f.home(value) == home, "{value:?} has the wrong home");
            let is_param = node.op == Op::Param && node.block() == block && node.number() == index - data.start;
            let in_place = if index < body { is_param || node.op == Op::Nop } else { node.op != Op::Param };
            ensure!(in_place, "{value:?} is out of place among the parameters of {block:?}");
            if node.op.arity().is_none() {
                ensure!(node.x().index() + node.y().index() <= f.pool.len(), "{value:?} has operands beyond the pool");
                let is_whole = node.x().index() > 0 && usize::from(node.detail) <= node.y().index().min(1);
                ensure!(node.op != Op::FrameState || is_whole, "{value:?} lacks its function or its parent");
            }
        }
    }
    ensure!(span(covered, count as u32).all(floats), "a node after the last block is in no block");
    Ok(())
}

fn check_edges(f: &Function) -> Verdict {
    let mut last_source = IdMap::<Block, Block>::default();
    last_source.reset(f.block_count(), Block::NONE);
    let (mut leaving, mut entering) = (0, 0);
    for block in f.blocks() {
        let (terminator, count) = (f.terminator(block), f.outgoing(block).len());
        let fits = match f[terminator].op {
            Op::Jump => count == 1,
            Op::Branch => count == 2,
            Op::Switch => cases_cover_edges(f, terminator, count),
            _ => count == 0,
        };
        ensure!(fits, "the edges of {block:?} do not suit its `{}`", f[terminator].op.name());
        for edge in f.outgoing(block) {
            ensure!(f.edges.get(edge).is_some_and(|data| data.from == block), "{edge:?} does not leave {block:?}");
            let target = f.target(edge);
            ensure!(target != Function::ENTRY && target.index() < f.block_count(), "{edge:?} has no valid target");
            ensure!(std::mem::replace(&mut last_source[target], block) != block, "{edge:?} repeats an edge");
            let in_pool = f.params(target).all(|param| f.argument_index(edge, param) < f.pool.len());
            ensure!(in_pool, "{edge:?} has arguments beyond the pool");
        }
        leaving += count;
        for edge in f.incoming(block) {
            entering += 1;
            ensure!(f.target(edge) == block && entering <= f.edge_count(), "{edge:?} does not enter {block:?} once");
        }
    }
    ensure!(leaving == f.edge_count() && entering == f.edge_count(), "an edge is missing from a block's list");
    Ok(())
}

fn cases_cover_edges(f: &Function, switch: Value, edge_count: usize) -> bool {
    if f[switch].y().index() + f[switch].z().index() > f.cases.len() {
        return false;
    }
    let mut taken = f.cases(switch).to_vec();
    taken.sort_unstable();
    taken.dedup();
    edge_count >= 2 && taken.into_iter().eq(0..edge_count as u32)
}

fn check_uses(f: &Function) -> Verdict {
    let dominators = Dominators::of(f, &[Function::ENTRY]);
    let mut counts = vec![0u8; f.nodes.len()];
    for block in f.blocks() {
        ensure!(dominators.is_reachable(block), "{block:?} is unreachable");
        ensure!(dominators.immediate(block).is_none_or(|parent| parent < block), "{block:?} precedes its dominator");
        let operands = f.body(block).flat_map(|user| f.operands(user).iter().map(move |&value| (user, value)));
        let passed = |edge: Edge| f.arguments(edge).map(|(_, value)| (f.terminator(block), value));
        for (user, value) in operands.chain(f.outgoing(block).flat_map(passed)) {
            ensure!(value < user, "{user:?} does not follow its operand {value:?}");
            ensure!(
                f[value].op.typing() != Typing::Void || f[value].op == Op::FrameState,
                "{user:?} uses {value:?}, which has no result"
            );
            let dominates = f.home(value).is_none_or(|home| dominators.dominates(home, block));
            ensure!(dominates, "{value:?} does not dominate its user {user:?}");
            counts[value.index()] = counts[value.index()].saturating_add(1);
        }
    }
    for (value, node) in f.nodes.iter() {
        let (found, stated) = (counts[value.index()], f.use_count(value));
        ensure!(found == stated, "{value:?} has {found} uses, not {stated}");
        let stays = node.op.is_required() || matches!(node.op, Op::Nop | Op::Result);
        ensure!(found > 0 || stays || value.index() < f.signature.params.len(), "{value:?} is dead");
    }
    Ok(())
}
