//! Linux on x86-64.

mod entries;
mod mapping;
mod signals;
mod stack;

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use entries::{CONTEXT_REGISTER, exit_entry, link_entry};
pub(crate) use mapping::Mapping;
pub(crate) use stack::{Stack, call};

use crate::Error;

/// Checks that the processor and the kernel offer what generated code assumes.
pub(crate) fn check_host() -> Result<(), Error> {
    static MISSING: LazyLock<Vec<&str>> = LazyLock::new(missing_features);
    if MISSING.is_empty() {
        return Ok(());
    }
    Err(Error::UnsupportedHost(format!(
        "generated code needs an x86-64-v3 processor and Linux 5.9 or later, and this host lacks {}",
        MISSING.join(", ")
    )))
}

fn missing_features() -> Vec<&'static str> {
    const HWCAP2_FSGSBASE: libc::c_ulong = 1 << 1;
    // SAFETY: `getauxval` has no precondition.
    let fsgsbase = ("fsgsbase", unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0);
    macro_rules! detect {
        ($($name:tt)*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    let features = detect!("sse4.2" "popcnt" "avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe");
    features.into_iter().chain([fsgsbase]).filter(|(_, present)| !present).map(|(name, _)| name).collect()
}

/// A number that changes in the child of each `fork`, if forks can be watched.
pub(crate) fn fork_count() -> Option<usize> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count() {
        COUNT.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the handler only touches an atomic, which is allowed in a forked child.
    static WATCHING: LazyLock<bool> = LazyLock::new(|| unsafe { libc::pthread_atfork(None, None, Some(count)) } == 0);
    WATCHING.then(|| COUNT.load(Ordering::Relaxed))
}

/// Turns the failure of the latest system call into an error.
fn check(succeeded: bool, action: &'static str) -> Result<(), Error> {
    if succeeded { Ok(()) } else { Err(Error::System { action, error: io::Error::last_os_error() }) }
}
