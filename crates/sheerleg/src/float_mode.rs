//! The processor's float mode: its rounding, its treatment of subnormal numbers, and which exceptions raise signals.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::os::FloatMode;

/// Keeps this thread in IEEE 754's default float mode until it is dropped: results round to nearest, subnormal numbers
/// are kept, and nothing raises a signal. A library that was built with `-ffast-math` may have set another.
///
/// Constants are folded in the thread's mode, so hold one while building and compiling code whose results must not
/// depend on the host. Threads that start meanwhile inherit the mode.
#[derive(Debug)]
#[must_use]
pub struct DefaultFloatMode {
    previous: Cell<FloatMode>,
    thread: PhantomData<*const ()>,
}

impl DefaultFloatMode {
    /// Switches to the default mode.
    pub fn enter() -> Self {
        let previous = Cell::default();
        FloatMode::save(&previous);
        FloatMode::DEFAULT.set();
        DefaultFloatMode { previous, thread: PhantomData }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        self.previous.get().set();
    }
}
