//! Turns rules and their allocated operands into instructions.

mod arithmetic;
mod atomics;
mod control;
mod exits;
mod frame;
mod memory;
mod moves;
mod vector;

pub(crate) use frame::describe_frame;
use sheerleg_ir::{Convention, Trap, Type};

use super::abi::{SP, pinned};
use super::linking::trap_instruction;
use super::reach::{Stream, put};
use super::rule::{Rule, Template};
use super::word::{ADD, B, Cond, MOV, Transfer, Word};
use crate::Code;
use crate::allocate::Move;
use crate::emit::Isa;
use crate::layout::Piece;
use crate::stream::Reference;

type Emitter<'a> = crate::emit::Emitter<'a, Aarch64>;

/// In a longer function a call might not reach the linker's veneers, which lie between functions.
const MAX_BYTES_WITH_NEAR_CALLS: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Aarch64 {
    memory: memory::Knowledge,
    is_huge: bool,
    /// By piece, whether a jump table may lead there. It is kept only for landing pads.
    is_case: Vec<bool>,
}

impl Isa for Aarch64 {
    type Rule = Rule;

    fn frame_depth(emitter: &Emitter) -> u32 {
        emitter.frame_depth()
    }

    #[inline]
    fn start_piece(emitter: &mut Emitter, piece: Piece) {
        emitter.recall_memory(piece);
        if piece == Piece(0) {
            emitter.open_function();
        } else if emitter.p.frame.has_landing_pads && emitter.own.is_case[piece.0 as usize] {
            emitter.put(super::word::BTI_J);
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
        put(&mut out.bytes, trap_instruction(trap));
    }

    fn name_exit(emitter: &mut Emitter, exit: u32) {
        emitter.integer(exits::EXIT_INDEX, exit.into());
    }

    fn deoptimize(emitter: &mut Emitter) {
        emitter.deoptimize();
    }

    fn asks_again(&mut self, code: &Code) -> bool {
        self.is_huge = !self.is_huge && code.bytes.len() > MAX_BYTES_WITH_NEAR_CALLS;
        self.is_huge
    }
}

impl Emitter<'_> {
    #[inline]
    fn rule(&mut self, rule: &Rule) {
        match *rule {
            Rule::Entry => self.clear_upper_halves(self.p.function.signature().convention),
            Rule::Compute(ref template) => {
                let (result, word) = (self.reg(), self.fill(template));
                self.put(word.d(result));
            }
            Rule::Chain(ref first, ref second) => {
                let (result, first, second) = (self.reg(), self.fill(first), self.fill(second));
                self.put_all([first, second.d(result)]);
            }
            Rule::Effect(ref template) => {
                let word = self.fill(template);
                self.put(word);
            }
            Rule::Modify(ty, ref template) => {
                let (result, x, word) = (self.reg(), self.reg(), self.fill(template));
                self.copy(ty, result, x);
                self.put(word.d(result));
            }
            Rule::Copy(ty) => {
                let (result, x) = (self.reg(), self.reg());
                self.copy(ty, result, x);
            }
            Rule::Load(transfer, address) => self.load(transfer, address),
            Rule::Store { transfer, address, is_zero, may_straddle } => {
                self.store(transfer, address, is_zero, may_straddle)
            }
            Rule::Product(is_signed, ty) => self.product(is_signed, ty),
            Rule::Divide(op, ty) => self.divide(op, ty),
            Rule::DivideByConstant(op, divisor) => self.divide_by_constant(op, divisor),
            Rule::CountOnes(ty) => self.count_ones(ty),
            Rule::Truncate(op, from, to) => self.truncate(op, from, to),
            Rule::CopySign(ty) => self.copy_sign(ty),
            Rule::Vector(shaped) => self.vector(shaped),
            Rule::MultiplyLanes(is_signed, lanes) => self.multiply_lanes(is_signed, lanes),
            Rule::SelectVector(flags, cond) => self.select_vector(flags, cond),
            Rule::SetPinned(register) => {
                let x = self.reg();
                self.copy(Type::I64, pinned(register), x);
                self.own.memory.forget_cursors();
            }
            Rule::ProbeStack(bytes) => self.touch(bytes),
            Rule::Atomic(op, bits) => self.atomic(op, bits),
            Rule::DataAddress(data) => {
                let result = self.reg();
                self.address_of(result, Reference::Cell(data));
                self.access(Transfer::load(false, 64), result, result, 0);
            }
            Rule::Call(callee, convention, popped) => {
                self.call(callee, popped);
                self.clear_upper_halves(convention);
            }
            Rule::TailCall(callee, kept) => self.tail_call(callee, kept),
            Rule::FrameToken => {
                let result = self.reg();
                self.with_constant(ADD.wide(true).d(result).n(SP), (self.frame_top() + self.p.frame.popped).into());
            }
            Rule::Guard(ref test, exit) => {
                let passes = self.test(test);
                self.exit_if(passes.negated(), exit);
            }
            Rule::Exit(exit) => self.exit_if(B, exit),
            Rule::CheckedSum(ref template, exit) => {
                let (result, word) = (self.reg(), self.fill(template));
                self.put(word.d(result));
                self.exit_if(Cond::VS, exit);
            }
            Rule::CheckedProduct(ty, exit) => {
                self.product(true, ty);
                self.exit_if(Cond::NE, exit);
            }
            Rule::IsRetired => self.is_retired(),
            Rule::TrapIf(ref test, trap) => {
                let branch = self.test(test);
                self.trap_if(branch, trap);
            }
            Rule::Jump => {
                self.remember_memory();
                self.take_edge(self.first_edge());
            }
            Rule::Branch(ref test) => self.branch(test),
            Rule::SwitchByComparing(switch) => self.switch_by_comparing(switch),
            Rule::SwitchByTable(switch, padded) => self.switch_by_table(switch, padded),
            Rule::Return => self.leave(),
            Rule::Trap(trap) => Aarch64::trap(self.out, trap),
        }
    }

    /// C leaves the upper half of an `int`'s register undefined.
    fn clear_upper_halves(&mut self, convention: Convention) {
        let machine = self.p.machine;
        for def in machine.operands[self.inst.defs()].iter().filter(|_| convention != Convention::Fast) {
            if machine.values[def.value].ty == Type::I32 {
                self.put(MOV.d(def.at).m(def.at));
            }
        }
    }

    /// Takes the operands of a template.
    #[inline]
    fn fill(&mut self, template: &Template) -> Word {
        template.fields().iter().fold(template.word, |word, &field| word.with(field, self.reg()))
    }

    #[inline]
    fn put(&mut self, word: Word) {
        put(&mut self.out.bytes, word);
    }

    #[inline]
    fn put_all<const N: usize>(&mut self, words: [Word; N]) {
        self.out.bytes.extend_from_slice(words.map(Word::bytes).as_flattened());
    }
}
