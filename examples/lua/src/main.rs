//! The `sheerleg-lua` command.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use sheerleg_lua::{Error, Mode};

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
    /// Make every guard fail each time it is met, and move tables at every allocation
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
        Ok(Err(error @ Error::Lua { .. })) => format!("{file}:{error}"),
        Ok(Err(error)) => error.to_string(),
        Err(error) => format!("cannot open {file}: {error}"),
    };
    eprintln!("sheerleg-lua: {message}");
    ExitCode::FAILURE
}

fn run(source: &[u8], options: &Options) -> Result<(), Error> {
    let program = sheerleg_lua::compile(source)?;
    let mode = match options {
        Options { no_jit: true, .. } => Mode::Off,
        Options { stress: true, .. } => Mode::Stress,
        _ => Mode::Normal,
    };
    // Standard output has a line buffer of its own, which suits a terminal.
    let stdout = io::stdout().lock();
    let mut output = BufWriter::with_capacity(if stdout.is_terminal() { 0 } else { 64 << 10 }, stdout);
    let (result, stats) = program.run(mode, &mut output);
    let flushed = output.flush().map_err(Error::Output);
    if options.stats {
        eprint!("{stats}");
    }
    result.and(flushed)
}
