//! Chooses AArch64 instructions for nodes.

mod address;
mod atomics;
mod condition;
mod exits;
mod flags;
mod float;
mod integer;
mod shuffle;
mod vector;

use sheerleg_ir::{Convention, FuncId, Node, Op, Type, Typing, Value};

use super::abi::{self, ZERO, pinned};
use super::neon;
use super::rule::{Address, Rule, Template};
use super::word::{DMB_ISH, FMADD, Field, MOV, MSUB, Transfer, Word, is_wide, reverse_bytes};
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
        abi::register_file(usage)
    }

    #[inline]
    fn lower(s: &mut Select, value: Value) {
        let node = s.function[value];
        let rule = match node.op {
            Op::Load | Op::MemoryLoad => {
                s.def(value);
                s.lower_load(&node, Transfer::load_as(node.ty, node.access().narrow))
            }
            Op::Store | Op::MemoryStore => s.lower_store(&node),
            Op::Call | Op::CallIndirect => return s.lower_call(value),
            Op::TailCall | Op::TailCallIndirect => return s.lower_tail_call(value),
            Op::Return => return s.lower_return(value),
            Op::CopyBytes | Op::FillBytes | Op::MemoryCopy | Op::MemoryFill => return s.lower_bulk(&node),
            Op::Jump => Rule::Jump,
            Op::Branch => Rule::Branch(s.test(node.x())),
            Op::Switch => s.lower_switch(value),
            Op::Trap => Rule::Trap(node.trap()),
            Op::TrapIf => Rule::TrapIf(s.test(node.x()), node.trap()),
            Op::ProbeStack => Rule::ProbeStack(node.number()),
            Op::Fence => Rule::Effect(DMB_ISH.into()),
            op if op.is_atomic() => s.lower_atomic(value),
            Op::SetPinned => {
                s.read(node.x(), Rules::REGISTER);
                Rule::SetPinned(node.pinned())
            }
            Op::Or if s.combines_loads(value) => return,
            Op::DivS | Op::DivU | Op::RemS | Op::RemU if s.shares_division(value) => return,
            Op::Add | Op::Sub => match s.with_carry(value) {
                Some(source) => s.lower_flag_source(source),
                None => {
                    s.def(value);
                    s.lower_integer(&node)
                }
            },
            op if op.is_speculative() => s.lower_speculation(value),
            op => {
                s.def(value);
                match (op, op.typing()) {
                    (Op::DataAddress, _) => Rule::DataAddress(node.data()),
                    (Op::Fma, _) => {
                        let product = s.binary(FMADD.double(node.ty == Type::F64), node.x(), node.y());
                        Rule::Compute(s.input(product, Field::A, node.z()))
                    }
                    (Op::Select, _) => s.lower_select(&node),
                    (Op::FrameToken, _) => Rule::FrameToken,
                    (Op::GetPinned, _) => Rule::Compute(MOV.wide(true).m(pinned(node.pinned())).into()),
                    (_, Typing::IntTest | Typing::Equality | Typing::FloatTest) => s.lower_set(value),
                    (_, Typing::Int | Typing::Fixed(Type::I32 | Type::I64, _)) => s.lower_integer(&node),
                    _ if op.is_vector() => s.lower_vector(&node),
                    (_, Typing::Special | Typing::Void) => unreachable!("`{}` needs no instruction", op.name()),
                    _ => s.lower_float(&node),
                }
            }
        };
        s.emit(rule);
    }

    fn lower_flag_source(s: &mut Select, source: FlagSource) -> Rule {
        s.lower_flag_source(source)
    }

    /// A difference leaves the opposite of its borrow in the carry flag.
    fn chains_carry(op: Op, source: impl FnOnce() -> Op) -> bool {
        source() == op
    }

    fn lower_remainder(s: &mut Select, remainder: Value, quotient: Value) {
        let node = s.function[remainder];
        s.def(remainder);
        let product = s.binary(MSUB.wide(is_wide(node.ty)), quotient, node.y());
        let template = s.input(product, Field::A, node.x());
        s.emit(Rule::Compute(template));
    }

    fn swap_bytes(bytes: u32) -> Rule {
        Rule::Compute(Template::from(reverse_bytes(bytes)).reading(Field::N))
    }

    fn load_piece(s: &mut Select, load: &Node) -> Rule {
        s.lower_load(load, Transfer::load_as(load.ty, load.access().narrow))
    }

    fn store_piece(s: &mut Select, store: &Node, value: Vreg, is_vector: bool) -> Rule {
        s.lower_piece(store, value, is_vector)
    }

    fn repeat_byte(s: &mut Select, byte: Value) -> Rule {
        Rule::Compute(s.input_or_zero(neon::DUP_INT.lane(0, 0), Field::N, byte))
    }

    fn call(callee: Option<FuncId>, convention: Convention, popped: u32) -> Rule {
        Rule::Call(callee, convention, popped)
    }

    fn tail_call(callee: Option<FuncId>, kept: u32) -> Rule {
        Rule::TailCall(callee, kept)
    }

    fn load_passed(ty: Type, area: Area, offset: i32) -> Rule {
        Rule::Load(Transfer::load_as(ty, None), Address::Passed(area, offset))
    }

    fn store_passed(s: &mut Select, value: Value, area: Area, offset: i32) -> Rule {
        let transfer = s.store_of(value, s.function[value].ty.bits());
        s.store_at(transfer, Address::Passed(area, offset), value, false)
    }
}

impl Select<'_> {
    fn lower_switch(&mut self, switch: Value) -> Rule {
        let has_few_runs = self.has_few_runs(switch);
        if !has_few_runs {
            self.temp();
        }
        self.read_int(self.function[switch].x());
        if has_few_runs {
            Rule::SwitchByComparing(switch)
        } else {
            Rule::SwitchByTable(switch, self.padded_length(switch))
        }
    }

    /// A constant's bits, with their sign extended.
    #[inline]
    fn signed(&self, value: Value) -> Option<i64> {
        self.function[value].constant().map(|constant| constant.ty().signed(constant.bits()))
    }

    #[inline]
    fn is_zero(&self, value: Value) -> bool {
        self.function[value].constant().is_some_and(|constant| constant.bits() == 0)
    }

    /// Adds an operand of an instruction of the value's own width, which has no need of a change of width.
    #[inline]
    fn read_int(&mut self, value: Value) {
        let node = &self.function[value];
        let is_implied = matches!(node.op, Op::Wrap | Op::ExtendU) && self.is_local(value);
        self.read(if is_implied { node.x() } else { value }, Rules::REGISTER);
    }

    /// Adds an operand for a field.
    #[inline]
    fn input(&mut self, template: impl Into<Template>, field: Field, value: Value) -> Template {
        self.read_int(value);
        template.into().reading(field)
    }

    /// The same for a field that can name the zero register.
    #[inline]
    fn input_or_zero(&mut self, template: impl Into<Template>, field: Field, value: Value) -> Template {
        let mut template = template.into();
        if !self.is_zero(value) {
            return self.input(template, field, value);
        }
        template.word = template.word.with(field, ZERO);
        template
    }

    #[inline]
    fn unary(&mut self, word: Word, x: Value) -> Template {
        self.input(word, Field::N, x)
    }

    #[inline]
    fn binary(&mut self, word: Word, x: Value, y: Value) -> Template {
        let first = self.unary(word, x);
        self.input(first, Field::M, y)
    }
}
