//! Notices of `fork`.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static BEGUN: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);
static ANCESTORS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: the handlers only touch atomics, which is allowed in a forked child.
static IS_WATCHING: LazyLock<bool> =
    LazyLock::new(|| unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0);

/// A number that changes in the child of each `fork`, if forks can be watched.
pub(crate) fn fork_count() -> Option<usize> {
    IS_WATCHING.then(|| ANCESTORS.load(SeqCst))
}

/// The same number with no check, once [`fork_count`] has been asked.
#[inline(always)]
pub(super) fn forks_seen() -> usize {
    ANCESTORS.load(SeqCst)
}

/// Gives what `work` made, unless another thread may have forked while it was half made.
pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> Option<T> {
    let ended = IS_WATCHING.then(|| ENDED.load(SeqCst))?;
    Some(work()).filter(|_| BEGUN.load(SeqCst) == ended)
}

extern "C" fn before() {
    BEGUN.fetch_add(1, SeqCst);
}

extern "C" fn in_parent() {
    ENDED.fetch_add(1, SeqCst);
}

extern "C" fn in_child() {
    ANCESTORS.fetch_add(1, SeqCst);
    ENDED.store(BEGUN.load(SeqCst), SeqCst);
}
