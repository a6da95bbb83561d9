//! Turns rules and their allocated operands into instructions, in the layout's order.

mod atomics;
mod control;
mod divide;
mod exits;
mod float;
mod frame;
mod integer;
mod moves;
mod vector;
mod vector_sequences;

use sheerleg_ir::{Convention, Pinned, Trap, Type};

use super::abi::{CONTEXT, R11, RSP};
use super::assembler::{Memory, Mode, NEGATE, Prefix, Rm, SHIFT_LEFT, extension};
use super::linking::trap_instruction;
use super::relax::Stream;
use super::rule::{Address, Alu, Base, Cond, Rule, Source, Space};
use crate::allocate::Move;
use crate::emit::Isa;
use crate::layout::Piece;
use crate::registers::Reg;
use crate::stream::{Mark, Reference};

type Emitter<'a> = crate::emit::Emitter<'a, X64>;

#[derive(Default)]
pub(crate) struct X64 {
    /// Where the zero and sign flags describe a register of some width.
    flags: Option<(Mark, Reg, u8)>,
    /// The latest instruction whose flags the next one may read.
    flag_source: Option<u32>,
    /// What the latest select looked for.
    selected_on: Option<Cond>,
}

impl Isa for X64 {
    type Rule = Rule;

    fn frame_depth(emitter: &Emitter) -> u32 {
        emitter.frame_depth()
    }

    #[inline]
    fn start_piece(emitter: &mut Emitter, piece: Piece) {
        (emitter.own.flags, emitter.own.flag_source) = (None, None);
        if piece == Piece(0) {
            emitter.open_function();
        }
    }

    fn prologue(emitter: &mut Emitter) {
        emitter.prologue();
    }

    #[inline]
    fn step(emitter: &mut Emitter, step: &Move) {
        emitter.step(step);
    }

    #[inline]
    fn rule(emitter: &mut Emitter, rule: &Rule) {
        emitter.rule(rule);
    }

    fn trap(out: &mut Stream, trap: Trap) {
        out.bytes.extend_from_slice(&trap_instruction(trap));
    }

    fn name_exit(emitter: &mut Emitter, exit: u32) {
        emitter.name_exit(exit);
    }

    fn deoptimize(emitter: &mut Emitter) {
        emitter.deoptimize();
    }
}

#[inline]
fn is_wide(ty: Type) -> bool {
    ty.bits() == 64
}

impl Emitter<'_> {
    #[inline]
    fn rule(&mut self, rule: &Rule) {
        match *rule {
            Rule::Entry => self.clear_upper_halves(self.p.function.signature().convention),
            Rule::Extend(ty, narrow, source) => self.extend(ty, narrow, source),
            Rule::LoadAddress(ty, address) => {
                let (result, memory) = (self.reg(), self.memory(address));
                self.out.op(is_wide(ty), 0x8d, result, memory);
            }
            Rule::Store(ty, bits, address, source) => self.store(ty, bits, address, source),
            Rule::LoadSwapped(ty, source) => {
                let (result, from) = (self.reg(), self.source(source));
                self.out.move_swapped(false, is_wide(ty), result, from);
            }
            Rule::StoreSwapped(ty, address) => {
                let (to, x) = (self.memory(address), self.reg());
                self.out.move_swapped(true, is_wide(ty), x, to.into());
            }
            Rule::SwapTwoBytes(source) => self.swap_two_bytes(source),
            Rule::Update(op, bits, address, source) => self.update(op, bits, address, source),
            Rule::Alu(op, ty, source) => self.alu(op, ty, source),
            Rule::Multiply(ty, source) => {
                let (result, x, y) = (self.reg(), self.rm(), self.source(source));
                self.two_address(is_wide(ty), 0x0faf, result, x, y);
            }
            Rule::MultiplyImmediate(ty, source, factor) => {
                let (result, x) = (self.reg(), self.source(source));
                self.out.multiply_immediate(is_wide(ty), result, x, factor);
            }
            Rule::ShiftAndCombine(op, ty, count) => {
                let (result, x) = (self.reg(), self.reg());
                self.out.mov(is_wide(ty), result, x);
                self.out.shift_immediate(SHIFT_LEFT, is_wide(ty), result, count);
                self.out.alu(op, is_wide(ty), result, x);
            }
            Rule::LowestBit(kind, ty) => {
                let (result, x) = (self.reg(), self.rm());
                self.out.vex(Prefix::None, is_wide(ty), 0x2f3, extension(kind), result, x);
                self.own.flags = Some((self.out.mark(), result, ty.bits() as u8));
            }
            Rule::AndNot(ty, source) => {
                let (result, inverted, y) = (self.reg(), self.reg(), self.source(source));
                self.out.vex(Prefix::None, is_wide(ty), 0x2f2, result, inverted, y);
            }
            Rule::Negate(ty) => self.in_place(ty, NEGATE),
            Rule::Invert(ty) => self.in_place(ty, 2),
            Rule::ShiftImmediate(op, ty, count) => self.shift_immediate(op, ty, count),
            Rule::Shift(op, ty, source) => self.shift(op, ty, source),
            Rule::Rotate(op, ty) => self.rotate(op, ty),
            Rule::CountBits(op, ty, source) => self.count_bits(op, ty, source),
            Rule::Sequence(ty, write) => {
                let (result, count) = (self.reg(), usize::from(self.inst.temps + self.inst.uses));
                let others = std::array::from_fn(|index| if index < count { self.rm() } else { Reg::NONE.into() });
                write(self.out, is_wide(ty), result, others);
            }
            Rule::MultiplyWide(is_signed, ty) => self.multiply_wide(is_signed, ty),
            Rule::WithFlags(op, ty, source) => {
                self.with_flags(op, ty, source);
                self.keep_flags();
            }
            Rule::Compare(ref test) => {
                self.test(test);
                self.keep_flags();
            }
            Rule::Extreme(keeps_first, ty) => self.extreme(keeps_first, ty),
            Rule::MultiplyAdd(ty, source) => self.multiply_add(ty, source),
            Rule::Atomic(op, bits) => self.atomic(op, bits),
            Rule::AtomicInPlace(op, bits) => self.atomic_in_place(op, bits),
            Rule::Fence => self.fence(),
            Rule::DataAddress(data) => {
                let result = self.reg();
                self.refer_from_rip(0x8b, result, Reference::Cell(data));
            }
            Rule::Divide(op, ty) => self.divide(op, ty),
            Rule::MultiplyByReciprocal(op, divisor) => self.multiply_by_reciprocal(op, divisor),
            Rule::DivideByConstant(op, divisor) => self.divide_by_constant(op, divisor),
            Rule::Set(ref test) => self.set(test),
            Rule::Select(ty, ref test) => self.select(ty, test),
            Rule::Blend(ty, ref test) => self.blend(ty, test),
            Rule::BlendByComparing(ty, op, compared, right) => self.blend_by_comparing(ty, op, compared, right),
            Rule::FloatExtreme(is_min, ty, source) => self.float_extreme(is_min, ty, source),
            Rule::FloatBinary(op, ty, source) => self.float_binary(op, ty, source),
            Rule::FloatUnary(op, ty) => self.float_unary(op, ty),
            Rule::Truncate(op, from, to) => self.truncate(op, from, to),
            Rule::ToFloat(op, from, to) => self.convert_to_float(op, from, to),
            Rule::Bitcast(ty) => {
                let (result, x) = (self.reg(), self.rm());
                self.copy(ty, result, x);
            }
            Rule::GetPinned(register) => match (register, self.reg()) {
                (Pinned::Context, result) => self.out.mov(true, result, CONTEXT),
                (Pinned::MemoryBase, result) => {
                    self.out.prefixed(Prefix::F3, true, 0x0fae, extension(1), result.into())
                }
            },
            Rule::SetPinned(register) => match (register, self.reg()) {
                (Pinned::Context, x) => self.out.mov(true, CONTEXT, x),
                (Pinned::MemoryBase, x) => self.out.prefixed(Prefix::F3, true, 0x0fae, extension(3), x.into()),
            },
            Rule::ProbeStack(bytes) => self.touch_ahead(bytes),
            Rule::Vector(ref rule) => self.vector(rule),
            Rule::TailCall(callee, kept) => self.tail_call(callee, kept),
            Rule::Call(callee, convention, popped) => {
                match callee {
                    Some(callee) => {
                        self.out.byte(0xe8);
                        self.out.refer(Reference::Function(callee));
                    }
                    None => self.out.op(false, 0xff, extension(2), R11),
                }
                self.note_return_address();
                if popped > 0 {
                    self.out.note_popped_call(popped);
                    self.out.alu_immediate(Alu::Sub, 64, RSP, popped as i32);
                    self.out.set_depth(self.depth);
                }
                self.clear_upper_halves(convention);
            }
            Rule::TrapIf(ref test, trap) => {
                let cond = self.test(test);
                self.trap_if(cond, trap);
            }
            Rule::Guard(ref test, exit) => self.guard(test, exit),
            Rule::Exit(exit) => {
                let stub = self.exit_label(exit);
                self.out.jump(stub);
            }
            Rule::Checked(op, ty, source, exit) => self.checked(op, ty, source, exit),
            Rule::IsRetired => self.is_retired(),
            Rule::Jump => self.take_edge(self.first_edge()),
            Rule::Branch(ref test) => self.branch(test),
            Rule::SwitchByComparing(switch) => self.switch_by_comparing(switch),
            Rule::SwitchByTable(switch, padded) => self.switch_by_table(switch, padded),
            Rule::Return => self.leave(),
            Rule::Trap(trap) => X64::trap(self.out, trap),
        }
    }

    /// Makes the moves before the next instruction leave the flags alone.
    fn keep_flags(&mut self) {
        self.own.flag_source = Some(self.index);
    }

    /// C leaves the upper half of an `int`'s register undefined.
    fn clear_upper_halves(&mut self, convention: Convention) {
        for def in self.p.machine.operands[self.inst.defs()]
            .iter()
            .filter(|_| matches!(convention, Convention::C | Convention::Hidden))
        {
            if self.p.machine.values[def.value].ty == Type::I32 {
                self.out.op(false, 0x8b, def.at, def.at);
            }
        }
    }

    /// Takes the next operand.
    #[inline]
    fn rm(&mut self) -> Rm {
        match self.reg() {
            Reg::NONE => self.slot(self.p.allocation.slots[self.p.machine.operands[self.cursor - 1].value]).into(),
            reg => reg.into(),
        }
    }

    #[inline]
    fn slot(&self, slot: u32) -> Memory {
        Memory::at(RSP, (self.p.frame.slots + 8 * slot) as i32)
    }

    /// Takes the operands of a source other than an immediate.
    #[inline]
    fn source(&mut self, source: Source) -> Rm {
        match source {
            Source::Operand => self.rm(),
            Source::Memory(address) => self.memory(address).into(),
            Source::Pooled(constant) => {
                let constant = self.p.function.constant(constant).expect("only constants are pooled");
                self.pooled(constant.ty(), constant.wide_bits())
            }
            Source::Immediate(_) => unreachable!("an immediate is part of its instruction"),
        }
    }

    fn pooled(&mut self, ty: Type, bits: impl Into<u128>) -> Rm {
        Memory::data(self.out.pool(bits, ty.bits() as u8 / 8)).into()
    }

    /// Takes the operands of an address.
    #[inline]
    fn memory(&mut self, address: Address) -> Memory {
        let mut memory = Memory::at(Reg::NONE, address.displacement);
        if address.base == Base::Far {
            memory = Memory::indexed(Reg::NONE, self.reg(), 0);
            self.out.mov_immediate(memory.index, u64::from(address.displacement as u32));
        }
        if address.base != Base::None {
            memory.base = self.reg();
        }
        if let Some(scale) = address.scale {
            (memory.index, memory.scale) = (self.reg(), scale);
        }
        let on_stack = |offset: u32| Memory { base: RSP, displacement: memory.displacement + offset as i32, ..memory };
        match address.space {
            Space::Raw => memory,
            Space::Memory => Memory { mode: Mode::Gs, ..memory },
            Space::WrappingMemory => Memory { mode: Mode::WrappingGs, ..memory },
            Space::StackArea => on_stack(self.p.frame.stack_area),
            Space::OutgoingArguments => on_stack(0),
            Space::IncomingArguments => on_stack(self.depth + 8 + self.p.frame.grown),
        }
    }
}
