//! The promises that the library makes about running code.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]

mod calls;
mod code_memory;
mod coroutines;
mod determinism;
mod hosts;
mod interrupts;
mod linking;
mod perf_map;
mod reach;
mod safety;
mod signals;
mod stacks;
mod tail_calls;
mod traps;

use std::process::ExitStatus;
use std::{env, thread};

use sheerleg::{Error, FuncId, Hosts, Module, Program, RunError, Typed, Values};

const DIVIDE: &str = "function divide(x: i32, y: i32) -> i32 {\n q = div_s x, y\n return q\n}\n";

/// A program whose functions are found by name.
struct Compiled {
    module: Module,
    program: Program,
}

impl Compiled {
    fn new(text: &str) -> Self {
        Self::with_hosts(text, &Hosts::new()).unwrap()
    }

    fn with_hosts(text: &str, hosts: &Hosts) -> Result<Self, Error> {
        let module = parse(text);
        Ok(Compiled { program: Program::new(&module, hosts)?, module })
    }

    fn id(&self, name: &str) -> FuncId {
        self.module.find(name).unwrap()
    }

    fn typed<P: Values, R: Values>(&self, name: &str) -> Typed<P, R> {
        self.program.typed(self.id(name)).unwrap()
    }

    /// # Safety
    /// As for [`Program::typed_unchecked`].
    unsafe fn unchecked<P: Values, R: Values>(&self, name: &str) -> Typed<P, R> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.program.typed_unchecked(self.id(name)) }.unwrap()
    }
}

fn parse(text: &str) -> Module {
    format!("sir 1\n{text}").parse().unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn frames(error: &RunError) -> Vec<&str> {
    error.backtrace().frames.iter().map(|frame| frame.name.as_str()).collect()
}

/// Runs the current test again in a process of its own, where it does `body`, and gives that process's status.
fn in_own_process(body: impl FnOnce()) -> ExitStatus {
    const MARK: &str = "SHEERLEG_TEST_CHILD";
    const FINISHED: &str = "the body finished";
    if env::var_os(MARK).is_some() {
        // SAFETY: the limit is a valid structure.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        body();
        println!("{FINISHED}");
        std::process::exit(0);
    }
    let mut child = sheerleg_testing::command(env::current_exe().unwrap());
    let output = child.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(MARK, "1").output();
    let output = output.unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.status.success(), String::from_utf8_lossy(&output.stdout).contains(FINISHED));
    output.status
}
