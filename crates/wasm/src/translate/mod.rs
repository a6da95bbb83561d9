//! Translates a function body to IR in the same visit that validates it.
//!
//! Locals become the builder's variables and blocks its labels. Wasm's structure keeps the promise of
//! [`Order::Promised`], so the function is optimized as it is read.

mod accessed;
mod callees;
mod control;
mod dispatch;
mod environment;
mod fixed_tables;
mod locals;
mod loops;
mod operators;
mod survey;
mod vectors;
mod visitor;

use std::mem;

use sheerleg::{BuildError, BuildErrorKind, Builder, FuncId, Function, Inliner, Label, Observer, Order, Value};
use wasmparser::{FuncValidator, FuncValidatorAllocations, FunctionBody, ValidatorResources};

pub(crate) use callees::{ModuleCallees, SmallFunctions};
pub(crate) use environment::{Environment, Rare};
use locals::{InMemory, Locals};

use crate::declarations::Declarations;
use crate::decode::{self, Bodies};
use crate::{Budget, Error, Result};

/// The steps that a function may spend on phis, and the further steps per byte of its body.
const PHI_BUDGET: u64 = 1 << 19;
const PHI_BUDGET_PER_BYTE: u64 = 8;
/// With more locals than this, a byte gets a quarter of that. Only locals that are live at once can spend it, and so many
/// are as well off in memory.
/// QuickJS at `-O0`, and SQLite or QuickJS after `wasm-opt --flatten`, stay within it.
const MANY_LOCALS: usize = 1024;
/// A step on phis, or a value that validation moves, takes at most this share of the time to compile a node.
const LIGHT_STEPS_PER_STEP: u64 = 4;

/// About how many bytes of a body give one node.
const BYTES_PER_NODE: usize = 4;

/// Looking for implied conditions in every function took 3% of the instructions that compile Lua. A pass still finds them
/// in a larger function, if it copies that.
const MAX_NODES_FOR_CONDITIONS: usize = 50;

type Validator<'a> = FuncValidator<&'a ValidatorResources>;

/// Translates one function at a time, and keeps its buffers between them.
pub(crate) struct Translator<'m, E> {
    pub builder: Builder,
    module: &'m Declarations,
    pub environment: E,
    allocations: FuncValidatorAllocations,
    /// Where the current operator lies in the module.
    offset: u64,
    accessed: accessed::Accessed,
    stack: Vec<Value>,
    frames: Vec<control::Frame>,
    /// Whether the next operator may run. If so the builder has an open block, and otherwise none.
    live: bool,
    /// How many constructs are open that began in dead code. They have no frames.
    dead_depth: u32,
    locals: Locals,
    loops: loops::LoopScan,
    dispatcher: dispatch::Dispatcher,
    cases: Vec<Label>,
    open_loops: u32,
    budget: Budget,
    light_steps: u64,
    /// Without these, nothing is inlined.
    pub callees: Option<&'m dyn ModuleCallees>,
    inliner: Option<Inliner<'m>>,
}

impl<'m, E: Environment> Translator<'m, E> {
    pub fn new(module: &'m Declarations, environment: E) -> Self {
        Translator {
            builder: Builder::default(),
            module,
            environment,
            allocations: FuncValidatorAllocations::default(),
            offset: 0,
            accessed: accessed::Accessed::default(),
            stack: Vec::new(),
            frames: Vec::new(),
            live: false,
            dead_depth: 0,
            locals: Locals::default(),
            loops: loops::LoopScan::default(),
            dispatcher: dispatch::Dispatcher::default(),
            cases: Vec::new(),
            open_loops: 0,
            budget: Budget::UNLIMITED,
            light_steps: 0,
            callees: None,
            inliner: None,
        }
    }

    /// Refuses a function as over the budget rather than let it outgrow that.
    pub fn with_budget(self, budget: Budget) -> Self {
        Translator { budget, ..self }
    }

    /// The outer error is about the body or the budget. The inner one is the builder's refusal of a valid function.
    pub fn translate(&mut self, bodies: &Bodies, function: u32) -> Result<Result<Function, BuildError>> {
        if self.survey(bodies, function) > survey::MAX_MOVED_VALUES {
            let most = survey::MAX_MOVED_VALUES;
            let message = format!("its calls, blocks and branches move more than {most} values");
            return Err(Error::Compile { function, message });
        }
        let max_size = self.budget.limits().max_size().min(Builder::MAX_SIZE);
        let mut built = self.attempt(bodies, function, InMemory::None, max_size)?;
        for in_memory in [InMemory::Cold, InMemory::All] {
            match built.as_ref().map_err(BuildError::kind) {
                Err(BuildErrorKind::TooManyPhis) => {}
                Err(BuildErrorKind::Limit) if self.builder.phi_steps() > max_size as u64 / 4 => {}
                _ => break,
            }
            built = self.attempt(bodies, function, in_memory, max_size)?;
        }
        if max_size < Builder::MAX_SIZE && built.as_ref().is_err_and(|error| error.kind() == BuildErrorKind::Limit) {
            return Err(self.budget.out_of_memory());
        }
        Ok(built)
    }

    /// What [`translate`](Self::translate) would give, if that is a function of at most this size, made at the first try.
    pub fn translate_small(&mut self, bodies: &Bodies, function: u32, size: usize) -> Option<Function> {
        let size = self.budget.limits().max_size().min(size);
        if self.survey(bodies, function) > size.min(survey::MAX_MOVED_VALUES) {
            return None;
        }
        self.attempt(bodies, function, InMemory::None, size).ok()?.ok()
    }

    /// The steps of a [`Budget`] that the last function took, besides those for its size.
    pub fn work(&self) -> u64 {
        self.light_steps / LIGHT_STEPS_PER_STEP
    }

    /// Tells of the fallbacks that the last function needed.
    pub fn count_fallbacks(&self, observer: &mut dyn Observer) {
        if self.locals.are_any_in_memory() {
            observer.count("fallback: functions with locals in memory", 1);
        }
        if self.dispatcher.was_too_large {
            observer.count("fallback: functions whose gotos pass through a table", 1);
        }
        if self.loops.gave_up() {
            observer.count("fallback: functions whose loops may set any local", 1);
        }
    }

    /// Starts a function's account, and gives its [excess](survey::excess_values).
    fn survey(&mut self, bodies: &Bodies, function: u32) -> usize {
        let values = survey::excess_values(self.module, function, bodies.get(function).1);
        self.light_steps = values as u64;
        values
    }

    fn attempt(
        &mut self,
        bodies: &Bodies,
        function: u32,
        in_memory: InMemory,
        max_size: usize,
    ) -> Result<Result<Function, BuildError>> {
        let (unvalidated, body) = bodies.get(function);
        let mut validator = unvalidated.into_validator(mem::take(&mut self.allocations));
        self.builder.limit_size(max_size);
        self.read_body(&mut validator, body, in_memory).map_err(decode::refusal)?;
        self.allocations = validator.into_allocations();
        let built = self.builder.finish();
        self.builder.limit_size(Builder::MAX_SIZE);
        self.light_steps += self.builder.phi_steps() + self.loops.listed() as u64;
        Ok(built)
    }

    fn read_body(
        &mut self,
        validator: &mut Validator,
        body: &FunctionBody,
        in_memory: InMemory,
    ) -> wasmparser::Result<()> {
        let ty = self.module.functions[validator.index() as usize];
        let signature = &self.module.signatures[ty as usize];
        let mut reader = body.get_binary_reader();
        self.locals.types.clone_from(&signature.params);
        for _ in 0..reader.read_var_u32()? {
            let (offset, count, ty) = (reader.original_position(), reader.read_var_u32()?, reader.read()?);
            validator.define_locals(offset, count, ty)?;
            self.locals.types.resize(self.locals.types.len() + count as usize, E::lower(decode::val_type(ty)));
        }

        let per_byte =
            if self.locals.types.len() > MANY_LOCALS { PHI_BUDGET_PER_BYTE / 4 } else { PHI_BUDGET_PER_BYTE };
        let budget = PHI_BUDGET + per_byte * body.as_bytes().len() as u64;
        self.builder.start(signature, Order::Promised);
        if in_memory == InMemory::None {
            self.builder.limit_phis(budget);
        }
        self.loops.start(self.locals.types.len(), Builder::MAX_SIZE.min(budget as usize));
        let (id, nodes) = (FuncId::new(validator.index() as usize), body.as_bytes().len() / BYTES_PER_NODE);
        self.inliner = self.callees.map(|callees| Inliner::new(callees, id, nodes, true));
        self.accessed.leave(0);
        self.builder.keep_pinned();
        if nodes > MAX_NODES_FOR_CONDITIONS {
            self.builder.skip_implied_conditions();
        }
        self.environment.enter(&mut self.builder);
        self.declare_locals(body, signature.params.len(), in_memory);
        self.open_function(signature.results.len());
        visitor::visit(self, validator, reader, body)
    }

    /// How many calls were inlined into the last function.
    pub fn inlined_calls(&mut self) -> u64 {
        self.inliner.take().map_or(0, |inliner| inliner.count())
    }

    #[inline]
    fn push(&mut self, value: Value) {
        self.stack.push(value);
    }

    #[inline]
    fn pop(&mut self) -> Value {
        self.stack.pop().expect("validation counted the operands")
    }

    /// Pops operands, and gives them in the order of their pushing.
    #[inline]
    fn pop_array<const N: usize>(&mut self) -> [Value; N] {
        let operands = *self.stack.last_chunk().expect("validation counted the operands");
        self.stack.truncate(self.stack.len() - N);
        operands
    }
}
