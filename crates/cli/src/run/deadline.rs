//! The thread behind `--timeout`.

use std::fmt::Display;
use std::hint::black_box;
use std::sync::{Arc, Barrier, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use sheerleg::Interrupt;

use super::TRAPPED;
use crate::{output, progress};

/// How long a guest whose time is up may take to stop and be reported. Only a stalled disk or a full standard error
/// makes that slow.
const GRACE: Duration = Duration::from_secs(2);
const WATCHER_STACK: usize = 256 << 10;

/// Ends the command when its time is up, unless it has been dropped.
pub struct Deadline(Arc<Shared>);

struct Shared {
    time: Duration,
    interrupt: Interrupt,
    stage: Mutex<Stage>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Reading and compiling leave nothing to tidy, so the process just exits.
    Preparing,
    /// The interrupt stops the program, which then has a backtrace.
    Running,
    Finished,
}

impl Deadline {
    pub fn start(time: Duration) -> Result<Self> {
        let shared = Arc::new(Shared { time, interrupt: Interrupt::new(), stage: Mutex::new(Stage::Preparing) });
        let started = Arc::new(Barrier::new(2));
        let (watched, own_start) = (shared.clone(), started.clone());
        let watch = move || {
            own_start.wait();
            thread::sleep(time);
            watched.expire();
        };
        // A thread that gets its stack but no more panics as it starts. So show that there is room, and then leave
        // that room alone until it has started.
        drop(black_box(Vec::<u8>::with_capacity(4 * WATCHER_STACK)));
        thread::Builder::new().stack_size(WATCHER_STACK).spawn(watch).context("cannot start a thread for --timeout")?;
        started.wait();
        Ok(Deadline(shared))
    }

    /// The interrupt for a program that is about to run. From now on, that is what stops it.
    pub fn for_running(&self) -> &Interrupt {
        *self.0.stage() = Stage::Running;
        &self.0.interrupt
    }

    pub fn has_passed(&self) -> bool {
        self.0.interrupt.is_raised()
    }

    pub fn report(&self, detail: impl Display) {
        self.0.report(detail);
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        *self.0.stage() = Stage::Finished;
    }
}

impl Shared {
    fn expire(self: Arc<Self>) {
        // The lock is kept until the exit, so that the program does not start meanwhile.
        let stage = self.stage();
        if *stage == Stage::Preparing {
            // Another thread reports, since standard error may be full.
            let own = self.clone();
            _ = thread::Builder::new().stack_size(WATCHER_STACK).spawn(move || {
                progress::clear();
                own.report("the program was still being read or compiled");
                process::exit(TRAPPED.into())
            });
            thread::sleep(GRACE);
            process::exit(TRAPPED.into());
        }
        drop(stage);
        // If that fails, the exit stops the guest.
        _ = self.interrupt.raise();
        thread::sleep(GRACE);
        if *self.stage() != Stage::Finished {
            process::exit(TRAPPED.into());
        }
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report(&self, detail: impl Display) {
        output::report(format_args!("trap: the timeout of {:?} has passed: {detail:#}", self.time));
    }
}
