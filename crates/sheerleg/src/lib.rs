//! An optimizing JIT compiler back end that compiles at a baseline compiler's speed.
//!
//! Build each function with a [`Builder`], gather them in a [`Module`], compile that into a [`Program`], and call it:
//!
//! ```
#![doc = include_str!("../examples/divide.rs")]
//! ```
//!
//! A front end that manages its own functions uses the layer beneath: [`Compiler`], [`Linker`], [`Image`], [`enter`],
//! [`catch_host`] and [`GuardedMemory`]. Code for any [`Target`] compiles anywhere, and runs on Linux on that processor.

mod activation;
mod code_memory;
mod error;
mod guarded_memory;
mod image;
mod linker;
mod os;
mod program;
mod registry;
mod run_error;
mod speculation;
mod veneers;

pub use activation::{HOST_RESERVE, STACK_GUARD, STACK_SIZE, catch_host, enter};
pub use error::Error;
pub use guarded_memory::GuardedMemory;
pub use image::{Image, MachineCode};
pub use linker::Linker;
pub use program::{Dynamic, HostFunction, HostResult, Hosts, Program, Sandboxed, Typed, Values, Word};
pub use run_error::{Backtrace, Cause, Frame, HostError, RunError};
pub use sheerleg_ir::*;
pub use sheerleg_native::{Code, CompileError, Compiler, Relocation, Target};
pub use sheerleg_opt::{Limits, Observer, Schedule, Stopped, Timings};
#[cfg(any(feature = "wasm-output", feature = "wgsl-output"))]
pub use sheerleg_structured as structured;
pub use speculation::{Slot, visit_references};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/speculation.md")]
struct Speculation;
