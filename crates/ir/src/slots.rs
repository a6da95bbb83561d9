//! A function's stack slots, and their places in its stack area.
//!
//! A slot of an inlined function lasts only as long as that call, so the slots of different calls share their space.

use sheerleg_flow::{IdMap, define_id};

use crate::{Function, Node, Op, Value};

define_id! {
    /// Bytes on the stack that belong to one call of a function.
    pub struct StackSlot;
}

/// No slot is aligned to more than this.
const MAX_ALIGNMENT: u32 = 16;

/// When a slot is in use, on a clock that ticks as inlined calls start and end. Two scopes nest or do not meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    start: u32,
    end: u32,
}

impl Scope {
    pub const FUNCTION: Scope = Scope { start: 0, end: u32::MAX };
}

#[derive(Clone, Copy, Debug)]
struct SlotData {
    bytes: u32,
    scope: Scope,
    /// Where it lies in the area. Until the function is finished, whether it is used.
    offset: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Slots {
    slots: IdMap<StackSlot, SlotData>,
    clock: u32,
    /// How many inlined calls that have slots have started and not ended.
    open_calls: u32,
    /// The bytes that they would take side by side.
    total: u64,
}

impl Slots {
    pub fn clear(&mut self) {
        self.slots.clear();
        (self.clock, self.open_calls, self.total) = (0, 0, 0);
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn total_bytes(&self) -> u64 {
        self.total
    }

    pub fn add(&mut self, bytes: u32, scope: Scope) -> StackSlot {
        self.total = self.total.next_multiple_of(alignment(bytes).into()) + u64::from(bytes);
        self.slots.push(SlotData { bytes, scope, offset: None })
    }

    /// Takes over the slots of a function that is about to be copied here, and gives the first one's new id.
    pub fn adopt(&mut self, source: &Slots) -> StackSlot {
        let first = self.slots.next_id();
        source.slots.values().iter().for_each(|slot| _ = self.add(slot.bytes, slot.scope));
        self.clock = source.clock;
        first
    }

    /// Like [`adopt`](Self::adopt) for a function that is inlined. Its slots last until [`end_call`](Self::end_call).
    pub fn start_call(&mut self, callee: &Slots) -> StackSlot {
        let (first, start) = (self.slots.next_id(), self.clock + 1);
        for slot in callee.slots.values() {
            self.add(slot.bytes, Scope { start: start + slot.scope.start, end: slot.scope.end.saturating_add(start) });
        }
        self.open_calls += u32::from(!callee.slots.is_empty());
        self.clock = if callee.slots.is_empty() { self.clock } else { start + callee.clock };
        first
    }

    /// Makes the slots from this one on last as long as the call that has just started, or else as the function.
    /// A call that is inlined during their copy gets a later scope, and yet may lie within any of theirs.
    pub fn widen_scopes(&mut self, first: StackSlot) {
        self.slots.values_mut()[first.index()..].iter_mut().for_each(|slot| slot.scope.end = Scope::FUNCTION.end);
    }

    pub fn is_in_call(&self) -> bool {
        self.open_calls > 0
    }

    pub fn end_call(&mut self, callee: &Slots, first: StackSlot) {
        self.open_calls -= u32::from(!callee.slots.is_empty());
        self.clock += u32::from(first < self.slots.next_id());
        for slot in &mut self.slots.values_mut()[first.index()..] {
            slot.scope.end = slot.scope.end.min(self.clock);
        }
    }

    /// Whether two slots are sure to have different bytes.
    pub fn are_apart(&self, a: StackSlot, b: StackSlot) -> bool {
        let (first, second) = (self.slots[a].scope, self.slots[b].scope);
        a != b && first.start < second.end && second.start < first.end
    }

    /// Places the used slots, outermost scope first, each above those that are still in use. Gives the area's size.
    fn place(&mut self) -> u32 {
        let mut used: Vec<_> = self.slots.values_mut().iter_mut().filter(|slot| slot.offset.is_some()).collect();
        used.sort_by_key(|slot| (slot.scope.start, std::cmp::Reverse(slot.scope.end)));
        let (mut open, mut size) = (Vec::<(Scope, u32)>::new(), 0);
        for slot in used {
            while open.pop_if(|(scope, _)| scope.end <= slot.scope.start).is_some() {}
            let offset = open.last().map_or(0, |&(_, top)| top).next_multiple_of(alignment(slot.bytes));
            slot.offset = Some(offset);
            open.push((slot.scope, offset + slot.bytes));
            size = size.max(offset + slot.bytes);
        }
        size
    }
}

/// A slot is aligned for its size.
fn alignment(bytes: u32) -> u32 {
    bytes.min(MAX_ALIGNMENT).next_power_of_two()
}

impl Function {
    /// Every stack slot, with its size in bytes. One whose address is never used takes no space.
    pub fn slots(&self) -> impl ExactSizeIterator<Item = (StackSlot, u32)> + Clone {
        self.slots.slots.iter().map(|(slot, data)| (slot, data.bytes))
    }

    /// Whether a slot that is in use came with an inlined call, and so may share its space.
    pub fn has_inlined_slots(&self) -> bool {
        self.slots.slots.values().iter().any(|slot| slot.offset.is_some() && slot.scope != Scope::FUNCTION)
    }

    /// Lays out the stack area, and tells each `stack_address` where in it to point.
    pub(crate) fn place_slots(&mut self) {
        if self.slots.len() == 0 {
            return;
        }
        let is_address = |node: &&mut Node| node.op == Op::StackAddress;
        for node in self.nodes.values_mut().iter_mut().filter(is_address) {
            self.slots.slots[node.slot().0].offset = Some(0);
        }
        self.stack_bytes = self.slots.place();
        for node in self.nodes.values_mut().iter_mut().filter(is_address) {
            let (slot, inside) = node.slot();
            *node = node.with_number(self.slots.slots[slot].offset.unwrap_or(0) + inside);
        }
    }
}

impl Node {
    /// The slot of a `stack_address`, and how many bytes into it that points.
    #[inline]
    pub fn slot(&self) -> (StackSlot, u32) {
        (StackSlot::new(self.x().index()), self.y().index() as u32)
    }

    pub(crate) fn stack_address(slot: StackSlot, inside: u32) -> Node {
        Node::new(Op::StackAddress, crate::Type::I64, [Value::new(slot.index()), Value::new(inside as usize)])
    }
}

/// Slots side by side in the order of their ids, which is how `stack_address` counts bytes in the text form.
#[derive(Default)]
pub(crate) struct SlotsInOrder {
    starts: Vec<u32>,
    pub end: u32,
}

impl SlotsInOrder {
    pub fn add(&mut self, bytes: u32) {
        let start = self.end.checked_next_multiple_of(alignment(bytes)).unwrap_or(u32::MAX);
        self.starts.push(start);
        self.end = start.saturating_add(bytes);
    }

    /// The slot that holds a byte, and how far into it that is.
    pub fn find(&self, offset: u32) -> Option<(StackSlot, u32)> {
        let index = self.starts.partition_point(|&start| start <= offset).checked_sub(1)?;
        Some((StackSlot::new(index), offset - self.starts[index]))
    }

    pub fn offset(&self, (slot, inside): (StackSlot, u32)) -> u32 {
        self.starts[slot.index()] + inside
    }
}
