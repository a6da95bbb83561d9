//! Making and indexing tables.
//!
//! A table is a `ref`, which the collector updates. The address of its items is a plain integer, so it is loaded
//! afresh for each access; the builder reuses the load until the next call.

use std::mem::offset_of;

use sheerleg::{Access, AliasClass, Narrow, Type, Value};

use super::guards::field;
use super::registers::{Known, Typed, words};
use super::{Step, Translator};
use crate::bytecode::{Binary, Count, Operand, Register};
use crate::heap::{Header, Table};
use crate::interpreter::Machine;
use crate::jit::deoptimize::Reason;
use crate::jit::link;
use crate::value::{self, Kind, tag};

/// A longer constructor is left to the interpreter.
const LARGEST_CONSTRUCTOR: usize = 1000;
const ITEM: usize = size_of::<value::Value>();
const ITEMS: Access = header(offset_of!(Header, items));
const LIMIT: Access = header(offset_of!(Header, limit)).narrow(Narrow::U32);
const SIZE: Access = header(offset_of!(Header, size)).narrow(Narrow::U32);
const SPARSE: Access = header(offset_of!(Header, sparse));

const fn header(offset: usize) -> Access {
    Access::at(offset as u32).class(AliasClass(3))
}

impl Translator<'_> {
    pub(super) fn new_table(&mut self, at: Register, count: Count, size: u32) -> Step {
        let length = count.map_or_else(|| self.at.known.len() - self.slot(at + 1), usize::from);
        let length = length.max(size as usize);
        if length > LARGEST_CONSTRUCTOR {
            return self.exit(Reason::Leave);
        }
        let address = self.allocate(Table::bytes(length));
        let [address] = self.checkpoint_with([address]);
        self.offer_failure();
        let [size, zero] = [length as u64, 0].map(|it| self.b.constant(it));
        let items = self.b.add(address, size_of::<Header>());
        for (word, place) in [(items, ITEMS), (size, LIMIT), (size, SIZE), (zero, SPARSE)] {
            self.b.store(address, word, place);
        }
        let mut items = self.read_list(at + 1, count);
        items.resize(length, self.constant(value::Value::NIL));
        for (index, item) in items.into_iter().enumerate() {
            self.store_value(address, Table::bytes(index), item);
        }
        let tag = self.b.reference_at(address);
        self.write(at, Typed { known: Known::TABLE, tag, bits: zero })
    }

    pub(super) fn fill(&mut self, at: Register, count: Count, start: u32) -> Step {
        let (table, values) = (self.read(at.into()), self.read_list(at + 1, count));
        let size = self.b.load(Type::I64, table.tag, SIZE);
        let fits = self.b.le_u(start as usize + values.len(), size);
        self.require_or_leave(fits);
        let items = self.b.load(Type::I64, table.tag, ITEMS);
        (start as usize..).zip(values).for_each(|(index, value)| self.store_value(items, index * ITEM, value));
        Some(())
    }

    /// Bumps the heap's pointer. Under stress the helper always does, so that it has the chance to collect.
    fn allocate(&mut self, bytes: usize) -> Value {
        let [next, end] = [offset_of!(Machine, heap.next), offset_of!(Machine, heap.end)].map(field);
        let (machine, b) = (self.machine(), &mut *self.b);
        let (fast, slow, done) = (b.label(), b.label(), b.label_with(&[Type::I64]));
        let ([address, end], bytes) = ([next, end].map(|it| b.load(Type::I64, machine, it)), b.constant(bytes as u64));
        let after = b.add(address, bytes);
        let fits = if self.input.stress { b.constant(0) } else { b.le_u(after, end) };
        b.mark_cold(slow);
        b.branch(fits, fast, slow);

        b.bind(fast);
        b.store(machine, after, next);
        b.jump(done.with(&[address]));

        b.bind(slow);
        let (helper, signature) = link::allocate();
        let address = b.call(helper, &signature, &[machine, bytes])[0];
        b.jump(done.with(&[address]));
        b.bind(done)[0]
    }

    pub(super) fn get(&mut self, Binary { to, x, y }: Binary) -> Step {
        let (table, key, seen) = (self.read_table(x)?, self.read_known(y, 1)?, &self.current().seen[2]);
        let helper = |it: &mut Self| {
            let value = it.perform(&[table, key]);
            let value = it.expect(value, seen, Reason::Feedback);
            it.write(to, value)
        };
        let item = self.find_item(table, key, helper, |it| {
            let (is_dense, nil) = (it.is_dense(table), it.constant(value::Value::NIL));
            it.side_path(is_dense, false, true, helper)?;
            it.write(to, nil)
        })?;
        let value = self.load_value(item, 0);
        let mut value = self.expect(value, seen, Reason::Feedback);
        if value.known == Known::FLOAT {
            value.bits = self.b.load(Type::F64, item, words(0)[1]);
        }
        let value = self.follow_moves(value);
        self.write(to, value)
    }

    pub(super) fn set(&mut self, table: Operand, key: Operand, value: Operand) -> Step {
        let (table, key, value) = (self.read_table(table)?, self.read_known(key, 1)?, self.read(value));
        let helper = |it: &mut Self| {
            it.perform(&[table, key, value]);
            Some(())
        };
        let item = self.find_item(table, key, helper, helper)?;
        self.store_value(item, 0, value);
        Some(())
    }

    /// The limit is a border if its item is present and the next key is not.
    pub(super) fn length(&mut self, to: Register, table: Operand) -> Step {
        let table = self.read_table(table)?;
        let helper = |it: &mut Self| {
            let length = it.perform(&[table]);
            let length = it.narrow(length, Kind::Int);
            it.write(to, length)
        };
        let [limit, size] = [LIMIT, SIZE].map(|place| self.b.load(Type::I64, table.tag, place));
        let (length, last) = (self.number(limit), self.b.sub(limit, 1));
        let has_items = self.b.lt_u(last, size);
        self.require(has_items, helper)?;
        let is_present = self.has_item(table, last);
        self.require(is_present, helper)?;

        let is_full = self.b.eq(limit, size);
        self.forked = true;
        self.side_path(is_full, true, false, |it| {
            let is_dense = it.is_dense(table);
            it.require(is_dense, helper)?;
            it.write(to, length)
        })?;
        let has_next = self.has_item(table, limit);
        let is_last = self.b.eq(has_next, 0);
        self.require(is_last, helper)?;
        self.write(to, length)
    }

    fn read_table(&mut self, operand: Operand) -> Step<Typed> {
        let table = self.read_known(operand, 0)?;
        if table.known == Known::TABLE { Some(table) } else { self.exit(Reason::Leave) }
    }

    /// The address of a key's item. The closures take a key that is no integer, and one outside the array.
    fn find_item(
        &mut self,
        table: Typed,
        key: Typed,
        odd: impl Fn(&mut Self) -> Step,
        outside: impl Fn(&mut Self) -> Step,
    ) -> Step<Value> {
        let key = match key.known {
            Known::INT => key.bits,
            Known::FLOAT => {
                let int = self.b.trunc_sat_s(Type::I64, key.bits);
                let back = self.b.convert_s(Type::F64, int);
                let is_whole = self.b.feq(back, key.bits);
                self.require(is_whole, odd)?;
                int
            }
            _ => return self.finish_path(odd).and(None),
        };
        let (limit, index) = (self.b.load(Type::I64, table.tag, LIMIT), self.b.sub(key, 1));
        let (is_within, found) = (self.b.lt_u(index, limit), self.b.label());
        self.require(is_within, |it| {
            let size = it.b.load(Type::I64, table.tag, SIZE);
            let is_in_array = it.b.lt_u(index, size);
            it.side_path(is_in_array, false, false, outside)?;
            it.b.store(table.tag, key, LIMIT);
            it.b.jump(found);
            None
        })?;
        self.b.jump(found);
        self.b.bind(found);
        Some(self.item_address(table, index))
    }

    fn item_address(&mut self, table: Typed, index: Value) -> Value {
        let (items, distance) = (self.b.load(Type::I64, table.tag, ITEMS), self.b.shl(index, ITEM.ilog2()));
        self.b.add(items, distance)
    }

    fn has_item(&mut self, table: Typed, index: Value) -> Value {
        let address = self.item_address(table, index);
        let (item, nil) = (self.load_value(address, 0), self.tag(tag::NIL));
        self.b.ne(item.tag, nil)
    }

    fn is_dense(&mut self, table: Typed) -> Value {
        let sparse = self.b.load(Type::I64, table.tag, SPARSE);
        self.b.eq(sparse, 0)
    }
}
