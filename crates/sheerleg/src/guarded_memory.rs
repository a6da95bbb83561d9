//! Address space for `memory_load` and `memory_store`.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Error;
use crate::os::{self, Mapping, PAGE, Protection};

/// Each base lies this far past a multiple of [`BASE_PERIOD`], so that it can be told from what a host such as Wine
/// keeps in the same register. It is a multiple of any page size.
const BASE_OFFSET: usize = 0xb5_0000;
const BASE_PERIOD: usize = 1 << 24;

/// A memory whose [`base`](Self::base) suits [`Pinned::MemoryBase`](crate::Pinned): every address that generated code
/// can form from it is either accessible or traps. It never moves, and is freed when dropped.
#[derive(Debug)]
pub struct GuardedMemory {
    mapping: Mapping,
    /// The offset of the base in the mapping.
    start: usize,
    size: AtomicUsize,
}

impl GuardedMemory {
    /// The most bytes that can be made accessible.
    pub const MAX_SIZE: u64 = 1 << 32;

    /// Reserves the address space, with no byte accessible.
    pub fn reserve() -> Result<Self, Error> {
        // An address and an offset each reach 4 GiB, and the access itself a little further.
        let bytes = usize::try_from(2 * Self::MAX_SIZE + (PAGE + BASE_PERIOD) as u64).unwrap_or(usize::MAX);
        let mapping = Mapping::new(bytes, Protection::None).map_err(|refusal| match refusal {
            Error::System { error, .. } => Error::System { action: "reserve a memory's 8 GiB of address space", error },
            other => other,
        })?;
        let start = BASE_OFFSET.wrapping_sub(mapping.start().addr()) % BASE_PERIOD;
        Ok(GuardedMemory { mapping, start, size: AtomicUsize::new(0) })
    }

    /// Whether a value of the memory base's register is unset, or was left there by generated code.
    #[inline(always)]
    pub(crate) fn could_be_base(address: usize) -> bool {
        address % BASE_PERIOD == BASE_OFFSET || address == 0
    }

    /// A memory with this many bytes of zeros, rounded up to whole pages of the system's. A multiple of 64 KiB is exact.
    pub fn with_size(size: usize) -> Result<Self, Error> {
        let memory = Self::reserve()?;
        memory.grow_to(size.checked_next_multiple_of(os::page_size()).unwrap_or(size)).map(|()| memory)
    }

    /// Makes the first `size` bytes accessible, which must be a whole number of the system's pages, as any multiple
    /// of 64 KiB is. New bytes are zero. A memory never shrinks.
    pub fn grow_to(&self, size: usize) -> Result<(), Error> {
        if size as u64 > Self::MAX_SIZE || !size.is_multiple_of(os::page_size()) {
            let reason = format!("{size} bytes is not a whole number of pages up to 4 GiB");
            let error = io::Error::new(io::ErrorKind::InvalidInput, reason);
            return Err(Error::System { action: "grow a memory", error });
        }
        let old_size = self.size();
        if size > old_size {
            self.mapping.protect(self.start + old_size..self.start + size, Protection::Write)?;
            self.size.fetch_max(size, Ordering::Release);
        }
        Ok(())
    }

    /// The address of the first byte.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.mapping.start().wrapping_add(self.start)
    }

    /// The accessible bytes.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: they stay mapped and readable, and safe code can write them only through an exclusive borrow.
        unsafe { std::slice::from_raw_parts(self.base(), self.size()) }
    }

    /// The accessible bytes, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they stay mapped and writable, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.base(), self.size()) }
    }

    /// How many bytes are accessible.
    #[inline]
    pub fn size(&self) -> usize {
        self.size.load(Ordering::Acquire)
    }
}
