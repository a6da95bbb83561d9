//! The `sheerleg` command.

mod cfg;
mod compile;
mod disassemble;
mod help;
mod html;
mod input;
mod numbers;
mod output;
mod progress;
mod run;
mod schedule;
mod stream;
mod structured;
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
