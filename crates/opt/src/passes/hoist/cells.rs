//! Finds the places in memory that a loop could keep in registers.

use sheerleg_ir::{AliasClass, Effects, Footprint, Function, Op, Overlap, Value};

use crate::loops::InnerLoop;

/// Each takes a register all through the loop.
const MAX_CELLS: usize = 8;

/// Bytes at an invariant address, which every trip touches and no write but its own stores can change.
pub(super) struct Cell {
    /// The access that every trip makes.
    pub model: Value,
    footprint: Footprint,
    /// The loads that give just what the model would, and the stores to just those bytes.
    pub accesses: Vec<Value>,
    pub is_written: bool,
    /// Whether it is immutable only once it has been read, and another write may come before that.
    pub may_be_filled_late: bool,
    /// Whether its stores may wait until the loop ends.
    pub is_stored_late: bool,
}

/// What one loop does to memory.
pub(super) struct Cells<'a> {
    inner: InnerLoop<'a>,
    writes: Vec<Value>,
    pub cells: Vec<Cell>,
}

impl<'a> Cells<'a> {
    pub fn new(inner: InnerLoop<'a>) -> Self {
        let writes = inner.nodes().filter(|&value| inner.function[value].written_class().is_some()).collect();
        Cells { inner, writes, cells: Vec::new() }
    }

    /// Considers an access that every trip makes at an invariant address, and says whether it is an invariant load.
    pub fn consider(&mut self, access: Value) -> bool {
        let (f, node) = (self.inner.function, &self.inner.function[access]);
        if let Some(cell) = self.cells.iter().find(|cell| cell.accesses.contains(&access)) {
            return !cell.is_written;
        } else if self.cells.len() == MAX_CELLS || may_be_polled(f, access) {
            return false;
        }
        let footprint = f.footprint(node);
        let is_own = |other: Value| {
            let theirs = &f[other];
            (theirs.is_store() || theirs.is_load() && theirs.access().narrow == node.access().narrow)
                && (theirs.ty, theirs.access().bits(theirs.ty)) == (node.ty, node.access().bits(node.ty))
                && f.overlap(&footprint, &f.footprint(theirs)) == Overlap::Inside(0)
        };
        let is_harmless = |&write: &Value| is_own(write) || !may_touch(f, write, node.access().class, &footprint);
        let may_be_filled_late = !self.writes.iter().all(is_harmless);
        if may_be_filled_late && !f.never_changes(node) {
            return false;
        }
        let accesses: Vec<_> = self.inner.nodes().filter(|&other| is_own(other)).collect();
        // A store fills one variable, so a byte that is read both with and without its sign gets only one cell.
        if self.cells.iter().any(|cell| accesses.iter().any(|other| cell.accesses.contains(other))) {
            return false;
        }
        let is_written = accesses.iter().any(|&other| f[other].is_store());
        self.cells.push(Cell {
            model: access,
            footprint,
            accesses,
            is_written,
            may_be_filled_late,
            is_stored_late: false,
        });
        !is_written
    }

    /// Finds the cells whose stores can wait, and drops those that then gain nothing.
    pub fn finish(&mut self, is_certain: impl Fn(Value) -> bool) {
        let (inner, f) = (self.inner, self.inner.function);
        for cell in self.cells.iter_mut().filter(|cell| cell.is_written) {
            let (model, mut stores) = (&f[cell.model], cell.accesses.iter().filter(|&&access| f[access].is_store()));
            let is_observer = |&value: &Value| match f[value].op {
                _ if cell.accesses.contains(&value) => false,
                Op::Load => may_touch(f, value, model.access().class, &cell.footprint),
                Op::Jump | Op::Branch | Op::Switch => false,
                _ => f.effects(value).any(Effects::READS | Effects::LEAVES),
            };
            // Unless the first trip has stored, the store at the end could be one that the program never made. The
            // slot of an inlined call may belong to another by then.
            cell.is_stored_late = matches!(model.op, Op::Load | Op::Store)
                && model.access().narrow.is_none()
                && !f.has_inlined_slots()
                && !belongs_to_the_runtime(f, model.x())
                && stores.any(|&store| is_certain(store))
                && !inner.nodes().any(|value| is_observer(&value));
        }
        self.cells.retain(|cell| cell.is_stored_late || cell.accesses.iter().any(|&access| f[access].is_load()));
    }
}

/// Whether a node that reads or writes may do so in this footprint.
fn may_touch(f: &Function, value: Value, class: AliasClass, footprint: &Footprint) -> bool {
    let node = &f[value];
    match node.is_load() || node.is_store() {
        true => f.overlap(footprint, &f.footprint(node)) != Overlap::Apart,
        false => node.written_class().is_none_or(|written| !written.excludes(class)),
    }
}

/// A word with no class is read afresh on every trip, since another thread may be about to change it.
fn may_be_polled(f: &Function, access: Value) -> bool {
    let is_in_slot =
        || f.footprint(&f[access]).base_and_offset().is_some_and(|(base, _)| f[base].op == Op::StackAddress);
    f[access].access().class == AliasClass::ANY && !f[access].access().is_immutable && !is_in_slot()
}

/// The context, and what it points to, is what a host looks at after it has interrupted a loop.
fn belongs_to_the_runtime(f: &Function, address: Value) -> bool {
    f[address].op == Op::GetPinned || f[address].op == Op::Load && f[f[address].x()].op == Op::GetPinned
}
