//! The AArch64 target. It assumes Armv8.0-A with Advanced SIMD, in little-endian order.
//!
//! An `i32` in a register always has its upper half zero. Selection settles most instructions down to their register
//! fields, so the emitter only fills those in.

mod abi;
mod emit;
mod immediates;
pub(crate) mod linking;
mod lower;
mod neon;
mod reach;
mod rule;
#[cfg(test)]
mod tests;
mod word;

pub(crate) use emit::Aarch64;
pub(crate) use emit::describe_frame;
