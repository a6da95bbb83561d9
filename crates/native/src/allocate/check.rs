//! Proves an allocation right, without trusting the allocator or its liveness.
//!
//! It runs the code on symbols: each register and slot holds the set of values that it is sure to equal. Sets meet by
//! intersection, until nothing changes. Every use must then find its value where the allocator said.

use std::collections::{BTreeMap, BTreeSet};

use sheerleg_ir::Type;

use super::{Allocation, Move, Place};
use crate::machine::{EdgeInfo, Machine, Operand, Origin, Rules, Vreg};
use crate::registers::{Reg, RegSet, RegisterFile};

type Contents = BTreeMap<Place, Vec<Vreg>>;

pub(crate) fn check(machine: &Machine, allocation: &Allocation, file: &RegisterFile) -> Result<(), String> {
    let mut origins = Contents::new();
    for (value, info) in machine.values.iter() {
        match info.origin {
            Origin::Constant(constant) => origins.entry(Place::Constant(constant)).or_default().push(value),
            Origin::Pinned(reg) => origins.entry(Place::Reg(reg)).or_default().push(value),
            Origin::Block(_) => {}
        }
    }
    check_slots(machine, allocation)?;
    let checker = Checker { machine, allocation, file, origins };
    let mut entries = vec![None; machine.blocks.len()];
    entries[0] = Some(Contents::new());
    let mut pending = BTreeSet::from([0]);
    // Sets only shrink, so a use that fails now would fail at the end too.
    while let Some(block) = pending.pop_first() {
        let mut contents = entries[block].clone().unwrap_or_default();
        for index in machine.blocks[block].insts.range() {
            let moved = checker.apply(&mut contents, allocation.before(index));
            let run = moved
                .and_then(|()| checker.execute(&mut contents, index))
                .and_then(|()| checker.check_exit(&contents, index));
            run.map_err(|problem| format!("block {block}, instruction {index}: {problem}"))?;
        }
        for index in machine.blocks[block].outgoing.range() {
            let (edge, mut arriving) = (&machine.edges[index], contents.clone());
            checker.apply(&mut arriving, &allocation.moves[allocation.on_edge[index].range()])?;
            checker.pass_arguments(&mut arriving, edge);
            let entry = &mut entries[edge.to as usize];
            let met = Some(entry.as_ref().map_or_else(|| arriving.clone(), |known| meet(known, &arriving)));
            if *entry != met {
                *entry = met;
                pending.insert(edge.to as usize);
            }
        }
    }
    Ok(())
}

/// Slots are told apart by their numbers, so the second word of a vector's must have no other use.
fn check_slots(machine: &Machine, allocation: &Allocation) -> Result<(), String> {
    let slotted = machine.values.iter().filter(|&(value, _)| allocation.slots[value] < allocation.slot_count);
    let spans: BTreeSet<_> = slotted.map(|(value, info)| (allocation.slots[value], info.ty.words() as u32)).collect();
    let starts = spans.iter().skip(1).map(|&(slot, _)| slot).chain([allocation.slot_count]);
    match spans.iter().zip(starts).find(|&(&(slot, words), next)| slot + words > next) {
        Some(((slot, _), _)) => Err(format!("slot {slot} overlaps another")),
        None => Ok(()),
    }
}

fn meet(known: &Contents, arriving: &Contents) -> Contents {
    let common = |(place, values): (&Place, &Vec<Vreg>)| {
        let others = arriving.get(place)?;
        let both: Vec<_> = values.iter().copied().filter(|value| others.contains(value)).collect();
        (!both.is_empty()).then_some((*place, both))
    };
    known.iter().filter_map(common).collect()
}

struct Checker<'a> {
    machine: &'a Machine,
    allocation: &'a Allocation,
    file: &'a RegisterFile,
    /// What constants and pinned registers always hold.
    origins: Contents,
}

impl Checker<'_> {
    fn read<'a>(&'a self, contents: &'a Contents, place: Place) -> &'a [Vreg] {
        self.origins.get(&place).or_else(|| contents.get(&place)).map_or(&[], Vec::as_slice)
    }

    fn write(&self, contents: &mut Contents, place: Place, values: Vec<Vreg>) -> Result<(), String> {
        let allocated = (self.file.ints | self.file.floats) & self.allocation.written;
        match place {
            Place::Reg(reg) if (allocated | self.file.temporary | self.file.scratch).has(reg) => {}
            Place::Slot(slot) if slot < self.allocation.slot_count => {}
            _ => return Err(format!("{place:?} is written but is not the function's to write")),
        }
        contents.insert(place, values);
        Ok(())
    }

    fn apply(&self, contents: &mut Contents, moves: &[Move]) -> Result<(), String> {
        for step in moves {
            let (mut moved, displaced) =
                (self.read(contents, step.from).to_vec(), self.read(contents, step.to).to_vec());
            if step.is_swap {
                self.write(contents, step.from, displaced)?;
            } else {
                moved.retain(|&value| self.machine.values[value].ty == step.ty);
            }
            if matches!((step.to, step.from), (Place::Slot(_), Place::Constant(_))) {
                // A wide constant travels through the scratch register.
                contents.remove(&Place::Reg(self.file.scratch));
            }
            self.write(contents, step.to, moved)?;
        }
        Ok(())
    }

    fn execute(&self, contents: &mut Contents, index: usize) -> Result<(), String> {
        let (inst, operands) = (&self.machine.insts[index], &self.machine.operands);
        let (mut read, mut protected) = (RegSet::EMPTY, RegSet::EMPTY);
        for operand in &operands[inst.uses()] {
            let place = match operand.at {
                Reg::NONE if operand.rules.has(Rules::ANYWHERE) => Place::Slot(self.allocation.slots[operand.value]),
                _ => Place::Reg(self.register_of(operand)?),
            };
            if !self.read(contents, place).contains(&operand.value) {
                return Err(format!(
                    "{:?} is not in {place:?}, which holds {:?}",
                    operand.value,
                    self.read(contents, place)
                ));
            }
            read |= operand.at;
            protected |= if operand.rules.has(Rules::LATE) { operand.at } else { Reg::NONE };
        }
        for reg in (inst.clobbers | self.file.temporary | self.file.scratch).iter() {
            contents.remove(&Place::Reg(reg));
        }
        if inst.is_call && self.machine.has_references {
            self.collect(contents, index)?;
        }
        for temp in &operands[inst.temps()] {
            if !(self.file.ints - read - protected).has(temp.at) {
                return Err(format!("the temporary {:?} is not free", temp.at));
            }
            protected |= temp.at;
            self.write(contents, Place::Reg(temp.at), Vec::new())?;
        }
        for def in &operands[inst.defs()] {
            if protected.has(self.register_of(def)?) {
                return Err(format!("the result {:?} overwrites another operand", def.value));
            }
            protected |= def.at;
            self.write(contents, Place::Reg(def.at), vec![def.value])?;
        }
        Ok(())
    }

    /// A collector reads each slot of a call's map and updates it. Any other copy of a reference is then stale.
    fn collect(&self, contents: &mut Contents, call: usize) -> Result<(), String> {
        let mut mapped = Vec::new();
        for value in self.allocation.references_at(call as u32) {
            let slot = Place::Slot(self.allocation.slots[value]);
            if !self.read(contents, slot).contains(&value) || mapped.contains(&slot) {
                return Err(format!("the stack map is wrong about {value:?} in {slot:?}"));
            }
            mapped.push(slot);
        }
        for (_, values) in contents.iter_mut().filter(|(place, _)| !mapped.contains(place)) {
            values.retain(|&value| {
                self.machine.values[value].ty != Type::Ref
                    || !matches!(self.machine.values[value].origin, Origin::Block(_))
            });
        }
        Ok(())
    }

    /// If an instruction has an exit, each value of its frames must be where the tables will say.
    fn check_exit(&self, contents: &Contents, inst: usize) -> Result<(), String> {
        let exits = &self.machine.exits;
        let Ok(index) = exits.list.binary_search_by(|exit| (inst as u32).cmp(&exit.inst)) else { return Ok(()) };
        let held = &self.allocation.held[self.allocation.held_at[index].range()];
        let values = exits.chain(exits.list[index].state).flat_map(|state| &exits.values[state.values.range()]);
        for &value in values.filter(|&&value| matches!(self.machine.values[value].origin, Origin::Block(_))) {
            let place = held
                .iter()
                .find(|held| held.0 == value)
                .map_or(Place::Slot(self.allocation.slots[value]), |held| Place::Reg(held.1));
            if !self.read(contents, place).contains(&value) {
                return Err(format!("the exit does not find {value:?} in {place:?}"));
            }
        }
        Ok(())
    }

    fn register_of(&self, operand: &Operand) -> Result<Reg, String> {
        let info = &self.machine.values[operand.value];
        let is_in_class = self.file.class(info.ty).has(operand.at) || info.origin == Origin::Pinned(operand.at);
        let is_allowed = is_in_class && [Reg::NONE, operand.at].contains(&operand.fixed);
        is_allowed.then_some(operand.at).ok_or_else(|| format!("{:?} may not be in {:?}", operand.value, operand.at))
    }

    /// Whatever held an argument now holds its phi, and nothing else does.
    fn pass_arguments(&self, contents: &mut Contents, edge: &EdgeInfo) {
        let args = &self.machine.args[edge.args.range()];
        let mut receivers = BTreeMap::<Vreg, Vec<Vreg>>::new();
        args.iter().for_each(|arg| receivers.entry(arg.value).or_default().push(arg.param));
        // A value of the target block is about to be defined anew.
        let is_stale = |value: Vreg| self.machine.values[value].origin == Origin::Block(edge.to);
        for values in contents.values_mut().filter(|_| !args.is_empty()) {
            let phis: Vec<_> = values.iter().filter_map(|value| receivers.get(value)).flatten().copied().collect();
            values.retain(|&value| !is_stale(value));
            values.extend(phis);
        }
    }
}
