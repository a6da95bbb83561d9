//! The commands, as a user meets them.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod cfg;
mod compile;
mod docs;
mod html;
mod input;
mod limits;
mod loops;
mod native;
mod output;
mod progress;
mod run;
mod schedule;
mod shared;
mod structured;
mod wast;

use std::io::Write;
use std::process::{Command, Stdio};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const SHEERLEG: &str = env!("CARGO_BIN_EXE_sheerleg");

const ADD_WAT: &str = r#"(module
  (func $sum (export "add") (param i32 i32) (result i32)
    (i32.add (local.get 0) (local.get 1))))
"#;

const ADD_SIR: &str = "sir 1
function add(x: i32, y: i32) -> i32 {
    sum = add x, y
    return sum
}
";

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// The command, in the repository's root.
fn command(args: &[&str]) -> Command {
    let mut command = sheerleg_testing::command(SHEERLEG);
    command.args(args).current_dir(ROOT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A script, in which `sheerleg` is the command, under the emulator if there is one.
fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("sheerleg() {{ $SHEERLEG_RUNNER \"$0\" \"$@\"; }}\n{script}"), SHEERLEG]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn sheerleg(args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    finish(&mut command(args), stdin.as_ref())
}

/// Runs on standard input, with arguments that hold no spaces.
fn piped(arguments: &str, stdin: impl AsRef<[u8]>) -> Ran {
    sheerleg(&arguments.split(' ').chain(["-"]).collect::<Vec<_>>(), stdin)
}

fn finish(command: &mut Command, stdin: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    // It may end without reading.
    _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code(), stdout, stderr }
}

impl Ran {
    /// The output of a run that must have succeeded without a word.
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!((self.status, &*self.stderr), (Some(0), ""), "{}", self.stdout);
        self.stdout
    }

    /// Checks for status 1 and one line that holds `cause`.
    #[track_caller]
    fn refuses(self, cause: &str) {
        assert_eq!((self.status, &*self.stdout, self.stderr.lines().count()), (Some(1), "", 1), "{self:?}");
        assert!(self.stderr.starts_with("error: ") && self.stderr.contains(cause), "{cause:?} is not in {self:?}");
    }
}
