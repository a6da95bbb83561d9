//! Tests and what uses them: branches, switches, selects and traps.

use sheerleg_ir::{Trap, Type, Value};

use super::moves::scalar;
use super::{Emitter, is_wide};
use crate::layout::Piece;
use crate::registers::Reg;
use crate::x64::abi::XMM15;
use crate::x64::assembler::{Memory, Rm, extension};
use crate::x64::relax::Label;
use crate::x64::rule::{Alu, Cond, Source, Test, TestKind};

/// Only loops of at most this many blocks, without calls or inner loops, are aligned.
const ALIGNED_BLOCKS: u32 = 4;

impl Emitter<'_> {
    /// Sets the flags, and gives the condition to look for.
    #[inline]
    pub(super) fn test(&mut self, test: &Test) -> Cond {
        let (bits, left) = (test.bits, self.source(test.left));
        match (test.kind, left, test.right) {
            (TestKind::Compare, Rm::Reg(x), Source::Immediate(0)) => {
                if self.flags == Some((self.out.mark(), x, bits)) {
                    match test.cond {
                        Cond::EQUAL | Cond::NOT_EQUAL => return test.cond,
                        Cond::LESS => return Cond::SIGN,
                        Cond::GREATER_EQUAL => return Cond::SIGN.negated(),
                        _ => {}
                    }
                }
                self.out.sized(bits, 0x85, x, left);
            }
            (TestKind::Compare, _, Source::Immediate(value)) => self.out.alu_immediate(Alu::Cmp, bits, left, value),
            (TestKind::And, _, Source::Immediate(mask)) => {
                self.out.sized(bits, 0xf7, extension(0), left);
                self.out.immediate(bits, mask);
            }
            (TestKind::And, _, _) => {
                let right = self.reg();
                self.out.sized(bits, 0x85, right, left);
            }
            (kind, Rm::Reg(x), right) => match (kind, self.source(right)) {
                (TestKind::Float, right) => self.compare_floats(bits == 64, x, right),
                (_, right) => self.out.alu(Alu::Cmp, bits == 64, x, right),
            },
            (_, Rm::Memory(_), _) => unreachable!("memory is compared only with an immediate"),
        }
        test.cond
    }

    pub(super) fn set(&mut self, test: &Test) {
        let result = self.reg();
        if matches!(test.cond, Cond::FLOAT_EQUAL | Cond::FLOAT_NOT_EQUAL) {
            let ty = if test.bits == 64 { Type::F64 } else { Type::F32 };
            let (x, mut y) = (self.reg(), self.source(test.right));
            if matches!(test.right, Source::Pooled(_)) {
                // A reference to the data must end its instruction.
                self.copy(ty, XMM15, y);
                y = XMM15.into();
            }
            self.out.vex(scalar(ty), false, 0x1c2, XMM15, x, y);
            self.out.byte(if test.cond == Cond::FLOAT_EQUAL { 0 } else { 4 });
            self.copy(Type::I32, result, XMM15.into());
            return self.out.alu_immediate(Alu::And, 32, result, 1);
        }
        let clears_first = self.p.machine.operands[self.inst.uses()].iter().all(|operand| operand.at != result);
        if clears_first {
            self.out.alu(Alu::Xor, false, result, result);
        }
        let cond = self.test(test);
        self.out.op_on_byte(false, 0x0f90 | u16::from(cond.0), extension(0), result.into());
        if !clears_first {
            self.out.op_on_byte(false, 0x0fb6, result, result.into());
        }
    }

    pub(super) fn move_if(&mut self, cond: Cond, wide: bool, to: Reg, from: Rm) {
        self.out.op(wide, 0x0f40 | u16::from(cond.0), to, from);
    }

    pub(super) fn select(&mut self, ty: Type, test: &Test) {
        let (result, cond, if_true, if_false) = (self.reg(), self.test(test), self.rm(), self.rm());
        let (cond, chosen, default) =
            if if_true == Rm::Reg(result) { (cond.negated(), if_false, if_true) } else { (cond, if_true, if_false) };
        self.copy(ty, result, default);
        if !ty.is_float() {
            return self.move_if(cond, is_wide(ty), result, chosen);
        }
        let done = self.out.skip_if(cond.negated());
        self.copy(ty, result, chosen);
        self.out.bind(done);
    }

    pub(super) fn trap_if(&mut self, cond: Cond, trap: Trap) {
        let known = self.traps.iter().find(|&&(other, depth, _)| (other, depth) == (trap, self.depth));
        let label = known.map(|&(_, _, label)| label).unwrap_or_else(|| {
            let label = self.out.label();
            self.traps.push((trap, self.depth, label));
            label
        });
        self.out.jump_if(cond, label);
    }

    #[inline]
    pub(super) fn first_edge(&self) -> usize {
        self.p.machine.blocks[self.block as usize].outgoing.start as usize
    }

    #[inline]
    fn start_of(&self, edge: usize) -> Piece {
        self.p.layout.start_of(self.p.machine, edge)
    }

    #[inline]
    fn go_to(&mut self, piece: Piece) {
        if piece != self.following {
            self.out.jump(Label(piece.0));
        }
    }

    /// An edge's own code, and the jump to its target.
    pub(super) fn take_edge(&mut self, edge: usize) {
        let (frame, info) = (self.p.frame, &self.p.machine.edges[edge]);
        if frame.covers(info.to) && !frame.covers(info.from) {
            self.prologue();
        }
        for step in &self.p.allocation.moves[self.p.allocation.on_edge[edge].range()] {
            self.step(step);
        }
        self.go_to(self.p.layout.end_of(self.p.machine, edge));
    }

    #[inline]
    pub(super) fn branch(&mut self, test: &Test) {
        let (mut cond, edge) = (self.test(test), self.first_edge());
        let (mut taken, mut other) = (self.start_of(edge), self.start_of(edge + 1));
        let edges = &self.p.machine.edges;
        if taken == self.following || other != self.following && edges[edge].frequency < edges[edge + 1].frequency {
            (cond, taken, other) = (cond.negated(), other, taken);
        }
        if cond == Cond::FLOAT_EQUAL {
            self.out.jump_if(Cond::PARITY, Label(other.0));
            cond = Cond::EQUAL;
        } else if cond == Cond::FLOAT_NOT_EQUAL {
            self.out.jump_if(Cond::PARITY, Label(taken.0));
            cond = Cond::NOT_EQUAL;
        }
        self.out.jump_if(cond, Label(taken.0));
        self.go_to(other);
    }

    pub(super) fn switch_by_comparing(&mut self, switch: Value) {
        let (index, cases, mut end) = (self.rm(), self.p.function.cases(switch), 0);
        for run in cases.chunk_by(u32::eq) {
            let target = self.start_of(self.first_edge() + run[0] as usize);
            end += run.len();
            if end == cases.len() {
                return self.go_to(target);
            }
            self.out.alu_immediate(Alu::Cmp, 32, index, end as i32);
            self.out.jump_if(Cond::BELOW, Label(target.0));
        }
    }

    pub(super) fn switch_by_table(&mut self, switch: Value, padded: Option<u16>) {
        let (address, distance, index) = (self.reg(), self.reg(), self.reg());
        let (p, first_edge) = (self.p, self.first_edge());
        let label = move |&case: &u32| Label(p.layout.start_of(p.machine, first_edge + case as usize).0);
        let (default, cases) = p.function.cases(switch).split_last().expect("a switch has a default");
        if padded.is_none() {
            self.out.alu_immediate(Alu::Cmp, 32, index, cases.len() as i32);
            self.out.jump_if(Cond::ABOVE_EQUAL, label(default));
        }
        let entries = cases.iter().chain(std::iter::repeat(default)).take(padded.map_or(cases.len(), usize::from));
        let table = self.out.table(entries.map(label));
        self.out.op(true, 0x8d, address, Memory::data(table));
        self.out.op(true, 0x63, distance, Memory::indexed(address, index, 2));
        self.out.alu(Alu::Add, true, address, distance);
        self.out.op(false, 0xff, extension(4), address);
    }

    #[inline]
    pub(super) fn deserves_alignment(&self) -> bool {
        let (blocks, header) = (&self.p.machine.blocks, self.block as usize);
        let end = blocks[header].loop_end;
        end != 0
            && end - self.block <= ALIGNED_BLOCKS
            && !blocks[header].cold
            && blocks[header..end as usize].iter().all(|block| !block.has_call && [0, end].contains(&block.loop_end))
    }
}
