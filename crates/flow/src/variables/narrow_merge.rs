//! Merges a few snapshots by reading each one's log back to their common ancestor.

use alloc::vec::Vec;

use super::snapshots::SnapshotTable;
use super::{Snapshot, Variable};

/// The most predecessors that this merge takes.
pub(super) const WIDTH: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct NarrowMerge<V> {
    rows: Vec<Row<V>>,
}

crate::default_fields!(NarrowMerge<V> { rows });

/// A changed variable, with its value in each predecessor.
#[derive(Clone, Copy, Debug)]
struct Row<V> {
    variable: Variable,
    /// The last predecessor whose log gave a value.
    column: u32,
    values: [Option<V>; WIDTH],
}

impl<V: Copy + Eq> NarrowMerge<V> {
    /// A variable's value in one predecessor of the last merge, if it changed in any.
    pub fn input(&self, table: &SnapshotTable<V>, variable: Variable, predecessor: usize) -> Option<Option<V>> {
        let row = self.rows.get(table.slots[variable].row as usize).filter(|row| row.variable == variable)?;
        Some(row.values[predecessor])
    }

    /// Opens a block in the sealed table.
    pub fn merge(
        &mut self,
        table: &mut SnapshotTable<V>,
        predecessors: &[Snapshot],
        mut make_phi: impl FnMut(Variable, &[V]) -> Option<V>,
    ) {
        let ancestor = predecessors[1..].iter().fold(predecessors[0], |a, &b| table.common(a, b));
        table.move_to(ancestor);
        self.rows.clear();
        for (column, &predecessor) in predecessors.iter().enumerate().take(WIDTH) {
            let mut snapshot = predecessor;
            while snapshot != ancestor {
                let delta = table.step(snapshot, ancestor);
                for change in &table.log[delta.changes()] {
                    let slot = &mut table.slots[change.variable];
                    match self.rows.get_mut(slot.row as usize) {
                        Some(row) if row.variable == change.variable => {
                            // The newest change comes first.
                            if row.column != column as u32 {
                                (row.column, row.values[column]) = (column as u32, change.new);
                            }
                        }
                        _ => {
                            let row = self.rows.len();
                            slot.row = row as u32;
                            let values = [slot.value; WIDTH];
                            self.rows.push(Row { variable: change.variable, column: column as u32, values });
                            self.rows[row].values[column] = change.new;
                        }
                    }
                }
                snapshot = delta.parent;
            }
        }

        table.is_open = true;
        for row in &self.rows {
            let merged = row.values[0].and_then(|first| {
                let (mut inputs, mut differ) = ([first; WIDTH], false);
                for (input, value) in inputs.iter_mut().zip(&row.values).take(predecessors.len()).skip(1) {
                    *input = (*value)?;
                    differ |= *input != first;
                }
                if !differ {
                    return Some(first);
                }
                table.phi_inputs += predecessors.len() as u64;
                make_phi(row.variable, &inputs[..predecessors.len()])
            });
            table.set(row.variable, merged);
        }
    }
}
