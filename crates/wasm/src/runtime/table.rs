//! Tables.

use sheerleg::Trap;

use super::context::Context;
use super::store::{Handle, Objects};
use super::table_span;
use crate::layout::{Entry, Layout};
use crate::{Error, Limits, Result, StoreView, TableType, Val, ValType, push};

/// A handle to a table of references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub(crate) Handle);

pub(super) struct TableData {
    element: ValType,
    maximum: Option<u32>,
    entries: Vec<Entry>,
    /// That of the instance that defined it, or zero.
    pub first_key: u32,
    /// The contexts that keep a copy of the address and size, each with its index for the table.
    users: Vec<(Context, u32)>,
}

impl Table {
    /// The most elements that a store's tables may have between them.
    pub const MAX_ELEMENTS: u32 = 10_000_000;

    /// Makes a table of nulls.
    pub fn new<T>(store: &mut StoreView<T>, ty: TableType) -> Result<Table> {
        if !ty.element.is_reference() {
            return Err(Error::Usage(format!("a table holds references, not {}", ty.element)));
        }
        store.objects.check_room(1)?;
        let index = store.objects.add_table(ty, 0)?;
        Ok(Table(store.objects.handle(index)))
    }

    /// Its type, whose minimum is its present size.
    pub fn ty<T>(self, store: &StoreView<T>) -> Result<TableType> {
        let table = &store.objects.tables[store.objects.index(self.0)?];
        Ok(TableType { element: table.element, limits: Limits::new(table.entries.len() as u32, table.maximum) })
    }

    /// An element. Out of bounds, the error is a trap.
    pub fn get<T>(self, store: &StoreView<T>, index: u32) -> Result<Val> {
        let table = &store.objects.tables[store.objects.index(self.0)?];
        let entry = table.entries.get(index as usize).ok_or(Trap::TableOutOfBounds)?;
        Ok(Val::from_bits(table.element, entry.reference.into(), &store.objects))
    }

    /// Replaces an element. Out of bounds, the error is a trap.
    pub fn set<T>(self, store: &mut StoreView<T>, index: u32, value: Val) -> Result<()> {
        let (table, reference) = self.accept(&store.objects, value)?;
        Ok(store.objects.fill_table(table, index, reference, 1)?)
    }

    /// Adds copies of a value, and gives the size before.
    pub fn grow<T>(self, store: &mut StoreView<T>, count: u32, value: Val) -> Result<u32> {
        let (table, reference) = self.accept(&store.objects, value)?;
        store.objects.grow_table(table, reference, count)
    }

    fn accept(self, objects: &Objects, value: Val) -> Result<(usize, u64)> {
        let table = objects.index(self.0)?;
        Ok((table, value.to_bits(objects.tables[table].element, objects)? as u64))
    }
}

impl TableData {
    pub fn add_user(&mut self, context: &Context, index: u32) {
        self.publish(context, index);
        self.users.push((context.clone(), index));
    }

    fn publish(&self, context: &Context, index: u32) {
        context.set(Layout::table_entries(index), self.entries.as_ptr().expose_provenance() as u64);
        context.set(Layout::table_size(index), self.entries.len() as u64);
    }
}

/// An operation that fails changes nothing.
impl Objects {
    pub fn add_table(&mut self, TableType { element, limits }: TableType, first_key: u32) -> Result<u32> {
        let table = TableData { element, maximum: limits.maximum, entries: Vec::new(), first_key, users: Vec::new() };
        let index = push(&mut self.tables, table);
        self.grow_table(index as usize, 0, limits.minimum).map(|_| index).inspect_err(|_| drop(self.tables.pop()))
    }

    pub fn grow_table(&mut self, table: usize, reference: u64, count: u32) -> Result<u32> {
        let entry = self.entry(table, reference);
        let (before, most) = (self.tables[table].entries.len(), self.tables[table].maximum.unwrap_or(u32::MAX));
        let after = before + count as usize;
        if after > most as usize {
            return Err(Error::Limit(format!("a table of at most {most} elements cannot have {after}")));
        }
        self.check_growth(count.into(), 0)?;
        let table = &mut self.tables[table];
        if table.entries.try_reserve(count as usize).is_err() {
            return Err(Error::Limit(format!("there is no memory for a table of {after} elements")));
        }
        self.table_elements += count;
        table.entries.resize(after, entry);
        table.users.iter().for_each(|(context, index)| table.publish(context, *index));
        Ok(before as u32)
    }

    pub fn fill_table(&mut self, table: usize, start: u32, reference: u64, count: u32) -> Result<(), Trap> {
        let (range, entry) =
            (table_span(start, count, self.tables[table].entries.len())?, self.entry(table, reference));
        self.tables[table].entries[range].fill(entry);
        Ok(())
    }

    pub fn copy_table(
        &mut self,
        (table, to): (usize, u32),
        (source, from): (usize, u32),
        count: u32,
    ) -> Result<(), Trap> {
        let from = table_span(from, count, self.tables[source].entries.len())?;
        if table != source {
            let reference = |objects: &Self, i: usize| objects.tables[source].entries[from.start + i].reference.into();
            return self.write_table(table, to, count, reference);
        }
        let entries = &mut self.tables[table].entries;
        let to = table_span(to, count, entries.len())?;
        entries.copy_within(from, to.start);
        Ok(())
    }

    pub fn write_table(
        &mut self,
        table: usize,
        start: u32,
        count: u32,
        reference: impl Fn(&Self, usize) -> u64,
    ) -> Result<(), Trap> {
        for (from, to) in table_span(start, count, self.tables[table].entries.len())?.enumerate() {
            self.tables[table].entries[to] = self.entry(table, reference(self, from));
        }
        Ok(())
    }

    fn entry(&self, table: usize, reference: u64) -> Entry {
        let (table, reference) = (&self.tables[table], reference as u32);
        if reference == 0 || table.element != ValType::FuncRef {
            return Entry { reference, ..Entry::default() };
        }
        let record = &self.funcs()[reference as usize];
        Entry { key: record.key.wrapping_sub(table.first_key), reference, code: record.code }
    }
}
