//! `sheerleg compile`.

use std::fmt::{self, Display};
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, ptr};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sheerleg::{Compiler, FuncId, Hosts, Image, Observer, Program, Target, Timings};
use sheerleg_wasm::Options;

use crate::input::{Input, Source, find_in_ir};
use crate::{disassemble, html, output, progress, structured};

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
    /// Print each phase's time to standard error
    #[arg(long)]
    timings: bool,
    /// Prove each register allocation with the symbolic checker, which is slow
    #[arg(long)]
    check_allocation: bool,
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

/// A program in executable memory.
enum Compiled {
    Wasm(sheerleg_wasm::Module),
    Ir { module: sheerleg::Module, program: Program, timings: Timings },
}

pub fn main(args: Args) -> Result<()> {
    let destination = args.output.clone().unwrap_or_else(|| "-".into());
    let is_input =
        fs::canonicalize(&destination).is_ok_and(|path| fs::canonicalize(&args.file).is_ok_and(|own| own == path));
    ensure!(!is_input, "{} is the input, and would be overwritten", destination.display());

    // The process ends next, which frees all of this faster than destructors would.
    let input = ManuallyDrop::new(Input::read(&args.file)?);
    let check_not_native = || {
        ensure!(!args.timings && !args.check_allocation, "--timings and --check-allocation are for machine code");
        Ok(())
    };
    if args.emit == Some(Emit::Wasm) {
        check_not_native()?;
        ensure!(args.function.is_none(), "--emit wasm writes the whole module, so it takes no --function");
        return structured::wasm(&input, &args.structured, args.threads, &destination);
    }
    #[cfg(feature = "wgsl")]
    if args.emit == Some(Emit::Wgsl) {
        check_not_native()?;
        return structured::shader::wgsl(&input, args.function.as_deref(), &args.structured, &destination);
    }
    if args.emit == Some(Emit::Ir) {
        if args.timings || args.check_allocation {
            compile(&input, &args)?;
        }
        return match &*ManuallyDrop::new(input.ir(args.function.as_deref())?) {
            (module, Some(id)) => output::save(&destination, module.display(*id)),
            (module, None) => output::save(&destination, module),
        };
    }
    if args.emit == Some(Emit::Object) {
        return output::save_bytes(&destination, &object(&input, &args).context(input.name.clone())?);
    }
    let started = Instant::now();
    let compiled = ManuallyDrop::new(compile(&input, &args)?);
    let (elapsed, image) = (started.elapsed(), compiled.image());
    if args.emit.is_none() {
        let count = compiled.function_count();
        let functions = if count == 1 { "function" } else { "functions" };
        let (name, size, time) = (&input.name, image.size(), milliseconds(elapsed));
        return output::print(format_args!("{name}: {count} {functions}, {size} bytes of code, {time:.2} ms\n"));
    }
    if args.emit == Some(Emit::Html) {
        let (module, id) = &*ManuallyDrop::new(input.one_function(args.function.as_deref())?);
        let assembly = disassemble::listing(image, &[*id], |id| compiled.name(id)).to_string();
        return output::save(&destination, html::page(module, *id, &mut compiler(&args), &assembly)?);
    }
    let functions = match &args.function {
        Some(name) => vec![compiled.find(name).ok_or_else(|| input.no_function(name))?],
        None => image.functions().collect(),
    };
    output::save(&destination, disassemble::listing(image, &functions, |id| compiled.name(id)))
}

fn compile(input: &Input, args: &Args) -> Result<Compiled> {
    let Args { target, threads, check_allocation, timings, .. } = *args;
    let compiled = match input.source()? {
        Source::Wasm(bytes) => progress::compile(&bytes, Options { target, threads, check_allocation, timings })
            .map(Compiled::Wasm)
            .context(input.name.clone())?,
        Source::Ir(module) => compile_ir(module, args).context(input.name.clone())?,
    };
    if let Some(timings) = compiled.timings().filter(|_| timings) {
        output::report(table(timings));
    }
    Ok(compiled)
}

fn compiler(args: &Args) -> Compiler {
    let mut compiler = Compiler::default();
    (compiler.target, compiler.check_allocation) = (args.target, args.check_allocation);
    compiler
}

fn object(input: &Input, args: &Args) -> Result<Vec<u8>> {
    ensure!(args.function.is_none(), "an object holds the whole module, so it takes no --function");
    let Source::Ir(module) = input.source()? else {
        anyhow::bail!("only a .sir file can become an object, since WebAssembly needs the runtime");
    };
    let mut timings = Timings::default();
    let bytes = sheerleg::to_object(&module, &mut compiler(args), &mut timings)?;
    if args.timings {
        output::report(table(&timings));
    }
    Ok(bytes)
}

fn compile_ir(module: sheerleg::Module, args: &Args) -> Result<Compiled> {
    // Nothing runs, so any address will do for an import.
    let mut hosts = Hosts::new();
    let functions = module.iter().map(|(_, declared)| declared.name());
    let names = functions.chain(module.data_objects().map(|(_, declared)| declared.name()));
    names.for_each(|name| hosts.add_address(name, ptr::null()));
    let (mut compiler, mut timings) = (compiler(args), Timings::default());
    let observer: &mut dyn Observer = if args.timings { &mut timings } else { &mut () };
    let program = Program::with_compiler(&module, &hosts, &mut compiler, observer)?;
    timings.lap("link");
    Ok(Compiled::Ir { module, program, timings })
}

impl Compiled {
    fn image(&self) -> &Image {
        match self {
            Compiled::Wasm(module) => module.image(),
            Compiled::Ir { program, .. } => program.image(),
        }
    }

    fn function_count(&self) -> usize {
        match self {
            Compiled::Wasm(module) => module.functions().len(),
            Compiled::Ir { module, .. } => module.iter().filter_map(|(_, declared)| declared.body()).count(),
        }
    }

    fn name(&self, id: FuncId) -> String {
        match self {
            Compiled::Wasm(module) => module.function_name(id),
            Compiled::Ir { module, .. } => module[id].name().to_owned(),
        }
    }

    fn find(&self, name: &str) -> Option<FuncId> {
        match self {
            Compiled::Wasm(module) => module.find_function(name),
            Compiled::Ir { module, .. } => find_in_ir(module, name),
        }
    }

    fn timings(&self) -> Option<&Timings> {
        match self {
            Compiled::Wasm(module) => module.timings(),
            Compiled::Ir { timings, .. } => Some(timings),
        }
    }
}

fn table(timings: &Timings) -> impl Display {
    let total: Duration = timings.phases().iter().map(|&(_, time)| time).sum();
    fmt::from_fn(move |f| {
        for &(phase, time) in timings.phases() {
            writeln!(f, "{phase:<24}{:10.2} ms {:5.1}%", milliseconds(time), 100.0 * time.div_duration_f64(total))?;
        }
        write!(f, "{:<24}{:10.2} ms", "total", milliseconds(total))
    })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
