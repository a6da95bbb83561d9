//! Merges values that are not all plain data: marks of pinned registers, frame states, and things no phi can carry.

use alloc::vec::Vec;

/// How a value behaves at a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind<'a, V> {
    /// A phi can carry it.
    Plain,
    /// It marks the pinned register with this number. Marks of one register are interchangeable.
    Pinned(u32),
    /// It is made of other values, as a frame state is.
    Compound {
        /// What must be equal in all predecessors, such as a bytecode position.
        shape: u64,
        /// The parts that get phis where they differ.
        slots: &'a [V],
        /// The compound that it extends, such as the state of an inlining caller.
        parent: Option<V>,
    },
    /// No phi can carry it.
    Opaque,
}

/// The client's values, as [`ValueMerger`] sees them.
pub trait MergeValues {
    /// A reference to a value.
    type Value: Copy + Eq;

    /// How a value behaves at a merge.
    fn kind(&self, value: Self::Value) -> ValueKind<'_, Self::Value>;

    /// Makes a phi of plain values, one for each predecessor.
    fn phi(&mut self, inputs: &[Self::Value]) -> Self::Value;

    /// Makes a compound like `model`, with other parts.
    fn compound(&mut self, model: Self::Value, slots: &[Self::Value], parent: Option<Self::Value>) -> Self::Value;
}

/// The `make_phi` to give [`VariableTable::begin`](crate::VariableTable::begin) when values are of several kinds.
///
/// Compounds merge slot by slot, through their chain of parents, and only slots that differ get a phi. No pending
/// phi can carry one, so a variable that holds one must be [invariant](crate::VariableTable::declare_invariant).
#[derive(Clone, Debug)]
pub struct ValueMerger<V> {
    /// A row for each compound in the chain that differs, with a column for each predecessor.
    chain: Vec<V>,
    inputs: Vec<V>,
    slots: Vec<V>,
}

crate::default_fields!(ValueMerger<V> { chain, inputs, slots });

impl<V: Copy + Eq> ValueMerger<V> {
    /// The value after a merge, given one for each predecessor. It is lost if any part of it differs and cannot be
    /// merged; phis made before that was found are left unused.
    pub fn merge(&mut self, values: &mut impl MergeValues<Value = V>, inputs: &[V]) -> Option<V> {
        if !matches!(values.kind(*inputs.first()?), ValueKind::Compound { .. }) {
            return merge_simple(values, inputs);
        }
        let width = inputs.len();
        self.chain.clear();
        self.chain.extend_from_slice(inputs);
        let mut merged = loop {
            let row = self.chain.len() - width;
            if all_equal(&self.chain[row..]) {
                break self.chain.drain(row..).next();
            }
            let (model, _, parent) = parts(values, self.chain[row])?;
            for column in row..row + width {
                let (form, _, parent) = parts(values, self.chain[column])?;
                (form == model).then_some(())?;
                self.chain.extend(parent);
            }
            if parent.is_none() {
                break None;
            }
        };

        for row in self.chain.rchunks(width) {
            self.slots.clear();
            for slot in 0..parts(values, row[0])?.1.len() {
                self.inputs.clear();
                self.inputs.extend(row.iter().filter_map(|&compound| Some(parts(values, compound)?.1[slot])));
                self.slots.push(merge_simple(values, &self.inputs)?);
            }
            merged = Some(values.compound(row[0], &self.slots, merged));
        }
        merged
    }
}

/// What two compounds must share to be merged: the shape, the number of slots, and having a parent.
type Form = (u64, usize, bool);

fn parts<V: Copy>(values: &impl MergeValues<Value = V>, value: V) -> Option<(Form, &[V], Option<V>)> {
    let ValueKind::Compound { shape, slots, parent } = values.kind(value) else { return None };
    Some(((shape, slots.len(), parent.is_some()), slots, parent))
}

fn all_equal<V: Eq>(values: &[V]) -> bool {
    values.iter().all(|value| *value == values[0])
}

fn merge_simple<V: Copy + Eq>(values: &mut impl MergeValues<Value = V>, inputs: &[V]) -> Option<V> {
    if all_equal(inputs) {
        return Some(inputs[0]);
    }
    let kind = values.kind(inputs[0]);
    let all_alike = || inputs.iter().all(|&input| values.kind(input) == kind);
    match kind {
        ValueKind::Plain if all_alike() => Some(values.phi(inputs)),
        ValueKind::Pinned(_) if all_alike() => Some(inputs[0]),
        _ => None,
    }
}
