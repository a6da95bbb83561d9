//! A first look at a body that could cost far more than its size. Few real functions need one.
//!
//! Four bytes can declare 50,000 locals, and two can move 2,000 values. The body has not been validated yet, so a
//! look just ends at a fault, which validation will then report.

use std::collections::BTreeMap;

use wasmparser::{BlockType, FunctionBody, Operator};

use crate::declarations::Declarations;

/// The most values that a function's calls, blocks and branches may take and give together.
pub(super) const MAX_MOVED_VALUES: usize = 1 << 24;
/// With no type wider than this, validating a byte costs less than compiling it usually does.
const WIDE_TYPE: usize = 64;
/// How many times a loop is taken to run, and all those around a point together.
const LOOP_WEIGHT: u64 = 4;
const MAX_WEIGHT: u64 = 1 << 12;

pub(super) fn operators<'a>(body: &FunctionBody<'a>) -> impl Iterator<Item = Operator<'a>> {
    body.get_operators_reader().into_iter().flatten().map_while(Result::ok)
}

/// How a body uses one local.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub local: u32,
    /// Its reads and writes, each weighed by the loops around it.
    pub weight: u64,
    /// False if each read follows a write in a construct that is still open, and so on every path to it.
    pub may_read_initial: bool,
    writes: u32,
    /// Whether there is such a write at this point of the survey.
    is_written: bool,
}

impl Usage {
    pub fn may_need_phis(&self) -> bool {
        self.writes + u32::from(self.may_read_initial) > 1
    }
}

/// The locals that a body names, in order.
pub(super) fn usage(body: &FunctionBody, local_count: usize) -> Vec<Usage> {
    let mut named = BTreeMap::<u32, Usage>::new();
    // For each open construct, how many of `written` came before it, and the weight of a use outside it.
    let (mut open, mut written, mut weight) = (Vec::new(), Vec::new(), 1);
    for operator in operators(body) {
        match operator {
            Operator::Block { .. } | Operator::If { .. } => open.push((written.len(), weight)),
            Operator::Loop { .. } => {
                open.push((written.len(), weight));
                weight = MAX_WEIGHT.min(weight * LOOP_WEIGHT);
            }
            Operator::Else | Operator::End => {
                let Some(&(earlier, outer_weight)) = open.last() else { break };
                for local in written.drain(earlier..) {
                    named.entry(local).or_default().is_written = false;
                }
                if matches!(operator, Operator::End) {
                    weight = outer_weight;
                    open.pop();
                }
            }
            Operator::LocalGet { local_index: local }
            | Operator::LocalSet { local_index: local }
            | Operator::LocalTee { local_index: local } => {
                let usage = named.entry(local).or_insert(Usage { local, ..Usage::default() });
                usage.weight += weight;
                if matches!(operator, Operator::LocalGet { .. }) {
                    usage.may_read_initial |= !usage.is_written;
                    continue;
                }
                usage.writes += 1;
                if !std::mem::replace(&mut usage.is_written, true) {
                    written.push(local);
                }
            }
            _ => {}
        }
    }
    named.range(..local_count as u32).map(|(_, &usage)| usage).collect()
}

/// The values that a function's calls, blocks and branches take and give, or zero if they are sure to be few for its size.
#[inline]
pub(super) fn excess_values(module: &Declarations, function: u32, body: &FunctionBody) -> usize {
    // No byte moves more than one type has.
    let most = body.as_bytes().len().saturating_mul(module.widest_type);
    if module.widest_type > WIDE_TYPE || most > MAX_MOVED_VALUES { moved_values(module, function, body) } else { 0 }
}

#[cold]
fn moved_values(module: &Declarations, function: u32, body: &FunctionBody) -> usize {
    let width = |distinct: Option<&u32>| {
        let signature = distinct.map(|&ty| &module.signatures[ty as usize]);
        signature.map_or((0, 0), |signature| (signature.params.len(), signature.results.len()))
    };
    let of_type = |index: u32| width(module.type_indices.get(index as usize));
    let own_results = module.signature_of(function).results.len();
    // How many values a branch to each open construct passes.
    let mut arities = vec![own_results];
    let mut moved = 0usize;
    for operator in operators(body) {
        let arity = |depth: u32| arities.iter().rev().nth(depth as usize).copied().unwrap_or(0);
        let (taken, given) = match operator {
            Operator::Block { blockty } | Operator::If { blockty } | Operator::Loop { blockty } => {
                let (params, results) = match blockty {
                    BlockType::FuncType(index) => of_type(index),
                    other => (0, usize::from(other != BlockType::Empty)),
                };
                arities.push(if matches!(operator, Operator::Loop { .. }) { params } else { results });
                (params, results)
            }
            Operator::End => {
                arities.pop();
                continue;
            }
            Operator::Br { relative_depth } | Operator::BrIf { relative_depth } => (arity(relative_depth), 0),
            Operator::BrTable { targets } => (arity(targets.default()).saturating_mul(targets.len() as usize + 1), 0),
            Operator::Return => (own_results, 0),
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                width(module.functions.get(function_index as usize))
            }
            Operator::CallIndirect { type_index, .. } | Operator::ReturnCallIndirect { type_index, .. } => {
                of_type(type_index)
            }
            _ => continue,
        };
        moved = moved.saturating_add(taken + given);
    }
    moved
}
