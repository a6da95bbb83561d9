//! Orders each block for a stack machine.
//!
//! A block is written backward. An operand is computed right under its first user if it can move there, and then
//! needs no local unless it has other uses. Everything else stays where the schedule put it.

use std::ops::Range;

use sheerleg_flow::IdMap;
use sheerleg_ir::{Block, Effect, Function, IntrinsicEffect, Op, Typing, Value, VectorOp};
use sheerleg_opt::Schedule;

use super::vectors::widens_scalar;

/// An instruction before locals are chosen. Its index is its position, by which lives are measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    /// Where a block's parameters get their values.
    Start,
    /// Pushes a constant or a local.
    Get(Value),
    /// Turns the first operand of this load or store into what the instruction takes.
    Address(Value),
    Run(Value),
    Set(Value),
    Tee(Value),
    Drop,
    /// Where copies ahead of the terminator go. Its operands are on the stack.
    End,
}

#[derive(Default)]
pub(super) struct StackCode {
    pub items: Vec<Item>,
    spans: IdMap<Block, (u32, u32)>,
    facts: IdMap<Value, Facts>,
    /// The block's nodes that are still to be written: all, those with effects, those with more than a read, and
    /// those that an edge passes on.
    waiting: Vec<Value>,
    effects: Vec<Value>,
    changes: Vec<Value>,
    passed: Vec<Value>,
    work: Vec<Item>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Where it is computed, once that block is listed. Parameters and constants have none.
    block: Option<Block>,
    /// Uses in its own block that are still to be written.
    uses_left: u32,
    is_passed: bool,
    is_written: bool,
}

impl StackCode {
    pub fn compute(&mut self, function: &Function, schedule: &Schedule) {
        let order = schedule.loops().order();
        self.items.clear();
        self.spans.reset(function.block_count(), (0, 0));
        self.facts.reset(function.nodes().len(), Facts::default());
        for edge in order.iter().flat_map(|&block| function.outgoing(block)) {
            function.arguments(edge).for_each(|(_, argument)| self.facts[argument].is_passed = true);
        }
        for &block in order {
            let start = self.items.len();
            self.list(function, schedule, block);
            self.write_backward(function, block);
            self.items[start..].reverse();
            self.spans[block] = (start as u32, self.items.len() as u32);
        }
    }

    /// The positions of a block, from its `Start` to its `End`.
    pub fn span(&self, block: Block) -> Range<u32> {
        self.spans[block].0..self.spans[block].1
    }

    fn list(&mut self, function: &Function, schedule: &Schedule, block: Block) {
        for list in [&mut self.effects, &mut self.changes, &mut self.passed] {
            list.clear();
        }
        for &value in schedule.nodes(block).iter().skip_while(|&&value| function[value].op == Op::Param) {
            self.facts[value].block = Some(block);
            let op = function[value].op;
            if self.facts[value].is_passed {
                self.passed.push(producer(function, value));
            }
            for &operand in function.operands(value) {
                self.facts[operand].uses_left += u32::from(self.facts[operand].block == Some(block));
            }
            if op == Op::Result || op.effect() == Effect::Ends {
                continue;
            }
            self.waiting.push(value);
            if op.effect() != Effect::Pure {
                self.effects.push(value);
                self.changes.extend((!only_reads(function, value)).then_some(value));
            }
        }
    }

    fn write_backward(&mut self, function: &Function, block: Block) {
        self.items.push(Item::End);
        self.write_operands(function, block, function.terminator(block));
        while let Some(root) = self.waiting.pop() {
            if std::mem::replace(&mut self.facts[root].is_written, true) {
                continue;
            }
            let keep = |value| if function.use_count(value) == 0 { Item::Drop } else { Item::Set(value) };
            if function[root].op.typing() == Typing::Void {
                self.items.extend(function.results(root).map(keep));
            } else {
                self.items.push(keep(root));
            }
            self.items.push(Item::Run(root));
            self.write_operands(function, block, root);
        }
        self.items.push(Item::Start);
    }

    fn write_operands(&mut self, function: &Function, block: Block, user: Value) {
        self.queue_operands(function, user);
        while let Some(item) = self.work.pop() {
            match item {
                Item::Get(value) if self.is_computed_here(function, block, value) => {
                    let node = producer(function, value);
                    self.facts[node].is_written = true;
                    self.items.extend((function.use_count(value) > 1).then_some(Item::Tee(value)));
                    self.items.push(Item::Run(node));
                    self.queue_operands(function, node);
                }
                _ => self.items.push(item),
            }
        }
    }

    fn queue_operands(&mut self, function: &Function, user: Value) {
        let (node, operands) = (&function[user], function.operands(user));
        let get = |&value: &Value| Item::Get(value);
        match node.op {
            Op::Select => self.work.extend([node.y(), node.z(), node.x()].map(Item::Get)),
            Op::Eq | Op::Ne => match compared_with_zero(function, user) {
                Some(operand) => self.work.push(Item::Get(operand)),
                None => self.work.extend(operands.iter().map(get)),
            },
            Op::VectorBinary if widens_scalar(function, user) => self.work.push(Item::Get(node.y())),
            Op::VectorTernary if node.shaped().op == VectorOp::Shuffle => {
                self.work.extend(operands[..2].iter().map(get))
            }
            _ if is_access(node.op) => {
                self.work.extend((slot_offset(function, user).is_none()).then_some(Item::Get(node.x())));
                self.work.push(Item::Address(user));
                self.work.extend(operands[1..].iter().map(get));
            }
            _ => self.work.extend(operands.iter().map(get)),
        }
    }

    /// Counts off a use, and says whether the value can be computed just before it.
    fn is_computed_here(&mut self, function: &Function, block: Block, value: Value) -> bool {
        if self.facts[value].block != Some(block) {
            return false;
        }
        self.facts[value].uses_left -= 1;
        let node = producer(function, value);
        if self.facts[value].uses_left > 0 || node != value && function.results(node).len() > 1 {
            return false;
        }
        let facts = &self.facts;
        let none_follows = |list: &mut Vec<Value>| {
            while list.pop_if(|last| facts[*last].is_written).is_some() {}
            list.last().is_none_or(|&last| last <= node)
        };
        // Past a variable's next value, the node might keep the old one alive, and so cost a copy.
        none_follows(&mut self.passed)
            && (function[node].op.effect() == Effect::Pure
                || none_follows(if only_reads(function, node) { &mut self.changes } else { &mut self.effects }))
    }
}

/// The node whose instruction pushes a value.
fn producer(function: &Function, value: Value) -> Value {
    match function[value].op {
        Op::Result => Value::new(value.index() - 1 - function[value].number() as usize),
        _ => value,
    }
}

/// Two such nodes may change places: if both trap, it is for the same reason.
fn only_reads(function: &Function, value: Value) -> bool {
    let node = &function[value];
    matches!(node.op, Op::Load | Op::MemoryLoad)
        || node.op == Op::Intrinsic && node.intrinsic().effect == IntrinsicEffect::Reads
}

fn is_access(op: Op) -> bool {
    matches!(op, Op::Load | Op::Store | Op::MemoryLoad | Op::MemoryStore)
}

/// What an `eq` or `ne` compares with zero or null, which takes no second operand.
pub(super) fn compared_with_zero(function: &Function, value: Value) -> Option<Value> {
    let node = Some(&function[value]).filter(|node| matches!(node.op, Op::Eq | Op::Ne))?;
    [(node.x(), node.y()), (node.y(), node.x())].into_iter().find(|pair| is_zero(function, pair.1)).map(|pair| pair.0)
}

/// Whether a value is the constant that a local starts with.
pub(super) fn is_zero(function: &Function, value: Value) -> bool {
    function.constant(value).is_some_and(|constant| constant.wide_bits() == 0)
}

/// Where in the stack area a load or store lands, if that is fixed.
pub(super) fn slot_offset(function: &Function, access: Value) -> Option<u32> {
    let address = &function[function[access].x()];
    (address.op == Op::StackAddress).then(|| address.number().wrapping_add(function[access].access().offset))
}
