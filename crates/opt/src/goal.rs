//! The kinds of target, which choose the passes and what code motion aims at.

/// What will become of the optimized function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Machine code, from our own register allocator.
    #[default]
    Machine,
    /// Code without goto, such as WebAssembly or a shader, which another compiler will give registers. No loop gains a
    /// second entry.
    Structured,
}
