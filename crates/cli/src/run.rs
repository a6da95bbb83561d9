//! `sheerleg run`.

mod deadline;
mod host;

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sheerleg::{Cause, Compiler, Datum, Hosts, PassControls, Program, RunError, Trap};
use sheerleg_wasm::{Budget, Error, ExternType, FuncType, Module, Options, Val};

use self::deadline::Deadline;
use crate::input::{Input, Kind, Source};
use crate::names::some_of;
use crate::numbers::{self, parse_arguments};
use crate::{output, passes, progress};

/// What a shell reports for a process that aborted.
const TRAPPED: u8 = 134;

/// Compile a program and run it
#[derive(clap::Args)]
#[command(override_usage = "sheerleg run [OPTIONS] <FILE> [ARG]...")]
pub struct Args {
    /// Call this function with the ARGs as its parameters, and print each result on a line
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Let the guest use a folder, under the same name or as GUEST
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<String>,
    /// Set an environment variable of the guest's. Without a value, pass on this process's own
    #[arg(long, value_name = "K[=V]")]
    env: Vec<String>,
    /// Stop with a trap after this long, compiling included: seconds, or a time such as 500ms or 2m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
    /// Let the guest's memory and tables take at most this many bytes, such as 65536, 64M or 1GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<u64>,
    /// Run IR from standard input, or from a file whose name does not end in .sir. IR is not sandboxed
    #[arg(long)]
    trust_ir: bool,
    /// Compile on at most this many threads [default: one per processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Compile WebAssembly even if that costs far more than its size suggests
    #[arg(long)]
    no_budget: bool,
    /// Name the compiled functions for perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf: bool,
    /// Name the compiled functions for gdb, let it unwind through them, and inline none
    #[arg(long)]
    gdb: bool,
    /// A .wasm, .wat or .sir file, or - for standard input, and then the guest's arguments.
    /// A .sir file is not sandboxed
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    passes: passes::Args,
}

fn parse_time(text: &str) -> Result<Duration> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(!time.is_zero(), "it must be more than zero");
    Ok(time)
}

fn parse_size(text: &str) -> Result<u64> {
    Ok(parse_size::Config::new().with_binary().parse_size(text)?)
}

pub fn main(args: Args) -> Result<ExitCode> {
    if args.perf {
        sheerleg::name_for_perf()?;
    }
    #[cfg(target_os = "linux")]
    if args.gdb {
        sheerleg::name_for_gdb();
    }
    let deadline = args.timeout.map(Deadline::start).transpose()?;
    let input = Input::read(args.path())?;
    if input.one_of(Kind::PROGRAMS)?.0 == Kind::Ir {
        args.check_native_code_is_meant().context(input.name.clone())?;
    }
    let outcome = match input.source()? {
        Source::Ir(module) => run_ir(&module, &args, deadline),
        Source::Wasm(bytes) => run_wasm(&bytes, &args, deadline),
    };
    outcome.context(input.name.clone())
}

impl Args {
    fn path(&self) -> &Path {
        Path::new(&self.command[0])
    }

    /// A debugger can break only at a function that is really called.
    fn pass_controls(&self) -> PassControls {
        let mut controls = self.passes.controls();
        if self.gdb {
            controls.switch_off("inline").expect("that is a pass");
        }
        controls
    }

    fn guest_args(&self) -> &[OsString] {
        &self.command[1..]
    }

    /// Whoever expects a sandbox must not get native code because of what a file holds.
    fn check_native_code_is_meant(&self) -> Result<()> {
        ensure!(
            self.trust_ir || self.path().as_os_str().as_encoded_bytes().ends_with(b".sir"),
            "this is Sheerleg's IR, which runs outside the sandbox; if you trust it, give it a name that ends in .sir \
             or pass --trust-ir"
        );
        for (option, is_given) in [
            ("--dir", !self.dir.is_empty()),
            ("--env", !self.env.is_empty()),
            ("--max-memory", self.max_memory.is_some()),
        ] {
            ensure!(!is_given, "{option} is for WebAssembly: IR is not sandboxed");
        }
        Ok(())
    }
}

fn run_ir(module: &sheerleg::Module, args: &Args, deadline: Option<Deadline>) -> Result<ExitCode> {
    let name = args.invoke.as_deref().unwrap_or("main");
    let id = module.find(name).with_context(|| format!("there is no function `{name}`; name one with --invoke"))?;
    let params = parse_arguments(name, &module[id].signature().params, args.guest_args())?;
    let mut compiler = Compiler::default();
    *compiler.passes() = args.pass_controls();
    let program = Program::with_compiler(module, &Hosts::new(), &mut compiler, &mut ())?;
    // SAFETY: IR is native code, which the user vouches for by the file's name or by `--trust-ir`.
    let mut function = unsafe { program.dynamic_unchecked(id) }?;
    if let Some(deadline) = &deadline {
        function = function.with_interrupt(deadline.for_running());
    }
    match function.call(&params) {
        Ok(results) => print_results(results.iter().map(Datum::to_string), deadline),
        Err(error) => stopped(error, |error| error, deadline),
    }
}

fn run_wasm(bytes: &[u8], args: &Args, deadline: Option<Deadline>) -> Result<ExitCode> {
    let (store, linker) = host::prepare(args)?;
    // The process ends next, which frees these faster than destructors would.
    let mut store = ManuallyDrop::new(store);
    let (threads, budget) = (args.passes.threads(args.threads), args.no_budget.then_some(Budget::UNLIMITED));
    let options = Options { threads, passes: args.pass_controls(), budget, ..Options::default() };
    let module = ManuallyDrop::new(progress::compile(bytes, options)?);
    let calls = plan_calls(&module, args)?;
    store.limit_memory(args.max_memory.unwrap_or(u64::MAX));
    if let Some(deadline) = &deadline {
        store.set_interrupt(deadline.for_running());
    }
    let mut run = || {
        let instance = linker.instantiate(&mut store, &module)?;
        calls.iter().try_fold(Vec::new(), |_, (name, params)| instance.func(&store, name)?.call(&mut store, params))
    };
    match run() {
        Ok(results) => print_results(results.into_iter().map(numbers::show), deadline),
        // The system keeps only the low byte, which must not turn a failure into a success.
        Err(Error::Exit(status)) => Ok((status as u8).max(u8::from(status != 0)).into()),
        Err(Error::Run(error)) => stopped(error, Error::Run, deadline),
        Err(error) => Err(error.into()),
    }
}

/// The exports to call in turn, with their arguments. A mistake in those is found before the guest runs at all.
fn plan_calls<'a>(module: &Module, args: &'a Args) -> Result<Vec<(&'a str, Vec<Val>)>> {
    let functions = || {
        module.exports().filter_map(|(name, ty)| if let ExternType::Func(ty) = ty { Some((name, ty)) } else { None })
    };
    let type_of = |wanted: &str| functions().find(|&(name, _)| name == wanted).map(|(_, ty)| ty);
    let name = args.invoke.as_deref().unwrap_or("_start");
    let mut calls = Vec::new();
    if name != "_initialize" && type_of("_initialize").is_some() {
        calls.push(("_initialize", Vec::new()));
    }
    if let Some(ty) = type_of(name) {
        calls.push((name, wasm_arguments(name, &ty, args.guest_args())?));
        return Ok(calls);
    }
    let names = some_of(functions().map(|(name, _)| format!("`{}`", name.escape_debug())));
    if args.invoke.is_some() {
        let exports = if names.is_empty() { "none" } else { &names };
        bail!("no function `{name}` is exported (its exported functions: {exports})");
    } else if !names.is_empty() {
        output::report(format_args!("note: there is no `_start` to call; --invoke can name one of {names}"));
    }
    Ok(calls)
}

/// A function without parameters leaves the arguments to WASI.
fn wasm_arguments(name: &str, ty: &FuncType, args: &[OsString]) -> Result<Vec<Val>> {
    let types: Option<Vec<_>> = ty.params.iter().map(|&ty| numbers::number_type(ty)).collect();
    let types = types.with_context(|| format!("`{name}` is {ty}, and only numbers can be given as arguments"))?;
    let args = if types.is_empty() { &[] } else { args };
    Ok(parse_arguments(name, &types, args)?.into_iter().map(numbers::to_val).collect())
}

/// A program that has returned is in time, however slowly its results are read.
fn print_results(results: impl Iterator<Item = String>, deadline: Option<Deadline>) -> Result<ExitCode> {
    drop(deadline);
    output::print(results.map(|result| result + "\n").collect::<String>()).map(|()| ExitCode::SUCCESS)
}

fn stopped<D: std::fmt::Display>(
    error: RunError,
    show: fn(RunError) -> D,
    deadline: Option<Deadline>,
) -> Result<ExitCode> {
    match (error.cause(), &deadline) {
        (Cause::Setup(_), _) => return Err(error.into()),
        (Cause::Trap(Trap::Interrupted), Some(deadline)) if deadline.has_passed() => deadline.report(show(error)),
        _ => output::report(format_args!("trap: {:#}", show(error))),
    }
    Ok(TRAPPED.into())
}
