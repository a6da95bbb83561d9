//! The x86-64 target. It assumes x86-64-v3, and FSGSBASE for the memory base.
//!
//! An `i32` in a register always has its upper half zero. The memory base is the GS segment's, which frees a register
//! and lets a 32-bit address computation, wrapping included, fold into the access.

mod abi;
mod assembler;
mod emit;
pub(crate) mod linking;
mod lower;
mod packed;
mod relax;
mod rule;
mod sequences;
mod shuffle;
#[cfg(test)]
mod tests;

pub(crate) use abi::describe_frame;
pub(crate) use emit::X64;
