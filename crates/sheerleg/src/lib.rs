//! An optimizing JIT compiler back end that compiles at a baseline compiler's speed.

mod activation;
mod code_memory;
mod error;
mod guarded_memory;
mod image;
mod linker;
mod os;
mod registry;
mod run_error;

pub use activation::{HOST_RESERVE, STACK_GUARD, STACK_SIZE, catch_host, enter};
pub use error::Error;
pub use guarded_memory::GuardedMemory;
pub use image::{Image, MachineCode};
pub use linker::Linker;
pub use run_error::{Backtrace, Cause, Frame, HostError, RunError};
pub use sheerleg_ir::*;
pub use sheerleg_native::{Code, CompileError, Compiler, Relocation};
pub use sheerleg_opt::{Observer, Timings};
