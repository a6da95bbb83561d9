//! Turns rules and their allocated operands into instructions, in the layout's order.

mod control;
mod divide;
mod float;
mod frame;
mod integer;
mod moves;

use sheerleg_ir::{Convention, Function, Pinned, Trap, Type};

use super::abi::{CONTEXT, R11, RSP};
use super::assembler::{Memory, Mode, Prefix, Rm, extension};
use super::linking::trap_instruction;
use super::relax::{Label, Mark, Reference, Stream};
use super::rule::{Address, Rule, Source, Space};
use crate::allocate::Allocation;
use crate::frame::Frame;
use crate::layout::{Layout, Piece};
use crate::machine::{Inst, Machine};
use crate::registers::Reg;
use crate::{Code, CompileError};

/// Everything that earlier phases decided about a function.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub rules: &'a [Rule],
    pub allocation: &'a Allocation,
    pub frame: &'a Frame,
    pub layout: &'a Layout,
}

#[derive(Default)]
pub(crate) struct Buffers {
    stream: Stream,
    /// The out-of-line instruction for each trap, at each depth of the stack.
    traps: Vec<(Trap, u32, Label)>,
}

struct Emitter<'a> {
    p: Program<'a>,
    out: &'a mut Stream,
    traps: &'a mut Vec<(Trap, u32, Label)>,
    block: u32,
    /// The piece that comes next in the layout.
    following: Piece,
    /// The distance from the stack pointer to the return address.
    depth: u32,
    /// The current instruction, and the next of its operands to take.
    inst: Inst,
    cursor: usize,
    /// Where the zero and sign flags describe a register of some width.
    flags: Option<(Mark, Reg, u8)>,
    epilogue: Option<Label>,
}

impl Buffers {
    pub fn emit(&mut self, program: &Program, code: &mut Code) -> Result<(), CompileError> {
        let machine = program.machine;
        self.stream.reset(machine.blocks.len() + machine.edges.len());
        self.traps.clear();
        let mut emitter = Emitter {
            p: *program,
            out: &mut self.stream,
            traps: &mut self.traps,
            block: 0,
            following: Piece(0),
            depth: 0,
            inst: Inst::default(),
            cursor: 0,
            flags: None,
            epilogue: None,
        };
        let order = &program.layout.order;
        for (index, &piece) in order.iter().enumerate() {
            emitter.following = order.get(index + 1).copied().unwrap_or(Piece(u32::MAX));
            emitter.piece(piece);
        }
        for &(trap, depth, label) in &self.traps {
            self.stream.bind(label);
            self.stream.set_depth(depth);
            self.stream.bytes.extend_from_slice(&trap_instruction(trap));
        }
        self.stream.finish(code)
    }
}

#[inline]
fn is_wide(ty: Type) -> bool {
    ty.bits() == 64
}

impl Emitter<'_> {
    fn piece(&mut self, piece: Piece) {
        let machine = self.p.machine;
        let edge = (piece.0 as usize).checked_sub(machine.blocks.len());
        self.block = edge.map_or(piece.0, |edge| machine.edges[edge].from);
        if edge.is_none() && self.deserves_alignment() {
            self.out.align();
        }
        self.out.bind(Label(piece.0));
        self.flags = None;
        self.start_piece(piece == Piece(0));
        match edge {
            Some(edge) => self.take_edge(edge),
            None => self.instructions(),
        }
    }

    fn instructions(&mut self) {
        for index in self.p.machine.blocks[self.block as usize].insts.range() {
            for step in self.p.allocation.before(index) {
                self.step(step);
            }
            self.inst = self.p.machine.insts[index];
            self.cursor = self.inst.first_operand as usize;
            self.rule(&self.p.rules[index]);
        }
    }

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
            Rule::AndNot(ty, source) => {
                let (result, inverted, y) = (self.reg(), self.reg(), self.source(source));
                self.out.vex(Prefix::None, is_wide(ty), 0x2f2, result, inverted, y);
            }
            Rule::Negate(ty) => self.in_place(ty, 3),
            Rule::Invert(ty) => self.in_place(ty, 2),
            Rule::ShiftImmediate(op, ty, count) => self.shift_immediate(op, ty, count),
            Rule::Shift(op, ty, source) => self.shift(op, ty, source),
            Rule::Rotate(op, ty) => self.rotate(op, ty),
            Rule::CountBits(op, ty, source) => self.count_bits(op, ty, source),
            Rule::Divide(op, ty) => self.divide(op, ty),
            Rule::DivideByConstant(op, divisor) => self.divide_by_constant(op, divisor),
            Rule::Set(ref test) => self.set(test),
            Rule::Select(ty, ref test) => self.select(ty, test),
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
            Rule::ProbeStack(bytes) => self.touch(Memory::at(RSP, -(bytes as i32))),
            Rule::Call(callee, convention) => {
                match callee {
                    Some(callee) => {
                        self.out.byte(0xe8);
                        self.out.refer(Reference::Function(callee));
                    }
                    None => self.out.op(false, 0xff, extension(2), R11),
                }
                self.clear_upper_halves(convention);
            }
            Rule::TrapIf(ref test, trap) => {
                let cond = self.test(test);
                self.trap_if(cond, trap);
            }
            Rule::Jump => self.take_edge(self.first_edge()),
            Rule::Branch(ref test) => self.branch(test),
            Rule::SwitchByComparing(switch) => self.switch_by_comparing(switch),
            Rule::SwitchByTable(switch, padded) => self.switch_by_table(switch, padded),
            Rule::Return => self.leave(),
            Rule::Trap(trap) => self.out.bytes.extend_from_slice(&trap_instruction(trap)),
        }
    }

    /// C leaves the upper half of an `int`'s register undefined.
    fn clear_upper_halves(&mut self, convention: Convention) {
        for def in self.p.machine.operands[self.inst.defs()].iter().filter(|_| convention == Convention::C) {
            if self.p.machine.values[def.value].ty == Type::I32 {
                self.out.op(false, 0x8b, def.at, def.at);
            }
        }
    }

    /// Takes the next operand, which is in a register.
    #[inline]
    fn reg(&mut self) -> Reg {
        self.cursor += 1;
        self.p.machine.operands[self.cursor - 1].at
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
                let constant = self.p.function[constant].constant().expect("only constants are pooled");
                self.pooled(constant.ty(), constant.bits())
            }
            Source::Immediate(_) => unreachable!("an immediate is part of its instruction"),
        }
    }

    fn pooled(&mut self, ty: Type, bits: u64) -> Rm {
        Memory::data(self.out.pool(bits, ty.bits() as u8 / 8)).into()
    }

    /// Takes the operands of an address.
    #[inline]
    fn memory(&mut self, address: Address) -> Memory {
        let mut memory = Memory::at(Reg::NONE, address.displacement);
        if address.is_far {
            memory = Memory::indexed(Reg::NONE, self.reg(), 0);
            self.out.mov_immediate(memory.index, u64::from(address.displacement as u32));
        }
        if address.has_base {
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
            Space::IncomingArguments => on_stack(self.depth + 8),
        }
    }
}
