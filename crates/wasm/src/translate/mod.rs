//! Translates a function body to IR in the same visit that validates it.
//!
//! Locals become the builder's variables and blocks its labels. Wasm's structure keeps the promise of
//! [`Order::Promised`], so the function is optimized as it is read.

mod callees;
mod control;
mod dispatch;
mod environment;
mod locals;
mod loops;
mod operators;
mod survey;
mod vectors;
mod visitor;

use std::mem;

use sheerleg::{BuildError, BuildErrorKind, Builder, Callees, FuncId, Function, Inliner, Label, Order, Value};
use wasmparser::{FuncValidator, FuncValidatorAllocations, FunctionBody, ValidatorResources};

pub(crate) use callees::SmallFunctions;
pub(crate) use environment::{Environment, Rare};
use locals::Storage;

use crate::declarations::Declarations;
use crate::decode::{self, Bodies};
use crate::{Error, Result};

/// The steps that a function may spend on phis, and the further steps per byte of its body.
const PHI_BUDGET: u64 = 1 << 19;
const PHI_BUDGET_PER_BYTE: u64 = 8;

/// About how many bytes of a body give one node.
const BYTES_PER_NODE: usize = 4;

type Validator<'a> = FuncValidator<&'a ValidatorResources>;

/// Translates one function at a time, and keeps its buffers between them.
pub(crate) struct Translator<'m, E> {
    pub builder: Builder,
    module: &'m Declarations,
    pub environment: E,
    allocations: FuncValidatorAllocations,
    stack: Vec<Value>,
    frames: Vec<control::Frame>,
    /// Whether the next operator may run. If so the builder has an open block, and otherwise none.
    live: bool,
    /// How many constructs are open that began in dead code. They have no frames.
    dead_depth: u32,
    storage: Storage,
    /// By index, or else by rank in `used_locals`, as the storage says.
    local_types: Vec<sheerleg::Type>,
    used_locals: Vec<u32>,
    loops: loops::LoopScan,
    dispatcher: dispatch::Dispatcher,
    cases: Vec<Label>,
    open_loops: u32,
    /// Without these, nothing is inlined.
    pub callees: Option<&'m dyn Callees>,
    inliner: Option<Inliner<'m>>,
}

impl<'m, E: Environment> Translator<'m, E> {
    pub fn new(module: &'m Declarations, environment: E) -> Self {
        Translator {
            builder: Builder::default(),
            module,
            environment,
            allocations: FuncValidatorAllocations::default(),
            stack: Vec::new(),
            frames: Vec::new(),
            live: false,
            dead_depth: 0,
            storage: Storage::Variables,
            local_types: Vec::new(),
            used_locals: Vec::new(),
            loops: loops::LoopScan::default(),
            dispatcher: dispatch::Dispatcher::default(),
            cases: Vec::new(),
            open_loops: 0,
            callees: None,
            inliner: None,
        }
    }

    /// The outer error is about the body. The inner one is the builder's refusal of a valid function.
    pub fn translate(&mut self, bodies: &Bodies, function: u32) -> Result<Result<Function, BuildError>> {
        if survey::moves_too_much(self.module, function, bodies.get(function).1) {
            let most = survey::MAX_MOVED_VALUES;
            let message = format!("its calls, blocks and branches move more than {most} values");
            return Err(Error::Compile { function, message });
        }
        let mut built = self.attempt(bodies, function, false)?;
        let may_be_phis =
            |error: &BuildError| matches!(error.kind(), BuildErrorKind::TooManyPhis | BuildErrorKind::Limit);
        if built.as_ref().is_err_and(may_be_phis) {
            built = self.attempt(bodies, function, true)?;
        }
        Ok(built)
    }

    fn attempt(&mut self, bodies: &Bodies, function: u32, in_memory: bool) -> Result<Result<Function, BuildError>> {
        let (unvalidated, body) = bodies.get(function);
        let mut validator = unvalidated.into_validator(mem::take(&mut self.allocations));
        self.read_body(&mut validator, body, in_memory).map_err(decode::refusal)?;
        self.allocations = validator.into_allocations();
        Ok(self.builder.finish())
    }

    fn read_body(&mut self, validator: &mut Validator, body: &FunctionBody, in_memory: bool) -> wasmparser::Result<()> {
        let ty = self.module.functions[validator.index() as usize];
        let signature = &self.module.signatures[ty as usize];
        let mut reader = body.get_binary_reader();
        self.local_types.clone_from(&signature.params);
        for _ in 0..reader.read_var_u32()? {
            let (offset, count, ty) = (reader.original_position(), reader.read_var_u32()?, reader.read()?);
            validator.define_locals(offset, count, ty)?;
            self.local_types.resize(self.local_types.len() + count as usize, E::lower(decode::val_type(ty)));
        }

        let budget = PHI_BUDGET + PHI_BUDGET_PER_BYTE * body.as_bytes().len() as u64;
        self.builder.start(signature, Order::Promised);
        if !in_memory {
            self.builder.limit_phis(budget);
        }
        self.loops.start(self.local_types.len(), Builder::MAX_SIZE.min(budget as usize));
        let (id, nodes) = (FuncId::new(validator.index() as usize), body.as_bytes().len() / BYTES_PER_NODE);
        self.inliner = self.callees.map(|callees| Inliner::new(callees, id, nodes));
        self.builder.keep_pinned();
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
