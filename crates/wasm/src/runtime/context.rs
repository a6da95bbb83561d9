//! The words that generated code reads and writes, as [`Layout`](crate::layout::Layout) arranges them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::ValType;

/// Only one thread uses a store at a time. Atomics are merely the cells that may move between threads.
#[derive(Clone)]
pub(super) struct Context(Arc<[AtomicU64]>);

impl Context {
    pub fn new(word_count: usize) -> Self {
        Context((0..word_count).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn get(&self, index: usize) -> u64 {
        self.0[index].load(Ordering::Relaxed)
    }

    pub fn set(&self, index: usize, word: u64) {
        self.0[index].store(word, Ordering::Relaxed);
    }

    /// The bits of a value that starts at this word.
    pub fn get_value(&self, index: usize, ty: ValType) -> u128 {
        (0..ty.words()).map(|half| u128::from(self.get(index + half)) << (64 * half)).sum()
    }

    pub fn set_value(&self, index: usize, ty: ValType, bits: u128) {
        (0..ty.words()).for_each(|half| self.set(index + half, (bits >> (64 * half)) as u64));
    }

    /// The address of the words from this one on.
    pub fn address(&self, index: usize) -> u64 {
        self.0[index..].as_ptr().expose_provenance() as u64
    }
}
