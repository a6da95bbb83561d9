//! Hoists loads and checks out of a loop, and keeps memory in registers across it, by peeling the first trip.
//!
//! That trip does everything, in order, so nothing is run early and every trap comes where it did. The loop after it
//! is dominated by its checks, which the builder then drops there. Each [cell](cells::Cell) of memory becomes a variable
//! that the first trip fills.

mod cells;

use cells::Cells;
use sheerleg_flow::IdMap;
use sheerleg_ir::{Access, Block, CallEffect, Copying, Effects, Function, Op, Plan, Replica, Rewrite, Value, Variable};

use super::Edit;
use crate::loops::InnerLoop;

/// A loop is peeled if it then loses one instruction in this many, or any check.
const LEAST_SHARE: usize = 16;

pub(super) fn run(edit: &mut Edit) {
    let mut peeling = Peeling::default();
    for inner in edit.inner_loops() {
        if let Some(cells) = analyze(edit, inner)
            && let Some(plan) = edit.rewrite()
        {
            peeling.add(plan, inner, cells);
        }
    }
    edit.copy(Some(&mut peeling));
}

/// The loop's cells, if it is worth peeling.
fn analyze<'a>(edit: &mut Edit, inner: InnerLoop<'a>) -> Option<Cells<'a>> {
    let f = inner.function;
    let certain: Vec<_> = inner.blocks_with_certainty().filter_map(|(block, is)| is.then_some(block)).collect();
    let is_certain = |value: Value| f.home(value).is_some_and(|home| certain.contains(&home));
    let (mut cells, mut checks) = (Cells::new(inner), 0);
    edit.strides.find(&inner, |value| {
        let node = &f[value];
        is_certain(value)
            && match node.op {
                Op::Load | Op::MemoryLoad => cells.consider(value),
                _ => node.op.is_arithmetic(),
            }
    });

    for value in certain.iter().flat_map(|&block| f.body(block)) {
        let node = &f[value];
        let mut operands = f.operands(value).iter().filter(|&&operand| f[operand].op != Op::FrameState);
        if node.op == Op::Store && edit.strides.is_invariant(&inner, node.x()) {
            cells.consider(value);
        }
        let is_check = match node.op {
            Op::Branch => f.home(value).and_then(|block| inner.staying_edge(block)).is_some(),
            Op::Call => node.call_effect() == CallEffect::Pure,
            _ => f.effects(value) == Effects::LEAVES,
        };
        checks += usize::from(is_check && operands.all(|&operand| edit.strides.is_invariant(&inner, operand)));
    }
    cells.finish(is_certain);
    let saved = |cell: &cells::Cell| cell.accesses.iter().filter(|&&it| cell.is_stored_late || f[it].is_load()).count();
    let saved: usize = cells.cells.iter().map(saved).sum();
    (checks > 0 || saved > 0 && saved * LEAST_SHARE >= inner.size).then_some(cells)
}

/// A cell in the copy.
struct Kept {
    model: Value,
    is_stored_late: bool,
    variable: Variable,
    /// The address operand of the model, as the first trip had it.
    address: Variable,
}

#[derive(Clone, Default)]
enum Role {
    #[default]
    Other,
    FirstTrip,
    LaterTrips,
    /// A gate on an exit of the later trips, which stores those of these cells that have waited.
    Exit(std::ops::Range<usize>),
}

#[derive(Default)]
struct Peeling {
    roles: IdMap<Replica, Role>,
    kept: Vec<Kept>,
    /// The index in `kept` of each access's cell.
    cell_of: IdMap<Value, Option<u32>>,
}

impl Peeling {
    fn add(&mut self, plan: &mut Plan, inner: InnerLoop, cells: Cells) {
        let (f, start) = (inner.function, self.kept.len());
        self.cell_of.resize(f.nodes().len(), None);
        for cell in cells.cells {
            cell.accesses.iter().for_each(|&access| self.cell_of[access] = Some(self.kept.len() as u32));
            self.kept.push(Kept {
                model: cell.model,
                is_stored_late: cell.is_stored_late,
                variable: Variable::NONE,
                address: Variable::NONE,
            });
        }
        let (first, later, own) = (inner.add_trip(plan), inner.original_trip(), start..self.kept.len());
        inner.enter_at(plan, first.header());
        first.replicas().for_each(|replica| self.set_role(replica, Role::FirstTrip));
        later.replicas().for_each(|replica| self.set_role(replica, Role::LaterTrips));
        if self.kept[own.clone()].iter().any(|kept| kept.is_stored_late) {
            for exit in inner.exits() {
                let gate = plan.gate(&[plan.destination(later.replica(f.source(exit)), exit)]);
                later.redirect(plan, exit, gate);
                self.set_role(gate, Role::Exit(own.clone()));
            }
        }
    }

    fn set_role(&mut self, replica: Replica, role: Role) {
        self.roles.resize(self.roles.len().max(replica.index() + 1), Role::Other);
        self.roles[replica] = role;
    }
}

impl Rewrite for Peeling {
    fn start(&mut self, copy: &mut Copying) {
        for kept in &mut self.kept {
            let (source, b) = (copy.source(), copy.builder());
            let model = &source[kept.model];
            (kept.variable, kept.address) = (b.variable(model.ty), b.variable(source[model.x()].ty));
        }
    }

    fn assigned(&self, source: &Function, replica: Replica, block: Block, variables: &mut Vec<Variable>) {
        let is_first = match self.roles.get(replica) {
            Some(Role::FirstTrip) => true,
            Some(Role::LaterTrips) => false,
            _ => return,
        };
        for access in source.body(block).filter(|&access| is_first || source[access].is_store()) {
            if let Some(kept) = self.cell_of[access].map(|cell| &self.kept[cell as usize]) {
                variables.push(kept.variable);
                variables.extend(is_first.then_some(kept.address));
            }
        }
    }

    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        let Some(kept) = self.cell_of[value].map(|cell| &self.kept[cell as usize]) else { return false };
        let (node, model) = (copy.source()[value], copy.source()[kept.model]);
        let is_first = matches!(self.roles[copy.replica()], Role::FirstTrip);
        if node.is_load() && !is_first {
            let known = copy.builder().get(kept.variable);
            copy.define(value, known);
            return true;
        }
        if is_first || !kept.is_stored_late {
            copy.node(value);
        }
        if is_first && value == kept.model {
            let address = copy.value(node.x());
            copy.builder().set(kept.address, address);
        }
        let mut held = copy.value(if node.is_load() { value } else { node.y() });
        if let Some(narrow) = model.access().narrow.filter(|_| node.is_store()) {
            held = copy.builder().narrowed(held, narrow);
        }
        copy.builder().set(kept.variable, held);
        true
    }

    fn gate(&mut self, copy: &mut Copying) -> Option<Value> {
        let Role::Exit(cells) = &self.roles[copy.replica()] else { return None };
        for kept in self.kept[cells.clone()].iter().filter(|kept| kept.is_stored_late) {
            let (access, b) = (copy.source()[kept.model].access(), copy.builder());
            b.store(kept.address, kept.variable, Access { is_immutable: false, ..access });
        }
        None
    }
}
