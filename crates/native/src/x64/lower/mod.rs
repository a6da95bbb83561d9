//! Chooses x86-64 instructions for nodes.

mod address;
mod calls;
mod condition;
mod integer;

use sheerleg_ir::{Convention, Function, Op, Pinned, Type, Typing, Value};

use super::abi;
use super::rule::{Rule, Source};
use crate::machine::Rules;
use crate::registers::{Reg, RegisterFile};
use crate::select::{Lowering, Selector};

type Select<'a> = Selector<'a, Rule>;

/// A switch with at most this many runs of equal cases compares instead of using a table.
const MAX_COMPARED_RUNS: usize = 4;

pub(crate) struct Lower {
    reserves_context: bool,
    sets_context: bool,
    outgoing_bytes: i32,
}

impl Lower {
    pub fn new(function: &Function) -> Self {
        let (mut reserves_context, mut sets_context) = (function.signature().convention == Convention::Fast, false);
        for node in function.nodes() {
            match node.op {
                Op::GetPinned | Op::SetPinned if node.pinned() == Pinned::Context => {
                    reserves_context = true;
                    sets_context |= node.op == Op::SetPinned;
                }
                // A callee may read it.
                Op::Call | Op::CallIndirect => reserves_context = true,
                _ => {}
            }
        }
        Lower { reserves_context, sets_context, outgoing_bytes: 0 }
    }

    pub fn context_in_place(&self) -> Option<Reg> {
        (!self.sets_context).then_some(abi::CONTEXT)
    }

    pub fn register_file(&self) -> RegisterFile {
        abi::register_file(self.reserves_context)
    }

    pub fn outgoing_bytes(&self) -> u32 {
        self.outgoing_bytes as u32
    }
}

impl Lowering for Lower {
    type Rule = Rule;

    #[inline]
    fn lower(&mut self, s: &mut Select, value: Value) {
        let node = s.function[value];
        let rule = match node.op {
            Op::Load | Op::MemoryLoad => s.lower_load(value),
            Op::Store | Op::MemoryStore => s.lower_store(&node),
            Op::Call | Op::CallIndirect => return self.lower_call(s, value),
            Op::Return => return self.lower_return(s, value),
            Op::Jump => Rule::Jump,
            Op::Branch => Rule::Branch(s.branch_test(node.x())),
            Op::Switch => s.lower_switch(value),
            Op::Trap => Rule::Trap(node.trap()),
            Op::TrapIf => Rule::TrapIf(s.test(node.x()), node.trap()),
            Op::Select => s.lower_select(value),
            Op::ProbeStack => Rule::ProbeStack(node.number()),
            Op::GetPinned => {
                s.def(value);
                Rule::GetPinned(node.pinned())
            }
            Op::SetPinned => {
                s.read(node.x(), Rules::REGISTER);
                Rule::SetPinned(node.pinned())
            }
            op => match op.typing() {
                Typing::IntTest | Typing::Equality | Typing::FloatTest => s.lower_set(value),
                Typing::Int | Typing::Fixed(Type::I32 | Type::I64, _) => s.lower_integer(value),
                Typing::Special | Typing::Void => unreachable!("`{}` needs no instruction", op.name()),
                _ => s.lower_float(value),
            },
        };
        s.emit(rule);
    }

    fn lower_entry(&mut self, s: &mut Select) {
        self.lower_params(s);
    }
}

impl Select<'_> {
    fn lower_float(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        let (op, from) = (node.op, self.function[node.x()].ty);
        self.def(value);
        match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                let swap = op.swapped().is_some() && self.prefers_right(node.x(), node.y());
                let (x, y) = if swap { (node.y(), node.x()) } else { (node.x(), node.y()) };
                self.read(x, Rules::REGISTER);
                Rule::FloatBinary(op, from, self.source(y, Rules::REGISTER))
            }
            Op::FMin | Op::FMax | Op::FCopysign => {
                self.read(node.x(), Rules::REGISTER);
                self.read(node.y(), Rules::REGISTER);
                Rule::FloatBinary(op, from, Source::Operand)
            }
            _ => {
                let is_truncation = op.typing() == Typing::FloatToInt;
                if is_truncation || (op, from) == (Op::ConvertU, Type::I64) {
                    self.temp();
                }
                self.read(
                    node.x(),
                    if matches!(op, Op::Bitcast | Op::ConvertS) { Rules::ANYWHERE } else { Rules::REGISTER },
                );
                match op {
                    _ if is_truncation => Rule::Truncate(op, from, node.ty),
                    Op::ConvertS | Op::ConvertU => Rule::ToFloat(op, from, node.ty),
                    Op::Bitcast => Rule::Bitcast(node.ty),
                    _ => Rule::FloatUnary(op, from),
                }
            }
        }
    }

    fn lower_switch(&mut self, switch: Value) -> Rule {
        let (index, cases) = (self.function[switch].x(), self.function.cases(switch));
        if cases.chunk_by(u32::eq).nth(MAX_COMPARED_RUNS).is_none() {
            self.read(index, Rules::ANYWHERE);
            return Rule::SwitchByComparing(switch);
        }
        self.temp();
        self.temp();
        self.read(index, Rules::REGISTER);
        let padded = u16::try_from(self.function.possible_bits(index) + 1).ok();
        Rule::SwitchByTable(switch, padded.filter(|&length| usize::from(length) <= 2 * cases.len()))
    }

    /// The value as a sign-extended 32-bit immediate.
    #[inline]
    fn immediate(&self, value: Value) -> Option<i32> {
        let constant = self.function[value].constant()?;
        i32::try_from(constant.ty().signed(constant.bits())).ok()
    }

    /// Adds an operand of an instruction of the value's own width, which has no need of a change of width.
    #[inline]
    fn read_int(&mut self, value: Value, rules: Rules) {
        let node = &self.function[value];
        match node.op {
            Op::Wrap if self.is_local(value) => self.read(node.x(), rules),
            // Only a register is sure to have its upper half zero.
            Op::ExtendU if self.is_local(value) && !self.can_absorb_load(node.x()) => {
                self.read(node.x(), rules.without(Rules::ANYWHERE))
            }
            _ => self.read(value, rules),
        }
    }

    /// Adds the operand that may be in memory.
    #[inline]
    fn source(&mut self, value: Value, rules: Rules) -> Source {
        let node = &self.function[value];
        if node.op == Op::Const && node.ty.is_float() {
            Source::Pooled(value)
        } else if self.is_fusable_load(value) && node.access().narrow.is_none() {
            self.fuse_load(value, if rules.has(Rules::LATE) { Rules::LATE } else { Rules::REGISTER })
        } else {
            self.read_int(value, rules.and(Rules::ANYWHERE));
            Source::Operand
        }
    }

    #[inline]
    fn source_or_immediate(&mut self, value: Value, rules: Rules) -> Source {
        self.immediate(value).map_or_else(|| self.source(value, rules), Source::Immediate)
    }

    /// Whether `x` would do better than `y` as the operand that may be in memory or immediate.
    #[inline]
    fn prefers_right(&self, x: Value, y: Value) -> bool {
        let rank = |value: Value| match &self.function[value] {
            node if node.op == Op::Const => 2,
            node => u8::from(self.is_fusable_load(value) && node.access().narrow.is_none()),
        };
        rank(x) > rank(y)
    }
}
