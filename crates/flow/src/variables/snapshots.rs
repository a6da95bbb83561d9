//! A table whose past states can be revisited at the cost of what changed.
//!
//! Snapshots form a tree, and each logs how it differs from its parent. A long chain that assigns the same few
//! variables can still make each trip cost far more than the difference between its ends. So once the log has been
//! walked many times over, trips follow jump pointers, each with a log that names every variable once.

use alloc::vec::Vec;
use core::ops::Range;

use super::{Snapshot, Variable};
use crate::{Ancestry, IdMap};

/// The snapshot in which no variable has a value.
pub(super) const EMPTY: Snapshot = Snapshot::new(0);

/// Walks of the whole log before shortcuts are used. Making them can take a walk per doubling of the chain.
const PATIENCE: u64 = 16;

#[derive(Clone, Debug)]
pub(super) struct SnapshotTable<V> {
    pub slots: IdMap<Variable, Slot<V>>,
    pub log: Vec<Change<V>>,
    /// A parent's id is less than its children's.
    pub snapshots: IdMap<Snapshot, Delta>,
    pub is_open: bool,
    /// Log entries read.
    pub walked: u64,
    pub phi_inputs: u64,
    pub most_phi_inputs: u64,
    /// The snapshot that the table shows, or the parent of the open block.
    current: Snapshot,
    /// The length of the log at the last seal.
    sealed: u32,
    path: Vec<Delta>,
    /// Empty until shortcuts are used.
    jumps: Ancestry<Snapshot>,
    /// How each snapshot differs from the one it jumps to, once that was needed.
    shortcuts: IdMap<Snapshot, Option<Delta>>,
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
    pub old: Option<V>,
    pub new: Option<V>,
}

/// The part of the log that leads from `parent` to some snapshot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delta {
    pub parent: Snapshot,
    start: u32,
    end: u32,
}

impl Delta {
    pub const NONE: Self = Self { parent: Snapshot::NONE, start: 0, end: 0 };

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
            snapshots: IdMap::from_iter([Delta::NONE]),
            is_open: true,
            walked: 0,
            phi_inputs: 0,
            most_phi_inputs: u64::MAX,
            current: EMPTY,
            sealed: 0,
            path: Vec::new(),
            jumps: Ancestry::default(),
            shortcuts: IdMap::default(),
        }
    }
}

impl<V: Copy + Eq> SnapshotTable<V> {
    pub fn clear(&mut self) {
        self.slots.clear();
        self.log.clear();
        self.snapshots.truncate(1);
        self.jumps.clear();
        self.shortcuts.clear();
        (self.current, self.is_open, self.walked, self.phi_inputs, self.sealed) = (EMPTY, true, 0, 0, 0);
    }

    #[inline]
    pub fn declare(&mut self) -> Variable {
        self.slots.push(Slot { value: None, logged: 0, row: 0 })
    }

    #[inline]
    pub fn set(&mut self, variable: Variable, new: Option<V>) {
        let slot = &mut self.slots[variable];
        if slot.logged > self.sealed {
            self.log[slot.logged as usize - 1].new = new;
        } else if slot.value != new && self.is_open {
            self.log.push(Change { variable, old: slot.value, new });
            slot.logged = self.log.len() as u32;
        } else {
            return;
        }
        slot.value = new;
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

    /// Splits the open block around a new snapshot with no changes, to be amended.
    pub fn insert_empty(&mut self) -> Snapshot {
        let (was_open, parent) = (self.is_open, self.seal());
        self.current = self.snapshots.push(Delta { parent, start: self.sealed, end: self.sealed });
        self.is_open = was_open;
        self.current
    }

    /// Adds a change to an ancestor of the open block. Nothing under it may mention the variable, and no trip may
    /// have gone above it. A snapshot with no `room` left after its log moves to the end, with twice as much.
    pub fn amend(&mut self, snapshot: Snapshot, room: &mut u32, variable: Variable, value: V) {
        let change = Change { variable, old: self.slots[variable].value.replace(value), new: Some(value) };
        if *room == 0 {
            let was_open = self.is_open;
            self.seal();
            let delta = &mut self.snapshots[snapshot];
            self.log.extend_from_within(delta.changes());
            (delta.start, delta.end) = (self.sealed, self.log.len() as u32);
            *room = (delta.end - delta.start).max(4);
            (self.sealed, self.is_open) = (delta.end + *room, was_open);
            self.log.resize(self.sealed as usize, change);
        }
        let delta = &mut self.snapshots[snapshot];
        self.log[delta.end as usize] = change;
        delta.end += 1;
        *room -= 1;
    }

    /// The value that a variable had in the parent of the open block.
    pub fn inherited(&self, variable: Variable) -> Option<V> {
        let slot = self.slots[variable];
        if slot.logged > self.sealed { self.log[slot.logged as usize - 1].old } else { slot.value }
    }

    /// Decides, before a trip or merge in the sealed table, whether it takes shortcuts.
    #[inline]
    pub fn prepare(&mut self) {
        if self.has_shortcuts() || self.walked > PATIENCE * self.log.len() as u64 {
            self.extend_jumps();
        }
    }

    #[inline]
    pub fn has_shortcuts(&self) -> bool {
        !self.jumps.is_empty()
    }

    /// Without shortcuts this costs the length of the path between the two, which every caller then walks anyway.
    #[inline]
    pub fn common(&self, mut a: Snapshot, mut b: Snapshot) -> Snapshot {
        if self.has_shortcuts() {
            return self.jumps.common(a, b).unwrap_or(EMPTY);
        }
        while a != b {
            (a, b) = (a.min(b), self.snapshots[a.max(b)].parent);
        }
        a
    }

    /// The next part of the way up from `snapshot` to `ancestor`.
    #[inline]
    pub fn step(&mut self, snapshot: Snapshot, ancestor: Snapshot) -> Delta {
        let delta = if self.has_shortcuts() && self.jumps.jump(snapshot) >= ancestor {
            self.shortcut(snapshot)
        } else {
            self.snapshots[snapshot]
        };
        self.walked += u64::from(delta.end - delta.start).max(1);
        delta
    }

    /// Makes the sealed table show `target`.
    pub fn move_to(&mut self, target: Snapshot) {
        self.prepare();
        let (mut to, ancestor) = (target, self.common(self.current, target));
        while self.current != ancestor {
            let delta = self.step(self.current, ancestor);
            self.log[delta.changes()].iter().for_each(|change| self.slots[change.variable].value = change.old);
            self.current = delta.parent;
        }
        while to != ancestor {
            let delta = self.step(to, ancestor);
            self.path.push(delta);
            to = delta.parent;
        }
        while let Some(delta) = self.path.pop() {
            self.log[delta.changes()].iter().for_each(|change| self.slots[change.variable].value = change.new);
        }
        self.current = target;
    }

    #[cold]
    fn extend_jumps(&mut self) {
        for delta in &self.snapshots.values()[self.jumps.len()..] {
            self.jumps.push((delta.parent != Snapshot::NONE).then_some(delta.parent));
            self.shortcuts.push(None);
        }
    }

    /// A jump spans one step and two jumps of half its length, so this recurses fewer than 32 deep.
    #[cold]
    fn shortcut(&mut self, snapshot: Snapshot) -> Delta {
        let own = self.snapshots[snapshot];
        if self.jumps.jump(snapshot) == own.parent {
            return own;
        }
        if let Some(known) = self.shortcuts[snapshot] {
            return known;
        }
        let near = self.shortcut(own.parent);
        let far = self.shortcut(near.parent);
        for index in [far, near, own].into_iter().flat_map(Delta::changes) {
            let change = self.log[index];
            let logged = &mut self.slots[change.variable].logged;
            if *logged > self.sealed {
                self.log[*logged as usize - 1].new = change.new;
            } else {
                self.log.push(change);
                *logged = self.log.len() as u32;
            }
            self.walked += 1;
        }
        let delta = Delta { parent: far.parent, start: self.sealed, end: self.log.len() as u32 };
        (self.shortcuts[snapshot], self.sealed) = (Some(delta), delta.end);
        delta
    }
}
