//! A copying collector. Tables are bump-allocated in chunks, and a collection moves every live one to other chunks.
//!
//! A [`Table`] is a bare address, good until the next collection. Allocating never collects: the machine asks
//! [`Heap::collection_is_due`] at the points where it can list every reference.

mod sparse;
mod table;

use std::mem::{self, MaybeUninit};

pub use table::{Header, Table};

use crate::value::Value;
use sparse::Sparse;

const CHUNK_WORDS: usize = 32 << 10;
/// Bytes between collections, for a heap that is nearly empty. They fit in a second-level cache.
const LEAST_BUDGET: usize = 768 << 10;
/// Bytes between collections for each live byte.
const GROWTH: usize = 3;

/// Under stress the first collections, up to this many bytes of work, come at every chance.
const STRESS_CREDIT: isize = 32 << 20;
/// After that each chance earns this much, so that large heaps still finish in linear time.
const STRESS_INCOME: isize = 512;

type Chunk = Vec<MaybeUninit<u64>>;

#[derive(Default)]
pub struct Heap {
    /// The free part of the current chunk. Compiled code allocates from it too.
    pub next: usize,
    pub end: usize,
    chunks: Vec<Chunk>,
    spare: Vec<Chunk>,
    /// The bytes taken since the last collection began, and how many call for the next.
    taken: usize,
    budget: usize,
    stress_credit: Option<isize>,
    /// By [`Header::sparse`], less one.
    sparse: Vec<Sparse>,
    pub collections: u64,
    pub tables_moved: u64,
}

impl Heap {
    pub fn new(stress: bool) -> Self {
        Heap { budget: LEAST_BUDGET, stress_credit: stress.then_some(STRESS_CREDIT), ..Heap::default() }
    }

    /// Uninitialized bytes, in a multiple of eight.
    #[inline]
    pub fn allocate(&mut self, bytes: usize) -> usize {
        if bytes > self.end - self.next {
            return self.allocate_in_new_chunk(bytes);
        }
        self.next += bytes;
        self.next - bytes
    }

    #[cold]
    fn allocate_in_new_chunk(&mut self, bytes: usize) -> usize {
        let is_large = bytes / 8 > CHUNK_WORDS / 4;
        let words = if is_large { bytes / 8 } else { CHUNK_WORDS };
        let mut chunk = self.spare.pop_if(|_| !is_large).unwrap_or_else(|| Chunk::with_capacity(words));
        let start = chunk.as_mut_ptr().expose_provenance();
        self.chunks.push(chunk);
        self.taken += words * 8;
        if !is_large {
            (self.next, self.end) = (start + bytes, start + words * 8);
        }
        start
    }

    #[inline]
    pub fn collection_is_due(&mut self) -> bool {
        match &mut self.stress_credit {
            None => self.taken > self.budget,
            Some(credit) => {
                *credit += STRESS_INCOME;
                *credit > 0
            }
        }
    }

    /// Moves every table that the roots reach, and frees the rest.
    ///
    /// # Safety
    /// `roots` must pass the first word of every value outside the heap that will be used again.
    pub unsafe fn collect(&mut self, roots: impl FnOnce(&mut dyn FnMut(&mut u64))) {
        let (old_chunks, old_sparse) = (mem::take(&mut self.chunks), mem::take(&mut self.sparse));
        (self.next, self.end, self.taken) = (0, 0, 0);
        let mut collection = Collection { heap: self, old_sparse, unscanned: Vec::new(), work: 0 };
        roots(&mut |root| {
            collection.work += size_of::<Value>();
            collection.forward(root);
        });
        while let Some(table) = collection.unscanned.pop() {
            table.items().iter_mut().for_each(|item| collection.forward(&mut item.tag));
            if let Some(index) = table.sparse_index() {
                let mut sparse = mem::take(&mut collection.heap.sparse[index]);
                sparse.values_mut().for_each(|value| collection.forward(&mut value.tag));
                collection.heap.sparse[index] = sparse;
            }
        }
        let work = collection.work;
        self.collections += 1;
        self.budget = self.taken + LEAST_BUDGET.max(work * GROWTH);
        self.stress_credit = self.stress_credit.map(|credit| credit.min(STRESS_CREDIT) - work as isize);
        self.spare.extend(old_chunks.into_iter().filter(|chunk| chunk.capacity() == CHUNK_WORDS));
    }
}

struct Collection<'a> {
    heap: &'a mut Heap,
    old_sparse: Vec<Sparse>,
    /// Copies whose items still point at old tables.
    unscanned: Vec<Table>,
    /// Bytes visited.
    work: usize,
}

impl Collection<'_> {
    #[inline]
    fn forward(&mut self, tag: &mut u64) {
        let Some(old) = Table::from_tag(*tag) else { return };
        *tag = old.moved_to().unwrap_or_else(|| self.copy(old)).value().tag;
    }

    fn copy(&mut self, old: Table) -> Table {
        let new = self.heap.new_table(old.items(), 0);
        new.header().limit = old.header().limit;
        if let Some(index) = old.sparse_index() {
            self.work += self.old_sparse[index].bytes();
            self.heap.set_sparse(new, mem::take(&mut self.old_sparse[index]));
        }
        old.leave_for(new);
        self.unscanned.push(new);
        self.work += Table::bytes(new.items().len());
        self.heap.tables_moved += 1;
        new
    }
}
