//! How `--stress` can afford to move tables at every allocation, however large the heap.
//!
//! Only the tables that the roots refer to are moved, since those are the addresses that running code could wrongly
//! have kept. Each leaves its new address behind. References from other tables are put right as they are read.

use super::{Header, Heap, Table};
use crate::value::Value;

/// A longer array stays where it is when its table moves alone.
const LONGEST_MOVED: usize = 64;
/// In place of a size: the table has moved alone to `items`, and perhaps on from there.
const LEFT: u32 = u32::MAX - 1;

impl Heap {
    pub(super) fn move_alone(&mut self, root: &mut u64) {
        let Some(old) = Table::from_tag(*root) else { return };
        if old.left_for().is_none() {
            let is_short = old.items().len() <= LONGEST_MOVED;
            let new = self.new_table(if is_short { old.items() } else { &[] }, 0);
            let items = if is_short { new.header().items } else { old.header().items };
            *new.header() = Header { items, ..*old.header() };
            old.leave_for(new, LEFT);
            self.tables_moved += 1;
        }
        *root = old.header().items as u64;
    }
}

impl Table {
    fn left_for(self) -> Option<Table> {
        self.forwarded(LEFT)
    }

    /// Whether this is an old address, which a collection should have replaced.
    pub fn is_stale(self) -> bool {
        self.header().size >= LEFT
    }

    /// Where the table is now. It shortens the way for whoever asks next.
    #[inline]
    pub(super) fn current(mut self) -> Table {
        let mut last = self;
        while let Some(next) = last.left_for() {
            last = next;
        }
        while let Some(next) = self.left_for() {
            self.leave_for(last, LEFT);
            self = next;
        }
        last
    }
}

/// Under stress, the first word of every value that is read from a table goes through this.
pub extern "C" fn current_tag(tag: u64) -> u64 {
    Table::from_tag(tag).map_or(tag, |table| table.current().value().tag)
}

impl Value {
    pub(super) fn current(self) -> Value {
        Value { tag: current_tag(self.tag), ..self }
    }
}
