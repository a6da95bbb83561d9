//! Drives translation, the compiler and the linker over a module's functions.
//!
//! No IR outlives its function, but for that of the small functions which may be inlined.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use sheerleg::{Callees, Cancel, Code, Compiler, FuncId, Function, Linker, Observer, PassControls, Target, Timings};

use crate::batches::{self, Batch, Queue};
use crate::declarations::Declarations;
use crate::decode::Bodies;
use crate::lower::{Lowering, Symbol};
use crate::translate::{SmallFunctions, Translator};
use crate::{Error, Result};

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
}

/// A module that is ready to be compiled.
pub(crate) struct Job<'m> {
    pub module: &'m Declarations,
    pub bodies: &'m Bodies<'m>,
    pub lowering: Lowering<'m>,
    pub options: Options,
}

impl Job<'_> {
    /// Compiles every function, and the stubs that they and the host need.
    pub fn compile(&self, timings: &mut Option<Timings>, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Linker> {
        let callees = &self.small_functions();
        let mut worker = Worker::new(self, callees);
        let mut output = Output::new(self.module, self.options.target);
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
        for symbol in symbols.filter(|symbol| !matches!(symbol, Symbol::Builtin(_))) {
            let id = symbol.id(self.module);
            ir.define(id, worker.build(id)?).map_err(|error| self.refusal(id, &error))?;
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
        let (callees, timings) = (own.callees, Mutex::new(&mut own.timings));
        let work = |queue: &Queue<Vec<Code>>| {
            let mut worker = Worker::new(self, callees);
            while let Some(batch) = queue.take() {
                queue.finish(batch, ids(batch).map(|id| worker.compile(id).cloned()).collect());
                progress(batch.bytes, total);
                worker.lap("link");
            }
            add_timings(&mut timings.lock().unwrap_or_else(PoisonError::into_inner), worker.timings);
        };
        batches::share(&batches, threads, work, |batch, codes| {
            ids(batch).zip(&codes).try_for_each(|(id, code)| output.define(id, code))
        })
    }

    fn small_functions(&self) -> impl Callees {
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
    callees: &'m dyn Callees,
    translator: Translator<'m, Lowering<'m>>,
    compiler: Compiler,
    timings: Option<Timings>,
}

impl<'m> Worker<'m> {
    fn new(job: &'m Job, callees: &'m dyn Callees) -> Self {
        let mut compiler = Compiler::default();
        compiler.target = job.options.target;
        compiler.check_allocation = job.options.check_allocation;
        compiler.limits.cancel = job.options.cancel.clone();
        let mut translator = Translator::new(job.module, job.lowering.clone());
        translator.callees = job.options.passes.is_on("inline").then_some(callees);
        *compiler.passes() = job.options.passes.clone();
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

    fn compile(&mut self, id: FuncId) -> Result<&Code> {
        let function = self.build(id)?;
        let observer: &mut dyn Observer = if let Some(timings) = &mut self.timings { timings } else { &mut () };
        observer.phase_done("translate", &function);
        observer.count("inlined calls", self.translator.inlined_calls());
        let code = self.compiler.compile(&function, observer).map_err(|error| self.job.refusal(id, &error));
        self.translator.builder.recycle(function);
        code
    }

    fn link(&mut self, id: FuncId, output: &mut Output) -> Result<()> {
        output.define(id, self.compile(id)?)?;
        self.lap("link");
        Ok(())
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
    first_stub: usize,
    is_wanted: Vec<bool>,
    missing: Vec<FuncId>,
}

impl Output {
    fn new(module: &Declarations, target: Target) -> Self {
        let first_stub = module.functions.len();
        let is_wanted = vec![false; Symbol::count(module) - first_stub];
        Output { linker: Linker::new(target), first_stub, is_wanted, missing: Vec::new() }
    }

    fn define(&mut self, id: FuncId, code: &Code) -> Result<()> {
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
