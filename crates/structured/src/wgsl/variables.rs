//! Gives a `var` to each phi, and to each value that other blocks use, since its users may be outside its scope.
//!
//! WGSL promises a function only 8,192 bytes of variables. So values of one type share a variable unless some block
//! needs both. Each value takes the first that is free in all its blocks, which costs a walk over those blocks.

use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Function, Op, Type, Value};
use sheerleg_opt::Schedule;

use super::code::{Code, Expr};
use crate::{Error, Target};

/// Control flow takes three more: `selector`, `goal` and `choice`.
const MAX_VARIABLES: usize = 8192 / 4 - 3;

/// One bit for each variable.
type Set = [u64; MAX_VARIABLES.div_ceil(64)];

/// Declares the variables, and gives the address of each value's.
pub(super) fn declare(
    code: &mut Code,
    function: &Function,
    schedule: &Schedule,
) -> Result<IdMap<Value, Option<Expr>>, Error> {
    let (mut addresses, mut declared) = (IdMap::default(), Vec::<(Type, Expr)>::new());
    addresses.reset(function.nodes().len(), None);
    let block_count = function.blocks().count();
    let (mut taken, mut last_live) = (vec![Set::default(); block_count], vec![None; block_count]);
    for needs in needs(function, schedule).chunk_by(|a, b| a.value == b.value) {
        let Need { value, home, .. } = needs[0];
        let mut blocks = vec![home];
        last_live[home.index()] = Some(value);
        let mut pending: Vec<_> = needs.iter().map(|need| need.user).collect();
        while let Some(block) = pending.pop() {
            if last_live[block.index()].replace(value) != Some(value) {
                blocks.push(block);
                pending.extend(predecessors(function, block));
            }
        }
        // A phi is written on the way in.
        if function[value].op == Op::Param {
            blocks.extend(predecessors(function, home));
        }

        let (ty, mut busy) = (function[value].ty, Set::default());
        for block in &blocks {
            busy.iter_mut().zip(&taken[block.index()]).for_each(|(word, other)| *word |= other);
        }
        let is_free = |&index: &usize| busy[index / 64] >> (index % 64) & 1 == 0 && declared[index].0 == ty;
        let index = (0..declared.len()).find(is_free).unwrap_or(declared.len());
        if index == MAX_VARIABLES {
            return Err(
                Target::Wgsl.lacks(format!("more than {MAX_VARIABLES} values that pass between blocks at once"))
            );
        } else if index == declared.len() {
            declared.push((ty, code.variable(&format!("x{index}"), code.globals.of(ty))));
        }
        blocks.iter().for_each(|block| taken[block.index()][index / 64] |= 1 << (index % 64));
        addresses[value] = Some(declared[index].1);
    }
    Ok(addresses)
}

/// A block that needs a value's variable.
#[derive(Clone, Copy)]
struct Need {
    value: Value,
    /// Where the value is defined.
    home: Block,
    user: Block,
}

/// In order of value. The function's own parameters are in scope everywhere, and need no variable.
fn needs(function: &Function, schedule: &Schedule) -> Vec<Need> {
    let mut needs = Vec::new();
    for user in function.blocks() {
        let operands = schedule.nodes(user).iter().flat_map(|&node| function.operands(node)).copied();
        let arguments = function.outgoing(user).flat_map(|edge| function.arguments(edge)).map(|pair| pair.1);
        let homes = operands.chain(arguments).filter_map(|value| Some((value, schedule.block(function, value)?)));
        let wanted = homes.filter(|&(_, home)| home != user).chain(function.params(user).map(|phi| (phi, user)));
        let is_parameter = |value: Value, home| home == Function::ENTRY && function[value].op == Op::Param;
        needs.extend(wanted.filter(|&(value, home)| !is_parameter(value, home)).map(|(value, home)| Need {
            value,
            home,
            user,
        }));
    }
    needs.sort_by_key(|need| need.value.index());
    needs
}

fn predecessors(function: &Function, block: Block) -> impl Iterator<Item = Block> {
    function.incoming(block).map(|edge| function.source(edge))
}
