//! Drives translation, the compiler and the linker over a module's functions.
//!
//! No IR outlives its function, but for that of the small functions which may be inlined.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use sheerleg::{
    Cancel, Code, CompileError, Compiler, FuncId, Function, Limits, Linker, Observer, PassControls, Stopped, Target,
    Timings,
};

use crate::batches::{self, Batch, Queue};
use crate::budget::{self, Spending};
use crate::declarations::Declarations;
use crate::decode::Bodies;
use crate::lower::{Lowering, Symbol};
use crate::translate::{ModuleCallees, SmallFunctions, Translator};
use crate::{Budget, Error, Result};

/// How to compile a [`Module`](crate::Module).
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The processor to compile for. A module for another than the host's can be inspected, but not instantiated.
    pub target: Target,
    /// The most threads to use, the caller's included. By default there is one for each processor.
    pub threads: Option<NonZero<usize>>,
    /// Whether to prove each register allocation with the symbolic checker, which is slow.
    pub check_allocation: bool,
    /// Whether to measure each phase, for [`Module::timings`](crate::Module::timings).
    pub timings: bool,
    /// Lets another thread end the compilation with [`Error::Cancelled`].
    pub cancel: Option<Cancel>,
    /// The switches of the optimizer's passes. Each thread counts its own rewrites, so bisect on one.
    pub passes: PassControls,
    /// What compiling may cost. By default that is [in proportion](Budget::for_size) to the module's size.
    pub budget: Option<Budget>,
}

/// A module that is ready to be compiled.
pub(crate) struct Job<'m> {
    pub module: &'m Declarations,
    pub bodies: &'m Bodies<'m>,
    pub lowering: Lowering<'m>,
    pub options: Options,
    pub budget: Budget,
}

impl Job<'_> {
    /// Compiles every function, and the stubs that they and the host need.
    pub fn compile(&self, timings: &mut Option<Timings>, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Linker> {
        let callees = &self.small_functions();
        let mut worker = Worker::new(self, callees);
        let mut output = Output::new(self);
        self.compile_bodies(&mut worker, &mut output, progress)?;
        self.entries().for_each(|id| output.want(id));
        while let Some(id) = output.missing.pop() {
            match Symbol::from_id(id, self.module) {
                Symbol::Builtin(builtin) => output.linker.define_address(id, builtin.address())?,
                _ => worker.link(id, &mut output)?,
            }
        }
        add_timings(timings, worker.timings);
        Ok(output.linker)
    }

    /// Translates every function and stub, and keeps the IR.
    pub fn translate(&self, name: impl Fn(Symbol) -> String) -> Result<sheerleg::Module> {
        let callees = &self.small_functions();
        let (mut worker, mut ir) = (Worker::new(self, callees), sheerleg::Module::new());
        let symbols = (0..Symbol::count(self.module)).map(|index| Symbol::from_id(FuncId::new(index), self.module));
        for symbol in symbols.clone() {
            ir.declare(name(symbol), symbol.signature(self.module));
        }
        let mut spending = Spending::new(self.budget);
        for symbol in symbols.filter(|symbol| !matches!(symbol, Symbol::Builtin(_))) {
            let id = symbol.id(self.module);
            let function = worker.build(id)?;
            spending.charge(worker.building_work(id) + budget::size(&function), 0)?;
            ir.define(id, function).map_err(|error| self.refusal(id, &error))?;
        }
        Ok(ir)
    }

    /// Compiles the module's own functions, on several threads if there are enough.
    fn compile_bodies(
        &self,
        own: &mut Worker,
        output: &mut Output,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> Result<()> {
        let batches = batches::split(self.module, self.bodies);
        let total = batches.iter().map(|batch| batch.bytes).sum();
        let ids = |batch: &Batch| batch.functions.clone().map(FuncId::new);
        let threads = batches::thread_count(&batches, self.options.threads);
        if threads == 1 {
            return batches.iter().try_for_each(|batch| {
                ids(batch).try_for_each(|id| own.link(id, output)).inspect(|()| progress(batch.bytes, total))
            });
        }
        let (callees, timings) = (own.callees, Mutex::new(self.options.timings.then(Timings::default)));
        let work = |queue: &Queue<Vec<(Code, u64)>>| {
            let mut worker = Worker::new(self, callees);
            while let Some(batch) = queue.take() {
                let mut allowance = batch.allowance();
                queue.finish(batch, ids(batch).map_while(|id| worker.compile_within(id, &mut allowance)).collect());
                progress(batch.bytes, total);
                worker.restart_clock();
            }
            add_timings(&mut timings.lock().unwrap_or_else(PoisonError::into_inner), worker.timings);
        };
        batches::share(&batches, threads, work, |batch, codes| {
            own.restart_clock();
            ids(batch).zip(&codes).try_for_each(|(id, (code, work))| output.define(id, code, *work))?;
            own.lap("link");
            ids(batch).skip(codes.len()).try_for_each(|id| own.link(id, output))
        })?;
        let mut timings = timings.into_inner().unwrap_or_else(PoisonError::into_inner);
        add_timings(&mut timings, own.timings.take());
        own.timings = timings;
        Ok(())
    }

    fn small_functions(&self) -> impl ModuleCallees {
        SmallFunctions::new(self.module, self.bodies, self.lowering.clone())
    }

    fn refusal(&self, id: FuncId, reason: &dyn std::fmt::Display) -> Error {
        match self.options.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            true => Error::Cancelled,
            false => Error::Compile { function: id.index() as u32, message: reason.to_string() },
        }
    }

    /// The entry stub of each function that the host might get hold of.
    fn entries(&self) -> impl Iterator<Item = FuncId> {
        let module = self.module;
        let referenced = module.exchanges_functions().then(|| module.referenced_functions());
        let functions = module.exported_functions().map(|(index, _)| index).chain(module.start);
        functions
            .chain(referenced.into_iter().flatten())
            .filter(|&function| function as usize >= module.imported_functions)
            .map(|function| Symbol::Entry(module.functions[function as usize]).id(module))
    }
}

/// One thread's state.
struct Worker<'m> {
    job: &'m Job<'m>,
    callees: &'m dyn ModuleCallees,
    translator: Translator<'m, Lowering<'m>>,
    compiler: Compiler,
    timings: Option<Timings>,
}

impl<'m> Worker<'m> {
    fn new(job: &'m Job, callees: &'m dyn ModuleCallees) -> Self {
        let mut compiler = Compiler::default();
        compiler.target = job.options.target;
        compiler.check_allocation = job.options.check_allocation;
        compiler.sparse_positions = true;
        compiler.limits = Limits { cancel: job.options.cancel.clone(), ..job.budget.limits() };
        let mut translator = Translator::new(job.module, job.lowering.clone()).with_budget(job.budget);
        translator.callees = job.options.passes.is_on("inline").then_some(callees);
        *compiler.passes() = job.options.passes.clone();
        compiler.passes().is_whole_program = true;
        translator.builder.cancel_on(job.options.cancel.clone());
        Worker { job, callees, translator, compiler, timings: job.options.timings.then(Timings::default) }
    }

    fn build(&mut self, id: FuncId) -> Result<Function> {
        let translator = &mut self.translator;
        let built = match Symbol::from_id(id, self.job.module) {
            Symbol::Own(function) => translator.translate(self.job.bodies, function)?,
            stub => translator.environment.stub(&mut translator.builder, stub),
        };
        built.map_err(|error| self.job.refusal(id, &error.message()))
    }

    /// The steps of the budget that building a function took, besides those for its size.
    fn building_work(&self, id: FuncId) -> u64 {
        if let Symbol::Own(_) = Symbol::from_id(id, self.job.module) { self.translator.work() } else { 0 }
    }

    /// Compiles the function that was last built. Gives its code and all the work that it took.
    fn compile(&mut self, id: FuncId, function: Function) -> Result<(&Code, u64)> {
        let (job, building_work) = (self.job, self.building_work(id));
        let observer: &mut dyn Observer = if let Some(timings) = &mut self.timings { timings } else { &mut () };
        if let Symbol::Own(_) = Symbol::from_id(id, job.module) {
            self.translator.count_fallbacks(observer);
        }
        observer.phase_done("translate", &function);
        observer.count("inlined calls", self.translator.inlined_calls());
        let code = self.compiler.compile(&function, observer).map_err(|error| match error {
            CompileError::Stopped(Stopped::Work(_)) => job.budget.out_of_work(),
            CompileError::Stopped(Stopped::Memory(_)) => job.budget.out_of_memory(),
            _ => job.refusal(id, &error),
        });
        self.translator.builder.recycle(function);
        code.map(|code| (code, building_work + code.work))
    }

    /// Gives nothing if the function is at fault, or is too large for what is left of an allowance of steps.
    fn compile_within(&mut self, id: FuncId, allowance: &mut u64) -> Option<(Code, u64)> {
        let function = match Symbol::from_id(id, self.job.module) {
            Symbol::Own(function) => self.translator.translate_small(self.job.bodies, function, *allowance as usize)?,
            _ if *allowance == 0 => return None,
            _ => self.build(id).ok()?,
        };
        let (code, work) = self.compile(id, function).ok()?;
        *allowance = allowance.saturating_sub(work);
        Some((code.clone(), work))
    }

    fn link(&mut self, id: FuncId, output: &mut Output) -> Result<()> {
        let function = self.build(id)?;
        let (code, work) = self.compile(id, function)?;
        output.define(id, code, work)?;
        self.lap("link");
        Ok(())
    }

    fn restart_clock(&mut self) {
        self.timings.iter_mut().for_each(Timings::restart);
    }

    fn lap(&mut self, phase: &'static str) {
        if let Some(timings) = &mut self.timings {
            timings.lap(phase);
        }
    }
}

fn add_timings(total: &mut Option<Timings>, more: Option<Timings>) {
    if let Some((total, more)) = total.as_mut().zip(more) {
        total.merge(&more);
        total.restart();
    }
}

/// The code so far, and the stubs that it lacks.
struct Output {
    linker: Linker,
    spending: Spending,
    first_stub: usize,
    is_wanted: Vec<bool>,
    missing: Vec<FuncId>,
}

impl Output {
    fn new(&Job { module, ref options, budget, .. }: &Job) -> Self {
        let first_stub = module.functions.len();
        let is_wanted = vec![false; Symbol::count(module) - first_stub];
        Output {
            linker: Linker::new(options.target),
            spending: Spending::new(budget),
            first_stub,
            is_wanted,
            missing: Vec::new(),
        }
    }

    fn define(&mut self, id: FuncId, code: &Code, work: u64) -> Result<()> {
        self.spending.charge(work, code.bytes.len())?;
        code.relocations.iter().for_each(|relocation| self.want(relocation.target));
        Ok(self.linker.define(id, code)?)
    }

    #[inline]
    fn want(&mut self, id: FuncId) {
        if let Some(stub) = id.index().checked_sub(self.first_stub)
            && !std::mem::replace(&mut self.is_wanted[stub], true)
        {
            self.missing.push(id);
        }
    }
}
