//! The processors that code can be compiled for.

/// Functions start at multiples of this.
pub const FUNCTION_ALIGNMENT: usize = 16;

/// A processor to compile for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    /// x86-64-v3.
    #[default]
    X86_64,
}

impl Target {
    /// The byte for gaps in code, which traps if it runs.
    pub const fn padding(self) -> u8 {
        crate::x64::PADDING
    }
}
