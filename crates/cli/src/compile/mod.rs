//! `sheerleg compile`.

mod compiled;
#[cfg(feature = "wgsl")]
mod shader;
mod structured;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sheerleg::{Compiler, Target, Timings};
use sheerleg_wasm::{Budget, Options};

use self::compiled::Compiled;
use crate::input::{Input, Source};
use crate::{html, output, passes, progress};

/// Compile every function of a program, and print a summary or what --emit names
#[derive(clap::Args)]
pub struct Args {
    /// Print this in place of the summary
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    /// Write it to this file
    #[arg(short, value_name = "OUT", requires = "emit")]
    output: Option<PathBuf>,
    /// Print only the function with this name, export name or index
    #[arg(long, value_name = "NAME", requires = "emit")]
    function: Option<String>,
    /// Compile for this processor
    #[arg(long, value_parser = targets(), default_value_t)]
    target: Target,
    /// Compile on at most this many threads [default: one per processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Compile WebAssembly even if that costs far more than its size suggests
    #[arg(long)]
    no_budget: bool,
    /// Print each phase's time, and how often the compiler fell back past a budget, to standard error
    #[arg(long)]
    timings: bool,
    /// Prove each register allocation with the symbolic checker, which is slow
    #[arg(long)]
    check_allocation: bool,
    #[command(flatten)]
    passes: passes::Args,
    #[command(flatten)]
    structured: structured::Args,
    /// A .wasm, .wat or .sir file, or - for standard input
    file: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The IR as the compiler receives it, in the .sir form
    Ir,
    /// The machine code
    Asm,
    /// A relocatable ELF object, from a .sir file
    Object,
    /// A WebAssembly module, in the binary format
    Wasm,
    /// A compute shader for the kernel that --function names, or else the function that no other calls
    #[cfg(feature = "wgsl")]
    Wgsl,
    /// A page for one function: its IR after each pass, its control flow and its machine code
    Html,
}

fn targets() -> impl TypedValueParser<Value = Target> {
    let named = |name: String| Target::ALL.into_iter().find(|target| target.name() == name).expect("clap checked it");
    PossibleValuesParser::new(Target::ALL.map(Target::name)).map(named)
}

pub fn main(args: Args) -> Result<()> {
    args.structured.check(args.emit)?;
    let destination = args.output.as_deref().unwrap_or(Path::new("-"));
    let is_input = destination != "-" && destination.is_file() && output::is_same_file(destination, &args.file);
    ensure!(!is_input, "{} is the input, and would be overwritten", destination.display());

    // The process ends next, which frees all of this faster than destructors would.
    let budget = args.no_budget.then_some(Budget::UNLIMITED);
    let input = &*ManuallyDrop::new(Input { budget, ..Input::read(&args.file)? });
    let compiled = || compile(input, &args).map(ManuallyDrop::new);
    let (function, inspects_code) = (args.function.as_deref(), args.timings || args.check_allocation);
    let check_no_code = || {
        ensure!(!inspects_code, "--timings and --check-allocation are for machine code");
        Ok(())
    };
    match args.emit {
        None => {
            let started = Instant::now();
            let (compiled, time) = (compiled()?, milliseconds(started.elapsed()));
            let (name, count, size) = (&input.name, compiled.function_count(), compiled.image().size());
            let functions = if count == 1 { "function" } else { "functions" };
            output::print(format_args!("{name}: {count} {functions}, {size} bytes of code, {time:.2} ms\n"))
        }
        Some(Emit::Ir) => {
            if inspects_code {
                compiled()?;
            }
            match &*ManuallyDrop::new(input.ir(function)?) {
                (module, Some(id)) => output::save(destination, module.display(*id)),
                (module, None) => output::save(destination, module),
            }
        }
        Some(Emit::Asm) => {
            let compiled = compiled()?;
            let functions = match function {
                Some(name) => vec![compiled.find(name).ok_or_else(|| input.no_function(name))?],
                None => compiled.image().functions().collect(),
            };
            output::save(destination, compiled.listing(&functions))
        }
        Some(Emit::Html) => {
            let (compiled, (module, id)) = (compiled()?, &*ManuallyDrop::new(input.one_function(function)?));
            let assembly = compiled.listing(&[*id]).to_string();
            let is_ir = matches!(*compiled, Compiled::Ir { .. });
            output::save(destination, html::page(module, *id, &mut compiler(&args), is_ir, &assembly)?)
        }
        Some(Emit::Object) => output::save_bytes(destination, &object(input, &args)?),
        Some(Emit::Wasm) => {
            check_no_code()?;
            ensure!(function.is_none(), "--emit wasm writes the whole module, so it takes no --function");
            structured::wasm(input, &args.structured, args.threads, destination)
        }
        #[cfg(feature = "wgsl")]
        Some(Emit::Wgsl) => {
            check_no_code()?;
            shader::wgsl(input, function, &args.structured, destination)
        }
    }
}

fn compile(input: &Input, args: &Args) -> Result<Compiled> {
    let Args { target, threads, check_allocation, timings, .. } = *args;
    let (threads, passes) = (args.passes.threads(threads), args.passes.controls());
    let compiled = match input.source()? {
        Source::Wasm(bytes) => progress::compile(
            &bytes,
            Options { target, threads, check_allocation, timings, passes, budget: input.budget, cancel: None },
        )
        .map(Compiled::Wasm)
        .context(input.name.clone())?,
        Source::Ir(module) => Compiled::of_ir(module, compiler(args), timings).context(input.name.clone())?,
    };
    if let Some(timings) = compiled.timings().filter(|_| timings) {
        output::report(table(timings));
    }
    Ok(compiled)
}

fn compiler(args: &Args) -> Compiler {
    let mut compiler = Compiler::default();
    (compiler.target, compiler.check_allocation) = (args.target, args.check_allocation);
    *compiler.passes() = args.passes.controls();
    compiler
}

fn object(input: &Input, args: &Args) -> Result<Vec<u8>> {
    ensure!(args.function.is_none(), "an object holds the whole module, so it takes no --function");
    let Source::Ir(module) = input.source()? else {
        bail!("{}: only a .sir file can become an object, since WebAssembly needs the runtime", input.name);
    };
    let mut timings = Timings::default();
    let bytes = sheerleg::to_object(&module, &mut compiler(args), &mut timings).context(input.name.clone())?;
    if args.timings {
        output::report(table(&timings));
    }
    Ok(bytes)
}

fn table(timings: &Timings) -> impl Display {
    let total: Duration = timings.phases().iter().map(|&(_, time)| time).sum();
    fmt::from_fn(move |f| {
        for &(phase, time) in timings.phases() {
            writeln!(f, "{phase:<24}{:10.2} ms {:5.1}%", milliseconds(time), 100.0 * time.div_duration_f64(total))?;
        }
        write!(f, "{:<24}{:10.2} ms", "total", milliseconds(total))?;
        // Threads meet the events in any order.
        let counts: BTreeMap<_, _> = timings.counts().iter().copied().collect();
        counts.iter().try_for_each(|(event, times)| write!(f, "\n{times:>10}  {event}"))
    })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
