//! Drives translation, the compiler and the linker over a module's functions.
//!
//! No IR outlives its function. Code is linked in the order of the functions' indices whatever thread made it, so the
//! image, and the first error, do not depend on the number of threads.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use sheerleg::{Code, Compiler, FuncId, Function, Linker, Observer, Target, Timings};

use crate::declarations::Declarations;
use crate::decode::Bodies;
use crate::lower::{Lowering, Symbol};
use crate::translate::Translator;
use crate::{Error, Result};

/// How to compile a [`Module`](crate::Module).
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The processor to compile for. A module for another than the host's can be inspected, but not instantiated.
    pub target: Target,
    /// The most threads to use, the caller's included. By default there is one for each processor.
    pub threads: Option<NonZero<usize>>,
    /// Whether to prove each register allocation with the symbolic checker, which is slow.
    pub check_allocation: bool,
    /// Whether to measure each phase, for [`Module::timings`](crate::Module::timings).
    pub timings: bool,
}

/// Threads take functions in batches of about this many bytes, each about a millisecond's work.
const BATCH_BYTES: usize = 16 << 10;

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
        let mut worker = Worker::new(self);
        let mut output = Output::new(self.module, self.options.target);
        let batches = self.batches();
        let total = batches.iter().map(|batch| batch.bytes).sum();
        let report = |batch: &Batch| progress(batch.bytes, total);
        let threads = || self.options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        match if batches.len() > 1 { threads().min(batches.len()) } else { 1 } {
            1 => {
                for batch in &batches {
                    batch.ids().try_for_each(|id| worker.link(id, &mut output))?;
                    report(batch);
                }
            }
            threads => output = Queue::new(batches, output).run(&mut worker, threads, &report)?,
        }
        self.entries().for_each(|id| output.want(id));
        while let Some(id) = output.missing.pop() {
            match Symbol::from_id(id, self.module) {
                Symbol::Builtin(builtin) => output.linker.define_address(id, builtin.address())?,
                _ => worker.link(id, &mut output)?,
            }
        }
        if let Some((total, own)) = timings.as_mut().zip(worker.timings) {
            total.merge(&own);
            total.restart();
        }
        Ok(output.linker)
    }

    /// Translates every function and stub, and keeps the IR.
    pub fn translate(&self, name: impl Fn(Symbol) -> String) -> Result<sheerleg::Module> {
        let (mut worker, mut ir) = (Worker::new(self), sheerleg::Module::new());
        let symbols = (0..Symbol::count(self.module)).map(|index| Symbol::from_id(FuncId::new(index), self.module));
        for symbol in symbols.clone() {
            ir.declare(name(symbol), symbol.signature(self.module));
        }
        for symbol in symbols.filter(|symbol| !matches!(symbol, Symbol::Builtin(_))) {
            let id = symbol.id(self.module);
            ir.define(id, worker.build(id)?).map_err(|error| refusal(id, &error))?;
        }
        Ok(ir)
    }

    fn batches(&self) -> Vec<Batch> {
        let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
        for function in self.module.imported_functions..self.module.functions.len() {
            bytes += self.bodies.size(function as u32);
            if bytes >= BATCH_BYTES {
                batches.push(Batch { functions: start..function + 1, bytes });
                (start, bytes) = (function + 1, 0);
            }
        }
        let rest = Batch { functions: start..self.module.functions.len(), bytes };
        batches.extend(Some(rest).filter(|rest| !rest.functions.is_empty()));
        batches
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

struct Batch {
    functions: Range<usize>,
    bytes: usize,
}

impl Batch {
    fn ids(&self) -> impl Iterator<Item = FuncId> {
        self.functions.clone().map(FuncId::new)
    }
}

/// One thread's state.
struct Worker<'m> {
    job: &'m Job<'m>,
    translator: Translator<'m, Lowering<'m>>,
    compiler: Compiler,
    timings: Option<Timings>,
}

impl<'m> Worker<'m> {
    fn new(job: &'m Job) -> Self {
        let mut compiler = Compiler::default();
        compiler.target = job.options.target;
        compiler.check_allocation = job.options.check_allocation;
        let translator = Translator::new(job.module, job.lowering.clone()).with_leaves(job.bodies);
        Worker { job, translator, compiler, timings: job.options.timings.then(Timings::default) }
    }

    fn build(&mut self, id: FuncId) -> Result<Function> {
        let translator = &mut self.translator;
        let built = match Symbol::from_id(id, self.job.module) {
            Symbol::Own(function) => translator.translate(self.job.bodies, function)?,
            stub => translator.environment.stub(&mut translator.builder, stub),
        };
        built.map_err(|error| refusal(id, &error.message()))
    }

    fn compile(&mut self, id: FuncId) -> Result<&Code> {
        let function = self.build(id)?;
        let observer: &mut dyn Observer = if let Some(timings) = &mut self.timings { timings } else { &mut () };
        observer.phase_done("translate", &function);
        let code = self.compiler.compile(&function, observer).map_err(|error| refusal(id, &error));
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

fn refusal(id: FuncId, reason: &dyn std::fmt::Display) -> Error {
    Error::Compile { function: id.index() as u32, message: reason.to_string() }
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

/// Hands batches out in order, and links each as soon as those before it are in.
struct Queue {
    batches: Vec<Batch>,
    taken: AtomicUsize,
    failed: AtomicBool,
    finished: Mutex<Finished>,
}

struct Finished {
    output: Result<Output>,
    linked: usize,
    waiting: BTreeMap<usize, Result<Vec<Code>>>,
}

impl Queue {
    fn new(batches: Vec<Batch>, output: Output) -> Self {
        let finished = Mutex::new(Finished { output: Ok(output), linked: 0, waiting: BTreeMap::new() });
        Queue { batches, taken: AtomicUsize::new(0), failed: AtomicBool::new(false), finished }
    }

    fn run(self, own: &mut Worker, threads: usize, report: &(dyn Fn(&Batch) + Sync)) -> Result<Output> {
        let job = own.job;
        let help = || {
            let mut worker = Worker::new(job);
            self.work(&mut worker, report);
            worker.timings
        };
        thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            let helpers: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, help)).collect();
            self.work(own, report);
            for helper in helpers {
                let timings = helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
                if let Some((own, other)) = own.timings.as_mut().zip(timings) {
                    own.merge(&other);
                    own.restart();
                }
            }
        });
        self.finished.into_inner().unwrap_or_else(PoisonError::into_inner).output
    }

    fn work(&self, worker: &mut Worker, report: &dyn Fn(&Batch)) {
        while !self.failed.load(Ordering::Relaxed) {
            let index = self.taken.fetch_add(1, Ordering::Relaxed);
            let Some(batch) = self.batches.get(index) else { return };
            let codes = batch.ids().map(|id| worker.compile(id).cloned()).collect();
            self.deliver(index, codes);
            report(batch);
            worker.lap("link");
        }
    }

    fn deliver(&self, index: usize, codes: Result<Vec<Code>>) {
        let Finished { output, linked, waiting } = &mut *self.finished.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(index, codes);
        while let Ok(open) = output
            && let Some(codes) = waiting.remove(linked)
        {
            let ids = self.batches[*linked].ids();
            *linked += 1;
            if let Err(error) = codes.and_then(|codes| ids.zip(&codes).try_for_each(|(id, code)| open.define(id, code)))
            {
                *output = Err(error);
                self.failed.store(true, Ordering::Relaxed);
            }
        }
    }
}
