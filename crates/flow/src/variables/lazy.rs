//! Loop phis for clients that do not know what a loop assigns.
//!
//! Each loop header is a snapshot of its own. Until a variable is first read or written in the loop, no snapshot
//! under that header mentions it, so its phi can still be added to the header's log as if it had always been there.

use alloc::vec::Vec;

use super::{LoopHeader, Snapshot, Variable, VariableTable};

/// A [`VariableTable`] that makes a variable's loop phi when the loop first touches it.
///
/// Loops must nest, and every block that begins while a loop is open must be inside it or reached only through it.
///
/// ```
/// let mut table = sheerleg_flow::LazyVariableTable::default();
/// let (used, unused) = (table.declare(), table.declare());
/// [used, unused].into_iter().for_each(|variable| table.set(variable, "zero", |_, _, _| unreachable!()));
/// table.open_loop();
/// assert_eq!(table.get(used, |_, _, _| "phi"), Some("phi"));
/// table.set(used, "next", |_, _, _| unreachable!());
/// let (latch, mut inputs) = (table.seal(), Vec::new());
/// table.close_loop(&[latch], |phi, _, input| inputs.push((phi, input)));
/// assert_eq!(inputs, [("phi", Some("next"))]);
/// ```
#[derive(Clone, Debug)]
pub struct LazyVariableTable<V> {
    inner: VariableTable<V>,
    open: Vec<OpenLoop>,
    loop_count: u32,
    phis: Vec<(Variable, V)>,
}

crate::default_fields!(LazyVariableTable<V> { inner, open, loop_count, phis });

#[derive(Clone, Copy, Debug)]
struct OpenLoop {
    header: LoopHeader,
    snapshot: Snapshot,
    /// Spare entries after the snapshot's log.
    room: u32,
}

impl<V: Copy + Eq> LazyVariableTable<V> {
    /// Forgets all variables and snapshots, and opens a root block.
    pub fn clear(&mut self) {
        self.inner.clear();
        self.open.clear();
        self.loop_count = 0;
    }

    /// See [`VariableTable::declare`].
    pub fn declare(&mut self) -> Variable {
        self.inner.declare()
    }

    /// See [`VariableTable::declare_invariant`].
    pub fn declare_invariant(&mut self) -> Variable {
        self.inner.declare_invariant()
    }

    /// See [`VariableTable::declare_pinned`].
    pub fn declare_pinned(&mut self) -> Variable {
        self.inner.declare_pinned()
    }

    /// The variable's value. `make_phi` turns its value on entry into a pending phi for each open loop that has none
    /// for it yet, outermost first.
    #[inline]
    pub fn get(&mut self, variable: Variable, make_phi: impl FnMut(LoopHeader, Variable, V) -> V) -> Option<V> {
        self.touch(variable, make_phi);
        self.inner.get(variable)
    }

    /// Gives a variable a value. This makes pending phis too, for the paths that miss the assignment.
    #[inline]
    pub fn set(&mut self, variable: Variable, value: V, make_phi: impl FnMut(LoopHeader, Variable, V) -> V) {
        self.touch(variable, make_phi);
        self.inner.set(variable, value);
    }

    /// See [`VariableTable::seal`].
    #[inline]
    pub fn seal(&mut self) -> Snapshot {
        self.inner.seal()
    }

    /// See [`VariableTable::begin`].
    ///
    /// # Panics
    ///
    /// If a loop is open and the block is not reached through its header alone.
    pub fn begin(&mut self, predecessors: &[Snapshot], make_phi: impl FnMut(Variable, &[V]) -> Option<V>) {
        if let Some(innermost) = self.open.last() {
            let is_inside = predecessors.iter().min().is_some_and(|&oldest| oldest >= innermost.snapshot);
            assert!(is_inside, "a block bypasses the header of the open loop");
        }
        self.inner.begin(predecessors, make_phi);
    }

    /// Makes the open block the header of a loop.
    pub fn open_loop(&mut self) -> LoopHeader {
        let header = LoopHeader::new(self.loop_count as usize);
        self.loop_count += 1;
        self.open.push(OpenLoop { header, snapshot: self.inner.table.insert_empty(), room: 0 });
        header
    }

    /// Ends the innermost loop, and leaves no block open. For each of `back_edges` in turn, `complete` gets every
    /// pending phi, the index of the edge, and the value that it brings.
    ///
    /// # Panics
    ///
    /// If no loop is open.
    pub fn close_loop(&mut self, back_edges: &[Snapshot], mut complete: impl FnMut(V, usize, Option<V>)) {
        let OpenLoop { snapshot, .. } = self.open.pop().expect("no loop is open");
        self.inner.reopen(snapshot);
        let table = &self.inner.table;
        let variables = table.log[table.snapshots[snapshot].changes()].iter().map(|change| change.variable);
        self.phis.clear();
        self.phis.extend(variables.filter_map(|variable| Some((variable, self.inner.get(variable)?))));
        for (index, &latch) in back_edges.iter().enumerate() {
            self.inner.reopen(latch);
            self.phis.iter().for_each(|&(variable, phi)| complete(phi, index, self.inner.get(variable)));
        }
    }

    #[inline]
    fn touch(&mut self, variable: Variable, mut make_phi: impl FnMut(LoopHeader, Variable, V) -> V) {
        let seen = self.inner.last_loop[variable];
        if seen >= self.loop_count {
            return;
        }
        self.inner.last_loop[variable] = self.loop_count;
        let Some(mut value) = self.inner.get(variable) else { return };
        let first_new = self.open.partition_point(|open| open.header.index() < seen as usize);
        for open in &mut self.open[first_new..] {
            value = make_phi(open.header, variable, value);
            self.inner.table.amend(open.snapshot, &mut open.room, variable, value);
        }
    }
}
