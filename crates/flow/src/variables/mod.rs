//! SSA construction on the fly, in the manner of V8's Turboshaft: the client sets and gets variables, and is asked
//! for a phi wherever values meet.

mod copy_map;
mod lazy;
mod merge_values;
mod narrow_merge;
mod snapshots;
mod wide_merge;

use alloc::vec::Vec;

use crate::IdMap;
pub use copy_map::CopyMap;
pub use lazy::LazyVariableTable;
pub use merge_values::{MergeValues, ValueKind, ValueMerger};
use narrow_merge::NarrowMerge;
use snapshots::SnapshotTable;
use wide_merge::WideMerge;

/// Entries of `last_loop` that no loop exceeds.
const INVARIANT: u32 = u32::MAX - 1;
const PINNED: u32 = u32::MAX;

crate::define_id! {
    /// A name for a value, which can be set again.
    pub struct Variable;
    /// The values of all variables at the end of a block.
    pub struct Snapshot;
    /// The pending phis of one loop.
    pub struct LoopHeader;
}

/// The value of every variable at the current point of a program, built block by block.
///
/// Visit each block after its forward predecessors. Moving between blocks and merging them costs what changed, not
/// what exists. A value may be any flow-sensitive fact, such as a known load or condition.
///
/// ```
/// let mut table = sheerleg_flow::VariableTable::default();
/// let x = table.declare();
/// table.set(x, "one");
/// let entry = table.seal();
/// table.begin(&[entry], |_, _| None);
/// table.set(x, "two");
/// let arm = table.seal();
/// table.begin(&[entry, arm], |_, inputs| (inputs == ["one", "two"]).then_some("phi"));
/// assert_eq!(table.get(x), Some("phi"));
/// ```
#[derive(Clone, Debug)]
pub struct VariableTable<V> {
    table: SnapshotTable<V>,
    narrow: NarrowMerge<V>,
    wide: WideMerge<V>,
    /// How many loops had been opened when each variable last got a pending phi.
    last_loop: IdMap<Variable, u32>,
    /// Each loop's part of `pending`.
    loops: IdMap<LoopHeader, (u32, u32)>,
    pending: Vec<Variable>,
    predecessor_count: usize,
}

crate::default_fields!(VariableTable<V> { table, narrow, wide, last_loop, loops, pending, predecessor_count });

impl<V: Copy + Eq> VariableTable<V> {
    /// Forgets all variables and snapshots, and opens a root block.
    pub fn clear(&mut self) {
        self.table.clear();
        self.last_loop.clear();
        self.loops.clear();
        self.pending.clear();
        self.predecessor_count = 0;
    }

    /// Adds a variable, which has no value in any block so far. Ids are dense.
    #[inline]
    pub fn declare(&mut self) -> Variable {
        self.last_loop.push(0);
        self.table.declare()
    }

    /// Adds a variable that gets no phi at loop headers. No loop may carry a new value of it around.
    pub fn declare_invariant(&mut self) -> Variable {
        self.last_loop.push(INVARIANT);
        self.table.declare()
    }

    /// Adds a variable whose values all mark one pinned register. It never gets a phi: a merge keeps the mark of its
    /// first predecessor.
    pub fn declare_pinned(&mut self) -> Variable {
        self.last_loop.push(PINNED);
        self.table.declare()
    }

    /// The number of variables.
    #[inline]
    pub fn variable_count(&self) -> usize {
        self.table.slots.len()
    }

    /// The variable's value, unless some path to here gave it none.
    #[inline]
    pub fn get(&self, variable: Variable) -> Option<V> {
        self.table.slots[variable].value
    }

    /// Gives a variable a value. Code after [`seal`](Self::seal) and before the next block is unreachable, and its
    /// writes are ignored.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: V) {
        self.table.set(variable, Some(value));
    }

    /// Takes a variable's value away.
    #[inline]
    pub fn unset(&mut self, variable: Variable) {
        self.table.set(variable, None);
    }

    /// Ends the open block. Its values stay readable until the next block begins.
    #[inline]
    pub fn seal(&mut self) -> Snapshot {
        self.table.seal()
    }

    /// Opens a block that follows `predecessors`, among which a snapshot may repeat. With none, no variable has a
    /// value.
    ///
    /// `make_phi` is called for each variable that has a value in every predecessor, and not the same in all. It
    /// gets the values in the order of `predecessors`, and returns `None` if no phi can carry them.
    #[inline]
    pub fn begin(&mut self, predecessors: &[Snapshot], make_phi: impl FnMut(Variable, &[V]) -> Option<V>) {
        let current = self.table.seal();
        match *predecessors {
            [only] if only == current => {}
            [only] => self.table.move_to(only),
            [] => self.table.move_to(snapshots::EMPTY),
            _ => self.merge(predecessors, make_phi),
        }
        (self.table.is_open, self.predecessor_count) = (true, predecessors.len());
    }

    fn merge(&mut self, predecessors: &[Snapshot], mut make_phi: impl FnMut(Variable, &[V]) -> Option<V>) {
        let make_phi = |variable: Variable, inputs: &[V]| match self.last_loop[variable] {
            PINNED => Some(inputs[0]),
            _ => make_phi(variable, inputs),
        };
        self.table.prepare();
        if predecessors.len() <= narrow_merge::WIDTH {
            self.narrow.merge(&mut self.table, predecessors, make_phi);
        } else {
            self.wide.merge(&mut self.table, predecessors, make_phi);
        }
    }

    /// A variable's value at the end of one predecessor of the open block, by its place in the list given to
    /// [`begin`](Self::begin). `None` too if there is no such predecessor or no open block.
    pub fn predecessor_value(&mut self, variable: Variable, predecessor: usize) -> Option<V> {
        if !self.table.is_open || predecessor >= self.predecessor_count {
            return None;
        }
        let changed = match self.predecessor_count {
            1 => None,
            2..=narrow_merge::WIDTH => self.narrow.input(&self.table, variable, predecessor),
            _ => self.wide.input(&self.table, variable, predecessor),
        };
        changed.unwrap_or_else(|| self.table.inherited(variable))
    }

    /// Ends the open block and shows the values of a finished one. Writes are ignored until the next block begins.
    pub fn reopen(&mut self, snapshot: Snapshot) {
        self.table.seal();
        self.table.move_to(snapshot);
    }

    /// Makes the open block the header of a loop that may assign these variables.
    ///
    /// `make_phi` turns a variable's value on entry into a pending phi. Repeats, invariant variables and those with
    /// no value are skipped.
    pub fn open_loop(
        &mut self,
        assigned: impl IntoIterator<Item = Variable>,
        mut make_phi: impl FnMut(Variable, V) -> V,
    ) -> LoopHeader {
        let (start, stamp) = (self.pending.len() as u32, self.loops.len() as u32 + 1);
        for variable in assigned {
            if let Some(entry) = self.get(variable)
                && self.last_loop[variable] < stamp
            {
                self.last_loop[variable] = stamp;
                self.pending.push(variable);
                self.set(variable, make_phi(variable, entry));
            }
        }
        self.table.phi_inputs += self.pending.len() as u64 - u64::from(start);
        self.loops.push((start, self.pending.len() as u32))
    }

    /// What a jump from here to `header` gives each of its pending phis, in the order that they were made.
    #[inline]
    pub fn back_edge(&self, header: LoopHeader) -> impl ExactSizeIterator<Item = (Variable, Option<V>)> {
        let (start, end) = self.loops[header];
        self.pending[start as usize..end as usize].iter().map(|&variable| (variable, self.get(variable)))
    }

    /// Log entries walked plus phi inputs since [`clear`](Self::clear), for clients that keep a budget. A pending phi
    /// counts once, whatever its back edges.
    #[inline]
    pub fn work(&self) -> u64 {
        self.table.walked + self.table.phi_inputs
    }

    /// Keeps a single merge from running far past a budget. Once phis have had more than this many inputs since
    /// [`clear`](Self::clear), the table [is exhausted](Self::is_exhausted).
    pub fn limit_phi_inputs(&mut self, most: u64) {
        self.table.most_phi_inputs = most;
    }

    /// Whether the [limit](Self::limit_phi_inputs) was passed, so that a variable may have lost its value instead of
    /// getting a phi.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.table.phi_inputs > self.table.most_phi_inputs
    }
}
