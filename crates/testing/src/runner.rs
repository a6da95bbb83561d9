//! Starts programs that were built for the same processor as the test.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// The emulator and its arguments, if the tests run under one.
pub fn emulator() -> Option<String> {
    env::var("SHEERLEG_RUNNER").ok()
}

/// A command for a program, through the [`emulator`] if there is one.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let emulator = emulator().unwrap_or_default();
    let mut words = emulator.split_whitespace().map(OsStr::new).chain([program.as_ref()]);
    let mut command = Command::new(words.next().expect("the program is a word"));
    command.args(words);
    command
}
