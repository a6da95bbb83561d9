//! The `sheerleg` command. It is a library only so that fuzzers can reach it, and has no stable API.

mod cfg;
mod compile;
mod disassemble;
mod help;
mod html;
#[doc(hidden)]
pub mod in_memory;
mod input;
mod limits;
mod names;
mod numbers;
mod output;
mod passes;
mod progress;
mod run;
mod schedule;
mod wast;

use std::process::ExitCode;

use clap::Parser;

/// An optimizing JIT compiler for WebAssembly and for its own IR.
#[derive(Parser)]
#[command(name = "sheerleg", version, after_help = help::COMMANDS)]
enum Command {
    #[command(after_help = help::RUN)]
    Run(run::Args),
    #[command(after_help = help::COMPILE)]
    Compile(compile::Args),
    #[command(after_help = help::WAST)]
    Wast(wast::Args),
    #[command(after_help = help::SCHEDULE)]
    Schedule(schedule::Args),
    #[command(after_help = help::CFG)]
    Cfg(cfg::Args),
}

/// Runs the command with this process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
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
