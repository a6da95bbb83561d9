//! The stack frame: what it holds, and which blocks run without it.
//!
//! From the stack pointer up lie outgoing arguments, spill slots, the function's stack area, and the saved registers.

use crate::CompileError;
use crate::allocate::{Allocation, Move, Place};
use crate::machine::Machine;
use crate::registers::{Reg, RegSet, RegisterFile};

/// A function that calls another, or has a large frame, first reads the stack this far down. So it overflows while
/// there is still room for a signal's handler, which runs on whatever stack it interrupts.
pub const STACK_MARGIN: u32 = 62 << 10;

const MAX_BYTES: u64 = 1 << 29;
/// Early exits go before the prologue only in frames that need no probe.
const MAX_DELAYED_BYTES: u32 = 2048;
/// Each edge from a frameless block into a framed one has its own copy of the prologue.
const MAX_PROLOGUES: usize = 2;
/// The early exits must be expected in this share of calls.
const MIN_EARLY_SHARE: f32 = 0.1;

#[derive(Default)]
pub(crate) struct Frame {
    /// The registers that the prologue pushes, and the vector registers that it stores, 16 bytes each.
    pub saved: RegSet,
    pub saved_vectors: RegSet,
    /// Offsets from the stack pointer.
    pub slots: u32,
    pub stack_area: u32,
    pub vector_area: u32,
    /// The bytes of stack arguments that the function pops, and how many of those it adds on entry for its tail calls.
    pub popped: u32,
    pub grown: u32,
    /// The size without the saved registers or padding.
    pub bytes: u32,
    pub needs_alignment: bool,
    /// Whether the unwind table must describe every instruction.
    pub is_exact: bool,
    /// Whether to keep [`STACK_MARGIN`], and whether indirect branches need landing pads.
    pub has_margin: bool,
    pub has_landing_pads: bool,
    pub has_call: bool,
    frameless: Vec<bool>,
}

impl Frame {
    pub fn plan(
        &mut self,
        machine: &Machine,
        allocation: &Allocation,
        file: &RegisterFile,
        outgoing_bytes: u32,
        stack_bytes: u32,
        preserved: RegSet,
    ) -> Result<(), CompileError> {
        // An access to a vector is slower if it straddles two cache lines.
        let outgoing_bytes = outgoing_bytes.next_multiple_of(if allocation.has_vector_slots { 16 } else { 8 });
        let slots_end = u64::from(outgoing_bytes) + 8 * u64::from(allocation.slot_count);
        let stack_area = if stack_bytes > 0 { slots_end.next_multiple_of(16) } else { slots_end };
        let vector_area = stack_area + u64::from(stack_bytes.next_multiple_of(8));
        self.saved_vectors = allocation.written & preserved & file.floats;
        let bytes = vector_area + 16 * self.saved_vectors.count() as u64;
        if bytes > MAX_BYTES {
            return Err(CompileError::Limit(format!("the stack frame exceeds {MAX_BYTES} bytes")));
        }
        self.saved = allocation.written & (file.callee_saved | preserved & file.ints);
        self.vector_area = vector_area as u32;
        (self.slots, self.stack_area, self.bytes) = (outgoing_bytes, stack_area as u32, bytes as u32);
        self.has_call = machine.blocks.iter().any(|block| block.has_call);
        self.needs_alignment = stack_bytes > 0 || allocation.has_vector_slots || self.has_call;
        self.frameless.clear();
        if stack_bytes == 0 && preserved.is_empty() && !self.saved.is_empty() && self.bytes <= MAX_DELAYED_BYTES {
            self.find_early_exits(machine, allocation);
        }
        Ok(())
    }

    /// Whether a block runs after the prologue.
    #[inline]
    pub fn covers(&self, block: u32) -> bool {
        !self.frameless.get(block as usize).is_some_and(|&frameless| frameless)
    }

    fn find_early_exits(&mut self, machine: &Machine, allocation: &Allocation) {
        if self.is_needed_by(machine, allocation, 0) {
            return;
        }
        self.frameless.push(true);
        for block in 1..machine.blocks.len() {
            let arrives_frameless = |&edge: &u32| {
                let moves = &allocation.moves[allocation.on_edge[edge as usize].range()];
                !self.covers(machine.edges[edge as usize].from) && !self.is_needed_for(moves)
            };
            let frameless =
                machine.incoming(block).iter().all(arrives_frameless) && !self.is_needed_by(machine, allocation, block);
            self.frameless.push(frameless);
        }
        // A block that leads to no early exit may as well come after the prologue, and then so must its successors.
        let (mut early_share, mut prologues) = (0.0, 0);
        for (block, info) in machine.blocks.iter().enumerate().rev() {
            let edges = &machine.edges[info.outgoing.range()];
            if self.frameless[block] {
                let framed = edges.iter().filter(|edge| self.covers(edge.to)).count();
                self.frameless[block] = if edges.is_empty() { !info.cold } else { framed < edges.len() };
                early_share += if edges.is_empty() { info.frequency } else { 0.0 };
                prologues += if self.frameless[block] { framed } else { 0 };
            }
        }
        if early_share < MIN_EARLY_SHARE || prologues > MAX_PROLOGUES {
            self.frameless.clear();
        }
    }

    fn is_needed_by(&self, machine: &Machine, allocation: &Allocation, block: usize) -> bool {
        let info = &machine.blocks[block];
        info.has_call
            || machine.operands_of(info).iter().any(|operand| operand.at == Reg::NONE || self.saved.has(operand.at))
            || info.insts.range().any(|index| self.is_needed_for(allocation.before(index)))
    }

    fn is_needed_for(&self, moves: &[Move]) -> bool {
        moves.iter().flat_map(|step| [step.to, step.from]).any(|place| match place {
            Place::Reg(reg) => self.saved.has(reg),
            Place::Slot(_) => true,
            Place::Constant(_) => false,
        })
    }
}
