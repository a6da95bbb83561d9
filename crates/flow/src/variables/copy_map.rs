//! Maps the values of one program to those of its copy, when blocks may be copied more than once.

use super::{Variable, VariableTable};
use crate::{Id, IdMap};

/// The new value for each old one. A value defined in a cloned block is kept in a variable, so that its copies rejoin
/// through phis and need no separate SSA repair.
///
/// ```
/// use sheerleg_flow::{CopyMap, VariableTable};
///
/// let (mut table, mut map) = (VariableTable::default(), CopyMap::<u32, &str>::default());
/// let entry = table.seal();
/// let clones = ["left", "right"].map(|copy| {
///     table.begin(&[entry], |_, _| None);
///     map.define_cloned(&mut table, 7, copy);
///     table.seal()
/// });
/// table.begin(&clones, |_, inputs| (inputs == ["left", "right"]).then_some("phi"));
/// assert_eq!(map.get(&table, 7), Some("phi"));
/// ```
#[derive(Clone, Debug)]
pub struct CopyMap<Old, V> {
    entries: IdMap<Old, Entry<V>>,
}

crate::default_fields!(CopyMap < Old, V > { entries });

#[derive(Clone, Copy, Debug)]
enum Entry<V> {
    Undefined,
    Once(V),
    Cloned(Variable),
}

impl<Old: Id, V: Copy + Eq> CopyMap<Old, V> {
    /// Forgets every value. Do this whenever the table is cleared.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// Records the only copy of a value.
    pub fn define(&mut self, old: Old, new: V) {
        *self.entry(old) = Entry::Once(new);
    }

    /// Records one of several copies of a value, in the table's open block. Returns the variable that holds them.
    pub fn define_cloned(&mut self, table: &mut VariableTable<V>, old: Old, new: V) -> Variable {
        let entry = self.entry(old);
        let variable = if let Entry::Cloned(variable) = *entry { variable } else { table.declare() };
        *entry = Entry::Cloned(variable);
        table.set(variable, new);
        variable
    }

    /// What stands for `old` at the table's current point.
    pub fn get(&self, table: &VariableTable<V>, old: Old) -> Option<V> {
        match *self.entries.get(old)? {
            Entry::Undefined => None,
            Entry::Once(new) => Some(new),
            Entry::Cloned(variable) => table.get(variable),
        }
    }

    fn entry(&mut self, old: Old) -> &mut Entry<V> {
        self.entries.resize(self.entries.len().max(old.index() + 1), Entry::Undefined);
        &mut self.entries[old]
    }
}
