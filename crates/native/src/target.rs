//! The processors that code can be compiled for, and what a linker and a signal handler need to know of each.

use std::fmt;

use sheerleg_ir::Trap;

use crate::aarch64::linking as aarch64;
use crate::x64::linking as x64;

/// Functions start at multiples of this.
pub const FUNCTION_ALIGNMENT: usize = 16;

/// A processor to compile for. The default is the host's, or x86-64 on any other host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    /// x86-64-v3.
    #[cfg_attr(not(target_arch = "aarch64"), default)]
    X86_64,
    /// Armv8.0-A with Advanced SIMD.
    #[cfg_attr(target_arch = "aarch64", default)]
    Aarch64,
}

impl Target {
    /// Every target.
    pub const ALL: [Target; 2] = [Target::X86_64, Target::Aarch64];

    /// The name that Rust gives its architecture.
    pub const fn name(self) -> &'static str {
        match self {
            Target::X86_64 => "x86_64",
            Target::Aarch64 => "aarch64",
        }
    }

    /// The byte for gaps in code, which traps if it runs.
    pub const fn padding(self) -> u8 {
        match self {
            Target::X86_64 => x64::PADDING,
            Target::Aarch64 => aarch64::PADDING,
        }
    }

    /// Completes the relocation at offset `field` of an image of at most 2 GiB, so that it refers to offset `to`.
    /// If it cannot reach, this changes nothing and gives false.
    #[inline]
    #[must_use]
    pub fn relocate(self, image: &mut [u8], field: usize, to: usize) -> bool {
        let (code, distance) = (&mut image[field..], to.wrapping_sub(field) as i32);
        match self {
            Target::X86_64 => x64::relocate(code, distance),
            Target::Aarch64 => aarch64::relocate(code, distance),
        }
    }

    /// What a linker needs if direct calls fall short of 2 GiB.
    #[inline]
    pub fn short_calls(self) -> Option<&'static ShortCalls> {
        (self == Target::Aarch64).then_some(&aarch64::SHORT_CALLS)
    }

    /// A stub that jumps to any address, which is its last eight bytes. It changes no register that a call may not.
    pub fn far_jump(self, address: u64) -> Vec<u8> {
        match self {
            Target::X86_64 => x64::far_jump(address).into(),
            Target::Aarch64 => aarch64::far_jump(address),
        }
    }

    /// The trap that a fault means, given the generated code from the faulting instruction on. Any other fault is a
    /// stack overflow or a bad raw address.
    pub fn trap_at(self, code: &[u8]) -> Option<Trap> {
        match self {
            Target::X86_64 => x64::trap_at(code),
            Target::Aarch64 => aarch64::trap_at(code),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How to link calls of limited reach. A function that has any is at most an eighth of that reach long.
#[derive(Debug)]
pub struct ShortCalls {
    /// Calls reach less than this far.
    pub reach: usize,
    /// Whether the relocation at the start of some code is such a call. Any other has no limit.
    pub is_short: fn(&[u8]) -> bool,
    /// A jump that starts with a relocation of no limit.
    pub veneer: [[u8; 4]; 4],
}
