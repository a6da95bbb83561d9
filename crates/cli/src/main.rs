//! The `sheerleg` command.

fn main() -> std::process::ExitCode {
    sheerleg_cli::main()
}
