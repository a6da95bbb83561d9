//! The map file in which Linux's `perf` looks up addresses of anonymous memory.

use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Error, Image, os};

static WANTED: AtomicBool = AtomicBool::new(false);

/// From now on, lists the functions of every new image in `/tmp/perf-PID.map`, where `perf report` finds their names.
///
/// The file knows nothing of time. So each of these images gets pages of its own and is never freed, lest an address
/// have two names. The file stays after the process ends, as `perf` needs.
pub fn name_for_perf() -> Result<(), Error> {
    append("")?;
    super::WANTS_PRIVATE_PAGES.store(true, Ordering::Relaxed);
    WANTED.store(true, Ordering::Relaxed);
    Ok(())
}

#[inline]
pub(super) fn announce(image: &Image) -> Result<(), Error> {
    if !WANTED.load(Ordering::Relaxed) {
        return Ok(());
    }
    let mut lines = String::new();
    for (_, code, name) in super::functions(image) {
        _ = writeln!(lines, "{:x} {:x} {name}", code.instructions.as_ptr().addr(), code.instructions.len());
    }
    std::mem::forget(image.clone());
    append(&lines)
}

/// The file is opened afresh, since a forked child has one of its own. One appending write keeps other writers apart.
fn append(lines: &str) -> Result<(), Error> {
    static BEGUN_BY: Mutex<Option<u32>> = Mutex::new(None);
    let (process, mut begun_by) = (std::process::id(), BEGUN_BY.lock().unwrap_or_else(PoisonError::into_inner));
    let written = os::append_to_own_file(&format!("/tmp/perf-{process}.map")).and_then(|mut file| {
        // What it holds at first is from an earlier process of this number, unless another runtime is writing it.
        if *begun_by != Some(process) && !os::is_open_elsewhere(&file) {
            file.set_len(0)?;
        }
        *begun_by = Some(process);
        file.write_all(lines.as_bytes())
    });
    written.map_err(|error| Error::System { action: "write perf's map file in /tmp", error })
}
