//! Turns compiled frames back into the interpreter's.
//!
//! The handler copies out one native frame and makes it return [`tag::UNWINDING`]. That fails a guard in its caller,
//! and so on up to the adapter. The interpreter then adopts the frames, outermost first.

use sheerleg::{Datum, Deoptimization, ExitFrame, Type};

use crate::bytecode::{EntryId, Pc};
use crate::interpreter::{Frame, Machine};
use crate::value::{Value, tag};

/// Why compiled code stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// A register arrived at the entry with a new kind.
    Arrival,
    /// The instruction met a new kind, or had never run. Interpreting it will record that.
    Feedback,
    /// The instruction needs its slow path.
    Slow,
    /// The interpreter should take this one. The code stays good.
    Leave,
    /// A helper met an error. Interpreting the instruction will report it.
    HelperFailed,
    /// The callee has deoptimized, so the innermost frame waits on its call too.
    Unwinding,
    /// The callee returned a new number of results, which are in the exchange.
    ResultCount,
}

const REASONS: [Reason; 7] = {
    use Reason::*;
    [Arrival, Feedback, Slow, Leave, HelperFailed, Unwinding, ResultCount]
};

/// Frames on their way to the interpreter.
#[derive(Default)]
pub struct Unwound {
    /// Where the frame that entered compiled code starts.
    pub base: usize,
    /// Innermost first: each frame's position, and where its registers start in `values`.
    frames: Vec<(Pc, usize)>,
    values: Vec<Value>,
    /// Set if the innermost frame waits on a call that has returned this first result and count.
    returned: Option<(Value, usize)>,
}

impl Machine<'_> {
    /// The handler. It gives the results of the function whose guard failed.
    pub(super) fn deoptimize(&mut self, entry: EntryId, exit: &Deoptimization) -> Vec<Datum> {
        let (jit, mut reason) = (&mut self.jit, REASONS[usize::from(exit.reason)]);
        let results = vec![Datum::new(Type::Ref, tag::UNWINDING), 0u64.into(), 0u64.into()];
        jit.stats.deoptimizations += 1;
        jit.stats.inlined_frames += exit.frames.len() as u64 - 1;
        if jit.stress.failed_guard != 0 {
            if jit.resumes(exit, reason) {
                return results;
            }
            reason = Reason::Leave;
        }

        let (first_value, unwound) = (jit.unwound.values.len(), &mut jit.unwound);
        let pc = exit.frames.last().map_or(0, |innermost| innermost.position);
        for frame in exit.frames.iter().rev() {
            unwound.frames.push((frame.position, unwound.values.len()));
            unwound.values.extend(registers(frame));
        }
        match reason {
            Reason::Arrival => jit.tiers[entry as usize].observe(&unwound.values[first_value..]),
            Reason::Slow => self.program.code[pc as usize].was_slow.set(true),
            Reason::ResultCount => unwound.returned = Some((jit.exchange[0], jit.result_count)),
            Reason::Feedback | Reason::Leave | Reason::HelperFailed | Reason::Unwinding => {}
        }
        if !matches!(reason, Reason::Leave | Reason::HelperFailed | Reason::Unwinding) {
            jit.retire(entry);
        }
        results
    }

    /// Puts the unwound frames on the interpreter's stack, and gives the one to run.
    pub(super) fn adopt_frames(&mut self) -> Option<Frame> {
        let mut base = self.jit.unwound.base;
        while let Some((pc, first_value)) = self.jit.unwound.frames.pop() {
            self.top = base + self.jit.unwound.values.len() - first_value;
            self.reserve_stack(self.top);
            self.stack[base..self.top].copy_from_slice(&self.jit.unwound.values[first_value..]);
            self.jit.unwound.values.truncate(first_value);
            if self.jit.unwound.frames.is_empty() && self.jit.unwound.returned.is_none() {
                return Some(Frame { pc, base });
            }
            self.callers.push(Frame { pc, base });
            base += self.program.call_at(pc).0 + 1;
        }
        (self.jit.exchange[0], self.jit.result_count) = self.jit.unwound.returned.take()?;
        self.adopt_results(base)
    }
}

pub fn registers(frame: &ExitFrame) -> impl Iterator<Item = Value> {
    frame.values.chunks_exact(2).map(|words| Value { tag: words[0].bits(), bits: words[1].bits() })
}
