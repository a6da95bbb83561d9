//! Executable memory. No mapping is ever both writable and executable.
//!
//! A large image is written into pages of its own, which then become executable. Small ones share a chunk that is
//! mapped twice, to write and to run, so that they need no system call. A chunk's bytes are written once only, and a
//! forked child has no view to write them, so neither process can disturb the other's code.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::slice;
use std::sync::Arc;

use crate::os::{self, Mapping, PAGE, Protection};
use crate::registry::Registered;
use crate::{Error, Target};

const CHUNK: usize = 64 << 10;
const MOST_SHARED: usize = 8 << 10;
/// A cache line. It also keeps a write away from any line that another thread is running.
pub(crate) const IMAGE_ALIGNMENT: usize = 64;

/// An image's bytes while they are being written.
pub(crate) struct Buffer {
    small: Vec<u8>,
    large: Option<Mapping>,
    len: usize,
    /// Whether it will never run, and so stays on the heap at any size.
    is_foreign: bool,
}

/// An image's finished bytes.
pub(crate) enum CodeMemory {
    Executable { pages: Arc<Registered>, offset: usize, len: usize },
    Foreign(Vec<u8>),
}

impl Buffer {
    pub fn new(target: Target) -> Self {
        Buffer { small: Vec::new(), large: None, len: 0, is_foreign: os::check_target(target).is_err() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Lengthens the buffer and gives the new bytes.
    pub fn extend(&mut self, count: usize) -> Result<&mut [u8], Error> {
        let (start, end) = (self.len, self.len + count);
        match &mut self.large {
            Some(pages) if end > pages.len() => pages.resize(capacity_for(end))?,
            Some(_) => {}
            None if end <= MOST_SHARED || self.is_foreign => self.small.resize(end, 0),
            None => self.move_to_pages(capacity_for(end))?,
        }
        self.len = end;
        Ok(&mut self.bytes()[start..])
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        match &self.large {
            // SAFETY: the mapping is writable, at least `len` long, and reachable through this buffer alone.
            Some(pages) => unsafe { slice::from_raw_parts_mut(pages.start(), self.len) },
            None => &mut self.small,
        }
    }

    pub fn publish(self) -> Result<CodeMemory, Error> {
        if self.is_foreign {
            return Ok(CodeMemory::Foreign(self.small));
        }
        let memory = self.make_executable()?;
        os::publish_code(memory.bytes()).map(|()| memory)
    }

    fn make_executable(mut self) -> Result<CodeMemory, Error> {
        let pages_len = self.len.next_multiple_of(PAGE);
        let Some(mut pages) = self.large else {
            if !crate::debugging::wants_private_pages()
                && let Ok(Some(shared)) = CURRENT.try_with(|chunk| share(&mut chunk.borrow_mut(), &self.small))
            {
                return Ok(shared);
            }
            // A profiler or debugger is watching, the thread is ending, or a sandbox forbids shared executable memory.
            self.move_to_pages(pages_len)?;
            return self.make_executable();
        };
        pages.resize(pages_len)?;
        pages.protect(0..pages_len, Protection::Execute)?;
        Ok(CodeMemory::Executable { pages: Arc::new(Registered::new(pages)), offset: 0, len: self.len })
    }

    fn move_to_pages(&mut self, capacity: usize) -> Result<(), Error> {
        self.large = Some(Mapping::new(capacity, Protection::Write)?);
        let small = std::mem::take(&mut self.small);
        self.bytes().copy_from_slice(&small);
        Ok(())
    }
}

/// Untouched pages cost nothing, and growing moves pages without copying them.
fn capacity_for(len: usize) -> usize {
    len.next_power_of_two().max(1 << 20)
}

impl CodeMemory {
    pub fn bytes(&self) -> &[u8] {
        match self {
            // SAFETY: the range lies in the readable pages that `self` keeps mapped, and is never written again.
            CodeMemory::Executable { pages, offset, len } => unsafe {
                slice::from_raw_parts(pages.start().add(*offset), *len)
            },
            CodeMemory::Foreign(bytes) => bytes,
        }
    }

    pub fn is_executable(&self) -> bool {
        matches!(self, CodeMemory::Executable { .. })
    }
}

struct Chunk {
    /// A forked child lacks these pages, and may have mapped others in their place.
    writable: ManuallyDrop<Mapping>,
    executable: Arc<Registered>,
    used: usize,
    fork_count: usize,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if os::fork_count() == Some(self.fork_count) {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.writable) };
        }
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Chunk>> = const { RefCell::new(None) };
}

fn share(current: &mut Option<Chunk>, bytes: &[u8]) -> Option<CodeMemory> {
    let fork_count = os::fork_count()?;
    current.take_if(|chunk| chunk.fork_count != fork_count || chunk.used + bytes.len() > CHUNK);
    if current.is_none() {
        let (writable, executable) = os::between_forks(|| Mapping::two_views(CHUNK))?.ok()?;
        let (writable, executable) = (ManuallyDrop::new(writable), Arc::new(Registered::new(executable)));
        *current = Some(Chunk { writable, executable, used: 0, fork_count });
    }
    let chunk = current.as_mut()?;
    let offset = chunk.used;
    // SAFETY: the range is within the writable view, and nothing refers to it in either view yet.
    unsafe { chunk.writable.start().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    chunk.used += bytes.len().next_multiple_of(IMAGE_ALIGNMENT);
    Some(CodeMemory::Executable { pages: chunk.executable.clone(), offset, len: bytes.len() })
}
