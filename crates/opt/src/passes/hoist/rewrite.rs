//! Plans and builds loops whose cells of memory are variables.

use std::ops::Range;

use sheerleg_flow::IdMap;
use sheerleg_ir::{Access, Block, Copying, Function, Plan, Replica, Rewrite, Value, Variable};

use super::cells::Cell;
use crate::loops::{FirstTrip, InnerLoop};

/// A cell in the copy.
struct Kept {
    model: Value,
    is_stored_late: bool,
    variable: Variable,
    /// The address operand of the model.
    address: Variable,
}

/// What a replica or gate is for. A range names a loop's cells.
#[derive(Clone, Default)]
enum Role<'a> {
    #[default]
    Other,
    /// A gate that makes the header's first test.
    Test(InnerLoop<'a>),
    /// A gate that fills the variables.
    Fill(InnerLoop<'a>, Range<usize>),
    /// A block of the peeled trip, which fills them instead.
    Peeled,
    Loop,
    /// A gate on an exit, which makes the stores that have waited.
    Exit(Range<usize>),
}

#[derive(Default)]
pub(super) struct Hoisting<'a> {
    roles: IdMap<Replica, Role<'a>>,
    kept: Vec<Kept>,
    /// The index in `kept` of each access's cell.
    cell_of: IdMap<Value, Option<u32>>,
}

impl<'a> Hoisting<'a> {
    pub fn add(&mut self, plan: &mut Plan, inner: InnerLoop<'a>, cells: Vec<Cell>, peels: bool) {
        let (f, start) = (inner.function, self.kept.len());
        self.cell_of.resize(f.nodes().len(), None);
        for Cell { model, is_stored_late, accesses, .. } in cells {
            accesses.iter().for_each(|&access| self.cell_of[access] = Some(self.kept.len() as u32));
            self.kept.push(Kept { model, is_stored_late, variable: Variable::NONE, address: Variable::NONE });
        }
        let (trip, own) = (inner.original_trip(), start..self.kept.len());
        let entry = if peels { self.add_peeled_trip(plan, inner) } else { self.add_gates(plan, inner, own.clone()) };
        inner.enter_at(plan, entry);
        trip.replicas().for_each(|replica| self.set_role(replica, Role::Loop));
        if self.kept[own.clone()].iter().any(|kept| kept.is_stored_late) {
            for exit in inner.exits() {
                let gate = plan.gate(&[plan.destination(trip.replica(f.source(exit)), exit)]);
                trip.redirect(plan, exit, gate);
                self.set_role(gate, Role::Exit(own.clone()));
            }
        }
    }

    fn add_peeled_trip(&mut self, plan: &mut Plan, inner: InnerLoop) -> Replica {
        let trip = inner.add_trip(plan);
        trip.replicas().for_each(|replica| self.set_role(replica, Role::Peeled));
        trip.header()
    }

    fn add_gates(&mut self, plan: &mut Plan, inner: InnerLoop<'a>, cells: Range<usize>) -> Replica {
        let (f, fill) = (inner.function, plan.gate(&[Plan::first(inner.header())]));
        self.set_role(fill, Role::Fill(inner, cells));
        let early_exit = inner.exits().find(|&exit| f.source(exit) == inner.header() && inner.blocks().len() > 1);
        let Some(exit) = early_exit else { return fill };
        let no_trip = plan.decide(f, exit);
        let test = plan.gate(&[fill, no_trip]);
        self.set_role(test, Role::Test(inner));
        test
    }

    fn set_role(&mut self, replica: Replica, role: Role<'a>) {
        self.roles.resize(self.roles.len().max(replica.index() + 1), Role::Other);
        self.roles[replica] = role;
    }

    fn cell(&self, access: Value) -> Option<&Kept> {
        self.cell_of[access].map(|cell| &self.kept[cell as usize])
    }
}

impl Rewrite for Hoisting<'_> {
    fn start(&mut self, copy: &mut Copying) {
        for kept in &mut self.kept {
            let (source, b) = (copy.source(), copy.builder());
            let model = &source[kept.model];
            (kept.variable, kept.address) = (b.variable(model.ty), b.variable(source[model.x()].ty));
        }
    }

    fn assigned(&self, source: &Function, replica: Replica, block: Block, variables: &mut Vec<Variable>) {
        let both = |kept: &Kept| [kept.variable, kept.address];
        let stores = source.body(block).filter(|&access| source[access].is_store());
        match self.roles.get(replica) {
            Some(Role::Fill(_, cells)) => variables.extend(self.kept[cells.clone()].iter().flat_map(both)),
            Some(Role::Peeled) => variables.extend(source.body(block).filter_map(|it| self.cell(it)).flat_map(both)),
            Some(Role::Loop) => variables.extend(stores.filter_map(|store| self.cell(store)).map(|kept| kept.variable)),
            _ => {}
        }
    }

    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        let (Some(kept), Some(role @ (Role::Peeled | Role::Loop))) = (self.cell(value), self.roles.get(copy.replica()))
        else {
            return false;
        };
        let (node, model, is_peeled) = (copy.source()[value], copy.source()[kept.model], matches!(role, Role::Peeled));
        if node.is_load() && !is_peeled {
            let known = copy.builder().get(kept.variable);
            copy.define(value, known);
            return true;
        }
        if is_peeled || !kept.is_stored_late {
            copy.node(value);
        }
        if is_peeled && value == kept.model {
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
        let (f, mut first) = (copy.source(), FirstTrip::default());
        match &self.roles[copy.replica()] {
            Role::Test(inner) => {
                let (_, truth) = inner.staying_edge(inner.header())?;
                let condition = first.value(copy, inner, f[f.terminator(inner.header())].x());
                return Some(if truth { condition } else { copy.builder().eq(condition, 0) });
            }
            Role::Fill(inner, cells) => {
                for kept in &self.kept[cells.clone()] {
                    let model = &f[kept.model];
                    let (address, b) = (first.value(copy, inner, model.x()), copy.builder());
                    let value = b.load(model.ty, address, model.access());
                    b.set(kept.address, address);
                    b.set(kept.variable, value);
                }
            }
            Role::Exit(cells) => {
                for kept in self.kept[cells.clone()].iter().filter(|kept| kept.is_stored_late) {
                    let access = Access { is_immutable: false, ..f[kept.model].access() };
                    copy.builder().store(kept.address, kept.variable, access);
                }
            }
            Role::Other | Role::Peeled | Role::Loop => {}
        }
        None
    }
}
