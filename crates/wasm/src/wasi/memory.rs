//! Checked access to the guest's memory. No call reaches it in any other way.

use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;

use super::error::{Errno, Fault, Result};

/// `IOV_MAX` on Linux. Buffers past it are left for the next call, as after any short transfer.
const MOST_BUFFERS: usize = 1024;
/// How long an array of buffers may be, as empty ones are searched past.
const MOST_IOVECS: u32 = 1 << 20;
/// `PATH_MAX` on Linux. A path is copied before the kernel could refuse it.
const PATH_BYTES: usize = 4096;

/// An array in guest memory, not yet checked.
#[derive(Clone, Copy)]
pub struct Span {
    pub address: u32,
    pub count: u32,
}

/// A little-endian integer, or a record seen as an array of its widest member.
pub trait Word: Copy {
    const ALIGNMENT: u32;
    fn load(bytes: &[u8]) -> Self;
    fn store(self, bytes: &mut [u8]);
}

macro_rules! integer_words {
    ($($integer:ty),*) => {$(
        impl Word for $integer {
            const ALIGNMENT: u32 = size_of::<Self>() as u32;
            fn load(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }
            fn store(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
integer_words!(u8, u32, u64);

impl<T: Word, const N: usize> Word for [T; N] {
    const ALIGNMENT: u32 = T::ALIGNMENT;
    fn load(bytes: &[u8]) -> Self {
        std::array::from_fn(|index| T::load(&bytes[index * size_of::<T>()..]))
    }
    fn store(self, bytes: &mut [u8]) {
        self.into_iter().zip(bytes.chunks_exact_mut(size_of::<T>())).for_each(|(word, bytes)| word.store(bytes));
    }
}

pub struct Memory<'a>(pub &'a mut [u8]);

impl Memory<'_> {
    /// The one check that every pointer passes.
    fn locate<T: Word>(&self, Span { address, count }: Span) -> Result<Range<usize>> {
        let size = u64::from(count) * size_of::<T>() as u64;
        let end = u64::from(address) + size;
        if end > (self.0.len() as u64).min(1 << 32) {
            return Err(Fault::OutOfBounds { address, size }.into());
        }
        if !address.is_multiple_of(T::ALIGNMENT) {
            return Err(Fault::Misaligned { address, alignment: T::ALIGNMENT }.into());
        }
        Ok(address as usize..end as usize)
    }

    pub fn load<T: Word>(&self, array: Span) -> Result<impl Iterator<Item = T>> {
        Ok(self.0[self.locate::<T>(array)?].chunks_exact(size_of::<T>()).map(T::load))
    }

    pub fn store<T: Word>(&mut self, address: u32, values: &[T]) -> Result<()> {
        let range = self.locate::<T>(Span { address, count: values.len().try_into()? })?;
        values.iter().zip(self.0[range].chunks_exact_mut(size_of::<T>())).for_each(|(value, bytes)| value.store(bytes));
        Ok(())
    }

    pub fn bytes_mut(&mut self, bytes: Span) -> Result<&mut [u8]> {
        let range = self.locate::<u8>(bytes)?;
        Ok(&mut self.0[range])
    }

    pub fn path(&self, bytes: Span) -> Result<&str> {
        let bytes = &self.0[self.locate::<u8>(bytes)?];
        if bytes.len() >= PATH_BYTES {
            return Err(Errno::NAMETOOLONG.into());
        }
        Ok(str::from_utf8(bytes).map_err(|_| Errno::ILSEQ)?)
    }

    /// The bytes of these [`buffers`](Self::buffers), to write out.
    pub fn gather(&self, buffers: &[Range<usize>]) -> Vec<IoSlice<'_>> {
        buffers.iter().map(|range| IoSlice::new(&self.0[range.clone()])).collect()
    }

    /// The bytes of these [`buffers`](Self::buffers), to read into; only the first, if any overlap.
    pub fn scatter(&mut self, buffers: &[Range<usize>]) -> Vec<IoSliceMut<'_>> {
        let mut ranges: Vec<_> = buffers.iter().cloned().enumerate().collect();
        ranges.sort_unstable_by_key(|(_, range)| range.start);
        if ranges.array_windows().any(|[(_, low), (_, high)]| low.end > high.start) {
            ranges.retain(|&(position, _)| position == 0);
        }
        let mut buffers: Vec<_> = ranges.iter().map(|_| IoSliceMut::new(&mut [])).collect();
        let mut below = &mut *self.0;
        for (position, range) in ranges.into_iter().rev() {
            let (rest, buffer) = below[..range.end].split_at_mut(range.start);
            buffers[position] = IoSliceMut::new(buffer);
            below = rest;
        }
        buffers
    }

    /// The buffers of an array of `iovec` that are not empty.
    pub fn buffers(&self, iovecs: Span) -> Result<Vec<Range<usize>>> {
        let records = self.load::<[u32; 2]>(iovecs)?;
        if iovecs.count > MOST_IOVECS {
            return Err(Errno::INVAL.into());
        }
        let buffers = records.filter(|&[_, count]| count > 0).take(MOST_BUFFERS);
        buffers.map(|[address, count]| self.locate::<u8>(Span { address, count })).collect()
    }
}
