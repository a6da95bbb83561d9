//! Finds the mapping of generated code that holds an address.
//!
//! It is a radix tree shaped like the processor's page tables. Nodes are never freed, so a signal handler can search
//! it without a lock while other threads change it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::os::{Mapping, PAGE};

const FANOUT: usize = 512;

type Branch<T> = [OnceLock<Box<T>>; FANOUT];
/// For each page, the start of its mapping or zero.
type Leaf = [AtomicUsize; FANOUT];

static ROOT: Branch<Branch<Branch<Leaf>>> = branch();

/// Executable pages, which [`mapping_start`] finds for as long as they are mapped.
pub(crate) struct Registered(Mapping);

impl Registered {
    pub fn new(mapping: Mapping) -> Self {
        mark(&mapping, mapping.start().expose_provenance());
        Registered(mapping)
    }

    pub fn start(&self) -> *const u8 {
        self.0.start()
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        mark(&self.0, 0);
    }
}

/// Where the registered mapping that holds an address starts.
pub(crate) fn mapping_start(address: usize) -> Option<usize> {
    let [a, b, c, d] = path(address);
    let start = ROOT.get(a)?.get()?[b].get()?[c].get()?[d].load(Ordering::Acquire);
    (start != 0).then_some(start)
}

fn mark(mapping: &Mapping, start: usize) {
    for offset in (0..mapping.len()).step_by(PAGE) {
        // Linux maps nothing above 47 bits unless asked to.
        let [a, b, c, d] = path(mapping.start().addr() + offset);
        let upper = ROOT[a].get_or_init(|| Box::new(branch()));
        let lower = upper[b].get_or_init(|| Box::new(branch()));
        let leaf = lower[c].get_or_init(|| Box::new([const { AtomicUsize::new(0) }; FANOUT]));
        leaf[d].store(start, Ordering::Release);
    }
}

fn path(address: usize) -> [usize; 4] {
    let page = address / PAGE;
    [page / FANOUT.pow(3), page / FANOUT.pow(2) % FANOUT, page / FANOUT % FANOUT, page % FANOUT]
}

const fn branch<T>() -> Branch<T> {
    [const { OnceLock::new() }; FANOUT]
}
