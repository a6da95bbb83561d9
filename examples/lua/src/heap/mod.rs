//! A copying collector. Tables are bump-allocated in chunks, and a collection moves every live one to other chunks.
//!
//! A [`Table`] is a bare address, good until the next collection. Allocating never collects: the machine asks
//! [`Heap::collection_is_due`] at the points where it can list every reference.

mod sparse;
mod stress;
mod table;

use std::mem::{self, MaybeUninit};

pub use stress::current_tag;
pub use table::{Header, Table};

use crate::value::Value;
use sparse::Sparse;

const CHUNK_WORDS: usize = 32 << 10;
/// Bytes between collections, for a heap that is nearly empty. They fit in a second-level cache.
const LEAST_BUDGET: usize = 768 << 10;
/// Bytes between collections for each live byte.
const GROWTH: usize = 3;

/// Under stress every collection is a whole one, until one has had to visit this many bytes.
const SMALL_HEAP: usize = 16 << 10;
/// In place of a size: the collection in progress has copied the table to `items`.
const COPIED: u32 = u32::MAX;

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
    /// The bytes that the last whole collection visited.
    work: usize,
    stress: bool,
    /// By [`Header::sparse`], less one.
    sparse: Vec<Sparse>,
    pub collections: u64,
    pub tables_moved: u64,
}

impl Heap {
    pub fn new(stress: bool) -> Self {
        Heap { budget: LEAST_BUDGET, stress, ..Heap::default() }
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
    pub fn collection_is_due(&self) -> bool {
        self.stress || self.taken > self.budget
    }

    /// Moves every table that the roots reach, and frees the rest.
    ///
    /// # Safety
    /// `roots` must pass the first word of every value outside the heap that will be used again.
    pub unsafe fn collect(&mut self, roots: impl FnOnce(&mut dyn FnMut(&mut u64))) {
        self.collections += 1;
        if self.stress && self.work > SMALL_HEAP && self.taken <= self.budget {
            return roots(&mut |root| self.move_alone(root));
        }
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
        self.work = collection.work;
        self.budget = self.taken + LEAST_BUDGET.max(self.work * GROWTH);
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
        let Some(old) = Table::from_tag(*tag).map(Table::current) else { return };
        *tag = old.forwarded(COPIED).unwrap_or_else(|| self.copy(old)).value().tag;
    }

    fn copy(&mut self, old: Table) -> Table {
        let new = self.heap.new_table(old.items(), 0);
        new.header().limit = old.header().limit;
        if let Some(index) = old.sparse_index() {
            self.work += self.old_sparse[index].bytes();
            self.heap.set_sparse(new, mem::take(&mut self.old_sparse[index]));
        }
        old.leave_for(new, COPIED);
        self.unscanned.push(new);
        self.work += Table::bytes(new.items().len());
        self.heap.tables_moved += 1;
        new
    }
}
