//! Linear memories.

use sheerleg::{GuardedMemory, Trap};

use super::context::Context;
use super::memory_span;
use super::store::{Handle, Objects};
use crate::layout::{Layout, PAGE_BITS};
use crate::{Error, Limits, Result, StoreView, push};

/// A handle to a linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory(pub(crate) Handle);

pub(super) struct MemoryData {
    mapping: GuardedMemory,
    maximum: Option<u32>,
    /// The contexts that keep a copy of the size.
    users: Vec<Context>,
}

impl Memory {
    /// The most pages that a memory may have, which make 4 GiB.
    pub const MAX_PAGES: u32 = 1 << (32 - PAGE_BITS);

    /// Makes a memory of zeros.
    pub fn new<T>(store: &mut StoreView<T>, pages: Limits) -> Result<Memory> {
        let index = store.objects.add_memory(pages)?;
        Ok(Memory(store.objects.handle(index)))
    }

    /// Its present size in pages, and its maximum.
    pub fn limits<T>(self, store: &StoreView<T>) -> Result<Limits> {
        Ok(store.objects.memories[store.objects.index(self.0)?].limits())
    }

    /// Adds pages of zeros, and gives the number of pages before.
    pub fn grow<T>(self, store: &mut StoreView<T>, pages: u32) -> Result<u32> {
        let index = store.objects.index(self.0)?;
        store.objects.grow_memory(index, pages)
    }

    /// Its bytes.
    pub fn data<T>(self, store: &StoreView<T>) -> Result<&[u8]> {
        Ok(store.objects.memories[store.objects.index(self.0)?].mapping.bytes())
    }

    /// Its bytes, to change.
    pub fn data_mut<T>(self, store: &mut StoreView<T>) -> Result<&mut [u8]> {
        Ok(self.data_and_host_mut(store)?.0)
    }

    /// Its bytes and the store's host value at once.
    pub fn data_and_host_mut<T>(self, store: &mut StoreView<T>) -> Result<(&mut [u8], &mut T)> {
        let index = store.objects.index(self.0)?;
        Ok((store.objects.memories[index].bytes_mut(), &mut store.data))
    }

    /// The bytes at an address that a guest gave. Out of bounds, the error is a trap.
    pub fn read<T>(self, store: &StoreView<T>, address: u32, size: u32) -> Result<&[u8]> {
        let bytes = self.data(store)?;
        Ok(&bytes[memory_span(address, size, bytes.len())?])
    }

    /// Writes at an address that a guest gave. Out of bounds, the error is a trap and nothing is written.
    pub fn write<T>(self, store: &mut StoreView<T>, address: u32, bytes: &[u8]) -> Result<()> {
        let run = self.data_mut(store)?.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        run.ok_or(Trap::MemoryOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }
}

impl MemoryData {
    pub fn limits(&self) -> Limits {
        Limits::new((self.mapping.size() >> PAGE_BITS) as u32, self.maximum)
    }

    pub fn add_user(&mut self, context: &Context) {
        context.set(Layout::MEMORY_BASE, self.mapping.base().expose_provenance() as u64);
        context.set(Layout::MEMORY_BYTES, self.mapping.size() as u64);
        self.users.push(context.clone());
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.mapping.bytes_mut()
    }

    pub fn run_mut(&mut self, address: u32, size: u32) -> Result<&mut [u8], Trap> {
        let run = memory_span(address, size, self.mapping.size())?;
        Ok(&mut self.bytes_mut()[run])
    }
}

/// An operation that fails changes nothing.
impl Objects {
    pub fn add_memory(&mut self, limits: Limits) -> Result<u32> {
        let memory = MemoryData { mapping: GuardedMemory::reserve()?, maximum: limits.maximum, users: Vec::new() };
        let index = push(&mut self.memories, memory);
        self.grow_memory(index as usize, limits.minimum).map(|_| index).inspect_err(|_| drop(self.memories.pop()))
    }

    pub fn grow_memory(&mut self, memory: usize, pages: u32) -> Result<u32> {
        let memory = &self.memories[memory];
        let (before, most) = (memory.limits().minimum, memory.maximum.unwrap_or(u32::MAX).min(Memory::MAX_PAGES));
        let (after, more) = (u64::from(before) + u64::from(pages), u64::from(pages) << PAGE_BITS);
        if after > u64::from(most) {
            return Err(Error::Limit(format!("a memory of at most {most} pages cannot have {after}")));
        }
        self.check_growth(0, more)?;
        memory.mapping.grow_to((after << PAGE_BITS) as usize)?;
        memory.users.iter().for_each(|user| user.set(Layout::MEMORY_BYTES, after << PAGE_BITS));
        self.memory_bytes += more;
        Ok(before)
    }
}
