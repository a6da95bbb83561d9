//! Stops long runs on request.

use core::convert::Infallible;
use core::fmt;
use core::sync::atomic::{AtomicBool, Ordering};

/// Steps between two looks at the flag.
const INTERVAL: u32 = 1024;

/// The caller's flag was set before the work was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("cancelled")
    }
}

impl core::error::Error for Cancelled {}

/// A poll that compiles to nothing.
#[inline]
pub(crate) fn never() -> Result<(), Infallible> {
    Ok(())
}

/// A poll that reads the flag on its first call and at intervals after that.
pub(crate) fn polling(flag: &AtomicBool) -> impl FnMut() -> Result<(), Cancelled> {
    let mut steps = 0u32;
    move || {
        let due = steps.is_multiple_of(INTERVAL);
        steps = steps.wrapping_add(1);
        if due && flag.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}
