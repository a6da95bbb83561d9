//! Chrome's shader compiler, which is stricter than wgpu's. It needs Node, and `npm install` in this folder.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

#[expect(clippy::zombie_processes, reason = "it ends when this process closes its input")]
static VALIDATOR: LazyLock<Mutex<(ChildStdin, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/chrome/validate.js");
    let mut node =
        Command::new("node").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("Node runs");
    Mutex::new((node.stdin.take().unwrap(), BufReader::new(node.stdout.take().unwrap())))
});

pub fn validate(shader: &str) -> Result<(), String> {
    let ((input, output), mut answer) = (&mut *VALIDATOR.lock().unwrap(), Vec::new());
    let asked =
        write!(input, "{shader}\0").and_then(|()| output.skip_until(0)).and_then(|_| output.read_until(0, &mut answer));
    assert!(asked.is_ok() && answer.pop() == Some(0), "the validator ended; run `npm install` in tests/chrome");
    if answer.is_empty() { Ok(()) } else { Err(String::from_utf8_lossy(&answer).into_owned()) }
}
