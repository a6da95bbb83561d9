//! Chooses x86-64 instructions for nodes.

mod address;
mod atomics;
mod choice;
mod condition;
mod exits;
mod flags;
mod integer;
mod vector;

pub(super) use condition::condition_code;
pub(super) use integer::alu;
use sheerleg_ir::{Convention, FuncId, Node, Op, Shape, Type, Typing, Value};

use super::rule::{Address, Rule, Source, VectorRule};
use super::{abi, sequences};
use crate::calls::{Abi, Area, Usage};
use crate::flags::FlagSource;
use crate::machine::{Rules, Vreg};
use crate::registers::RegisterFile;
use crate::select::{Lowering, Selector};

type Select<'a> = Selector<'a, Rule>;

impl Lowering for Rule {
    const ABI: Abi = abi::ABI;
    const ENTRY: Rule = Rule::Entry;
    const RETURN: Rule = Rule::Return;

    fn register_file(usage: Usage) -> RegisterFile {
        abi::register_file(usage.reserves_context)
    }

    #[inline]
    fn lower(s: &mut Select, value: Value) {
        let node = s.function[value];
        let rule = match node.op {
            Op::Load | Op::MemoryLoad => s.lower_load(value),
            Op::Store | Op::MemoryStore => s.lower_store(&node),
            Op::Call | Op::CallIndirect => return s.lower_call(value),
            Op::TailCall | Op::TailCallIndirect => return s.lower_tail_call(value),
            Op::VectorUnary | Op::VectorBinary | Op::VectorTernary => s.lower_vector(value),
            Op::FrameToken => {
                s.def(value);
                Rule::LoadAddress(Type::I64, Address::passed(Area::Incoming, s.popped().own as i32))
            }
            Op::Return => return s.lower_return(value),
            Op::CopyBytes | Op::FillBytes | Op::MemoryCopy | Op::MemoryFill => return s.lower_bulk(&node),
            Op::Jump => Rule::Jump,
            Op::Branch => Rule::Branch(s.branch_test(node.x())),
            Op::Switch => s.lower_switch(value),
            Op::Trap => Rule::Trap(node.trap()),
            Op::TrapIf => Rule::TrapIf(s.test(node.x()), node.trap()),
            Op::Select => s.lower_select(value),
            Op::ProbeStack => Rule::ProbeStack(node.number()),
            Op::Fma => {
                s.def(value);
                s.read(node.z(), Rules::TIED);
                s.read(node.x(), Rules::LATE);
                Rule::MultiplyAdd(node.ty, s.source(node.y(), Rules::LATE))
            }
            Op::Fence => Rule::Fence,
            Op::DataAddress => {
                s.def(value);
                Rule::DataAddress(node.data())
            }
            op if op.is_atomic() => s.lower_atomic(value),
            Op::GetPinned => {
                s.def(value);
                Rule::GetPinned(node.pinned())
            }
            Op::SetPinned => {
                s.read(node.x(), Rules::REGISTER);
                Rule::SetPinned(node.pinned())
            }
            Op::Or if s.combines_loads(value) => return,
            Op::DivS | Op::DivU | Op::RemS | Op::RemU if s.shares_division(value) => return,
            Op::Add | Op::Sub => match s.with_carry(value) {
                Some(source) => s.lower_flag_source(source),
                None => s.lower_integer(value),
            },
            Op::Mul | Op::MulHighS | Op::MulHighU => match s.take_partner(value) {
                None if s.joins_other_half(value) => return,
                None if node.op == Op::Mul => s.lower_integer(value),
                other => s.lower_halves(value, other),
            },
            op if op.is_speculative() => s.lower_speculation(value),
            op => match op.typing() {
                Typing::IntTest | Typing::Equality | Typing::FloatTest => s.lower_set(value),
                Typing::Int | Typing::Fixed(Type::I32 | Type::I64, _) => s.lower_integer(value),
                Typing::Special | Typing::Void => unreachable!("`{}` needs no instruction", op.name()),
                _ => s.lower_float(value),
            },
        };
        s.emit(rule);
    }

    fn lower_flag_source(s: &mut Select, source: FlagSource) -> Rule {
        s.lower_flag_source(source)
    }

    /// One flag serves for carries and for borrows.
    fn chains_carry(_: Op, _: impl FnOnce() -> Op) -> bool {
        true
    }

    fn lower_remainder(s: &mut Select, remainder: Value, quotient: Value) {
        s.lower_remainder(remainder, quotient);
    }

    fn swap_bytes(bytes: u32) -> Rule {
        match bytes {
            2 => Rule::SwapTwoBytes(Source::Operand),
            _ => Rule::Sequence(if bytes == 8 { Type::I64 } else { Type::I32 }, sequences::swap_bytes),
        }
    }

    fn load_piece(s: &mut Select, load: &Node) -> Rule {
        Rule::Extend(load.ty, load.access().narrow, Source::Memory(s.address(load, Rules::REGISTER)))
    }

    fn store_piece(s: &mut Select, store: &Node, value: Vreg, is_vector: bool) -> Rule {
        let ty = match store.ty {
            Type::I32 if is_vector => Type::F32,
            Type::I64 if is_vector => Type::F64,
            ty => ty,
        };
        let address = s.address(store, Rules::REGISTER);
        s.read_fresh(value, Rules::REGISTER);
        Rule::Store(ty, ty.bits() as u8, address, Source::Operand)
    }

    fn repeat_byte(s: &mut Select, byte: Value) -> Rule {
        let is_zero = s.immediate(byte) == Some(0);
        Rule::Vector(if is_zero {
            VectorRule::Zero
        } else {
            VectorRule::Splat(Shape::I8x16, s.lane_source(byte, Shape::I8x16))
        })
    }

    fn call(callee: Option<FuncId>, convention: Convention, popped: u32) -> Rule {
        Rule::Call(callee, convention, popped)
    }

    fn tail_call(callee: Option<FuncId>, kept: u32) -> Rule {
        Rule::TailCall(callee, kept)
    }

    fn load_passed(ty: Type, area: Area, offset: i32) -> Rule {
        Rule::Extend(ty, None, Source::Memory(Address::passed(area, offset)))
    }

    fn store_passed(s: &mut Select, value: Value, area: Area, offset: i32) -> Rule {
        let (ty, source) = (s.function[value].ty, s.immediate(value).map_or(Source::Operand, Source::Immediate));
        if matches!(source, Source::Operand) {
            s.read(value, Rules::REGISTER);
        }
        Rule::Store(ty, ty.bits() as u8, Address::passed(area, offset), source)
    }
}

impl Select<'_> {
    fn lower_float(&mut self, value: Value) -> Rule {
        let node = self.function[value];
        let (mut op, from) = (node.op, self.function[node.x()].ty);
        if (op, from) == (Op::ConvertU, Type::I64) && self.function.possible_bits(node.x()) >> 63 == 0 {
            op = Op::ConvertS;
        }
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
                if is_truncation || (op, from, node.ty) == (Op::ConvertU, Type::I64, Type::F32) {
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
        let index = self.function[switch].x();
        if self.has_few_runs(switch) {
            self.read(index, Rules::ANYWHERE);
            return Rule::SwitchByComparing(switch);
        }
        self.temp();
        self.temp();
        self.read(index, Rules::REGISTER);
        Rule::SwitchByTable(switch, self.padded_length(switch))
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
        // Zen loads only two floats in a cycle, so in a loop a constant with several uses is worth a register.
        if node.op == Op::Const && node.ty.is_float() && !(self.is_in_loop && self.function.use_count(value) > 1) {
            Source::Pooled(value)
        } else if self.is_whole_load(value) {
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
        let rank =
            |value: Value| if self.function[value].op == Op::Const { 2 } else { self.is_whole_load(value) as u8 };
        rank(x) > rank(y)
    }
}
