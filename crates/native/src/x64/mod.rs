//! The x86-64 target. It assumes x86-64-v3, and FSGSBASE for the memory base.

mod linking;

pub use linking::{FUNCTION_ALIGNMENT, PADDING, far_jump, relocate, trap_at};
