//! What the compiler returns.

use std::fmt;
use std::sync::Arc;

use sheerleg_ir::{DataId, FuncId};
use sheerleg_opt::{OptimizeError, Stopped};

use crate::{Positions, SavedRegisters, Speculation, Target};

/// One function's machine code. It may be placed at any multiple of 16.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// The processor that it is for.
    pub target: Target,
    /// Instructions, with the entry first, and then constants and jump tables.
    pub bytes: Vec<u8>,
    /// Where the instructions end.
    pub data_start: u32,
    /// The stack that one call takes, with its return address and without its callees.
    pub frame_bytes: u32,
    /// The steps that compiling it took, as [`Limits::work`](sheerleg_opt::Limits::work) counts them.
    pub work: u64,
    /// References to functions, which the linker completes.
    pub relocations: Vec<Relocation>,
    /// References to cells that hold the addresses of data objects. Each is completed as a relocation is.
    pub data_references: Vec<(u32, DataId)>,
    /// The table that [`depth_at`] reads.
    pub unwind: Vec<u8>,
    /// The registers that the frame saves.
    pub saved: SavedRegisters,
    /// The source position of each byte, if the function has any.
    pub positions: Option<Arc<Positions>>,
    /// The tables for guards and stack maps, if it needs any.
    pub speculation: Option<Arc<Speculation>>,
}

/// A reference to a function, for [`Target::relocate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the field to complete starts.
    pub offset: u32,
    /// The function that it calls or takes the address of.
    pub target: FuncId,
}

/// Why a function was not compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileError {
    /// The function is past a limit.
    Limit(String),
    /// One of the client's [`limits`](crate::Compiler::limits) was reached.
    Stopped(Stopped),
    /// The compiler caught a fault of its own.
    Internal(String),
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CompileError::Limit(message) => f.write_str(message),
            CompileError::Stopped(stopped) => stopped.fmt(f),
            CompileError::Internal(message) => write!(f, "internal compiler error: {message}"),
        }
    }
}

impl std::error::Error for CompileError {}

impl From<Stopped> for CompileError {
    fn from(stopped: Stopped) -> Self {
        CompileError::Stopped(stopped)
    }
}

/// The distance in bytes from the stack pointer up to the return address, while the instruction that covers `offset`
/// runs. It holds for calls and for whatever can fault; for a return address, pass the offset less one.
/// That gives the distance once the callee has popped its arguments.
pub fn depth_at(unwind: &[u8], offset: u32) -> u32 {
    row_at(unwind, offset).0
}

/// The bytes of arguments above the return address that the function pops when it returns, as of the same offset.
pub fn popped_at(unwind: &[u8], offset: u32) -> u32 {
    row_at(unwind, offset).1
}

fn row_at(unwind: &[u8], offset: u32) -> (u32, u32) {
    unwind_rows(unwind).take_while(|row| row.0 <= offset).fold((0, 0), |(depth, popped), row| match row {
        (_, Unwind::Depth, depth) => (depth, popped),
        (_, Unwind::Popped, popped) => (depth, popped),
    })
}

/// Each row's offset, and what it sets to how many bytes.
pub(crate) fn unwind_rows(mut unwind: &[u8]) -> impl Iterator<Item = (u32, Unwind, u32)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (step, words) = (take_number(&mut unwind)?, take_number(&mut unwind)?);
        start += step / 2;
        Some((start, if step % 2 == 0 { Unwind::Depth } else { Unwind::Popped }, words * 8))
    })
}

/// What a row of an unwind table sets.
#[derive(Clone, Copy)]
pub(crate) enum Unwind {
    Depth,
    Popped,
}

/// Appends a row to an unwind table: `step` bytes after the previous row, one of its two distances becomes `bytes`.
pub(crate) fn push_unwind_row(unwind: &mut Vec<u8>, step: u32, which: Unwind, bytes: u32) {
    push_number(unwind, 2 * step + which as u32);
    push_number(unwind, bytes / 8);
}

#[inline]
pub(crate) fn push_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

pub(crate) fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let number = bytes.split_off(..=bytes.iter().position(|byte| byte & 0x80 == 0)?)?;
    Some(number.iter().rev().fold(0, |high, byte| high << 7 | u32::from(byte & 0x7f)))
}

impl From<OptimizeError> for CompileError {
    fn from(error: OptimizeError) -> Self {
        match error {
            OptimizeError::Stopped(stopped) => stopped.into(),
            OptimizeError::Fault { .. } => CompileError::Internal(error.to_string()),
        }
    }
}
