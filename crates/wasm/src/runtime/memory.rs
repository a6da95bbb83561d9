//! Linear memories.

use std::slice;

use sheerleg::{GuardedMemory, Trap};

use super::context::Context;
use super::store::Handle;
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
        let index = push(&mut store.objects.memories, MemoryData::new(pages)?);
        Ok(Memory(store.objects.handle(index)))
    }

    /// Its present size in pages, and its maximum.
    pub fn limits<T>(self, store: &StoreView<T>) -> Result<Limits> {
        Ok(store.objects.memories[store.objects.index(self.0)?].limits())
    }

    /// Adds pages of zeros, and gives the number of pages before.
    pub fn grow<T>(self, store: &mut StoreView<T>, pages: u32) -> Result<u32> {
        let index = store.objects.index(self.0)?;
        store.objects.memories[index].grow(pages)
    }

    /// Its bytes.
    pub fn data<T>(self, store: &StoreView<T>) -> Result<&[u8]> {
        Ok(store.objects.memories[store.objects.index(self.0)?].bytes())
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
        Ok(&bytes[super::span(address, size, bytes.len()).ok_or(Trap::MemoryOutOfBounds)?])
    }

    /// Writes at an address that a guest gave. Out of bounds, the error is a trap and nothing is written.
    pub fn write<T>(self, store: &mut StoreView<T>, address: u32, bytes: &[u8]) -> Result<()> {
        let index = store.objects.index(self.0)?;
        Ok(store.objects.memories[index].write(address, bytes).ok_or(Trap::MemoryOutOfBounds)?)
    }
}

impl MemoryData {
    pub fn new(limits: Limits) -> Result<Self> {
        let mut memory = MemoryData { mapping: GuardedMemory::reserve()?, maximum: limits.maximum, users: Vec::new() };
        memory.grow(limits.minimum)?;
        Ok(memory)
    }

    pub fn limits(&self) -> Limits {
        Limits::new((self.mapping.size() >> PAGE_BITS) as u32, self.maximum)
    }

    pub fn add_user(&mut self, context: &Context) {
        context.set(Layout::MEMORY_BASE, self.mapping.base().expose_provenance() as u64);
        context.set(Layout::MEMORY_BYTES, self.mapping.size() as u64);
        self.users.push(context.clone());
    }

    pub fn grow(&mut self, pages: u32) -> Result<u32> {
        let (before, most) = (self.limits().minimum, self.maximum.unwrap_or(u32::MAX).min(Memory::MAX_PAGES));
        let after = u64::from(before) + u64::from(pages);
        if after > u64::from(most) {
            return Err(Error::Limit(format!("a memory of at most {most} pages cannot have {after}")));
        }
        self.mapping.grow_to((after << PAGE_BITS) as usize)?;
        self.users.iter().for_each(|user| user.set(Layout::MEMORY_BYTES, after << PAGE_BITS));
        Ok(before)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.bytes_mut().get_mut(address as usize..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: these bytes are mapped, and code that writes them runs only while the store is borrowed mutably.
        unsafe { slice::from_raw_parts(self.mapping.base(), self.mapping.size()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are mapped, and no code can run while the store is borrowed.
        unsafe { slice::from_raw_parts_mut(self.mapping.base(), self.mapping.size()) }
    }
}
