//! A first look at a body that could cost far more than its size. Few real functions need one.
//!
//! Four bytes can declare 50,000 locals, and two can move 2,000 values. The body has not been validated yet, so a
//! look just ends at a fault, which validation will then report.

use wasmparser::{BlockType, FunctionBody, Operator};

use crate::declarations::Declarations;

/// The most values that a function's calls, blocks and branches may take and give together.
pub(super) const MAX_MOVED_VALUES: usize = 1 << 24;

fn operators<'a>(body: &FunctionBody<'a>) -> impl Iterator<Item = Operator<'a>> {
    body.get_operators_reader().into_iter().flatten().map_while(Result::ok)
}

/// The parameters and the locals that a body names, in order.
pub(super) fn used_locals(body: &FunctionBody, param_count: usize, local_count: usize) -> Vec<u32> {
    let named = operators(body).filter_map(|operator| match operator {
        Operator::LocalGet { local_index }
        | Operator::LocalSet { local_index }
        | Operator::LocalTee { local_index } => Some(local_index).filter(|&local| (local as usize) < local_count),
        _ => None,
    });
    let mut used: Vec<u32> = (0..param_count as u32).chain(named).collect();
    used.sort_unstable();
    used.dedup();
    used
}

/// Whether a function is past [`MAX_MOVED_VALUES`].
#[inline]
pub(super) fn moves_too_much(module: &Declarations, function: u32, body: &FunctionBody) -> bool {
    // No byte moves more than one type has.
    let may = body.as_bytes().len().saturating_mul(module.widest_type) > MAX_MOVED_VALUES;
    may && moved_values(module, function, body) > MAX_MOVED_VALUES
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
