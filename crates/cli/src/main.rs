//! The `sheerleg` command.

mod cfg;
mod compile;
mod disassemble;
mod input;
mod numbers;
mod output;
mod run;
mod schedule;
mod stream;
mod wast;

use std::process::ExitCode;

use clap::Parser;

/// An optimizing JIT compiler for WebAssembly and for its own IR.
#[derive(Parser)]
#[command(name = "sheerleg", version, after_help = AFTER_HELP)]
enum Command {
    Run(run::Args),
    Compile(compile::Args),
    Wast(wast::Args),
    Schedule(schedule::Args),
    Cfg(cfg::Args),
}

const AFTER_HELP: &str = "\
Examples:
  sheerleg run --dir . program.wasm input.txt
  sheerleg run --invoke count_primes examples/primes.wat 1000
  sheerleg compile --emit asm --function count_primes examples/primes.wat

Exit status: the guest's own, 134 for a trap, 1 for bad input, 2 for bad usage.";

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => run::main(args),
        Command::Compile(args) => compile::main(args).map(|()| ExitCode::SUCCESS),
        Command::Wast(args) => wast::main(args),
        Command::Schedule(args) => schedule::main(args).map(|()| ExitCode::SUCCESS),
        Command::Cfg(args) => cfg::main(args).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        output::report(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
