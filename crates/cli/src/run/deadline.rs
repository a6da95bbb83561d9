//! The thread behind `--timeout`.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use sheerleg::Interrupt;

use super::TRAPPED;

/// How long a guest whose time is up may take to stop and be reported. Only a stalled disk or a full standard error
/// makes that slow.
const GRACE: Duration = Duration::from_secs(2);
const WATCHER_STACK: usize = 256 << 10;

/// Raises an interrupt when its time is up, and soon afterward ends the process, unless it has been dropped.
pub struct Deadline {
    pub time: Duration,
    pub interrupt: Interrupt,
    _alive: Arc<()>,
}

impl Deadline {
    pub fn start(time: Duration) -> Result<Self> {
        let (interrupt, alive, started) = (Interrupt::new(), Arc::new(()), Arc::new(Barrier::new(2)));
        let (own, watched, own_start) = (interrupt.clone(), Arc::downgrade(&alive), started.clone());
        let watch = move || {
            own_start.wait();
            thread::sleep(time);
            // If that fails, the exit stops the guest.
            _ = own.raise();
            thread::sleep(GRACE);
            if watched.strong_count() > 0 {
                process::exit(TRAPPED.into());
            }
        };
        // A thread that gets its stack but no more panics as it starts. So show that there is room, and then leave
        // that room alone until it has started.
        drop(black_box(Vec::<u8>::with_capacity(4 * WATCHER_STACK)));
        thread::Builder::new().stack_size(WATCHER_STACK).spawn(watch).context("cannot start a thread for --timeout")?;
        started.wait();
        Ok(Deadline { time, interrupt, _alive: alive })
    }
}
