//! The control-flow graphs of a Wasm module's functions, as written.

use std::path::Path;

use anyhow::{Context, Result};
use wasmparser::{FunctionBody, Operator, Parser, Payload};

use crate::{Edges, Suite};

/// Leaves out functions that never branch.
pub fn read(path: &Path) -> Result<Suite> {
    let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    let mut graphs = Vec::new();
    for payload in Parser::new(0).parse_all(&bytes) {
        if let Payload::CodeSectionEntry(body) = payload? {
            graphs.extend(Some(edges(&body)?).filter(|edges| edges.len() > 1));
        }
    }
    Ok((path.file_stem().unwrap_or_default().display().to_string(), graphs))
}

#[derive(Default)]
struct Frame {
    /// The block that a branch to this frame reaches, once there is one.
    target: Option<u32>,
    is_loop: bool,
    /// The block that tests an `if` whose `else` has not come.
    test: Option<u32>,
}

#[derive(Default)]
struct Builder {
    edges: Edges,
    last_block: u32,
    frames: Vec<Frame>,
}

impl Builder {
    fn block_after(&mut self, from: Option<u32>) -> Option<u32> {
        self.edges.push((from?, self.last_block + 1));
        self.last_block += 1;
        Some(self.last_block)
    }

    fn branch(&mut self, from: Option<u32>, depth: u32) {
        let index = self.frames.len() - 1 - depth as usize;
        match (from, self.frames[index].target) {
            (Some(from), Some(to)) => self.edges.push((from, to)),
            (_, None) => self.frames[index].target = self.block_after(from),
            (None, _) => {}
        }
    }
}

fn edges(body: &FunctionBody) -> Result<Edges> {
    let (mut b, mut current) = (Builder { frames: vec![Frame::default()], ..Builder::default() }, Some(0));
    for operator in body.get_operators_reader()? {
        match operator? {
            Operator::Block { .. } => b.frames.push(Frame::default()),
            Operator::Loop { .. } => {
                current = b.block_after(current);
                b.frames.push(Frame { target: current, is_loop: true, test: None });
            }
            Operator::If { .. } => {
                b.frames.push(Frame { test: current, ..Frame::default() });
                current = b.block_after(current);
            }
            Operator::Else => {
                b.branch(current, 0);
                let test = b.frames.last_mut().and_then(|frame| frame.test.take());
                current = b.block_after(test);
            }
            Operator::End => {
                let frame = b.frames.last().context("an `end` too many")?;
                if !frame.is_loop && frame.target.or(frame.test).is_some() {
                    [frame.test, current].into_iter().for_each(|from| b.branch(from, 0));
                    current = b.frames.last().and_then(|frame| frame.target);
                }
                b.frames.pop();
            }
            Operator::Br { relative_depth } => b.branch(current.take(), relative_depth),
            Operator::BrIf { relative_depth } => {
                b.branch(current, relative_depth);
                current = b.block_after(current);
            }
            Operator::BrTable { targets } => {
                let mut depths = targets.targets().chain([Ok(targets.default())]).collect::<Result<Vec<_>, _>>()?;
                depths.sort_unstable();
                depths.dedup();
                let from = current.take();
                depths.into_iter().for_each(|depth| b.branch(from, depth));
            }
            Operator::Return
            | Operator::Unreachable
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. } => current = None,
            _ => {}
        }
    }
    Ok(b.edges)
}
