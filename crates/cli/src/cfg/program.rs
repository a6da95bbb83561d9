//! Takes control flow from a function of a .wasm, .wat or .sir file.

use anyhow::{Context, Result};
use sheerleg::{Function, Op};
use sheerleg_flow::Graph;

use super::graph::{Block, Cfg};
use crate::input::Input;

/// The blocks are those of `compile --emit ir`, under the same names.
pub fn read(input: &Input, function: Option<&str>) -> Result<Cfg> {
    let (module, id) = input.one_function(function)?;
    let body = module[id].body().context("the function has no body")?;

    // A block's first line is the only one that is not indented.
    let text = module.display(id).to_string();
    let lines: Vec<&str> = text.lines().filter(|&line| line != "}").collect();
    let listings = lines.chunk_by(|_, next| next.starts_with(' '));
    let blocks = body.blocks().zip(listings).map(|(block, lines)| Block {
        name: format!("b{}", block.index()),
        lines: lines.iter().map(|&line| line.to_owned()).collect(),
        successors: body.successors(block).map(|to| to.index() as u32).zip(conditions(body, block)).collect(),
    });
    Ok(Cfg::new(blocks.collect()))
}

fn conditions(function: &Function, block: sheerleg::Block) -> Vec<Option<String>> {
    let terminator = function.terminator(block);
    let mut conditions = vec![None::<String>; function.outgoing(block).len()];
    match function[terminator].op {
        Op::Branch => conditions = vec![Some("true".into()), Some("false".into())],
        Op::Switch => {
            let (mut first, cases) = (0, function.cases(terminator));
            let (numbered, default) = cases.split_at(cases.len() - 1);
            let runs = numbered.chunk_by(u32::eq).map(|run| {
                let start = first;
                first += run.len();
                (run[0], if run.len() == 1 { start.to_string() } else { format!("{start}-{}", first - 1) })
            });
            for (edge, name) in runs.chain([(default[0], "default".into())]) {
                let condition = conditions[edge as usize].get_or_insert_default();
                condition.extend([if condition.is_empty() { "" } else { ", " }, &name]);
            }
        }
        _ => {}
    }
    conditions
}
