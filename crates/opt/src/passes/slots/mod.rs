//! Keeps a stack slot in registers, field by field, if it is only loaded, stored, copied and filled at constant offsets.
//!
//! Each field becomes one of the builder's variables, which gives it its phis. A slot whose address goes anywhere else
//! has escaped, and stays in memory.

mod fields;

use fields::{Fields, Width};
use sheerleg_flow::IdMap;
use sheerleg_ir::{
    Access, Block, Copying, Function, Narrow, Node, Op, Replica, Rewrite, StackSlot, Type, Value, Variable,
};

use super::Edit;

pub(super) fn run(edit: &mut Edit) {
    let f = edit.function;
    let addresses = slot_addresses(f);
    let mut promote = |accesses: Option<Vec<(u32, Width)>>| {
        Fields::of(&accesses.filter(|accesses| !accesses.is_empty())?).filter(|_| edit.rewrite().is_some())
    };
    let fields = accesses_by_slot(f, &addresses).into_iter().map(&mut promote).collect();
    edit.copy(Some(&mut Promotion { addresses, fields }));
}

/// The slot that each value points into, and how far.
type Addresses = IdMap<Value, Option<(StackSlot, i64)>>;

fn slot_addresses(f: &Function) -> Addresses {
    let mut addresses = Addresses::default();
    for node in f.nodes() {
        addresses.push(match node.op {
            Op::StackAddress => Some((node.slot().0, node.slot().1.into())),
            Op::Add => addresses[node.x()]
                .zip(f[node.y()].constant())
                .map(|((slot, offset), more)| (slot, offset.wrapping_add(more.bits() as i64))),
            _ => None,
        });
    }
    addresses
}

/// For each slot that has not escaped, its accesses with their offsets.
fn accesses_by_slot(f: &Function, addresses: &Addresses) -> Vec<Option<Vec<(u32, Width)>>> {
    let sizes: Vec<_> = f.slots().map(|(_, bytes)| bytes).collect();
    let mut accesses = vec![Some(Vec::new()); sizes.len()];
    for block in f.blocks() {
        for user in f.body(block).filter(|&user| addresses[user].is_none()) {
            for (index, &operand) in f.operands(user).iter().enumerate() {
                let Some((slot, start)) = addresses[operand] else { continue };
                let placed = pieces(&f[user], index).map(|(offset, width)| (start.wrapping_add(offset.into()), width));
                let last_start = |width: Width| i64::from(sizes[slot.index()]) - i64::from(width.bytes());
                let is_inside = placed.clone().all(|(start, width)| (0..=last_start(width)).contains(&start));
                match &mut accesses[slot.index()] {
                    Some(list) if is_inside && placed.clone().next().is_some() => {
                        list.extend(placed.map(|(start, width)| (start as u32, width)));
                    }
                    escaped => *escaped = None,
                }
            }
        }
        let passed = f.outgoing(block).flat_map(|edge| f.arguments(edge));
        passed.filter_map(|(_, value)| addresses[value]).for_each(|(slot, _)| accesses[slot.index()] = None);
    }
    accesses
}

/// What a node touches through the operand with this index, each piece with its offset. If that is nothing, the
/// operand is no address to it.
fn pieces(node: &Node, operand: usize) -> impl Iterator<Item = (u32, Width)> + Clone + use<> {
    let (first, end) = match (node.op, operand) {
        (Op::Load | Op::Store, 0) => {
            (Some((node.access().offset, Width { ty: node.ty, narrow: node.access().narrow })), 0)
        }
        (Op::CopyBytes, _) | (Op::FillBytes, 0) => (widest_piece(0, node.byte_count()), node.byte_count()),
        _ => (None, 0),
    };
    std::iter::successors(first, move |(offset, width)| widest_piece(offset.checked_add(width.bytes())?, end))
}

fn widest_piece(offset: u32, end: u32) -> Option<(u32, Width)> {
    let (ty, narrow) = match end.checked_sub(offset)? {
        0 => return None,
        1 => (Type::I32, Some(Narrow::U8)),
        2..4 => (Type::I32, Some(Narrow::U16)),
        4..8 => (Type::I32, None),
        _ => (Type::I64, None),
    };
    Some((offset, Width { ty, narrow }))
}

struct Promotion {
    addresses: Addresses,
    fields: IdMap<StackSlot, Option<Fields>>,
}

impl Promotion {
    /// If an address points into a slot that becomes variables: its fields, and where so many bytes further lies.
    fn place(&self, address: Value, offset: u32) -> Option<(&Fields, u32)> {
        let (slot, start) = self.addresses[address]?;
        Some((self.fields[slot].as_ref()?, (start as u32).wrapping_add(offset)))
    }

    fn load(&self, copy: &mut Copying, node: &Node, address: Value, (offset, width): (u32, Width)) -> Value {
        if let Some((fields, start)) = self.place(address, offset) {
            return fields.load(copy.builder(), start, &width);
        }
        let address = copy.value(address);
        copy.builder().load(width.ty, address, Access { offset, narrow: width.narrow, ..node.access() })
    }

    fn store(&self, copy: &mut Copying, node: &Node, (offset, width): (u32, Width), value: Value) {
        if let Some((fields, start)) = self.place(node.x(), offset) {
            return fields.store(copy.builder(), start, &width, value);
        }
        let address = copy.value(node.x());
        copy.builder().store(address, value, Access { offset, narrow: width.narrow, ..node.access() });
    }
}

impl Rewrite for Promotion {
    fn start(&mut self, copy: &mut Copying) {
        self.fields.values_mut().iter_mut().flatten().for_each(|fields| fields.declare(copy.builder()));
    }

    fn assigned(&self, source: &Function, _: Replica, block: Block, variables: &mut Vec<Variable>) {
        for write in source.body(block).map(|value| &source[value]).filter(|node| node.op != Op::Load) {
            for (offset, width) in pieces(write, 0) {
                self.place(write.x(), offset)
                    .inspect(|(fields, start)| variables.extend(fields.variables(*start, &width)));
            }
        }
    }

    fn node(&mut self, copy: &mut Copying, value: Value) -> bool {
        let node = &copy.source()[value];
        let is_promoted = |address: Value| self.place(address, 0).is_some();
        let Some(first) = pieces(node, 0).next() else { return false };
        match node.op {
            Op::CopyBytes if is_promoted(node.x()) || is_promoted(node.y()) => {
                // The two runs may overlap, so all is read first.
                let values: Vec<_> = pieces(node, 1).map(|piece| self.load(copy, node, node.y(), piece)).collect();
                pieces(node, 0).zip(values).for_each(|(piece, value)| self.store(copy, node, piece, value));
            }
            _ if !is_promoted(node.x()) => return false,
            Op::Load => {
                let loaded = self.load(copy, node, node.x(), first);
                copy.define(value, loaded);
            }
            Op::Store => {
                let stored = copy.value(node.y());
                self.store(copy, node, first, stored);
            }
            _ => {
                let (byte, b) = (copy.value(node.y()), copy.builder());
                let byte = b.and(byte, 0xff);
                let byte = b.extend_u(byte);
                let pattern = b.mul(byte, u64::from_le_bytes([1; 8]));
                for piece in pieces(node, 0) {
                    let part = copy.builder().reinterpreted(pattern, piece.1.ty);
                    self.store(copy, node, piece, part);
                }
            }
        }
        true
    }
}
