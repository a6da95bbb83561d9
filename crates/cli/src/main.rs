//! The `sheerleg` command.

mod allocator;

fn main() -> std::process::ExitCode {
    sheerleg_cli::main()
}
