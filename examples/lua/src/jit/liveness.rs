//! Which registers will be read again. Dead ones stay out of frame states and do not split versions.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::bytecode::{Binary, Count, Op, Operand, Pc, Program, Register, Test, WINDOW};

pub struct Liveness {
    /// Before each instruction.
    live: Vec<FixedBitSet>,
    targets: FixedBitSet,
}

impl Liveness {
    pub fn new(program: &Program) -> Self {
        let length = program.code.len();
        let target = |pc: usize| { program.code[pc].op }.target_mut().map(|target| *target as usize);
        let mut live = vec![FixedBitSet::with_capacity(WINDOW); length];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (pc, instruction) in program.code.iter().enumerate().rev() {
                let op = instruction.op;
                let stops = matches!(op, Op::Jump { .. } | Op::Loop { .. } | Op::TailCall { .. } | Op::Return { .. });
                let mut set = FixedBitSet::with_capacity(WINDOW);
                target(pc).into_iter().chain((!stops).then_some(pc + 1)).for_each(|next| set.union_with(&live[next]));
                step_back(op, &mut set);
                changed |= set != live[pc];
                live[pc] = set;
            }
        }
        Liveness { live, targets: (0..length).filter_map(target).collect() }
    }

    pub fn is_live(&self, pc: Pc, register: usize) -> bool {
        self.live[pc as usize][register.min(WINDOW - 1)]
    }

    /// One past the last live register, unless the instruction takes an open count.
    pub fn frame_size(&self, pc: Pc) -> Option<usize> {
        Some(self.live[pc as usize].maximum().map_or(0, |last| last + 1)).filter(|&size| size < WINDOW)
    }

    pub fn is_target(&self, pc: Pc) -> bool {
        self.targets[pc as usize]
    }
}

fn step_back(op: Op, live: &mut FixedBitSet) {
    let span = |at: Register, extra: usize, count: Count| {
        at.into()..count.map_or(WINDOW, |count| usize::from(at) + extra + usize::from(count))
    };
    let one = |to: Register| span(to, 1, Some(0));
    let (written, operands, read): (Range<usize>, &[Operand], Range<usize>) = match op {
        Op::Move { to, x } | Op::Negate { to, x } | Op::Not { to, x } | Op::Length { to, x } => (one(to), &[x], 0..0),
        Op::Add(it) | Op::Subtract(it) | Op::Multiply(it) => (one(it.to), &[it.x, it.y], 0..0),
        Op::Divide(it) | Op::FloorDivide(it) | Op::Modulo(it) => (one(it.to), &[it.x, it.y], 0..0),
        Op::Get(Binary { to, x, y }) => (one(to), &[x, y], 0..0),
        Op::Equal(Test { x, y, .. }) | Op::Less(Test { x, y, .. }) | Op::LessEqual(Test { x, y, .. }) => {
            (0..0, &[x, y], 0..0)
        }
        Op::JumpIf { x, .. } => (0..0, &[x], 0..0),
        Op::Set { table, key, value } => (0..0, &[table, key, value], 0..0),
        Op::Jump { .. } | Op::Loop { .. } | Op::Define { .. } => (0..0, &[], 0..0),
        Op::ForPrepare { at, .. } | Op::ForLoop { at, .. } => (0..0, &[], span(at, 0, Some(3))),
        Op::Callee { to, .. } => (one(to), &[], 0..0),
        Op::NewTable { at, count, .. } => (one(at), &[], span(at + 1, 0, count)),
        Op::Fill { at, count, .. } | Op::TailCall { at, args: count } => (0..0, &[], span(at, 1, count)),
        Op::Call { at, args, .. } => (span(at, 0, None), &[], span(at, 1, args)),
        Op::Return { at, count } => (0..0, &[], span(at, 0, count)),
    };
    live.remove_range(written);
    live.insert_range(read);
    live.extend(operands.iter().filter_map(|operand| operand.register()).map(usize::from));
}
