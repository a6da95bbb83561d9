//! One function's body: optimizes it, orders its blocks for the stack, chooses locals, and writes the structured code.

use std::collections::HashMap;

use sheerleg_flow::Structured;
use sheerleg_ir::{Block, Function};
use wasm_encoder::Encode;

use super::arithmetic::val_type;
use super::coalesce::{Analyses, Webs};
use super::control::Control;
use super::lives::Lives;
use super::locals::Locals;
use super::operations::{Operations, Surroundings};
use super::stack::StackCode;
use crate::prepare::Preparer;
use crate::{Error, Target};

/// The limits of the JavaScript interface, which other engines share.
const MAX_LOCALS: usize = 50_000;
const MAX_BODY_BYTES: usize = 7_654_321;

/// Writes the bodies of a module that the client lays out, and keeps its buffers between them.
///
/// A [`FuncId`](sheerleg_ir::FuncId) is a function's index, and `memory_load` and `memory_store` reach memory 0.
/// Globals, tables and the like are the client's intrinsics. There is no shadow stack: each fixed place in the stack
/// area becomes a local, so such places must not overlap, and any other use of a raw address is an error.
#[derive(Default)]
pub struct BodyWriter {
    preparer: Preparer,
    structured: Structured<Block>,
    stack: StackCode,
    lives: Lives,
    webs: Webs,
    locals: Locals,
    control: Control,
    code: Vec<u8>,
    body: Vec<u8>,
}

impl BodyWriter {
    /// Optimizes a function, and gives its locals and code as the code section holds them after their size.
    /// `intrinsic` appends the instructions for an intrinsic's code.
    pub fn write(&mut self, function: &Function, intrinsic: &dyn Fn(u32, &mut Vec<u8>)) -> Result<&[u8], Error> {
        self.write_in(function, Surroundings::Client(intrinsic))
    }

    pub(super) fn write_in(&mut self, function: &Function, surroundings: Surroundings) -> Result<&[u8], Error> {
        let Self { preparer, structured, stack, lives, webs, locals, control, code, body } = self;
        let (function, schedule) = preparer.run(function, Target::Wasm)?;
        structured.compute(function, Function::ENTRY);
        stack.compute(function, schedule);
        lives.compute(function, schedule.loops(), stack);
        webs.compute(
            &Analyses { function, dominators: schedule.dominators(), code: stack, steps: structured.steps() },
            lives,
        );
        locals.assign(function, &lives.extents, webs, &stack.items);

        code.clear();
        let mut operations = Operations { function, surroundings, webs, locals, code, extras: HashMap::new() };
        control.write(structured, stack, &mut operations)?;

        if locals.types.len() > MAX_LOCALS {
            return Err(Target::Wasm.lacks(format!("a function that needs more than {MAX_LOCALS} locals")));
        }
        let runs = locals.types[function.signature().params.len()..].chunk_by(PartialEq::eq);
        body.clear();
        runs.clone().count().encode(body);
        for run in runs {
            run.len().encode(body);
            val_type(run[0]).encode(body);
        }
        body.extend_from_slice(code);
        if body.len() > MAX_BODY_BYTES {
            return Err(Target::Wasm.lacks(format!("a function of more than {MAX_BODY_BYTES} bytes")));
        }
        Ok(body)
    }
}
