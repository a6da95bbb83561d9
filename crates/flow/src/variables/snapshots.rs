//! A table whose past states can be revisited at the cost of what changed.
//!
//! Snapshots form a tree, and each logs how it differs from its parent. A log entry holds whichever value is not in
//! the table: the old one while its snapshot is applied, and the new one otherwise. Undoing and redoing are therefore
//! the same exchange.

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::{Snapshot, Variable};
use crate::IdMap;

/// The snapshot in which no variable has a value.
pub(super) const EMPTY: Snapshot = Snapshot::new(0);

#[derive(Clone, Debug)]
pub(super) struct SnapshotTable<V> {
    pub slots: IdMap<Variable, Slot<V>>,
    pub log: Vec<Change<V>>,
    /// A parent's id is less than its children's.
    pub snapshots: IdMap<Snapshot, Delta>,
    /// The snapshot that the table shows, or the parent of the open block.
    pub current: Snapshot,
    pub is_open: bool,
    pub work: u64,
    /// The length of the log at the last seal.
    sealed: u32,
    path: Vec<Snapshot>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot<V> {
    pub value: Option<V>,
    /// The length of the log just after this variable's last entry.
    logged: u32,
    /// Its place in the last merge. Stale unless that place names it.
    pub row: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Change<V> {
    pub variable: Variable,
    pub other: Option<V>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Delta {
    pub parent: Snapshot,
    start: u32,
    end: u32,
}

impl Delta {
    #[inline]
    pub fn changes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl<V> Default for SnapshotTable<V> {
    fn default() -> Self {
        Self {
            slots: IdMap::default(),
            log: Vec::new(),
            snapshots: IdMap::from_iter([Delta { parent: Snapshot::NONE, start: 0, end: 0 }]),
            current: EMPTY,
            is_open: true,
            work: 0,
            sealed: 0,
            path: Vec::new(),
        }
    }
}

impl<V: Copy + Eq> SnapshotTable<V> {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.log.clear();
        self.snapshots.truncate(1);
        (self.current, self.is_open, self.work, self.sealed) = (EMPTY, true, 0, 0);
    }

    #[inline]
    pub fn declare(&mut self) -> Variable {
        self.slots.push(Slot { value: None, logged: 0, row: 0 })
    }

    #[inline]
    pub fn set(&mut self, variable: Variable, value: Option<V>) {
        let slot = &mut self.slots[variable];
        if slot.logged <= self.sealed {
            if slot.value == value || !self.is_open {
                return;
            }
            self.log.push(Change { variable, other: slot.value });
            slot.logged = self.log.len() as u32;
        }
        slot.value = value;
    }

    /// A block that changed nothing shares its parent's snapshot.
    #[inline]
    pub fn seal(&mut self) -> Snapshot {
        self.is_open = false;
        let end = self.log.len() as u32;
        if end != self.sealed {
            self.current = self.snapshots.push(Delta { parent: self.current, start: self.sealed, end });
            self.sealed = end;
        }
        self.current
    }

    /// Costs the length of the path between the two, which every caller then walks anyway.
    #[inline]
    pub fn common(&self, mut a: Snapshot, mut b: Snapshot) -> Snapshot {
        while a != b {
            (a, b) = (a.min(b), self.snapshots[a.max(b)].parent);
        }
        a
    }

    /// Makes the sealed table show `target`.
    pub fn move_to(&mut self, target: Snapshot) {
        let (mut from, mut to) = (mem::replace(&mut self.current, target), target);
        while from != to {
            if from > to {
                self.exchange(from);
                from = self.snapshots[from].parent;
            } else {
                self.path.push(to);
                to = self.snapshots[to].parent;
            }
        }
        while let Some(snapshot) = self.path.pop() {
            self.exchange(snapshot);
        }
    }

    /// Applies a snapshot's changes, or undoes them.
    #[inline]
    pub fn exchange(&mut self, snapshot: Snapshot) {
        let changes = &mut self.log[self.snapshots[snapshot].changes()];
        self.work += changes.len() as u64;
        for change in changes {
            mem::swap(&mut self.slots[change.variable].value, &mut change.other);
        }
    }
}
