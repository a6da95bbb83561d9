//! Tables with integer keys.
//!
//! Where a table has holes, which border `#t` finds depends on the table's history. To find the same one as Lua 5.4,
//! a table is split in the same way into an array and a sparse part, resized by the same rule, and has the same hint.

use std::{mem, ptr, slice};

use super::{Heap, Sparse};
use crate::error::{Outcome, fault, unsupported, wrong_type};
use crate::value::{Value, tag};

/// The start of a table. Its items follow it, until it outgrows them.
#[repr(C)]
pub struct Header {
    /// The address of the array, which holds keys 1 to `size`.
    pub items: usize,
    /// At most `size`, and where `#t` looks first. Only accesses beyond it need more than a load or store.
    pub limit: u32,
    pub size: u32,
    /// Zero, or the number of the part that holds the other keys.
    pub sparse: usize,
}

/// Keys above two to this power are always sparse.
const ARRAY_BITS: usize = 30;

#[derive(Clone, Copy)]
pub struct Table(usize);

impl Table {
    #[inline]
    pub fn from_tag(word: u64) -> Option<Table> {
        (word > tag::LAST).then_some(Table(word as usize))
    }

    pub fn value(self) -> Value {
        Value { tag: self.0 as u64, bits: 0 }
    }

    pub fn bytes(size: usize) -> usize {
        size_of::<Header>() + size * size_of::<Value>()
    }

    #[inline]
    pub(super) fn header<'a>(self) -> &'a mut Header {
        // SAFETY: collections keep every handle in use current, and this module drops each borrow before the next.
        unsafe { &mut *ptr::with_exposed_provenance_mut(self.0) }
    }

    #[inline]
    pub(super) fn items<'a>(self) -> &'a mut [Value] {
        let &mut Header { items, size, .. } = self.header();
        // SAFETY: as for the header, which describes an initialized array.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(items), size as usize) }
    }

    pub(super) fn sparse_index(self) -> Option<usize> {
        self.header().sparse.checked_sub(1)
    }

    #[inline]
    pub(super) fn forwarded(self, mark: u32) -> Option<Table> {
        (self.header().size == mark).then(|| Table(self.header().items))
    }

    /// Leaves the new address, and a mark in place of the size. Whatever missed the move goes wrong at once.
    pub(super) fn leave_for(self, new: Table, mark: u32) {
        *self.header() = Header { items: new.0, limit: 0, size: mark, sparse: 0 };
    }
}

/// Writes an array of `size` values that starts with `first` and goes on with nils.
///
/// # Safety
/// The address must be that of a fresh allocation with room for them.
#[inline]
unsafe fn write_items(address: usize, first: &[Value], size: usize) {
    let items = ptr::with_exposed_provenance_mut::<Value>(address);
    for index in 0..size {
        // SAFETY: the caller's promise.
        unsafe { items.add(index).write(first.get(index).copied().unwrap_or(Value::NIL)) };
    }
}

impl Heap {
    #[inline]
    pub fn new_table(&mut self, first: &[Value], least_size: usize) -> Table {
        let size = first.len().max(least_size);
        let address = self.allocate(Table::bytes(size));
        let header = Header { items: address + size_of::<Header>(), limit: size as u32, size: size as u32, sparse: 0 };
        // SAFETY: the allocation has room for the header and the items.
        unsafe {
            write_items(header.items, first, size);
            ptr::with_exposed_provenance_mut::<Header>(address).write(header);
        }
        Table(address)
    }

    /// Continues a constructor.
    pub fn fill(&mut self, table: Table, start: usize, values: &[Value]) {
        self.resize_array(table, table.items().len().max(start + values.len()));
        table.items()[start..][..values.len()].copy_from_slice(values);
    }

    #[inline(always)]
    pub fn get(&mut self, table: Value, key: Value) -> Outcome<Value> {
        let Some(table) = table.as_table() else { return wrong_type("index", table, 0) };
        let item = key.to_int().and_then(|key| self.find(table, key)).map_or(Value::NIL, |value| *value);
        Ok(if self.stress { item.current() } else { item })
    }

    #[inline(always)]
    pub fn set(&mut self, table: Value, key: Value, value: Value) -> Outcome<()> {
        let Some(table) = table.as_table() else { return wrong_type("index", table, 0) };
        match key.to_int() {
            Some(key) => self.store(table, key, value),
            None if key.is_nil() => return fault("table index is nil"),
            None if key.as_float().is_some_and(f64::is_nan) => return fault("table index is NaN"),
            None => return fault(unsupported(&format!("table key that is not an integer ({key})"))),
        }
        Ok(())
    }

    #[inline(always)]
    fn find(&mut self, table: Table, key: i64) -> Option<&mut Value> {
        let index = (key as usize).wrapping_sub(1);
        let Some(item) = table.items().get_mut(index) else { return self.sparse[table.sparse_index()?].find(key) };
        if index >= table.header().limit as usize {
            table.header().limit = key as u32;
        }
        Some(item)
    }

    #[inline]
    fn store(&mut self, table: Table, key: i64, value: Value) {
        match self.find(table, key) {
            Some(place) => *place = value,
            None if value.is_nil() => {}
            None => self.insert(table, key, value),
        }
    }

    fn insert(&mut self, table: Table, key: i64, value: Value) {
        if !table.sparse_index().is_some_and(|index| self.sparse[index].insert(key, value)) {
            self.make_room(table, key);
            self.store(table, key, value);
        }
    }

    /// Gives the array the largest power of two that would be more than half full, and the sparse part the rest.
    fn make_room(&mut self, table: Table, new_key: i64) {
        let old = table.sparse_index().map(|index| mem::take(&mut self.sparse[index])).unwrap_or_default();
        let items = table.items();

        // Each count is of the keys above the last power of two, up to this one.
        let mut by_magnitude = [0; 65];
        for (bits, count) in by_magnitude.iter_mut().enumerate().take(magnitude(items.len().max(1) as i64) + 1) {
            *count = items[(1 << bits) / 2..items.len().min(1 << bits)].iter().filter(|item| !item.is_nil()).count();
        }
        old.entries().map(|(key, _)| key).chain([new_key]).for_each(|key| by_magnitude[magnitude(key)] += 1);
        let total: usize = by_magnitude.iter().sum();

        let (mut size, mut in_array, mut so_far) = (0, 0, 0);
        for (bits, count) in by_magnitude.into_iter().enumerate().take(ARRAY_BITS + 1) {
            so_far += count;
            if so_far > (1usize << bits) / 2 {
                (size, in_array) = (1 << bits, so_far);
            }
        }
        let evicted: Vec<_> =
            (size as i64 + 1..).zip(items.iter().copied().skip(size)).filter(|item| !item.1.is_nil()).collect();
        self.resize_array(table, size);
        self.set_sparse(table, Sparse::with_room(total - in_array));
        for (key, value) in evicted.into_iter().chain(old.entries()) {
            self.store(table, key, value);
        }
    }

    fn resize_array(&mut self, table: Table, size: usize) {
        if size > table.items().len() {
            let address = self.allocate(size * size_of::<Value>());
            // SAFETY: the allocation has room for the items.
            unsafe { write_items(address, table.items(), size) };
            table.header().items = address;
        }
        let header = table.header();
        (header.size, header.limit) = (size as u32, size as u32);
    }

    pub(super) fn set_sparse(&mut self, table: Table, sparse: Sparse) {
        self.taken += sparse.bytes();
        match table.sparse_index() {
            _ if sparse.bytes() == 0 => table.header().sparse = 0,
            Some(index) => self.sparse[index] = sparse,
            None => {
                self.sparse.push(sparse);
                table.header().sparse = self.sparse.len();
            }
        }
    }

    /// A border: a key that is present, or zero, whose successor is absent.
    #[inline(always)]
    pub fn length(&mut self, table: Value) -> Outcome<Value> {
        let Some(table) = table.as_table() else { return wrong_type("get length of", table, 0) };
        Ok(Value::int(self.border(table) as i64))
    }

    fn border(&mut self, table: Table) -> u64 {
        let (limit, items) = (u64::from(table.header().limit), table.items());
        let (size, has) = (items.len() as u64, |key: u64| !items[key as usize - 1].is_nil());
        if limit > 0 && !has(limit) {
            let border = if limit > 1 && has(limit - 1) { limit - 1 } else { bisect(0, limit, has) };
            if size.is_power_of_two() && border > size / 2 {
                table.header().limit = border as u32;
            }
            border
        } else if limit < size && !has(limit + 1) {
            limit
        } else if limit < size && !has(size) {
            let border = bisect(limit, size, has);
            table.header().limit = border as u32;
            border
        } else {
            self.border_from(table, size)
        }
    }

    fn border_from(&mut self, table: Table, size: u64) -> u64 {
        let mut has = |key: u64| self.find(table, key as i64).is_some_and(|value| !value.is_nil());
        if !has(size + 1) {
            return size;
        }
        let mut present = size.max(1);
        loop {
            let probe = (present * 2).min(i64::MAX as u64);
            if probe == present || !has(probe) {
                return bisect(present, probe, has);
            }
            present = probe;
        }
    }
}

/// The least power of two that is not below a key. Keys that are not positive count as the largest.
fn magnitude(key: i64) -> usize {
    64 - key.wrapping_sub(1).leading_zeros() as usize
}

fn bisect(mut present: u64, mut absent: u64, mut has: impl FnMut(u64) -> bool) -> u64 {
    while absent - present > 1 {
        let middle = present.midpoint(absent);
        *(if has(middle) { &mut present } else { &mut absent }) = middle;
    }
    present
}
