//! Shares a module's functions among threads.
//!
//! What they make is delivered in the order of the functions' indices, so neither the output nor the first error
//! depends on the number of threads.
//!
//! A thread gives up on a batch at a function that fails, or that costs far more than its bytes suggest. Delivery then does
//! the rest, with the module's budget in hand. So no number of threads spends much more time or memory than one.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use crate::Result;
use crate::budget::WORK_PER_BYTE;
use crate::declarations::Declarations;
use crate::decode::Bodies;

/// Threads take functions in batches of about this many bytes, each about a millisecond's work.
const BATCH_BYTES: usize = 16 << 10;

/// A run of functions. The first has the imported ones.
pub(crate) struct Batch {
    index: usize,
    pub functions: Range<usize>,
    pub bytes: usize,
}

impl Batch {
    /// The steps that a thread may spend on it.
    pub fn allowance(&self) -> u64 {
        WORK_PER_BYTE * (self.bytes + BATCH_BYTES) as u64
    }
}

pub(crate) fn split(module: &Declarations, bodies: &Bodies) -> Vec<Batch> {
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for function in 0..module.functions.len() {
        bytes += if function < module.imported_functions { 0 } else { bodies.size(function as u32) };
        if bytes >= BATCH_BYTES || function + 1 == module.functions.len() {
            batches.push(Batch { index: batches.len(), functions: start..function + 1, bytes });
            (start, bytes) = (function + 1, 0);
        }
    }
    batches
}

/// How many threads have work. Without a limit, there may be one for each processor.
pub(crate) fn thread_count(batches: &[Batch], limit: Option<NonZero<usize>>) -> usize {
    let most = || limit.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
    if batches.len() > 1 { most().min(batches.len()) } else { 1 }
}

/// Calls `work` on each thread, the caller's included, and `deliver` with what was made of each batch.
pub(crate) fn share<T: Send>(
    batches: &[Batch],
    threads: usize,
    work: impl Fn(&Queue<T>) + Sync,
    mut deliver: impl FnMut(&Batch, T) -> Result<()> + Send,
) -> Result<()> {
    let finished = Finished { deliver: &mut deliver, outcome: Ok(()), delivered: 0, waiting: BTreeMap::new() };
    let queue = Queue { batches, taken: 0.into(), failed: false.into(), finished: finished.into() };
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let helpers = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, || work(&queue)));
        let helpers: Vec<_> = helpers.collect();
        work(&queue);
        helpers.into_iter().for_each(|helper| helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
    });
    queue.finished.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

/// Hands batches out in order, and delivers each as soon as those before it are in.
pub(crate) struct Queue<'a, T> {
    batches: &'a [Batch],
    taken: AtomicUsize,
    failed: AtomicBool,
    finished: Mutex<Finished<'a, T>>,
}

struct Finished<'a, T> {
    deliver: &'a mut (dyn FnMut(&Batch, T) -> Result<()> + Send),
    outcome: Result<()>,
    delivered: usize,
    waiting: BTreeMap<usize, T>,
}

impl<T> Queue<'_, T> {
    /// The next batch, unless all are taken or one has failed.
    pub fn take(&self) -> Option<&Batch> {
        self.batches.get(self.taken.fetch_add(1, Ordering::Relaxed)).filter(|_| !self.failed.load(Ordering::Relaxed))
    }

    pub fn finish(&self, batch: &Batch, made: T) {
        let mut finished = self.finished.lock().unwrap_or_else(PoisonError::into_inner);
        let Finished { deliver, outcome, delivered, waiting } = &mut *finished;
        waiting.insert(batch.index, made);
        while outcome.is_ok()
            && let Some(made) = waiting.remove(delivered)
        {
            *outcome = deliver(&self.batches[*delivered], made);
            *delivered += 1;
        }
        self.failed.store(outcome.is_err(), Ordering::Relaxed);
    }
}
