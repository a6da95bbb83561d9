//! Enters a program in the middle of a run, as on-stack replacement does.

use std::error::Error;

use sheerleg_ir::{Datum, FuncId, Module, Order};

use crate::{Input, Outcome, Program};

/// The entry function's state as it arrives at a block.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub block: usize,
    pub passed: Vec<Datum>,
    pub variables: Vec<Option<Datum>>,
    pub memory: Vec<u8>,
    pub context: u64,
}

/// A module that takes over a run, and what it must do.
pub struct Resumed {
    /// The program, with one more function.
    pub module: Module,
    /// That function, which starts in the middle of the entry.
    pub entry: FuncId,
    /// Its arguments, and the memory that it finds.
    pub input: Input,
    /// The rest of the run.
    pub outcome: Outcome,
}

impl Program {
    /// Stops a run after its entry function has taken this many edges, if it takes that many, and builds a function
    /// that goes on from there. The program must have no stack slots, guards or references.
    pub fn resume(&self, input: &Input, edges: usize) -> Result<Option<Resumed>, Box<dyn Error>> {
        let (outcome, Some(arrival)) = self.evaluate_past(input, edges) else { return Ok(None) };
        let (mut module, _) = self.build(Order::Any)?;
        let body = self.build_from(&module, &arrival)?;
        let entry = module.declare("resumed", body.signature().clone());
        module.define(entry, body)?;
        let args = arrival.passed.iter().chain(arrival.variables.iter().flatten()).copied().collect();
        Ok(Some(Resumed {
            module,
            entry,
            input: Input { args, memory: arrival.memory, context: arrival.context },
            outcome,
        }))
    }
}
