//! `sheerleg run`.

use std::env;
use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use sheerleg::{Cause, Datum, Hosts, Program, RunError};
use sheerleg_wasm::wasi::Wasi;
use sheerleg_wasm::{Error, ExternType, FuncType, Linker, Module, Options, Store, Val};

use crate::input::{Input, Source};
use crate::numbers::{self, parse_arguments};
use crate::{output, progress};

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
    /// Compile on at most this many threads [default: one per processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Name the compiled functions for perf, in /tmp/perf-PID.map
    #[arg(long)]
    perf: bool,
    /// Name the compiled functions for gdb, and let it unwind through them
    #[arg(long)]
    gdb: bool,
    /// A .wasm, .wat or .sir file, or - for standard input, and then the guest's arguments.
    /// A .sir file is not sandboxed
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn main(args: Args) -> Result<ExitCode> {
    if args.perf {
        sheerleg::name_for_perf()?;
    }
    #[cfg(target_os = "linux")]
    if args.gdb {
        sheerleg::name_for_gdb();
    }
    let input = Input::read(args.path())?;
    let outcome = match input.source()? {
        Source::Ir(module) => run_ir(&module, &args),
        Source::Wasm(bytes) => run_wasm(&bytes, &args),
    };
    outcome.context(input.name.clone())
}

impl Args {
    fn path(&self) -> &Path {
        Path::new(&self.command[0])
    }

    fn guest_args(&self) -> &[OsString] {
        &self.command[1..]
    }

    fn wasi(&self) -> Result<Wasi> {
        let program = self.path().file_name().unwrap_or_default();
        let mut wasi = Wasi::builder().inherit_stdio().args([program]).args(self.guest_args());
        for dir in &self.dir {
            let (host, guest) = dir.split_once("::").unwrap_or((dir, dir));
            wasi = wasi.dir(host, guest);
        }
        for variable in &self.env {
            if let Some((name, value)) = variable.split_once('=') {
                wasi = wasi.env(name, value);
            } else if let Some(value) = env::var_os(variable) {
                wasi = wasi.env(variable, value);
            }
        }
        Ok(wasi.build()?)
    }
}

fn run_ir(module: &sheerleg::Module, args: &Args) -> Result<ExitCode> {
    let name = args.invoke.as_deref().unwrap_or("main");
    let id = module.find(name).with_context(|| format!("there is no function `{name}`; name one with --invoke"))?;
    let params = parse_arguments(name, &module[id].signature().params, args.guest_args())?;
    let program = Program::new(module, &Hosts::new())?;
    // SAFETY: a `.sir` file is native code, which the user vouches for by running it, as the help says.
    match unsafe { program.dynamic_unchecked(id) }?.call(&params) {
        Ok(results) => print_results(results.iter().map(Datum::to_string)),
        Err(error) => stopped(error),
    }
}

fn run_wasm(bytes: &[u8], args: &Args) -> Result<ExitCode> {
    // The process ends next, which frees these faster than destructors would.
    let mut store = ManuallyDrop::new(Store::new(args.wasi()?));
    let module = ManuallyDrop::new(progress::compile(bytes, Options { threads: args.threads, ..Options::default() })?);
    let calls = plan_calls(&module, args)?;
    let mut run = || {
        let instance = Linker::new().wasi(|wasi| wasi).instantiate(&mut store, &module)?;
        calls.iter().try_fold(Vec::new(), |_, (name, params)| instance.func(&store, name)?.call(&mut store, params))
    };
    match run() {
        Ok(results) => print_results(results.into_iter().map(numbers::show)),
        // The system keeps only the low byte, which must not turn a failure into a success.
        Err(Error::Exit(status)) => Ok((status as u8).max(u8::from(status != 0)).into()),
        Err(Error::Run(error)) => stopped(error),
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
    let mut names: Vec<_> = functions().map(|(name, _)| format!("`{}`", name.escape_debug())).take(11).collect();
    names.iter_mut().skip(10).for_each(|name| *name = "...".into());
    let exports = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    if args.invoke.is_some() {
        bail!("no function `{name}` is exported (its exported functions: {exports})");
    } else if !names.is_empty() {
        output::report(format_args!("note: there is no `_start` to call; --invoke can name one of {exports}"));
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

fn print_results(results: impl Iterator<Item = String>) -> Result<ExitCode> {
    output::print(results.map(|result| result + "\n").collect::<String>()).map(|()| ExitCode::SUCCESS)
}

fn stopped(error: RunError) -> Result<ExitCode> {
    if let Cause::Setup(_) = error.cause() {
        return Err(error.into());
    }
    output::report(format_args!("trap: {error:#}"));
    Ok(TRAPPED.into())
}
