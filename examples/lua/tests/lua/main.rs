//! Runs the `sheerleg-lua` command. The interpreter judges the JIT, and `lua5.4` judges both.

mod errors;
mod generate;
mod programs;
mod tiering;

use std::path::Path;
use std::process::Command;

const MODES: [&[&str]; 3] = [&["--no-jit"], &[], &["--stress"]];

/// What a program printed, and its error without the command's name, the file's or a traceback.
#[derive(Debug, PartialEq)]
struct Outcome {
    output: String,
    error: Option<String>,
}

/// Gives standard error too.
fn run_with(command: &str, options: &[&str], file: &Path) -> (Outcome, String) {
    let name = file.file_name().unwrap().to_str().unwrap();
    let run = Command::new(command).args(options).arg(name).current_dir(file.parent().unwrap()).output();
    let run = run.unwrap_or_else(|error| panic!("cannot run {command}: {error}"));
    let [output, log] = [run.stdout, run.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(matches!(run.status.code(), Some(0 | 1)), "{name} {options:?}: {}\n{log}", run.status);
    let message = log.lines().find_map(|line| Some(line.split_once(&format!(" {name}:"))?.1));
    let error = (!run.status.success()).then(|| message.unwrap_or(&log).to_owned());
    (Outcome { output, error }, log)
}

fn run(options: &[&str], file: &Path) -> Outcome {
    run_with(env!("CARGO_BIN_EXE_sheerleg-lua"), options, file).0
}

fn run_reference(file: &Path) -> Outcome {
    run_with("lua5.4", &[], file).0
}

/// Gives a look-up of the figures that `--stats` printed.
fn run_with_stats(options: &[&str], file: &Path) -> (Outcome, impl Fn(&str) -> u64 + use<>) {
    let (outcome, log) = run_with(env!("CARGO_BIN_EXE_sheerleg-lua"), &[options, &["--stats"]].concat(), file);
    let figure = move |name: &str| {
        log.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok()).unwrap()
    };
    (outcome, figure)
}

fn file(source: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().prefix("test").suffix(".lua").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    file
}
