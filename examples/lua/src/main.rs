//! An interpreter for a subset of Lua 5.4 that tiers up through Sheerleg. `docs/tiering.md` is the tour.

mod bytecode;
mod error;
mod heap;
mod interpreter;
mod jit;
mod operations;
mod syntax;
mod value;

use std::io::{self, BufWriter, ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use error::Error;
use interpreter::Machine;
use jit::Mode;

/// Runs a program in a subset of Lua 5.4, compiling what is hot
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Count compilations, replacements, deoptimizations and collections, on standard error
    #[arg(long)]
    stats: bool,
    /// Only interpret
    #[arg(long, conflicts_with = "stress")]
    no_jit: bool,
    /// Compile early, make guards fail and keep moving objects
    #[arg(long)]
    stress: bool,
    /// The program
    file: PathBuf,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let file = options.file.display();
    let message = match std::fs::read(&options.file).map(|source| run(&source, &options)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(Error::Output(error))) if error.kind() == ErrorKind::BrokenPipe => return ExitCode::FAILURE,
        Ok(Err(Error::Output(error))) => format!("cannot write the output: {error}"),
        Ok(Err(Error::Lua { line, message })) => format!("{file}:{line}: {message}"),
        Ok(Err(Error::Jit(error))) => format!("the JIT failed (--no-jit does without it): {error}"),
        Err(error) => format!("cannot open {file}: {error}"),
    };
    eprintln!("sheerleg-lua: {message}");
    ExitCode::FAILURE
}

fn run(source: &[u8], options: &Options) -> Result<(), Error> {
    let program = syntax::compile(source)?;
    let mode = match options {
        Options { no_jit: true, .. } => Mode::Off,
        Options { stress: true, .. } => Mode::Stress,
        _ => Mode::Normal,
    };
    // Standard output has a line buffer of its own, which suits a terminal.
    let stdout = io::stdout().lock();
    let mut output = BufWriter::with_capacity(if stdout.is_terminal() { 0 } else { 64 << 10 }, stdout);
    let mut machine = Machine::new(&program, mode, &mut output);
    let result = machine.run();
    let flushed = machine.output.flush().map_err(Error::Output);
    if options.stats {
        let Machine { jit, heap, .. } = &machine;
        eprintln!("{}\ncollections: {}\ntables moved: {}", jit.stats, heap.collections, heap.tables_moved);
    }
    result.and(flushed)
}
