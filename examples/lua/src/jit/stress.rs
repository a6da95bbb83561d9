//! How `--stress` makes every guard fail each time that it is met, and still reaches the guards after it.
//!
//! A guard takes its exit, and the handler saves the frames here. The function is then called again. It jumps to the
//! checkpoint before that guard, takes all its registers from the saved frames, and this once passes the guard. Its
//! callers wait in compiled code meanwhile. Now and then the interpreter gets the frames instead.
//!
//! A guard follows each call that may collect, so a reference that a stack map missed is caught at once.
//! `translate/checkpoints.rs` is the other half.

use std::mem::offset_of;

use sheerleg::{BuildError, Builder, Deoptimization, Function, Order, Pinned, Signature, Type};

use super::deoptimize::{Reason, registers};
use super::{Jit, link};
use crate::heap::Table;
use crate::interpreter::Machine;
use crate::value::Value;

/// The most failures in a row that resume in compiled code. The mean is about 30.
const LONGEST_GAP: u64 = 1 << 21;

#[derive(Default)]
pub struct Stress {
    /// Zero, or the number of the guard that was made to fail and has not been passed yet.
    pub failed_guard: u32,
    /// What the call before that guard returned.
    pub results: [u64; 3],
    /// The address of `saved`.
    pub slots: usize,
    /// The failed guard's frames, laid out as the interpreter's stack is.
    saved: Vec<Value>,
    /// How many more failures resume in compiled code.
    resumptions_left: u64,
    random: fastrand::Rng,
}

impl Stress {
    pub fn new() -> Self {
        Stress { random: fastrand::Rng::with_seed(0), ..Stress::default() }
    }
}

impl Jit {
    /// Takes a forced failure, and says whether compiled code will go on from it, not the interpreter.
    pub(super) fn resumes(&mut self, exit: &Deoptimization, reason: Reason) -> bool {
        let Jit { stress, stats, .. } = self;
        stats.forced += 1;
        let mut tables = exit.frames.iter().flat_map(registers).filter_map(Value::as_table);
        assert!(!tables.any(Table::is_stale), "a collection missed a reference: {exit}");
        // After these two the interpreter would repeat what has been done.
        if stress.resumptions_left == 0 && !matches!(reason, Reason::Unwinding | Reason::HelperFailed) {
            // Each length of gap, from a few failures to millions, gets a like share of the run. Long ones let deep
            // stacks of compiled frames build up.
            (stress.resumptions_left, stress.failed_guard) = (LONGEST_GAP / stress.random.u64(1..=LONGEST_GAP / 2), 0);
            return false;
        }
        stats.resumed += 1;
        stress.resumptions_left = stress.resumptions_left.saturating_sub(1);
        stress.saved.clear();
        for frame in &exit.frames {
            stress.saved.push(Value::NIL);
            stress.saved.extend(registers(frame));
        }
        stress.slots = stress.saved.as_ptr().expose_provenance();
        true
    }
}

/// What is called in the body's place. It calls the body until that ends with no failure to resume from.
pub fn build_resumer(signature: &Signature, b: &mut Builder) -> Result<Function, BuildError> {
    b.start(signature, Order::Any);
    let args: Vec<_> = (0..signature.params.len()).map(|index| b.param(index)).collect();
    let (again, done) = (b.label(), b.label());
    b.jump(again);
    b.bind(again);
    let (results, machine) = (b.call(link::body(), signature, &args).to_vec(), b.get_pinned(Pinned::Context));
    let failed_guard = b.load(Type::I32, machine, offset_of!(Machine, jit.stress.failed_guard) as u32);
    b.branch(failed_guard, again, done);
    b.bind(done);
    b.ret(&results);
    b.finish()
}
