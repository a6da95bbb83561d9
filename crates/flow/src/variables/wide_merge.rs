//! Merges many snapshots in one tour of the union of their paths to the common ancestor.
//!
//! The tour ranks the predecessors as it meets them, and records each changed variable as runs of ranks with one
//! value. Only a variable that needs a phi ever costs as much as the number of predecessors.

use alloc::vec::Vec;
use core::{iter, mem};

use super::snapshots::{Change, Delta, SnapshotTable};
use super::{Snapshot, Variable};
use crate::id::NONE;
use crate::{Ancestry, IdMap};

#[derive(Clone, Debug)]
pub(super) struct WideMerge<V> {
    /// All `UNVISITED` between merges, but for their ranks.
    stops: IdMap<Snapshot, Stop>,
    rows: Vec<Row>,
    runs: IdMap<u32, Run<V>>,
    /// The rank of each predecessor.
    ranks: Vec<u32>,
    /// Jump pointers along each row's runs, built for the first query.
    run_index: Ancestry<u32>,
    by_rank: Vec<V>,
    inputs: Vec<V>,
}

crate::default_fields!(WideMerge<V> { stops, rows, runs, ranks, run_index, by_rank, inputs });

#[derive(Clone, Copy, Debug)]
struct Stop {
    delta: Delta,
    child: Snapshot,
    sibling: Snapshot,
    rank: u32,
    on_tour: bool,
    is_predecessor: bool,
}

const UNVISITED: Stop = Stop {
    delta: Delta::NONE,
    child: Snapshot::NONE,
    sibling: Snapshot::NONE,
    rank: 0,
    on_tour: false,
    is_predecessor: false,
};

#[derive(Clone, Copy, Debug)]
struct Row {
    variable: Variable,
    last_run: u32,
    /// The first rank that no run covers.
    covered: u32,
}

#[derive(Clone, Copy, Debug)]
struct Run<V> {
    value: Option<V>,
    start: u32,
    previous: u32,
}

impl Row {
    /// Records that the variable had `value` in the predecessors met since its last change.
    #[inline]
    fn cover<V>(&mut self, runs: &mut IdMap<u32, Run<V>>, value: Option<V>, met: u32) {
        if self.covered < met {
            self.last_run = runs.push(Run { value, start: self.covered, previous: self.last_run });
            self.covered = met;
        }
    }

    /// The runs, from the last rank to the first.
    fn runs<V>(self, runs: &IdMap<u32, Run<V>>) -> impl Iterator<Item = &Run<V>> {
        iter::successors(runs.get(self.last_run), |run| runs.get(run.previous))
    }
}

impl<V: Copy + Eq> WideMerge<V> {
    /// A variable's value in one predecessor of the last merge, if it changed in any.
    pub fn input(&mut self, table: &SnapshotTable<V>, variable: Variable, predecessor: usize) -> Option<Option<V>> {
        let row = self.rows.get(table.slots[variable].row as usize).filter(|row| row.variable == variable)?;
        for run in &self.runs.values()[self.run_index.len()..] {
            self.run_index.push((run.previous != NONE).then_some(run.previous));
        }
        let run = self.run_index.nearest(row.last_run, |run| self.runs[run].start <= self.ranks[predecessor])?;
        Some(self.runs[run].value)
    }

    /// Opens a block in the sealed table.
    pub fn merge(
        &mut self,
        table: &mut SnapshotTable<V>,
        predecessors: &[Snapshot],
        mut make_phi: impl FnMut(Variable, &[V]) -> Option<V>,
    ) {
        let ancestor = self.plan_tour(table, predecessors);
        table.move_to(ancestor);
        let met = self.tour(table, ancestor);
        self.ranks.clear();
        self.ranks.extend(predecessors.iter().map(|&predecessor| self.stops[predecessor].rank));

        table.is_open = true;
        for row in &mut self.rows {
            row.cover(&mut self.runs, table.slots[row.variable].value, met);
            let merged = self.runs[row.last_run].value.and_then(|last| {
                if !row.runs(&self.runs).try_fold(false, |differ, run| Some(differ | (run.value? != last)))? {
                    return Some(last);
                } else if table.phi_inputs > table.most_phi_inputs {
                    return None;
                }
                self.by_rank.resize(met as usize, last);
                let mut end = met as usize;
                for run in row.runs(&self.runs) {
                    self.by_rank[run.start as usize..end].fill(run.value?);
                    end = run.start as usize;
                }
                self.inputs.clear();
                self.inputs.extend(self.ranks.iter().map(|&rank| self.by_rank[rank as usize]));
                table.phi_inputs += predecessors.len() as u64;
                make_phi(row.variable, &self.inputs)
            });
            table.set(row.variable, merged);
        }
    }

    /// Links the union of the paths into a tree, and returns its top.
    fn plan_tour(&mut self, table: &mut SnapshotTable<V>, predecessors: &[Snapshot]) -> Snapshot {
        if self.stops.len() < table.snapshots.len() {
            self.stops.resize(table.snapshots.len(), UNVISITED);
        }
        let mut top = predecessors[0];
        if table.has_shortcuts() {
            top = predecessors.iter().fold(top, |a, &b| table.common(a, b));
        }
        let mut climb = |stops: &mut IdMap<Snapshot, Stop>, snapshot: Snapshot, top: Snapshot| {
            let delta = table.step(snapshot, top);
            stops[snapshot].delta = delta;
            stops[snapshot].sibling = mem::replace(&mut stops[delta.parent].child, snapshot);
            delta.parent
        };
        self.stops[top].on_tour = true;
        for &predecessor in predecessors {
            self.stops[predecessor].is_predecessor = true;
            let mut snapshot = predecessor;
            while !self.stops[snapshot].on_tour {
                if snapshot > top {
                    self.stops[snapshot].on_tour = true;
                    snapshot = climb(&mut self.stops, snapshot, top);
                } else {
                    top = climb(&mut self.stops, top, top);
                    self.stops[top].on_tour = true;
                }
            }
        }
        top
    }

    /// Visits every planned stop, returns to `top`, and counts the distinct predecessors.
    fn tour(&mut self, table: &mut SnapshotTable<V>, top: Snapshot) -> u32 {
        self.rows.clear();
        self.runs.clear();
        self.run_index.clear();
        let (mut snapshot, mut met) = (top, 0);
        loop {
            let stop = &mut self.stops[snapshot];
            stop.on_tour = false;
            if mem::take(&mut stop.is_predecessor) {
                stop.rank = met;
                met += 1;
            }
            let child = stop.child;
            if child != Snapshot::NONE {
                self.stops[snapshot].child = self.stops[child].sibling;
                self.cross(table, self.stops[child].delta, met, |change| change.new);
                snapshot = child;
            } else if snapshot != top {
                let delta = stop.delta;
                self.cross(table, delta, met, |change| change.old);
                snapshot = delta.parent;
            } else {
                return met;
            }
        }
    }

    /// Follows a delta down or up, as `value` picks the new or the old.
    #[inline]
    fn cross(&mut self, table: &mut SnapshotTable<V>, delta: Delta, met: u32, value: impl Fn(&Change<V>) -> Option<V>) {
        for change in &table.log[delta.changes()] {
            let (variable, slot) = (change.variable, &mut table.slots[change.variable]);
            if self.rows.get(slot.row as usize).is_none_or(|row| row.variable != variable) {
                slot.row = self.rows.len() as u32;
                self.rows.push(Row { variable, last_run: NONE, covered: 0 });
            }
            self.rows[slot.row as usize].cover(&mut self.runs, mem::replace(&mut slot.value, value(change)), met);
        }
    }
}
